// SPDX-License-Identifier: GPL-2.0
#include <linux/string.h>

#include "timeline.h"

#define PERIOD_SLOW 4

/* A step is stored as its first cells, and then the histograms that it uses. */
static u32 cell_count(u32 sources)
{
	return offsetof(struct pd_step, count) / sizeof(u64) +
	       sources * PD_STEP_COUNTERS;
}

static u32 way_count(u32 sources)
{
	return sources == 2 ? 2 : 1;
}

static u32 slow_capacity(enum pd_tier tier)
{
	return tier == PD_TIER_ALL ? PD_MOST_SLOW : PERIOD_SLOW;
}

static size_t list_size(u32 len)
{
	return sizeof(struct pd_slow_list) + len * sizeof(struct pd_slow_flow);
}

void pd_timeline_init(struct pd_timeline *timeline, struct pd_arena *arena,
		      const struct pd_history_params *params)
{
	u32 sources = params->sources;
	size_t sizes[PD_TIERS];

	timeline->epoch = params->epoch;
	timeline->sources = sources;
	pd_tiers_init_steps(&timeline->steps, arena, params->depth,
			    cell_count(sources) * sizeof(u64) +
				    way_count(sources) *
					    sizeof(struct pd_delays));
	for (u32 tier = 0; tier < PD_TIERS; tier++)
		sizes[tier] = list_size(slow_capacity(tier));
	pd_tiers_init_flows(&timeline->slowest, arena, params->depth, sizes);
}

static void add_cells(u64 *cells, u32 count, struct pd_delays *delays, u32 ways,
		      const struct pd_step *part)
{
	for (u32 i = 0; i < count; i++)
		cells[i] += ((const u64 *)part)[i];
	for (u32 i = 0; i < ways; i++)
		pd_delays_add(&delays[i], &part->delays[i]);
}

void pd_step_add(struct pd_step *sum, const struct pd_step *part)
{
	add_cells((u64 *)sum, cell_count(PD_MAX_SOURCES), sum->delays,
		  ARRAY_SIZE(sum->delays), part);
}

/* The least, since a datagram may be fragments elsewhere. */
u64 pd_step_matched(const struct pd_step *step)
{
	u64 matched = 0;

	for (u32 s = 0; s < PD_MAX_SOURCES; s++) {
		u64 count = step->count[s][PD_CNT_MATCHED];

		if (count && (!matched || count < matched))
			matched = count;
	}
	return matched - min(matched, step->revoked);
}

static void add_step(struct pd_timeline *timeline, u64 second,
		     const struct pd_step *step)
{
	u32 count = cell_count(timeline->sources);

	pd_lock_acquire(timeline->lock);
	for (u32 tier = 0; tier <= PD_TIER_HOUR; tier++) {
		u64 *cells = pd_tiers_open(&timeline->steps, tier, second);

		if (cells)
			add_cells(cells, count, (void *)(cells + count),
				  way_count(timeline->sources), step);
	}
	pd_lock_release(timeline->lock);
}

void pd_timeline_count(struct pd_timeline *timeline, u64 time, u32 source,
		       enum pd_counter verdict, u64 packets)
{
	u64 second = pd_grid_second(time, timeline->epoch);

	if (!packets)
		return;
	pd_lock_acquire(timeline->lock);
	for (u32 tier = 0; tier <= PD_TIER_HOUR; tier++) {
		u64 *cells = pd_tiers_open(&timeline->steps, tier, second);

		if (cells)
			cells[cell_count(source) + verdict] += packets;
	}
	pd_lock_release(timeline->lock);
}

bool pd_timeline_step(struct pd_timeline *timeline, enum pd_tier tier,
		      u64 number, struct pd_step *step)
{
	u32 count = cell_count(timeline->sources);
	const u64 *cells;

	pd_lock_acquire(timeline->lock);
	cells = pd_tiers_find(&timeline->steps, tier, number);
	if (cells) {
		memset(step, 0, sizeof(*step));
		memcpy(step, cells, count * sizeof(*cells));
		memcpy(step->delays, cells + count,
		       way_count(timeline->sources) * sizeof(*step->delays));
	}
	pd_lock_release(timeline->lock);
	return cells;
}

bool pd_timeline_slowest(struct pd_timeline *timeline, enum pd_tier tier,
			 u64 number, struct pd_slow_list *list)
{
	const struct pd_slow_list *held;

	pd_lock_acquire(timeline->lock);
	held = pd_tiers_find(&timeline->slowest, tier, number);
	if (held)
		memcpy(list, held, list_size(held->len));
	pd_lock_release(timeline->lock);
	return held;
}

void pd_timeline_reset(struct pd_timeline *timeline)
{
	pd_lock_acquire(timeline->lock);
	pd_tiers_reset(&timeline->slowest);
	pd_lock_release(timeline->lock);
}

static void flush_slow(struct pd_recorder *recorder)
{
	struct pd_timeline *timeline = recorder->timeline;
	const struct pd_slow_flow *flow;

	for (u32 at = 0; (flow = pd_slow_take(&recorder->slow, &at));) {
		pd_lock_acquire(timeline->lock);
		for (u32 tier = PD_TIER_MINUTE; tier < PD_TIERS; tier++) {
			struct pd_slow_list *list =
				pd_tiers_open(&timeline->slowest, tier,
					      recorder->slow_second);

			if (list)
				pd_slow_list_add(list, slow_capacity(tier),
						 flow);
		}
		pd_lock_release(timeline->lock);
	}
}

static void close_second(struct pd_recorder *recorder, u32 i)
{
	struct pd_step *step = &recorder->open[i];

	if (!recorder->stamps[i])
		return;
	for (u32 way = 0; way < ARRAY_SIZE(step->delays); way++)
		pd_delays_close(&step->delays[way]);
	add_step(recorder->timeline, recorder->stamps[i] - 1, step);
	recorder->stamps[i] = 0;
}

void pd_recorder_seek(struct pd_recorder *recorder, u64 time)
{
	u64 epoch = recorder->timeline->epoch;
	u64 second = pd_grid_second(time, epoch);
	u32 i = (u32)second % PD_OPEN_SECONDS;
	struct pd_step *step = &recorder->open[i];

	recorder->start = second * NSEC_PER_SEC - epoch;
	recorder->step = step;
	if (recorder->stamps[i] == second + 1)
		return;
	close_second(recorder, i);
	recorder->stamps[i] = second + 1;
	memset(step, 0, offsetof(struct pd_step, delays));
	for (u32 way = 0; way < ARRAY_SIZE(step->delays); way++)
		pd_delays_open(&step->delays[way]);

	if (pd_tier_number(PD_TIER_MINUTE, second) >
	    pd_tier_number(PD_TIER_MINUTE, recorder->slow_second)) {
		flush_slow(recorder);
		recorder->slow_second = second;
	}
}

void pd_recorder_flush(struct pd_recorder *recorder)
{
	for (u32 i = 0; i < PD_OPEN_SECONDS; i++)
		close_second(recorder, i);
	flush_slow(recorder);
	recorder->start = PD_NO_SECOND;
}

void pd_recorder_init(struct pd_recorder *recorder,
		      struct pd_timeline *timeline)
{
	recorder->timeline = timeline;
	recorder->step = recorder->open;
	pd_recorder_flush(recorder);
}
