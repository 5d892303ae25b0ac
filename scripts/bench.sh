#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Run benchmarks one at a time, all of them even if one fails.
#
#   bench.sh PROGRAM...
set -u
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

use_test_environment
failed=()
for program; do
	printf '\n== %s\n' "${program##*/}"
	"$program" || failed+=("${program##*/}")
done
[ ${#failed[@]} = 0 ] || die "failed: ${failed[*]}"
