#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Put kernels in the cache, without installing any on this machine.
#
#   kernel.sh source|6.1|6.12|rt|debug...
#
# source/ is Debian's 6.12 source tree. The others hold vmlinuz, release,
# modules/ and build/, which is a KDIR. Remove a folder to fetch it anew.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

DEBUG_CONFIG=$TOP/scripts/guest/debug.config

# dependencies PACKAGE PATTERN: versions move, so names come from metapackages.
dependencies()
{
	LC_ALL=C apt-cache depends "$1" | sed -n 's/^ *Depends: //p' |
		grep -E "$2" ||
		die "apt does not know $1; run apt-get update"
}

# 6.12 is only in Debian 12's security archive, which a minimal system lacks.
# Rather than change the system's sources, give apt an index of our own.
reach_security_archive()
{
	local dir=$PKTDIFF_CACHE/apt mirror

	apt-cache show linux-source-6.12 &>/dev/null && return
	# shellcheck disable=SC2016 # apt's own variables
	mirror=$(apt-get indextargets --format '$(REPO_URI)' \
		'Label: Debian' 'Codename: bookworm' | sed -n '1s|/$||p')
	[ -n "$mirror" ] || die "apt knows no Debian 12 mirror; run apt-get update"

	mkdir -p "$dir/lists/partial"
	exec 8>>"$dir.lock"
	flock 8
	echo "deb $mirror-security bookworm-security main" >"$dir/sources.list"
	cat >"$dir/apt.conf" <<-END
	Dir::Etc::SourceList "$dir/sources.list";
	Dir::Etc::SourceParts "-";
	Dir::State::Lists "$dir/lists";
	Dir::Cache "$dir";
	APT::Sandbox::User "$(id -un)";
	END
	export APT_CONFIG=$dir/apt.conf
	apt-get -qq update || die "cannot reach $mirror-security;" \
		"add bookworm-security to apt's sources"
	exec 8>&-
}

fetch_source()
{
	local dir=$1

	reach_security_archive
	rm -rf "$dir"
	unpack "$dir/deb" linux-source-6.12
	tar -C "$dir" --strip-components=1 --no-same-owner -I 'xz -T0' \
		-xf "$dir/deb/usr/src/linux-source-6.12.tar.xz"
	rm -rf "$dir/deb"
}

# fetch_debian DIR FLAVOUR
fetch_debian()
{
	local dir=$1 root=$1/root image headers parts release

	reach_security_archive
	image=$(dependencies "linux-image-$2" ^linux-image)
	release=${image#linux-image-}
	headers=linux-headers-$release
	parts=$(dependencies "$headers" '^linux-(headers|kbuild)')

	rm -rf "$dir"
	# shellcheck disable=SC2086 # a list of names
	unpack "$root" "$image" "$headers" $parts
	sed -i "s| /usr/src/| $root/usr/src/|" "$root/usr/src/$headers/Makefile"
	[ -e "$root/lib" ] || ln -s usr/lib "$root/lib"
	depmod -b "$root" "$release"

	echo "$release" >"$dir/release"
	ln -s "root/boot/vmlinuz-$release" "$dir/vmlinuz"
	ln -s "root/lib/modules/$release" "$dir/modules"
	ln -s "root/usr/src/$headers" "$dir/build"
}

build_debug()
{
	local dir=$1 release lost
	local make=(make -s -C "$PKTDIFF_CACHE/source" O="$dir/build")

	say "building the debug kernel in $dir; this takes a while, once"
	unset MAKEFLAGS MAKELEVEL MFLAGS
	export KBUILD_BUILD_USER=pktdiff KBUILD_BUILD_HOST=debug
	mkdir -p "$dir/build"
	"${make[@]}" tinyconfig >/dev/null
	"$PKTDIFF_CACHE/source/scripts/kconfig/merge_config.sh" -m \
		-O "$dir/build" "$dir/build/.config" "$DEBUG_CONFIG" >/dev/null
	"${make[@]}" olddefconfig
	if lost=$(grep ^CONFIG_ "$DEBUG_CONFIG" |
			grep -vxFf "$dir/build/.config"); then
		die "the kernel did not accept:" "$lost"
	fi

	"${make[@]}" -j"$(nproc)" bzImage modules >"$dir/log" 2>&1 ||
		die "the build failed; see $dir/log"
	"${make[@]}" INSTALL_MOD_PATH="$dir/root" modules_install
	release=$("${make[@]}" kernelrelease)
	echo "$release" >"$dir/release"
	ln -sfn build/arch/x86/boot/bzImage "$dir/vmlinuz"
	ln -sfn "root/lib/modules/$release" "$dir/modules"
}

# provide NAME VERSION FUNCTION ARGS...: fill NAME unless it holds VERSION.
provide()
(
	local dir=$PKTDIFF_CACHE/$1 version=$2 fill=$3

	shift 3
	mkdir -p "$PKTDIFF_CACHE"
	exec 9>>"$dir.lock"
	if ! flock -n 9; then
		[ "$(cat "$dir/.ready" 2>/dev/null)" = "$version" ] && exit
		say "waiting for another process to fill $dir"
		flock 9
	fi
	[ "$(cat "$dir/.ready" 2>/dev/null)" = "$version" ] && exit
	rm -f "$dir/.ready"
	"$fill" "$dir" "$@"
	echo "$version" >"$dir/.ready"
)

for name; do
	case $name in
	source) provide source 1 fetch_source ;;
	6.1) provide 6.1 1 fetch_debian amd64 ;;
	6.12) provide 6.12 1 fetch_debian 6.12-amd64 ;;
	rt) provide rt 1 fetch_debian 6.12-rt-amd64 ;;
	debug)
		provide source 1 fetch_source
		provide debug "$(grep CONFIG_ "$DEBUG_CONFIG" | cksum)" \
			build_debug
		;;
	*) die "no kernel is called $name; choose 6.1, 6.12, rt or debug" ;;
	esac
done
