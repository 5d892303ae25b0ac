#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Counts between two hosts, judged by nftables.

# shellcheck source=selftests/net/lib.sh
. "${0%/*}/lib.sh"
# shellcheck source=selftests/net/lib/hosts.sh
. "${0%/*}/lib/hosts.sh"

# On the server. Its user, keys and settings exist only for this case.
start_sshd()
{
	local sshd helper

	sshd=$(command -v sshd)
	printf '%s\n' "tester:*:0:0::$PWD:/bin/sh" \
		"sshd:*:65534:65534::/:/bin/false" >passwd
	mount -n --bind passwd /etc/passwd
	mkdir -p .ssh /run/sshd
	ssh-keygen -qt ed25519 -N '' -f .ssh/id_ed25519
	echo "[${SERVER[4]}]:2222 $(<.ssh/id_ed25519.pub)" >.ssh/known_hosts
	printf '%s\n' "BatchMode yes" "KexAlgorithms curve25519-sha256" \
		>.ssh/config
	printf '%s\n' "Port 2222" "HostKey $PWD/.ssh/id_ed25519" "PidFile none" \
		"AuthorizedKeysFile .ssh/id_ed25519.pub" "StrictModes no" \
		"SetEnv PATH=$PATH" >sshd_config
	# Since OpenSSH 9.8 it has helpers, which are unpacked beside it.
	for helper in Session Auth; do
		set -- "${sshd%/*}/../lib/openssh/sshd-${helper,}"
		[ ! -e "$1" ] || echo "Sshd${helper}Path $1" >>sshd_config
	done
	nsenter --net=/run/netns/server "$sshd" -Def sshd_config 2>sshd.log &
	poll grep -qs listening sshd.log
}

# Both hosts send and receive aggregates, and the routers drop wire packets.
#
#  client           r1              r2              server
#    eth0 ==== eth0  eth1 ---- eth0    eth1 ==== eth0
lossy_path()
{
	local ports="{ 5001, 5002 }" data

	data="meta l4proto { tcp, udp } th dport $ports meta length > 200"
	chain 2
	no_offload eth0
	no_offload eth1
	at r2 no_offload eth0
	at r2 no_offload eth1
	enable_gro client
	enable_gro server
	at r2 rule forward out "iif eth0 $data $EVERY_10TH" drop
	rule forward back "iif eth1 $data $EVERY_7TH" drop
}

# compare_lossy ARG...: UDP and TCP each way. $inside reaches the client.
compare_lossy()
{
	local tcp=(sport=0 count=4 chunk=20000) udp=(count=10 segs=10) out back

	# Before Linux 6.2 a packet socket drops UDP aggregates.
	[[ $(uname -r) != 6.1.* || $* != *socket* ]] || udp=(count=100)
	at r2 nft reset counters >/dev/null
	nft reset counters >/dev/null
	at client json watch "$@" "${LEAN[@]}" -- traffic \
		udp client server "${SERVER[4]}" + \
		udp client server "${SERVER[6]}" "${udp[@]}" + \
		udp server client "$inside" dport=5002 + \
		tcp client server "${SERVER[4]}" "${tcp[@]}" + \
		tcp server client "$inside" dport=5002 "${tcp[@]}"
	out=$(at r2 counter out) back=$(counter back)
	expect_exact "$out" "$back"
	expect lost = $((out + back)) command_status = 0 \
		"$(flow udp 6 out).lost" = 10 B.exchanged_bytes -gt 0
	expect_all aggregated -gt 0
	poll nothing_is_left
}

# exact plain|nat BY_RSH BY_SSH: the last two are back ends.
exact()
{
	local inside=${CLIENT[4]} recognised=absent

	lossy_path
	if [ "$1" = nat ]; then
		inside=198.51.100.1 recognised=nat
		at r2 rule snat hidden "oif eth1 meta nfproto ipv4" \
			"masquerade random"
		at r2 rule dnat shown \
			"iif eth1 meta l4proto { tcp, udp } th dport 5002" \
			"dnat ip to ${CLIENT[4]}"
	fi
	start_sshd
	compare_lossy "${RSH[@]}" --backend "$2"
	expect recognised.0 = $recognised
	compare_lossy "${SSH[@]}" --backend "$3"
	expect recognised.0 = $recognised A.ignored -gt 0
}

# The traffic runs from before the start until after the end.
healthy()
{
	local backend

	router
	stream udp client server "${SERVER[6]}" gap=2000 answer=1
	for backend in module socket; do
		json watch ssh://client/eth0 "${RSH[@]:1}" "${LEAN[@]}" \
			--backend $backend -- \
			traffic tcp client server "${SERVER[4]}" sport=0 \
			count=50 chunk=60000
		expect_exact 0 0
		expect A.matched -gt 2000 AB.delay_ns.count -gt 0
	done
	end_stream
}

# No address at either end is the router's, so it has to learn them.
remote_router()
{
	router
	rule forward lost "iif eth0 $EVERY_10TH" drop
	at client json watch ssh://r1/eth0 ssh://r1/eth1 "${RSH[@]:2}" \
		"${LEAN[@]}" --backend socket -- \
		traffic udp client server "${SERVER[4]}" size=3000
	expect_exact "$(counter lost)" 0
	expect lost = "$(counter lost)"
}

t "exact counts: the module by --rsh, sockets by sshd" exact plain module socket
t "through NAT: sockets by --rsh, the module by sshd" exact nat socket module
if [ "${PKTDIFF_LONG:-}" = 1 ]; then
	t "exact counts, the back ends exchanged" exact plain socket module
	t "through NAT, the back ends exchanged" exact nat module socket
fi
t "a healthy busy path between two other hosts" healthy
t "two interfaces of another host, and fragments" remote_router
run_tests "$@"
