// SPDX-License-Identifier: GPL-2.0
#include <linux/time64.h>
#include <stdlib.h>

#include "core/match/config.h"
#include "coverage.h"
#include "util/error.h"

/*
 * Provisional losses wait on disk, so past this many, only those within
 * NEAR_START of the first packet are let through.
 */
#define MAX_PROVISIONAL (1U << 19)
#define NEAR_START (2 * NSEC_PER_SEC)

static const struct cursor *cursor_of(const struct coverage *coverage,
				      u32 source)
{
	const struct merge *merge = coverage->merge;

	return &merge->cursors[merge->sync->captures->of[source]->index];
}

bool coverage_span(const struct coverage *coverage, u32 source, u64 *first,
		   u64 *last)
{
	const struct clock *clock = &coverage->merge->sync->clocks[source];
	const struct cursor *cursor = cursor_of(coverage, source);
	const struct capture_summary *summary = cursor->capture->summary;

	*first = cursor->state.first;
	*last = cursor->state.last;
	if (*first > *last)
		return false;
	if (clock->stepped) {
		*first = clock->first + clock->initial;
		*last = clock->last + clock->offset;
	}
	if (cursor->ended) {
		*first = min(*first, summary->started ?: U64_MAX);
		*last = max(*last, summary->ended);
	}
	*first = clock_shift(*first, clock->initial);
	*last = clock_shift(*last, clock->offset);
	return true;
}

bool coverage_overlap(const struct coverage *coverage, u32 a, u32 b, u64 delay)
{
	u64 first[2], last[2];

	return delay == PD_DELAY_NONE ||
	       !coverage_span(coverage, a, &first[0], &last[0]) ||
	       !coverage_span(coverage, b, &first[1], &last[1]) ||
	       (first[0] <= last[1] + delay && first[1] <= last[0] + delay);
}

bool coverage_covers(struct coverage *coverage, u32 source, u64 from, u64 to)
{
	const struct cursor *cursor = cursor_of(coverage, source);
	enum capture_end end = cursor->ended ? cursor->capture->summary->end :
					       CAPTURE_WHOLE;
	u64 first, last;

	if (coverage->unrelated & BIT(source))
		return false;
	if (coverage->whole && end != CAPTURE_STOPPED)
		return true;
	if (!coverage_span(coverage, source, &first, &last))
		return end == CAPTURE_WHOLE;
	if (cursor->ended && (to > last || coverage->merge->by_count))
		return false;
	if (from >= first || coverage->whole)
		return true;

	/*
	 * The matcher asks about an instant (@from == @to) to pair identical
	 * copies. A pairing cannot be amended later, so then say no.
	 */
	if (cursor->ended || !cursor->state.has_statistics || from == to ||
	    (coverage->provisional[source] >= MAX_PROVISIONAL &&
	     first - from > NEAR_START))
		return false;
	coverage->provisional[source]++;
	return true;
}

void coverage_finish(struct coverage *coverage, u32 source)
{
	const struct gaps *gaps =
		&cursor_of(coverage, source)->capture->summary->gaps;
	const struct clock *clock = &coverage->merge->sync->clocks[source];

	for (size_t i = 0; i < gaps->count; i++) {
		struct gap gap = gaps->gaps[i];

		if (!(gap.sources & BIT(source)))
			continue;
		if (gap.count == GAP_ANY)
			coverage->pauses[source]++;
		else
			coverage->dropped[source] += gap.count;
		gap.from = clock_shift(gap.from, clock->most);
		gap.to = clock_shift(gap.to, clock->least);
		gap.sources = BIT(source);
		gaps_add(&coverage->gaps, &gap);
	}
}

struct pd_period *coverage_pauses(const struct coverage *coverage, u32 sources,
				  size_t *count)
{
	const struct gaps *gaps = &coverage->gaps;
	struct pd_period *all = NULL;

	*count = 0;
	/* With no room for more, gaps were merged across what was captured. */
	if (gaps->count < MAX_GAPS)
		*APPEND(all, *count) = (struct pd_period){ 0, U64_MAX };
	for (u32 source = 0; source < sources; source++) {
		struct pd_period *shared = NULL;
		size_t len = 0;

		for (size_t i = 0; i < *count * gaps->count; i++) {
			const struct gap *gap = &gaps->gaps[i % gaps->count];
			struct pd_period both = all[i / gaps->count];

			both.first = max(both.first, gap->from + 1);
			both.last = min(both.last, gap->to - 1);
			if (gap->sources & BIT(source) &&
			    gap->count == GAP_ANY && both.first <= both.last)
				*APPEND(shared, len) = both;
		}
		free(all);
		all = shared;
		*count = len;
	}
	return all;
}

/* The narrowest gap, as wider ones can explain packets that it cannot. */
bool coverage_claim_drop(struct coverage *coverage, u32 source, u32 flow_hash,
			 u64 from, u64 to)
{
	struct gap *best = NULL;

	for (size_t i = 0; i < coverage->gaps.count; i++) {
		struct gap *gap = &coverage->gaps.gaps[i];

		if (gap->sources & BIT(source) && gap->count &&
		    gap->from <= to && gap->to >= from &&
		    (!gap->flow_hash || gap->flow_hash == flow_hash) &&
		    (!best || gap->to - gap->from < best->to - best->from))
			best = gap;
	}
	if (best && best->count != GAP_ANY)
		best->count--;
	return best;
}
