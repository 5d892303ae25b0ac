#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The work of "make install" and "make uninstall", which set the variables.
# With DESTDIR it only places files, and leaves the running system alone.
#
#   install.sh install|uninstall
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

: "${VERSION:?}" "${PREFIX:?}" "${SYSCONFDIR:?}" "${KVER:?}" "${KDIR:?}"
: "${DESTDIR:=}" "${MODULE:=}" "${EXTCAPDIR:=$PREFIX/lib/wireshark/extcap}"

SHARE=$PREFIX/share
UNIT=$PREFIX/lib/systemd/system/pktdiff@.service
EXAMPLE=$SYSCONFDIR/pktdiff/example.conf

# each_file ACTION: call ACTION MODE SOURCE TARGET for the CLI's files.
each_file()
{
	local page

	$1 755 build/pktdiff "$PREFIX/bin/pktdiff"
	$1 755 userspace/cli/extcap.sh "$EXTCAPDIR/pktdiff-extcap"
	$1 644 userspace/cli/pktdiff.8 "$SHARE/man/man8/pktdiff.8"
	$1 644 userspace/cli/pktdiff.bash \
		"$SHARE/bash-completion/completions/pktdiff"
	$1 644 kmod/uapi/pktdiff.h "$PREFIX/include/linux/pktdiff.h"
	$1 644 kmod/uapi/pktdiff.yaml "$SHARE/pktdiff/pktdiff.yaml"
	# Laid out as in the source, with all that the pages link to.
	for page in README.md LICENSE docs/*.* docs/*/* kmod/uapi/*; do
		$1 644 "$page" "$SHARE/doc/pktdiff/$page"
	done
}

put()
{
	echo "  INSTALL $DESTDIR$3"
	install -D -m "$1" "$2" "$DESTDIR$3"
}

take()
{
	[ -e "$DESTDIR$3" ] || return 0
	echo "  REMOVE  $DESTDIR$3"
	rm -r "${DESTDIR}${3:?}"
}

# put_template SOURCE TARGET
put_template()
{
	sed -e "s|@VERSION@|$VERSION|g" -e "s|@BINDIR@|$PREFIX/bin|g" \
		-e "s|@SYSCONFDIR@|$SYSCONFDIR|g" "$1" | put 644 /dev/stdin "$2"
}

# prune DIR...: remove those that are empty.
prune()
{
	rmdir "${@/#/$DESTDIR}" 2>/dev/null || true
}

is_live()
{
	[ -z "$DESTDIR" ] && [ "$(id -u)" = 0 ]
}

have()
{
	command -v "$1" >/dev/null
}

tell_systemd()
{
	if is_live && [ -d /run/systemd/system ]; then
		systemctl "$@" || say "systemctl $* failed; carrying on"
	fi
}

choose_module()
{
	local why

	if [ -z "$DESTDIR" ] && ! is_live; then
		why="only root can install the module"
	elif [ ! -e "$KDIR/Makefile" ]; then
		why="$KDIR is missing; install linux-headers-$KVER for the module"
	elif have dkms; then
		echo dkms
		return
	else
		echo plain
		return
	fi
	say "installing the CLI alone, which compares capture files: $why"
	echo none
}

copy_module_source()
{
	mkdir -p "$1"
	find Kbuild kmod -type f \( -name Kbuild -o -name '*.[ch]' \) \
		! -name '*.mod.c' -print0 |
		xargs -0 cp --parents --preserve=timestamps -t "$1"
}

# Every version, so that an upgrade leaves no old one for DKMS to rebuild.
remove_dkms()
{
	local marker source

	# The marker tells our copies from the pktdiff-dkms package's.
	for marker in "$DESTDIR"/usr/src/pktdiff-*/.make-install; do
		[ -e "$marker" ] || continue
		source=${marker%/*}
		if is_live && [ -d "/var/lib/dkms/pktdiff/${source##*/pktdiff-}" ]
		then
			dkms remove "pktdiff/${source##*/pktdiff-}" --all
		fi
		take - - "${source#"$DESTDIR"}"
	done
}

install_dkms()
{
	local source=/usr/src/pktdiff-$VERSION

	remove_dkms
	[ ! -e "$DESTDIR$source" ] ||
		die "$source exists; remove the pktdiff-dkms package first"
	copy_module_source "$DESTDIR$source"
	touch "$DESTDIR$source/.make-install"
	put_template scripts/dkms.conf.in "$source/dkms.conf"
	if is_live; then
		dkms install "pktdiff/$VERSION" -k "$KVER" --kernelsourcedir "$KDIR"
	fi
}

remove_plain()
{
	local file release

	for file in "$DESTDIR"/lib/modules/*/updates/pktdiff.ko; do
		[ -e "$file" ] || continue
		take - - "${file#"$DESTDIR"}"
		release=$(basename "${file%/updates/*}")
		prune "/lib/modules/$release/updates"
		! is_live || depmod "$release"
	done
}

install_plain()
{
	local dir=$BUILD/plain/$KVER

	copy_module_source "$dir"
	MAKEFLAGS='' make -s -j"$(nproc)" -C "$KDIR" M="$dir" modules
	put 644 "$dir/pktdiff.ko" "/lib/modules/$KVER/updates/pktdiff.ko"
	! is_live || depmod "$KVER"
}

install_service()
{
	put_template scripts/systemd/pktdiff@.service.in "$UNIT"
	[ -e "$DESTDIR$EXAMPLE" ] ||
		put 644 scripts/systemd/example.conf "$EXAMPLE"
	tell_systemd daemon-reload
}

# Files that the user wrote or changed stay.
remove_service()
{
	[ -e "$DESTDIR$UNIT" ] || return 0
	tell_systemd stop 'pktdiff@*'
	rm -f "$DESTDIR"/etc/systemd/system/*.wants/pktdiff@*.service
	take - - "$UNIT"
	if cmp -s scripts/systemd/example.conf "$DESTDIR$EXAMPLE"; then
		take - - "$EXAMPLE"
	fi
	prune "${EXAMPLE%/*}"
	tell_systemd daemon-reload
}

do_install()
{
	[ -n "$MODULE" ] || MODULE=$(choose_module)
	case $MODULE in
	none) ;;
	dkms)
		[ -n "$DESTDIR" ] || have dkms ||
			die "dkms is missing; install it, or use MODULE=plain"
		;;
	plain)
		[ -e "$KDIR/Makefile" ] ||
			die "$KDIR is missing; install linux-headers-$KVER or set KDIR"
		;;
	*) die "MODULE is dkms, plain or none, not $MODULE" ;;
	esac

	each_file put
	[ "$MODULE" != none ] || return 0
	"install_$MODULE"
	install_service
	if is_live && [ -d /sys/module/pktdiff ]; then
		say "the old module is still loaded; 'rmmod pktdiff' replaces it," \
		    "and ends its monitors"
	fi
}

do_uninstall()
{
	remove_service
	each_file take
	prune "$SHARE"/doc/pktdiff/{docs/sketches,docs,kmod/uapi,kmod,} \
		"$SHARE/pktdiff" "$EXTCAPDIR" "${EXTCAPDIR%/*}"
	[ -n "$DESTDIR" ] || is_live || return 0
	[ "$MODULE" != none ] || return 0

	remove_dkms
	remove_plain
	if is_live && [ -d /sys/module/pktdiff ]; then
		rmmod pktdiff || say "the module is in use, and stays loaded"
	fi
}

cd "$TOP"
umask 022
"do_$1"
