#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Install whatever is missing from the named lists in scripts/packages/. Outside
# Debian's family, only say what that is.
#
#   setup.sh LIST...
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

# Installing these can start a server, so they are unpacked into the cache.
declare -A DAEMONS=(
	[openssh-server]=usr/sbin/sshd
	[prometheus-node-exporter]=usr/bin/prometheus-node-exporter
	[promtool]=usr/bin/promtool
)

# A line such as "qemu-system-x86 [x86_64]" is for that kind of machine only.
wanted()
{
	cd "$TOP/scripts/packages"
	awk -v machine="[$(uname -m)]" '{ sub(/#.*/, "") }
		NF == 1 || $2 == machine { print $1 }' "$@" | LC_ALL=C sort -u
}

# A package that was renamed, as libelf1 was, provides its old name.
installed()
{
	dpkg-query -W -f '${db:Status-Status} ${Package}, ${Provides}\n' |
		sed -n 's/ ([^)]*)//g; s/^installed //p' | tr -s ', ' '\n' |
		LC_ALL=C sort -u
}

is_like_debian()
{
	grep -qsE '^ID(_LIKE)?=.*\b(debian|ubuntu)\b' \
		"${PKTDIFF_OS_RELEASE:-/etc/os-release}"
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

install_missing()
{
	local package install=() daemons=()

	for package in $(LC_ALL=C comm -23 <(echo "$1") <(installed)); do
		if [ -z "${DAEMONS[$package]:-}" ]; then
			install+=("$package")
		elif [ ! -e "$PKTDIFF_CACHE/daemons/${DAEMONS[$package]}" ]; then
			daemons+=("$package")
		fi
	done

	if [ ${#install[@]} != 0 ]; then
		say "installing ${install[*]}"
		apt_get update
		apt_get install -y --no-install-recommends "${install[@]}" \
			>/dev/null
	fi
	[ ${#daemons[@]} != 0 ] || return 0
	# Before Debian 13, promtool came with the server.
	apt-cache show promtool 2>/dev/null | grep ^Version: >/dev/null ||
		daemons=("${daemons[@]/#promtool/prometheus}")
	unpack "$PKTDIFF_CACHE/daemons" "${daemons[@]}"
	# Unpacking brings no libraries, and sshd's differ between releases.
	[[ ${daemons[*]} != *openssh-server* ]] ||
		install_missing "$(apt-cache depends openssh-server |
			awk '$1 == "Depends:" && $2 ~ /^lib/ { print $2 }' |
			LC_ALL=C sort -u)"
}

# is_here SIGN: see scripts/elsewhere for the kinds.
is_here()
{
	case $1 in
	-) ;;
	*.h) echo "#include <$1>" | ${CC:-cc} -E - ;;
	*.so.*) [ -e "$(${CC:-cc} -print-file-name="$1")" ] ;;
	*.py) /usr/bin/python3 -c "import ${1%.py}" ;;
	/*) compgen -G "$1" ;;
	*) command -v "$1" ;;
	esac &>/dev/null
}

name_missing()
{
	local package fedora sign missing=()

	for package in $1; do
		read -r _ fedora sign < <(awk -v name="$package" '$1 == name' \
			"$TOP/scripts/elsewhere") ||
			fedora=$package sign=$package
		is_here "$sign" || missing+=("$fedora")
	done
	[ ${#missing[@]} != 0 ] || return 0

	say "install these packages, which have Fedora's names here:"
	printf '%s\n' "${missing[@]}" | LC_ALL=C sort -u | xargs | fold -sw 76 |
		sed 's/^/    /' >&2
	die "then run this again; PKTDIFF_NO_SETUP=1 goes on without them"
}

[ -z "${PKTDIFF_NO_SETUP:-}" ] || exit 0
packages=$(wanted "$@")
if is_like_debian; then
	install_missing "$packages"
else
	name_missing "$packages"
fi
