# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the scripts share. Source it; do not run it.

TOP=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
: "${PKTDIFF_CACHE:=${XDG_CACHE_HOME:-$HOME/.cache}/pktdiff}"
export TOP PKTDIFF_CACHE

# Debian keeps depmod, nft and tc off an ordinary user's path.
PATH=$PATH:/usr/sbin:/sbin

say()
{
	echo "${0##*/}: $*" >&2
}

die()
{
	say "$@"
	exit 2
}

# The codename if this is Debian, and otherwise nothing.
debian_release()
{
	if grep -qsx ID=debian /etc/os-release; then
		sed -n 's/^VERSION_CODENAME=//p' /etc/os-release
	fi
}

# The kernels that are tested by default, oldest first.
offered_kernels()
{
	case $(debian_release)/$HOSTTYPE in
	bookworm/x86_64) echo 6.1 6.12 ;;
	trixie/x86_64) echo 6.12 ;;
	bookworm/aarch64 | trixie/aarch64) echo arm64 ;;
	*) echo native ;;
	esac
}

# mirror_of LABEL: where this machine's apt gets that archive.
mirror_of()
{
	# shellcheck disable=SC2016 # apt's own variables
	apt-get indextargets --format '$(REPO_URI)' "Label: $1" | sed -n '1s|/$||p'
}

# use_suite SUITE [ARCHITECTURE]: give apt an index of our own, for what the
# system's sources lack, rather than change them.
use_suite()
{
	local suite=${1%-backports} dir=$PKTDIFF_CACHE/apt/$1${2:+-$2}
	local mirror=${PKTDIFF_MIRROR:-} security='' host
	local deb='deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]'

	command -v apt-get >/dev/null ||
		die "Debian's kernels need apt; see docs/contributing.md"
	unset APT_CONFIG
	host=$(dpkg --print-architecture)
	[ -n "$mirror" ] ||
		mirror=$(mirror_of Debian) security=$(mirror_of Debian-Security)
	[ -n "$mirror" ] || die "apt knows no mirror of Debian;" \
		"run apt-get update, or name one in PKTDIFF_MIRROR"

	mkdir -p "$dir/lists/partial"
	exec 8>>"$dir.lock"
	flock 8
	{
		echo "$deb $mirror $suite main"
		echo "$deb ${security:-$mirror-security} $suite-security main"
		[ "$1" = "$suite" ] || echo "$deb $mirror $1 main"
	} >"$dir/sources.list"
	cat >"$dir/apt.conf" <<-END
	Dir::Etc::SourceList "$dir/sources.list";
	Dir::Etc::SourceParts "-";
	Dir::Etc::Preferences "/dev/null";
	Dir::Etc::PreferencesParts "/dev/null";
	Dir::State::Lists "$dir/lists";
	Dir::State::status "/dev/null";
	Dir::Cache "$dir";
	APT::Architecture "${2:-$host}";
	APT::Architectures { "${2:-$host}"; "$host"; };
	APT::Sandbox::User "$(id -un)";
	END
	export APT_CONFIG=$dir/apt.conf
	apt-get -qq --error-on=any update || die "cannot get $1 from $mirror"
	exec 8>&-
}

# unpack DIR PACKAGE...
unpack()
{
	local dir=$1 deb

	shift
	say "unpacking $1${2:+ and $(($# - 1)) more} into $dir"
	mkdir -p "$dir"
	(cd "$dir" && apt-get -qq -o APT::Sandbox::User="$(id -un)" \
		download "$@") ||
		die "cannot download $*; run apt-get update and try again"
	for deb in "$dir"/*.deb; do
		dpkg-deb --fsys-tarfile "$deb" |
			tar -C "$dir" -x --keep-directory-symlink --no-same-owner
		rm "$deb"
	done
}

# What a test may rely on, on the host and in a guest alike.
export BUILD=$TOP/build
export KERNEL_SOURCE=$PKTDIFF_CACHE/source
export KSELFTEST_DIR=$KERNEL_SOURCE/tools/testing/selftests

use_test_environment()
{
	export PKTDIFF=${PKTDIFF:-$BUILD/pktdiff}
	export PYTHONDONTWRITEBYTECODE=1

	# A sanitizer's usual status, 1, is also the CLI's for a difference.
	export ASAN_OPTIONS=exitcode=99
	export UBSAN_OPTIONS=exitcode=99:print_stacktrace=1
	export TSAN_OPTIONS=exitcode=99:halt_on_error=1

	# The system's Python is the one that has the packaged libraries.
	PATH=$BUILD/selftests/stress:/usr/bin:$PATH
	PATH=$BUILD/selftests/net:$BUILD/selftests/newest:$PATH
	PATH=${PKTDIFF%/*}:$PATH:$PKTDIFF_CACHE/daemons/usr/bin
	PATH=$PATH:/usr/sbin:$PKTDIFF_CACHE/daemons/usr/sbin
}

# corpus_of FUZZER: its seed inputs.
corpus_of()
{
	local name=${1##*/}

	echo "$TOP/selftests/fuzz/corpus/${name%_fuzz}"
}
