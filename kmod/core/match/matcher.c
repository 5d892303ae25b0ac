// SPDX-License-Identifier: GPL-2.0
/*
 * A batch of records, in four passes. Most packets of a healthy link have both
 * copies in one batch, and those never enter the table.
 *
 *  1. Set aside what is sampled, repeated or a fragment, and find the copies.
 *  2. Sort by shard.
 *  3. Under each shard's lock, add what found no copy.
 *  4. Count, in the order of arrival, which is what reordering is measured by.
 */
#include <linux/log2.h>

#include "backlog.h"
#include "dedup.h"
#include "fate.h"
#include "fragment.h"
#include "pairing.h"
#include "repeat.h"
#include "verdict.h"

enum {
	ITEM_SINGLE = PD_BATCH, /* no copy of it so far */
	ITEM_TABLE, /* for the table to pair */
	ITEM_EARLIER, /* its later copy, at index next, stands for both */
	ITEM_DONE,
	LIST_END = U16_MAX,
};

#define UNUSUAL \
	(PD_REC_FATE | PD_REC_FRAGMENT | PD_REC_OPAQUE | PD_REC_FILTERED)

static size_t passages_size(u32 sources)
{
	return sizeof(struct pd_passage) * PD_BATCH * (sources - 1);
}

static size_t latecomers_size(u32 sources)
{
	return sizeof(struct pd_latecomer) * PD_LATECOMERS * sources;
}

static size_t feeds_size(u32 sources)
{
	return sizeof(void *) * PD_BATCH * sources;
}

static size_t backlog_size(const struct pd_set_params *params)
{
	return PD_BACKLOG_STRIDE * params->backlog;
}

u64 pd_matcher_size(const struct pd_set_params *params)
{
	return sizeof(struct pd_matcher) + sizeof(struct pd_repeats) +
	       pd_tally_size(params->sources) + passages_size(params->sources) +
	       latecomers_size(params->sources) + feeds_size(params->sources) +
	       (u64)backlog_size(params) * params->sources;
}

static bool make_backlogs(struct pd_matcher *m)
{
	const struct pd_set_params *params = &m->set->params;

	for (u32 s = 0; params->backlog && s < params->sources; s++) {
		pd_ring_init(&m->backlogs[s], pd_alloc(backlog_size(params)),
			     params->backlog, PD_BACKLOG_STRIDE,
			     params->config->origin);
		if (!m->backlogs[s].slots)
			return false;
	}
	return true;
}

struct pd_matcher *pd_matcher_create(struct pd_set *set)
{
	struct pd_matcher *m = pd_alloc(sizeof(*m));

	if (!m)
		return NULL;
	m->set = set;
	m->account.loss_log = set->loss_log;
	pd_account_init(&m->account, set->history);
	m->account.tally = pd_tally_create(set->sources);
	m->spare = pd_alloc(set->record_size * (set->sources + 1));
	m->passages = pd_alloc(passages_size(set->sources));
	m->latecomers = pd_alloc(latecomers_size(set->sources));
	m->feeds = pd_alloc(feeds_size(set->sources));
	m->repeats = pd_alloc(sizeof(*m->repeats));
	if (m->account.tally && m->spare && m->passages && m->latecomers &&
	    m->feeds && m->repeats && make_backlogs(m))
		return m;
	pd_matcher_destroy(m);
	return NULL;
}

void pd_matcher_destroy(struct pd_matcher *m)
{
	if (!m)
		return;
	for (u32 s = 0; s < PD_MAX_SOURCES; s++)
		pd_free(m->backlogs[s].slots);
	pd_free(m->repeats);
	pd_free(m->feeds);
	pd_free(m->latecomers);
	pd_free(m->passages);
	pd_free(m->spare);
	pd_free(m->account.tally);
	pd_free(m);
}

struct pd_tally *pd_matcher_tally(struct pd_matcher *m)
{
	return m->account.tally;
}

void pd_matcher_set_tally(struct pd_matcher *m, struct pd_tally *tally)
{
	m->account.tally = tally;
}

void pd_matcher_flush(struct pd_matcher *m)
{
	pd_recorder_flush(&m->account.recorder);
}

static __always_inline void feed_later(struct pd_matcher *m,
				       const struct pd_record *rec, u8 packets)
{
	if (unlikely(!packets || rec->flags & PD_REC_FILTERED))
		return;
	*m->feed_ends[rec->source]++ = rec;
	if (unlikely(packets > 1))
		pd_matcher_count_late(m, rec, packets - 1);
}

/* Returns false if the record goes no further. */
static noinline bool admit(struct pd_matcher *m, struct pd_record *rec)
{
	struct pd_set *set = m->set;
	u8 packets = rec->packets;

	if (rec->flags & PD_REC_FATE) {
		pd_account_unseen(&m->account, rec);
		if (!(rec->flags & PD_REC_FRAGMENT))
			return true;
		pd_fragments_fate(set, rec);
		return false;
	}
	if (!pd_sampler_skips(&set->sampler, rec) && set->dedup &&
	    pd_dedup_is_repeat(set, rec)) {
		pd_account_copy(&m->account, rec, .kind = PD_CNT_IGNORED,
				.detail = PD_CNT_DEDUPED);
		return false;
	}
	pd_account_arrival(&m->account, rec);
	if (rec->flags & PD_REC_OPAQUE)
		pd_blind_trace_hosts(set->blind, rec);
	if (rec->flags & PD_REC_FRAGMENT &&
	    !pd_fragments_add(m, rec, &packets)) {
		feed_later(m, rec, packets);
		return false;
	}
	if (pd_sampler_skips(&set->sampler, rec)) {
		pd_verdict_skipped(m, rec);
		return false;
	}
	feed_later(m, rec, packets);
	return true;
}

/* Pair record @i with an earlier copy, unless there are more than two. */
static __always_inline void find_mate(struct pd_matcher *m,
				      struct pd_record **recs, u32 i, u32 mask)
{
	const struct pd_record *rec = recs[i];
	u32 at = rec->fp & mask;
	struct pd_item *first;
	u32 j;

	/* Buckets hold an index plus one. */
	while ((j = m->buckets[at]) && unlikely(recs[j - 1]->fp != rec->fp))
		at = (at + 1) & mask;
	if (!j--) {
		m->buckets[at] = i + 1;
		m->items[i].mate = ITEM_SINGLE;
		return;
	}
	first = &m->items[j];
	if (likely(first->mate == ITEM_SINGLE &&
		   recs[j]->source != rec->source)) {
		if (unlikely(pd_precedes(rec, recs[j])))
			swap(i, j);
		m->items[i].mate = j;
		m->items[j].mate = ITEM_EARLIER;
		m->items[j].next = i;
		return;
	}
	if (first->mate < PD_BATCH)
		m->items[first->mate].mate = ITEM_TABLE;
	else if (first->mate == ITEM_EARLIER)
		m->items[first->next].mate = ITEM_TABLE;
	first->mate = ITEM_TABLE;
}

static void find_mates(struct pd_matcher *m, struct pd_record **recs, u32 count)
{
	const struct pd_set *set = m->set;
	bool screen = set->dedup || pd_sampler_active(&set->sampler);
	bool two = set->sources == 2;
	u32 mask = 4 * roundup_pow_of_two(count) - 1;

	memset(m->buckets, 0, (mask + 1) * sizeof(*m->buckets));
	for (u32 i = 0; i < count; i++) {
		struct pd_record *rec = recs[i];
		struct pd_item *item = &m->items[i];

		*item = (struct pd_item){ .mate = ITEM_TABLE };
		if (likely(!screen && !(rec->flags & UNUSUAL) &&
			   rec->packets == 1 && !rec->amended)) {
			feed_later(m, rec, 1);
		} else {
			if (!admit(m, rec))
				item->mate = ITEM_DONE;
			if (item->mate == ITEM_DONE || rec->flags & PD_REC_FATE)
				continue;
		}
		item->ordinal = ++m->ordinals[(rec->flow_hash + rec->source) %
					      PD_ORDINALS];
		/* Its drop must reach the shard, whatever it matches. */
		if (likely(two && !rec->amended))
			find_mate(m, recs, i, mask);
	}
}

static __always_inline bool fit(struct pd_set *set,
				const struct pd_record *from,
				const struct pd_record *to)
{
	return to->time - from->time <= set->max_delay &&
	       pd_paths_observe(&set->paths, from, to);
}

/* Mates that are near each other need no lock if their shard is empty. */
static void sort_by_shard(struct pd_matcher *m, struct pd_record **recs,
			  u32 count)
{
	struct pd_set *set = m->set;
	u16 *lists = m->shard_lists;

	memset(lists, 0xff, set->num_shards * sizeof(*lists));
	for (u32 i = count; i--;) {
		struct pd_item *item = &m->items[i];
		u32 mate = item->mate, shard;

		if (mate >= ITEM_EARLIER)
			continue;
		shard = pd_set_shard_of(set, recs[i]->fp);
		if (mate < PD_BATCH && !READ_ONCE(set->shards[shard].used) &&
		    recs[i]->time - recs[mate]->time <= PD_NEAR &&
		    fit(set, recs[mate], recs[i]))
			continue;
		pd_table_prefetch(set->shards[shard].table, recs[i]->fp);
		item->next = lists[shard];
		lists[shard] = i;
	}
}

static void add_to_table(struct pd_matcher *m, struct pd_shard *shard,
			 struct pd_record *rec, u32 i)
{
	struct pd_passage *first = &m->passages[i * (m->set->sources - 1)];

	if (unlikely(rec->flags & PD_REC_FATE) && !rec->unseen) {
		pd_fate_add(m->set, shard, rec);
		return;
	}
	m->passage = first;
	m->ordinal = m->items[i].ordinal;
	pd_pairing_add(m, shard, rec);
	m->items[i].passages = m->passage - first;
}

/* Look ahead at what pairing will touch, so that the cache misses overlap. */
static noinline void prefetch_list(const struct pd_matcher *m,
				   struct pd_shard *shard,
				   struct pd_record **recs, u32 i)
{
	const struct pd_set *set = m->set;

	for (; i != LIST_END; i = m->items[i].next) {
		const struct pd_record *rec = recs[i];
		const struct pd_node *node;

		if (m->items[i].mate < PD_BATCH)
			continue;
		prefetch(pd_fate_slot(shard, rec->fp));
		prefetch(&set->recent[rec->fp % PD_RECENT]);
		node = pd_shard_find(shard, rec->fp);
		if (node)
			pd_entry_prefetch(node->newest[__ffs(node->present)]);
		else
			prefetchw(pd_shard_chain(set, shard, rec, rec->source)
					  ->prev);
	}
}

/* Mates are a match if the table holds no other copy and their delay fits. */
static void add_to_shard(struct pd_matcher *m, struct pd_shard *shard,
			 struct pd_record **recs, u32 i)
{
	struct pd_set *set = m->set;

	pd_shard_lock(shard);
	if (shard->entries.used > PD_SHARD_CACHED)
		prefetch_list(m, shard, recs, i);
	for (; i != LIST_END; i = m->items[i].next) {
		struct pd_record *rec = recs[i];
		u32 mate = m->items[i].mate;

		if (mate < PD_BATCH) {
			if (likely(!pd_shard_find(shard, rec->fp) &&
				   fit(set, recs[mate], rec)))
				continue;
			add_to_table(m, shard, recs[mate], mate);
			m->items[i].mate = ITEM_TABLE;
		}
		add_to_table(m, shard, rec, i);
		pd_matcher_breathe(m, shard);
	}
	pd_shard_unlock(shard);
}

/* The same as pd_verdict_matched(), for two copies whose order is known. */
static __always_inline void
count_mates(struct pd_matcher *m, struct pd_record *from, struct pd_record *to)
{
	if (unlikely((from->flags | to->flags) &
			     (PD_REC_FILTERED | PD_REC_JOINED |
			      PD_REC_WRAPPED) ||
		     from->excuses)) {
		struct pd_group group = { .present = m->set->all,
					  .timed = true };

		group.copies[from->source] = from;
		group.copies[to->source] = to;
		pd_verdict_matched(m, &group);
		if (from->flags & to->flags & PD_REC_FILTERED)
			return;
	} else {
		struct pd_record *copies[] = { from, to };
		struct pd_verdict verdict = { .kind = PD_CNT_MATCHED,
					      .copies = copies,
					      .count = 2,
					      .timed = PD_TIMED(0, 1) };

		if (unlikely(pd_account(&m->account, &verdict)))
			pd_paths_paired(&m->set->paths, from->source,
					to->source, to->time - from->time);
		pd_remember_match(
			m->set, to,
			(u32)(to->time != from->time && to->ttl <= from->ttl)
				<< to->source);
	}
	if (likely(from->packets))
		pd_account_passage(&m->account,
				   &(struct pd_passage){ from->time, to->time,
							 from->flow_hash,
							 from->source,
							 to->source });
}

static void count_batch(struct pd_matcher *m, struct pd_record **recs,
			u32 count)
{
	u32 others = m->set->sources - 1;

	for (u32 i = 0; i < count; i++) {
		const struct pd_item *item = &m->items[i];

		if (item->mate < PD_BATCH) {
			count_mates(m, recs[item->mate], recs[i]);
			continue;
		}
		for (u32 k = 0; k < item->passages; k++)
			pd_account_passage(&m->account,
					   &m->passages[i * others + k]);
	}
}

static noinline void tell_mates(const struct pd_matcher *m,
				struct pd_record **recs, u32 count)
{
	const struct pd_set_params *params = &m->set->params;

	for (u32 i = 0; i < count; i++) {
		if (m->items[i].mate >= PD_BATCH)
			continue;
		params->matched(params->ctx, recs[i]);
		params->matched(params->ctx, recs[m->items[i].mate]);
	}
}

void pd_matcher_add(struct pd_matcher *m, struct pd_record **recs, u32 count)
{
	struct pd_set *set = m->set;

	for (u32 s = 0; s < set->sources; s++)
		m->feed_ends[s] = &m->feeds[s * PD_BATCH];
	if (!count)
		return;
	find_mates(m, recs, count);
	sort_by_shard(m, recs, count);
	for (u32 i = 0; i < set->num_shards; i++) {
		if (m->shard_lists[i] != LIST_END)
			add_to_shard(m, &set->shards[i], recs,
				     m->shard_lists[i]);
	}
	count_batch(m, recs, count);
	pd_account_flush(&m->account);
	if (unlikely(set->params.matched))
		tell_mates(m, recs, count);
}
