#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# top and freq on a live monitor, with known counts in known stretches of time.

# shellcheck source=selftests/net/lib.sh
. "${0%/*}/lib.sh"

FLOW=$(flow udp 4 out)

# now VARIABLE: in RFC 3339.
now()
{
	local time=$EPOCHREALTIME

	TZ=UTC printf -v "$1" '%(%FT%T)T.%sZ' "${time%.*}" "${time#*.}"
}

# brackets KEY TRUTH WIDTH
brackets()
{
	expect "$1.low" -le "$2" "$1.high" -ge "$2"
	expect "$1.high" -le $((${report[$1.low]} + $3))
}

# counts SENT LOST SPAN...
counts()
{
	json freq m --flow "$FLOW" "${@:3}"
	brackets counts.0 "$1" 128
	brackets counts.1 $(($1 - $2)) 128
	brackets counts.2 "$2" 0
}

spans()
{
	local t0 t1 t2 first i sum=0

	router
	rule forward lost "iif eth0 udp dport 5001 $EVERY_10TH" drop
	start eth0 eth1 --window 1048576 --epsilon 1/16384
	now t0
	send udp client server "${SERVER[4]}" count=300
	first=$(counter lost)
	now t1
	send udp client server "${SERVER[4]}" count=700 first=300
	now t2
	stream udp client server "${SERVER[4]}" dport=5002 gap=5000
	poll stat_is m A.unmatched = "$(counter lost)"

	counts 300 "$first" --from "$t0" --to "$t1"
	counts 700 $(($(counter lost) - first)) --from "$t1" --to "$t2"
	counts 0 0 --from "$t2"
	counts 1000 "$(counter lost)" --from "$t0" --step 1s
	for ((i = 0; i < ${report[timeline.length]}; i++)); do
		sum=$((sum + ${report[timeline.$i.counts.2.estimate]}))
	done
	check "the steps" $sum = "$(counter lost)"

	json top m --to "$t2"
	expect of = A flows.0.flow = "$FLOW"
	brackets flows.0 1000 128
	json top m --of unmatched --recent 1:40
	expect flows.length = 1 floor = 0
	brackets flows.0 40 0
	end_stream
}

too_old()
{
	router
	start eth0 eth1 --window 256
	send udp client server "${SERVER[4]}" count=1000
	json top m --last 1h
	brackets flows.0 1000 0
	refused 'reaches back.*--window' freq m --flow "$FLOW" --recent 1:900
	refused reversed top m --from 1s --to 2s
	refused '--of.*A,B' top m --of C
	counts 1000 0
	brackets counts.0 1000 0
}

t "freq and top bracket the truth while packets arrive" spans
t "past the window, only a span in packets is refused" too_old
run_tests "$@"
