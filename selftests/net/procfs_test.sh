#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# /proc/net/pktdiff, and the module's life without the CLI.
# shellcheck source=selftests/net/lib.sh
. "${0%/*}/lib.sh"

PROC=/proc/net/pktdiff

# has FILE REGEX: some line of a monitor's file matches, spaces squeezed.
has()
{
	tr -s ' ' <"$PROC/$1" | grep -E "$2" >/dev/null ||
		fail "no '$2' in: $(head -n 40 "$PROC/$1")"
}

modes()
{
	mirror
	check "monitors" "$(ls $PROC)" = ""
	start eth0 eth1
	check "modes" "$(cd $PROC/m && stat -c '%n %a' -- * | xargs)" = \
		"counters 400 flows 400 losses 400 pending 400 stats 444 timeline 444 top 400"
	check "elsewhere" "$(at switch ls $PROC)" = ""
	stop
	check "monitors" "$(ls $PROC)" = ""
}

figures()
{
	local four six key

	router
	rule forward four "ip protocol udp $EVERY_10TH" drop
	rule forward six "ip6 nexthdr udp $EVERY_7TH" drop
	start eth0 eth1
	send udp client server "${SERVER[4]}" count=100 + \
		udp client server "${SERVER[6]}" count=70
	four=$(counter four) six=$(counter six)
	poll stat_is m A.unmatched = $((four + six))

	check "odd lines" "$(grep -Ev '^[A-Za-z0-9_.]+ [0-9]+$' $PROC/m/stats)" = ""
	check "repeats" "$(cut -d ' ' -f 1 $PROC/m/stats | sort | uniq -d)" = ""
	stat_is m A.B.missing = $((four + six))
	stat_is m rewrite.ttl = $((170 - four - six))
	has m/flows "^A $four 100 yes NETFILTER_DROP $(flow udp 4 out)$"
	has m/flows "^A $six 70 yes NETFILTER_DROP udp \[${CLIENT[6]}\]:4000 > "
	has m/top "^A 100 100 100 $(flow udp 4 out)$"
	has m/top "^B( $((70 - six))){3} udp \[${CLIENT[6]}\]:4000 > "

	stop
	for key in {A,B}.{matched,unmatched,unverified}; do
		expect "$key" = "${stats[$key]}"
	done
}

# Many buffers' worth, so that reads end and resume inside the set's chunks.
pending()
{
	local lines now=$EPOCHSECONDS time

	router
	rule forward lost "ip protocol udp" drop
	start eth0 eth1 --max-delay none
	send udp client - "${SERVER[4]}" count=1000
	poll stat_is m A.pending = "$(counter lost)"

	mapfile -t lines <$PROC/m/pending
	check "lines" ${#lines[@]} = 1001
	has m/pending "^A B [0-9]+\.[0-9]{9} 228 $(flow udp 4 out)$"
	read -r _ _ time _ <<<"${lines[1]}"
	check "time" "${time%.*}" -ge "$now"
	check "time" "${time%.*}" -le "$EPOCHSECONDS"

	printf '%s\n' "${lines[@]}" >whole
	dd if=$PROC/m/pending bs=997 status=none | cmp - whole
	dd if=$PROC/m/pending bs=997 skip=20 status=none | cmp -i 0:19940 - whole
	json pending m
	expect packets.length = 1000 packets.0.missing_on.0 = B
}

pending_is_listed()
{
	local label

	for label in A B; do
		stat_is m $label.pending = \
			"$(grep -c "^$label " $PROC/m/pending)" || return
	done
}

# accounts COUNTER [OPTION...]: nothing expires, so pending comes to rest.
accounts()
{
	router
	rule forward lost "udp dport 6000" drop
	start eth0:in eth1:out --max-delay none "${@:2}"
	rule ingress:eth0 came ""
	at server rule ingress:eth0 left ""
	send udp client server "${SERVER[4]}" + \
		udp client - "${SERVER[6]}" dport=6000 + \
		udp client - "${SERVER[4]}" dport=6000 size=3000 count=20 + \
		udp client - 192.0.2.1 count=30 + \
		udp r1 server "${SERVER[4]}" count=40

	poll stat_is m A.seen = "$(counter came)"
	poll stat_is m B.seen = "$(at server counter left)"
	poll pending_is_listed
	stat_is m A.pending -gt 0
	stat_is m "A.$1" -gt 0
	stop
	expect A.seen = "$(counter came)" B.seen = "$(at server counter left)"
}

in_init()
{
	nsenter -t 1 -n "$@"
}

reload()
{
	modprobe -r pktdiff
	modprobe pktdiff "$@"
}

parameter()
{
	in_init ip link add pd0 type veth peer pd1
	defer in_init ip link del pd0
	defer reload
	in_init ip -batch - <<-EOF
		link set pd0 up
		link set pd1 up
		address add 192.0.2.1/24 dev pd0
		neighbour add 192.0.2.2 lladdr 02:00:00:00:00:01 dev pd0
	EOF
	modprobe -r pktdiff
	in_init modprobe pktdiff sources=pd0,pd1
	in_init ping -qn -c 5 -i 0.01 -W 0.1 192.0.2.2 || true
	PROC=/proc/1/net/pktdiff
	poll grep -qx 'A.matched 5' $PROC/default/stats
	has default/top '^B 5 5 5 icmp 192.0.2.1 > 192.0.2.2$'

	modprobe -r pktdiff
	not in_init modprobe pktdiff sources=pd0,nonesuch
	not test -e $PROC
	modprobe pktdiff
}

first_use()
{
	mirror
	defer modprobe pktdiff
	modprobe -r pktdiff
	start eth0 eth1
	stat_is m A.unmatched = 0
	stop
}

# Only the guest's own view of /lib/modules changes.
wrong_module()
{
	local installed

	installed=$(modinfo -n pktdiff)
	sed 's/\(vermagic=[^ ]*\) SMP/\1 XXX/' "$installed" >foreign.ko
	mv "$installed" "$installed.kept"
	defer modprobe pktdiff
	defer mv "$installed.kept" "$installed"
	modprobe -r pktdiff

	cp foreign.ko "$installed"
	refused "built for another kernel.*headers" list
}

t "the files, their modes and their namespace" modes
t "stats, flows and top agree with nftables and the report" figures
t "pending lists the set, however it is read" pending
t "seen is the traffic, and pending the set" accounts matched
t "the same with a filter" accounts ignored --filter ip
t "the same with a sample" accounts skipped --sample 4
t "the same with a full table" accounts evicted --table 64 --no-shed

# Unloading the module would end a real machine's monitors.
if [ -n "${PKTDIFF_GUEST:-}" ]; then
	t "sources= starts a monitor named default" parameter
	t "the module loads itself on first use" first_use
	t "a module for another kernel is named as that" wrong_module
fi
run_tests "$@"
