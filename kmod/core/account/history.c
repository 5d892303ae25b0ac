// SPDX-License-Identifier: GPL-2.0
#include <linux/string.h>

#include "history.h"

/* The sources share this many flows in their batches. */
#define BATCH_FLOWS 24576
#define MOST_GROUPS 64

/* A table is a tier of a part. Those of summaries go on by stream and grouping. */
#define TABLES ((PD_PART_SUMMARY + PD_STREAMS * PD_GROUPINGS) * PD_TIERS)

/* These two return the size. @mem is zeroed, or NULL to learn only that. */
static u64 lay_out_losses(struct pd_history *history, void *mem)
{
	struct pd_arena arena = { mem };

	memset(&history->losses, 0, sizeof(history->losses));
	pd_loss_history_init(&history->losses, &arena, &history->params);
	return arena.used;
}

static u64 lay_out(struct pd_history *history, void *mem)
{
	const struct pd_history_params *params = &history->params;
	u32 batch = BATCH_FLOWS / max(params->sources, 2U);
	struct pd_arena arena = { mem };

	/* Many sources need the room for their summaries. */
	if (params->sources > 4)
		batch /= 3;
	pd_timeline_init(&history->timeline, &arena, params);
	for (u32 s = 0; s < params->sources; s++)
		pd_stream_init(&history->sources[s], &arena, params, batch,
			       false);
	return arena.used;
}

static bool fits(struct pd_history *history)
{
	return history->params.depth > 1 ||
	       sizeof(*history) + sizeof(struct pd_recorder) +
			       lay_out(history, NULL) +
			       lay_out_losses(history, NULL) <=
		       PD_HISTORY_SIZE;
}

bool pd_history_forget_losses(struct pd_history *history)
{
	pd_free(history->loss_mem);
	history->loss_mem = pd_alloc(lay_out_losses(history, NULL));
	lay_out_losses(history, history->loss_mem);
	return history->loss_mem;
}

struct pd_history *pd_history_create(const struct pd_history_params *params)
{
	struct pd_history *history = pd_alloc(sizeof(*history));

	if (!history)
		return NULL;
	history->params = *params;
	history->params.groups = MOST_GROUPS;
	while (history->params.groups > 1 && !fits(history))
		history->params.groups--;
	history->mem = pd_alloc(lay_out(history, NULL));
	lay_out(history, history->mem);
	history->timeline.lock = pd_lock_create(PD_LOCK_TIMELINE);
	if (history->mem && history->timeline.lock &&
	    pd_history_forget_losses(history))
		return history;
	pd_history_destroy(history);
	return NULL;
}

void pd_history_destroy(struct pd_history *history)
{
	if (!history)
		return;
	pd_lock_destroy(history->timeline.lock);
	pd_free(history->loss_mem);
	pd_free(history->mem);
	pd_free(history);
}

struct pd_stream *pd_history_stream(struct pd_history *history, u32 stream)
{
	if (stream == PD_STREAM_LOST)
		return &history->losses.lost;
	if (stream == PD_STREAM_ELSEWHERE)
		return &history->losses.elsewhere;
	return stream < history->params.sources ? &history->sources[stream] :
						  NULL;
}

size_t pd_history_item_size(const struct pd_history *history)
{
	return max(pd_stream_summary_size(&history->params),
		   sizeof(struct pd_slow_list) +
			   PD_MOST_SLOW * sizeof(struct pd_slow_flow));
}

/* Rows are of the same periods as steps. */
static const struct pd_tiers *tiers_of(struct pd_history *history,
				       const struct pd_history_item *item)
{
	switch (item->part) {
	case PD_PART_STEP:
		return &history->timeline.steps;
	case PD_PART_SLOWEST:
		return &history->timeline.slowest;
	case PD_PART_SUMMARY:
		return &pd_history_stream(history, item->stream)
				->summaries[item->by];
	default:
		return &history->losses.steps;
	}
}

static u64 start_of(const struct pd_history *history,
		    const struct pd_history_query *query, enum pd_tier tier,
		    u64 number)
{
	return number * pd_tier_ns(tier) - history->params.epoch + query->wall;
}

/* The second of the grid that has @time, which is taken back to now. */
static u64 second_of(const struct pd_history *history,
		     const struct pd_history_query *query, u64 time)
{
	time -= min(time, query->wall);
	return pd_grid_second(min(time, query->now), history->params.epoch);
}

void pd_history_reach(struct pd_history *history,
		      const struct pd_history_query *query,
		      struct pd_history_reach *reach)
{
	u64 now = pd_grid_second(query->now, history->params.epoch);
	u64 today = start_of(history, query, PD_TIER_DAY,
			     pd_tier_number(PD_TIER_DAY, now) + 1);

	reach->phase = today - div64_u64(today, pd_tier_ns(PD_TIER_DAY)) *
				       pd_tier_ns(PD_TIER_DAY);
	for (u32 i = 0; i < PD_PARTS * PD_TIERS; i++) {
		struct pd_history_item item = { i / PD_TIERS, i % PD_TIERS };
		const struct pd_tiers *tiers = tiers_of(history, &item);
		u64 *oldest = &reach->oldest[item.part][item.tier], number;

		*oldest = U64_MAX;
		if (!tiers->tier[item.tier].len || item.tier == PD_TIER_ALL)
			continue;
		number = pd_tiers_oldest(tiers, item.tier, now);
		if (item.part == PD_PART_CAUSE_ROW)
			number = max(number,
				     history->losses.causes[item.tier].oldest);
		/* The wall clock may have been set back to near the epoch. */
		*oldest = max_t(s64, 0,
				start_of(history, query, item.tier, number));
	}
}

bool pd_history_seek(struct pd_history *history,
		     struct pd_history_reader *reader)
{
	const struct pd_history_query *query = &reader->query;
	struct pd_history_item *item = &reader->item;

	for (; reader->table < TABLES; reader->table++) {
		u32 part = reader->table / PD_TIERS;

		item->tier = reader->table % PD_TIERS;
		item->part = min_t(u32, part, PD_PART_SUMMARY);
		item->by = (part - item->part) % PD_GROUPINGS;
		item->stream = part < PD_PART_SUMMARY ?
				       PD_STREAM_LOST :
				       (part - item->part) / PD_GROUPINGS;
		if (item->stream >= history->params.sources &&
		    item->stream < PD_STREAM_LOST)
			continue;
		if (tiers_of(history, item)->tier[item->tier].len &&
		    query->parts & BIT(item->part) &&
		    query->tiers & BIT(item->tier) &&
		    (item->part != PD_PART_SUMMARY ||
		     (query->streams & BIT(item->stream) &&
		      query->groupings & BIT(item->by))))
			return true;
	}
	return false;
}

static void shift_period(struct pd_period *period, u64 wall)
{
	period->first += wall;
	period->last += wall;
}

static size_t copy_summary(struct pd_summary *to, const struct pd_summary *from,
			   bool losses, u64 wall)
{
	size_t size = sizeof(*from) + (size_t)from->len * from->stride;

	memcpy(to, from, size);
	shift_period(&to->when, wall);
	for (u32 i = 0; losses && i < to->len; i++)
		shift_period(&pd_summary_at(to, i)->facts->when, wall);
	return size;
}

static bool copy_period(struct pd_history *history,
			struct pd_history_reader *reader, u64 number)
{
	struct pd_history_item *item = &reader->item;
	const void *held;

	if (item->part == PD_PART_STEP) {
		reader->size = sizeof(*item->step);
		return pd_timeline_step(&history->timeline, item->tier, number,
					item->step);
	}
	if (item->part == PD_PART_SLOWEST) {
		if (!pd_timeline_slowest(&history->timeline, item->tier, number,
					 item->slowest))
			return false;
		reader->size =
			sizeof(*item->slowest) +
			item->slowest->len * sizeof(*item->slowest->flows);
		return true;
	}
	held = pd_tiers_find(tiers_of(history, item), item->tier, number);
	if (held && item->part == PD_PART_SUMMARY) {
		reader->size = copy_summary(item->summary, held,
					    item->stream == PD_STREAM_LOST,
					    reader->query.wall);
	} else if (held) {
		reader->size = sizeof(*item->loss);
		memcpy(item->loss, held, reader->size);
	}
	return held;
}

bool pd_history_read(struct pd_history *history,
		     struct pd_history_reader *reader)
{
	const struct pd_history_query *query = &reader->query;
	struct pd_history_item *item = &reader->item;
	enum pd_tier tier = item->tier;
	u64 first =
		pd_tier_number(tier, second_of(history, query, query->from));
	u64 last = pd_tier_number(tier, second_of(history, query, query->to));
	u64 oldest = pd_tiers_oldest(tiers_of(history, item), tier,
				     second_of(history, query, U64_MAX));
	u64 at = reader->at++, number = max(first, oldest) + at;

	if (item->part == PD_PART_CAUSE_ROW &&
	    at < history->losses.causes[tier].len) {
		*item->row = history->losses.causes[tier].rows[at];
		shift_period(&item->row->when, query->wall);
		reader->size = sizeof(*item->row);
		number = item->row->number;
		item->start = start_of(history, query, tier, number);
		return number >= first && number <= last;
	}
	if (item->part == PD_PART_CAUSE_ROW || number > last) {
		reader->table++;
		reader->at = 0;
		return false;
	}
	item->start = start_of(history, query, tier, number);
	return copy_period(history, reader, number);
}
