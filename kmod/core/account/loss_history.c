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
			const struct pd_cause_row *like,
			const struct pd_loss *loss)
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
	}
	row->count++;
	row->bytes += loss->len;
	pd_period_add(&row->when, loss->time);
}

static void count_step(struct pd_loss_step *step, const struct pd_loss *loss,
		       enum pd_kind kind, u64 scale)
{
	step->bytes += loss->len;
	if (!pd_loss_is_lost(loss)) {
		step->elsewhere++;
		return;
	}
	step->lost++;
	step->lost_bytes += loss->len;
	step->weight += scale;
	step->variance += scale * (scale - 1);
	step->kinds[kind]++;
}

void pd_loss_history_add(struct pd_loss_history *history,
			 const struct pd_loss *loss, enum pd_kind kind,
			 const struct pd_interfaces *interfaces, u32 scale)
{
	struct pd_cause_row row = {
		.cause = loss->cause,
		.source = loss->source,
		.missing = loss->missing,
		.elsewhere = loss->elsewhere,
		.last = loss->last,
		.when = PD_PERIOD_EMPTY,
	};
	struct pd_loss_facts facts = {
		.when = { loss->time, loss->time },
		.bytes = loss->len,
		.source = loss->source,
		.cause = loss->cause,
	};
	bool lost = pd_loss_is_lost(loss);

	if (!history->open[PD_TIER_HOUR] ||
	    loss->time - history->start >= NSEC_PER_SEC)
		seek(history, loss->time);
	for (u32 tier = 0; tier < ARRAY_SIZE(history->open); tier++) {
		if (!history->open[tier])
			continue;
		row.number = history->numbers[tier];
		count_cause(&history->causes[tier], &row, loss);
		if (loss->last)
			count_step(history->open[tier], loss, kind, scale);
	}
	if (!loss->last)
		return;
	if (interfaces)
		facts.interfaces = *interfaces;
	pd_stream_add(lost ? &history->lost : &history->elsewhere, &loss->flow,
		      loss->flow_hash, loss->time, lost ? &facts : NULL);
}

void pd_loss_step_add(struct pd_loss_step *sum, const struct pd_loss_step *part)
{
	for (size_t i = 0; i < sizeof(*sum) / sizeof(u64); i++)
		((u64 *)sum)[i] += ((const u64 *)part)[i];
}
