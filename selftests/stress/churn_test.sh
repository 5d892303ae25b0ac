#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Everything at once, under flood. The guest's kernel is the judge.

# shellcheck source=selftests/stress/lib.sh
. "${0%/*}/lib.sh"

: "${PKTDIFF_SEED:=1}" "${PKTDIFF_CHURN_SECONDS:=$(sized 45 600)}"
LEAST_ROUNDS=10

# The gap leaves an emulated debug kernel some time for the rest.
FLOOD=(udp client server "${SERVER[4]}" segs=16 gap=20000 wait=all)

# pick WORD...: sets picked. A subshell would not advance the seeded $RANDOM.
pick()
{
	local words=("$@")

	picked=${words[RANDOM % $#]}
}

dawdle()
{
	pause "0.$((RANDOM % 10))$((RANDOM % 9 + 1))"
}

# try ARG...: pktdiff may refuse, since things vanish, but may not crash.
try()
{
	local status=0

	"${via[@]}" "$PKTDIFF" "$@" >/dev/null 2>&1 || status=$?
	((status <= 3)) || fail "pktdiff $*: status $status"
	((status == 2)) || echo "$1" >>done.log
}

try_start()
{
	local options

	pick "" --promisc "--workers 2" "--ring 16" "--table 16" "--egress hook" \
		"--match nat --verify" "--decap --snaplen 128" "--sample 4" \
		"--max-delay none" "--sketch acc2" "--dedup 1ms --filter udp"
	read -ra options <<<"$picked"
	try start "$@" "${SMALL[@]}" --max-delay 100ms --ring 512 "${options[@]}"
}

act_monitors()
{
	local name

	pick m1 m2 m3
	name=$picked
	if [ -d "/proc/net/pktdiff/$name" ]; then
		try stop "$name" --list
		return
	fi
	pick eth1 spare eth1+spare:out server/eth0 passing/lo
	try_start "$name" eth0 "$picked"
}

act_proc()
{
	pick stats flows top pending timeline
	cat /proc/net/pktdiff/*/"$picked" >/dev/null 2>&1 || true
	dawdle
}

act_queries()
{
	local name

	pick m1 m2 m3 witness
	name=$picked
	case $((RANDOM % 10)) in
	0) try show "$name" --list ;;
	1) try pending "$name" ;;
	2) try top "$name" --recent 1:1000 ;;
	3) try freq "$name" --flow "$(flow udp 4 out)" --last 1s ;;
	4) try events "$name" --duration 500ms ;;
	5) try metrics ;;
	6) try list ;;
	7) try show "$name" --last 5s --by net ;;
	8) try timeline "$name" ;;
	9) [ "$name" = witness ] || try reset "$name" ;;
	esac
}

act_links()
{
	local make="link add spare up type veth peer spare_peer"

	pick "link delete spare" "link set spare down" "link set spare up" \
		$'link set spare netns server\nlink delete spare_peer' \
		$'link set spare down name other\nlink set other name spare up'
	ip -force -batch - <<<"$make"$'\n'"$picked"$'\n'"$make" 2>/dev/null ||
		true
	dawdle
}

# The namespace goes with a monitor of its own, and maybe a source of another.
act_namespaces()
{
	ip netns add passing
	at passing try_start own lo r1/eth0
	dawdle
	ip netns delete passing
}

act_cpus()
{
	echo 0 >/sys/devices/system/cpu/cpu1/online
	dawdle
	echo 1 >/sys/devices/system/cpu/cpu1/online
	pause $((RANDOM % 5 + 2))
}

# At any point from before its start to well after.
act_kills()
{
	"$PKTDIFF" watch eth0 eth1 --promisc "${SMALL[@]}" --max-delay 300ms \
		>/dev/null 2>&1 &
	pause $((RANDOM % 4))
	dawdle
	kill -9 $! || true
	wait $! || true
} 2>/dev/null

actor()
{
	local rounds=0

	RANDOM=$((PKTDIFF_SEED * 100 + $1))
	# A slow machine takes longer, but does no less.
	until [ -e enough ] && ((rounds >= LEAST_ROUNDS)); do
		"act_$2"
		rounds=$((rounds + 1))
	done
	echo "# $2: $rounds rounds"
}

# Sinks check every byte of both streams, and that none is lost.
churn()
{
	local actors=() name pid

	echo "# PKTDIFF_SEED=$PKTDIFF_SEED"
	router
	rule forward lost "udp dport 6000" drop
	defer eval "echo 1 >/sys/devices/system/cpu/cpu1/online"
	start_as witness eth0 eth1 --filter "not udp port 6000" --max-delay 10s
	traffic udp client - "${SERVER[6]}" sport=6000 dport=6000 gap=200000 \
		count=1000000 seconds=3000 >/dev/null &
	stream "${FLOOD[@]}"
	for name in monitors monitors proc queries queries links namespaces \
		cpus kills; do
		actor ${#actors[@]} $name &
		actors+=($!)
	done
	pause "$PKTDIFF_CHURN_SECONDS"
	: >enough
	for pid in "${actors[@]}"; do
		wait "$pid"
	done
	end_stream
	check "monitors started" "$(grep -cx start done.log)" -ge 3
	check "monitors stopped" "$(grep -cx stop done.log)" -ge 1

	stop witness
	expect_all unmatched = 0 matched -gt 0
	expect A.seen -ge "$sent"
	for name in m1 m2 m3; do
		try stop $name
	done
	poll no_monitors
	poll is_not_promiscuous
	still_works
}

unload_in_use()
{
	local file round

	router
	defer modprobe pktdiff
	rule forward lost "udp dport 6000" drop
	stream "${FLOOD[@]}"
	for round in {1..3}; do
		start_each "m --promisc" "other --workers 2" -- eth0 eth1
		at client start_as far eth0 server/eth0
		send udp client - "${SERVER[4]}" sport=6000 dport=6000
		exec {file}</proc/net/pktdiff/m/pending
		read -rn 10 -u "$file" || true
		while cat /proc/net/pktdiff/*/*; do :; done >/dev/null 2>&1 &
		unload
		wait $!
		not cat <&"$file"
		exec {file}<&-
		is_not_promiscuous
		has_no_worker far
		echo "round $round"
		modprobe pktdiff
	done
	end_stream
	still_works
}

no_module()
{
	mirror
	defer modprobe pktdiff
	defer eval "echo $(</proc/sys/kernel/modprobe) >/proc/sys/kernel/modprobe"
	unload
	echo /bin/false >/proc/sys/kernel/modprobe
	mount -t tmpfs tmpfs /lib/modules
	defer umount /lib/modules
	refused 'module.*;' start m eth0 eth1
	refused 'module.*;' watch --duration 1s
	json watch eth0 eth1 --duration 1s
	expect notes '~' module
}

t "churn of monitors, readers, links, namespaces and CPUs" churn
t "unloading with monitors running and /proc files open" unload_in_use
t "without the module, the error or a note says so" no_module
run_tests "$@"
