// SPDX-License-Identifier: GPL-2.0
#include <linux/log2.h>
#include <linux/string.h>

#include "summary.h"

void pd_loss_facts_add(struct pd_loss_facts *to, u64 had,
		       const struct pd_loss_facts *from, u64 count)
{
	if (!had) {
		*to = *from;
		return;
	}
	to->bytes += from->bytes;
	to->mixed |= from->mixed || from->cause != to->cause;
	if (count > had)
		to->cause = from->cause;
	if (from->when.last >= to->when.last) {
		to->interfaces = from->interfaces;
		to->source = from->source;
	}
	pd_period_join(&to->when, &from->when);
}

static u32 index_size(u32 rows)
{
	return roundup_pow_of_two(2 * rows + 1);
}

void pd_counts_init(struct pd_counts *counts, struct pd_arena *arena, u32 rows,
		    u32 capacity, bool facts)
{
	counts->index = pd_arena_take(arena, index_size(rows), sizeof(u16));
	counts->ids = pd_arena_take(arena, rows, sizeof(u64));
	counts->counts = pd_arena_take(arena, rows, sizeof(u64));
	counts->origins = pd_arena_take(arena, rows, sizeof(u16));
	counts->marks = pd_arena_take(arena, rows, sizeof(u8));
	counts->heavy = pd_arena_take(arena, 2 * capacity + 1, sizeof(u16));
	counts->weights = pd_arena_take(arena, 3 * capacity + 1, sizeof(u64));
	if (facts)
		counts->facts =
			pd_arena_take(arena, rows, sizeof(*counts->facts));
}

void pd_counts_clear(struct pd_counts *counts, u32 rows)
{
	counts->mask = index_size(rows) - 1;
	memset(counts->index, 0, (counts->mask + 1) * sizeof(*counts->index));
	counts->len = 0;
	counts->sum = 0;
	counts->merges = 0;
}

/* The slot of the index that has @key's row, or is free for it. */
static __always_inline u16 *find(const struct pd_counts *counts,
				 const struct pd_flow *key, u64 *id)
{
	*id = pd_hash_fold(pd_flow_sum(key, counts->hash_key),
			   counts->hash_key);
	for (u32 at = (u32)*id;; at++) {
		u16 *slot = &counts->index[at & counts->mask];

		if (!*slot || counts->ids[*slot - 1] == *id)
			return slot;
	}
}

void pd_counts_add(struct pd_counts *counts, const struct pd_flow *key,
		   u16 origin, u64 count, const struct pd_loss_facts *facts)
{
	u64 id, had = 0;
	u16 *slot = find(counts, key, &id);
	u32 row = *slot - 1;

	if (*slot) {
		had = counts->counts[row];
	} else {
		row = counts->len++;
		*slot = row + 1;
		counts->ids[row] = id;
		counts->origins[row] = origin;
		counts->marks[row] = 0;
	}
	counts->counts[row] = had + count;
	counts->sum += count;
	if (facts)
		pd_loss_facts_add(&counts->facts[row], had, facts, count);
}

static u32 count_above(const u64 *values, u32 len, u64 bar)
{
	u32 count = 0;

	for (u32 i = 0; i < len; i++)
		count += values[i] > bar;
	return count;
}

/*
 * The least bar that at most @most values are above. It is usually small, and
 * then a search by value takes fewer passes than a selection would.
 */
static u64 find_bar(const u64 *values, u32 len, u32 most)
{
	u64 low = 0, high = 1;

	if (len <= most)
		return 0;
	for (; count_above(values, len, high) > most; high = 2 * high + 1)
		low = high + 1;
	while (low < high) {
		u64 middle = low + (high - low) / 2;

		if (count_above(values, len, middle) > most)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Even if a summary holds @capacity of them, one more than that are left. */
void pd_counts_finish(struct pd_counts *counts, u32 capacity)
{
	u32 most = 2 * capacity + 1;
	u64 bar = find_bar(counts->counts, counts->len, most);
	u32 ties = most - count_above(counts->counts, counts->len, bar);

	counts->num_heavy = 0;
	for (u32 row = 0; row < counts->len; row++) {
		u64 count = counts->counts[row];

		if (count < bar || (count == bar && !ties))
			continue;
		ties -= count == bar;
		counts->heavy[counts->num_heavy++] = row;
	}
}

/* Add to the keys that @summary has. Returns how many weights there are. */
static u32 weigh(struct pd_summary *summary, struct pd_counts *counts)
{
	u32 len = 0;

	counts->merges++;
	for (u32 i = 0; i < summary->len; i++) {
		struct pd_summary_entry *entry = pd_summary_at(summary, i);
		u64 id;
		u32 row = *find(counts, &entry->key, &id);

		if (row--) {
			u64 count = counts->counts[row];

			if (counts->facts)
				pd_loss_facts_add(entry->facts, entry->low,
						  &counts->facts[row], count);
			entry->low += count;
			entry->high += count;
			summary->rest -= count;
			counts->marks[row] = counts->merges;
		}
		counts->weights[len++] = entry->high - summary->floor;
	}
	for (u32 i = 0; i < counts->num_heavy; i++) {
		if (counts->marks[counts->heavy[i]] != counts->merges)
			counts->weights[len++] =
				counts->counts[counts->heavy[i]];
	}
	return len;
}

static bool stays(u64 weight, u64 bar, u32 *ties)
{
	if (weight != bar || !*ties)
		return weight > bar;
	--*ties;
	return true;
}

void pd_summary_merge(struct pd_summary *summary, u32 capacity,
		      struct pd_counts *counts)
{
	u32 len, ties, kept = 0;
	u64 bar;

	summary->stride = pd_summary_stride(counts->facts);
	summary->rest += counts->sum;
	len = weigh(summary, counts);
	bar = find_bar(counts->weights, len, capacity);
	ties = capacity - count_above(counts->weights, len, bar);

	for (u32 i = 0; i < summary->len; i++) {
		struct pd_summary_entry *entry = pd_summary_at(summary, i);

		if (!stays(counts->weights[i], bar, &ties))
			summary->rest += entry->low;
		else if (kept++ != i)
			memcpy(pd_summary_at(summary, kept - 1), entry,
			       summary->stride);
	}
	for (u32 i = 0; i < counts->num_heavy; i++) {
		u32 row = counts->heavy[i];
		struct pd_summary_entry *entry;

		if (counts->marks[row] == counts->merges ||
		    !stays(counts->counts[row], bar, &ties))
			continue;
		entry = pd_summary_at(summary, kept++);
		counts->recall(counts, counts->origins[row], &entry->key);
		entry->low = counts->counts[row];
		entry->high = entry->low + summary->floor;
		summary->rest -= entry->low;
		if (counts->facts)
			*entry->facts = counts->facts[row];
	}
	summary->len = kept;
	summary->floor += bar;
}
