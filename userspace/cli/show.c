// SPDX-License-Identifier: GPL-2.0
#include "cli/monitor.h"

static int run(const struct options *options)
{
	struct live *live = live_open();
	int status = monitor_report(live, options);

	live_close(live);
	return status;
}

const struct command show_command = {
	.name = "show",
	.bit = CMD_SHOW,
	.operands = "NAME [OPTIONS]",
	.least = 1,
	.most = 1,
	.summary = "Print a monitor's report so far",
	.help = "Examples:\n"
		"  pktdiff show fw\n"
		"  pktdiff show fw --json | jq .causes\n",
	.run = run,
};
