/* SPDX-License-Identifier: GPL-2.0 */
/* A report's steps: making them, and showing them. */
#ifndef _PD_REPORT_TIMELINE_H
#define _PD_REPORT_TIMELINE_H

#include "report/json.h"
#include "report/page.h"
#include "report/summary.h"

#define MAX_STEPS 10000

/* A round length that cuts @length into few enough steps to look at. */
u64 timeline_usual_step(u64 length);

/*
 * Cut @span into steps of @step, or longer where only longer ones are remembered.
 * With @round they begin at multiples of it.
 */
void timeline_make(struct report *report, const struct pd_span *span, u64 step,
		   bool round);

void timeline_json(json_t *array, const struct report *report);
void timeline_text(FILE *out, const struct report *report);

/* When the losses were, and their graph. */
void section_when(struct page *page, const struct summary *summary);

#endif
