// SPDX-License-Identifier: GPL-2.0
#include "cli/monitor.h"
#include "cli/output.h"

int monitor_start(struct live *live, const struct options *options,
		  const char *name, u32 first, bool owned)
{
	const struct live_request request = {
		.name = name,
		.owned = owned,
		.sources = options->operands + first,
		.num_sources = options->num_operands - first,
		.config = options->config,
		.filter = options->filter,
		.filter_len = options->filter_len,
		.filter_text = options->filter_text,
	};

	return live_start(live, &request);
}

int monitor_read(struct live *live, const char *name, bool list,
		 struct live_monitor *mon)
{
	struct live_cursor cursor = {};

	*mon = (struct live_monitor){};
	if (live_get(live, name, mon) || live_flows(live, mon->report))
		return -1;
	if (!list)
		return 0;
	cursor.seq = mon->log_first;
	if (live_log(live, name, &cursor, report_add_packet, mon->report))
		return -1;
	mon->report->unlisted = cursor.missed;
	return 0;
}

int monitor_save(struct live *live, struct evidence *evidence,
		 struct report *report)
{
	int err = evidence_collect(evidence, live, report->name);

	if (evidence->cursor.missed)
		report_note(
			report,
			"%llu unmatched packets left the log before --write could save them.",
			evidence->cursor.missed);
	return evidence_close(evidence) ?: err;
}

int monitor_report(struct live *live, const struct options *options)
{
	struct evidence evidence = {};
	struct live_monitor mon;
	int status = -1;

	if (!monitor_read(live, options->operands[0], options->list, &mon) &&
	    !evidence_open(&evidence, options, mon.report, mon.log_first) &&
	    !monitor_save(live, &evidence, mon.report))
		status = output_report(options, mon.report);
	evidence_close(&evidence);
	live_monitor_release(&mon);
	return status;
}
