// SPDX-License-Identifier: GPL-2.0
#include "cli/monitor.h"
#include "cli/output.h"

static int stop(struct live *live, const struct options *options)
{
	const char *name = options->operands[0];
	struct live_monitor mon;
	int status = 0;
	bool owned;

	if (live_get(live, name, &mon))
		return -1;
	owned = mon.owned;
	if (options->write)
		status = evidence_check(mon.report);
	live_monitor_release(&mon);
	if (status || live_stop(live, name))
		return -1;

	/*
	 * If the report cannot be written the monitor stays, for another try.
	 * That of a watch is left for it to read and remove.
	 */
	status = monitor_report(live, options);
	if ((status >= 0 || output_unwanted()) && !owned &&
	    live_remove(live, name))
		return -1;
	return status;
}

static int run(const struct options *options)
{
	struct live *live = live_open();
	int status = stop(live, options);

	live_close(live);
	return status;
}

const struct command stop_command = {
	.name = "stop",
	.bit = CMD_STOP,
	.operands = "NAME [OPTIONS]",
	.least = 1,
	.most = 1,
	.summary = "Settle, print the final report and remove a monitor",
	.help = "Examples:\n"
		"  pktdiff stop fw\n"
		"  pktdiff stop fw --exit-code --json > report.json\n",
	.run = run,
};
