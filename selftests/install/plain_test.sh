#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "make install" from a clone without DKMS, and without kernel headers.
# shellcheck source=selftests/install/lib.sh
. "$(dirname "$0")/lib.sh"

# Staging compiles the module, which spares the guest from doing so.
prepare()
{
	make_clone && make -s -C clone install MODULE=plain PREFIX=/usr \
		DESTDIR="$WORK/stage" KVER="$RELEASE" \
		KDIR="$PKTDIFF_CACHE/$KERNEL/build" >/dev/null
}

make_in_clone()
{
	make -C "$WORK/clone" "$@"
}

staged_and_unstaged()
{
	[ -x "$WORK/stage/usr/bin/pktdiff" ] &&
		[ -e "$WORK/stage/lib/modules/$RELEASE/updates/pktdiff.ko" ] &&
		make_in_clone uninstall PREFIX=/usr DESTDIR="$WORK/stage" &&
		! find "$WORK/stage" -type f -o -name '*pktdiff*' | grep .
}

cli_alone()
{
	local capture=$TMPDIR/one.pcap

	make_in_clone install KDIR=/nonexistent || return
	echo "0 02 00 00 00 00 02 02 00 00 00 00 01 88 b5 01 02" |
		text2pcap -q - "$capture"
	pktdiff diff "$capture" "$capture" && ! modinfo pktdiff
}

in_guest prepare

ktap_set_plan 7
check "DESTDIR and PREFIX are honoured" staged_and_unstaged
check "without headers the CLI installs and compares files" cli_alone
check "make install" make_in_clone install MODULE=plain
check "watch loads the module and finds a loss" loads_itself_and_finds_loss
check "the unit keeps a monitor" \
	unit_keeps_a_monitor /usr/local/lib/systemd/system/pktdiff@.service
check "make uninstall" make_in_clone uninstall
check "nothing is left" nothing_is_left
ktap_finished
