// SPDX-License-Identifier: GPL-2.0
#include <linux/bitops.h>
#include <linux/string.h>

#include "totals.h"

void pd_totals_init(struct pd_totals *totals, struct pd_arena *arena,
		    u32 blocks)
{
	u32 flows = blocks < PD_TOTALS_MAX_FLOWS ? PD_TOTALS_MIN_FLOWS :
						   PD_TOTALS_MAX_FLOWS;

	totals->capacity = flows;
	totals->bucket_mask = 4 * flows - 1;
	totals->cell_mask = 2 * flows - 1;
	totals->buckets = pd_arena_take(arena, totals->bucket_mask + 1,
					sizeof(*totals->buckets));
	totals->cells =
		pd_arena_take(arena, totals->cell_mask + 1, sizeof(u64));
	totals->entries =
		pd_arena_take(arena, flows + 1, sizeof(*totals->entries));
	totals->origins =
		pd_arena_take(arena, flows + 1, sizeof(*totals->origins));
}

static u64 pd_totals_high(const struct pd_totals *totals, u32 i)
{
	return totals->entries[i].count + totals->origins[i].prior;
}

static void pd_totals_evict(struct pd_totals *totals, u32 i)
{
	u32 hash = totals->origins[i].hash;
	struct pd_totals_bucket *bucket = pd_totals_bucket(totals, hash);
	u64 *cell = pd_totals_cell(totals, hash);
	u16 *link = &bucket->head;

	while (*link != i)
		link = &totals->entries[*link].next;
	*link = totals->entries[i].next;

	bucket->marks = 0;
	for (u32 j = bucket->head; j; j = totals->entries[j].next)
		bucket->marks |= BIT(pd_totals_mark(totals->origins[j].hash));
	*cell = max(*cell, pd_totals_high(totals, i));
}

/*
 * Each packet challenges one entry, in turn. That takes constant time, and a
 * flow that is heavy enough to matter soon meets a lighter one.
 */
u32 pd_totals_challenge(struct pd_totals *totals, u32 hash)
{
	u64 *cell = pd_totals_cell(totals, hash);

	if (!pd_totals_full(totals))
		return totals->used + 1;
	if (*cell >= totals->bar) {
		totals->hand = (totals->hand & (totals->capacity - 1)) + 1;
		if (pd_totals_high(totals, totals->hand) <= *cell)
			return totals->hand;
	}
	++*cell;
	return 0;
}

void pd_totals_admit(struct pd_totals *totals, u32 i,
		     const struct pd_flow *flow, u32 hash)
{
	struct pd_totals_bucket *bucket = pd_totals_bucket(totals, hash);
	u16 *link = &bucket->head;
	u64 prior = *pd_totals_cell(totals, hash);

	if (i > totals->used)
		totals->used = i;
	else
		pd_totals_evict(totals, i);
	totals->entries[i] = (struct pd_total){ .flow = *flow };
	totals->origins[i] =
		(struct pd_total_origin){ .prior = prior, .hash = hash };

	/* At the tail, since the flows that came first tend to be heavier. */
	while (*link)
		link = &totals->entries[*link].next;
	*link = i;
	bucket->marks |= BIT(pd_totals_mark(hash));
}

void pd_totals_reset(struct pd_totals *totals, u64 packets)
{
	for (u32 i = 1; i <= totals->used; i++) {
		totals->entries[i].count = 0;
		totals->origins[i].prior = 0;
	}
	memset(totals->cells, 0, (totals->cell_mask + 1) * sizeof(u64));
	totals->since = packets;
	totals->bar = 0;
}

struct pd_count pd_totals_range(const struct pd_totals *totals, u32 i)
{
	u64 low = totals->entries[i].count, high = pd_totals_high(totals, i);

	return (struct pd_count){ low, low + (high - low) / 2, high };
}

void pd_totals_count(const struct pd_totals *totals, const struct pd_flow *flow,
		     u32 hash, struct pd_count *count)
{
	const struct pd_total *entry = pd_totals_find(totals, flow, hash);

	if (entry)
		*count = pd_totals_range(totals, entry - totals->entries);
	else
		*count = (struct pd_count){ 0, 0,
					    *pd_totals_cell(totals, hash) };
}

u64 pd_totals_floor(const struct pd_totals *totals)
{
	u64 floor = 0;

	for (u32 i = 0; i <= totals->cell_mask; i++)
		floor = max(floor, totals->cells[i]);
	return floor;
}
