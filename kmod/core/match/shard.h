/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One shard of the set, under one lock. A node stands for a fingerprint, and
 * lists its pending copies by source: an entry each, oldest first.
 */
#ifndef _PD_SHARD_H
#define _PD_SHARD_H

#include <linux/cache.h>
#include <linux/list.h>
#include <linux/prefetch.h>

#include "disorder.h"
#include "pool.h"
#include "state.h"

#define PD_BOOKMARKS 16
#define PD_FATES 512

/* Bounds on the work for one record among a flood of identical ones. */
#define PD_MAX_CANDIDATES 64
#define PD_MAX_STEPS 2048

/* With fewer entries in use, a shard stays in the cache. */
#define PD_SHARD_CACHED 256

struct pd_entry {
	struct list_head age;
	struct list_head chain; /* see pd_shard_chain() */
	/* The next newer copy on its source; the newest's is the oldest. */
	struct pd_entry *next;
	/* When it pairs and expires. @rec may be older: see dup_select.h. */
	u64 slot_time;
	struct pd_record rec; /* with PD_REC_FATE, a drop gave it its cause */
};

struct pd_node {
	struct pd_slot slot;
	struct pd_marks marks;
	u8 present; /* mask of the sources that have a copy */
	u16 edge_credits; /* see pairing.c */
	struct pd_entry *newest[];
};

/* A record with a partner that fits badly, to be paired if none better comes. */
struct pd_waiter {
	u64 fp;
	u64 time;
	u64 until;
	u8 source;
};

/* A fate event, kept because it may have overtaken its packet. */
struct pd_fate_event {
	u64 fp;
	u64 time;
	struct pd_cause cause; /* its reason is 0 unless it is a drop */
	u32 flow_hash;
	struct pd_transit transit;
	u16 flags;
	u8 ahead;
	u8 excuses;
	u8 source;
	bool awaited; /* without it, its packet could look lost */
	bool given; /* a copy has its cause, so it explains no later one */
};

struct pd_shard {
	struct pd_lock *lock; /* guards all below, and the nodes and entries */
	struct pd_table *table;
	struct pd_pool entries;
	struct pd_pool nodes;
	struct list_head *chains;
	struct list_head age;
	struct pd_disorder disorder; /* of that list */

	/* See unlogged.h. */
	void *unlogged;
	u32 first_unlogged, num_unlogged;
	u64 unlogged_time; /* of the first */

	/* Published on unlocking, for readers that hold no lock. */
	u64 oldest; /* the slot_time that is next to have its verdict */
	u64 floor; /* no slot_time is older */
	u64 waiting_until; /* see pd_set_waiting_until() */
	u32 used;
	u32 waiting;

	/*
	 * By fingerprint, the last copy found too old to pair: a flood of
	 * identical packets goes on from there. It may have been freed since.
	 */
	struct pd_entry *bookmarks[PD_BOOKMARKS];

	/* Likewise, where pd_shard_undropped() ended. */
	struct pd_cursor {
		struct pd_entry *entry;
		u64 slot_time; /* tells it from a later copy in its memory */
	} cursors[PD_BOOKMARKS];

	u32 waiter_head, waiter_tail;
	struct pd_waiter waiters[PD_WAITERS];
	struct pd_fate_event fates[PD_FATES];
} ____cacheline_aligned_in_smp;

static inline void pd_shard_lock(struct pd_shard *shard)
{
	pd_lock_acquire(shard->lock);
}

/* The rest need the lock. */
void pd_shard_unlock(struct pd_shard *shard);

/* Makes *@node if it is NULL. Returns NULL if there is no room. */
struct pd_entry *pd_shard_insert(const struct pd_set *set,
				 struct pd_shard *shard, struct pd_node **node,
				 const struct pd_record *rec, u64 slot_time);

/* Returns false if that was the node's last entry, and the node is gone. */
bool pd_shard_remove(struct pd_shard *shard, struct pd_node *node,
		     struct pd_entry *entry);

/* The oldest copy on @source that was not dropped, or NULL if none is found. */
struct pd_entry *pd_shard_undropped(struct pd_shard *shard,
				    const struct pd_node *node, u32 source);

static __always_inline struct pd_node *pd_shard_find(struct pd_shard *shard,
						     u64 fp)
{
	return (struct pd_node *)pd_table_find(shard->table, fp);
}

/* The entries of @source that may differ from @rec in their variant alone. */
static __always_inline struct list_head *
pd_shard_chain(const struct pd_set *set, const struct pd_shard *shard,
	       const struct pd_record *rec, u32 source)
{
	u32 hash = (u32)pd_record_core(rec) & (set->num_chains - 1);

	return &shard->chains[hash * set->sources + source];
}

static __always_inline void pd_entry_prefetch(const struct pd_entry *entry)
{
	prefetchw(entry);
	prefetch(&entry->rec.flags);
	prefetch(&entry->rec.cookie);
}

static __always_inline struct pd_entry *
pd_node_oldest(const struct pd_node *node, u32 source)
{
	return node->newest[source]->next;
}

/* The next newer copy on its source, or NULL. */
static __always_inline struct pd_entry *
pd_node_after(const struct pd_node *node, const struct pd_entry *entry)
{
	return entry == node->newest[entry->rec.source] ? NULL : entry->next;
}

/* @entry may be NULL, or have been freed. */
static inline bool pd_node_has(const struct pd_node *node, u32 source,
			       const struct pd_entry *entry)
{
	return entry && entry->age.next && entry->rec.fp == node->slot.fp &&
	       entry->rec.source == source;
}

/* The bookmark in the copies that @source has of @node, or NULL. */
static inline struct pd_entry *pd_shard_bookmark(const struct pd_shard *shard,
						 const struct pd_node *node,
						 u32 source)
{
	struct pd_entry *entry = shard->bookmarks[node->slot.fp % PD_BOOKMARKS];

	return pd_node_has(node, source, entry) ? entry : NULL;
}

/* Put @entry, which is in no age list, at the end. */
static __always_inline void
pd_shard_enqueue(struct pd_shard *shard, struct pd_entry *entry, u64 slot_time)
{
	entry->slot_time = slot_time;
	list_add_tail(&entry->age, &shard->age);
	pd_disorder_add(&shard->disorder, slot_time);
}

#endif
