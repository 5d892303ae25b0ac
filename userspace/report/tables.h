/* SPDX-License-Identifier: GPL-2.0 */
/* The tables of the text report. */
#ifndef _PD_REPORT_TABLES_H
#define _PD_REPORT_TABLES_H

#include "report/page.h"
#include "report/summary.h"

/* "eth0 -> eth1", escaped and to be freed. */
char *format_way(const struct report *report, const struct pd_interfaces *by);

void section_matrix(struct page *page, const struct summary *summary);
void section_pairs(struct page *page, const struct summary *summary);
void section_flows(struct page *page, const struct summary *summary);
void section_gauges(struct page *page, const struct summary *summary);

#endif
