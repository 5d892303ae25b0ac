/* SPDX-License-Identifier: GPL-2.0 */
/* What the files that feed and query a sketch share. */
#ifndef _PD_SKETCH_STATE_H
#define _PD_SKETCH_STATE_H

#include "times.h"
#include "latest.h"
#include "reduction.h"
#include "totals.h"

/* The stream is cut into frames no shorter than the window: two hold any span. */
#define PD_SKETCH_FRAMES 2

struct pd_sketch {
	struct pd_reduction *newer, *older;
	u64 frame_number; /* of the newer one, from 1 */
	u64 origin, position;
	u32 window;
	u32 frame_len;
	struct pd_totals totals;
	struct pd_times times;
	struct pd_latest latest;
	struct pd_reduction frames[PD_SKETCH_FRAMES];
};

static inline u64 pd_sketch_total(const struct pd_sketch *sketch)
{
	return sketch->position - sketch->origin;
}

#endif
