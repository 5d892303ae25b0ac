/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Counts since the start, by filtered Space Saving (Homem and Carvalho). The
 * first PD_TOTALS_FLOWS flows get an entry and are exact. Later ones share
 * cells, each an upper bound for every flow without an entry that hashes to
 * it, until a cell grows enough to take the place of a lighter entry.
 */
#ifndef _PD_TOTALS_H
#define _PD_TOTALS_H

#include "arena.h"
#include "sketch.h"

#define PD_TOTALS_FLOWS 8192
#define PD_TOTALS_CELLS (2 * PD_TOTALS_FLOWS)
#define PD_TOTALS_BUCKETS (8 * PD_TOTALS_FLOWS)

/* One cache line, and all that a packet of a busy flow has to look up. */
struct pd_total {
	struct pd_flow flow;
	u64 count; /* since it got the entry */
	/* The caller's: the flow's key in frame number @frame, if not 0. */
	u64 frame;
	u32 key;
	u16 next; /* in the bucket */
};

struct pd_total_origin {
	u64 prior; /* the most packets it had before it got the entry */
	u32 hash;
};

/* Entries count from 1, so that 0 ends a chain. */
struct pd_totals {
	u16 *buckets;
	struct pd_total *entries;
	struct pd_total_origin *origins;
	u64 *cells;
	u64 bar; /* what a cell must reach to compete for an entry */
	u32 used;
	u32 hand; /* the entry that was last challenged */
};

void pd_totals_init(struct pd_totals *totals, struct pd_arena *arena);
void pd_totals_admit(struct pd_totals *totals, const struct pd_flow *flow,
		     u32 hash);

static __always_inline u16 *pd_totals_bucket(const struct pd_totals *totals,
					     u32 hash)
{
	return &totals->buckets[hash % PD_TOTALS_BUCKETS];
}

static __always_inline u64 *pd_totals_cell(const struct pd_totals *totals,
					   u32 hash)
{
	return &totals->cells[hash / PD_TOTALS_BUCKETS % PD_TOTALS_CELLS];
}

static __always_inline struct pd_total *
pd_totals_find(const struct pd_totals *totals, const struct pd_flow *flow,
	       u32 hash)
{
	for (u32 i = *pd_totals_bucket(totals, hash); i;
	     i = totals->entries[i].next)
		if (likely(pd_flow_equal(&totals->entries[i].flow, flow)))
			return &totals->entries[i];
	return NULL;
}

/* Adds a packet of a flow that has no entry. */
static __always_inline void pd_totals_miss(struct pd_totals *totals,
					   const struct pd_flow *flow, u32 hash)
{
	u64 *cell = pd_totals_cell(totals, hash);

	if (unlikely(*cell >= totals->bar))
		pd_totals_admit(totals, flow, hash);
	else
		++*cell;
}

/* Only a flow above an even share of all @packets is worth an eviction. */
static inline void pd_totals_set_bar(struct pd_totals *totals, u64 packets)
{
	if (totals->used == PD_TOTALS_FLOWS)
		totals->bar = packets / PD_TOTALS_FLOWS;
}

void pd_totals_count(const struct pd_totals *totals, const struct pd_flow *flow,
		     u32 hash, struct pd_count *count);

/* Entry @i, from 1 to @totals->used. */
void pd_totals_item(const struct pd_totals *totals, u32 i,
		    struct pd_top_item *item);

/* The most packets that a flow without an entry can have had. */
u64 pd_totals_floor(const struct pd_totals *totals);

#endif
