#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Overload may blind a monitor, but must not make it report loss.

# shellcheck source=selftests/net/lib.sh
. "${0%/*}/lib.sh"

FLOOD=11000 # packets in flood()

# tiny COUNTER OPTION...: it shows the overload, when there is no shedding.
tiny()
{
	router
	qdisc eth1 netem delay 20ms limit 100000
	start_each "shed1 --workers 1" "shed2 --workers 2" \
		"full1 --workers 1 --no-shed" "full2 --workers 2 --no-shed" -- \
		eth0:in eth1:out --filter udp "${@:2}"
	flood
	for name in shed1 shed2 full1 full2; do
		stop $name
		expect_all unmatched = 0 pending = 0 local = 0
		expect status = 3 A.seen -ge $FLOOD B.seen -ge $FLOOD
		[[ $name = full* ]] || continue
		expect "A.$1" -gt 0
		expect_all skipped = 0
	done
}

# PREEMPT_RT runs these as threads. RCU would stop if the spinner starved them.
spare_kernel_threads()
{
	local pid fields

	for pid in $(pgrep -x '(rcuc|ktimers|irq_work)/1' || true); do
		read -ra fields <"/proc/$pid/stat"
		((fields[39])) || continue
		defer chrt -pf "${fields[39]}" "$pid"
		chrt -pf 4 "$pid"
	done
}

# stall NAME/N: keep that worker off its CPU, which becomes CPU 1. Being
# real-time too, it gets none of the time that throttling leaves for others.
stall()
{
	local worker

	worker=$(pgrep -x "pktdiff/$1")
	spare_kernel_threads
	taskset -pc 0 $$ >/dev/null
	taskset -pc 1 "$worker" >/dev/null
	chrt -pf 1 "$worker"
	# shellcheck disable=SC2016 # for the other shell
	taskset -c 1 chrt -f 2 bash -c ': >spinning
		until [ -e enough ] || ((SECONDS > $0)); do :; done' "$PATIENCE" &
	spinner=$!
	poll test -e spinning
}

resume()
{
	: >enough
	wait "$spinner"
}

stalled_flood()
{
	router
	start_as stall --ring 256 eth0:in eth1:out --workers 1 "$@"
	stall stall/0
	send udp client server "${SERVER[4]}" count=3000 wait=all
	pause 2
	stat_is stall A.overflow -gt 0
	resume
	send udp client server "${SERVER[4]}" count=3000 wait=all
	stop stall
	expect_all unmatched = 0 pending = 0
	expect A.matched -gt 0 status = 3
}

# The ring of fate events has room for half of these drops.
stalled_drops()
{
	router
	rule forward lost "udp dport 5001" drop
	start_as stall --ring 1024 eth0 eth1 --workers 1 --no-shed
	stall stall/0
	send udp client - "${SERVER[4]}" count=380 + \
		udp client - "${SERVER[6]}" count=380
	resume
	stop stall
	expect_exact "$(counter lost)" 0
	expect cause_details.0.kind = rule cause_details.0.count = 760
}

# A's packets are drained at once, and B's, on CPU 1, long after their deadline.
stalled_partner()
{
	mirror
	start_as slow eth0:in switch/eth1:out --workers 2
	stall slow/1
	chrt -f 3 traffic frames switch eth0 cpu=0 + \
		frames switch eth1 cpu=1 omit=10 >/dev/null
	pause $((3 + MAX_DELAY_MS / 1000))
	stat_is slow A.matched = 0
	check "verdicts during the stall" "${stats[A.unmatched]}" = 0
	resume
	stop slow
	expect_exact 10 0
}

# The stalled worker owns A's sketch, and the other's backlog is too short.
stalled_owner()
{
	mirror
	start_as slow eth0:in switch/eth1:out --workers 2 --ring 1024
	stall slow/1
	send frames switch eth0 cpu=0 count=3000 gap=500
	json top slow
	expect total.estimate = 3000
	resume
	stop slow
	expect A.overflow = 0 A.skipped = 0 A.unmatched = 3000
}

dead_link()
{
	local memory count=60000 table=1024

	# This kernel sends too slowly to fill that.
	[ "${PKTDIFF_GUEST:-}" != debug ] || count=15000 table=256
	mirror
	start eth0:in eth1:in --table $table
	stat_is m memory_bytes -gt 0
	memory=${stats[memory_bytes]}
	send frames switch eth0 count=$count
	stat_is m memory_bytes = "$memory"
	stop
	expect status = 1 A.seen = $count A.matched = 0 \
		A.unverified -lt $((count / 10))
	expect_jq '.loss_rate.estimate > 0.95'
}

# The small flow goes once the flood is being shed.
flood_and_small_flow()
{
	local small=(udp client server "${SERVER[4]}" sport=53 dport=53 gap=5000)
	local table=4096

	# These guests send too slowly to fill that.
	[ "${PKTDIFF_GUEST:-}" != arm64 ] || table=1024
	[ "${PKTDIFF_GUEST:-}" != debug ] || table=512
	router
	rule forward small "udp dport 53 numgen inc mod 100 { 10-16 }" drop
	rule forward half "udp dport 5001 numgen inc mod 2 == 0" drop
	start eth0 eth1 --table $table --window 65536 --epsilon 1/256
	stream udp client server "${SERVER[4]}" segs=8 size=64
	poll stat_is m shed_heavy -gt 1
	poll stat_is m A.matched -gt 6000
	send "${small[@]}"
	end_stream
	stop
	expect_flow "$(flow udp 4 out 53 53)" A "$(counter small)"
	expect A.skipped -gt 0 B.unmatched = 0 status = 1
	expect_jq "(.loss_rate.estimate - $(counter half) * 8 / $sent | fabs) < 0.02"
}

# Of 4000, 500 are expected, with a standard deviation of 21.
sampling()
{
	router
	rule forward lost "udp dport 6000" drop
	start eth0 eth1 --sample 8
	send udp client server "${SERVER[4]}" count=4000
	poll stat_is m A.pending = 0
	json show m --exit-code
	expect_all unmatched = 0 unverified = 0 matched -gt 375 matched -lt 625
	expect A.skipped = "${report[B.skipped]}" status = 0

	send udp client server "${SERVER[4]}" count=4000 dport=6000
	stop
	expect A.unmatched -gt 375 A.unmatched -lt 625 B.unmatched = 0 \
		flows.length = 1
}

t "a flood into tiny rings" tiny overflow --ring 16
t "a flood into a tiny table" tiny unverified --table 16
t "a flood while the worker is stalled" stalled_flood
t "the same with --no-shed" stalled_flood --no-shed
t "a firewall's drops keep their rule while it is stalled" stalled_drops
t "nothing expires while a partner's worker is stalled" stalled_partner
t "a sketch is fed while its worker is stalled" stalled_owner
t "a dead link loses everything, in fixed memory" dead_link
t "shedding spares a small flow, and keeps the rate" flood_and_small_flow
t "--sample keeps the same packets on both sides" sampling
run_tests "$@"
