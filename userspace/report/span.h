/* SPDX-License-Identifier: GPL-2.0 */
/* Turns a report into that of a span, from its history. */
#ifndef _PD_REPORT_SPAN_H
#define _PD_REPORT_SPAN_H

#include "report/report.h"

/*
 * Replace the counters and the causes by those of @span, which is widened to
 * whole steps and cut to what is known. The report is left with no flows.
 */
void span_narrow(struct report *report, const struct pd_span *span);

/* Add the flows that lost packets. @seen has a ranking for each source. */
void span_add_flows(struct report *report, const struct ranking *lost,
		    const struct ranking *seen);

/* Say that only @known of a span was observed, as a share and in words. */
char *span_describe(double observed, const struct pd_span *known,
		    const struct history *history);

#endif
