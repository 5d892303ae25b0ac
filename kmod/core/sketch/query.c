// SPDX-License-Identifier: GPL-2.0
/*
 * A query since the start reads the totals. Any other reads the list of latest
 * packets if that holds the whole span, and else the two frames.
 */
#include <linux/errno.h>
#include <linux/sort.h>

#include "query.h"
#include "state.h"

/* Returns 0 or the query's error. */
static __always_inline int pd_span_check(const struct pd_sketch *sketch,
					 const struct pd_span *span)
{
	const struct pd_times *times = &sketch->times;

	if (span->from > span->to)
		return -EINVAL;
	if (span->kind == PD_SPAN_TIME)
		return times->forgot && span->from <= times->forgotten ?
			       -ERANGE :
			       0;
	if (span->kind != PD_SPAN_RECENT || !span->from)
		return -EINVAL;
	return min(span->to, pd_sketch_total(sketch)) > sketch->window ?
		       -ERANGE :
		       0;
}

static __always_inline void pd_span_locate(const struct pd_sketch *sketch,
					   const struct pd_span *span,
					   struct pd_extent *extent)
{
	u64 total = pd_sketch_total(sketch);

	if (span->kind == PD_SPAN_TIME) {
		pd_times_locate(&sketch->times, span->from, span->to, extent);
		return;
	}
	extent->outer.young = min(span->from - 1, total);
	extent->outer.old = min(span->to, total);
	extent->inner = extent->outer;
	extent->most = extent->outer.old - extent->outer.young;
	extent->least = extent->most;
}

/* Returns how many of @parts it filled, none of them empty. */
static __always_inline u32 pd_ages_split(const struct pd_sketch *sketch,
					 struct pd_ages ages,
					 struct pd_part parts[PD_SKETCH_FRAMES])
{
	/* Arithmetic, since a branch on the frame would be a coin toss. */
	u32 older = ages.young >= sketch->newer->len;
	u32 start = sketch->newer->len + older * sketch->frame_len;

	if (ages.young == ages.old)
		return 0;
	parts[0] = (struct pd_part){
		.frame = &sketch->frames[(sketch->newer != sketch->frames) ^
					 older],
		.from = start - min(ages.old, start),
		.to = start - ages.young,
	};
	if (ages.old <= start)
		return 1;
	parts[1] = (struct pd_part){
		.frame = sketch->older,
		.from = sketch->frame_len - (ages.old - start),
		.to = sketch->frame_len,
	};
	return 2;
}

static __always_inline void pd_ages_count(const struct pd_sketch *sketch,
					  struct pd_ages ages,
					  const struct pd_flow *flow, u32 hash,
					  struct pd_count *count)
{
	struct pd_part parts[PD_SKETCH_FRAMES];
	u32 len = pd_ages_split(sketch, ages, parts);

	*count = (struct pd_count){};
	for (u32 i = 0; i < len; i++)
		pd_part_count(&parts[i], flow, hash, count);
}

static __always_inline void pd_extent_count(const struct pd_sketch *sketch,
					    const struct pd_extent *extent,
					    const struct pd_flow *flow,
					    u32 hash, struct pd_count *count)
{
	pd_ages_count(sketch, extent->outer, flow, hash, count);
	if (extent->inner.young != extent->outer.young ||
	    extent->inner.old != extent->outer.old) {
		struct pd_count inner;

		pd_ages_count(sketch, extent->inner, flow, hash, &inner);
		count->low = inner.low;
		count->estimate = (count->estimate + inner.estimate) / 2;
	}
	count->high = min_t(u64, count->high, extent->most);
	count->estimate =
		clamp_t(u64, count->estimate, count->low, count->high);
}

void pd_sketch_reach(const struct pd_sketch *sketch, struct pd_reach *reach)
{
	const struct pd_times *times = &sketch->times;

	reach->total = pd_sketch_total(sketch);
	reach->packets = min_t(u64, reach->total, sketch->window);
	reach->complete = reach->total <= sketch->window;
	reach->newest = pd_times_newest(times);
	if (times->forgot)
		reach->oldest = min(times->forgotten, U64_MAX - 1) + 1;
	else if (reach->total)
		reach->oldest = min(times->closed.first, times->open.first);
	else
		reach->oldest = 0;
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

/* Heaviest first. Ties go by flow, so that no order depends on the hash key. */
static int pd_top_compare(const void *left, const void *right)
{
	const struct pd_top_item *a = left, *b = right;

	if (a->count.estimate != b->count.estimate)
		return a->count.estimate > b->count.estimate ? -1 : 1;
	return memcmp(&a->flow, &b->flow, sizeof(a->flow));
}

static void pd_top_push(struct pd_top *top, const struct pd_top_item *item)
{
	u32 i = top->len++;

	for (; i && pd_top_compare(item, &top->items[(i - 1) / 2]) > 0;
	     i = (i - 1) / 2)
		top->items[i] = top->items[(i - 1) / 2];
	top->items[i] = *item;
}

static void pd_top_replace(struct pd_top *top, const struct pd_top_item *item)
{
	struct pd_top_item *items = top->items;
	u32 i = 0;

	for (u32 child = 1; child < top->len; child = 2 * i + 1) {
		if (child + 1 < top->len &&
		    pd_top_compare(&items[child + 1], &items[child]) > 0)
			child++;
		if (pd_top_compare(&items[child], item) < 0)
			break;
		items[i] = items[child];
		i = child;
	}
	items[i] = *item;
}

/* The items are a heap, lightest on top. One that drops out raises the floor. */
static void pd_top_offer(struct pd_top *top, const struct pd_top_item *item)
{
	if (top->len < top->capacity) {
		pd_top_push(top, item);
	} else if (top->len && pd_top_compare(item, top->items) < 0) {
		top->floor = max(top->floor, top->items->count.high);
		pd_top_replace(top, item);
	} else {
		top->floor = max(top->floor, item->count.high);
	}
}

static void pd_top_of_totals(const struct pd_sketch *sketch, struct pd_top *top)
{
	u64 total = pd_sketch_total(sketch) - sketch->totals.since;

	top->packets = (struct pd_count){ total, total, total };
	top->floor = pd_totals_floor(&sketch->totals);
	for (u32 i = 1; i <= sketch->totals.used; i++) {
		struct pd_top_item item = {
			.flow = sketch->totals.entries[i].flow,
			.count = pd_totals_range(&sketch->totals, i),
			.hash = sketch->totals.origins[i].hash,
		};

		if (item.count.high)
			pd_top_offer(top, &item);
	}
}

static void pd_top_of_latest(const struct pd_latest *latest,
			     const struct pd_span *span, struct pd_top *top)
{
	u32 sum = pd_latest_tally(latest, span);

	top->packets = (struct pd_count){ sum, sum, sum };
	for (u32 age = 0; age < latest->len; age++) {
		const struct pd_latest_packet *packet =
			pd_latest_packet(latest, age);
		struct pd_top_item item = {
			.flow = packet->flow,
			.count = { packet->tally, packet->tally,
				   packet->tally },
			.hash = packet->hash,
		};

		if (packet->tally)
			pd_top_offer(top, &item);
	}
}

/*
 * Offers the flows that are pinned in @part and overflowed in the span. One
 * that is pinned in @other too is offered when @part is the @first of the two.
 */
static void pd_top_of_part(const struct pd_part *part,
			   const struct pd_part *other, bool first,
			   struct pd_top *top)
{
	const struct pd_saving *saving = &part->frame->saving;
	const struct pd_saving_counter *counter;

	for (u32 i = 0; (counter = pd_saving_pinned(saving, i)); i++) {
		const struct pd_saving_counter *twin = NULL;
		struct pd_top_item item = {};
		u32 most = 0;

		if (other)
			twin = pd_saving_find(&other->frame->saving,
					      &counter->flow, counter->hash,
					      &most);
		if (twin && !first)
			continue;

		pd_part_collect(part, counter, &item.count);
		if (twin)
			pd_part_collect(other, twin, &item.count);
		else
			item.count.high += most;
		if (!item.count.low) {
			top->floor = max(top->floor, item.count.high);
			continue;
		}
		item.flow = counter->flow;
		item.hash = counter->hash;
		pd_top_offer(top, &item);
	}
}

static void pd_top_of_frames(const struct pd_sketch *sketch,
			     const struct pd_span *span, struct pd_top *top)
{
	struct pd_part parts[PD_SKETCH_FRAMES];
	struct pd_extent extent;
	u32 len;

	pd_span_locate(sketch, span, &extent);
	len = pd_ages_split(sketch, extent.outer, parts);
	top->packets.low = extent.least;
	top->packets.high = extent.most;
	top->packets.estimate = (top->packets.low + top->packets.high) / 2;

	/* A flow with no pinned counter; there is none until totals fill. */
	if (pd_totals_full(&sketch->totals))
		top->floor = (u64)len * (sketch->times.step - 1);
	for (u32 i = 0; i < len; i++)
		pd_part_tally(&parts[i]);
	for (u32 i = 0; i < len; i++)
		pd_top_of_part(&parts[i], len > 1 ? &parts[!i] : NULL, !i, top);
	top->floor = min_t(u64, top->floor, extent.most);

	/* Give the chosen flows the same ranges as pd_sketch_freq() would. */
	for (u32 i = 0; i < top->len; i++) {
		struct pd_top_item *item = &top->items[i];

		pd_extent_count(sketch, &extent, &item->flow, item->hash,
				&item->count);
	}
}

int pd_sketch_top(const struct pd_sketch *sketch, const struct pd_span *span,
		  struct pd_top *top)
{
	int err = span->kind == PD_SPAN_ALL ? 0 : pd_span_check(sketch, span);

	top->len = 0;
	top->floor = 0;
	if (err)
		return err;

	if (span->kind == PD_SPAN_ALL)
		pd_top_of_totals(sketch, top);
	else if (pd_latest_covers(&sketch->latest, span,
				  pd_sketch_total(sketch)))
		pd_top_of_latest(&sketch->latest, span, top);
	else
		pd_top_of_frames(sketch, span, top);
	if (top->len)
		sort(top->items, top->len, sizeof(*top->items), pd_top_compare,
		     NULL);
	return 0;
}
