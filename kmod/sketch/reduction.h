/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The reduction of interval frequency to the n-interval problem (Ben Basat,
 * Friedman and Shahout), for one frame of @blocks blocks of @step packets.
 *
 * A flow overflows first when Space Saving pins it, at one of its first @step
 * packets, and then at every @step-th. The counter remembers where the first
 * overflow was. The others, at most one for each block, are listed in order and
 * indexed by HIT or ACC. All have exact offsets, so an interval is unsure only
 * of the packets before its first overflow and after its last: fewer than
 * @step on each side.
 */
#ifndef _PD_REDUCTION_H
#define _PD_REDUCTION_H

#include "index.h"
#include "saving.h"
#include "sketch.h"

struct pd_reduction {
	struct pd_saving saving;
	u32 step;
	u32 acc_k; /* 0 for HIT */
	u32 len; /* packets */
	u32 overflows;
	u32 *keys; /* of each overflow */
	u32 *offsets; /* of each overflow */
	u32 *before; /* [b]: the overflows before block b */
	u32 *tally; /* scratch for each key, zero between queries */
	struct pd_index index;
};

/* The packets of a frame from offset @from up to but without @to. */
struct pd_part {
	const struct pd_reduction *frame;
	u32 from, to;
};

void pd_reduction_init(struct pd_reduction *frame, struct pd_arena *arena,
		       u32 step, u32 blocks, u32 acc_k);
void pd_reduction_clear(struct pd_reduction *frame);
void pd_reduction_end_block(struct pd_reduction *frame);
void pd_reduction_overflow(struct pd_reduction *frame,
			   struct pd_saving_counter *counter, u32 offset);

/* Adds a packet of a pinned flow. The caller advances @frame->len. */
static __always_inline void pd_reduction_tick(struct pd_reduction *frame,
					      struct pd_saving_counter *counter,
					      u32 offset)
{
	if (unlikely(!--counter->left))
		pd_reduction_overflow(frame, counter, offset);
}

/* Adds a packet of any flow, and returns its counter if that is pinned. */
static __always_inline struct pd_saving_counter *
pd_reduction_add(struct pd_reduction *frame, const struct pd_flow *flow,
		 u32 hash, u32 offset)
{
	struct pd_saving_counter *counter;

	if (pd_saving_absorb(&frame->saving, hash))
		return NULL;
	counter = pd_saving_add(&frame->saving, flow, hash);
	if (!counter)
		return NULL;
	if (counter->left) {
		pd_reduction_tick(frame, counter, offset);
	} else {
		counter->first = offset;
		counter->left = frame->step;
	}
	return counter;
}

/* Adds the flow's packets in the part to @count. */
void pd_part_count(const struct pd_part *part, const struct pd_flow *flow,
		   u32 hash, struct pd_count *count);

/*
 * To count all flows at once, tally the part and then collect every pinned
 * counter, which zeroes the tally again. Collecting adds to @count.
 */
void pd_part_tally(const struct pd_part *part);
void pd_part_collect(const struct pd_part *part,
		     const struct pd_saving_counter *counter,
		     struct pd_count *count);

#endif
