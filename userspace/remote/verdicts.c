// SPDX-License-Identifier: GPL-2.0
#include <linux/prefetch.h>

#include "util/sort.h"
#include "verdicts.h"

/* How long a difference is looked up for, and a sampled packet waits. */
#define LOOKUP_SPAN (4 * (u64)NSEC_PER_SEC)
#define SAMPLE_SPAN (8 * (u64)NSEC_PER_SEC)

#define MAX_PATIENCE (60 * (u64)NSEC_PER_SEC)

static struct copy copy_at(const struct client *client,
			   const struct round *round, u32 s, enum list list,
			   size_t i)
{
	const struct digest *d = digest_at(&round->parts[s].lists[list], i);

	return (struct copy){ d, peer_flow(&client->peers[s], d), s };
}

#define for_each_copy(copy, client, round, list)                           \
	for (u32 __s = 0; __s < (client)->sources; __s++)                  \
		for (size_t __i = 0;                                       \
		     __i < (round)->parts[__s].lists[list].count &&        \
		     ((copy) = copy_at(client, round, __s, list, __i), 1); \
		     __i++)

/*
 * What tells @copy from the same bytes in other flows. That is its flow, until NAT
 * is found. Then it is only the heading, unless a copy is waiting from before: the
 * matcher learns translations from the packets that match, and it sees too few.
 */
static u32 name_of(const struct client *client, const struct round *round,
		   const struct copy *copy)
{
	u32 flow = pd_flow_hash(copy->flow, &client->comparison.rules.key);

	if (round->translated &&
	    !leftovers_have(&round->leftovers, digest_key(copy->digest) ^ flow))
		return copy->digest->flags & DIGEST_BACK;
	return flow;
}

static u64 key_of(const struct client *client, const struct round *round,
		  const struct copy *copy)
{
	/* Fragments after the first have no ports. */
	if (copy->digest->flags & DIGEST_FRAGMENT)
		return digest_key(copy->digest);
	return digest_key(copy->digest) ^ name_of(client, round, copy);
}

/* A few at a time, so that their cache misses overlap. */
static void find_entries(const struct client *client, struct round *round,
			 u32 s)
{
	size_t count = round->parts[s].lists[LIST_FETCHED].count;
	u64 keys[2 * DIGEST_AHEAD];

	for (size_t from = 0; from < count; from += ARRAY_SIZE(keys)) {
		size_t len = min(count - from, ARRAY_SIZE(keys));

		for (size_t i = 0; i < len; i++) {
			struct copy copy = copy_at(client, round, s,
						   LIST_FETCHED, from + i);

			keys[i] = key_of(client, round, &copy);
		}
		leftovers_find_all(&round->leftovers, keys, len,
				   &round->parts[s].entries[from]);
	}
}

/* Where a fetched copy's entry is noted, since finding it misses the cache. */
static struct leftover **entry_of(struct round *round, const struct copy *copy)
{
	const struct part *part = &round->parts[copy->source];
	const struct digests *list = &part->lists[LIST_FETCHED];
	struct leftover **entry =
		&part->entries[((const u8 *)copy->digest - list->data) /
			       list->stride];

	if (entry[DIGEST_AHEAD]) {
		prefetch(entry[DIGEST_AHEAD]);
		prefetch(&entry[DIGEST_AHEAD]->due);
	}
	return entry;
}

static struct copy copy_of(const struct leftover *entry)
{
	return (struct copy){ &entry->digest, &entry->flow, entry->source };
}

/* A copy from the last epoch may have been taken for a third party's meanwhile. */
static void add_fetched(struct client *client, struct round *round,
			const struct copy *copy)
{
	struct leftover *entry = *entry_of(round, copy);
	struct copy earlier = copy_of(entry);

	if (entry < round->leftovers.at + client->leftovers.count)
		route_observe(&client->route, &earlier,
			      entry->present | BIT(copy->source), false);
	leftovers_add(&round->leftovers, entry, copy);
}

void verdicts_gather(struct client *client, struct round *round)
{
	struct leftovers *set = &round->leftovers;
	struct copy copy;
	size_t more = 0;

	for (u32 s = 0; s < client->sources; s++) {
		struct part *part = &round->parts[s];
		size_t count = part->lists[LIST_FETCHED].count;

		free(part->entries);
		part->entries = xcalloc(count + DIGEST_AHEAD,
					sizeof(struct leftover *));
		more += count + MAX_PROBES;
	}
	round->translated = pd_set_recognised(client->comparison.set) &
			    PD_RECOGNISED_NAT;
	leftovers_uninit(set);
	leftovers_init(set, &client->leftovers, client->sources, more);
	for (u32 s = 0; s < client->sources; s++)
		find_entries(client, round, s);
	for_each_copy(copy, client, round, LIST_FETCHED)
		add_fetched(client, round, &copy);
	for_each_copy(copy, client, round, LIST_PROBES)
		leftovers_add_probe(set, &copy);
}

static int core_order(const void *a, const void *b)
{
	return COMPARE(*(const u64 *)a, *(const u64 *)b);
}

static bool is_alone(const u64 *cores, size_t count, u64 core)
{
	const u64 *at = bsearch(&core, cores, count, sizeof(core), core_order);

	return (at == cores || at[-1] != core) &&
	       (at == cores + count - 1 || at[1] != core);
}

/* Returns true if the matcher needs it. */
static bool sift_one(struct client *client, struct round *round,
		     const struct copy *found, bool alone)
{
	struct leftover *entry =
		leftovers_explain(&round->leftovers, found, alone);
	struct copy wanted;

	if (!entry)
		return false;
	/* A third party may have sent the same bytes to both hosts. */
	wanted = copy_of(entry);
	if (!found->digest->ipid && !(found->digest->flags & DIGEST_TCP) &&
	    !pd_flow_equal(found->flow, wanted.flow) &&
	    route_has_arrived(&client->route, found) &&
	    route_has_arrived(&client->route, &wanted))
		return false;
	/* A digest lacks the inner flow and ID, which pairing these would need. */
	if ((found->digest->flags ^ entry->digest.flags) & DIGEST_WRAPPED) {
		client->needs_decap = true;
		round->doubtful = true;
		return false;
	}
	route_learn(&client->route, found, &wanted);
	if (!pd_flow_equal(found->flow, &entry->flow))
		pd_set_recognise(client->comparison.set, PD_RECOGNISED_NAT);
	if (entry->probe)
		return false;

	/* Its agent could only guess its heading. */
	((struct digest *)found->digest)->flags ^=
		(found->digest->flags ^ entry->digest.flags) & DIGEST_BACK;
	leftovers_add(&round->leftovers, entry, found);
	return true;
}

void verdicts_sift(struct client *client, struct round *round)
{
	for (u32 s = 0; s < client->sources; s++) {
		struct digests *list = &round->parts[s].lists[LIST_FOUND];
		u64 *cores = xcalloc(list->count, sizeof(*cores));
		size_t kept = 0;

		for (size_t i = 0; i < list->count; i++)
			cores[i] = digest_at(list, i)->core;
		SORT(cores, list->count, core_order);
		for (size_t i = 0; i < list->count; i++) {
			struct copy found =
				copy_at(client, round, s, LIST_FOUND, i);

			if (sift_one(client, round, &found,
				     is_alone(cores, list->count,
					      found.digest->core)))
				memmove(digest_at(list, kept++), found.digest,
					list->stride);
		}
		list->count = kept;
		free(cores);
	}
}

/* All of a packet's copies have a say in where it is due. */
static void find_dues(struct client *client, struct round *round)
{
	bool certain = !comparison_is_blind(&client->comparison, round->from,
					    round->to) &&
		       round->id;
	struct copy copy;

	for_each_copy(copy, client, round, LIST_FETCHED)
		route_observe(&client->route, &copy,
			      (*entry_of(round, &copy))->present, certain);
	for_each_copy(copy, client, round, LIST_FETCHED) {
		struct leftover *entry = *entry_of(round, &copy);

		entry->due |= route_due(&client->route, &copy, entry->present);
	}
}

static void feed_one(struct client *client, struct round *round,
		     const struct copy *copy, u32 due)
{
	struct comparison *c = &client->comparison;
	struct pd_record *rec = comparison_next(c);

	digest_to_record(copy->digest, copy->flow, &c->rules,
			 name_of(client, round, copy), rec);
	memcpy(pd_record_snap(rec), digest_snap(copy->digest),
	       c->stride - sizeof(*rec));
	rec->source = copy->source;
	rec->packets = round->counted;
	/* With its own bit, which excuses nothing, it is never taken to be 0. */
	rec->excuses = (~due | BIT(copy->source)) & (BIT(client->sources) - 1);
	comparison_add(c);
}

/* The answer that shows a conversation to be another host's may come an epoch late. */
static void excuse_carried(struct client *client, struct round *round)
{
	struct comparison *c = &client->comparison;

	for (size_t i = 0; i < client->leftovers.count; i++) {
		struct leftover *entry = &round->leftovers.at[i];
		struct copy copy = copy_of(entry);
		struct pd_record *rec;

		if (!entry->due || entry->present != BIT(entry->source) ||
		    entry->digest.flags & (DIGEST_FRAGMENT | DIGEST_SHARED) ||
		    !route_is_foreign(&client->route, &copy))
			continue;
		rec = comparison_next(c);
		digest_to_record(copy.digest, copy.flow, &c->rules,
				 entry->key ^ digest_key(copy.digest), rec);
		pd_record_make_fate(rec, 0, (struct pd_cause){});
		rec->source = copy.source;
		rec->excuses = entry->due;
		comparison_add(c);
		entry->due = 0;
	}
}

/* In the order of time, so that most copies meet within a batch. */
static void feed(struct client *client, struct round *round)
{
	size_t next[PD_MAX_SOURCES] = {};
	struct copy copy, first;

	for_each_copy(copy, client, round, LIST_FOUND)
		feed_one(client, round, &copy, BIT(copy.source));
	for (;;) {
		first.digest = NULL;
		for (u32 s = 0; s < client->sources; s++) {
			if (next[s] ==
			    round->parts[s].lists[LIST_FETCHED].count)
				continue;
			copy = copy_at(client, round, s, LIST_FETCHED, next[s]);
			if (!first.digest ||
			    copy.digest->time < first.digest->time)
				first = copy;
		}
		if (!first.digest)
			return;
		next[first.source]++;
		feed_one(client, round, &first,
			 (*entry_of(round, &first))->due);
	}
}

/* Returns false if @bulk has no such packet. */
static bool bulk_take(struct bulk *bulk, const struct digest *d)
{
	struct bulk one = {};

	bulk_add(&one, d);
	if (one.packets > bulk->packets || one.ignored > bulk->ignored)
		return false;
	bulk->packets -= one.packets;
	bulk->bytes -= min(bulk->bytes, one.bytes);
	bulk->ignored -= one.ignored;
	return true;
}

void verdicts_count_others(struct client *client)
{
	struct comparison *c = &client->comparison;

	for (u32 s = 0; s < client->sources; s++) {
		struct bulk *others = &client->peers[s].others;

		comparison_count(c, client->others_time, s, PD_CNT_IGNORED,
				 others->ignored, 0);
		comparison_elsewhere(c, client->others_time, s, others->packets,
				     others->bytes);
		*others = (struct bulk){};
	}
}

/* They count a round late, since the next lookup may still claim some. */
static void take_others(struct client *client, struct round *round)
{
	struct copy copy;

	if (!round->abandoned)
		for_each_copy(copy, client, round, LIST_FOUND)
			if (!bulk_take(&round->parts[copy.source].others,
				       copy.digest))
				bulk_take(&client->peers[copy.source].others,
					  copy.digest);
	verdicts_count_others(client);
	client->others_time = round->from + (round->to - round->from) / 2;
	for (u32 s = 0; round->counted && s < client->sources; s++)
		client->peers[s].others = round->parts[s].others;
}

static void count_part(struct client *client, const struct round *round, u32 s)
{
	const struct part *part = &round->parts[s];
	struct comparison *c = &client->comparison;
	struct peer *peer = &client->peers[s];
	u64 time = round->from + (round->to - round->from) / 2;
	u64 before = c->tally->count[s][PD_CNT_SEEN];

	for (u32 i = 0; i < PD_NUM_COUNTERS; i++)
		comparison_count(c, time, s, i, part->count[i], 0);
	comparison_count(c, time, s, PD_CNT_SKIPPED, part->skipped, 0);
	if (round->abandoned) {
		comparison_count(c, time, s, PD_CNT_UNVERIFIED,
				 round->totals[s].count, 0);
		return;
	}
	comparison_count(c, time, s, PD_CNT_IGNORED, part->settled.ignored, 0);
	comparison_count(c, time, s, PD_CNT_MATCHED, part->settled.packets,
			 part->settled.bytes);
	peer->heading[0] += part->heading[0];
	peer->heading[1] += part->heading[1];
	peer->rate =
		(u64)((double)(c->tally->count[s][PD_CNT_SEEN] - before +
			       part->others.packets +
			       part->lists[LIST_FETCHED].count) *
		      NSEC_PER_SEC / (double)(round->to - round->from + 1));
}

static void take_samples(struct client *client, struct round *round)
{
	struct comparison *c = &client->comparison;
	const struct pd_tally *tally = client->sample.account.tally;
	struct copy copy;

	for_each_copy(copy, client, round, LIST_SAMPLE) {
		const struct timing *timing = &round->parts[copy.source].timing;
		struct digest d = *copy.digest;

		d.time -= timing->low + (timing->high - timing->low) / 2;
		sample_add(&client->sample, &c->rules,
			   &client->peers[copy.source], copy.source, &d,
			   round->counted);
		if (round->counted && (timing->lags[0] || timing->lags[1]))
			client->uncertainty =
				max_t(u64, client->uncertainty,
				      llabs(timing->high - timing->low) / 2);
	}
	sample_settle(&client->sample, round->to - SAMPLE_SPAN);

	pd_for_each_pair(from, to, client->patient ? client->sources : 0) {
		u64 wait = 2 * pd_tally_pair(tally, from, to)->max;

		c->config.max_delay =
			clamp_t(u64, wait, c->config.max_delay, MAX_PATIENCE);
	}
	if (client->patient)
		pd_set_widen(c->set);
}

void verdicts_give(struct client *client, struct round *round)
{
	struct comparison *c = &client->comparison;
	u64 watermark = round->to;

	for (u32 s = 0; s < client->sources; s++) {
		const struct part *part = &round->parts[s];

		watermark = min(watermark, min(part->cut[0], part->cut[1]));
		if (round->counted)
			count_part(client, round, s);
	}
	take_others(client, round);
	if (round->abandoned) {
		comparison_blind(c, round->from, round->to);
		client->abandoned_ns +=
			round->counted ? round->to - round->from : 0;
	} else {
		comparison_shed(c, round->level, round->from);
		take_samples(client, round);
		find_dues(client, round);
		feed(client, round);
		excuse_carried(client, round);
		swap(client->leftovers, round->leftovers);
	}
	leftovers_keep(&client->leftovers,
		       watermark - min(c->config.max_delay ?: U64_MAX,
				       LOOKUP_SPAN));
	comparison_advance(c, watermark);
}
