#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Hints on a live router, where causes and local traffic play a part.

# shellcheck source=selftests/net/lib.sh
. "${0%/*}/lib.sh"

masquerade()
{
	router
	rule snat translated "oif eth1" masquerade
	start_each m "auto --match auto" -- eth0 eth1 --match packet
	send udp client server "${SERVER[4]}"
	stop auto
	expect_exact 0 0
	expect notes.length = 0
	stop
	expect notes.0 '~' '^Try --match nat'
}

# The server reaches the client through a tunnel that ends on the router.
tunnel_end()
{
	local near=198.51.100.1 far=${SERVER[4]}

	router
	batch r1 <<-END
		link add vx type vxlan id 1 remote $far dstport 4789
		link set vx address 02:00:00:00:09:01 addrgenmode none
		address add 10.9.0.1/24 dev vx
		link set vx up
	END
	batch server <<-END
		link add vx type vxlan id 1 remote $near dstport 4789
		link set vx addrgenmode none
		address add 10.9.0.2/24 dev vx
		link set vx up
		neighbour add 10.9.0.1 lladdr 02:00:00:00:09:01 dev vx
		route add ${CLIENT[4]} via 10.9.0.1
	END
	start_each m "auto --match auto" -- eth0 eth1 --match packet
	send udp server client "${CLIENT[4]}"
	stop auto
	expect_exact 0 0
	expect notes.length = 0
	stop
	expect lost = 0 elsewhere = 100 notes.length = 0
}

closed_firewall()
{
	router
	rule forward lost "meta l4proto udp" drop
	start eth0 eth1
	send udp client - "${SERVER[4]}" + udp server - "${CLIENT[4]}"
	stop
	expect missing = "$(counter lost)" notes.length = 0
}

t "NAT needs a hint only under --match packet" masquerade
t "the end of a tunnel needs none" tunnel_end
t "no hint when a firewall drops everything both ways" closed_firewall
run_tests "$@"
