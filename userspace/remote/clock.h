/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How far an agent's clock is ahead of ours. Its reading was taken between our
 * question and its answer, which bounds the offset whatever the two delays were.
 */
#ifndef _PD_REMOTE_CLOCK_H
#define _PD_REMOTE_CLOCK_H

#include <linux/types.h>

struct peer_clock {
	s64 low, high;
	s64 offset; /* between them. It moves only when it must */
	u64 when; /* of the last answer, or 0 */
	u64 round_trip; /* the least */
};

/* Returns true if the clock has stepped since the last answer. */
bool peer_clock_update(struct peer_clock *clock, u64 asked, u64 theirs,
		       u64 answered);

/* The most that @offset can be wrong by. */
u64 peer_clock_error(const struct peer_clock *clock);

#endif
