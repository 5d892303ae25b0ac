# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # the tests use the variables
# For watching the server from the client, by either way of reaching it.

RSH=(eth0 ssh://server/eth0 --rsh 'ip netns exec' --remote-command "$PKTDIFF")
SSH=(eth0 "ssh://tester@${SERVER[4]}:2222/eth0")
LEAN=(--table 32768 --window 4096 --epsilon 1/16 --ring 4096)
[ "${PKTDIFF_GUEST:-}" != debug ] || LEAN+=(--max-delay 10s)

nothing_is_left()
{
	not pgrep -f '(pktdiff agent$|^\[?pktdiff/)' >/dev/null
}
