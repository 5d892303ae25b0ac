#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# events, --list and --write, judged by nftables and by readers of pcapng.

# shellcheck source=selftests/net/lib.sh
. "${0%/*}/lib.sh"

LOST=$(flow udp 4 out)
SEND=(traffic udp client server "${SERVER[4]}")

lossy_router()
{
	router
	rule forward lost "iif eth0 udp dport 5001 $EVERY_10TH" drop
}

# packets_in FILE: tcpdump must read it to its end.
packets_in()
{
	tcpdump -Z root -qnr "$1" 2>/dev/null >.packets
	mapfile -t packets <.packets
}

# follow ARG...: events, in the background. It opens its file once subscribed.
follow()
{
	"$PKTDIFF" events m --write events.pcapng "$@" >told &
	follower=$!
	poll test -s events.pcapng
}

watch_write()
{
	local began=$EPOCHSECONDS name time len kept id comment

	lossy_router
	capture eth1 through.pcap
	json watch eth0 eth1 "${SMALL[@]}" --list --write lost.pcapng \
		--snaplen 60 -- "${SEND[@]}"
	expect status = 1 command_status = 0 packets.length = "$(counter lost)" \
		packets.0.flow = "$LOST" packets.0.length = 228 \
		packets.0.cause = NETFILTER_DROP packets.0.location '~' '^[a-z]'
	end_captures

	tshark -nr lost.pcapng -T fields -e frame.interface_name \
		-e frame.time_epoch -e frame.len -e frame.cap_len -e ip.id \
		-e frame.comment >saved
	tcpdump -Z root -vnr through.pcap >dump 2>/dev/null
	check packets "$(wc -l <saved)" = "$(counter lost)"
	while read -r name time len kept id comment; do
		check "the packet" "$name $len $kept" = "eth0 242 60"
		check time "${time%.*}" -ge "$began"
		check time "${time%.*}" -le "$EPOCHSECONDS"
		check comment "$comment" '~' '^unmatched.*NETFILTER_DROP'
		check "what passed" "$(<dump)" '!~' "id $((id)),"
	done <saved
}

events()
{
	local lines

	lossy_router
	start eth0 eth1 --snaplen 128
	"${SEND[@]}" count=10
	poll stat_is m A.unmatched = 1
	follow --json
	"${SEND[@]}" first=10
	stop m --write all.pcapng
	wait "$follower"

	mapfile -t lines <told
	check events ${#lines[@]} = $(($(counter lost) - 1))
	echo "${lines[0]}" >first
	load first
	expect verdict = unmatched flow = "$LOST" missing_on.0 = B \
		cause = NETFILTER_DROP
	packets_in events.pcapng
	check "saved by events" ${#packets[@]} = ${#lines[@]}
	packets_in all.pcapng
	check "saved by stop" ${#packets[@]} = "$(counter lost)"
}

events_end()
{
	lossy_router
	start eth0 eth1 --snaplen 64
	follow
	"${SEND[@]}" count=10
	poll test -s told
	kill -INT "$follower"
	wait "$follower"
	check event "$(<told)" '~' "on A not B  $LOST  length 228  NETFILTER"
	run events m --duration 10ms
	check "with --duration" "$status $(<out)" = "0 "
}

no_bytes()
{
	router
	start eth0 eth1
	refused --snaplen events m --write lost.pcapng
	refused --snaplen stop m --write lost.pcapng
	not test -e lost.pcapng
	json list
	expect monitors.0.name = m monitors.0.state = running
}

full_disk()
{
	lossy_router
	mkdir small
	mount -t tmpfs -o nr_blocks=1 tmpfs small
	refused 'small/lost.pcapng.*space' watch eth0 eth1 "${SMALL[@]}" \
		--write small/lost.pcapng -- "${SEND[@]}" \
		count=$(($(getconf PAGESIZE) / 8))
	packets_in small/lost.pcapng
	check "packets saved" ${#packets[@]} -gt 0

	start eth0 eth1
	not "$PKTDIFF" stop m >/dev/full
	stop
}

closed_pipe()
{
	lossy_router
	mkfifo pipe
	"$PKTDIFF" watch eth0 eth1 "${SMALL[@]}" --write - >pipe 2>err &
	head -c 4 pipe >/dev/null
	"${SEND[@]}"
	wait $! || status=$?
	check status "$status" = 2
	check error "$(<err)" '~' '^pktdiff: [^[:cntrl:]]*pipe[^[:cntrl:]]*$'
}

# Root's tshark ignores every folder of extcaps but its own.
extcap()
{
	local folder tshark

	folder=$(compgen -G "/usr/lib/$HOSTTYPE-*/wireshark/extcap" ||
		compgen -G '/usr/lib*/wireshark/extcap')
	mount -t tmpfs extcap "$folder"
	defer umount "$folder"
	cp "$TOP/userspace/cli/extcap.sh" "$folder/pktdiff-extcap"
	lossy_router
	start eth0 eth1 --snaplen 128
	PATH=${PKTDIFF%/*}:$PATH tshark -ni pktdiff-m -c 10 -w all.pcapng -P -T fields \
		-e frame.comment >comments &
	tshark=$!
	poll test -s all.pcapng
	"${SEND[@]}"
	wait $tshark
	check comments "$(grep -c 'kind rule, inet t forward_chain, handle' comments)" = \
		"$(counter lost)"
}

t "watch --write saves exactly the dropped packets" watch_write
t "events gives the losses from its start to the monitor's stop" events
t "events ends on a signal or after --duration" events_end
t "--write needs a monitor that keeps bytes" no_bytes
t "a full disk is an error, and loses nothing" full_disk
t "a closed pipe is an error" closed_pipe
t "tshark captures from the extcap, with the rule as a comment" extcap
run_tests "$@"
