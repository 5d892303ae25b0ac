#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Install whatever is missing from the named lists in scripts/packages/.
#
#   setup.sh LIST...
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

# Installing these would start a server, so they are unpacked into the cache.
DAEMONS='^(prometheus|prometheus-node-exporter)$'

wanted()
{
	(cd "$TOP/scripts/packages" && awk '{ sub(/#.*/, "") } NF { print $1 }' \
		"$@") | LC_ALL=C sort -u
}

installed()
{
	dpkg-query -W -f '${db:Status-Status} ${Package}\n' |
		sed -n 's/^installed //p' | LC_ALL=C sort -u
}

is_debian_12()
{
	grep -qx ID=debian /etc/os-release &&
		grep -qx 'VERSION_ID="12"' /etc/os-release
}

as_root()
{
	if [ "$(id -u)" = 0 ]; then
		"$@"
	elif command -v sudo >/dev/null; then
		say "using sudo for: $*"
		sudo "$@"
	else
		die "sudo is missing; as root, run: $*"
	fi
}

apt_get()
{
	as_root env DEBIAN_FRONTEND=noninteractive \
		apt-get -qq -o DPkg::Lock::Timeout=900 "$@"
}

if [ -n "${PKTDIFF_NO_SETUP:-}" ]; then
	exit 0
elif ! is_debian_12; then
	say "this is not Debian 12. Install your equivalents of these packages:"
	wanted "$@" | xargs | fold -sw 76 | sed 's/^/    /' >&2
	die "then run again with PKTDIFF_NO_SETUP=1;" \
	    "docs/contributing.md says how to supply kernels for the guests"
fi

packages=$(wanted "$@")
install=() daemons=()
for package in $(LC_ALL=C comm -23 <(echo "$packages") <(installed)); do
	if ! [[ $package =~ $DAEMONS ]]; then
		install+=("$package")
	elif [ ! -e "$PKTDIFF_CACHE/daemons/usr/bin/$package" ]; then
		daemons+=("$package")
	fi
done

if [ ${#install[@]} != 0 ]; then
	say "installing ${install[*]}"
	apt_get update
	apt_get install -y --no-install-recommends "${install[@]}" >/dev/null
fi
[ ${#daemons[@]} = 0 ] || unpack "$PKTDIFF_CACHE/daemons" "${daemons[@]}"
