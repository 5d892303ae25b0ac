#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# sparse for kbuild's CHECK. It fails on any finding in our files, and passes
# over those in the kernel's headers, which are newer than Debian's sparse.
set -u
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

findings=$(sparse "$@" 2>&1) || die "$findings"
! grep -E '/kmod/[^:]*:[0-9:]+ (warning|error)' <<<"$findings" >&2
