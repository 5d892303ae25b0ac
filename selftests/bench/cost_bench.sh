#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What a monitor costs a router, beside what tcpdump costs it.
#
#	[KERNEL=6.1] [ROWS="small large ..."] cost_bench.sh
#
# pktgen feeds UDP to one dummy device, and the kernel forwards it to another.
# In the first guest a nanosecond is one instruction, so the CPU time of all
# tasks is an instruction count. That misses cache misses and contention, which
# the second guest, with two CPUs and a real clock, does feel.

: "${ROWS:=small machine rules large aggregates fragments spared untapped idle scaling rate}"
PACKETS=100000
TAPPED=(in0 out0)

if [ -z "${PKTDIFF_GUEST:-}" ]; then
	set -e
	guest=("${0%/*}/../../scripts/guest.sh" -k "${KERNEL:=6.12}" -t 1800
		--no-load)
	echo "Linux $KERNEL in an emulated guest"
	[ "$ROWS" = rate ] || "${guest[@]}" --icount "$0" "${ROWS/rate/}"
	[[ $ROWS != *rate* ]] || "${guest[@]}" --parallel "$0" rate
	exit
fi

# shellcheck source=selftests/net/lib.sh
. "${0%/*}/../net/lib.sh"

#  pktgen -> in0 -> routing -> out0        spare0, spare1: no traffic
forwarder()
{
	local dev

	modprobe -a pktgen dummy
	set_sysctl net/ipv4/ip_forward=1 net/ipv6/conf/default/disable_ipv6=1
	for dev in in0 out0 spare0 spare1; do
		echo "link add $dev up address 02:00:00:00:00:01 type dummy"
	done | batch r1
	batch r1 <<-END
		address add 203.0.113.1/25 dev in0
		address add 203.0.113.129/25 dev out0
	END
	set_sysctl net/ipv6/conf/default/disable_ipv6=0
	echo "add_device in0" >/proc/net/pktgen/kpktgend_0
}

# generate [SETTING...]: pktgen's settings, as in "pkt_size 1500".
generate()
{
	local setting

	for setting in "xmit_mode netif_receive" "count $PACKETS" "delay 0" \
		"pkt_size 128" "dst_mac 02:00:00:00:00:01" \
		"src_min 203.0.113.2" "src_max 203.0.113.2" "dst 203.0.113.130" \
		"udp_src_min 10000" "udp_src_max 10999" "$@"; do
		echo "$setting" >/proc/net/pktgen/in0
	done
	echo start >/proc/net/pktgen/pgctrl
}

# Sets busy, the ns that tasks have run, and slices, the times that they have.
read_scheduler()
{
	local words

	# The kernel adds up a task's time when it leaves the CPU.
	pause 0.001
	while read -ra words; do
		[ "${words[0]}" != cpu0 ] || busy=${words[7]} slices=${words[9]}
	done </proc/schedstat
}

# measure COMMAND...: set spent, with time allowed for observers to catch up.
measure()
{
	local before

	read_scheduler
	before=$busy
	"$@"
	pause 2
	read_scheduler
	spent=$((busy - before))
}

# measure_monitor COMMAND...: with the monitor m, which this stops. Sets worked.
measure_monitor()
{
	local worker before

	worker=$(pgrep -x pktdiff/m/0)
	read -r before _ <"/proc/$worker/schedstat"
	measure "$@"
	read -r worked _ <"/proc/$worker/schedstat"
	worked=$((worked - before))
	stop
	expect_all overflow = 0 unverified = 0
	expect shed = false
}

# Sets bare: the cost of the traffic with no module.
measure_bare()
{
	[ ! -d /sys/module/pktdiff ] || rmmod pktdiff
	measure generate "count 10000"
	measure generate
	bare=$spent
	modprobe pktdiff
}

# With all defaults, unlike the tests' monitors.
monitor()
{
	"$PKTDIFF" start m "$@" >/dev/null
}

# compared [SETTING...]: a monitor's cost when every packet matches.
compared()
{
	monitor in0 out0
	measure_monitor generate "$@"
	expect_all matched = $PACKETS seen = $PACKETS
}

# start_tcpdumps [OPTION...]
start_tcpdumps()
{
	local dev

	tcpdumps=()
	for dev in "${TAPPED[@]}"; do
		tcpdump -Z root -pn -i "$dev" "$@" -w "$dev.pcap" 2>"$dev.log" &
		tcpdumps+=($!)
		poll grep -qs listening "$dev.log"
	done
}

# stop_tcpdumps PACKETS: succeeds if both wrote that many.
stop_tcpdumps()
{
	local logs

	kill "${tcpdumps[@]}"
	wait "${tcpdumps[@]}"
	logs=$(cat "${TAPPED[@]/%/.log}")
	rm "${TAPPED[@]/%/.log}" "${TAPPED[@]/%/.pcap}"
	[ "$(grep -c "^$1 packets captured" <<<"$logs")" = 2 ]
}

# added [BASE [PACKETS]]: what the last measurement cost a packet, beyond BASE.
added()
{
	echo $(((spent - ${1:-$bare}) / ${2:-$PACKETS}))
}

# line WHAT FIGURE BESIDE FIGURE RATIO TARGET
line()
{
	printf '%-30s %6s  %-21s %6s %6s  %s\n' "$@"
}

# judge FIGURE OPERATOR LIMIT
judge()
{
	test "$@" && echo met || echo MISSED
}

# ratio WHAT FIGURE BESIDE FIGURE PERCENT
ratio()
{
	local got wanted

	printf -v got %.2f "$(($2 * 1000 / $4))e-3"
	printf -v wanted %.2f "$5e-2"
	line "${@:1:4}" "$got" "$wanted $(judge $(($2 * 100)) -le $(($4 * $5)))"
}

# beside_tcpdump SIZE BARE PERCENT [OPTION...]
beside_tcpdump()
{
	local theirs

	start_tcpdumps "${@:4}"
	measure generate "pkt_size $1"
	stop_tcpdumps $PACKETS || fail "tcpdump dropped packets"
	theirs=$(added "$2")
	compared "pkt_size $1"
	ratio "$1-byte packet" "$(added "$2")" "two tcpdump ${*:4}" "$theirs" "$3"
	printf '%-30s %6s\n' "  of which the worker" $((worked / PACKETS))
}

row_small()
{
	beside_tcpdump 128 "$bare" 42 -s 128
	small=$(added)
}

# The other rows are ratios to this.
need_small()
{
	[ -z "${small:-}" ] || return 0
	compared
	small=$(added)
}

row_machine()
{
	local theirs

	start_tcpdumps -s 128
	measure generate
	stop_tcpdumps $PACKETS || fail "tcpdump dropped packets"
	theirs=$(added)
	monitor
	measure_monitor generate
	expect matched -ge $PACKETS lost = 0
	ratio "the same, on a whole machine" "$(added)" "two tcpdump -s 128" \
		"$theirs" 70
}

# firewall VERDICT: the last of 100 rules gives it to every packet.
firewall()
{
	local i

	{
		echo "flush ruleset; table inet fw { chain forward {"
		echo "type filter hook forward priority 0; policy drop;"
		for ((i = 1; i < 100; i++)); do
			echo "udp dport $((20000 + i)) drop"
		done
		echo "udp dport 9 $1; }; }"
	} | nft -f -
	# With no monitor, nothing is traced after a moment.
	pause 5
	measure generate
	without=$spent
}

row_rules()
{
	local without theirs

	need_small
	firewall accept
	compared
	ratio "accepted by the 100th rule" "$(added "$without")" \
		"with no ruleset" "$small" 110

	firewall drop
	start_tcpdumps -s 128
	measure generate
	stop_tcpdumps $PACKETS || :
	theirs=$(added "$without")
	monitor in0 out0
	measure_monitor generate
	expect cause_details.0.count = $PACKETS cause_details.0.rule.handle = 101
	ratio "dropped by the 100th rule" "$(added "$without")" \
		"two tcpdump -s 128" "$theirs" 100
	# As when the flood is fast enough to make the monitor shed.
	monitor in0 out0 --sample 64
	measure_monitor generate
	ratio "  and one in 64 compared" "$(added "$without")" \
		"two tcpdump -s 128" "$theirs" 100
	nft flush ruleset
	measure_bare
}

row_large()
{
	measure generate "pkt_size 1500"
	beside_tcpdump 1500 "$spent" 30
}

need_router()
{
	[ -e /run/netns/client ] || router
}

# Real TCP, over veth. Each write is one aggregate of 45 segments.
row_aggregates()
{
	local job=(send tcp client server "${SERVER[4]}" sport=0 count=2000
		chunk=65160 gap=500) without

	need_small
	need_router
	measure "${job[@]}"
	without=$spent
	monitor eth0 eth1
	measure_monitor "${job[@]}"
	expect_exact 0 0
	expect A.aggregated -gt 85000
	ratio "segment of a 64 KB aggregate" \
		"$(added "$without" "${report[A.matched]}")" \
		"128-byte packet" "$small" 100
	# The router's routes and modules make all forwarding dearer.
	measure_bare
}

# Each datagram is three fragments on both sides of the router.
row_fragments()
{
	local job=(send udp client - "${SERVER[4]}" count=10000 size=4000 gap=100)
	local TAPPED=(eth0 eth1) fragments=30000 without theirs

	need_router
	at server rule ingress:eth0 sunk "meta l4proto udp" drop
	measure "${job[@]}"
	without=$spent
	start_tcpdumps -s 128
	measure "${job[@]}"
	stop_tcpdumps $fragments || fail "tcpdump dropped packets"
	theirs=$(added "$without" $fragments)
	monitor eth0 eth1
	measure_monitor "${job[@]}"
	expect_all matched = $fragments
	ratio fragment "$(added "$without" $fragments)" "two tcpdump -s 128" \
		"$theirs" 80
	measure_bare
}

row_spared()
{
	need_small
	monitor in0 out0 --filter "tcp port 179"
	measure_monitor generate
	expect_all ignored = $PACKETS
	ratio "rejected by the filter" "$(added)" "compared" "$small" 50

	monitor in0 out0 --sample 1024
	measure_monitor generate
	expect_all skipped -gt $((PACKETS * 99 / 100))
	ratio "skipped by sampling" "$(added)" "compared" "$small" 50
}

row_untapped()
{
	local cost

	monitor spare0 spare1
	measure_monitor generate
	cost=$(added)
	line "on an untapped interface" "$cost" "no module" "" "" \
		"120 $(judge "$cost" -le 120)"

	# Let the monitor's memory be freed. Timer ticks blur the figure a little.
	pause 5
	measure generate
	cost=$(added)
	line "with no monitor" "$cost" "no module" "" "" \
		"0 $(judge "$cost" -le 2)"
}

# Sets woken: how often any task ran, in 20 s.
count_wakeups()
{
	pause 5
	read_scheduler
	woken=$slices
	pause 20
	read_scheduler
	woken=$((slices - woken))
}

row_idle()
{
	local without

	count_wakeups
	without=$woken
	monitor in0 out0
	count_wakeups
	stop
	woken=$(((woken - without + 10) / 20))
	line "idle wake-ups a second" $woken "no monitor" "" "" \
		"20 $(judge $woken -lt 20)"
}

# with_pending N: they have no route, and wait for an hour.
with_pending()
{
	monitor in0 out0 --max-delay 1h
	generate "count $1" "dst 198.18.0.1"
	poll stat_is m table_used -ge "$1"
	measure_monitor generate
	expect_all matched = $PACKETS
}

row_scaling()
{
	local few

	need_small
	compared "udp_src_max 19999"
	ratio "10,000 flows" "$(added)" "1,000 flows" "$small" 130
	with_pending 10000
	few=$(added)
	with_pending 100000
	ratio "100,000 pending" "$(added)" "10,000 pending" "$few" 130
}

# offer RATE: for three seconds. Sets offered, and achieved, which may be less.
offer()
{
	offered=$(($1 * 3))
	generate "count $offered" "ratep $1"
	achieved=$(figure "$(</proc/net/pktgen/in0)" '([0-9]+)pps')
}

pktdiff_keeps_up()
{
	monitor in0 out0 --no-shed
	offer "$1"
	stop
	expect_all unmatched = 0
	[ "${report[A.matched]}" = $offered ]
}

tcpdump_keeps_up()
{
	start_tcpdumps -s 128
	offer "$1"
	pause 2
	stop_tcpdumps $offered
}

# highest_rate TEST LIMIT: by bisection.
highest_rate()
{
	local low=0 high=$2 rate=$2 best=0 _

	for _ in {1..5}; do
		if "$1" "$rate"; then
			low=$rate best=$((achieved > best ? achieved : best))
		else
			high=$rate
		fi
		[ "$low" != "$high" ] || break
		rate=$(((low + high) / 2))
	done
	echo $best
}

rates()
{
	local limit ours theirs

	modprobe pktdiff
	generate
	limit=$(figure "$(</proc/net/pktgen/in0)" '([0-9]+)pps')
	ours=$(highest_rate pktdiff_keeps_up "$limit")
	theirs=$(highest_rate tcpdump_keeps_up "$limit")
	echo
	echo "Highest rate with nothing missed, in packets a second, on two CPUs"
	printf '%-30s %7d\n' "no observer" "$limit" pktdiff "$ours" \
		"two tcpdump -s 128" "$theirs"
	printf '%-30s %7.2f  at least 1.15\n' ratio "$((ours * 1000 / theirs))e-3"
}

instructions()
{
	local row

	measure_bare
	echo "Forwarding a packet, and making it, takes $(added 0) instructions."
	line "Instructions added" pktdiff beside "" ratio "at most"
	for row; do
		"row_$row"
	done
}

set -eu -o pipefail
shopt -s inherit_errexit
trap '[ $? = 0 ] || show_last_run' EXIT
PD_WORK=$(mktemp -d)
cd "$PD_WORK"
exec {PD_SILENCE}<> <(:)
start_json_reader
forwarder
read -ra rows <<<"$1"
if [ "$1" = rate ]; then
	rates
else
	instructions "${rows[@]}"
fi
