#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The rule that dropped a packet is named, and never another.

# shellcheck source=selftests/net/lib.sh
. "${0%/*}/lib.sh"
# shellcheck source=selftests/net/lib/machine.sh
. "${0%/*}/lib/machine.sh"

# burst 4|6 PORT...: as many packets to each port as its last two digits say.
burst()
{
	local port jobs=()

	for port in "${@:2}"; do
		jobs+=(+ udp client - "${SERVER[$1]}" "dport=$port"
			count=$((port % 100)))
	done
	send "${jobs[@]:1}"
}

# blamed COUNT "FAMILY TABLE CHAIN" COMMENT TEXT: the handle is from $ruleset.
blamed()
{
	local handle

	handle=$(figure "$ruleset" "comment \"$3\" # handle ([0-9]+)")
	expect_rule "$1" "$2" "$handle" "$3" "$4"
}

chains_and_maps()
{
	local ruleset

	router
	nft -f - <<-END
		table inet fw {
			set bad { type inet_service; elements = { 6007 }; }
			map verdicts {
				type inet_service : verdict
				counter
				elements = { 6008 : drop, 6009 : jump deep }
			}
			chain deep {
				udp dport { 6002, 6009 } drop comment "deep"
			}
			chain middle {
				jump deep
				udp dport 6003 drop comment "back"
				udp dport 6004 return
			}
			chain away {
				udp dport 6005 reject comment "rejected"
			}
			chain forward {
				type filter hook forward priority 0; policy drop
				udp dport 6001 drop comment "once"
				jump middle
				udp dport { 6005, 6006 } goto away
				udp dport @bad drop comment "set"
				udp dport vmap @verdicts comment "map"
				udp dport vmap { 5001 : accept, 6010 : drop } comment "inline"
				meta l4proto tcp accept
			}
		}
	END
	ruleset=$(nft -sa list ruleset)
	nft monitor trace >traced &
	start_each healthy lossy --
	exchange
	stop healthy
	expect_lost 0
	expect cause_details.length = 0 counters.length = 0

	burst 4 6001 6002 6003 6004 6005 6006
	burst 6 6007 6008 6009 6010
	stop lossy
	expect_lost 55
	blamed 1 "inet fw forward" once '^udp dport 6001 drop comment "once"$'
	blamed 11 "inet fw deep" deep '6002, 6009 } drop'
	blamed 3 "inet fw middle" back '6003 drop'
	blamed 5 "inet fw away" rejected '6005 reject'
	blamed 7 "inet fw forward" set '@bad drop'
	blamed 8 "inet fw forward" map 'vmap @verdicts'
	blamed 10 "inet fw forward" inline '6010 : drop'
	expect_rule $((4 + 6)) "inet fw forward" null
	check "the map's own count" "$(nft list map inet fw verdicts)" '~' 'packets 8 '
	check "the ruleset" "$(nft -sa list ruleset)" = "$ruleset"
	check "traces" "$(<traced)" = ""
}

# Where nf_tables keeps that lookup to itself, the policy must not be blamed.
catch_all()
{
	router
	nft 'table inet t { chain c { type filter hook forward priority 0; policy drop
		udp dport vmap { 5001 : accept, * : drop }; }; }'
	start
	burst 4 6004
	stop
	expect_lost 4
	expect_kind rule 4
	if [[ ${PKTDIFF_GUEST:-} = 6.* || ${report[notes]} = '' ]]; then
		expect_rule 4 "inet t c" 3 null '\* : drop'
	else
		expect notes '~' '4 firewall drops were not attributed'
	fi
}

families()
{
	local ruleset

	bridged
	rule ingress:eth0 first "udp dport 6001" 'drop comment "ingress"'
	rule egress:eth1 second "udp dport 6002" 'drop comment "egress"'
	rule bridge third "udp dport 6003" 'drop comment "forward"'
	nft 'add chain bridge t early { type filter hook prerouting priority 0; }
		add rule bridge t early udp dport 6004 drop comment "early"'
	ruleset=$(nft -sa list ruleset)
	start
	burst 4 6001 6002 6003 6004
	stop
	expect_lost 10
	blamed "$(counter first)" "netdev t ingress_eth0_chain" ingress 6001
	blamed "$(counter second)" "netdev t egress_eth1_chain" egress 6002
	blamed "$(counter third)" "bridge t bridge_chain" forward 6003
	blamed 4 "bridge t early" early 6004
}

# Each later rule takes the handle of the one before it.
changes()
{
	local ruleset hook="{ type filter hook forward priority 0; }" name

	router
	for name in deleted replaced remade; do
		nft "add table ip $name; add chain ip $name c $hook"
	done
	nft 'add rule ip deleted c udp dport 6001 drop comment "gone"
		add rule ip replaced c udp dport 6002 drop comment "old"
		add rule ip remade c udp dport 6003 drop comment "former"'
	start
	burst 4 6001 6002 6003
	nft "delete rule ip deleted c handle 2
		replace rule ip replaced c handle 2 udp dport 6004 drop comment \"new\"
		delete table ip remade"
	nft "add table ip remade; add chain ip remade c $hook
		add rule ip remade c udp dport 6005 drop comment \"later\""
	burst 4 6004 6005
	stop
	expect_lost 15
	expect_rule 1 "ip deleted c" 2
	for name in "2 replaced null" "4 replaced new" "3 remade null" \
		"5 remade later"; do
		# shellcheck disable=SC2086 # three words
		set -- $name
		causes_with count "$1" rule.table "$2" rule.handle 2 rule.comment "$3"
		check "$name" ${#found[@]} = 1
		[ "$3" != null ] || expect "${found[0]}.rule.text" = null
	done
}

# Each table's chain is likely to get the memory of the one before it.
policies()
{
	local i

	router
	start
	for i in 1 2 3 4; do
		nft "add table ip t$i; add chain ip t$i c$i {
			type filter hook forward priority 0; policy drop; }"
		burst 4 600$i
		nft "delete table ip t$i"
		pause 0.2
	done
	stop
	expect_lost 10
	for i in 1 2 3 4; do
		expect_rule $i "ip t$i c$i" null
	done
}

# flood [OPTION...]: two rules and the policy each drop a part, and the rest
# arrives. With GRO, veth passes packets up in lists, and a tap sees a whole list
# before the firewall sees the first.
flood()
{
	local ruleset name family

	router
	at client ethtool -K eth0 tso off tx-udp-segmentation off
	ethtool -K eth0 gro on
	nft -f - <<-END
		table inet fw {
			counter first {}
			counter second {}
			counter rest {}
			chain forward {
				type filter hook forward priority 0; policy drop
				numgen random mod 4 0 counter name first drop comment "first"
				numgen random mod 3 0 counter name second drop comment "second"
				numgen random mod 2 0 accept
				counter name rest
			}
		}
	END
	ruleset=$(nft -sa list ruleset)
	start_each "pair eth0 eth1" machine --
	for family in 4 6; do
		send udp client - "${SERVER[$family]}" count=600 "$@" + \
			udp client - "${SERVER[$family]}" count=20 segs=30 "$@"
	done
	for name in pair machine; do
		stop $name
		expect_lost $(($(counter first) + $(counter second) + $(counter rest)))
		blamed "$(counter first)" "inet fw forward" first 'mod 4'
		blamed "$(counter second)" "inet fw forward" second 'mod 3'
		expect_rule "$(counter rest)" "inet fw forward" null
		expect flows.0.in = eth0 flows.0.out = eth1
	done
}

# Both sources have had what the rule drops, so nothing is missing between them.
dropped_after_both()
{
	router
	at server rule input lost "udp dport 5001" drop
	start eth0 server/eth0
	send udp client - "${SERVER[4]}" count=500 + \
		udp client - "${SERVER[6]}" count=500 same=1
	stop
	check dropped "$(at server counter lost)" = 1000
	expect_lost 0
	expect_all matched = 1000
}

# Counters that have run before the start must not be taken for drops.
both_iptables()
{
	local handle

	router
	iptables-nft-restore <<-END
		*filter
		:USER - [0:0]
		-A FORWARD -j USER
		-A USER -p udp --dport 6001 -m comment --comment "no database" -j REJECT
		COMMIT
	END
	iptables-legacy-restore <<-END
		*filter
		:FORWARD DROP [0:0]
		:mine - [0:0]
		-A FORWARD -j mine
		-A FORWARD -p udp --dport 6001 -j ACCEPT
		-A mine -p udp --dport 6009 -j DROP
		-A mine -s 192.0.2.0/24 -p udp --dport 6002 -m comment --comment old -j DROP
		-A mine -p udp --dport 6003 -j REJECT
		COMMIT
	END
	ip6tables-legacy -A FORWARD -p udp --dport 6005 -j DROP
	burst 4 6009 6002
	start
	burst 4 6001 6002 6003 6004
	burst 6 6005
	stop
	expect_lost 15
	handle=$(figure "$(nft -a list chain ip filter USER)" '6001.* # handle ([0-9]+)')
	expect_rule 1 "ip filter USER" "$handle" "no database" 6001
	expect_rule 2 "ip filter mine" 2 old \
		'^-s 192.0.2.0/24 -p udp --dport 6002 -j DROP$'
	expect_rule 3 "ip filter mine" 3 null REJECT
	expect_rule 4 "ip filter FORWARD" null
	expect_rule 5 "ip6 filter FORWARD" 1 null 6005
	causes_with rule.inferred true
	check inferred "$total" = 14
}

# Names and comments are anybody's text. The monitor is of another namespace.
every_output()
{
	local comment=$'a\e[2J\\ <b>'

	chain 2
	at r2 rule forward lost "udp dport 6007" "drop comment \"$comment\""
	at r2 nft -jf - <<-END
		{ "nftables": [ { "table": { "family": "ip", "name": "x y; flush ruleset" } },
		{ "chain": { "family": "ip", "table": "x y; flush ruleset", "name": "c",
			"type": "filter", "hook": "forward", "prio": 1, "policy": "drop" } },
		{ "rule": { "family": "ip", "table": "x y; flush ruleset", "chain": "c",
			"comment": "odd", "expr": [ { "drop": null } ] } } ] }
	END
	start r2/any --snaplen 128
	burst 4 6007 6002
	poll stat_is m kind.rule = 9
	run show m --list --write lost.pcapng
	check report "$(<out)" '~' 'rule "a.x1b.2J. <b>": inet t forward_chain, handle 3'
	check report "$(<out)" '~' 'kind rule, inet t forward_chain, handle 3, on eth0'
	not grep -q $'\e' out
	grep -qa 'kind rule, inet t forward_chain, handle 3' lost.pcapng
	"$PKTDIFF" metrics | grep -Fx 'pktdiff_kinds_total{monitor="m",kind="rule"} 9'
	stop m --list
	expect_rule "$(at r2 counter lost)" "inet t forward_chain" 3 "$comment" drop
	expect packets.0.kind = rule packets.0.rule.handle = 3 \
		cause_details.1.rule.comment = odd cause_details.1.rule.text = null
}

# Nobody listens to the queue, so the kernel drops what is put in it.
queued()
{
	router
	nft 'table inet t { chain c { type filter hook forward priority 0; policy drop
		udp dport 6003 queue num 1; }; }'
	start
	burst 4 6003 6004
	stop
	expect_lost 7
	expect_rule 4 "inet t c" null
}

without_ftrace()
{
	router
	rule forward lost "udp dport 6007" drop
	turn_ftrace_off
	start
	burst 4 6007
	stop
	expect_lost "$(counter lost)"
	expect_kind rule 7
	expect cause_details.0.rule.handle = null \
		notes '~' '7 firewall drops were not attributed.*ftrace_enabled'
}

# Where the kernel allows it, the sender is preempted within the chain.
preempted()
{
	local ruleset i

	router
	{
		echo "table inet fw { chain output {"
		echo "type filter hook output priority 0"
		for ((i = 0; i < 500; i++)); do
			echo "udp dport $((20000 + i)) drop"
		done
		echo 'udp dport 6000 drop comment "own"; }; }'
	} | nft -f -
	ruleset=$(nft -sa list ruleset)
	start
	taskset -pc 0 $BASHPID >/dev/null
	{
		chrt -pf 1 $BASHPID
		until [ -e enough ]; do pause 0.003; done
	} &
	for ((i = 0; i < 200; i++)); do
		echo 2>/dev/null >"/dev/udp/${SERVER[4]}/6000" || :
	done
	: >enough
	stop
	blamed 200 "inet fw output" own 'udp dport 6000 drop'
}

t "jumps, returns, sets, maps, a reject and the policy" chains_and_maps
t "a map's catch-all" catch_all
t "the netdev and bridge families" families
t "a rule that has gone does not get a later one's text" changes
t "a policy that has gone does not name a later one" policies
t "a flood, in lists, under two rules and a policy" flood
t "the same with identical packets" flood same=1
t "a flood that is dropped after both sources" dropped_after_both
t "a sender that is preempted" preempted
t "a queue's drops are not the policy's" queued
t "iptables-nft and iptables-legacy" both_iptables
t "text, /proc, metrics, packets and evidence, with odd names" every_output
may_turn_ftrace_off && t "without ftrace, a note" without_ftrace
run_tests "$@"
