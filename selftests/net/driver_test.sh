#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What drivers do with a packet, and say of it, neither makes nor hides a loss.

# shellcheck source=selftests/net/lib.sh
. "${0%/*}/lib.sh"

# mock_router LINKS [PARAMETER=VALUE...]: links 0 and 1 may be of driver/mocknic.c.
mock_router()
{
	local link setting

	modprobe mocknic
	for setting in {free_at_once,busy_every,tx_drop_every,rx_drop_every}=0 \
		{lro_size,one_switch}=0 "${@:2}"; do
		echo "${setting#*=}" >"/sys/module/mocknic/parameters/${setting%=*}"
	done
	for link in $1; do
		MOCK[link]=1
	done
	router
}

# link_stat DEVICE rx|tx NAME
link_stat()
{
	figure "$("${via[@]}" ip -j -s link show "$1")" \
		"\"$2\":[^}]*\"$3\":([0-9]+)"
}

# The bridge's tap is above the driver, and the driver's own device has none.
sent_as_drops()
{
	mock_router 1 "$@"
	ip -batch - <<-END
		link add top up type bridge
		link set eth1 master top
		address add 198.51.100.9/32 dev top
		route add ${SERVER[4]} dev top src 198.51.100.9
		neighbour add ${SERVER[4]} lladdr 02:00:00:00:01:02 dev top
	END
	rule forward lost "meta l4proto udp $EVERY_10TH" drop
	start_each "port eth0 eth1" "top eth0 top" -- --filter ip
	send udp r1 server "${SERVER[4]}" count=40 wait=all + \
		udp client server "${SERVER[4]}"
	for name in port top; do
		stop $name
		expect_exact "$(counter lost)" 0
		expect B.local = 40 causes.NETFILTER_DROP = 10 causes.length = 1
	done
}

# The driver frees the packet after the tap, so that is not why it is missing.
lost_after_sending()
{
	mock_router 1 rx_drop_every=10
	start eth1:out server/eth0:in
	send udp r1 server "${SERVER[4]}"
	stop
	expect_exact $((sent - received)) 0
	expect causes.unknown = 10 notes '~' 'B dropped frames on receipt'
}

busy()
{
	mock_router 1 busy_every=3
	rule forward lost "udp dport 5001 $EVERY_10TH" drop
	start eth0 eth1 --filter 'udp dst port 5001'
	send udp client server "${SERVER[4]}" wait=90 + \
		udp client server "${SERVER[4]}" dport=6000 wait=all
	stop
	check "times busy" "$(link_stat eth1 tx collisions)" -ge 90
	expect_exact "$(counter lost)" 0
	expect B.matched = 90 notes '!~' 'driver'
	expect B.ignored = $((100 + ${report["B.control"]}))
}

# The tunnel has taken the packet whatever becomes of the outer one's first try.
busy_below_a_tunnel()
{
	mock_router 1 busy_every=2
	ip -batch - <<-END
		link add tun up type ipip remote ${SERVER[4]}
		route add 203.0.113.0/24 dev tun
	END
	at server rule input arrived "meta l4proto 4" drop
	rule forward lost "$EVERY_10TH" drop
	start eth0:in tun+eth1:out --filter udp --match packet
	send udp client - 203.0.113.1
	poll qdisc_is_empty eth1
	stop
	check "times busy" "$(link_stat eth1 tx collisions)" -ge 45
	expect_exact "$(counter lost)" 0
	expect B.matched = "$(at server counter arrived)"
}

lro()
{
	mock_router 1 "lro_size=$1"
	at server ethtool -K eth0 lro on
	at server rule input merged "ip length > 1500"
	rule forward lost "meta l4proto udp $EVERY_10TH" drop
	start eth0:in server/eth0:in
	send tcp client server "${SERVER[4]}" chunk=20000 count=10 + \
		udp client server "${SERVER[6]}"
	stop
	check "aggregates" "$(at server counter merged)" -gt 0
	expect AB.missing = "$(counter lost)" BA.missing = 0 A.unverified -gt 0 \
		B.opaque -gt 0
}

dropped_after_taking()
{
	mock_router 1 tx_drop_every=10
	start eth0 eth1
	send udp client server "${SERVER[4]}"
	stop
	check "dropped" "$(link_stat eth1 tx dropped)" = 10
	expect notes '~' "B has a driver that dropped" status = 3
}

# The peer never answers, so WireGuard makes room by dropping the oldest.
wireguard_overflow()
{
	router
	ip link add wg0 up type wireguard
	wg set wg0 private-key <(wg genkey) peer "$(wg genkey | wg pubkey)" \
		endpoint "${SERVER[4]}:9" allowed-ips 203.0.113.0/24
	ip route add 203.0.113.0/24 dev wg0
	start eth0:in wg0:out
	send udp client - 203.0.113.1 count=200
	stop
	check "dropped" "$(link_stat wg0 tx dropped)" -gt 0
	expect notes '~' "B has a driver that dropped" status = 3
}

# The error leaves by another interface of the source while wg0 is deciding.
answered_with_an_error()
{
	router
	ip -batch - <<-END
		link add wg0 type wireguard
		link set wg0 addrgenmode none
		link set wg0 up
		route add 203.0.113.0/24 dev wg0
	END
	set_sysctl net/ipv4/icmp_ratemask=0
	at client rule input errors "icmp type destination-unreachable"
	start eth0+wg0:in eth0+eth1+wg0:out
	send udp client - 203.0.113.1 count=20 + udp client server "${SERVER[4]}"
	stop
	expect_exact "$(link_stat wg0 tx errors)" 0
	expect A.unmatched = 20 B.local = "$(at client counter errors)" \
		B.matched = 100 notes '!~' 'driver'
}

# Each tunnel carries 10 packets, and drops 10 more when its route has gone.
tunnels_that_drop()
{
	local kinds=("ipip remote 10.9.0.1" "gre remote 10.9.0.2"
		"sit mode any remote 10.9.0.3" "gretap remote 10.9.0.4"
		"vxlan id 1 dstport 4789 remote 10.9.0.5"
		"geneve id 1 remote 10.9.0.6"
		"ip6tnl mode any local 2001:db8:5::1 remote 2001:db8:9::1"
		"ip6gre local 2001:db8:5::1 remote 2001:db8:9::2")
	local jobs=() names='' i

	router
	for i in "${!kinds[@]}"; do
		echo "link add t$i type ${kinds[i]}
			link set t$i arp off addrgenmode none
			link set t$i up
			route add 203.0.113.$i dev t$i"
		jobs+=(+ udp client - "203.0.113.$i" count=10) names+=+t$i
	done >tunnels
	echo "route add 10.9.0.0/24 via ${SERVER[4]}
		route add 2001:db8:9::/64 via ${SERVER[6]}" >>tunnels
	ip -batch tunnels
	at server rule prerouting arrived "meta l4proto != icmpv6" drop
	start eth0:in "${names#+}:out"
	send "${jobs[@]:1}"
	ip route delete 10.9.0.0/24
	ip route delete 2001:db8:9::/64
	send "${jobs[@]:1}"
	stop
	expect B.matched = "$(at server counter arrived)" B.matched = 80
	expect_exact 80 0
}

# The members of a frag_list are freed as drops are, though they were delivered.
chained_by_gro()
{
	router
	at client no_offload eth0
	at client qdisc eth0 netem slot 30ms
	ethtool -K eth0 gro on "$1" on >/dev/null
	rule prerouting merged "meta length > 1500"
	rule forward lost "udp dport 5001 $EVERY_10TH" drop
	start eth0 eth1
	send udp client r1 192.0.2.1 dport=6000 size=1000 count=60 wait=all + \
		udp client r1 2001:db8:c::1 dport=6000 size=1000 count=60 \
		wait=all + tcp client r1 192.0.2.1 chunk=20000 count=10
	check "aggregates" "$(counter merged)" -gt 0
	ethtool -K eth0 "$1" off >/dev/null
	send udp client server "${SERVER[4]}" wait=90
	stop
	expect_exact "$(counter lost)" 0
	expect causes.NETFILTER_DROP = 10 A.local -ge 120
}

full_backlog()
{
	local sysctl=(nsenter -t 1 -n sysctl) key=net.core.netdev_max_backlog

	router
	at client ethtool -K eth0 tx-udp-segmentation off
	start eth0 eth1
	send frames client eth0 head="020000000001 020000000002 88b5"
	json show m
	check "unknown protocols" "$(link_stat eth0 rx dropped)" = 100
	expect notes '!~' 'on receipt'

	defer "${sysctl[@]}" -qw "$key=$("${sysctl[@]}" -n $key)"
	"${sysctl[@]}" -qw $key=1
	send udp client - "${SERVER[4]}" count=1 segs=40
	stop
	check "with the backlog's" "$(link_stat eth0 rx dropped)" -gt 100
	expect notes '~' 'A dropped frames on receipt'
}

switch_ids()
{
	mock_router "0 1"
	start eth0 eth1
	json show m
	expect notes '!~' 'hardware'
	echo 1 >/sys/module/mocknic/parameters/one_switch
	stop
	expect notes '~' 'hardware'
}

t "sent packets freed as drops, on completion" sent_as_drops
t "sent packets freed as drops, at once" sent_as_drops free_at_once=1
t "a frame that the receiver's driver missed" lost_after_sending
t "a packet that meets BUSY counts once" busy
t "BUSY below a tunnel of the same source" busy_below_a_tunnel
t "LRO with a guessed segment size" lro 1000
t "LRO with no segment size" lro 0
t "a driver drops what it has taken" dropped_after_taking
t "WireGuard's queue overflows" wireguard_overflow
t "a drop that is answered with an ICMP error" answered_with_an_error
t "tunnels that drop and return OK" tunnels_that_drop
t "GRO's frag_list, under rx-gro-list" chained_by_gro rx-gro-list
t "GRO's frag_list, under rx-udp-gro-forwarding" \
	chained_by_gro rx-udp-gro-forwarding
t "a full backlog earns a note, and an unknown protocol none" full_backlog
t "only a switch's ports earn a note on hardware" switch_ids
run_tests "$@"
