#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Fail on an include that points up the layout, and on a circle of calls between
# the OBJECTs, which are those of one program.
#
#   layout.sh [OBJECT...]
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

# A folder may use those before it. The module and the CLI share only the first six.
LAYOUT=(kmod/uapi kmod/core kmod/core/{packet,sketch,account,match}
	kmod/{compat,engine,tap,monitor,netlink,proc} kmod
	userspace/{util,report,capture,pcap,compare/gso,compare,host,live,remote,cli})

check_includes()
{
	cd "$TOP"
	grep -rn --include='*.[ch]' --exclude-dir=compat '^#include "' \
		kmod userspace | awk -F '[:"]' -v layout="${LAYOUT[*]}" '
	function folder(path) { sub("/[^/]*$", "", path); return path }
	function exists(path,  line, found) {
		found = (getline line < path) >= 0
		close(path)
		return found
	}
	BEGIN { for (n = split(layout, name, " "); n; n--) rank[name[n]] = n }
	{
		from = folder($1)
		to = from "/" $4
		if (!exists(to))
			to = (exists("kmod/" $4) ? "kmod/" : "userspace/") $4
		to = folder(to)
		if (!rank[from] || !rank[to] || rank[to] > rank[from] ||
		    (from ~ /^userspace/ && to ~ /^kmod/ && rank[to] > 6)) {
			print $1 ":" $2 ": " from " may not use " to
			bad = 1
		}
	}
	END { exit bad }' >&2
}

# Taking a function's address counts as a call, and so does using a variable.
check_calls()
{
	nm -AgP "$@" | awk '
	$3 == "U" { user[NR] = $1; used[NR] = $2; next }
	{ owner[$2] = $1 }
	END { for (i in used) if (used[i] in owner) print user[i], owner[used[i]] }' |
		tsort >/dev/null
}

status=0
(check_includes) || status=1
[ $# = 0 ] || check_calls "$@" || status=1
exit $status
