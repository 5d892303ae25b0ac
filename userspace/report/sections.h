/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of the text report. text.c decides how much of each there is. */
#ifndef _PD_SECTIONS_H
#define _PD_SECTIONS_H

#include "report/page.h"
#include "report/summary.h"

struct view {
	const struct report *report;
	struct summary summary;

	/* Lines to spare. A section that takes more is cut short. */
	size_t room;
};

/* headline.c */
void section_verdict(struct page *page, const struct view *view);
void section_hints(struct page *page, const struct view *view);
void section_sources(struct page *page, const struct view *view);

/* tables.c */
void section_matrix(struct page *page, const struct view *view);
void section_pairs(struct page *page, const struct view *view);
void section_flows(struct page *page, const struct view *view);
void section_gauges(struct page *page, const struct view *view);

/* details.c */
void section_hops(struct page *page, const struct view *view);
void section_causes(struct page *page, const struct view *view);
void section_histograms(struct page *page, const struct view *view);
void section_rewrites(struct page *page, const struct view *view);
void section_translations(struct page *page, const struct view *view);
void section_excluded(struct page *page, const struct view *view);
void section_blind_spots(struct page *page, const struct view *view);
void section_notes(struct page *page, const struct view *view);

#endif
