// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "report/history.h"
#include "report/report.h"

struct history *history_create(void)
{
	struct history *history = xcalloc(1, sizeof(*history));

	memset(history->reach.oldest, 0xff, sizeof(history->reach.oldest));
	return history;
}

void history_destroy(struct history *history)
{
	if (!history)
		return;
	for (size_t i = 0; i < history->len; i++)
		free(history->items[i].data);
	free(history->items);
	free(history->causes);
	free(history->gaps);
	free(history);
}

struct pd_history_item *history_add(struct history *history,
				    const struct pd_history_item *item,
				    size_t size)
{
	struct pd_history_item *copy = APPEND(history->items, history->len);

	*copy = *item;
	copy->data = xcalloc(1, size);
	return copy;
}

struct history *history_copy(struct pd_history *from, u64 first, u64 last)
{
	struct history *history = history_create();
	struct pd_period span = { first, last };
	struct pd_history_reader reader = {
		.query = { .to = U64_MAX,
			   .parts = U32_MAX,
			   .tiers = U32_MAX,
			   .streams = U32_MAX,
			   .groupings = U32_MAX },
		.item.data = xcalloc(1, pd_history_item_size(from)),
	};

	for (u32 i = 0; i < PD_STREAMS; i++) {
		struct pd_stream *stream = pd_history_stream(from, i);
		const struct pd_summary *all;

		if (!stream)
			continue;
		pd_stream_flush(stream);
		all = pd_tiers_find(&stream->summaries[PD_BY_SRC], PD_TIER_ALL,
				    0);
		if (all)
			pd_period_join(&span, &all->when);
	}
	span.first = min(span.first, span.last);
	reader.query.from = span.first;
	reader.query.now = span.last;
	history->reach.from = span.first;
	history->reach.until = span.last + 1;
	pd_history_reach(from, &reader.query, &history->reach);
	while (pd_history_seek(from, &reader)) {
		if (pd_history_read(from, &reader))
			memcpy(history_add(history, &reader.item, reader.size)
				       ->data,
			       reader.item.data, reader.size);
	}
	free(reader.item.data);
	return history;
}

void history_forget_delays(struct history *history)
{
	for (size_t i = 0; i < history->len; i++) {
		const struct pd_history_item *item = &history->items[i];

		if (item->part == PD_PART_STEP)
			memset(item->step->delays, 0,
			       sizeof(item->step->delays));
		else if (item->part == PD_PART_SLOWEST)
			item->slowest->len = 0;
	}
}

u64 history_floor(const struct history *history, u64 time, enum pd_tier tier)
{
	u64 unit = pd_tier_ns(tier);
	u64 into = (time % unit + unit - history->reach.phase % unit) % unit;

	return time - min(time, into);
}

static enum pd_tier coarsest(enum pd_part part)
{
	return part < PD_PART_SLOWEST ? PD_TIER_HOUR : PD_TIER_DAY;
}

enum pd_tier history_tier(const struct history *history, enum pd_part part,
			  u64 from, u64 time)
{
	enum pd_tier tier = coarsest(part);

	from = max(from, history->reach.from);
	while (tier && max(history_floor(history, time, tier), from) >=
			       history->reach.oldest[part][tier - 1])
		tier--;
	return tier;
}

bool history_uses(const struct history *history,
		  const struct pd_history_item *item, enum pd_part part,
		  const struct pd_span *span)
{
	if (item->part != part)
		return false;
	if (span->kind == PD_SPAN_ALL || item->tier == PD_TIER_ALL)
		return span->kind == PD_SPAN_ALL && item->tier == PD_TIER_ALL;
	return item->start <= span->to &&
	       item->start + pd_tier_ns(item->tier) > span->from &&
	       history_tier(history, part, span->from, item->start) ==
		       item->tier;
}

double history_clip(const struct history *history, struct pd_span *span)
{
	const struct pd_history_reach *reach = &history->reach;
	u64 oldest = reach->oldest[PD_PART_STEP][PD_TIER_HOUR];
	double asked = (double)(span->to - span->from) + 1;
	u64 from = max(span->from, reach->from), to, known;

	if (oldest != U64_MAX)
		from = max(from, oldest);
	if (from > span->to || from >= reach->until)
		return 0;
	to = min(span->to, reach->until - 1);
	known = to - from + 1;
	span->from = from;
	span->to = to;
	for (size_t i = 0; i < history->num_gaps; i++) {
		const struct pd_period *gap = &history->gaps[i];

		if (gap->first > to || gap->last < from)
			continue;
		if (gap->first <= from && gap->last >= to)
			return 0;
		known -= min(known,
			     min(gap->last, to) - max(gap->first, from) + 1);
	}
	return (double)known / asked;
}

void history_align(const struct history *history, enum pd_part part,
		   struct pd_span *span)
{
	u64 last = span->to - (span->to > span->from &&
			       span->to != history->reach.until - 1);
	enum pd_tier tier = history_tier(history, part, span->from, span->from);

	span->from = history_floor(history, span->from, tier);
	tier = history_tier(history, part, span->from, last);
	span->to = history_floor(history, last, tier) + pd_tier_ns(tier) - 1;
}

void totals_add(struct totals *totals, const struct history *history,
		const struct pd_history_item *item, const struct pd_span *span)
{
	if (history_uses(history, item, PD_PART_STEP, span))
		pd_step_add(&totals->step, item->step);
	else if (history_uses(history, item, PD_PART_LOSS_STEP, span))
		pd_loss_step_add(&totals->loss, item->loss);
}

void history_total(const struct history *history, const struct pd_span *span,
		   struct totals *totals)
{
	*totals = (struct totals){};
	for (size_t i = 0; i < history->len; i++)
		totals_add(totals, history, &history->items[i], span);
}

u64 totals_count(const struct totals *totals, enum pd_counter verdict)
{
	u64 sum = 0;

	for (u32 s = 0; s < PD_MAX_SOURCES; s++)
		sum += totals->step.count[s][verdict];
	return sum;
}

const struct report_cause *history_cause(const struct history *history, u32 id)
{
	for (size_t i = 0; i < history->num_causes; i++)
		if (history->causes[i].id == id)
			return &history->causes[i];
	return NULL;
}
