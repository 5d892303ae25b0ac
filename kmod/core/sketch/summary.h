/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The heaviest keys of a period, in the mergeable form of Misra and Gries's
 * summary. Exact counts are added a batch at a time, and the @capacity keys with
 * the highest upper bounds stay. Raising the floor by one takes a packet from
 * more than @capacity keys, so no range is wider than 1 / (@capacity + 1) of
 * all that was counted. A key that was never put out stays exact.
 */
#ifndef _PD_SUMMARY_SKETCH_H
#define _PD_SUMMARY_SKETCH_H

#include "arena.h"
#include "core/packet/flow.h"
#include "times.h"

#define PD_IFNAME_SIZE 16

/* A struct pd_transit by name, which outlasts the interfaces. "" is unknown. */
struct pd_interfaces {
	char in[PD_IFNAME_SIZE];
	char out[PD_IFNAME_SIZE];
};

/* What is kept of lost packets beside their number. */
struct pd_loss_facts {
	struct pd_period when;
	u64 bytes;
	struct pd_interfaces interfaces; /* these two are of the latest */
	u8 source;
	bool mixed; /* there were other causes too */
	u32 cause; /* an id */
};

struct pd_summary_entry {
	struct pd_flow key;
	u64 low, high;
	struct pd_loss_facts facts[]; /* one, in a summary of losses */
};

struct pd_summary {
	u64 packets;
	u64 at_start; /* those of them at the period's very first instant */
	struct pd_period when;
	u64 floor; /* the most that a key without an entry can have */
	u64 rest; /* what was counted, and is in no entry's @low */
	u32 len;
	u32 stride;
	u8 entries[] __aligned(8);
};

/* Exact counts by key, on their way into summaries. A key is known by its id. */
struct pd_counts {
	const struct pd_hash_key *hash_key;
	u32 len, mask;
	u16 *index; /* rows plus one */
	u64 *ids, *counts;
	u16 *origins; /* for @recall */
	u8 *marks; /* the last merge that found the row in its summary */
	struct pd_loss_facts *facts; /* or NULL */
	u64 sum;

	/* The rows that are heavy enough to enter a summary. */
	u32 num_heavy;
	u16 *heavy;
	u64 *weights;
	u8 merges;

	void (*recall)(const struct pd_counts *counts, u16 origin,
		       struct pd_flow *key);
};

static inline size_t pd_summary_stride(bool facts)
{
	return sizeof(struct pd_summary_entry) +
	       facts * sizeof(struct pd_loss_facts);
}

static inline struct pd_summary_entry *
pd_summary_at(const struct pd_summary *summary, u32 i)
{
	return (void *)(summary->entries + (size_t)i * summary->stride);
}

/* @to and @from stand for @had and @count packets. */
void pd_loss_facts_add(struct pd_loss_facts *to, u64 had,
		       const struct pd_loss_facts *from, u64 count);

/* For up to @rows keys, and summaries of up to @capacity. */
void pd_counts_init(struct pd_counts *counts, struct pd_arena *arena, u32 rows,
		    u32 capacity, bool facts);

/* In this order: once, for up to @rows keys, once, and for each summary. */
void pd_counts_clear(struct pd_counts *counts, u32 rows);
void pd_counts_add(struct pd_counts *counts, const struct pd_flow *key,
		   u16 origin, u64 count, const struct pd_loss_facts *facts);
void pd_counts_finish(struct pd_counts *counts, u32 capacity);
void pd_summary_merge(struct pd_summary *summary, u32 capacity,
		      struct pd_counts *counts);

#endif
