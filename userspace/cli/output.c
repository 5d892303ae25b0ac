// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>

#include "cli/output.h"
#include "report/document.h"
#include "report/finish.h"
#include "report/summary.h"
#include "report/text.h"
#include "report/thresholds.h"

bool output_unwanted;

FILE *output_stream(const struct options *options)
{
	return options->write && !strcmp(options->write, "-") ? stderr : stdout;
}

int output_flush(void)
{
	if (!fflush(stdout) && !ferror(stdout))
		return 0;
	output_unwanted |= errno == EPIPE && !fail_message();
	return fail(
		"cannot write to standard output: %s; make room, or send it elsewhere",
		strerror(errno));
}

int output_report(const struct options *options, struct report *report)
{
	struct summary summary;

	report->listed = options->list;
	report->grouped = options_given(options, "--by");
	report->grouping = options->by;
	report->limits = options->limits;
	report->most_rows = min_t(u64, options->limit, PD_LOG_SIZE);
	report_finish(report);
	if (options->json)
		json_report(stdout, report);
	else
		text_report(output_stream(options), report);
	if (output_flush())
		return -1;
	summary = summary_make(report);
	if (limits_given(&report->limits))
		return limits_judge(&summary);
	if (command_bit(options->command) & (CMD_SHOW | CMD_STOP) &&
	    !options->exit_code)
		return 0;
	return summary.outcome;
}
