// SPDX-License-Identifier: GPL-2.0
#include "cli/monitor.h"

static int run(const struct options *options)
{
	struct live *live = live_open();
	int err = monitor_start(live, options, options->operands[0], 1, false);

	if (!err && options->json && monitor_report(live, options) < 0)
		err = -1;
	live_close(live);
	return err;
}

const struct command start_command = {
	.name = "start",
	.bit = CMD_START,
	.operands = "NAME SOURCE SOURCE... [OPTIONS]",
	.least = 3,
	.most = 1 + PD_MAX_SOURCES,
	.summary = "Leave a monitor running in the kernel",
	.help = "NAME is 1 to 31 characters from A-Za-z0-9_-.\n" HELP_SOURCE
		"\nExamples:\n"
		"  pktdiff start fw eth0 eth1\n"
		"  pktdiff start uplink eth0 eth1+eth2 --match nat --snaplen 128\n",
	.run = run,
};
