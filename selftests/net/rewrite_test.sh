#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Paths that change packets: NAT, firewalls, VLANs and damage.

# shellcheck source=selftests/net/lib.sh
. "${0%/*}/lib.sh"

# The server's "port unreachable" quotes the translated headers.
masquerade()
{
	local out back

	router
	at client no_offload eth0
	at server no_offload eth0
	rule snat translated "oif eth1" "masquerade random"
	rule forward errors "meta l4proto { icmp, icmpv6 } ct state related"
	rule forward out "iif eth0 $EVERY_10TH" drop
	rule forward back "iif eth1 meta l4proto tcp $EVERY_7TH" drop
	capture eth0 a.pcap
	capture eth1 b.pcap
	start eth0 eth1 --match nat
	send tcp client server "${SERVER[4]}" + tcp client server "${SERVER[6]}" + \
		udp client - "${SERVER[4]}" + udp client - "${SERVER[6]}"
	pings "${SERVER[4]}" 20
	pings "${SERVER[6]}" 20
	run show m
	check "the report" "$(<out)" '~' '192.0.2.2 => 198.51.100.1'
	stop
	end_captures
	out=$(counter out) back=$(counter back)
	check "ICMP errors" "$(counter errors)" != none
	expect_exact "$out" "$back"
	expect rewrites.addr = "${report[A.matched]}" rewrites.port -gt 0
	json diff a.pcap b.pcap --whole --match nat
	expect_exact "$out" "$back"
}

# Each filter passes only one of a packet's two forms.
filter_under_nat()
{
	local name

	router
	rule snat translated "oif eth1" masquerade
	rule forward lost "ip version 4 $EVERY_10TH" drop
	start_as inside eth0 eth1 --match nat --filter "host ${CLIENT[4]}"
	start_as outside eth0 eth1 --match nat --filter "host 198.51.100.1"
	start_as auto eth0 eth1 --filter "host 198.51.100.1"
	send udp client server "${SERVER[4]}" + udp client server "${SERVER[6]}"
	stop inside
	expect_exact "$(counter lost)" 0
	expect_all matched = 90 ignored -ge 100

	# The dropped packets never had the outer address, but their flow has.
	for name in outside auto; do
		stop $name
		expect_exact "$(counter lost)" 0
		expect_all matched = 90
	done
}

# Flipping the top bit shifts sequence numbers by 2^31, which TCP cannot tell.
randomising_firewall()
{
	router
	at client no_offload eth0
	at client set_sysctl net/ipv4/tcp_sack=0
	rule forward lost "iif eth0 $EVERY_10TH" drop
	rule forward id "" "ip id set ip id ^ 0x5a5a"
	rule forward seq "iif eth0" "tcp sequence set tcp sequence ^ 0x80000000"
	rule forward ack "iif eth1" "tcp ackseq set tcp ackseq ^ 0x80000000"
	start_each "ignoring --ignore ipid,seq" forgot -- eth0 eth1
	send tcp client server "${SERVER[4]}" count=30 + \
		udp client server "${SERVER[4]}"
	stop ignoring
	expect_exact "$(counter lost)" 0
	expect rewrites.ipid = "${report[A.matched]}" \
		rewrites.seq = $(($(counter seq) - 90 + $(counter ack)))
	stop forgot
	expect status = 1 A.matched = 0 notes.0 '~' '--ignore'
}

fields()
{
	local text

	router
	at client no_offload eth0
	at server no_offload eth0
	rule forward passed ""
	rule forward cleared "ip6 dscp ef" "ip6 dscp set 0"
	# Linux 7.3 accepts "ip6 ecn set ce" but does not carry it out.
	rule forward marked "ip ecn ect0" "ip ecn set ce"
	rule forward clamped "tcp flags & syn == syn" \
		"tcp option maxseg size set 1200"
	start eth0 eth1
	send udp client server "${SERVER[6]}" tos=$((46 << 2)) count=30 + \
		udp client server "${SERVER[4]}" tos=2 count=20 + \
		tcp client server "${SERVER[4]}" count=10
	poll stat_is m A.pending = 0
	run show m
	text=$(<out)
	check "the report" "$text" '~' '46 -> 0'
	check "the report" "$text" '~' '1460 -> 1200'
	stop
	expect_exact 0 0
	expect rewrites.dscp = "$(counter cleared)" rewrites.ecn = "$(counter marked)" \
		rewrites.mss = "$(counter clamped)" rewrites.ttl = "$(counter passed)" \
		rewrites.mac = "$(counter passed)" rewrites.length = 5
}

# The damage lies past the 64 bytes that identify a datagram.
verify()
{
	router
	rule forward damaged "udp dport 5001 $EVERY_10TH" \
		"@th,1200,32 set 0x12345678"
	at server rule input sunk "udp dport 5001" drop
	start_each "verify --verify" plain -- eth0 eth1
	send udp client - "${SERVER[4]}" + udp client - "${SERVER[6]}" + \
		tcp client server "${SERVER[4]}"
	stop verify
	expect_all unmatched = 0
	expect rewrites.payload = "$(counter damaged)" status = 1
	stop plain
	expect_exact 0 0
	expect rewrites.payload = absent
}

# vlan_side [OPTION...]: tags in the packet's metadata, or else in its bytes.
#
#  client           r1                            server
#    eth0 ---- eth0    qq = q = eth1 ---- eth0 = q = qq
vlan_side()
{
	local links="link add q link DEV type vlan proto 802.1ad id 100
		link add qq link q address 02:00:00:00:09:09 type vlan id 200
		link set q up
		link set qq arp off up"

	# veth leaves room for one inline tag only.
	MTU=1600
	router
	at client ip link set eth0 mtu 1500
	batch r1 <<-END
		${links/DEV/eth1}
		route add ${SERVER[4]} dev qq
		route add ${SERVER[6]} dev qq
	END
	batch server <<-END
		${links/DEV/eth0}
		route add ${CLIENT[4]} dev qq
		route add ${CLIENT[6]} dev qq
	END
	[ $# = 0 ] || ethtool -K eth1 "$@" >/dev/null
	poll reachable "${SERVER[6]}"
	qdisc eth1 netem delay 10ms reorder 50%
	rule forward lost "meta l4proto udp $EVERY_10TH" drop
	start_each all "filtered --filter udp" -- eth0 eth1
	exchange wait=90
	stop all
	expect_exact 20 20
	expect rewrites.vlan = "${report[A.matched]}" AB.reordered -gt 0
	stop filtered
	expect_exact 20 20
	expect_all matched = 360
}

t "masquerading with ICMP errors, live and from captures" masquerade
t "filters under NAT, with and without the flag" filter_under_nat
t "--ignore ipid,seq" randomising_firewall
t "rewrites are counted by field" fields
t "--verify finds damaged payloads" verify
t "QinQ on one side, with reordering" vlan_side
t "the same with tags inline" vlan_side txvlan off tx-vlan-stag-hw-insert off
run_tests "$@"
