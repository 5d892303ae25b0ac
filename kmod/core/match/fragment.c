// SPDX-License-Identifier: GPL-2.0
/* Joining each source's fragments, and shedding those that stay incomplete. */
#include <linux/math64.h>

#include "core/packet/filter.h"
#include "datagram.h"
#include "fate.h"
#include "fragment.h"

#define IPV6_FRAGMENT_HEADER 8

/* The most that new and joined datagrams may take of the table, in eighths. */
#define NEW_SHARE 1
#define JOINED_SHARE 7

/* Datagrams that a purge looks at under one hold of the lock. */
#define PURGE_STEP 64

/* A flow is heavy if it has HEAVY_PIECES among so many fragments. */
#define CENSUS_PIECES 1024
#define CENSUS_FLOWS 256
#define HEAVY_PIECES 16

static void give_up(struct pd_matcher *m, struct pd_record *rec)
{
	pd_blind_trace(m->set->blind, BIT(rec->source), rec);
	pd_account_copy(&m->account, rec, .kind = PD_CNT_UNVERIFIED,
			.detail = PD_CNT_EVICTED, .sample_scale = 1);
}

static bool is_full(const struct pd_pool *pool)
{
	return pool->used == pool->limit;
}

static void make_room(struct pd_matcher *m, struct pd_fragments *frags)
{
	struct pd_datagram *oldest;

	if (!is_full(&frags->pieces) && !is_full(&frags->datagrams))
		return;
	oldest = pd_datagram_oldest(frags);
	if (!oldest)
		return;
	for (struct pd_piece *p = oldest->pieces; p; p = p->next)
		give_up(m, &p->rec);
	pd_datagram_free(frags, oldest);
}

/* The same datagram on @source, if that has an fp_base, or NULL. */
static const struct pd_datagram *
find_fp_base(const struct pd_set *set, const struct pd_datagram *datagram,
	     u32 source)
{
	struct pd_search search = pd_search_start(
		set->fragments, PD_BY_ID, datagram->datagram_id, source);
	const struct pd_datagram *other;

	while ((other = pd_search_next(&search, true))) {
		if (pd_datagram_has_fp_base(other) &&
		    pd_set_in_reach(set, other->time, datagram->time))
			break;
	}
	return other;
}

static bool is_in_sample(const struct pd_set *set,
			 const struct pd_datagram *datagram)
{
	const struct pd_sampler *sampler = &set->sampler;

	if (!pd_sampler_active(sampler))
		return true;
	if (pd_datagram_has_fp_base(datagram))
		return !pd_sampler_rejects(sampler, &datagram->pieces->rec);
	if (datagram->whole_on &&
	    (datagram->whole_on | BIT(datagram->source)) != set->all)
		return !datagram->skipped;
	pd_for_each_source(s, set->all & ~BIT(datagram->source)) {
		const struct pd_datagram *other =
			find_fp_base(set, datagram, s);

		if (other)
			return !pd_sampler_rejects(sampler,
						   &other->pieces->rec);
	}
	return pd_sample_holds_hash(datagram->datagram_id,
				    READ_ONCE(sampler->scale[PD_CLASS_HEAVY]));
}

/* With no fp_base it may yet prove part of a packet that is in the sample. */
static void skip(struct pd_matcher *m, struct pd_datagram *datagram)
{
	if (!pd_datagram_has_fp_base(datagram))
		pd_blind_trace_fragment(m->set->blind, datagram->source,
					&datagram->pieces->rec);
	for (struct pd_piece *p = datagram->pieces; p; p = p->next)
		pd_account_copy(&m->account, &p->rec, .kind = PD_CNT_SKIPPED);
	pd_datagram_free(m->set->fragments, datagram);
}

/* The newest are spared, so that their first fragments have time to come. */
static void sample_new(struct pd_matcher *m, struct pd_fragments *frags)
{
	while (pd_stage_exceeds(frags, PD_STAGE_NEW, NEW_SHARE)) {
		struct pd_datagram *datagram =
			list_first_entry(&frags->queues[PD_STAGE_NEW].age,
					 struct pd_datagram, age);

		if (is_in_sample(m->set, datagram))
			pd_datagram_set_stage(frags, datagram, PD_STAGE_OLD);
		else
			skip(m, datagram);
	}
}

void pd_fragments_purge(struct pd_matcher *m, u32 *index)
{
	struct pd_fragments *frags = m->set->fragments;

	pd_lock_acquire(frags->lock);
	for (u32 i = 0; i < PURGE_STEP && *index < frags->datagrams.made; i++) {
		struct pd_datagram *datagram =
			pd_pool_at(&frags->datagrams, (*index)++);

		if (datagram && datagram->stage == PD_STAGE_OLD &&
		    !is_in_sample(m->set, datagram))
			skip(m, datagram);
	}
	if (*index >= frags->datagrams.made)
		*index = U32_MAX;
	pd_lock_release(frags->lock);
}

static u32 permille(const struct pd_pool *pool)
{
	return div_u64(pool->used * 1000ULL, pool->limit);
}

u32 pd_set_fragment_load(struct pd_set *set)
{
	struct pd_fragments *frags = set->fragments;
	u32 load;

	if (pd_fragments_idle(frags))
		return 0;
	pd_lock_acquire(frags->lock);
	load = max(permille(&frags->pieces), permille(&frags->datagrams));
	pd_lock_release(frags->lock);
	return load;
}

/* The thousandths of the fragment table that orphans and heavy flows take up. */
static u32 census(struct pd_set *set, bool mark)
{
	struct pd_fragments *frags = set->fragments;
	struct pd_sampler *sampler = &set->sampler;
	u8 counts[CENSUS_FLOWS] = {};
	u32 pieces = 0, heavy = 0, step;

	pd_lock_acquire(frags->lock);
	step = frags->pieces.made / CENSUS_PIECES + 1;
	for (u32 i = 0; i < frags->pieces.made; i += step) {
		const struct pd_piece *piece = pd_pool_at(&frags->pieces, i);
		u32 hash;

		if (!piece)
			continue;
		pieces++;
		if (!pd_datagram_has_fp_base(piece->datagram)) {
			heavy++;
			continue;
		}
		hash = piece->datagram->pieces->rec.flow_hash;
		if (mark && !(++counts[hash % CENSUS_FLOWS] % HEAVY_PIECES))
			pd_sampler_add_heavy(sampler, hash);
		heavy += pd_sampler_class(sampler, hash) == PD_CLASS_HEAVY;
	}
	pd_lock_release(frags->lock);
	return heavy * 1000 / max(pieces, 1U);
}

/* The sketches cannot say: they have no orphans, and mostly whole packets. */
bool pd_set_mark_fragmented(struct pd_set *set)
{
	/* A translated flow has another name on each source. */
	bool mark = set->params.rules->covers.addresses;

	return census(set, false) >= 500 || census(set, mark) >= 250;
}

/* Where @piece would go in @datagram, or NULL if it cannot be part of it. */
static struct pd_piece **gap_for(struct pd_datagram *datagram,
				 const struct pd_piece *piece)
{
	bool last = !(piece->rec.flags & PD_REC_MORE);
	struct pd_piece **at = &datagram->pieces;

	if (datagram->count == U8_MAX ||
	    (datagram->total && (last || piece->to > datagram->total)))
		return NULL;
	while (*at && (*at)->to <= piece->from)
		at = &(*at)->next;
	return *at && (last || (*at)->from < piece->to) ? NULL : at;
}

/* The newest that has room: an ID comes round again, and fragments repeat. */
static struct pd_datagram *find_datagram(const struct pd_set *set,
					 const struct pd_piece *piece)
{
	const struct pd_record *rec = &piece->rec;
	struct pd_search search = pd_search_start(set->fragments, PD_BY_KEY,
						  rec->frag_key, rec->source);
	struct pd_datagram *datagram;

	while ((datagram = pd_search_next(&search, true))) {
		if (pd_set_in_reach(set, datagram->time, rec->time) &&
		    gap_for(datagram, piece))
			break;
	}
	return datagram;
}

static struct pd_datagram *keep(struct pd_matcher *m,
				const struct pd_record *rec)
{
	struct pd_fragments *frags = m->set->fragments;
	struct pd_datagram *datagram;
	struct pd_piece *piece;

	sample_new(m, frags);
	make_room(m, frags);
	piece = pd_pool_get(&frags->pieces);
	if (!piece)
		return NULL;
	pd_set_copy_record(m->set, &piece->rec, rec);
	piece->from = rec->frag_off;
	piece->to = piece->from + rec->frag_len;
	datagram = find_datagram(m->set, piece) ?: pd_datagram_make(frags, rec);
	if (!datagram) {
		pd_pool_put(&frags->pieces, piece);
		return NULL;
	}

	pd_datagram_insert(frags, datagram, gap_for(datagram, piece), piece);
	datagram->have += rec->frag_len;
	datagram->time = min(datagram->time, rec->time);
	pd_disorder_add(&frags->disorder, rec->time);
	if (!(rec->flags & PD_REC_MORE))
		datagram->total = piece->to;
	if (rec->flags & PD_REC_FP_BASE)
		pd_datagram_set_handle(frags, datagram, PD_BY_FP_BASE,
				       rec->fp >> PD_FP_BASE_SHIFT);
	else if (datagram->count == 1 || !rec->frag_off)
		pd_datagram_set_handle(frags, datagram, PD_BY_HOSTS,
				       pd_hosts_key(m->set->params.rules,
						    &rec->flow) +
					       !rec->frag_off);
	return datagram;
}

static u8 counted_pieces(const struct pd_datagram *datagram)
{
	u8 count = 0;

	for (const struct pd_piece *p = datagram->pieces; p; p = p->next)
		count += p->rec.packets;
	return count;
}

/* Make @rec the record that the datagram would have had in one piece. */
static void join(const struct pd_set *set, struct pd_datagram *datagram,
		 struct pd_record *rec)
{
	pd_set_copy_record(set, rec, pd_datagram_first(datagram));
	if (!(rec->flags & PD_REC_INNER)) {
		u32 bare = pd_record_bare_len(rec);

		rec->len += datagram->total - rec->frag_len;
		if (rec->flow.family == PD_FAMILY_IPV6)
			rec->len -= IPV6_FRAGMENT_HEADER;
		if (!(rec->flags & PD_REC_WRAPPED))
			rec->fp ^= bare ^ pd_record_bare_len(rec);
	}
	rec->flags &= ~(PD_REC_FRAGMENT | PD_REC_MORE | PD_REC_FP_BASE);
	rec->flags |= PD_REC_JOINED;
	rec->time = datagram->time;
	rec->packets = counted_pieces(datagram);

	/*
	 * It can match without its fragments. Were the joined to fill the table,
	 * their partners could never be joined, and it would stay full.
	 */
	if (pd_stage_exceeds(set->fragments, PD_STAGE_JOINED, JOINED_SHARE)) {
		pd_blind_trace_fragment(set->blind, datagram->source,
					&datagram->pieces->rec);
		pd_datagram_free(set->fragments, datagram);
		rec->pieces = NULL;
		return;
	}
	rec->pieces = datagram;

	/* From now on it is asked for only by its datagram_id. */
	pd_datagram_set_stage(set->fragments, datagram, PD_STAGE_JOINED);
	list_del_init(&datagram->handles[PD_BY_KEY].chain);
	list_del_init(&datagram->handles[PD_BY_FP_BASE].chain);
}

/* Later fragments have no ports, so they take the first one's flow. */
static u8 follow_first(const struct pd_datagram *datagram,
		       struct pd_record *rec)
{
	const struct pd_record *first = pd_datagram_first(datagram);

	if (!first)
		return 0;
	if (!rec->frag_off)
		return counted_pieces(datagram);
	rec->flow = first->flow;
	rec->flow_hash = first->flow_hash;
	rec->flags &= ~PD_REC_FILTERED;
	rec->flags |= first->flags & PD_REC_FILTERED;
	return rec->packets;
}

/* The datagram passes if any of its fragments does, @rec being the newest. */
static void share_pass(struct pd_datagram *datagram, struct pd_record *rec)
{
	for (struct pd_piece *p = datagram->pieces; p; p = p->next)
		rec->flags &= p->rec.flags | ~PD_REC_FILTERED;
	for (struct pd_piece *p = datagram->pieces; p; p = p->next)
		p->rec.flags &= rec->flags | ~PD_REC_FILTERED;
}

bool pd_fragments_add(struct pd_matcher *m, struct pd_record *rec, u8 *packets)
{
	bool apart = pd_filter_modes(m->set->params.rules->filter) &
		     PD_FILTER_FRAGMENTS;
	struct pd_fragments *frags = m->set->fragments;
	struct pd_datagram *datagram;
	bool joined = false;

	/* It does not count, but the rest of its datagram needs it to match. */
	if (apart && rec->flags & PD_REC_FILTERED) {
		pd_account_copy(&m->account, rec, .kind = PD_CNT_IGNORED);
		rec->packets = 0;
	}
	pd_lock_acquire(frags->lock);
	datagram = keep(m, rec);
	if (datagram) {
		if (apart)
			share_pass(datagram, rec);
		*packets = follow_first(datagram, rec);
		joined = datagram->total && datagram->have == datagram->total &&
			 pd_datagram_has_fp_base(datagram) &&
			 !datagram->whole_on;
	} else {
		give_up(m, rec);
	}
	if (joined)
		join(m->set, datagram, rec);
	pd_lock_release(frags->lock);
	return joined;
}

/* Returns false if @source has no such datagram. */
static bool mark(struct pd_fragments *frags, const struct pd_fate_event *fate,
		 u32 source)
{
	struct pd_search search =
		pd_search_start(frags, PD_BY_ID, fate->fp, source);
	struct pd_datagram *datagram;
	bool found = false;

	while ((datagram = pd_search_next(&search, true))) {
		pd_fate_mark(&datagram->marks, fate, datagram->time);
		found = true;
	}
	return found;
}

/* A whole packet that left in fragments finds their fate by its IPv4 ID. */
static void keep_fate(struct pd_set *set, const struct pd_fate_event *fate,
		      const struct pd_record *rec)
{
	struct pd_fragments *frags = set->fragments;
	struct pd_fate_event *slot =
		&frags->fates[fate->fp % PD_FRAGMENT_FATES];
	bool taken = slot->time + 2 * set->config->max_delay > fate->time;

	if (taken && slot->fp == fate->fp && !fate->cause.reason)
		return;
	if (taken && slot->fp != fate->fp && (slot->awaited || fate->awaited)) {
		if (fate->awaited)
			pd_set_lose(set, rec);
		return;
	}
	*slot = *fate;
	WRITE_ONCE(frags->has_fates, true);
}

void pd_fragments_fate(struct pd_set *set, const struct pd_record *rec)
{
	struct pd_fate_event fate = pd_fate_event(rec);
	struct pd_fragments *frags = set->fragments;
	bool found = false;

	/* A transmission is staged as a copy is, and has no cause in that place. */
	fate.fp = fate.cause.reason || fate.flags & PD_REC_LOCAL ?
			  rec->frag_key :
			  rec->datagram_id;
	pd_lock_acquire(frags->lock);
	pd_for_each_source(s, fate.cause.reason ? 0 : set->all)
		found |= mark(frags, &fate, s);
	if (!found && !(fate.flags & PD_REC_LOCAL))
		keep_fate(set, &fate, rec);
	pd_lock_release(frags->lock);
}

u32 pd_fragments_dump(struct pd_set *set, u32 *index, struct pd_loss *out,
		      u32 max)
{
	struct pd_fragments *frags = set->fragments;
	u32 n = 0;

	pd_lock_acquire(frags->lock);
	for (; max && *index < frags->pieces.made; max--, ++*index) {
		const struct pd_piece *p = pd_pool_at(&frags->pieces, *index);
		const struct pd_record *first;

		if (!p || !p->rec.packets)
			continue;
		first = pd_datagram_first(p->datagram);
		if ((first ?: &p->rec)->flags & PD_REC_FILTERED)
			continue;
		pd_record_to_loss(&p->rec, &out[n]);
		if (first)
			out[n].flow = first->flow;
		out[n++].missing = set->all & ~BIT(p->rec.source);
	}
	if (*index >= frags->pieces.made)
		*index = U32_MAX;
	pd_lock_release(frags->lock);
	return n;
}
