#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A packet in a tunnel is the same packet, under --decap.

# shellcheck source=selftests/net/lib.sh
. "${0%/*}/lib.sh"

#  client           r1                   rN             server
#    eth0 ---- eth0    tN ============ tN    eth1 ---- eth0
#                      eth1 -- ... -- eth0

# The links have room for a tunnel's headers, and the hosts leave it free.
MTU=1700

# dig_tunnel N 4|6 TYPE...: from r1 to rN, over that IP version, and use it.
dig_tunnel()
{
	local last=$1 v=$2 type=${*:3} near far

	if [ "$v" = 4 ]; then
		near=10.0.1.1 far=10.0.$((last - 1)).2
	else
		near=2001:db8:1::1 far=2001:db8:$((last - 1))::2
	fi
	tunnel_end r1 1 "$near" "$far" "${SERVER[@]}"
	tunnel_end "r$last" 2 "$far" "$near" "${CLIENT[@]}"
	poll reachable "${SERVER[6]}"
}

# tunnel_end NAMESPACE N LOCAL REMOTE DESTINATION...: N is 1 or 2.
tunnel_end()
{
	local ends="local $3 remote $4" mac=02:00:00:00:09:0 ethernet='' to

	[[ $type != geneve* ]] || ends="remote $4"
	[[ ! $type =~ vxlan|geneve|tap|erspan ]] || ethernet=1
	{
		echo "link add t$v ${ethernet:+address $mac$2} type $type $ends"
		echo "link set t$v addrgenmode none"
		echo "link set t$v mtu 1500 up"
		for to in "${@:5}"; do
			echo "route replace $to dev t$v"
			[ -z "$ethernet" ] ||
				echo "neigh add $to lladdr $mac$((3 - $2)) dev t$v"
		done
	} | batch "$1"
}

underlay()
{
	chain "$1"
	at client ip link set eth0 mtu 1500
}

# tunnel TYPE4 TYPE6: TCP crosses in aggregates, where the device allows.
tunnel()
{
	# A tunnel that numbers its packets drops those that two CPUs reorder.
	[[ $* != *seq* ]] || taskset -pc 0 $$ >/dev/null
	underlay 2
	rule forward lost "meta l4proto udp $EVERY_10TH" drop
	start_as all eth0 eth1 --decap &
	start_as filtered eth0 eth1 --decap --filter "udp port 5001"
	wait $!
	dig_tunnel 2 4 "$1"
	exchange
	dig_tunnel 2 6 "$2"
	exchange
	check "drops" "$(counter lost)" = 80
	stop all
	expect_exact 40 40
	expect B.tunnelled -ge "${report[B.matched]}"
	stop filtered
	expect_exact 40 40
	expect_all matched = 720
}

# r2 cuts up the aggregates, tunnel headers and all, and r3 drops single ones.
segment_lost()
{
	local lost

	underlay 3
	dig_tunnel 3 "$@"
	at r2 no_offload eth1
	rule egress:eth1 big "meta length > 2000"
	at r3 rule input lost "iif eth0 $EVERY_10TH" drop
	start_each "decap eth1 r3/eth1 --decap" "outer eth1 r2/eth1" \
		"auto eth0 eth1" --
	send tcp client server "${SERVER[4]}" count=10 chunk=30000 + \
		tcp client server "${SERVER[6]}" count=10 chunk=30000
	check "aggregates in the tunnel" "$(counter big)" != none
	lost=$(at r3 counter lost)
	stop decap
	expect_exact "$lost" 0

	# Unopened, an aggregate must still match the packets made from it.
	stop outer
	expect_exact 0 0
	stop auto
	expect_exact 0 0
	expect recognised.0 = tunnel
}

mpls()
{
	modprobe -a mpls_router mpls_iptunnel mpls_gso
	underlay 2
	at r2 set_sysctl net/mpls/platform_labels=1000 net/mpls/conf/eth0/input=1
	ip -n r2 -f mpls -batch - <<-END
		route add 104 via inet ${SERVER[4]} dev eth1
		route add 106 via inet6 ${SERVER[6]} dev eth1
	END
	batch r1 <<-END
		route add ${SERVER[4]} encap mpls 104 via 10.0.1.2
		route add ${SERVER[6]} encap mpls 106 via 2001:db8:1::2
	END
	rule egress:eth1 labelled "ether type 0x8847"
	rule forward lost "meta l4proto udp $EVERY_10TH" drop
	start eth0 eth1
	exchange
	stop
	check "labelled packets" "$(counter labelled)" -gt 180
	expect_exact 20 20
}

t "VXLAN" tunnel "vxlan id 4 dstport 4789" "vxlan id 6 dstport 4789"
t "Geneve" tunnel "geneve id 4" "geneve id 6"
t "GRE" tunnel "gre key 4 csum" "ip6gre key 6"
t "Ethernet in GRE" tunnel "gretap" "ip6gretap seq"
t "ERSPAN II" tunnel {,ip6}"erspan seq key 1 erspan_ver 1 erspan 7"
t "ERSPAN III" tunnel \
	{,ip6}"erspan seq key 1 erspan_ver 2 erspan_dir ingress erspan_hwid 7"
t "IP in IP" tunnel "sit mode any" "ip6tnl mode any"
t "a segment lost from a VXLAN aggregate" segment_lost 4 vxlan id 4 dstport 4789
t "a segment lost from a GRE aggregate" segment_lost 6 ip6gre
t "MPLS needs no flag" mpls
run_tests "$@"
