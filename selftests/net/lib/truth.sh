# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # cases.sh sets via
# What really happened, according to nftables, tc and tcpdump. All of these work
# under "at". A count of 0 prints as "none", which equals no figure in a report:
# a test whose fault never struck has proved nothing.

# rule CHAIN NAME MATCH [STATEMENT]: add an nftables rule with a named counter.
# CHAIN is a hook of the inet family, or one of those below.
rule()
{
	local family=inet type="filter hook $1 priority 0" chain=${1/:/_}_chain

	case $1 in
	bridge) family=bridge type="filter hook forward priority 0" ;;
	snat) type="nat hook postrouting priority 100" ;;
	dnat) type="nat hook prerouting priority -100" ;;
	ingress:* | egress:*)
		family=netdev
		type="filter hook ${1%:*} device ${1#*:} priority 0"
		;;
	esac
	"${via[@]}" nft "add table $family t
		add chain $family t $chain { type $type; }
		add counter $family t $2
		add rule $family t $chain $3 counter name $2 ${4:-}"
}

# figure TEXT REGEX: the regex's first group.
figure()
{
	[[ $1 =~ $2 ]] || fail "no '$2' in: $1"
	((BASH_REMATCH[1])) && echo "${BASH_REMATCH[1]}" || echo none
}

# counter NAME: the packets that a rule has met. An aggregate counts once.
counter()
{
	figure "$("${via[@]}" nft list counters)" \
		"counter $1 \{[[:space:]]*packets ([0-9]+)"
}

# qdisc DEVICE KIND [PARAMETER...]
qdisc()
{
	"${via[@]}" tc qdisc replace dev "$1" root "${@:2}"
}

qdisc_stats()
{
	"${via[@]}" tc -s qdisc show dev "$1" root
}

qdisc_is_empty()
{
	[[ $(qdisc_stats "$1") = *'backlog 0b 0p'* ]]
}

qdisc_dropped()
{
	figure "$(qdisc_stats "$1")" 'dropped ([0-9]+)'
}

# An aggregate counts as its segments.
qdisc_sent()
{
	figure "$(qdisc_stats "$1")" 'bytes ([0-9]+) pkt'
}

# snmp NAME: one of the counters that nstat(8) shows.
snmp()
{
	figure "$("${via[@]}" nstat -asz "$1")" "$1 +([0-9]+)"
}

# capture DEVICE FILE: run tcpdump until end_captures.
capturers=() captures=()
capture()
{
	"${via[@]}" tcpdump -Z root -pnU -B 16384 -i "$1" -w - >"$2" \
		2>"$2.log" &
	capturers+=($!) captures+=("$2")
	poll grep -qs listening "$2.log"
}

# On SIGUSR1 tcpdump says how far it has got.
capture_is_whole()
{
	local pattern='([0-9]+) packets? captured, ([0-9]+) packets? received'

	kill -USR1 "$1"
	[[ $(tail -n 1 "$2.log") =~ $pattern ]] &&
		((BASH_REMATCH[1] && BASH_REMATCH[1] == BASH_REMATCH[2]))
}

# Call it once the traffic has ended.
end_captures()
{
	local i

	for i in "${!capturers[@]}"; do
		poll capture_is_whole "${capturers[i]}" "${captures[i]}"
		kill "${capturers[i]}"
		wait "${capturers[i]}"
	done
	capturers=() captures=()
}

# tx_dropped DEVICE: what its driver refused, which may be 0.
tx_dropped()
{
	[[ $("${via[@]}" ip -j -s link show "$1") =~ \"tx\":[^}]*\"dropped\":([0-9]+) ]]
	echo "${BASH_REMATCH[1]}"
}

# promiscuity DEVICE
promiscuity()
{
	[[ $("${via[@]}" ip -d link show "$1") =~ promiscuity\ ([0-9]+) ]]
	echo "${BASH_REMATCH[1]}"
}

# meminfo NAME...: their sum, in KiB.
meminfo()
{
	local lines line sum=0

	mapfile -t lines </proc/meminfo
	for line in "${lines[@]}"; do
		[[ $line =~ ^(.*):\ *([0-9]+) ]]
		[[ " $* " != *" ${BASH_REMATCH[1]} "* ]] ||
			sum=$((sum + BASH_REMATCH[2]))
	done
	echo $sum
}

is_not_promiscuous()
{
	[ "$(promiscuity eth0) $(promiscuity eth1)" = "0 0" ]
}
