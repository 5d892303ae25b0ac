#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Run each fuzzer from its seeds. What it finds stays in build/fuzz/found/.
#
#   fuzz.sh SECONDS FUZZER...
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

use_test_environment
for fuzzer in "${@:2}"; do
	found=$BUILD/fuzz/found/${fuzzer##*/}
	mkdir -p "$found"
	say "${fuzzer##*/} for $1 s"
	if ! "$fuzzer" -max_total_time="$1" -timeout=20 \
		-artifact_prefix="$found-" "$found" "$(corpus_of "$fuzzer")" \
		>"$found.log" 2>&1; then
		tail -n 60 "$found.log"
		die "${fuzzer##*/} failed; the whole log is $found.log"
	fi
	tail -n 1 "$found.log"
done
