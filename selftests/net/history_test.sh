#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What a monitor remembers: spans, the timeline, groups, delays and reset.

# shellcheck source=selftests/net/lib.sh
. "${0%/*}/lib.sh"

FLOW=$(flow udp 4 out)

# mark VARIABLE: wait for a new second, which a span can then begin or end at.
mark()
{
	local was=$EPOCHSECONDS

	while ((EPOCHSECONDS == was)); do
		pause 0.05
	done
	TZ=UTC printf -v "$1" '%(%FT%T)TZ' $((was + 1))
}

# proc_total SECONDS COLUMN: the sum of the timeline's lines of that length.
proc_total()
{
	local lines line fields sum=0

	mapfile -t lines </proc/net/pktdiff/m/timeline
	for line in "${lines[@]:1}"; do
		read -ra fields <<<"$line"
		[ "${fields[1]}" != "$1" ] || sum=$((sum + fields[$2]))
	done
	echo $sum
}

buried()
{
	local t0 t1 t2 lost unit

	router
	rule forward lost "udp dport 5001 $EVERY_10TH" 'drop comment "brief"'
	start any --window 256
	mark t0
	send udp client server "${SERVER[4]}" count=200
	mark t1
	lost=$(counter lost)
	send udp client server "${SERVER[4]}" count=5000 dport=5002 wait=all
	send udp client server "${SERVER[4]}" count=7 dport=5003 ttl=1
	mark t2
	poll stat_is m lost = $((lost + 7))

	json show m --from "$t0" --to "$t1" --exit-code
	expect status = 1 lost = "$lost" lost_bytes = $((lost * 228)) observed = 1
	expect cause_details.length = 1 cause_details.0.rule.comment = brief
	expect flows.length = 1 "$FLOW.lost" = "$lost" "$FLOW.in" = eth0
	[[ ${report[first_loss]} > ${t0%Z} && ${report[last_loss]} < ${t1%Z} ]]
	json show m --from "$t1" --to "$t2" --max-loss 7 --by interface
	expect status = 0 lost = 7 cause_details.0.kind = ttl groups.0.key = eth0

	json timeline m --from "$t0" --to "$t2" --step 1h
	expect timeline.length = 1 timeline.0.kinds.rule = "$lost" \
		timeline.0.kinds.ttl = 7 timeline.0.packets -ge 5207
	for unit in 1 60 3600; do
		check "lost by $unit s" "$(proc_total $unit 4)" = $((lost + 7))
	done
	json freq m --flow "$FLOW" --last 1h
	expect counts.0.low = 200 counts.0.high = 200 counts.2.high = "$lost"

	json show m --from 2h --to 1h --exit-code
	expect status = 3 observed = 0 lost = null hops.0.missing = null
	json timeline m --from 2h --to 1h --step 1h
	expect timeline.0.observed = 0 timeline.0.packets = null
}

reset()
{
	local lost

	router
	rule forward lost "udp dport 5001 $EVERY_10TH" drop
	start eth0 eth1 --filter udp
	send udp client server "${SERVER[4]}" count=300
	send udp client server "${SERVER[4]}" count=9 dport=5003 ttl=1
	lost=$(counter lost)
	json reset m
	expect lost = 0 A.seen = 0 flows.length = 0 first_loss = null
	send udp client server "${SERVER[4]}" count=100 first=300
	poll stat_is m lost = $(($(counter lost) - lost))

	json show m --list --by port
	expect A.seen = 100 A.bytes = 22800 "$FLOW.seen" = 100 \
		packets.length = "${stats[lost]}" groups.0.seen = 100 \
		groups.0.lost = "${stats[lost]}"
	json show m --last 1h
	expect lost = $(($(counter lost) + 9)) "$FLOW.seen" = 400
	send udp client server "${SERVER[4]}" count=2 dport=5004 ttl=1
	stop
	expect_exact $(($(counter lost) - lost + 2)) 0
	expect counters.IpInHdrErrors = 2
}

# The clock is the whole machine's, so only a guest's may be set.
clock_step()
{
	router
	rule forward lost "udp dport 5001 $EVERY_10TH" drop
	start eth0 eth1
	send udp client server "${SERVER[4]}" count=100
	defer date -s '-7217.3 seconds'
	date -s '+7217.3 seconds'
	send udp client server "${SERVER[4]}" count=100 first=100
	poll stat_is m lost = "$(counter lost)"
	json show m --last 30m
	expect lost = "$(counter lost)" matched = $((200 - $(counter lost)))
	json show m --from 3h --to 1h
	expect lost = null
}

# 250 hosts with 400 ports each. A debug kernel gets a tenth of those.
many_flows()
{
	local count=100000 setting

	[ "${PKTDIFF_GUEST:-}" != debug ] || count=10000
	router
	set_sysctl net/ipv4/conf/{all,eth0}/rp_filter=0
	rule forward flood "udp dport 5009" drop
	rule forward lost "udp dport 5001 $EVERY_10TH" drop
	start eth0 eth1 --table 262144 --ring 131072 --filter udp
	modprobe pktgen
	# The ports and the addresses have periods with no common factor.
	for setting in "count $count" "dst ${SERVER[4]}" "src_min 10.9.0.1" \
		"src_max 10.9.0.251" "udp_src_min 10000" "udp_src_max 10401" \
		"udp_dst_min 5009" "udp_dst_max 5009" "dst_mac 02:00:00:00:00:01"; do
		echo "echo '$setting' >/proc/net/pktgen/eth0"
	done >settings
	send udp client server "${SERVER[4]}" count=200
	at client sh -ec 'echo add_device eth0 >/proc/net/pktgen/kpktgend_0
		. ./settings; echo start >/proc/net/pktgen/pgctrl'
	send udp client server "${SERVER[4]}" count=200 first=200
	poll stat_is m lost = $((count + $(counter lost)))

	check flood "$(counter flood)" = $count
	json show m --by net --limit 3
	expect groups.1.key = 10.9.0.0/24 groups.1.lost = $count \
		groups.1.seen = $count groups.1.estimated = absent \
		groups.2.key = 192.0.2.0/24 groups.2.lost = "$(counter lost)"
	json show m --by port --last 1h --limit 1
	expect groups.0.key = 5009 groups.0.lost = $count
	json show m --limit 1
	expect notes '~' 'net 10.9.0.0/24.*port 5009|port 5009.*net 10.9.0.0/24'
}

one_slow_tenant()
{
	router
	qdisc eth1 prio
	tc qdisc add dev eth1 parent "$(tc -j qdisc show dev eth1 |
		jq -r '.[0].handle')3" netem delay 200ms
	tc filter add dev eth1 u32 match ip dport 5002 0xffff flowid :3
	start any
	send udp client server "${SERVER[4]}" count=500 wait=all + \
		udp client server "${SERVER[4]}" count=50 dport=5002 wait=all
	poll stat_is m A.pending = 0
	json show m --max-p99 100ms
	expect status = 1 lost = 0 slowest.0.flow = "$(flow udp 4 out 4000 5002)" \
		slowest.0.delay_ns.count = 50 slowest.0.delay_ns.p50 -ge 200000000
	expect_jq '[.timeline[].delay_ns.max // 0] | max >= 200000000'
	json show m --max-loss 0 --last 1h
	expect status = 0 slowest.0.delay_ns.count = 50 first_loss = null
}

t "a brief loss is found, timed and explained after a flood" buried
t "reset starts the counters again, and keeps the history" reset
[ -z "${PKTDIFF_GUEST:-}" ] ||
	t "a step of the wall clock moves the history with it" clock_step
t "a network and a port are named among too many flows" many_flows
t "one flow's full queue is told from everybody's" one_slow_tenant
run_tests "$@"
