// SPDX-License-Identifier: GPL-2.0
#include "dup_select.h"
#include "fate.h"
#include "lookalike.h"
#include "pairing.h"
#include "translation.h"
#include "verdict.h"

#define MAX_VICTIMS 16

#define MIN_WAIT (50 * NSEC_PER_MSEC)

/*
 * A packet that A and B had and C lost leaves two copies, which must expire
 * together. So after a match at @time, the copies that stay all move on to it.
 */
static void align_leftovers(const struct pd_set *set, struct pd_shard *shard,
			    const struct pd_node *node, u64 time)
{
	pd_for_each_source(s, node->present) {
		struct pd_entry *entry = pd_node_oldest(node, s);

		for (u32 i = 0; entry && i < PD_MAX_CANDIDATES; i++) {
			if (entry->slot_time < time &&
			    (time - entry->slot_time) / 2 <= set->max_delay) {
				list_del(&entry->age);
				pd_shard_enqueue(shard, entry, time);
			}
			entry = pd_node_after(node, entry);
		}
	}
}

/*
 * A copy from a time when some source was not observed may lack a partner through
 * no loss. If it takes a later copy's partner, that one must not be called lost:
 *
 *   B's capture starts at 50. A sees a packet at 0 and at 100, and B at 105.
 *   If 0 pairs with 105, the node gets an edge credit. The copy of 100 spends
 *   it when it expires, and is unverified, as that of 0 would have been.
 */
static void add_edge_credit(const struct pd_set *set, struct pd_node *node,
			    const struct pd_group *group)
{
	u32 at_edge = 0;

	pd_for_each_source(s, group->present)
		at_edge |= (u32)pd_set_at_edge(set, group->copies[s]) << s;
	if (at_edge == group->present || !(at_edge & node->present))
		return;
	if (node->edge_credits < U16_MAX)
		node->edge_credits++;
	else
		node->marks.blind = set->all;
}

/* The copies that stay may outlive the traces and the sampling of their time. */
static void keep_marks(const struct pd_set *set, struct pd_node *node,
		       const struct pd_record *rec)
{
	node->marks.blind |= pd_blind_test(set->blind, set->all, rec);
	node->marks.skipped |= !pd_sample_holds(
		rec, pd_sampler_scale_near(&set->sampler, rec));
}

/* Copy the chosen records out to @group. Returns the node, if it is left. */
static struct pd_node *take(struct pd_matcher *m, struct pd_shard *shard,
			    struct pd_node *node,
			    const struct pd_dup_select *sel,
			    struct pd_group *group)
{
	const struct pd_set *set = m->set;
	bool left = true;

	node->marks.guessed |= sel->guessed;
	group->present = sel->present;
	group->marks = node->marks;
	group->timed = !sel->guessed;
	pd_for_each_source(s, sel->present) {
		struct pd_entry *entry = sel->entries[s];
		struct pd_record *rec = &sel->records[s]->rec;

		group->slot_time = entry->slot_time;
		group->copies[s] = pd_matcher_spare(m, s);
		pd_set_copy_record(set, group->copies[s], rec);
		if (rec != &entry->rec)
			pd_set_copy_record(set, rec, &entry->rec);
		left = pd_shard_remove(shard, node, entry);
	}
	if (!left)
		return NULL;
	keep_marks(set, node, group->copies[__ffs(sel->present)]);
	add_edge_credit(set, node, group);
	return node;
}

/* A copy left over downstream, and no older than the match, is a duplicate. */
static void mark_duplicates(struct pd_node *node, u32 later, u64 time)
{
	pd_for_each_source(s, later & node->present) {
		struct pd_entry *entry = pd_node_oldest(node, s);

		for (u32 i = 0; entry && i < PD_MAX_CANDIDATES; i++) {
			if (entry->rec.time >= time)
				entry->rec.flags |= PD_REC_DUPLICATE;
			entry = pd_node_after(node, entry);
		}
	}
}

/* Match @anchor if every source has a copy; if @patient, only one that fits. */
static bool resolve(struct pd_matcher *m, struct pd_shard *shard,
		    struct pd_node *node, struct pd_entry *anchor, bool patient)
{
	const struct pd_set *set = m->set;
	struct pd_group group;
	struct pd_dup_select sel;
	u64 time = anchor->slot_time, first = U64_MAX;
	u32 later;

	m->searches++;
	pd_dup_select_entries(set, node, anchor, &sel);
	if (sel.present != set->all)
		return false;
	pd_dup_select_records(set, node, anchor, &sel);
	if (patient && !sel.fits)
		return false;
	pd_dup_select_older(set, node, &sel);
	node = take(m, shard, node, &sel, &group);
	later = pd_verdict_matched(m, &group);
	pd_for_each_source(s, set->all) {
		first = min(first, group.copies[s]->time);
		if (group.copies[s]->flags & PD_REC_FATE)
			pd_fate_pass_on(m->set, shard, node, group.copies[s],
					&group.marks);
	}
	if (!node)
		return true;
	mark_duplicates(node, later, first);
	if (set->sources > 2 && !sel.guessed)
		align_leftovers(set, shard, node, time);
	return true;
}

void pd_pairing_take(struct pd_matcher *m, struct pd_shard *shard,
		     struct pd_entry *entry, struct pd_group *group)
{
	const struct pd_set *set = m->set;
	struct pd_node *node = pd_shard_find(shard, entry->rec.fp);
	struct pd_fate_event *fate = pd_fate_slot(shard, entry->rec.fp);
	u32 partner = __ffs(set->all & ~BIT(entry->rec.source));
	struct pd_dup_select sel;
	bool edge_credit;

	if (fate->fp == entry->rec.fp && !node->marks.local)
		pd_fate_claim(set, fate, node, &entry->rec);
	pd_dup_select_entries(set, node, entry, &sel);

	/* Choose from the partner's side: the oldest may be the lost one. */
	if (sel.present == set->all)
		pd_dup_select_records(set, node, sel.entries[partner], &sel);
	else if (node->present != BIT(entry->rec.source) && set->sources > 2)
		pd_dup_select_companions(set, node, entry, &sel);

	edge_credit = sel.present != set->all && node->edge_credits &&
		      !pd_set_at_edge(set, &entry->rec);
	node->edge_credits -= edge_credit;
	take(m, shard, node, &sel, group);
	group->marks.edge_credit = edge_credit;
}

bool pd_pairing_take_lone(struct pd_matcher *m, struct pd_shard *shard,
			  struct pd_entry *entry, struct pd_group *group)
{
	const struct pd_record *rec = &entry->rec;
	const struct pd_set *set = m->set;
	const struct list_head *chains = pd_shard_chain(set, shard, rec, 0);
	u32 source = rec->source;
	struct pd_node *node;

	if (entry->next != entry || pd_fate_slot(shard, rec->fp)->fp == rec->fp)
		return false;
	for (u32 s = 0; s < set->sources; s++) {
		if (s != source && !list_empty(&chains[s]))
			return false;
	}
	node = pd_shard_find(shard, rec->fp);
	if (node->present != BIT(source) || node->edge_credits)
		return false;
	group->present = node->present;
	group->timed = true;
	group->slot_time = entry->slot_time;
	group->marks = node->marks;
	group->copies[source] = pd_matcher_spare(m, source);
	pd_set_copy_record(set, group->copies[source], rec);
	pd_shard_remove(shard, node, entry);
	return true;
}

void pd_pairing_revisit(struct pd_matcher *m, struct pd_shard *shard,
			const struct pd_waiter *waiter)
{
	struct pd_node *node = pd_shard_find(shard, waiter->fp);
	struct pd_entry *entry;

	if (!node || node->present != m->set->all)
		return;
	entry = pd_node_oldest(node, waiter->source);
	for (u32 i = 0; entry && i < PD_MAX_STEPS; i++) {
		if (entry->rec.time == waiter->time) {
			resolve(m, shard, node, entry, false);
			return;
		}
		entry = pd_node_after(node, entry);
	}
}

/*
 * Only a partner with an unusual delay is at hand, so wait as long as a nearer
 * one could take. If too many wait, the rest are paired when they expire.
 */
static void wait_for_better(struct pd_shard *shard, const struct pd_set *set,
			    const struct pd_node *node,
			    const struct pd_record *rec)
{
	u64 apart = 0;

	if (shard->waiter_head - shard->waiter_tail == PD_WAITERS)
		return;
	pd_for_each_source(s, node->present)
		apart = max(apart,
			    pd_distance(node->newest[s]->slot_time, rec->time));
	shard->waiters[shard->waiter_head++ % PD_WAITERS] = (struct pd_waiter){
		.fp = rec->fp,
		.time = rec->time,
		.until = rec->time + min(apart + MIN_WAIT, set->max_delay),
		.source = rec->source,
	};
}

/* While shedding, a flood displaces its own entries and not its neighbours'. */
static void evict(struct pd_matcher *m, struct pd_shard *shard,
		  const struct pd_record *newcomer)
{
	struct pd_entry *victim, *entry;
	struct pd_group group;
	u32 looked = 0;

	victim = list_first_entry(&shard->age, struct pd_entry, age);
	list_for_each_entry(entry, &shard->age, age) {
		if (!m->set->config->shed || looked++ == MAX_VICTIMS)
			break;
		if (entry->rec.flow_hash == newcomer->flow_hash) {
			victim = entry;
			break;
		}
	}
	pd_pairing_take(m, shard, victim, &group);
	pd_verdict_evicted(m, &group);
}

static bool is_duplicate(const struct pd_set *set, const struct pd_record *rec)
{
	const struct pd_recent *recent = &set->recent[rec->fp % PD_RECENT];
	u64 tag = READ_ONCE(recent->tag);

	return unlikely((tag ^ rec->fp) <= U8_MAX) && tag & BIT(rec->source) &&
	       pd_set_in_reach(set, READ_ONCE(recent->time), rec->time);
}

/* The usual case: the node holds one copy each of other sources only. */
static bool is_simple(const struct pd_set *set, const struct pd_node *node,
		      const struct pd_record *rec)
{
	if (node->present & BIT(rec->source))
		return false;
	pd_for_each_source(s, node->present) {
		const struct pd_entry *entry = node->newest[s];

		if (entry->next != entry ||
		    entry->slot_time != entry->rec.time ||
		    !pd_set_in_reach(set, entry->slot_time, rec->time))
			return false;
	}
	return true;
}

/* Learn delays, and list passages. Returns true if all delays are usual. */
static bool observe(struct pd_matcher *m, const struct pd_node *node,
		    const struct pd_record *rec)
{
	bool fits = true;

	pd_for_each_source(s, node->present) {
		const struct pd_record *from = &node->newest[s]->rec;
		const struct pd_record *to = rec;

		if (pd_precedes(to, from))
			swap(from, to);
		fits &= pd_paths_observe(&m->set->paths, from, to);
		if (from->packets &&
		    !(from->flags & to->flags & PD_REC_FILTERED))
			*m->passage++ =
				(struct pd_passage){ from->time, to->time,
						     from->flow_hash,
						     from->source, to->source };
	}
	return fits;
}

static void match_simply(struct pd_matcher *m, struct pd_shard *shard,
			 struct pd_node *node, struct pd_record *rec)
{
	u32 present = node->present;
	struct pd_group group;

	group.present = m->set->all;
	group.timed = true;
	group.copies[rec->source] = rec;
	pd_for_each_source(s, present)
		group.copies[s] = &node->newest[s]->rec;
	pd_verdict_matched(m, &group);
	if (unlikely(rec->amended)) {
		pd_fate_of_copy(&node->marks, rec);
		pd_fate_pass_on(m->set, shard, NULL, rec, &node->marks);
	}
	pd_for_each_source(s, present) {
		if (unlikely(group.copies[s]->flags & PD_REC_FATE))
			pd_fate_pass_on(m->set, shard, NULL, group.copies[s],
					&node->marks);
		pd_shard_remove(shard, node, node->newest[s]);
	}
}

/* In a flow that the path alters, no equal copy will come: take a lookalike. */
static noinline bool match_altered(struct pd_matcher *m, struct pd_shard *shard,
				   struct pd_record *rec)
{
	struct pd_node *node = pd_lookalike_sole(m->set, shard, rec);

	if (!node || !is_simple(m->set, node, rec))
		return false;
	observe(m, node, rec);
	pd_translation_learn(m->set, &node->newest[__ffs(node->present)]->rec,
			     rec);
	match_simply(m, shard, node, rec);
	return true;
}

static struct pd_entry *insert(struct pd_matcher *m, struct pd_shard *shard,
			       struct pd_node **node, struct pd_record *rec)
{
	struct pd_entry *entry =
		pd_shard_insert(m->set, shard, node, rec, rec->time);
	struct pd_group lone;

	if (likely(entry))
		return entry;
	if (!list_empty(&shard->age)) {
		evict(m, shard, rec);
		*node = pd_shard_find(shard, rec->fp);
		entry = pd_shard_insert(m->set, shard, node, rec, rec->time);
		if (entry)
			return entry;
	}
	lone = (struct pd_group){ .present = BIT(rec->source) };
	lone.copies[rec->source] = rec;
	pd_verdict_evicted(m, &lone);
	return NULL;
}

void pd_pairing_add(struct pd_matcher *m, struct pd_shard *shard,
		    struct pd_record *rec)
{
	struct pd_set *set = m->set;
	struct pd_node *node = pd_shard_find(shard, rec->fp);
	struct pd_fate_event *fate = pd_fate_slot(shard, rec->fp);
	bool simple = node && is_simple(set, node, rec);
	bool patient = set->config->max_delay != PD_DELAY_NONE;
	struct pd_entry *entry;

	if (simple && (observe(m, node, rec) || !patient) &&
	    (node->present | BIT(rec->source)) == set->all) {
		match_simply(m, shard, node, rec);
		return;
	}
	if (unlikely(pd_flow_is_altered(set, rec) ||
		     pd_translation_of(set, rec)) &&
	    !node && match_altered(m, shard, rec))
		return;
	if (rec->amended)
		rec->flags |= PD_REC_FATE;
	entry = insert(m, shard, &node, rec);
	if (unlikely(!entry))
		return;
	entry->rec.ordinal = m->ordinal;
	if (is_duplicate(set, rec))
		entry->rec.flags |= PD_REC_DUPLICATE;
	pd_fate_of_copy(&node->marks, rec);
	if (unlikely(fate->fp == rec->fp))
		pd_fate_claim(set, fate, node, &entry->rec);
	if (node->present == set->all &&
	    (simple || !resolve(m, shard, node, entry, patient)))
		wait_for_better(shard, set, node, rec);
}
