// SPDX-License-Identifier: GPL-2.0
#include "totals.h"

void pd_totals_init(struct pd_totals *totals, struct pd_arena *arena)
{
	totals->buckets = pd_arena_take(arena, PD_TOTALS_BUCKETS, sizeof(u16));
	totals->entries = pd_arena_take(arena, PD_TOTALS_FLOWS + 1,
					sizeof(*totals->entries));
	totals->origins = pd_arena_take(arena, PD_TOTALS_FLOWS + 1,
					sizeof(*totals->origins));
	totals->cells = pd_arena_take(arena, PD_TOTALS_CELLS, sizeof(u64));
}

static u64 pd_totals_high(const struct pd_totals *totals, u32 i)
{
	return totals->entries[i].count + totals->origins[i].prior;
}

static void pd_totals_evict(struct pd_totals *totals, u32 i)
{
	u32 hash = totals->origins[i].hash;
	u16 *link = pd_totals_bucket(totals, hash);
	u64 *cell = pd_totals_cell(totals, hash);

	while (*link != i)
		link = &totals->entries[*link].next;
	*link = totals->entries[i].next;
	*cell = max(*cell, pd_totals_high(totals, i));
}

/*
 * Each packet challenges one entry, in turn. That takes constant time, and a
 * flow that is heavy enough to matter soon meets a lighter one.
 */
void pd_totals_admit(struct pd_totals *totals, const struct pd_flow *flow,
		     u32 hash)
{
	u16 *bucket = pd_totals_bucket(totals, hash);
	u64 *cell = pd_totals_cell(totals, hash);
	u64 prior = *cell;
	u32 i;

	if (totals->used < PD_TOTALS_FLOWS) {
		i = ++totals->used;
	} else {
		i = totals->hand % PD_TOTALS_FLOWS + 1;
		totals->hand = i;
		if (pd_totals_high(totals, i) > prior) {
			++*cell;
			return;
		}
		pd_totals_evict(totals, i);
	}
	totals->entries[i] =
		(struct pd_total){ .flow = *flow, .count = 1, .next = *bucket };
	totals->origins[i] =
		(struct pd_total_origin){ .prior = prior, .hash = hash };
	*bucket = i;
}

static struct pd_count pd_totals_range(const struct pd_totals *totals, u32 i)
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

void pd_totals_item(const struct pd_totals *totals, u32 i,
		    struct pd_top_item *item)
{
	item->flow = totals->entries[i].flow;
	item->hash = totals->origins[i].hash;
	item->count = pd_totals_range(totals, i);
}

u64 pd_totals_floor(const struct pd_totals *totals)
{
	u64 floor = 0;

	for (u32 i = 0; i < PD_TOTALS_CELLS; i++)
		floor = max(floor, totals->cells[i]);
	return floor;
}
