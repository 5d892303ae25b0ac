#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Why packets were lost, where, and how long the others took.

# shellcheck source=selftests/net/lib.sh
. "${0%/*}/lib.sh"

# expect_cause NAME COUNT
expect_cause()
{
	expect "causes.$1" = "$2"
}

# The router's ICMP errors are its own, and so no difference.
routing()
{
	local udp=(udp client server)

	router
	ip link set eth1 mtu 1280
	set_sysctl net/ipv4/conf/eth1/rp_filter=1
	start eth0 eth1
	send "${udp[@]}" "${SERVER[4]}" + \
		"${udp[@]}" "${SERVER[4]}" count=11 ttl=1 + \
		"${udp[@]}" 203.0.113.9 count=12 + \
		"${udp[@]}" "${SERVER[4]}" count=13 size=1400 df=1 + \
		frames server eth0 count=14 head="020000000101 020000000102 0800"
	stop m --list
	expect_exact 36 14
	expect_cause IP_INHDR "$(snmp IpInHdrErrors)"
	expect_cause IP_INNOROUTES "$(snmp IpExtInNoRoutes)"
	expect_cause PKT_TOO_BIG "$(snmp IpFragFails)"
	expect_cause IP_RPFILTER "$(snmp TcpExtIPReversePathFilter)"
	expect causes.length = 4 A.local -gt 0 packets.length = 50 \
		packets.0.location '~' '^ip_forward'
}

routing6()
{
	local udp=(udp client server)

	router
	ip link set eth1 mtu 1280
	start eth0 eth1
	send "${udp[@]}" "${SERVER[6]}" + \
		"${udp[@]}" "${SERVER[6]}" count=11 ttl=1 + \
		"${udp[@]}" 2001:db8:99::9 count=12 + \
		"${udp[@]}" "${SERVER[6]}" count=13 size=1400 df=1
	stop
	expect_exact 36 0
	expect_cause IP_INHDR "$(snmp Ip6InHdrErrors)"
	expect_cause IP_INNOROUTES "$(snmp Ip6InNoRoutes)"
	expect_cause PKT_TOO_BIG "$(snmp Ip6InTooBigErrors)"
}

# The firewall frees a packet whose address is no longer what the tap saw.
after_dnat()
{
	local job=(dport=53 listen=5001)

	router
	rule dnat four "ip daddr 203.0.113.1 udp dport 53" \
		"dnat ip to ${SERVER[4]}:5001"
	rule dnat six "ip6 daddr 2001:db8:99::1 udp dport 53" \
		"dnat ip6 to [${SERVER[6]}]:5001"
	rule forward lost "$EVERY_10TH" drop
	start_each "nat --match nat" packet -- eth0 eth1
	send udp client server 203.0.113.1 "${job[@]}" + \
		udp client server 2001:db8:99::1 "${job[@]}"
	stop nat
	expect_exact "$(counter lost)" 0
	expect_cause NETFILTER_DROP 20
	stop packet
	expect_cause NETFILTER_DROP 20
}

tbf()
{
	router
	qdisc eth1 tbf rate 1mbit burst 2000 limit 3000
	start eth0 eth1
	send udp client server "${SERVER[4]}" count=500 size=1400
	poll qdisc_is_empty eth1
	stop
	expect_exact "$(qdisc_dropped eth1)" 0
	expect_cause QDISC_DROP "${report[AB.missing]}"
}

# Both taps come before the drop, in one namespace and then in two.
beyond_the_last_tap()
{
	router
	rule forward here "udp dport 6000" drop
	at server rule input there "udp dport 5001" drop
	start_each "router eth0 eth1 --filter udp[2:2]=5001" \
		"link client/eth0 eth0" --
	send udp client server "${SERVER[4]}" + \
		udp client server "${SERVER[4]}" dport=6000
	check "drops" "$(counter here) $(at server counter there)" = "100 100"
	stop router
	expect_exact 0 0
	expect A.matched = 100 causes.length = 0
	stop link
	expect_exact 0 0
	expect A.matched = 200 causes.length = 0
}

local_traffic()
{
	router
	rule input refused "udp dport 6000" drop
	start eth0 eth1
	pings 192.0.2.1 10
	pings 2001:db8:c::1 10
	send udp r1 server "${SERVER[4]}" count=5 + \
		udp client server "${SERVER[4]}"
	poll stat_is m A.local = 40
	poll stat_is m B.local = 5
	json show m --exit-code
	expect_exact 0 0

	send tcp client r1 192.0.2.1 + udp client r1 192.0.2.1 dport=6000
	stop
	expect_exact "$(counter refused)" 0
	expect_cause NETFILTER_DROP 100
	expect A.local -gt 140 B.local = 5
}

duplicates()
{
	local copies

	router
	qdisc eth1 netem duplicate 10%
	start eth0 eth1
	send udp client server "${SERVER[4]}" count=500
	stop
	copies=$(($(qdisc_sent eth1) - sent))
	expect_exact 0 $copies
	expect_cause duplicate $copies
	expect causes.length = 1
}

delay()
{
	router
	qdisc eth1 netem delay 40ms
	start eth0 eth1
	send udp client server "${SERVER[4]}" count=400 gap=2000 wait=all
	stop
	expect_exact 0 0
	expect AB.delay_ns.count = 400 BA.delay_ns.count = 0 AB.reordered = 0 \
		AB.delay_ns.p50 -ge 36000000 AB.delay_ns.p50 -le 44000000
}

# Of each two identical packets the first is lost, and its copy, sent 200 ms
# later, gets through. Pairing that with the first would show as a long delay.
retransmission()
{
	local udp=(udp client server "${SERVER[6]}")

	router
	rule forward lost "udp dport 6000 numgen inc mod 2 == 0" drop
	start eth0 eth1
	send "${udp[@]}" + \
		"${udp[@]}" dport=6000 same=1 count=2 gap=200000 first=1 + \
		"${udp[@]}" dport=6000 same=1 count=2 gap=200000 first=2
	stop
	expect_exact "$(counter lost)" 0
	expect_cause NETFILTER_DROP 2
	expect AB.delay_ns.max -lt 200000000
}

burst()
{
	router
	rule forward lost "numgen inc mod 100 { 3, 20-26, 50-52 }" drop
	start eth0 eth1
	# The order of packets on different CPUs is not known.
	send udp client server "${SERVER[4]}" cpu=0
	stop
	expect_exact "$(counter lost)" 0
	expect AB.longest_burst = 7
}

blind_spots()
{
	mirror
	start eth0 eth1
	json show m
	expect notes '!~' 'XDP|tc ingress'

	load_bpf xdp-pass
	ip link set eth0 xdp pinned $BPF
	json show m
	expect notes '~' 'A has an XDP' notes '!~' 'tc ingress'

	tc -batch - <<-END
		qdisc add dev eth1 clsact
		filter add dev eth1 ingress matchall action pass
	END
	stop
	expect notes '~' 'B has a tc ingress'
}

# expect_matrix LABELS: hop N, from tap N to the next, loses out[N] and back[N].
expect_matrix()
{
	local from to hop lost

	for ((from = 0; from < ${#1}; from++)); do
		for ((to = 0; to < ${#1}; to++)); do
			((from != to)) || continue
			lost=0
			for ((hop = from; hop < to; hop++)); do
				lost=$((lost + out[hop]))
			done
			for ((hop = to; hop < from; hop++)); do
				lost=$((lost + back[hop]))
			done
			expect "${1:from:1}${1:to:1}.missing" = $lost
		done
	done
	expect_all unverified = 0 pending = 0 local = 0
}

#           r1            r2            r3
#  -- A eth0  eth1 -- B eth0  eth1 -- C eth0  eth1 D --
hops()
{
	local out=() back=() every=(5 7 11 13 17 19) i

	chain 3
	for i in 1 2 3; do
		at r$i rule forward out \
			"iif eth0 udp sport 4000 numgen inc mod ${every[i - 1]} == 0" drop
		at r$i rule forward back \
			"iif eth1 udp sport 4000 numgen inc mod ${every[i + 2]} == 0" drop
	done
	start_each three "four r3/eth1" -- eth0 r2/eth0 r3/eth0
	exchange
	for i in 1 2 3; do
		out+=("$(at r$i counter out)") back+=("$(at r$i counter back)")
	done
	stop three
	expect_matrix ABC
	stop four
	expect_matrix ABCD
}

# TCP keeps a clone of what it sends, which must not hide the drop.
own_segments_dropped()
{
	router
	rule egress:eth1 lost "meta l4proto tcp $EVERY_10TH" drop
	ip link add top up gso_max_segs 1 type bridge
	ip link set eth1 master top
	ip address add 198.51.100.9/32 dev top
	ip route add "${SERVER[4]}" dev top src 198.51.100.9
	start top:out eth1:out --filter tcp
	send tcp r1 server "${SERVER[4]}" count=200
	stop
	expect_exact "$(counter lost)" 0
	expect AB.missing -gt 0 A.local = 0
}

t "TTL, no route, MTU and rp_filter" routing
t "hop limit, no route and MTU, IPv6" routing6
t "a firewall's drop after DNAT" after_dnat
t "a full tbf" tbf
t "a drop beyond the last tap is not counted" beyond_the_last_tap
t "the router's own traffic is local, unless it is dropped" local_traffic
t "the router's own TCP is not local when it is dropped" own_segments_dropped
t "netem's duplicates are not loss" duplicates
t "a delay of 40 ms" delay
t "a retransmission hides no loss and adds no delay" retransmission
t "the longest burst of losses" burst
t "XDP and tc ingress earn a note" blind_spots
t "three and four taps along a chain: every cell" hops
run_tests "$@"
