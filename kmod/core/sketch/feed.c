// SPDX-License-Identifier: GPL-2.0
/*
 * Adding packets. A flow with an entry in the totals gets a spare counter at
 * its first packet of each frame, and the entry remembers the key, so that one
 * look-up serves both. Other flows go through the filter and Space Saving.
 */
#include <linux/bitops.h>
#include <linux/prefetch.h>

#include "feed.h"
#include "state.h"

static void pd_feed_end_block(struct pd_sketch *sketch)
{
	pd_totals_set_bar(&sketch->totals, pd_sketch_total(sketch));
	pd_times_end_block(&sketch->times);
	pd_reduction_end_block(sketch->newer);
	if (sketch->newer->len == sketch->frame_len) {
		swap(sketch->newer, sketch->older);
		pd_reduction_clear(sketch->newer);
		sketch->frame_number++;
	}
}

/* Moves past @count packets, which must not cross the end of a block. */
static __always_inline void pd_feed_advance(struct pd_sketch *sketch, u32 count)
{
	sketch->position += count;
	sketch->newer->len += count;
	sketch->times.open_len += count;
	if (sketch->times.open_len == sketch->times.step)
		pd_feed_end_block(sketch);
}

static u32 pd_feed_filtered(struct pd_reduction *frame,
			    const struct pd_flow *flow, u32 hash, u32 offset)
{
	if (pd_saving_absorb(&frame->saving, hash))
		return PD_NO_KEY;
	return pd_reduction_add(frame, flow, hash, offset);
}

/*
 * A flow that evicted another in this frame may have had packets in it before,
 * so it gets no spare. Each entry therefore takes at most one in a frame.
 */
static void pd_feed_keyless(struct pd_sketch *sketch, struct pd_total *total,
			    u32 hash, u32 offset)
{
	const struct pd_total_origin *origin =
		&sketch->totals.origins[total - sketch->totals.entries];

	total->count++;
	if (origin->frame == sketch->frame_number)
		total->key = pd_feed_filtered(sketch->newer, &total->flow, hash,
					      offset);
	else
		total->key = pd_reduction_add_first(sketch->newer, &total->flow,
						    hash, offset);
	if (total->key != PD_NO_KEY)
		total->frame = sketch->frame_number;
}

static void pd_feed_stranger(struct pd_sketch *sketch,
			     const struct pd_flow *flow, u32 hash, u32 offset)
{
	struct pd_totals *totals = &sketch->totals;
	bool evicts = pd_totals_full(totals);
	u32 i = pd_totals_challenge(totals, hash);

	if (!i) {
		pd_feed_filtered(sketch->newer, flow, hash, offset);
		return;
	}
	/* The evicted flow must still find its counter. */
	if (totals->entries[i].frame == sketch->frame_number)
		pd_saving_open(&sketch->newer->saving, totals->origins[i].hash);
	pd_totals_admit(totals, i, flow, hash);
	totals->origins[i].frame = evicts ? sketch->frame_number : 0;
	pd_feed_keyless(sketch, &totals->entries[i], hash, offset);
}

/* Counts the packet that lies @i past the frame's length. */
static noinline void pd_feed_any(struct pd_sketch *sketch,
				 const struct pd_flow *flow, u32 hash, u32 i)
{
	struct pd_total *total = pd_totals_find(&sketch->totals, flow, hash);
	u32 offset = sketch->newer->len + i;

	if (!total) {
		pd_feed_stranger(sketch, flow, hash, offset);
	} else if (total->frame != sketch->frame_number) {
		pd_feed_keyless(sketch, total, hash, offset);
	} else {
		total->count++;
		pd_reduction_add_key(sketch->newer, total->key, offset);
	}
}

/* What the common case needs, in a form that can stay in registers. */
struct pd_feed {
	struct pd_totals totals;
	u64 frame_number;
	u32 *left;
};

static __always_inline struct pd_feed pd_feed_of(const struct pd_sketch *sketch)
{
	return (struct pd_feed){ sketch->totals, sketch->frame_number,
				 sketch->newer->left };
}

/* The common case: the flow heads its bucket, has a key, and won't overflow. */
static __always_inline bool pd_feed_quick(const struct pd_feed *feed,
					  const struct pd_flow *flow, u32 hash)
{
	struct pd_total *total =
		&feed->totals
			 .entries[pd_totals_bucket(&feed->totals, hash)->head];
	u32 left;

	if (unlikely(!pd_flow_is(&total->flow, flow) ||
		     total->frame != feed->frame_number))
		return false;
	left = feed->left[total->key] - 1;
	if (unlikely(!left))
		return false;
	feed->left[total->key] = left;
	total->count++;
	return true;
}

void pd_sketch_add(struct pd_sketch *sketch, const struct pd_flow *flow,
		   u32 hash, u64 time)
{
	const struct pd_feed feed = pd_feed_of(sketch);

	if (pd_latest_afford(&sketch->latest, 1, time))
		pd_latest_add(&sketch->latest, flow, hash, time,
			      pd_times_newest(&sketch->times));
	pd_period_add(&sketch->times.open, time);
	if (!pd_feed_quick(&feed, flow, hash))
		pd_feed_any(sketch, flow, hash, 0);
	pd_feed_advance(sketch, 1);
}

static noinline void pd_feed_run(struct pd_sketch *sketch,
				 const struct pd_record *const *records,
				 u32 count)
{
	struct pd_period period = sketch->times.open;
	const struct pd_feed feed = pd_feed_of(sketch);

	for (size_t i = 0; i < count; i++) {
		const struct pd_record *record = records[i];

		pd_period_add(&period, record->time);
		if (!pd_feed_quick(&feed, &record->flow, record->flow_hash))
			pd_feed_any(sketch, &record->flow, record->flow_hash,
				    i);
	}
	sketch->times.open = period;
}

/* Takes in the times, and returns a bit for each record that may have an entry. */
static noinline unsigned long
pd_feed_sort(struct pd_sketch *sketch, const struct pd_record *const *records,
	     u32 count)
{
	struct pd_period period = sketch->times.open;
	const struct pd_totals totals = sketch->totals;
	unsigned long known = 0;

	for (size_t i = count; i--;) {
		u32 hash = records[i]->flow_hash;
		struct pd_totals_bucket bucket =
			*pd_totals_bucket(&totals, hash);

		prefetch(&totals.entries[bucket.head]);
		pd_period_add(&period, records[i]->time);
		known = 2 * known + (bucket.marks >> pd_totals_mark(hash) & 1);
	}
	sketch->times.open = period;
	return known;
}

/* Counts those of @strangers that only raise cells, and returns the rest. */
static noinline unsigned long
pd_feed_absorb(struct pd_sketch *sketch, const struct pd_record *const *records,
	       unsigned long strangers)
{
	struct pd_saving saving = sketch->newer->saving;
	const struct pd_totals totals = sketch->totals;
	unsigned long rest = 0;

	for (; strangers; strangers &= strangers - 1) {
		u32 hash = records[__ffs(strangers)]->flow_hash;
		u64 *cell = pd_totals_cell(&totals, hash);

		if (likely(*cell < totals.bar &&
			   pd_saving_absorb(&saving, hash)))
			++*cell;
		else
			rest |= strangers & -strangers;
	}
	return rest;
}

/*
 * With more flows than entries, no branch predictor can tell which packet has
 * one, so take each kind in a loop of its own. Packets of one flow stay in
 * order, and so do all that can overflow.
 */
static noinline void pd_feed_mixed_run(struct pd_sketch *sketch,
				       const struct pd_record *const *records,
				       u32 count)
{
	unsigned long all = ~0UL >> (BITS_PER_LONG - count);
	unsigned long rest = pd_feed_sort(sketch, records, count);
	const struct pd_feed feed = pd_feed_of(sketch);

	rest |= pd_feed_absorb(sketch, records, all & ~rest);
	for (; rest; rest &= rest - 1) {
		const struct pd_record *record = records[__ffs(rest)];

		if (!pd_feed_quick(&feed, &record->flow, record->flow_hash))
			pd_feed_any(sketch, &record->flow, record->flow_hash,
				    __ffs(rest));
	}
}

struct pd_period pd_sketch_add_batch(struct pd_sketch *sketch,
				     const struct pd_record *const *records,
				     unsigned int count)
{
	struct pd_times *times = &sketch->times;
	struct pd_period when = PD_PERIOD_EMPTY;

	if (count &&
	    pd_latest_afford(&sketch->latest, count, records[count - 1]->time))
		for (u32 i = 0; i < count; i++)
			pd_latest_add(&sketch->latest, &records[i]->flow,
				      records[i]->flow_hash, records[i]->time,
				      pd_times_newest(times));

	while (count) {
		u32 run = min(count, times->step - times->open_len);
		struct pd_period before = times->open;

		times->open = PD_PERIOD_EMPTY;
		if (pd_totals_full(&sketch->totals)) {
			run = min_t(u32, run, BITS_PER_LONG);
			pd_feed_mixed_run(sketch, records, run);
		} else {
			pd_feed_run(sketch, records, run);
		}
		pd_period_join(&when, &times->open);
		pd_period_join(&times->open, &before);
		pd_feed_advance(sketch, run);
		records += run;
		count -= run;
	}
	return when;
}

void pd_sketch_reset(struct pd_sketch *sketch)
{
	pd_totals_reset(&sketch->totals, pd_sketch_total(sketch));
}
