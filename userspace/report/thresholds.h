/* SPDX-License-Identifier: GPL-2.0 */
/* --max-loss and --max-p99. */
#ifndef _PD_REPORT_THRESHOLDS_H
#define _PD_REPORT_THRESHOLDS_H

#include "report/json.h"
#include "report/page.h"
#include "report/summary.h"

static inline bool limits_given(const struct report_limits *limits)
{
	return limits->has_loss || limits->p99;
}

/* DIFFERENT if a limit was passed, and INCONCLUSIVE if one may have been. */
enum outcome limits_judge(const struct summary *summary);

void limits_json(json_t *document, const struct summary *summary);
void section_limits(struct page *page, const struct summary *summary);

#endif
