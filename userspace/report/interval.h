/* SPDX-License-Identifier: GPL-2.0 */
/* --interval: what a live report has gained since it was last looked at. */
#ifndef _PD_INTERVAL_H
#define _PD_INTERVAL_H

#include <stdio.h>

#include "report/report.h"

/* The totals at the end of the last step. */
struct interval {
	u64 started, time;
	u64 packets, lost, elsewhere, unverified;
	u64 kinds[PD_NUM_KINDS];
};

struct interval interval_at(const struct report *report);

/* Print the step from @last to @report as a line, and move @last on. */
void interval_print(FILE *out, struct interval *last,
		    const struct report *report, bool json);

#endif
