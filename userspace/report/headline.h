/* SPDX-License-Identifier: GPL-2.0 */
/* The first lines of the text report: the verdict, and what was compared. */
#ifndef _PD_REPORT_HEADLINE_H
#define _PD_REPORT_HEADLINE_H

#include "report/page.h"
#include "report/summary.h"

void section_command(struct page *page, const struct summary *summary);
void section_verdict(struct page *page, const struct summary *summary);
void section_sources(struct page *page, const struct summary *summary);

#endif
