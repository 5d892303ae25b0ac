# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # the tests use the variables
#
# What the shell kselftests share. A test file reads:
#
#	. "${0%/*}/lib.sh"
#
#	firewall()
#	{
#		router
#		rule forward lost "iif eth0 $EVERY_10TH" drop
#		start eth0 eth1
#		send udp client server "${SERVER[$1]}" count=100
#		stop
#		expect AB.missing = "$(counter lost)" BA.missing = 0 status = 1
#	}
#
#	t "a firewall's drops, IPv4" firewall 4
#	run_tests "$@"
#
# Each case runs in new network and mount namespaces, so it cannot touch the
# machine's own, and ends at the first command that fails. Its directory starts
# empty and its background jobs are killed after it. An argument to the file
# picks cases by a regular expression; V=1 shows the output of those that pass.

export LC_ALL=C
SELF=$0
[[ $SELF = /* ]] || SELF=$PWD/$SELF
: "${PKTDIFF:=pktdiff}"

# Starting and stopping each take this long, but it must outlast any pause of
# an emulated CPU between two taps.
case ${PKTDIFF_GUEST:-} in
debug) MAX_DELAY_MS=2000 PATIENCE=300 ;;
*) MAX_DELAY_MS=500 PATIENCE=60 ;;
esac
SMALL=(--table 32768 --window 4096 --epsilon 1/16
	--max-delay "${MAX_DELAY_MS}ms")

# For nftables. It spares the first packet, so that no handshake stalls.
EVERY_10TH='numgen inc mod 10 == 5'
EVERY_7TH='numgen inc mod 7 == 3'

# shellcheck source=selftests/net/lib/cases.sh
. "${BASH_SOURCE[0]%/*}/lib/cases.sh"
# shellcheck source=selftests/net/lib/topology.sh
. "${BASH_SOURCE[0]%/*}/lib/topology.sh"
# shellcheck source=selftests/net/lib/truth.sh
. "${BASH_SOURCE[0]%/*}/lib/truth.sh"
# shellcheck source=selftests/net/lib/report.sh
. "${BASH_SOURCE[0]%/*}/lib/report.sh"
