#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Build the Debian packages from a copy of the tree, and check them.
#
#   deb.sh VERSION
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

version=$1
work=$BUILD/deb
tree=$work/pktdiff-$version

rm -rf "$work" "$BUILD"/pktdiff*.deb
mkdir -p "$tree"
cd "$TOP"
cp -r Kbuild LICENSE Makefile README.md docs kmod scripts userspace "$tree"
cp -r scripts/debian "$tree"

# Git holds the history, and the last commit's date makes the build repeatable.
cat >"$tree/debian/changelog" <<END
pktdiff ($version) unstable; urgency=medium

  * Version $version.

 -- $(sed -n 's/^Maintainer: //p' scripts/debian/control)  $(
	git log -1 --format=%cd --date=rfc 2>/dev/null || date -R)
END

cd "$tree"
unset MAKEFLAGS MAKELEVEL MFLAGS
say "building; the log is $work/log"
if ! dpkg-buildpackage --build=binary --no-sign >"$work/log" 2>&1; then
	tail -n 30 "$work/log"
	die "dpkg-buildpackage failed"
fi
lintian --allow-root --fail-on error "$work"/*.changes
cp "$work"/pktdiff{,-dkms}_*.deb "$BUILD"
ls "$BUILD"/pktdiff*.deb
