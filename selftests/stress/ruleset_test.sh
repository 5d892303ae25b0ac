#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Rulesets, and nf_tables itself, come and go under traffic.

# shellcheck source=selftests/stress/lib.sh
. "${0%/*}/lib.sh"
# shellcheck source=selftests/net/lib/machine.sh
. "${0%/*}/../net/lib/machine.sh"

RULES=5000 LOADS=4

# ruleset N: only the rule at place N * 1000 can match, and it is so commented.
ruleset()
{
	local i

	echo "flush ruleset
		table ip t { chain load$1 { type filter hook forward priority 0;"
	for ((i = 1; i <= RULES; i++)); do
		if ((i == $1 * 1000)); then
			echo "udp dport 5001 counter drop comment \"$1\""
		else
			echo "udp dport $((10000 + i)) drop comment \"innocent\""
		fi
	done
	echo "}; }"
}

reloads()
{
	local load named=0

	router
	at server rule input there "udp dport 5001" drop
	for ((load = 1; load <= LOADS; load++)); do
		ruleset $load >$load.nft
	done
	start
	stream udp client - "${SERVER[4]}" gap=20000
	for ((load = 1; load <= LOADS; load++)); do
		nft -f $load.nft
		poll stat_is m kind.rule -gt $((${stats[kind.rule]:-0} + 200))
	done
	end_stream
	stop
	expect_lost $((sent - $(at server counter there)))

	# The chain has handle 1.
	for ((load = 1; load <= LOADS; load++)); do
		causes_with rule.chain load$load rule.handle $((load * 1000 + 1))
		check "entries for load $load" ${#found[@]} = 1
		expect "${found[0]}.rule.comment" = \
			"$( ((load == LOADS)) && echo $load || echo null)"
		named=$((named + total))
	done
	causes_with kind rule rule.chain null
	echo "# $named drops were named, and $total were not"
	expect lost = $((named + total))
	check unnamed "$total" -le $((2 * LOADS))
}

unload_nftables()
{
	local holders=(/sys/module/nf_tables/holders/*)

	[ ! -e "${holders[0]}" ] || rmmod "${holders[@]##*/}" || :
	rmmod nf_tables
} 2>/dev/null

late_module()
{
	local round

	router
	[ ! -d /sys/module/nf_tables ] || poll unload_nftables
	start
	stream udp client server "${SERVER[4]}" gap=20000 wait=all
	for round in 1 2 3; do
		nft "table inet t$round { chain c { type filter hook forward priority 0
			udp dport vmap { 6000 : drop }; udp dport 6001 reject; }; }"
		send udp client - "${SERVER[4]}" dport=6000 count=$round + \
			udp client - "${SERVER[4]}" dport=6001 count=10
		nft flush ruleset
		poll unload_nftables
	done
	end_stream
	stop
	expect_lost 36
	for round in 1 2 3; do
		causes_with kind rule rule.table t$round
		check "round $round" "$total in ${#found[@]}" = "$((round + 10)) in 2"
	done
	check "nf_tables" "$(</proc/modules)" '!~' 'nf_tables '
}

t "5,000 rules are reloaded under traffic" reloads
t "nf_tables is loaded after a monitor, and unloaded before it" late_module
run_tests "$@"
