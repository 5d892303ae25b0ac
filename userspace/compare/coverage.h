/* SPDX-License-Identifier: GPL-2.0 */
/* When each source was being captured, and what it admits to have missed. */
#ifndef _PD_COVERAGE_H
#define _PD_COVERAGE_H

#include "core/sketch/times.h"
#include "merge.h"

struct coverage {
	const struct merge *merge;
	bool whole; /* --whole, or times play no part */
	u8 unrelated; /* mask of the sources whose times cannot be compared */

	/*
	 * A pcapng says when it started only at its end. Until then a packet
	 * from before its first is let through, to be amended afterwards.
	 */
	u64 provisional[PD_MAX_SOURCES];

	struct gaps gaps; /* on A's clock */
	u64 dropped[PD_MAX_SOURCES]; /* as the captures recorded */
	u64 pauses[PD_MAX_SOURCES]; /* gaps between the files of a series */
};

/* For struct pd_set_params. */
bool coverage_covers(struct coverage *coverage, u32 source, u64 from, u64 to);

/* At the end, add the drops that @source's capture recorded to the gaps. */
void coverage_finish(struct coverage *coverage, u32 source);

/* After coverage_finish(): when every source was between two files. free() it. */
struct pd_period *coverage_pauses(const struct coverage *coverage, u32 sources,
				  size_t *count);

/* The span of @source's capture so far, on A's clock; false if it has none. */
bool coverage_span(const struct coverage *coverage, u32 source, u64 *first,
		   u64 *last);

/* Do the spans of @a and @b come within @delay of each other, if both have one? */
bool coverage_overlap(const struct coverage *coverage, u32 a, u32 b, u64 delay);

/* Use up one dropped packet of @source from these times, if there is one. */
bool coverage_claim_drop(struct coverage *coverage, u32 source, u32 flow_hash,
			 u64 from, u64 to);

#endif
