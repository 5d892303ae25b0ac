#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The ways in which watch ends, and its screen, driven through tmux.

# shellcheck source=selftests/net/lib.sh
. "${0%/*}/lib.sh"
# shellcheck source=selftests/net/lib/screen.sh
. "${0%/*}/lib/screen.sh"

WATCH=(watch eth0 eth1 --filter udp "${SMALL[@]}")

with_command()
{
	mirror
	json "${WATCH[@]}" -- sh -c 'echo hello; exit 7'
	expect command_status = 7 status = 3
	check "the command's output" "$(<err)" = hello
	run "${WATCH[@]}" -- false
	check "the report" "$(<out)" '~' '^The command failed, with status 1'
	check "the hint" "$(<out)" '!~' promisc
	run watch eth0:in eth1:in --filter udp "${SMALL[@]}" -- true
	check "the hint for mirror ports" "$(<out)" '~' promisc
	json "${WATCH[@]}" --duration 100ms -- sleep 600
	expect command_status = 143
	refused "cannot run 'no-such-command'" "${WATCH[@]}" -- no-such-command
	not compgen -G '/proc/net/pktdiff/*'
}

# ended_by FUNCTION: which is given the PID.
ended_by()
{
	router
	rule forward lost "iif eth0 $EVERY_10TH" drop
	"$PKTDIFF" "${WATCH[@]}" -- sh -c ': >ready; exec sleep 600' >final &
	poll test -e ready
	send udp client server "${SERVER[4]}"
	"$1" $!
	wait $! || status=$?
	check status "$status" = 1
	check report "$(<final)" '~' "^$(counter lost) of 100 packets"
	not compgen -G '/proc/net/pktdiff/*'
}

interrupt()
{
	kill -INT "$1"
}

stop_by_name()
{
	run stop "watch-$1"
}

# open_screen VARIABLE=VALUE...: watch in tmux, losing 10 packets of 100.
open_screen()
{
	router
	rule forward lost "iif eth0 $EVERY_10TH" drop
	open_term 80 24 "$@" "$PKTDIFF" "${WATCH[@]}"
	poll shows 'q: stop'
	send udp client server "${SERVER[4]}"
	poll shows "10 of 100 .*$(flow udp 4 out) +A +10 +100 NETFILTER_DROP"
}

screen_in_colour()
{
	open_screen LC_ALL=C.UTF-8 NO_COLOR=
	poll shows $'lost/s.*\xe2\x96\x88'
	check colour "$screen" '~' $'\e\\[31m'

	term resize-window -x 40 -y 10
	poll shows '10 of 100 packets.*q: stop'
	term resize-window -x 100 -y 30
	poll shows 'NETFILTER_DROP.*lost/s.{88}.*q: stop'

	term send-keys q
	poll shows '10 of 100 packets.*status 1'
	check "the screen" "$screen" '!~' 'q: stop'
}

plain_screen()
{
	open_screen LC_ALL=C NO_COLOR=1
	poll shows 'lost/s.*#'
	check colour "$screen" '!~' $'\e\\[3[1-7]m'
	check characters "$screen" '!~' $'[\x80-\xff]|M-'
}

keys()
{
	local lost

	router
	rule forward lost "udp dport 5001 $EVERY_10TH" 'drop comment "tenth"'
	start eth0 eth1 --filter udp
	send udp client server "${SERVER[4]}"
	lost=$(counter lost)
	open_term 80 24 NO_COLOR=1 "$PKTDIFF" show m --follow
	poll shows "$lost of 100 .*tenth.*lost/s.*top.*[0-9]{2}:[0-9]{2}:[0-9]{2}"
	term send-keys '?'
	poll shows 'reset the counters'
	term send-keys Left Enter Enter
	poll shows "tenth.*$lost missing.*latest packets.* 228 +$(flow udp 4 out)"
	term send-keys Left Down Enter
	poll shows "$(flow udp 4 out).*$lost missing.* 228 +kind rule"
	term send-keys g g g g g
	poll shows "$lost +100 +5001.*by port"
	term send-keys w
	poll shows Saved
	run render pktdiff-*.json --html page
	check "what was saved" "$(<out)" '~' "^$lost of 100 .*tenth.* 5001"
	cmp page pktdiff-*.html

	term send-keys p
	poll shows PAUSED
	send udp client server "${SERVER[4]}" first=100
	poll stat_is m lost = "$(counter lost)"
	shows "$lost of 100 "
	term send-keys p
	poll shows "$(counter lost) of 200 "
	term send-keys r
	poll shows 'no packets'
	term send-keys s s s s
	poll shows "$(counter lost) of 200 .*s: 1h"
	term resize-window -x 80 -y 12
	term send-keys PageDown PageDown PageDown
	poll shows 'blind spots'
	check "the scrolled screen" "$screen" '!~' 'of 200'
	term send-keys q
	poll shows 'status 0'
	poll stat_is m state = 1
}

intervals()
{
	router
	rule forward lost "iif eth0 $EVERY_10TH" drop
	run "${WATCH[@]}" --interval 500ms --json -- \
		traffic udp client server "${SERVER[4]}" gap=10000
	jq -se --argjson lost "$(counter lost)" '.[-1].lost == $lost and
		(.[:-1] | length > 1 and (map(.packets) | add) == 100 and
		(map(.kinds.rule) | add) == $lost)' out
	check "lines" "$(wc -l <out)" = "$(jq -s length out)"
}

stopped_meanwhile()
{
	local follower

	mirror
	start eth0 eth1
	"$PKTDIFF" show m --follow --interval 1s >steps 2>said &
	follower=$!
	poll test -s steps
	kill -STOP $follower
	stop
	kill -CONT $follower
	not wait $follower
	check "the error" "$(<said)" '~' "monitor 'm' is gone"
}

server()
{
	router
	rule input lost "udp dport 5001 $EVERY_10TH" drop
	run "${WATCH[@]}" -- traffic udp client r1 192.0.2.1
	check "the verdict" "$(<out)" '~' "$(counter lost) of 100 packets .10.0%"
	check "the hint" "$(<out)" '!~' promisc

	rule forward transit "udp dport 6000" drop
	run "${WATCH[@]}" --max-loss 50% -- traffic udp client r1 192.0.2.1 \
		dport=7000 + udp client - "${SERVER[4]}" dport=6000 count=10
	check "the verdict" "$(<out)" '~' "$(counter transit) of 10 packets"
	check "exit status" "$status" = 1
}

t "watch runs a command and tells its status" with_command
t "watch reports on SIGINT" ended_by interrupt
t "watch reports when its monitor is stopped" ended_by stop_by_name
t "the screen follows loss, resizes, and leaves the report" screen_in_colour
t "the screen without colour or UTF-8" plain_screen
t "the screen's keys, on a monitor that runs on" keys
t "the steps of --interval add up to the report" intervals
t "a follower is told that its monitor was stopped" stopped_meanwhile
t "a server's packets are a base for its own drops, not for others" server
run_tests "$@"
