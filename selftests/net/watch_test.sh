#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The ways in which watch ends, and its screen, driven through tmux.

# shellcheck source=selftests/net/lib.sh
. "${0%/*}/lib.sh"

WATCH=(watch eth0 eth1 --filter udp "${SMALL[@]}")

with_command()
{
	mirror
	json "${WATCH[@]}" -- sh -c 'echo hello; exit 7'
	expect command_status = 7 status = 3
	check "the command's output" "$(<err)" = hello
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

term()
{
	tmux -u -f /dev/null -S tmux.socket "$@"
}

# shows REGEX: fills "screen", with the escape sequences of colours.
shows()
{
	screen=$(term capture-pane -ep)
	[[ $screen =~ $1 ]]
}

# open_screen VARIABLE=VALUE...: watch in tmux, losing 10 packets of 100.
open_screen()
{
	router
	rule forward lost "iif eth0 $EVERY_10TH" drop
	defer term kill-server
	term new-session -d -x 80 -y 24 sh -c \
		'env "$@"; echo "status $?"; exec sleep 600' sh \
		TERM=screen "$@" "$PKTDIFF" "${WATCH[@]}"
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

t "watch runs a command and tells its status" with_command
t "watch reports on SIGINT" ended_by interrupt
t "watch reports when its monitor is stopped" ended_by stop_by_name
t "the screen follows loss, resizes, and leaves the report" screen_in_colour
t "the screen without colour or UTF-8" plain_screen
run_tests "$@"
