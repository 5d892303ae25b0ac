/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Maps times to packets, through the earliest and the latest time of each
 * block. Times that are out of order widen only the answers that they touch.
 */
#ifndef _PD_SKETCH_TIMES_H
#define _PD_SKETCH_TIMES_H

#include "arena.h"

struct pd_period {
	u64 first, last;
};

#define PD_PERIOD_EMPTY ((struct pd_period){ .first = U64_MAX })

static __always_inline void pd_period_add(struct pd_period *period, u64 time)
{
	period->first = min(period->first, time);
	period->last = max(period->last, time);
}

static __always_inline void pd_period_join(struct pd_period *period,
					   const struct pd_period *other)
{
	period->first = min(period->first, other->first);
	period->last = max(period->last, other->last);
}

/* The packets that are at least @young and less than @old packets back. */
struct pd_ages {
	u32 young, old;
};

/* Where the packets of a span are. */
struct pd_extent {
	struct pd_ages inner; /* all of these are in it */
	struct pd_ages outer; /* none but these is */
	u32 least, most; /* how many it has */
};

struct pd_times {
	struct pd_period open; /* of the block being filled */
	u32 open_len; /* its packets */
	u32 step;
	struct pd_period closed; /* of all other blocks since the start */
	struct pd_period *blocks; /* a ring of the latest ones */
	u32 capacity, len, head;
	bool forgot;
	u64 forgotten; /* the latest time that has left the ring */
};

void pd_times_init(struct pd_times *times, struct pd_arena *arena, u32 step,
		   u32 blocks);
void pd_times_end_block(struct pd_times *times);

/* Finds the packets with times from @from to @to, both included. */
void pd_times_locate(const struct pd_times *times, u64 from, u64 to,
		     struct pd_extent *extent);

static inline u64 pd_times_newest(const struct pd_times *times)
{
	return max(times->closed.last, times->open.last);
}

#endif
