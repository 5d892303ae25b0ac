// SPDX-License-Identifier: GPL-2.0
/* Deciding which pending copies belong together. See set.h for the idea. */
#include "matcher.h"

/* Bounds on the work for one record among a flood of identical ones. */
#define MAX_CANDIDATES 64
#define MAX_STEPS 2048
#define MAX_ROUNDS 32
#define MAX_VICTIMS 16

#define MIN_WAIT (50 * NSEC_PER_MSEC)

/* For each source in @present, the place to use up and the record to pair. */
struct choice {
	u32 present;
	struct pd_entry *places[PD_MAX_SOURCES];
	struct pd_entry *records[PD_MAX_SOURCES];
	bool fits;
	bool guessed;
};

/* The oldest place on @source from @from to @to, both widened by the delay. */
static struct pd_entry *oldest_place(const struct pd_set *set,
				     struct pd_node *node, u32 source, u64 from,
				     u64 to)
{
	struct pd_shard *shard =
		&set->shards[pd_set_shard_of(set, node->slot.fp)];
	struct pd_entry *entry = pd_shard_bookmark(shard, node, source);
	u64 earliest = to - min(to, set->max_delay);

	if (!entry || entry->place >= earliest)
		entry = pd_node_oldest(node, source);
	for (u32 i = 0; entry; entry = pd_node_after(node, entry)) {
		if (entry->place >= earliest &&
		    pd_set_in_reach(set, entry->place, from))
			return entry;
		if (entry->place < earliest && i >= MAX_CANDIDATES)
			shard->bookmarks[node->slot.fp % PD_BOOKMARKS] = entry;
		if (++i == MAX_STEPS) {
			node->history.blind |= BIT(source);
			break;
		}
	}
	return NULL;
}

/* A copy that was dropped, or is counted differently, is the last resort. */
static u64 cost_of(const struct pd_set *set, const struct pd_record *anchor,
		   const struct pd_record *rec, bool *fits)
{
	u64 cost = min(pd_paths_misfit(&set->paths, anchor, rec, fits),
		       U64_MAX >> 2);

	if (!anchor->weight == !rec->weight &&
	    (rec->flags & (PD_REC_NOTE | PD_REC_CLONE)) != PD_REC_NOTE)
		return cost;
	*fits = false;
	return cost + (U64_MAX >> 1);
}

/*
 * Choose the record for @source, from its place onwards. If there are too many
 * to look through, take the oldest.
 */
static void choose_record(const struct pd_set *set, const struct pd_node *node,
			  const struct pd_entry *anchor, u32 source,
			  struct choice *choice)
{
	struct pd_entry *entry = choice->places[source];
	struct pd_entry *best = entry;
	u64 least = U64_MAX;
	bool best_fits = false;

	for (u32 i = 0; entry && i < MAX_CANDIDATES; i++) {
		bool fits;
		u64 cost = cost_of(set, &anchor->rec, &entry->rec, &fits);

		if (cost < least &&
		    pd_set_in_reach(set, entry->place, anchor->place)) {
			best = entry;
			best_fits = fits;
			least = cost;
		}
		entry = pd_node_after(node, entry);
	}
	if (entry && !best_fits) {
		best = choice->places[source];
		choice->guessed = true;
	} else if (!best_fits) {
		choice->fits = false;
	}
	choice->records[source] = best;
}

/* Start with @entry, and add the oldest place in its reach on each source. */
static void choose_places(const struct pd_set *set, struct pd_node *node,
			  struct pd_entry *entry, struct choice *choice)
{
	u32 own = entry->rec.source;

	*choice = (struct choice){ .present = BIT(own), .fits = true };
	choice->places[own] = entry;
	choice->records[own] = entry;
	pd_for_each_source(s, node->present & ~BIT(own)) {
		choice->places[s] =
			oldest_place(set, node, s, entry->place, entry->place);
		if (choice->places[s])
			choice->present |= BIT(s);
	}
}

static void choose_records(const struct pd_set *set, const struct pd_node *node,
			   struct pd_entry *anchor, struct choice *choice)
{
	choice->records[anchor->rec.source] = anchor;
	pd_for_each_source(s, choice->present & ~BIT(anchor->rec.source))
		choose_record(set, node, anchor, s, choice);
}

/* Move each place back for as long as all stay within reach of each other. */
static void prefer_older_places(const struct pd_set *set, struct pd_node *node,
				struct choice *choice)
{
	bool moved = true;

	for (u32 round = 0; moved && round < MAX_ROUNDS; round++) {
		moved = false;
		pd_for_each_source(s, choice->present) {
			u64 from = U64_MAX, to = 0;
			struct pd_entry *older;

			pd_for_each_source(k, choice->present & ~BIT(s)) {
				from = min(from, choice->places[k]->place);
				to = max(to, choice->places[k]->place);
			}
			older = oldest_place(set, node, s, from, to);
			if (older && older->place < choice->places[s]->place) {
				choice->places[s] = older;
				moved = true;
			}
		}
	}
}

/* Is it from a time when a surplus copy would be no proof of anything? */
static bool is_at_edge(const struct pd_set *set, const struct pd_record *rec)
{
	const struct pd_set_params *params = &set->params;

	pd_for_each_source(s, params->covers ? set->all : 0) {
		if (!params->covers(params->ctx, s, rec->time, rec->time))
			return true;
	}
	return !rec->weight;
}

/* A copy from the edge that takes another's partner hands on its excuse. */
static void keep_excuse(const struct pd_set *set, struct pd_node *node,
			const struct pd_group *group)
{
	u32 at_edge = 0;

	pd_for_each_source(s, group->present)
		at_edge |= (u32)is_at_edge(set, group->copies[s]) << s;
	if (at_edge == group->present || !(at_edge & node->present))
		return;
	if (node->excuses < U16_MAX)
		node->excuses++;
	else
		node->history.blind = set->all;
}

/* The copies that stay may outlive the traces that would excuse them. */
static void keep_history(const struct pd_set *set, struct pd_node *node,
			 const struct pd_record *rec)
{
	const struct pd_sampler *sampler = &set->sampler;
	enum pd_class class = pd_sampler_class(sampler, rec->flow_hash);

	node->history.blind |= pd_blind_test(set->blind, set->all, rec);
	node->history.skipped |= !pd_sample_holds(
		rec, pd_sampler_weight_around(sampler, class, rec->time));
}

/* Copy the chosen records out to @group. Returns the node, if it is left. */
static struct pd_node *take(struct pd_matcher *m, struct pd_shard *shard,
			    struct pd_node *node, const struct choice *choice,
			    struct pd_group *group)
{
	const struct pd_set *set = m->set;
	bool left = true;

	node->history.guessed |= choice->guessed;
	group->present = choice->present;
	group->history = node->history;
	group->timed = !choice->guessed;
	pd_for_each_source(s, choice->present) {
		struct pd_entry *place = choice->places[s];
		struct pd_record *rec = &choice->records[s]->rec;

		group->place = place->place;
		group->copies[s] = pd_matcher_spare(m, s);
		pd_set_copy_record(set, group->copies[s], rec);
		if (rec != &place->rec)
			pd_set_copy_record(set, rec, &place->rec);
		left = pd_shard_remove(shard, node, place);
	}
	if (!left)
		return NULL;
	keep_history(set, node, group->copies[__ffs(choice->present)]);
	keep_excuse(set, node, group);
	return node;
}

/* A surplus copy that came in before the match, on a source that was later. */
static void mark_duplicates(struct pd_node *node, u32 later, u64 time)
{
	pd_for_each_source(s, later & node->present) {
		struct pd_entry *entry = pd_node_oldest(node, s);

		for (u32 i = 0; entry && i < MAX_CANDIDATES; i++) {
			if (entry->rec.time >= time)
				entry->rec.flags |= PD_REC_DUPLICATE;
			entry = pd_node_after(node, entry);
		}
	}
}

/* Match @anchor if every source has a copy, and unless @patient, any copy. */
static bool resolve(struct pd_matcher *m, struct pd_shard *shard,
		    struct pd_node *node, struct pd_entry *anchor, bool patient)
{
	const struct pd_set *set = m->set;
	struct pd_group group;
	struct choice choice;
	u64 first = U64_MAX;
	u32 later;

	m->searches++;
	choose_places(set, node, anchor, &choice);
	if (choice.present != set->all)
		return false;
	choose_records(set, node, anchor, &choice);
	if (patient && !choice.fits)
		return false;
	prefer_older_places(set, node, &choice);
	node = take(m, shard, node, &choice, &group);
	later = pd_verdict_matched(m, &group);
	if (!node)
		return true;
	pd_for_each_source(s, set->all) {
		first = min(first, group.copies[s]->time);
		if (group.copies[s]->flags & PD_REC_NOTE)
			pd_note_pass_on(node, group.copies[s]);
	}
	mark_duplicates(node, later, first);
	return true;
}

/*
 * The record on @source that best fits @entry's, and how many could. Records
 * that belong together may have moved to places far apart.
 */
static struct pd_entry *best_partner(const struct pd_set *set,
				     const struct pd_node *node,
				     const struct pd_entry *entry, u32 source,
				     u32 *count)
{
	struct pd_entry *other = pd_node_oldest(node, source), *best = NULL;
	u64 least = U64_MAX;

	*count = 0;
	for (u32 i = 0; other && i < MAX_CANDIDATES; i++) {
		bool fits;
		u64 cost = cost_of(set, &entry->rec, &other->rec, &fits);

		if (pd_set_in_reach(set, other->place, entry->place) ||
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
 * With three sources or more, a group can expire incomplete. It must not take
 * along part of another packet, so it takes the copies that have @entry for
 * their own best partner. For each pair of sources to be exact, it must also
 * take one from every source that has as many copies as those.
 */
static void choose_companions(const struct pd_set *set,
			      const struct pd_node *node,
			      struct pd_entry *entry, struct choice *choice)
{
	u32 own = entry->rec.source;
	u32 copies[PD_MAX_SOURCES] = {};
	u32 fewest, unused;

	best_partner(set, node, entry, own, &fewest);
	pd_for_each_source(s, node->present & ~BIT(own)) {
		struct pd_entry *best =
			best_partner(set, node, entry, s, &copies[s]);

		choice->records[s] = best ?: choice->places[s];
		choice->places[s] = choice->places[s] ?: best;
		if (best &&
		    best_partner(set, node, best, own, &unused) == entry)
			fewest = min(fewest, copies[s]);
	}
	pd_for_each_source(s, node->present & ~BIT(own)) {
		if (copies[s] && copies[s] < fewest)
			choice->present &= ~BIT(s);
		else if (choice->places[s])
			choice->present |= BIT(s);
	}
}

/* Take @entry's place out of the set, with whatever goes with it. */
void pd_pairing_take(struct pd_matcher *m, struct pd_shard *shard,
		     struct pd_entry *entry, struct pd_group *group)
{
	const struct pd_set *set = m->set;
	struct pd_node *node = pd_shard_find(shard, entry->rec.fp);
	struct pd_note *note = pd_shard_note(shard, entry->rec.fp);
	u32 partner = __ffs(set->all & ~BIT(entry->rec.source));
	struct choice choice;
	bool excused;

	if (note->fp == entry->rec.fp && !node->history.local)
		pd_note_claim(set, note, node, &entry->rec);
	choose_places(set, node, entry, &choice);

	/* The partner picks its record here: the oldest may be the lost one. */
	if (choice.present == set->all)
		choose_records(set, node, choice.places[partner], &choice);
	else if (node->present != BIT(entry->rec.source) && set->sources > 2)
		choose_companions(set, node, entry, &choice);

	excused = choice.present != set->all && node->excuses &&
		  !is_at_edge(set, &entry->rec);
	node->excuses -= excused;
	take(m, shard, node, &choice, group);
	group->history.excused = excused;
}

void pd_pairing_revisit(struct pd_matcher *m, struct pd_shard *shard,
			const struct pd_waiter *waiter)
{
	struct pd_node *node = pd_shard_find(shard, waiter->fp);
	struct pd_entry *entry;

	if (!node || node->present != m->set->all)
		return;
	entry = pd_node_oldest(node, waiter->source);
	for (u32 i = 0; entry && i < MAX_STEPS; i++) {
		if (entry->rec.time == waiter->time) {
			resolve(m, shard, node, entry, false);
			return;
		}
		entry = pd_node_after(node, entry);
	}
}

/*
 * A better partner would be nearer in time than the one at hand. If too many
 * wait, the rest are paired when they expire.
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
			    pd_distance(node->newest[s]->place, rec->time));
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

		if (entry->next != entry || entry->place != entry->rec.time ||
		    !pd_set_in_reach(set, entry->place, rec->time))
			return false;
	}
	return true;
}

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
		if (from->weight &&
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
	pd_for_each_source(s, present)
		pd_shard_remove(shard, node, node->newest[s]);
}

static struct pd_entry *insert(struct pd_matcher *m, struct pd_shard *shard,
			       struct pd_node **node, struct pd_record *rec)
{
	struct pd_entry *entry = pd_shard_insert(m->set, shard, node, rec);
	struct pd_group lone;

	if (likely(entry))
		return entry;
	if (!list_empty(&shard->age)) {
		evict(m, shard, rec);
		*node = pd_shard_find(shard, rec->fp);
		entry = pd_shard_insert(m->set, shard, node, rec);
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
	struct pd_note *note = pd_shard_note(shard, rec->fp);
	bool simple = node && is_simple(set, node, rec);
	bool patient = set->config->max_delay != PD_DELAY_NONE;
	struct pd_entry *entry;

	if (simple && (observe(m, node, rec) || !patient) &&
	    (node->present | BIT(rec->source)) == set->all) {
		match_simply(m, shard, node, rec);
		return;
	}
	entry = insert(m, shard, &node, rec);
	if (unlikely(!entry))
		return;
	if (is_duplicate(set, rec))
		entry->rec.flags |= PD_REC_DUPLICATE;
	if (unlikely(note->fp == rec->fp))
		pd_note_claim(set, note, node, &entry->rec);
	if (node->present == set->all &&
	    (simple || !resolve(m, shard, node, entry, patient)))
		wait_for_better(shard, set, node, rec);
}
