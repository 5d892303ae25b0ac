// SPDX-License-Identifier: GPL-2.0
#include <linux/string.h>

#include "loss_history.h"

#define BATCH_FLOWS 1024

void pd_loss_history_init(struct pd_loss_history *history,
			  struct pd_arena *arena,
			  const struct pd_history_params *params)
{
	history->epoch = params->epoch;
	pd_tiers_init_steps(&history->steps, arena, params->depth,
			    sizeof(struct pd_loss_step));
	for (u32 tier = 0; tier < ARRAY_SIZE(history->causes); tier++) {
		struct pd_cause_ring *ring = &history->causes[tier];

		ring->size = PD_CAUSE_ROWS * params->depth;
		ring->rows =
			pd_arena_take(arena, ring->size, sizeof(*ring->rows));
		ring->buckets =
			pd_arena_take(arena, PD_CAUSE_BUCKETS, sizeof(u32));
	}
	pd_stream_init(&history->lost, arena, params, BATCH_FLOWS, true);
	pd_stream_init(&history->elsewhere, arena, params, BATCH_FLOWS, false);
}

static void seek(struct pd_loss_history *history, u64 time)
{
	u64 second = pd_grid_second(time, history->epoch);

	history->start = second * NSEC_PER_SEC - history->epoch;
	for (u32 tier = 0; tier < ARRAY_SIZE(history->open); tier++) {
		history->numbers[tier] = pd_tier_number(tier, second);
		history->open[tier] =
			pd_tiers_open(&history->steps, tier, second);
	}
}

/* Rows add up, so it does no harm if a collision makes a second like the first. */
static void count_cause(struct pd_cause_ring *ring,
			const struct pd_cause_row *like)
{
	u32 hash = like->cause + like->source * 251 + like->missing * 509 +
		   like->elsewhere * 1021 + like->number * 2053;
	u32 *bucket = &ring->buckets[hash % PD_CAUSE_BUCKETS];
	struct pd_cause_row *row = &ring->rows[*bucket];

	if (memcmp(row, like, offsetof(struct pd_cause_row, count))) {
		*bucket = ring->head;
		row = &ring->rows[ring->head];
		ring->head = (ring->head + 1) % ring->size;
		if (ring->len < ring->size)
			ring->len++;
		else
			ring->oldest =
				max_t(u64, ring->oldest, row->number + 1ULL);
		*row = *like;
		return;
	}
	row->count += like->count;
	row->bytes += like->bytes;
	pd_period_join(&row->when, &like->when);
}

static void count_step(struct pd_loss_step *step,
		       const struct pd_cause_row *row, enum pd_kind kind,
		       u64 scale)
{
	step->bytes += row->bytes;
	if (!(row->missing & ~row->elsewhere)) {
		step->elsewhere += row->count;
		return;
	}
	step->lost += row->count;
	step->lost_bytes += row->bytes;
	step->weight += row->count * scale;
	step->variance += row->count * scale * (scale - 1);
	step->kinds[kind] += row->count;
}

/* Add up in @row the losses before @end, while they are of one second. */
static const struct pd_loss *sum_second(struct pd_loss_history *history,
					struct pd_cause_row *row,
					const struct pd_loss *loss,
					const struct pd_loss *end)
{
	struct pd_period when = PD_PERIOD_EMPTY;
	const struct pd_loss *first = loss;
	u64 bytes = 0;

	if (!history->open[PD_TIER_HOUR] ||
	    loss->time - history->start >= NSEC_PER_SEC)
		seek(history, loss->time);
	do {
		bytes += loss->len;
		pd_period_add(&when, loss->time);
	} while (++loss < end && loss->time - history->start < NSEC_PER_SEC);
	row->count = loss - first;
	row->bytes = bytes;
	row->when = when;
	return loss;
}

static void add_flows(struct pd_loss_history *history,
		      const struct pd_loss *losses, u32 count,
		      const struct pd_interfaces *interfaces)
{
	struct pd_loss_facts facts = { .source = losses->source,
				       .cause = losses->cause };
	bool lost = pd_loss_is_lost(losses);

	if (interfaces)
		facts.interfaces = *interfaces;
	for (const struct pd_loss *loss = losses; loss < losses + count;
	     loss++) {
		facts.when = (struct pd_period){ loss->time, loss->time };
		facts.bytes = loss->len;
		pd_stream_add(lost ? &history->lost : &history->elsewhere,
			      &loss->flow, loss->flow_hash, loss->time,
			      lost ? &facts : NULL);
	}
}

void pd_loss_history_add(struct pd_loss_history *history,
			 const struct pd_loss *losses, u32 count,
			 enum pd_kind kind,
			 const struct pd_interfaces *interfaces, u32 scale)
{
	struct pd_cause_row row = {
		.cause = losses->cause,
		.source = losses->source,
		.missing = losses->missing,
		.elsewhere = losses->elsewhere,
		.last = losses->last,
	};

	for (const struct pd_loss *at = losses; at < losses + count;) {
		at = sum_second(history, &row, at, losses + count);
		for (u32 tier = 0; tier < ARRAY_SIZE(history->open); tier++) {
			if (!history->open[tier])
				continue;
			row.number = history->numbers[tier];
			count_cause(&history->causes[tier], &row);
			if (row.last)
				count_step(history->open[tier], &row, kind,
					   scale);
		}
	}
	if (row.last)
		add_flows(history, losses, count, interfaces);
}

void pd_loss_step_add(struct pd_loss_step *sum, const struct pd_loss_step *part)
{
	for (size_t i = 0; i < sizeof(*sum) / sizeof(u64); i++)
		((u64 *)sum)[i] += ((const u64 *)part)[i];
}
