/* SPDX-License-Identifier: GPL-2.0 */
/* The flows with the highest delay. */
#ifndef _PD_REPORT_SLOWEST_H
#define _PD_REPORT_SLOWEST_H

#include "report/json.h"
#include "report/page.h"
#include "report/summary.h"

void slowest_make(struct report *report);
void slowest_json(json_t *array, const struct report *report);
void section_slowest(struct page *page, const struct summary *summary);

#endif
