#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What "make demo" shows: pktdiff's verdict agrees with the firewall's count.

# shellcheck source=/dev/null
. "$KSELFTEST_DIR/kselftest/ktap_helpers.sh"

ktap_print_header
ktap_set_plan 1

# In namespaces of its own, the demo cannot disturb this machine or outlive us.
# shellcheck disable=SC2016 # for the inner shell to expand
report=$(PKTDIFF_GUEST=namespace unshare --net --pid --fork --mount-proc \
	sh -c 'mkdir -p /run/netns && mount -t tmpfs none /run/netns &&
		"$TOP/scripts/demo.sh"' 2>&1)
status=$?
echo "# ${report//$'\n'/$'\n'# }"

dropped=$(sed -n 's/^The firewall itself counted \([0-9]*\) .*/\1/p' <<<"$report")
agrees()
{
	[ $status = 0 ] && [ "${dropped:-0}" -gt 0 ] &&
		grep -q "^$dropped of [0-9,]* packets" <<<"$report"
}

ktap_test_result "the demo reports what the firewall dropped" agrees
ktap_finished
