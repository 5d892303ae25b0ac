#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Each kind of drop, with its interface, its advice and the kernel's own count.

# shellcheck source=selftests/net/lib.sh
. "${0%/*}/lib.sh"
# shellcheck source=selftests/net/lib/machine.sh
. "${0%/*}/lib/machine.sh"

# expect_counted NAME...: as nstat has them.
expect_counted()
{
	local name

	for name; do
		expect "counters.$name" = "$(snmp "$name")"
	done
}

routes()
{
	local to=(udp client -)

	router
	batch r1 <<-END
		link set eth1 mtu 1280
		route add blackhole 203.0.113.1
		route add blackhole 2001:db8:99::1
		route add unreachable 203.0.113.2
	END
	set_sysctl net/ipv4/conf/eth1/rp_filter=1
	start
	send "${to[@]}" 203.0.113.1 count=1 + "${to[@]}" 2001:db8:99::1 count=2 + \
		"${to[@]}" 203.0.113.2 count=4 + "${to[@]}" 2001:db8:99::2 count=8 + \
		"${to[@]}" "${SERVER[4]}" count=5 ttl=1 + \
		"${to[@]}" "${SERVER[6]}" count=6 ttl=1 + \
		"${to[@]}" "${SERVER[4]}" count=7 size=1400 df=1 + \
		"${to[@]}" "${SERVER[6]}" count=9 size=1400 df=1 + \
		frames server eth0 count=14 head="020000000101 020000000102 0800"
	stop
	expect_lost 56
	expect_kind blackhole 3 eth0 'match (203.0.113.1|2001:db8:99::1)'
	expect_kind no_route 12 eth0 'ip route get'
	expect_kind ttl 11 eth0 loop
	expect_kind mtu 16 eth1 'MTU of 1280'
	expect_kind rp_filter 14 eth1 'eth1.rp_filter = 1'
	expect_counted IpInHdrErrors Ip6InNoRoutes IpFragFails \
		TcpExtIPReversePathFilter
}

has_no_carrier()
{
	[[ $(ip link show "$1") = *NO-CARRIER*'state '@(DOWN|LOWERLAYERDOWN)* ]]
}

links()
{
	local pid

	router
	add_host 2 eth2
	set_sysctl net/ipv6/conf/{eth1,eth2}/disable_ipv6=1
	ip -n h2 link set eth0 down
	poll has_no_carrier eth2
	ip neighbour replace 10.0.2.2 lladdr 02:00:00:00:02:02 dev eth2
	ip route add 203.0.113.0/24 via 198.51.100.9
	set_sysctl net/ipv4/neigh/eth1/{mcast_solicit=1,retrans_time_ms=200}
	tc -batch - <<-END
		qdisc add dev eth1 root handle 1: prio
		qdisc add dev eth1 parent 1:3 pfifo limit 0
		filter add dev eth1 parent 1: protocol ip u32 \
			match ip dport 6000 0xffff flowid 1:3
		qdisc add dev eth0 ingress
		filter add dev eth0 ingress protocol ip u32 \
			match ip dport 6001 0xffff action drop
	END

	# This namespace is left with a process, and no name.
	nsenter --net=/run/netns/server sleep 600 &
	pid=$!
	start
	send udp client - 10.0.2.2 count=3 + udp client - 203.0.113.1 count=4 + \
		udp client - "${SERVER[4]}" dport=6000 count=5 + \
		udp client - "${SERVER[4]}" dport=6001 count=6
	poll stat_is m lost = 18
	ip netns delete server
	run show m
	check report "$(<out)" '~' '3  the link was down, on eth2 \(h2\)'
	stop
	expect_kind link_down 3 eth2
	expect_kind neighbour 4 eth1 '^198.51.100.9 did not answer'
	expect_kind qdisc "$(qdisc_dropped eth1)" eth1 prio
	expect_kind tc 6 eth0 'eth0 ingress'
	expect counters.eth1.qdisc_drops = 5 counters.eth0.qdisc_drops = 6 \
		containers.eth0 = client containers.eth1 = "sleep[$pid]" \
		notes.length = 0
}

listens()
{
	[ -n "$(ss -Hln "$1" "sport = $2")" ]
}

has_overflowed()
{
	[[ $(snmp TcpExtListenOverflows) != @(none|1|2) ]]
}

sockets()
{
	local own=192.0.2.1 programs=() address

	router
	socat -u TCP6-LISTEN:8080,backlog=1 /dev/null &
	programs+=($!)
	socat -u UDP-RECV:6000,rcvbuf=4000 /dev/null &
	programs+=($!)
	poll listens -t 8080
	poll listens -u 6000
	kill -STOP "${programs[@]}"
	start
	send udp client - $own dport=9 count=7 + udp client - $own dport=6000
	for address in $own 2001:db8:c::1 $own 2001:db8:c::1 $own; do
		nsenter --net=/run/netns/client bash -c \
			"exec 3<>/dev/tcp/$address/8080; exec sleep 600" &
	done
	poll has_overflowed
	at client rule output quiet "tcp dport 8080" drop
	stop
	expect_kind no_socket 7 eth0 'port 9'
	expect_kind socket_buffer "$(snmp UdpRcvbufErrors)" eth0 \
		"^socat.${programs[1]}. on port 6000"
	expect_kind listen_overflow "$(snmp TcpExtListenOverflows)" eth0 \
		"^socat.${programs[0]}. on port 8080"
	expect_counted UdpNoPorts UdpRcvbufErrors TcpExtListenOverflows
}

netfilter()
{
	local to=(udp client - "${SERVER[4]}")

	router
	rule snat one "udp dport 6000" "snat ip to 198.51.100.1:5000"
	at server rule input there "udp dport 6000" drop
	ip address add 203.0.113.1 dev lo
	ipvsadm -A -u 203.0.113.1:53 -s rr
	start
	send "${to[@]}" dport=6000 count=9 + \
		"${to[@]}" dport=6000 sport=4001 count=4 + \
		udp client - 203.0.113.1 dport=53 count=5
	check arrived "$(at server counter there)" = 9
	grep -x 'ConntrackInsertFailed 4' /proc/net/pktdiff/m/counters
	stop
	expect_lost 9
	expect_kind nat_exhausted 4
	expect_kind no_backend 5 eth0 '203.0.113.1 port 53'
}

# Connections that have been answered are never evicted.
full_table()
{
	local limit=net.netfilter.nf_conntrack_max port

	router
	rule forward tracked "ct state new"
	at server rule input there "udp dport 6000" drop
	ip netns attach first 1
	for port in 1 2 3 4; do
		socat -u TCP-LISTEN:600$port /dev/null &
		poll listens -t 600$port
		nsenter --net=/run/netns/client bash -c \
			"exec 3<>/dev/tcp/192.0.2.1/600$port; exec sleep 600" &
		poll not listens -t 600$port
	done
	defer at first sysctl -qw "$limit=$(sysctl -n $limit)"
	at first sysctl -qw $limit=2
	start any --filter "udp port 6000"
	send udp client - "${SERVER[4]}" dport=6000 count=12
	check arrived "$(at server counter there)" = none
	stop
	expect_lost 12
	expect_kind conntrack_full 12 eth0 'nf_conntrack_max = 2;'
	expect counters.ConntrackDrop -ge 12
}

tunnels()
{
	router
	"$1_gateway"
	start
	ip xfrm state flush
	send udp client - "$2" count=6
	stop
	expect_lost 6
	expect_kind "$3" 6
}

switching()
{
	bridged
	ip link set br0 type bridge vlan_filtering 1
	start
	send frames client eth0 count=8 head="020000000102 020000000002 8100 0063 0800"
	stop
	expect_lost 8
	expect_kind bridge 8 eth0
}

checksums()
{
	local header="4500001c 00000000 4011ffff c0000202 c6336402"

	router
	start
	send frames client eth0 count=5 raw="020000000001 020000000002 0800 $header"
	stop
	expect_lost 5
	expect_kind checksum "$(snmp IpExtInCsumErrors)" eth0
}

# No tap sees these, so they are counted and never lost.
xdp()
{
	router
	at client no_offload eth0
	load_bpf xdp-drop
	ip link set eth0 xdp pinned $BPF
	at client set_sysctl net/ipv6/conf/eth0/disable_ipv6=1
	start
	send udp client - "${SERVER[4]}" count=17
	stop
	expect lost = 0 counters.eth0.xdp_drops = 17 notes '~' XDP
}

t "routes, the TTL, the MTU and rp_filter" routes
t "a link, a neighbour, a qdisc and tc, beside containers" links
t "a closed port, a full buffer and a full accept queue" sockets
t "NAT without a port, and IPVS without a server" netfilter
t "WireGuard without a peer" tunnels wireguard 203.0.113.77 no_peer
t "IPsec without an SA" tunnels ipsec $FAR xfrm
t "a VLAN that the bridge does not have" switching
t "a bad checksum" checksums
t "XDP's drops are a counter" xdp

# The limit is the whole machine's.
[ -z "${PKTDIFF_GUEST:-}" ] || t "a full conntrack table" full_table
run_tests "$@"
