/* SPDX-License-Identifier: GPL-2.0 */
/* What the files that feed and query a sketch share. */
#ifndef _PD_SKETCH_STATE_H
#define _PD_SKETCH_STATE_H

#include "reduction.h"
#include "history.h"
#include "latest.h"
#include "totals.h"

/* A frame is no shorter than the window, so two hold any span. */
#define PD_SKETCH_FRAMES 2

struct pd_sketch {
	struct pd_reduction *newer, *older;
	u64 frame_number; /* of the newer one, from 1 */
	u64 origin, position;
	u32 window;
	u32 frame_len;
	struct pd_totals totals;
	struct pd_history history;
	struct pd_latest latest;
	struct pd_reduction frames[PD_SKETCH_FRAMES];
};

static inline u64 pd_sketch_total(const struct pd_sketch *sketch)
{
	return sketch->position - sketch->origin;
}

/* For spans other than PD_SPAN_ALL. Returns 0 or the query's error. */
int pd_span_check(const struct pd_sketch *sketch, const struct pd_span *span);
void pd_span_locate(const struct pd_sketch *sketch, const struct pd_span *span,
		    struct pd_extent *extent);

/* Returns how many of @parts it filled, none of them empty. */
u32 pd_ages_split(const struct pd_sketch *sketch, struct pd_ages ages,
		  struct pd_part parts[PD_SKETCH_FRAMES]);

void pd_extent_count(const struct pd_sketch *sketch,
		     const struct pd_extent *extent, const struct pd_flow *flow,
		     u32 hash, struct pd_count *count);

#endif
