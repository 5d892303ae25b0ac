#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Between named sources, a packet that took another way, or another form, or its
# time, is not lost. None of that takes a flag, and none of it hides a loss.

# shellcheck source=selftests/net/lib.sh
. "${0%/*}/lib.sh"
# shellcheck source=selftests/net/lib/machine.sh
. "${0%/*}/lib/machine.sh"

# Two ports of four: 70 packets leave by the third, and 25 come by the fourth.
other_ports()
{
	local jobs=(udp client h2 10.0.2.2 count=40 wait=all +
		udp client h2 2001:db8:2::2 count=30 wait=all +
		udp h3 server "${SERVER[4]}" count=25 wait=all +
		udp h2 h3 10.0.3.2 wait=all +
		udp client server "${SERVER[4]}" wait=all)
	local lossy third="udp ${CLIENT[4]}:4000 > 10.0.2.2:5001"

	router
	add_host 2 eth2
	add_host 3 eth3
	rule forward lost "udp dport 6000 $EVERY_10TH" drop
	start_each healthy lossy -- eth0 eth1
	send "${jobs[@]}"
	stop healthy
	expect_split 0 95
	expect_exact 70 25
	expect matched = 100 AB.elsewhere = 70 BA.elsewhere = 25 AB.lost = 0 \
		A.elsewhere = 70 B.elsewhere = 25 A.lost = 0 B.lost = 0 \
		"$third.elsewhere" = 40 "$third.lost" = 0 "$third.out" = eth2 \
		"udp 10.0.3.2:4000 > ${SERVER[4]}:5001.in" = eth3

	send udp client server "${SERVER[4]}" dport=6000 wait=90
	poll stat_is lossy lost = "$(counter lost)"
	poll stat_is lossy elsewhere = 95
	stat_is lossy A.lost = 10
	stat_is lossy A.elsewhere = 70
	stat_is lossy A.B.lost = 10
	stat_is lossy B.A.elsewhere = 25
	stop lossy
	expect_split 10 95
	expect_exact 80 25
	lossy=$(flow udp 4 out 4000 6000)
	expect A.lost = 10 AB.lost = 10 BA.lost = 0 flows.0.flow = "$lossy" \
		"$lossy.lost" = 10 "$lossy.elsewhere" = 0
}

# gateway wireguard|ipsec: the plain packets and the sealed ones are all missing.
gateway()
{
	router
	"$1_gateway"
	rule forward lost "udp dport 6000 $EVERY_10TH" drop
	start_each healthy lossy -- eth0 eth1
	send udp client server $FAR answer=1 count=40 + tcp client server $FAR
	stop healthy
	expect lost = 0 elsewhere -ge 160 elsewhere = "${report[missing]}" \
		status = 1
	expect_all unverified = 0

	send udp client server $FAR dport=6000 wait=90
	stop lossy
	expect lost = "$(counter lost)"
}

# What the router itself sends is on the second source alone.
own_traffic()
{
	router
	rule forward lost "udp dport 6000 $EVERY_10TH" drop
	start_each healthy lossy -- eth0 server/eth0
	send udp r1 server "${SERVER[4]}" answer=1 count=30 + \
		tcp r1 server "${SERVER[6]}" + ping r1 "${SERVER[6]}" count=5 + \
		ping server 198.51.100.1 count=5 + ping client 192.0.2.1 count=5 + \
		udp client server "${SERVER[4]}" wait=all
	stop healthy
	expect lost = 0 matched = 100 B.seen -gt 200
	expect_all unverified = 0

	send udp client server "${SERVER[4]}" dport=6000 wait=90
	stop lossy
	expect lost = "$(counter lost)"
}

# rename DEVICE NAME L: add_host's, which loses its IPv6 and its neighbours.
rename()
{
	batch r1 <<-END
		link set $1 down
		link set $1 name $2
		link set $2 up
		neighbour replace 10.0.$3.2 lladdr 02:00:00:00:0$3:02 dev $2
	END
	poll links_are_up
	poll at "h$3" links_are_up
}

# No pod exists at the start. One is made, and another gets its name later.
globs()
{
	router
	add_host 3 other
	rule forward lost "udp dport 6000 $EVERY_10TH" drop
	start_as alone eth0 'pod*' &
	start_as joined eth0 'eth1+pod*'
	wait $!
	add_host 2 pod2
	send udp client h3 10.0.3.2 count=7 wait=all
	rename other pod3 3
	send udp client h2 2001:db8:2::2 dport=6000 wait=90 + \
		udp h3 client "${CLIENT[4]}" dport=6000 wait=90 + \
		udp client server "${SERVER[4]}" count=30 wait=all
	ip link delete pod2
	send udp client h3 10.0.3.2 dport=6000 wait=90
	stop alone
	expect_split "$(counter lost)" 37
	expect matched = 270
	stop joined
	expect_split "$(counter lost)" 7
	expect matched = 300
}

deleted_member()
{
	router
	add_host 2 eth2
	rule forward lost "udp dport 6000 $EVERY_10TH" drop
	start eth0 eth1+eth2
	send udp client h2 10.0.2.2 count=30 wait=all
	ip link delete eth2
	send udp client server "${SERVER[4]}" dport=6000 wait=90
	stop
	expect_split "$(counter lost)" 0
	expect matched = 120
}

# masquerade plain|flowtable SOURCE SOURCE
# The queue drops from flows that have been answered, and so may be offloaded.
masquerade()
{
	local v jobs=() dropped

	router
	rule snat hidden "oif eth1" "masquerade random"
	if [ "$1" = flowtable ]; then
		nft 'add flowtable inet t fast { hook ingress priority 0;
			devices = { eth0, eth1 }; }'
		rule forward slow "th dport != 6000" "flow add @fast"
	fi
	rule forward lost "udp dport 6000 $EVERY_10TH" drop
	start_each healthy lossy -- "${@:2}"
	for v in 4 6; do
		jobs+=(+ udp client server "${SERVER[v]}" answer=1
			+ tcp client server "${SERVER[v]}"
			+ ping client "${SERVER[v]}" count=5)
	done
	send "${jobs[@]:1}"
	check "connections" "$(counter hidden)" = 6
	[ "$1" = plain ] || check "on the slow path" "$(counter slow)" -lt 200
	stop healthy
	expect_split 0 0
	expect matched -gt 700
	recognised nat

	send udp client server "${SERVER[6]}" dport=6000 wait=90
	set_sysctl net/ipv6/conf/eth1/disable_ipv6=1
	qdisc eth1 netem loss 20%
	at server rule input arrived "udp dport 5001" drop
	send udp client - "${SERVER[4]}" first=100
	poll qdisc_is_empty eth1
	dropped=$(qdisc_dropped eth1)
	check "arrived" "$(at server counter arrived)" = $((100 - dropped))
	stop lossy
	expect_split $((dropped + $(counter lost))) 0
}

# IPv6 has no ID, so the three copies differ only in where they go. One takes
# another port, one is dropped, and neither may stand in for the third.
same_bytes()
{
	local i jobs=() blocked="udp [${CLIENT[6]}]:4000 > [2001:db8:5::3]:5001"

	router
	add_host 2 eth2
	rule forward lost "ip6 daddr 2001:db8:5::3" drop
	start_each "router eth0 eth1" "outside client/eth0 server/eth0" \
		"machine any" --
	for i in {1..10}; do
		jobs+=(+ udp client - 2001:db8:5::3 count=2 first=$((2 * i))
			+ udp client h2 2001:db8:2::2 count=2 first=$((2 * i)) wait=all
			+ udp client server "${SERVER[6]}" count=2 first=$((2 * i))
			wait=all)
	done
	send "${jobs[@]:1}"
	check "drops" "$(counter lost)" = 20
	stop router
	expect_split 20 20
	expect matched = 20 "$blocked.lost" = 20
	not recognised nat
	stop outside
	expect matched = 20 missing = 40 "$blocked.lost" = 20
	not recognised nat
	stop machine
	expect_lost 20
	expect "$blocked.lost" = 20
}

tunnel_end_point()
{
	router
	vxlan_gateway
	rule forward lost "udp dport 6000 $EVERY_10TH" drop
	start_each "healthy eth0 eth1" "lossy eth0 eth1" "link eth1 server/eth0" --
	send udp client server $FAR answer=1 + tcp client server $FAR
	stop healthy
	expect_split 0 0
	expect matched -gt 300
	recognised tunnel

	send udp client server $FAR dport=6000 wait=90 + \
		udp server client "${CLIENT[4]}" dport=6000 wait=90
	stop lossy
	expect_split "$(counter lost)" 0
	stop link
	expect_split 0 0
}

start_both()
{
	start_bare pair eth0 eth1 &
	start_bare machine
	wait $!
}

# The shorter queue is over before the stop, which must wait for the longer.
long_queues()
{
	router
	rule forward lost "udp dport 6000" drop
	at server rule input there "udp dport 5001" drop
	at client rule input back "udp dport 5001" drop
	qdisc eth0 netem delay 2s
	qdisc eth1 netem delay 6s
	start_both
	send udp client - "${SERVER[4]}" + udp server - "${CLIENT[6]}" + \
		udp client - "${SERVER[4]}" dport=6000 count=9
	poll qdisc_is_empty eth0
	stop pair
	expect_split "$(counter lost)" 0
	expect A.matched = 200 AB.delay_ns.min -ge 5000000000 \
		BA.delay_ns.min -ge 1500000000
	poll qdisc_is_empty eth1
	check "arrived" "$(at server counter there) $(at client counter back)" = \
		"100 100"
	stop machine
	expect_lost "$(counter lost)"
}

has_failed()
{
	[[ $(ip neighbour show "$1") = *FAILED* ]]
}

# One neighbour answers only when it is asked again, and the other never does.
neighbours()
{
	local absent="udp ${CLIENT[4]}:4000 > 198.51.100.9:5001" name

	router
	ip neighbour delete "${SERVER[4]}" dev eth1
	at server rule ingress:eth0 unheard \
		"arp daddr ip ${SERVER[4]} numgen inc mod 1000 < 2" drop
	start_both
	send udp client - 198.51.100.9 count=13 + \
		udp client server "${SERVER[4]}" count=20 wait=all
	check "requests ignored" "$(at server counter unheard)" = 2
	poll has_failed 198.51.100.9
	for name in pair machine; do
		stop $name
		expect_split 13 0
		expect "$absent.lost" = 13 causes.unknown = absent
	done
}

t "a third and a fourth port, and a loss beside them" other_ports
t "a WireGuard gateway" gateway wireguard
t "an IPsec gateway" gateway ipsec
t "own traffic, with a source at the neighbour" own_traffic
t "globs take in new and renamed interfaces" globs
t "a source outlives one of its members" deleted_member
t "masquerade" masquerade plain eth0 eth1
t "masquerade under a flowtable" masquerade flowtable eth0 eth1
t "masquerade, seen from outside" masquerade plain client/eth0 server/eth0
t "the same bytes to other destinations are other packets" same_bytes
t "a VXLAN end point" tunnel_end_point
t "queues of 2 s and 6 s" long_queues
t "a slow neighbour, and one that is not there" neighbours
run_tests "$@"
