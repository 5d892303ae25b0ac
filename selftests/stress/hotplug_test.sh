#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Interfaces come and go under traffic, and only the firewall loses anything.

# shellcheck source=selftests/stress/lib.sh
. "${0%/*}/lib.sh"
# shellcheck source=selftests/net/lib/machine.sh
. "${0%/*}/../net/lib/machine.sh"

ROUNDS=20 AT_ONCE=25
NEAR=02:00:00:00:09:01 REMOTE=02:00:00:00:09:02

# add_pods FIRST: veths to the namespace "pods", where veth N leads to 10.9.0.N.
add_pods()
{
	local i name

	namespaces=(pods) script=()
	for ((i = 1; i <= AT_ONCE; i++)); do
		name=veth$(($1 + i))
		script[r1]+="link add $name up group 9 address $NEAR type veth \
				peer pod$i netns pods address $REMOTE
			route add 10.9.0.$i dev $name
			neighbour add 10.9.0.$i lladdr $REMOTE dev $name
		"
		script[pods]+="link set pod$i up group 9"$'\n'
	done
	build
	poll links_are_up
	poll at pods links_are_up
}

# use_pods FIRST: ten packets each way through each.
use_pods()
{
	local i jobs=() ten

	for ((i = 1; i <= AT_ONCE; i++)); do
		ten=(sport=6000 dport=6000 count=10 first=$((($1 + i) * 10)))
		jobs+=(+ udp server - "10.9.0.$i" "${ten[@]}"
			+ frames pods "pod$i" "${ten[@]}"
			head="${NEAR//:/} ${REMOTE//:/} 0800")
	done
	send "${jobs[@]:1}"
}

# remove_pods FIRST ROUND: in each of the ways that an interface can go.
remove_pods()
{
	local i

	case $(($2 % 4)) in
	0) ip link delete group 9 ;;
	1) ip -n pods link delete group 9 ;;
	2)
		for ((i = 1; i <= AT_ONCE; i++)); do
			echo "link delete veth$(($1 + i))"
		done | batch r1
		;;
	3)
		ip link set group 9 netns pods
		ip -n pods link delete group 9
		;;
	esac
}

hotplug()
{
	local round first name lost

	router
	ip netns add pods
	at pods set_sysctl net/ipv6/conf/default/disable_ipv6=1
	at pods rule prerouting arrived "udp dport 6000" drop
	at server rule input arrived "udp dport 6000" drop
	rule forward lost "udp dport 6000 $EVERY_10TH" drop
	start_as machine any &
	start_as glob 'eth0+veth*' eth1
	wait $!
	stream udp client server "${SERVER[4]}" gap=20000 wait=all
	for ((round = 0; round < ROUNDS; round++)); do
		first=$((round * AT_ONCE))
		add_pods $first
		use_pods $first
		remove_pods $first $round
	done
	end_stream
	check "veths left" "$(ip -brief link)" '!~' veth
	lost=$(counter lost)
	check "arrived" $(($(at pods counter arrived) + $(at server counter arrived))) \
		= $((ROUNDS * AT_ONCE * 20 - lost))
	for name in machine glob; do
		stop $name
		expect_split "$lost" 0
		expect matched -ge $((ROUNDS * AT_ONCE * 20 - lost + sent))
	done
}

t "500 veths come and go under traffic" hotplug
run_tests "$@"
