/* SPDX-License-Identifier: GPL-2.0 */
/* A cause or a flow that the live screen has opened. */
#ifndef _PD_SUBJECT_H
#define _PD_SUBJECT_H

#include "report/page.h"
#include "report/report.h"

struct subject {
	bool is_flow;
	struct pd_flow flow;
	struct report_cause cause;
};

/* A line for each cause, and then for each flow. */
void subjects_list(struct page *page, const struct report *report);

/* The one on line @index of that list. */
struct subject subject_at(const struct report *report, size_t index);

/* Its timeline and latest packets, from the packets of @report. */
void subject_show(struct page *page, const struct subject *subject,
		  const struct report *report);

#endif
