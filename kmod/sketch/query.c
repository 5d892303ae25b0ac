// SPDX-License-Identifier: GPL-2.0
/* From a span to the packets in it, and one flow's count among them. */
#include <linux/errno.h>

#include "state.h"

void pd_sketch_reach(const struct pd_sketch *sketch, struct pd_reach *reach)
{
	const struct pd_history *history = &sketch->history;

	reach->total = pd_sketch_total(sketch);
	reach->packets = min_t(u64, reach->total, sketch->window);
	reach->complete = reach->total <= sketch->window;
	reach->newest = pd_history_newest(history);
	if (history->forgot)
		reach->oldest = min(history->forgotten, U64_MAX - 1) + 1;
	else if (reach->total)
		reach->oldest = min(history->closed.first, history->open.first);
	else
		reach->oldest = 0;
}

int pd_span_check(const struct pd_sketch *sketch, const struct pd_span *span)
{
	const struct pd_history *history = &sketch->history;

	if (span->from > span->to)
		return -EINVAL;
	if (span->kind == PD_SPAN_TIME)
		return history->forgot && span->from <= history->forgotten ?
			       -ERANGE :
			       0;
	if (span->kind != PD_SPAN_RECENT || !span->from)
		return -EINVAL;
	return min(span->to, pd_sketch_total(sketch)) > sketch->window ?
		       -ERANGE :
		       0;
}

void pd_span_locate(const struct pd_sketch *sketch, const struct pd_span *span,
		    struct pd_extent *extent)
{
	u64 total = pd_sketch_total(sketch);

	if (span->kind == PD_SPAN_TIME) {
		pd_history_locate(&sketch->history, span->from, span->to,
				  extent);
		return;
	}
	extent->outer.young = min(span->from - 1, total);
	extent->outer.old = min(span->to, total);
	extent->inner = extent->outer;
	extent->most = extent->outer.old - extent->outer.young;
	extent->least = extent->most;
}

u32 pd_ages_split(const struct pd_sketch *sketch, struct pd_ages ages,
		  struct pd_part parts[PD_SKETCH_FRAMES])
{
	u32 len = sketch->newer->len, both = len + sketch->older->len;
	u32 count = 0;

	if (ages.young == ages.old)
		return 0;
	if (ages.young < len)
		parts[count++] = (struct pd_part){
			.frame = sketch->newer,
			.from = len - min(ages.old, len),
			.to = len - ages.young,
		};
	if (ages.old > len)
		parts[count++] = (struct pd_part){
			.frame = sketch->older,
			.from = both - ages.old,
			.to = both - max(ages.young, len),
		};
	return count;
}

static struct pd_count pd_ages_count(const struct pd_sketch *sketch,
				     struct pd_ages ages,
				     const struct pd_flow *flow, u32 hash)
{
	struct pd_part parts[PD_SKETCH_FRAMES];
	u32 len = pd_ages_split(sketch, ages, parts);
	struct pd_count count = {};

	for (u32 i = 0; i < len; i++)
		pd_part_count(&parts[i], flow, hash, &count);
	return count;
}

/* A flow has no more than its total, less what cannot lie outside the span. */
static void pd_extent_tighten(const struct pd_sketch *sketch,
			      const struct pd_extent *extent,
			      const struct pd_count *total,
			      struct pd_count *count)
{
	u64 outside = pd_sketch_total(sketch) - extent->least;

	count->high = min_t(u64, min(count->high, total->high), extent->most);
	if (total->low > outside)
		count->low = max(count->low, total->low - outside);
	count->estimate =
		clamp_t(u64, count->estimate, count->low, count->high);
}

void pd_extent_count(const struct pd_sketch *sketch,
		     const struct pd_extent *extent, const struct pd_flow *flow,
		     u32 hash, struct pd_count *count)
{
	struct pd_count total;

	*count = pd_ages_count(sketch, extent->outer, flow, hash);
	if (extent->inner.young != extent->outer.young ||
	    extent->inner.old != extent->outer.old) {
		struct pd_count inner =
			pd_ages_count(sketch, extent->inner, flow, hash);

		count->low = inner.low;
		count->estimate = (count->estimate + inner.estimate) / 2;
	}
	pd_totals_count(&sketch->totals, flow, hash, &total);
	pd_extent_tighten(sketch, extent, &total, count);
}

int pd_sketch_freq(const struct pd_sketch *sketch, const struct pd_flow *flow,
		   u32 hash, const struct pd_span *span, struct pd_count *count)
{
	struct pd_extent extent;
	int err;

	if (span->kind == PD_SPAN_ALL) {
		pd_totals_count(&sketch->totals, flow, hash, count);
		return 0;
	}
	err = pd_span_check(sketch, span);
	if (err)
		return err;

	if (pd_latest_covers(&sketch->latest, span, pd_sketch_total(sketch))) {
		u32 exact = pd_latest_count(&sketch->latest, flow, hash, span);

		*count = (struct pd_count){ exact, exact, exact };
		return 0;
	}
	pd_span_locate(sketch, span, &extent);
	pd_extent_count(sketch, &extent, flow, hash, count);
	return 0;
}
