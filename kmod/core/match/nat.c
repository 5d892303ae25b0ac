// SPDX-License-Identifier: GPL-2.0
/*
 * A packet that is lost before its translation has no copy with the address
 * that the filter names. Matched packets show what its flow turns into, so the
 * filter is run on that, and the result kept under a hash of the flow.
 *
 * Threads share the table with no lock. An entry is one word, and one that is
 * lost in a race is learnt again.
 */
#include <linux/log2.h>

#include "core/host.h"
#include "core/packet/filter.h"
#include "nat.h"
#include "state.h"

#define MIN_ENTRIES 4096
#define MAX_ENTRIES (1U << 20)
#define WAYS 8
#define SELECTION 3ULL /* the bits of an entry that are not its key */
#define LESSONS 4096
#define RELEARN_SHIFT 28 /* of a time: about four times a second */

struct pd_nat {
	u32 lessons[LESSONS]; /* by flow, the last translation learnt */
	u32 mask;
	u64 buckets[][WAYS]; /* newest first */
};

static u32 entry_count(const struct pd_config *config)
{
	return roundup_pow_of_two(
		clamp_t(u32, config->table, MIN_ENTRIES, MAX_ENTRIES));
}

u64 pd_nat_size(const struct pd_config *config)
{
	return sizeof(struct pd_nat) + entry_count(config) * sizeof(u64);
}

struct pd_nat *pd_nat_create(const struct pd_config *config)
{
	struct pd_nat *nat = pd_alloc(pd_nat_size(config));

	if (nat)
		nat->mask = entry_count(config) / WAYS - 1;
	return nat;
}

static u64 key_of(const struct pd_set *set, const struct pd_flow *flow,
		  u32 source)
{
	const struct pd_hash_key *key = &set->params.rules->key;
	struct pd_hash h = pd_flow_sum(flow, key);

	pd_hash_add(&h, key, PD_FLOW_LANES, source, 0);
	return pd_hash_fold(h, key) & ~SELECTION;
}

static u64 *bucket_of(struct pd_nat *nat, u64 key)
{
	return nat->buckets[key >> 32 & nat->mask];
}

/* Returns WAYS if @key is not there. */
static u32 find(const u64 *bucket, u64 key, u64 *entry)
{
	u32 way;

	for (way = 0; way < WAYS; way++) {
		*entry = READ_ONCE(bucket[way]);
		if ((*entry & ~SELECTION) == key)
			break;
	}
	return way;
}

static void keep(struct pd_nat *nat, u64 key, enum pd_nat_selection selection)
{
	u64 *bucket = bucket_of(nat, key), entry;
	u32 way = find(bucket, key, &entry);

	if (way == WAYS && selection == PD_NAT_UNSELECTED)
		return;
	for (way = min_t(u32, way, WAYS - 1); way; way--)
		WRITE_ONCE(bucket[way], READ_ONCE(bucket[way - 1]));
	WRITE_ONCE(bucket[0], key | selection);
}

static struct pd_flow flow_of(const struct pd_record *rec, bool answer)
{
	return answer ? pd_flow_reverse(&rec->flow) : rec->flow;
}

static enum pd_nat_selection judge(const struct pd_set *set,
				   const struct pd_record *rec, bool answer)
{
	struct pd_flow flow = flow_of(rec, answer);

	switch (pd_filter_flow(set->params.rules->filter, &flow,
			       rec->vlan[0])) {
	case PD_FILTER_PASSES:
		return PD_NAT_SELECTED;
	case PD_FILTER_UNDECIDED:
		return PD_NAT_PERHAPS;
	default:
		return PD_NAT_UNSELECTED;
	}
}

/* Only a form that fares worse than another has anything to gain from it. */
static void learn(const struct pd_set *set, const struct pd_group *group,
		  bool answer)
{
	enum pd_nat_selection own[PD_MAX_SOURCES], best = PD_NAT_UNSELECTED;
	u32 flow_hash = group->copies[__ffs(group->present)]->flow_hash;
	bool translated = !set->params.rules->covers.loosely;

	pd_for_each_source(s, group->present) {
		own[s] = judge(set, group->copies[s], answer);
		best = max(best, own[s]);
		translated |= group->copies[s]->flow_hash != flow_hash;
	}
	pd_for_each_source(s, group->present) {
		struct pd_flow flow = flow_of(group->copies[s], answer);

		keep(set->nat, key_of(set, &flow, s),
		     translated && own[s] < best ? best : PD_NAT_UNSELECTED);
	}
}

void pd_nat_learn(const struct pd_set *set, const struct pd_group *group)
{
	const struct pd_record *any = group->copies[__ffs(group->present)];
	u32 lesson = any->time >> RELEARN_SHIFT;
	bool fresh = false;

	if (any->flow.family == PD_FAMILY_ETHER)
		return;
	pd_for_each_source(s, group->present)
		lesson = lesson * 31 + group->copies[s]->flow_hash;
	pd_for_each_source(s, group->present) {
		u32 *last = &set->nat->lessons[group->copies[s]->flow_hash %
					       LESSONS];

		if (READ_ONCE(*last) != lesson) {
			WRITE_ONCE(*last, lesson);
			fresh = true;
		}
	}
	if (fresh) {
		learn(set, group, false);
		learn(set, group, true);
	}
}

enum pd_nat_selection pd_nat_selects(const struct pd_set *set,
				     const struct pd_group *group)
{
	u64 best = PD_NAT_UNSELECTED;

	if (!pd_group_is_filtered(group))
		return PD_NAT_SELECTED;
	pd_for_each_source(s, set->nat ? group->present : 0) {
		u64 key = key_of(set, &group->copies[s]->flow, s), entry;

		if (find(bucket_of(set->nat, key), key, &entry) < WAYS)
			best = max(best, entry & SELECTION);
	}
	return best;
}
