// SPDX-License-Identifier: GPL-2.0
#include <asm/barrier.h>

#include "expire.h"
#include "fate.h"
#include "frag_verdict.h"
#include "fragment.h"
#include "lookalike.h"
#include "pairing.h"
#include "patience.h"
#include "repeat.h"
#include "unlogged.h"
#include "verdict.h"

/* Work for one call, and for one hold of a lock. */
#define BUDGET 4096
#define STEP 256

#define FEW_SHARDS 16
#define DISORDER (10 * NSEC_PER_MSEC)

static void revisit(struct pd_matcher *m, struct pd_shard *shard, u64 watermark)
{
	if (!READ_ONCE(shard->waiting))
		return;
	pd_shard_lock(shard);
	while (shard->waiter_tail != shard->waiter_head) {
		const struct pd_waiter *waiter =
			&shard->waiters[shard->waiter_tail % PD_WAITERS];

		if (waiter->until >= watermark)
			break;
		pd_pairing_revisit(m, shard, waiter);
		shard->waiter_tail++;
		pd_matcher_breathe(m, shard);
	}
	pd_shard_unlock(shard);
}

/*
 * The shard whose oldest entry is oldest, so that the log is in time order. Among
 * very many shards that search is dear, and the one found serves up to *@stay.
 */
static struct pd_shard *next_due(struct pd_set *set, u64 before, u64 *stay)
{
	struct pd_shard *end = set->shards + set->num_shards, *due = NULL;
	u64 least = before;

	for (struct pd_shard *shard = set->shards; shard < end; shard++) {
		/* Pairs with pd_shard_unlock(). */
		u64 oldest = smp_load_acquire(&shard->oldest);

		if (oldest < least) {
			least = oldest;
			due = shard;
		}
	}
	*stay = least + min_t(u64, before - least,
			      set->num_shards > FEW_SHARDS ? DISORDER : 0);
	return due;
}

/* What the next verdict will need, and the entry after that one. */
static void prefetch_next(const struct pd_set *set, struct pd_shard *shard)
{
	const struct pd_entry *next =
		list_first_entry(&shard->age, struct pd_entry, age);

	pd_table_prefetch(shard->table, next->rec.fp);
	prefetch(pd_fate_slot(shard, next->rec.fp));
	prefetch(pd_shard_chain(set, shard, &next->rec, 0));
	prefetchw(next->chain.next);
	pd_entry_prefetch(list_entry(next->age.next, struct pd_entry, age));
}

/* The oldest entry if it is due, or NULL. */
static struct pd_entry *first_due(struct pd_shard *shard, u64 before)
{
	struct pd_entry *entry =
		list_first_entry_or_null(&shard->age, struct pd_entry, age);

	return entry && entry->slot_time < before ? entry : NULL;
}

/* @group is left empty if its copies wait on. */
static void take_due(struct pd_matcher *m, struct pd_shard *shard,
		     struct pd_entry *entry, u64 before, struct pd_group *group)
{
	bool has_fate = entry->rec.flags & PD_REC_FATE;

	if (!pd_pairing_take_lone(m, shard, entry, group)) {
		pd_pairing_take(m, shard, entry, group);
		pd_lookalike_complete(m, shard, group);
		has_fate = false; /* the group may have got another's record */
	}
	if (!has_fate)
		pd_patience_renew(m->set, shard, group, before == PD_TIME_END);
	if (shard->entries.used > PD_SHARD_CACHED)
		prefetch_next(m->set, shard);
}

static void expire_one(struct pd_matcher *m, struct pd_shard *shard, u64 before)
{
	struct pd_group group = {};
	struct pd_entry *entry;

	pd_shard_lock(shard);
	entry = first_due(shard, before);
	if (shard->num_unlogged)
		pd_unlogged_take(m, shard, &group);
	else if (entry)
		take_due(m, shard, entry, before, &group);
	pd_shard_unlock(shard);
	if (!group.present || pd_repeats_add(m, &group))
		return;
	pd_repeats_close(m);
	pd_verdict_expired(m, &group, true);
}

/*
 * All under the lock, so that pd_matcher_expire() cannot pass a packet that is
 * neither in the shard nor judged. Lookalikes are left to that, as each pair of
 * them teaches how to judge the next. Returns false if it could do nothing.
 */
static bool expire_ahead(struct pd_matcher *m, struct pd_shard *shard,
			 u64 before)
{
	struct pd_group group = {};
	struct pd_entry *entry;
	bool able;

	if (READ_ONCE(shard->oldest) >= before)
		return false;
	pd_shard_lock(shard);
	entry = first_due(shard, before);
	able = entry && shard->num_unlogged < m->set->max_unlogged &&
	       !pd_lookalike_may_exist(m->set, shard, &entry->rec);
	if (able) {
		u64 time = entry->slot_time;

		take_due(m, shard, entry, before, &group);
		if (group.present && !pd_verdict_expired(m, &group, false))
			pd_unlogged_put(m->set, shard, &group, time);
	}
	pd_shard_unlock(shard);
	return able;
}

static u64 delays_before(const struct pd_set *set, u64 time, u32 delays)
{
	for (; delays && time != PD_TIME_END; delays--)
		time -= min(time, set->max_delay);
	return time;
}

/* Take @watermark back to when nothing from @floor on was due, after @delays. */
static u64 hold_back(const struct pd_set *set, u64 watermark, u32 delays,
		     u64 floor)
{
	u64 due = delays_before(set, watermark, delays);

	return watermark - (due - min(due, floor));
}

/*
 * Fragments wait for any whole packet that could claim them, and traces for
 * both. Either may be overdue, behind a newer one that was added before it.
 * Returns true if there is more to do.
 */
static bool expire_rest(struct pd_matcher *m, u64 watermark)
{
	struct pd_set *set = m->set;
	u64 floor = U64_MAX;

	for (u32 i = 0; i < set->num_shards; i++)
		floor = min_t(u64, floor, READ_ONCE(set->shards[i].floor));
	watermark = hold_back(set, watermark, 1, floor);
	if (pd_fragments_expire(m, delays_before(set, watermark, 2), &floor))
		return true;
	watermark = hold_back(set, watermark, 2, floor);
	if (delays_before(set, watermark, 1) && watermark != PD_TIME_END) {
		pd_blind_rotate(set->blind, watermark);
		pd_sampler_tidy(&set->sampler, watermark);
	}
	return false;
}

bool pd_matcher_expire(struct pd_matcher *m, u64 watermark)
{
	struct pd_set *set = m->set;
	u64 before = delays_before(set, watermark, 1);
	u64 logged = m->account.losses, stay = 0;
	struct pd_shard *shard = NULL;

	WRITE_ONCE(set->watermark, watermark);
	for (u32 i = 0; i < set->num_shards; i++)
		revisit(m, &set->shards[i], watermark);

	for (u32 i = 0; i < BUDGET && m->account.losses - logged < BUDGET;
	     i++) {
		if (!shard || READ_ONCE(shard->oldest) >= stay)
			shard = next_due(set, before, &stay);
		if (shard) {
			expire_one(m, shard, before);
			continue;
		}
		pd_repeats_close(m);
		if (!expire_rest(m, watermark)) {
			pd_account_flush(&m->account);
			/* Pairs with pd_set_settled(). */
			smp_store_release(&set->settled, watermark);
			return false;
		}
	}
	pd_repeats_close(m);
	pd_account_flush(&m->account);
	return true;
}

#define for_each_of_share(i, set, share) \
	for (u32 i = share; i < (set)->num_shards; i += (set)->params.workers)

bool pd_set_share_is_due(const struct pd_set *set, u64 watermark, u32 share)
{
	for_each_of_share(i, set, share) {
		if (READ_ONCE(set->shards[i].oldest) <
		    delays_before(set, watermark, 1))
			return true;
	}
	return false;
}

/* The shards take turns, so that none gets far ahead in time. */
bool pd_matcher_expire_share(struct pd_matcher *m, u64 watermark, u32 share)
{
	struct pd_set *set = m->set;
	u64 before = delays_before(set, watermark, 1);
	u32 done = 0, was;

	for_each_of_share(i, set, share)
		revisit(m, &set->shards[i], watermark);
	do {
		was = done;
		for_each_of_share(i, set, share)
			done += expire_ahead(m, &set->shards[i], before);
	} while (done != was && done < BUDGET);
	pd_account_flush(&m->account);
	return done != was;
}

/* Returns true if there is more of the shard to look at. */
static bool purge_step(struct pd_matcher *m, struct pd_shard *shard, u32 *index)
{
	bool more;

	pd_shard_lock(shard);
	for (u32 i = 0; i < STEP && *index < shard->entries.made; i++) {
		struct pd_entry *entry = pd_pool_at(&shard->entries, *index);
		struct pd_node *node;

		if (!entry ||
		    !pd_sampler_skips(&m->set->sampler, &entry->rec)) {
			++*index;
			continue;
		}
		/* Its node's oldest copy is the one that unlinks at once. */
		node = pd_shard_find(shard, entry->rec.fp);
		entry = pd_node_oldest(node, entry->rec.source);
		pd_verdict_skipped(m, &entry->rec);
		pd_shard_remove(shard, node, entry);
	}
	more = *index < shard->entries.made;
	pd_shard_unlock(shard);
	return more;
}

/* The cursor is a shard, or the fragments after the last, and an index. */
bool pd_matcher_purge(struct pd_matcher *m, u64 *cursor)
{
	u32 shard = *cursor >> 32, index = (u32)*cursor;

	if (shard == m->set->num_shards) {
		pd_fragments_purge(m, &index);
	} else if (!purge_step(m, &m->set->shards[shard], &index)) {
		shard++;
		index = 0;
	}
	*cursor = (u64)shard << 32 | index;
	return index != U32_MAX;
}
