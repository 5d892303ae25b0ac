#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A whole machine loses what it drops, and nothing else.

# shellcheck source=selftests/net/lib.sh
. "${0%/*}/lib.sh"
# shellcheck source=selftests/net/lib/machine.sh
. "${0%/*}/lib/machine.sh"

OWN=([4]=192.0.2.1 [6]=2001:db8:c::1)

# No one listens for these: broadcasts, multicasts, another host's frames and an
# unspoken protocol.
noise()
{
	local address jobs=()

	for address in 192.0.2.255 255.255.255.255 224.0.0.251 239.1.2.3 ff05::3; do
		jobs+=(udp client - "$address" count=10 +)
	done
	send "${jobs[@]}" \
		frames client eth0 count=10 head="020000000099 020000000002 0800" + \
		frames client eth0 count=10 raw="020000000001 020000000002 88b5"
}

# All the loss is the client's, whose queue also repeats segments.
busy_server()
{
	local v jobs=() tcp=(sport=0 count=20 chunk=1000 single=1)

	router
	at client rule input in "meta l4proto tcp $EVERY_10TH" drop
	at client rule egress:eth0 out "tcp dport 5002 $EVERY_7TH" drop
	at client qdisc eth0 netem duplicate 10%
	rule ingress:eth0 came "meta l4proto { tcp, udp }"
	start any
	for v in 4 6; do
		jobs+=(tcp r1 client "${CLIENT[v]}" "${tcp[@]}" +
			tcp client r1 "${OWN[v]}" "${tcp[@]}" dport=5002 +)
	done
	send "${jobs[@]}" tcp r1 r1 ::1 sport=0
	check "the client's drops" \
		"$(at client counter in) $(at client counter out)" '!~' none
	check "retransmissions" "$(snmp TcpRetransSegs)" != none

	at client qdisc eth0 pfifo
	at client nft flush ruleset
	jobs=()
	for v in 4 6; do
		jobs+=(tcp client r1 "${OWN[v]}" sport=0 chunk=30000 count=10 +
			tcp client r1 "${OWN[v]}" sport=0 reset=1 +
			tcp r1 client "${CLIENT[v]}" sport=0 reset=1 +
			udp client r1 "${OWN[v]}" dport=53 size=40 answer=1 +
			udp r1 server "${SERVER[v]}" dport=53 size=40 answer=1 +
			ping client "${OWN[v]}" count=10 +
			ping r1 "${SERVER[v]}" count=10 +)
	done
	send "${jobs[@]}" tcp r1 r1 127.0.0.1 sport=0 reset=1 + \
		udp r1 r1 127.0.0.1 answer=1 + udp r1 r1 ::1 answer=1 + \
		udp r1 r1 "${OWN[4]}" wait=all + ping r1 127.0.0.1 count=10
	not at client bash -c ": </dev/tcp/${OWN[4]}/9 || : </dev/tcp/${OWN[6]}/9"
	check "resets" "$(snmp TcpOutRsts)" -ge 5
	noise
	stop
	expect_lost 0
	expect A.seen -ge "$(counter came)" flows.length = 0 notes '!~' ' --[a-z]'
}

# Each of the faults below has a function that prepares it and one that strikes.
# The second says what was lost with: loses FLOW COUNT IN OUT, where the last
# two are regular expressions.
loses()
{
	check "drops of $1" "$2" != none
	total=$((total + $2))
	wanted+=("$1.lost" "=" "$2" "$1.in" '~' "^($3)$" "$1.out" '~' "^($4)$")
}

# losses FAULT...
losses()
{
	local total=0 wanted=() name

	router
	for name; do
		"prepare_$name"
	done
	start any
	for name; do
		"strike_$name"
	done
	stop
	expect_lost $total
	expect "${wanted[@]}"
}

# The other tests are of the hooks, which need the module out of the kernel.
with_nfqueue()
{
	modprobe nfnetlink_queue
	defer poll rmmod nfnetlink_queue
	"$@"
}

prepare_firewall()
{
	rule forward forwarded "udp dport 6000 $EVERY_10TH" drop
	rule input refused "udp dport 6001 $EVERY_7TH" drop
}

strike_firewall()
{
	send udp server client "${CLIENT[6]}" dport=6000 wait=90 + \
		udp client r1 "${OWN[4]}" dport=6001 count=70 wait=60
	loses "$(flow udp 6 back 4000 6000)" "$(counter forwarded)" eth1 eth0
	loses "udp ${CLIENT[4]}:4000 > ${OWN[4]}:6001" "$(counter refused)" eth0 null
}

prepare_own()
{
	local data="udp dport 6002 udp length > 8"

	add_host 2 eth2
	rule output own4 "meta nfproto ipv4 $data $EVERY_10TH" drop
	rule output own6 "meta nfproto ipv6 $data $EVERY_7TH" drop
	# The queue must have nothing else to drop.
	set_sysctl net/ipv6/conf/eth2/disable_ipv6=1
	qdisc eth2 netem loss 30%
	at h2 rule input arrived "udp dport 5001" drop
}

strike_own()
{
	local dropped

	send udp r1 server "${SERVER[4]}" dport=6002 lossy=1 + \
		udp r1 server "${SERVER[6]}" dport=6002 lossy=1 + \
		udp r1 - 10.0.2.2
	loses "udp 198.51.100.1:4000 > ${SERVER[4]}:6002" "$(counter own4)" null eth1
	loses "udp [2001:db8:5::1]:4000 > [${SERVER[6]}]:6002" "$(counter own6)" \
		null eth1
	poll qdisc_is_empty eth2
	dropped=$(qdisc_dropped eth2)
	check "arrived" "$(at h2 counter arrived)" = $((100 - dropped))
	loses "udp 10.0.2.1:4000 > 10.0.2.2:5001" "$dropped" null eth2
}

prepare_sockets()
{
	:
}

# The ICMP errors that answer the first two do not excuse them.
strike_sockets()
{
	local four="udp ${CLIENT[4]}:4000 > ${OWN[4]}"
	local six="udp [${CLIENT[6]}]:4000 > [${OWN[6]}]"

	send udp client - "${OWN[4]}" dport=9 count=11 + \
		udp client - "${OWN[6]}" dport=9 count=12 + \
		udp client r1 "${OWN[4]}" dport=6003 buffer=8000 + \
		udp client r1 "${OWN[6]}" dport=6003 buffer=8000
	loses "$four:9" "$(snmp UdpNoPorts)" eth0 null
	loses "$six:9" "$(snmp Udp6NoPorts)" eth0 null
	loses "$four:6003" "$(snmp UdpRcvbufErrors)" eth0 null
	loses "$six:6003" "$(snmp Udp6RcvbufErrors)" eth0 null
}

prepare_policer()
{
	tc -batch - <<-END
		qdisc add dev eth0 ingress
		filter add dev eth0 ingress protocol ip u32 match ip dport 6004 0xffff \
			action police rate 1kbit burst 5000 drop
	END
}

strike_policer()
{
	local dropped

	at server rule input policed "udp dport 6004" drop
	send udp client - "${SERVER[4]}" dport=6004
	dropped=$(figure "$(tc -s qdisc show dev eth0 ingress)" 'dropped ([0-9]+)')
	check "arrived" "$(at server counter policed)" = $((100 - dropped))
	loses "$(flow udp 4 out 4000 6004)" "$dropped" eth0 null
}

prepare_wireguard()
{
	wireguard_gateway
}

strike_wireguard()
{
	send udp client server $FAR answer=1 count=20 + \
		udp client - 203.0.113.77 count=23
	loses "udp ${CLIENT[4]}:4000 > 203.0.113.77:5001" \
		"$(figure "$(ip -j -s link show tun0)" '"tx":[^}]*"errors":([0-9]+)')" \
		eth0 tun0
}

prepare_ipsec()
{
	ipsec_gateway
}

xfrm_stat()
{
	figure "$(</proc/net/xfrm_stat)" "$1[[:space:]]+([0-9]+)"
}

# What comes in cannot be opened, so its flow is the outer one.
strike_ipsec()
{
	send udp client server $FAR answer=1 count=20
	ip xfrm state flush
	send udp client - $FAR dport=6005 count=31 + \
		udp server - "${CLIENT[4]}" count=17
	loses "udp ${CLIENT[4]}:4000 > $FAR:6005" "$(xfrm_stat XfrmOutNoStates)" \
		eth0 'eth1|null'
	loses "ip50 ${SERVER[4]} > 198.51.100.1" "$(xfrm_stat XfrmInNoStates)" \
		eth1 null
}

prepare_underlay()
{
	vxlan_gateway
	set_sysctl net/ipv6/conf/{eth1,tun0}/disable_ipv6=1
	at server rule input unwrapped "udp dport 6006" drop
	qdisc eth1 netem loss 30%
}

strike_underlay()
{
	local dropped

	send udp client - $FAR dport=6006
	poll qdisc_is_empty eth1
	dropped=$(qdisc_dropped eth1)
	check "arrived" "$(at server counter unwrapped)" = $((100 - dropped))
	loses "udp ${CLIENT[4]}:4000 > $FAR:6006" "$dropped" eth0 'eth1|tun0'
	wanted+=(flows.length "=" 1)
}

# A flood is lost, and then once, only if no port takes it.
floods()
{
	local unknown="020000000099 020000000002 0800" name
	local everyone="ffffffffffff 020000000002 0800"

	bridged
	add_host 2 eth2
	ip -batch - <<-END
		address flush dev eth2
		link set eth2 master br0
	END
	for name in server h2; do
		at $name rule ingress:eth0 came "udp dport 6000-6002" drop
	done
	rule egress:eth1 first "udp dport { 6001, 6002 }" drop
	rule egress:eth2 second "udp dport 6002" drop
	start any
	send frames client eth0 dport=6000 count=30 head="$unknown" + \
		frames client eth0 dport=6000 count=30 head="$everyone" first=30 + \
		frames client eth0 dport=6001 count=20 head="$unknown" + \
		frames client eth0 dport=6002 count=9 head="$unknown" + \
		udp client server "${SERVER[6]}" answer=1
	check "arrived" "$(at server counter came) $(at h2 counter came)" = "60 80"
	check "dropped by the first port" "$(counter first)" = 29
	stop
	expect_lost "$(counter second)"
	expect "$(flow udp 4 out 4000 6002).in" = eth0
}

# The client's packets cross a bond, a VLAN and a bridge before they are routed.
lowest_device()
{
	local name

	router
	batch r1 <<-END
		address flush dev eth0
		link set eth0 down
		link add bond0 up type bond mode active-backup
		link set eth0 master bond0
		link add vlan0 link bond0 up type vlan id 10
		link add br0 up address 02:00:00:00:00:01 type bridge
		link set vlan0 master br0
		address add 192.0.2.1/24 dev br0
	END
	batch client <<-END
		address flush dev eth0
		link add vlan0 link eth0 up type vlan id 10
		address add 192.0.2.2/24 dev vlan0
		route add default via 192.0.2.1
	END
	poll reachable "${SERVER[4]}"
	rule forward lost "udp dport 5001 $EVERY_10TH" drop
	start any
	send udp client server "${SERVER[4]}" wait=90
	poll stat_is m lost = "$(counter lost)"
	stat_is m A.lost = 10
	stat_is m A.B.lost = 10
	stat_is m elsewhere = 0
	stop
	expect_lost 10
	name=$(flow udp 4 out)
	expect "$name.in" = eth0 "$name.out" = eth1 "$name.seen" = 100
	expect matched = 90 A.lost = 10 AB.lost = 10 BA.lost = 0
}

other_namespace()
{
	chain 2
	rule forward lost "udp dport 5001 $EVERY_10TH" drop
	at r2 rule forward lost "udp dport 5001 $EVERY_7TH" drop
	start_each "there r2/any" here --
	exchange
	stop there
	expect_lost "$(at r2 counter lost)"
	stop here
	expect_lost "$(counter lost)"
}

new_interface()
{
	router
	rule forward lost "udp dport 6000 $EVERY_10TH" drop
	start
	add_host 2 late
	send udp h2 server "${SERVER[4]}" answer=1 + \
		udp h2 server "${SERVER[4]}" dport=6000 wait=90 + \
		udp server h2 2001:db8:2::2 dport=6000 wait=90
	ip link delete late
	exchange
	stop
	expect_lost "$(counter lost)"
	expect "udp 10.0.2.2:4000 > ${SERVER[4]}:6000.in" = late \
		"udp [${SERVER[6]}]:4000 > [2001:db8:2::2]:6000.out" = late
}

# As Cilium reaches a pod: the veth itself never sends the packet.
redirected()
{
	router
	load_bpf peer eth1
	tc -batch - <<-END
		qdisc add dev eth0 clsact
		filter add dev eth0 ingress protocol ip bpf da pinned $BPF
	END
	at server rule ingress:eth0 came "udp dport 5001" drop
	start_each machine "pair eth0 eth1" --
	send udp client - "${SERVER[4]}"
	stop machine
	expect_lost 0
	expect matched -ge "$(at server counter came)"
	stop pair
	expect_exact 0 0
	expect matched = 100
}

# The parameter is about the first namespace, whose loopback is up.
parameter()
{
	local before

	ip netns attach first 1
	defer modprobe pktdiff
	defer modprobe -r pktdiff
	modprobe -r pktdiff
	at first modprobe pktdiff sources=any
	before=$(at first snmp UdpNoPorts)
	send udp first first 127.0.0.1 answer=1 + \
		udp first - 127.0.0.1 dport=9 count=13
	check "refused" "$(at first snmp UdpNoPorts)" = $((${before/none/0} + 13))
	poll grep -qsx 'lost 13' /proc/1/net/pktdiff/default/stats
	at first stop default
	expect_lost 13
}

t "a busy server loses nothing" busy_server
t "its own packets, in the output hook and in a qdisc" losses own
t "closed ports, full sockets and the firewall" losses sockets firewall
t "a policer" losses policer
t "WireGuard without a peer" losses wireguard
t "IPsec without an SA, each way" losses ipsec
t "a lost outer packet counts once, as its inner flow" losses underlay
t "a bridge's floods" floods
t "a stack of devices is one, named for the lowest" lowest_device
t "another namespace" other_namespace
t "an interface that comes and goes" new_interface
t "a BPF program's redirection to a container" redirected
t "with NFQUEUE: a busy server" with_nfqueue busy_server
t "with NFQUEUE: sockets, firewall, qdisc, policer and WireGuard" \
	with_nfqueue losses own sockets firewall policer wireguard
t "with NFQUEUE: IPsec" with_nfqueue losses ipsec
t "with NFQUEUE: an outer packet" with_nfqueue losses underlay

# Unloading the module would end a real machine's monitors.
[ -z "${PKTDIFF_GUEST:-}" ] || t "sources=any" parameter
run_tests "$@"
