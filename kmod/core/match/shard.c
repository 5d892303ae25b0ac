// SPDX-License-Identifier: GPL-2.0
#include <asm/barrier.h>

#include "shard.h"

void pd_shard_unlock(struct pd_shard *shard)
{
	u64 oldest = U64_MAX, floor;

	if (!list_empty(&shard->age))
		oldest = list_first_entry(&shard->age, struct pd_entry, age)
				 ->slot_time;
	floor = pd_disorder_floor(&shard->disorder, oldest);
	if (unlikely(shard->num_unlogged)) {
		oldest = shard->unlogged_time;
		floor = 0;
	}
	WRITE_ONCE(shard->floor, floor);
	WRITE_ONCE(shard->used, shard->entries.used + shard->num_unlogged);
	WRITE_ONCE(shard->waiting, shard->waiter_head - shard->waiter_tail);
	/* Pairs with next_due(), which may then call a watermark settled. */
	smp_store_release(&shard->oldest, oldest);
	pd_lock_release(shard->lock);
}

static struct pd_node *make_node(struct pd_shard *shard, u64 fp)
{
	struct pd_node *node = pd_pool_get(&shard->nodes);

	if (unlikely(!node))
		return NULL;
	node->slot.fp = fp;
	node->present = 0;
	node->edge_credits = 0;
	node->marks = (struct pd_marks){};
	if (likely(pd_table_insert(shard->table, &node->slot)))
		return node;
	pd_pool_put(&shard->nodes, node);
	return NULL;
}

struct pd_entry *pd_shard_insert(const struct pd_set *set,
				 struct pd_shard *shard, struct pd_node **node,
				 const struct pd_record *rec, u64 slot_time)
{
	struct pd_entry *entry = pd_pool_get(&shard->entries);
	struct pd_entry **newest;

	if (unlikely(!entry))
		return NULL;
	if (!*node)
		*node = make_node(shard, rec->fp);
	if (unlikely(!*node)) {
		pd_pool_put(&shard->entries, entry);
		return NULL;
	}
	pd_set_copy_record(set, &entry->rec, rec);
	pd_shard_enqueue(shard, entry, slot_time);
	list_add_tail(&entry->chain,
		      pd_shard_chain(set, shard, rec, rec->source));

	newest = &(*node)->newest[rec->source];
	entry->next = entry;
	if ((*node)->present & BIT(rec->source))
		swap(entry->next, (*newest)->next);
	*newest = entry;
	(*node)->present |= BIT(rec->source);
	return entry;
}

bool pd_shard_remove(struct pd_shard *shard, struct pd_node *node,
		     struct pd_entry *entry)
{
	u32 source = entry->rec.source;
	struct pd_entry *before = node->newest[source];

	if (unlikely(before->next != entry))
		before = pd_shard_bookmark(shard, node, source) ?: before;
	while (before->next != entry)
		before = before->next;
	before->next = entry->next;
	if (before == entry)
		node->present &= ~BIT(source);
	else if (node->newest[source] == entry)
		node->newest[source] = before;
	list_del(&entry->age);
	list_del(&entry->chain);
	pd_pool_put(&shard->entries, entry);
	if (node->present)
		return true;
	pd_table_remove(shard->table, &node->slot);
	pd_pool_put(&shard->nodes, node);
	return false;
}

/*
 * In a flood that is dropped in part, each search goes on from the last. Floods that
 * share a cursor start anew each time, and so must not go far.
 */
struct pd_entry *pd_shard_undropped(struct pd_shard *shard,
				    const struct pd_node *node, u32 source)
{
	struct pd_cursor *last =
		&shard->cursors[(node->slot.fp + source) % PD_BOOKMARKS];
	struct pd_entry *entry = pd_node_oldest(node, source);
	u32 steps = PD_MAX_STEPS;

	if (!pd_record_is_dropped(&entry->rec))
		return entry;
	if (last->entry && last->entry->age.next &&
	    last->entry->slot_time == last->slot_time) {
		if (pd_node_has(node, source, last->entry))
			entry = last->entry;
		else
			steps = PD_MAX_CANDIDATES;
	}
	for (; entry && steps; steps--) {
		*last = (struct pd_cursor){ entry, entry->slot_time };
		if (!pd_record_is_dropped(&entry->rec))
			return entry;
		entry = pd_node_after(node, entry);
	}
	return NULL;
}
