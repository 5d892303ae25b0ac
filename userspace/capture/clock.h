/* SPDX-License-Identifier: GPL-2.0 */
/* Puts each source's times on A's clock, and follows the drift between them. */
#ifndef _PD_CLOCK_H
#define _PD_CLOCK_H

#include <linux/kernel.h>

#include "packet/record.h"

#define CLOCK_SAMPLES 128
#define CLOCK_SLOTS 1024

/* Twice what two crystals may differ by, so that a correction catches up. */
#define CLOCK_MAX_PPM 200

struct clock {
	s64 offset; /* how far it is ahead of A's, now */
	s64 initial;
	bool corrected;

	/* Drift is followed once copies lie more than @tolerance apart. */
	bool follow;
	s64 tolerance;
	s64 owed; /* a change of @offset that is being spread out */
	u64 previous; /* when it last corrected a record */
	u64 adjusted; /* when @owed was last set */
	u32 num_samples;
	s64 samples[CLOCK_SAMPLES];
};

struct clocks {
	struct clock clock[PD_MAX_SOURCES];
	u8 hungry; /* mask of the clocks that want samples */
	u64 due;

	/* A few packets that wait for a copy. */
	struct {
		u64 stem, time;
		u8 source;
	} slots[CLOCK_SLOTS];
};

/* The middle of the range of @deltas, which it sorts, without outliers. */
s64 clock_middle(s64 *deltas, size_t count);

void clock_slew(struct clock *clock, u64 time);
void clocks_sample(struct clocks *clocks, const struct pd_record *rec, u64 now);

static inline u64 clock_shift(u64 time, s64 offset)
{
	return max_t(s64, time - offset, 0);
}

/* @now is like the record's time, but never falls and is never wild. */
static inline void clocks_correct(struct clocks *clocks, struct pd_record *rec,
				  u64 now)
{
	struct clock *clock = &clocks->clock[rec->source];

	if (unlikely(clock->corrected)) {
		clock_slew(clock, now);
		rec->time = clock_shift(rec->time, clock->offset);
	}
	if (unlikely(clocks->hungry || now >= clocks->due))
		clocks_sample(clocks, rec, now);
}

#endif
