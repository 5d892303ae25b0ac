#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Whatever the network, and wherever it drops, a bare monitor counts each loss
# once. PKTDIFF_SEEDS="FIRST LAST" runs a range, which may need a longer TIMEOUT.

# shellcheck source=selftests/net/lib.sh
. "${0%/*}/lib.sh"
# shellcheck source=selftests/net/lib/machine.sh
. "${0%/*}/lib/machine.sh"
# shellcheck source=selftests/net/lib/random.sh
. "${0%/*}/lib/random.sh"

# Each of these has found a false loss.
SEEDS=(1 3 6 9 76 88)

# A fault knows its victims by their size, which shows through any tunnel. It is
# armed when the healthy traffic is over, and no victim is an aggregate.
BIG="meta length > 1024 $EVERY_7TH"
VICTIMS=(count=20 size=1100 chunk=1100 single=1 lossy=1 cpu=0)

# Sets path and protocol, for the victims, and fault and place.
plan_fault()
{
	local hooks=(prerouting forward postrouting) ins=${stack[1]} outs=${stack[2]}

	path='' queue=''
	pick path through through through to from ${guest:+guest}
	pick protocol udp udp tcp ping
	case $path/$role/$nat in
	through/switch/*) hooks=(bridge) ;;
	through/*/ipvs)
		hooks=(prerouting input output postrouting)
		[ "$protocol" != ping ] || protocol=udp
		;;
	to/*) hooks=(prerouting input) outs='' ;;
	from/*) hooks=(output postrouting) ins='' ;;
	# A macvlan is made on the device below the one that is named.
	guest/*) hooks=() ins='' outs=${underlay[2]% mac2} ;;
	esac

	# shellcheck disable=SC2086 # lists of words
	{
		pick fault nowhere nowhere ${hooks:+hook hook hook} \
			${ins:+tc-ingress tc-ingress nft-ingress} \
			${outs:+qdisc qdisc qdisc nft-egress}
		case $fault in
		nowhere) place='' ;;
		hook) pick place "${hooks[@]}" ;;
		*-ingress) pick place $ins ;;
		*) pick place $outs ;;
		esac
	}
	pick queue "pfifo limit 0" "netem loss 100%"

	# What goes by way of ifb misses the first hook in and the first hook out.
	case $ingress/$fault/$place in
	"ifb/nft-ingress/${ins%% *}") fault="tc-ingress" ;;
	"ifb/nft-egress/${outs##* }") fault=qdisc ;;
	esac
	# A flowtable may pass by all but the lowest devices.
	port=$SLOW
	[[ $place != "${ins%% *}" && $place != "${outs%% *}" ]] || port=$FAST
}

prepare_fault()
{
	case $fault in
	tc-ingress) tc+="qdisc replace dev $place clsact"$'\n' ;;
	qdisc)
		tc+="qdisc add dev $place root handle 1: prio bands 2 \
			priomap 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
			qdisc add dev $place parent 1:2 $queue
		"
		;;
	esac
}

# tc_filter PARENT USUALLY EVERY_7TH: the verdicts for big packets.
tc_filter()
{
	local filter="filter add dev $place $1 prio 1 protocol all u32 flowid 1:2"
	local big="match u16 0x400 0xfc00 at"

	tc -batch - <<-END
		action add $2 random determ $3 7 index 77
		$filter match u8 0x40 0xf0 at 0 $big 2 action gact index 77
		$filter match u8 0x60 0xf0 at 0 $big 4 action gact index 77
	END
}

arm_fault()
{
	case $fault in
	hook) rule "$place" lost "$BIG" drop ;;
	nft-*) rule "${fault#nft-}:$place" lost "$BIG" drop ;;
	qdisc) tc_filter "parent 1:" continue pass ;;
	tc-ingress) tc_filter ingress pass drop ;;
	esac
}

dropped()
{
	case $fault in
	nowhere) echo 0 ;;
	qdisc) qdisc_dropped "$place" ;;
	tc-ingress)
		figure "$(tc -s action get action gact index 77)" 'dropped ([0-9]+)'
		;;
	*) counter lost ;;
	esac
}

# add_job udp|tcp|ping PATH OPTION...: to jobs, for each IP version.
add_job()
{
	local v from to address

	for v in "${versions[@]}"; do
		case $2 in
		through) from=client to=server address=${SERVER[v]} ;;
		back) from=server to=client address=${CLIENT[v]} ;;
		to) from=client to=r1 address=${CLIENT[v]%2}1 ;;
		from) from=r1 to=server address=${SERVER[v]} ;;
		guest) from=guest to=server address=10.0.2.2 ;;
		sibling) from=guest to=r1 address=10.0.2.1 ;;
		esac
		[[ $from$v != guest6 ]] || address=fd00:2::${address##*.}
		[[ $2/$nat != through/@(dnat*|ipvs) ]] || address=${VIRTUAL[v]}
		[ "$1" != ping ] || to=''
		jobs+=(+ "$1" "$from" ${to:+"$to"} "$address" ${vrf:+"vrf=$vrf"}
			sport=$((4000 + ++flows)) "seconds=$PATIENCE" "${@:3}")
	done
}

run_jobs()
{
	local list

	if ! traffic "${jobs[@]:1}" >.traffic; then
		IFS=+ read -ra list <<<"${jobs[*]:1}"
		fail "the network failed at: ${list[$(wc -l <.traffic)]}"
	fi
	jobs=()
}

# All of it must arrive.
healthy_traffic()
{
	local way

	for way in through back to from $guest; do
		add_job udp "$way" count=10 answer=1
		add_job tcp "$way" count=5 chunk=8000
		add_job ping "$way" count=3
	done
	# IPsec takes no UDP aggregate from a socket.
	[ "${overlay[1]}" = ipsec ] ||
		add_job udp through count=3 segs=4 lossy=1 wait=all
	[[ -z $guest || ${underlay[2]} != *mac2 ]] || add_job ping sibling count=3
	run_jobs
}

is_up()
{
	local v

	for v in "${versions[@]}"; do
		reachable "${SERVER[v]}" || return
	done
}

# The hosts' own count must agree, where it can be had: TCP hides its losses.
check_receivers()
{
	local short=0

	[ "$protocol" != tcp ] || return 0
	while read -r _ sent _ received; do
		short=$((short + sent - received))
	done <.traffic
	check "packets that never arrived" $short = "$1"
}

random_network()
{
	local jobs=() flows=0 lost

	seed "$1"
	plan_network
	echo "seed $1: $(describe_network)"
	build_network
	plan_fault
	echo "r1's devices: ${stack[1]}; ${stack[2]}"
	echo "victims: $protocol $path, port $port; fault: $fault $place"
	prepare_fault
	[ -z "$nft" ] || nft "table inet net { $nft }"
	[ -z "$tc" ] || tc -batch - <<<"$tc"
	poll is_up

	start_bare m
	healthy_traffic
	arm_fault
	add_job "$protocol" "$path" "dport=$port" "${VICTIMS[@]}"
	run_jobs
	lost=$(dropped)
	check "drops" "$lost" != none
	check_receivers "$lost"
	stop
	expect_lost "$lost"
}

if [ -n "${PKTDIFF_SEEDS:-}" ]; then
	SEEDS=()
	for ((n = ${PKTDIFF_SEEDS% *}; n <= ${PKTDIFF_SEEDS#* }; n++)); do
		SEEDS+=("$n")
	done
fi
for n in "${SEEDS[@]}"; do
	t "seed $n" random_network "$n"
done
run_tests "$@"
