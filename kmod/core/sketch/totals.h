/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Counts since the start, by filtered Space Saving (Homem and Carvalho). The
 * first @capacity flows get an entry and are exact. Later ones share
 * cells, each an upper bound for every flow without an entry that hashes to
 * it, until a cell grows enough to take the place of a lighter entry.
 */
#ifndef _PD_TOTALS_H
#define _PD_TOTALS_H

#include <linux/log2.h>

#include "arena.h"
#include "sketch.h"

/* Fewer entries suit the cache better, and a coarse sketch should be cheap. */
#define PD_TOTALS_MIN_FLOWS 4096
#define PD_TOTALS_MAX_FLOWS 8192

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
	u64 frame; /* the caller's: the one in which it evicted another, or 0 */
	u32 hash;
};

/* Entries count from 1, so that 0 ends a chain. */
struct pd_totals_bucket {
	u16 head;
	u16 marks; /* a bit for each flow in the chain, by its hash */
};

struct pd_totals {
	struct pd_totals_bucket *buckets;
	struct pd_total *entries;
	struct pd_total_origin *origins;
	u64 *cells;
	u64 bar; /* what a cell must reach to compete for an entry */
	u64 since; /* the packets before the last reset */
	u32 bucket_mask, cell_mask;
	u32 used, capacity;
	u32 hand; /* the entry that was last challenged */
};

/* A window of many @blocks gets the greater number of entries. */
void pd_totals_init(struct pd_totals *totals, struct pd_arena *arena,
		    u32 blocks);

/*
 * For a packet of a flow that has no entry: returns the entry to hand to
 * pd_totals_admit(), or 0 having counted the packet in its cell.
 */
u32 pd_totals_challenge(struct pd_totals *totals, u32 hash);
/* Evicts any flow in entry @i, and gives it to this one with a count of 0. */
void pd_totals_admit(struct pd_totals *totals, u32 i,
		     const struct pd_flow *flow, u32 hash);

static inline bool pd_totals_full(const struct pd_totals *totals)
{
	return totals->used == totals->capacity;
}

static __always_inline u32 pd_totals_mark(u32 hash)
{
	return hash >> 28;
}

static __always_inline struct pd_totals_bucket *
pd_totals_bucket(const struct pd_totals *totals, u32 hash)
{
	return &totals->buckets[hash & totals->bucket_mask];
}

static __always_inline u64 *pd_totals_cell(const struct pd_totals *totals,
					   u32 hash)
{
	return &totals->cells[hash & totals->cell_mask];
}

static __always_inline struct pd_total *
pd_totals_find(const struct pd_totals *totals, const struct pd_flow *flow,
	       u32 hash)
{
	for (u32 i = pd_totals_bucket(totals, hash)->head; i;
	     i = totals->entries[i].next)
		if (pd_flow_is(&totals->entries[i].flow, flow))
			return &totals->entries[i];
	return NULL;
}

/* Only a flow above an even share of all @packets is worth an eviction. */
static inline void pd_totals_set_bar(struct pd_totals *totals, u64 packets)
{
	if (pd_totals_full(totals))
		totals->bar = (packets - totals->since) >>
			      ilog2(totals->capacity);
}

/* Count from nothing after @packets. Flows keep their entries. */
void pd_totals_reset(struct pd_totals *totals, u64 packets);

void pd_totals_count(const struct pd_totals *totals, const struct pd_flow *flow,
		     u32 hash, struct pd_count *count);

/* The count of entry @i, from 1 to @totals->used. */
struct pd_count pd_totals_range(const struct pd_totals *totals, u32 i);

/* The most packets that a flow without an entry can have had. */
u64 pd_totals_floor(const struct pd_totals *totals);

#endif
