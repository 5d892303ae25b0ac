// SPDX-License-Identifier: GPL-2.0
#include <linux/log2.h>
#include <linux/prefetch.h>

#include "leftover.h"
#include "util/sort.h"

#define MOST_CANDIDATES 64

/* The agents know the keys, but not this, so they cannot pile them up. */
static u32 home_of(const struct leftovers *set, u64 key)
{
	return mix64(key ^ (uintptr_t)set->index) & set->mask;
}

static u32 *index_of(const struct leftovers *set, u64 key)
{
	u32 at = home_of(set, key);

	while (set->index[at] && set->at[set->index[at] - 1].key != key)
		at = (at + 1) & set->mask;
	return &set->index[at];
}

static struct leftover *find(struct leftovers *set, u64 key)
{
	u32 *index = index_of(set, key);

	if (!*index) {
		set->at[set->count].key = key;
		*index = ++set->count;
	}
	return &set->at[*index - 1];
}

void leftovers_init(struct leftovers *set, const struct leftovers *kept,
		    u32 sources, size_t more)
{
	size_t room = kept->count + more + 1;

	*set = (struct leftovers){ .sources = sources };
	set->at = xcalloc(room, sizeof(*set->at));
	set->mask = roundup_pow_of_two(2 * room) - 1;
	set->index = xcalloc(set->mask + 1UL, sizeof(*set->index));
	for (size_t i = 0; i < kept->count; i++)
		*find(set, kept->at[i].key) = kept->at[i];
}

void leftovers_uninit(struct leftovers *set)
{
	free(set->at);
	free(set->index);
	free(set->wanted);
	*set = (struct leftovers){};
}

bool leftovers_have(const struct leftovers *set, u64 key)
{
	return *index_of(set, key);
}

void leftovers_find_all(struct leftovers *set, const u64 *keys, size_t count,
			struct leftover **entries)
{
	for (size_t i = 0; i < count; i++)
		prefetch(&set->index[home_of(set, keys[i])]);
	for (size_t i = 0; i < count; i++)
		prefetch(
			&set->at[(set->index[home_of(set, keys[i])] ?: 1) - 1]);
	for (size_t i = 0; i < count; i++)
		entries[i] = find(set, keys[i]);
}

/* They add up to 0 over all sources, and over no others. */
static u64 weight(const struct leftovers *set, u32 source)
{
	u64 first = 0;

	if (source)
		return mix64(source);
	for (u32 s = 1; s < set->sources; s++)
		first -= mix64(s);
	return first;
}

static void describe(struct leftover *entry, const struct copy *copy)
{
	entry->digest = *copy->digest;
	entry->flow = *copy->flow;
	entry->source = copy->source;
}

/* A copy that left says most, and a datagram is known by its first fragment. */
static u32 worth(const struct digest *d)
{
	return 2 * !(d->flags & DIGEST_FRAGMENT && d->frag_off) +
	       !!(d->flags & DIGEST_OUT);
}

void leftovers_add(struct leftovers *set, struct leftover *entry,
		   const struct copy *copy)
{
	const struct digest *d = copy->digest;

	if (!entry->present || worth(d) >= worth(&entry->digest))
		describe(entry, copy);
	entry->balance += weight(set, copy->source) * (mix64(d->core) | 1);
	entry->present |= BIT(copy->source);
	entry->latest = max(entry->latest, d->time);
}

void leftovers_add_probe(struct leftovers *set, const struct copy *copy)
{
	struct leftover *entry = &set->at[set->count++];

	describe(entry, copy);
	entry->balance = 1;
	entry->probe = true;
}

void leftovers_wanted(const struct leftovers *set, u32 source,
		      struct prefixes *wanted)
{
	for (size_t i = 0; i < set->count; i++)
		if (set->at[i].balance && set->at[i].source != source)
			*APPEND(wanted->at, wanted->count) =
				digest_prefix(&set->at[i].digest);
}

static u64 identity(const struct digest *d)
{
	return (u64)digest_prefix(d) << 16 |
	       (d->flags & DIGEST_TCP ? 0 : d->ipid);
}

static int identity_order(const void *left, const void *right)
{
	const struct wanted *a = left, *b = right;

	return COMPARE(a->identity, b->identity);
}

static size_t first_from(const struct leftovers *set, u64 wanted)
{
	size_t low = 0, high = set->num_wanted;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (set->wanted[middle].identity < wanted)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/*
 * Another host may well send the same bytes, so copies in different flows need
 * the evidence that core/match/translation.c asks for.
 */
static bool is_same_packet(const struct leftover *entry,
			   const struct copy *found, bool alone)
{
	const struct digest *a = &entry->digest, *b = found->digest;
	const struct pd_flow *x = &entry->flow, *y = found->flow;
	const u32 known = DIGEST_SHARED | DIGEST_ANSWERED;
	bool same_src = !memcmp(x->src, y->src, sizeof(x->src));
	bool same_dst = !memcmp(x->dst, y->dst, sizeof(x->dst));

	if (entry->source == found->source ||
	    (a->core != b->core && !((a->flags | b->flags) & DIGEST_FRAGMENT)))
		return false;
	if (pd_flow_equal(x, y) || a->flags & DIGEST_TCP ||
	    (a->flags ^ b->flags) & DIGEST_WRAPPED)
		return true;
	/* Two hosts that send to one server, or hear from it, share nothing. */
	if (a->ipid != b->ipid ||
	    (a->ttl == b->ttl && !((a->flags ^ b->flags) & DIGEST_OUT)))
		return false;
	/* @found came just before its flow was known to be the other's. */
	if (a->flags & known && b->flags & known)
		return true;
	/* Its flow has been arriving under another name than this. */
	if (a->flags & known && !(a->ipid && alone))
		return false;
	return same_src || same_dst ||
	       (a->ipid && (x->sport == y->sport || x->dport == y->dport));
}

static struct leftover *search(const struct leftovers *set, u64 from,
			       const struct copy *found, bool alone)
{
	size_t at = first_from(set, from);
	size_t end = min(at + MOST_CANDIDATES, set->num_wanted);

	for (; at < end && set->wanted[at].identity >> 16 == from >> 16; at++)
		if (is_same_packet(set->wanted[at].entry, found, alone))
			return set->wanted[at].entry;
	return NULL;
}

struct leftover *leftovers_explain(struct leftovers *set,
				   const struct copy *found, bool alone)
{
	u64 wanted = identity(found->digest);

	if (!set->wanted) {
		set->wanted = xcalloc(set->count, sizeof(*set->wanted));
		for (size_t i = 0; i < set->count; i++)
			if (set->at[i].balance)
				set->wanted[set->num_wanted++] =
					(struct wanted){
						identity(&set->at[i].digest),
						&set->at[i]
					};
		SORT(set->wanted, set->num_wanted, identity_order);
	}
	/* Within one flow, the ID may have been altered. */
	return search(set, wanted, found, alone) ?:
		       search(set, wanted & ~0xffffULL, found, alone);
}

void leftovers_keep(struct leftovers *set, u64 since)
{
	size_t kept = 0;

	for (size_t i = 0; i < set->count; i++) {
		struct leftover *entry = &set->at[i];

		if (entry->balance && !entry->probe && entry->latest >= since)
			set->at[kept++] = *entry;
	}
	set->count = kept;
	set->at = xcheck(realloc(set->at, (kept + 1) * sizeof(*set->at)));
	free(set->index);
	free(set->wanted);
	set->index = NULL;
	set->wanted = NULL;
}

void leftovers_carried(const struct leftovers *set, struct prefixes *carried)
{
	for (size_t i = 0; i < set->count; i++)
		*APPEND(carried->at, carried->count) =
			key_prefix(set->at[i].key);
}
