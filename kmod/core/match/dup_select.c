// SPDX-License-Identifier: GPL-2.0
#include "dup_select.h"

/* The oldest entry on @source within max_delay of both @from and @to. */
static struct pd_entry *oldest_in_reach(const struct pd_set *set,
					struct pd_node *node, u32 source,
					u64 from, u64 to)
{
	struct pd_shard *shard =
		&set->shards[pd_set_shard_of(set, node->slot.fp)];
	struct pd_entry *entry = pd_shard_bookmark(shard, node, source);
	u64 earliest = to - min(to, set->max_delay);

	if (!entry || entry->slot_time >= earliest)
		entry = pd_node_oldest(node, source);
	for (u32 i = 0; entry; entry = pd_node_after(node, entry)) {
		if (entry->slot_time >= earliest &&
		    pd_set_in_reach(set, entry->slot_time, from))
			return entry;
		if (entry->slot_time < earliest && i >= PD_MAX_CANDIDATES)
			shard->bookmarks[node->slot.fp % PD_BOOKMARKS] = entry;
		if (++i == PD_MAX_STEPS) {
			node->marks.blind |= BIT(source);
			break;
		}
	}
	return NULL;
}

/*
 * How badly @rec fits as the partner of @anchor. The last resort is a copy that
 * the kernel dropped, or a pair of which only one came while packets counted.
 */
u64 pd_dup_select_cost(const struct pd_set *set, const struct pd_record *anchor,
		       const struct pd_record *rec, bool *fits)
{
	u64 cost = min(pd_paths_misfit(&set->paths, anchor, rec, fits),
		       U64_MAX >> 2);

	if (!anchor->packets == !rec->packets && !pd_record_is_dropped(rec))
		return cost;
	*fits = false;
	return cost + (U64_MAX >> 1);
}

/* Choose the record for @source, from its chosen entry onwards. */
static void choose_record(const struct pd_set *set, const struct pd_node *node,
			  const struct pd_entry *anchor, u32 source,
			  struct pd_dup_select *sel)
{
	struct pd_entry *entry = sel->entries[source];
	struct pd_entry *best = entry;
	u64 least = U64_MAX;
	bool best_fits = false;

	for (u32 i = 0; entry && i < PD_MAX_CANDIDATES; i++) {
		bool fits;
		u64 cost = pd_dup_select_cost(set, &anchor->rec, &entry->rec,
					      &fits);

		if (cost < least &&
		    pd_set_in_reach(set, entry->slot_time, anchor->slot_time)) {
			best = entry;
			best_fits = fits;
			least = cost;
		}
		entry = pd_node_after(node, entry);
	}
	if (entry && !best_fits) {
		best = sel->entries[source];
		sel->guessed = true;
	} else if (!best_fits) {
		sel->fits = false;
	}
	sel->records[source] = best;
}

/* Start with @entry, and add the oldest entry in its reach on each source. */
void pd_dup_select_entries(const struct pd_set *set, struct pd_node *node,
			   struct pd_entry *entry, struct pd_dup_select *sel)
{
	u32 own = entry->rec.source;

	*sel = (struct pd_dup_select){ .present = BIT(own), .fits = true };
	sel->entries[own] = entry;
	sel->records[own] = entry;
	pd_for_each_source(s, node->present & ~BIT(own)) {
		sel->entries[s] = oldest_in_reach(
			set, node, s, entry->slot_time, entry->slot_time);
		if (sel->entries[s])
			sel->present |= BIT(s);
	}
}

void pd_dup_select_records(const struct pd_set *set, const struct pd_node *node,
			   struct pd_entry *anchor, struct pd_dup_select *sel)
{
	sel->records[anchor->rec.source] = anchor;
	pd_for_each_source(s, sel->present & ~BIT(anchor->rec.source))
		choose_record(set, node, anchor, s, sel);
}

/* Choose older entries for as long as all stay within reach of each other. */
void pd_dup_select_older(const struct pd_set *set, struct pd_node *node,
			 struct pd_dup_select *sel)
{
	bool moved = true;

	/* A round goes back a delay or so, and a file's batch can span many. */
	for (u32 rounds = set->params.grow ? PD_BATCH : 4; moved && rounds;
	     rounds--) {
		moved = false;
		pd_for_each_source(s, sel->present) {
			u64 from = U64_MAX, to = 0;
			struct pd_entry *older;

			pd_for_each_source(k, sel->present & ~BIT(s)) {
				from = min(from, sel->entries[k]->slot_time);
				to = max(to, sel->entries[k]->slot_time);
			}
			older = oldest_in_reach(set, node, s, from, to);
			if (older &&
			    older->slot_time < sel->entries[s]->slot_time) {
				sel->entries[s] = older;
				moved = true;
			}
		}
	}
}

/*
 * The record on @source that best fits @entry's, and how many could. Records
 * that belong together may have moved to entries far apart.
 */
static struct pd_entry *best_partner(const struct pd_set *set,
				     const struct pd_node *node,
				     const struct pd_entry *entry, u32 source,
				     u32 *count)
{
	struct pd_entry *other = pd_node_oldest(node, source), *best = NULL;
	u64 least = U64_MAX;

	*count = 0;
	for (u32 i = 0; other && i < PD_MAX_CANDIDATES; i++) {
		bool fits;
		u64 cost = pd_dup_select_cost(set, &entry->rec, &other->rec,
					      &fits);

		if (pd_set_in_reach(set, other->slot_time, entry->slot_time) ||
		    pd_set_in_reach(set, other->rec.time, entry->rec.time)) {
			++*count;
			if (cost < least) {
				least = cost;
				best = other;
			}
		}
		other = pd_node_after(node, other);
	}
	return best;
}

/*
 * With three sources or more, a packet can expire while several have it. It takes
 * along the copies whose own best partner is @entry. For each pair's count to be
 * exact, it also takes one from every source that has as many copies as those.
 */
void pd_dup_select_companions(const struct pd_set *set,
			      const struct pd_node *node,
			      struct pd_entry *entry, struct pd_dup_select *sel)
{
	u32 own = entry->rec.source;
	u32 copies[PD_MAX_SOURCES] = {};
	u32 fewest, unused;

	best_partner(set, node, entry, own, &fewest);
	pd_for_each_source(s, node->present & ~BIT(own)) {
		struct pd_entry *best =
			best_partner(set, node, entry, s, &copies[s]);

		sel->records[s] = best ?: sel->entries[s];
		sel->entries[s] = sel->entries[s] ?: best;
		if (best &&
		    best_partner(set, node, best, own, &unused) == entry)
			fewest = min(fewest, copies[s]);
	}
	pd_for_each_source(s, node->present & ~BIT(own)) {
		if (copies[s] && copies[s] < fewest)
			sel->present &= ~BIT(s);
		else if (sel->entries[s])
			sel->present |= BIT(s);
	}
}
