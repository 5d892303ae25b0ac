/* SPDX-License-Identifier: GPL-2.0 */
/* The labelled lines at the foot of the text report, and the hints. */
#ifndef _PD_REPORT_DETAILS_H
#define _PD_REPORT_DETAILS_H

#include "report/page.h"
#include "report/summary.h"

void section_hints(struct page *page, const struct summary *summary);
void section_hops(struct page *page, const struct summary *summary);
void section_histograms(struct page *page, const struct summary *summary);
void section_rewrites(struct page *page, const struct summary *summary);
void section_translations(struct page *page, const struct summary *summary);
void section_recognised(struct page *page, const struct summary *summary);
void section_excluded(struct page *page, const struct summary *summary);
void section_blind_spots(struct page *page, const struct summary *summary);
void section_notes(struct page *page, const struct summary *summary);

#endif
