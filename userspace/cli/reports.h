/* SPDX-License-Identifier: GPL-2.0 */
/* The commands that give a report, or its timeline, for any span. */
#ifndef _PD_CLI_REPORTS_H
#define _PD_CLI_REPORTS_H

#include "cli/options.h"

/* The report of a monitor's @last nanoseconds, or NULL after fail(). */
struct report *report_of_last(struct live *live, const char *name, u64 last,
			      bool list);

int run_diff(const struct options *options, struct live *live);
int run_show(const struct options *options, struct live *live);
int run_timeline(const struct options *options, struct live *live);

#endif
