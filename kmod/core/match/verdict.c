// SPDX-License-Identifier: GPL-2.0
#include "datagram.h"
#include "evidence.h"
#include "frag_verdict.h"
#include "nat.h"
#include "repeat.h"
#include "verdict.h"

/* Sorts the copies by time, and returns how many there are: at least one. */
static u32 in_order(const struct pd_group *group, struct pd_record **sorted)
{
	u32 first = __ffs(group->present), n = 1;

	sorted[0] = group->copies[first];
	pd_for_each_source(s, group->present & ~BIT(first)) {
		u32 at = n++;

		for (; at && pd_precedes(group->copies[s], sorted[at - 1]);
		     at--)
			sorted[at] = sorted[at - 1];
		sorted[at] = group->copies[s];
	}
	return n;
}

/* A joined datagram keeps its fragments until it has had its verdict. */
static __always_inline void release(struct pd_matcher *m,
				    const struct pd_record *rec)
{
	struct pd_fragments *frags = m->set->fragments;

	if (likely(!(rec->flags & PD_REC_JOINED)) || !rec->pieces)
		return;
	pd_lock_acquire(frags->lock);
	pd_datagram_free(frags, rec->pieces);
	pd_lock_release(frags->lock);
}

void pd_verdict_skipped(struct pd_matcher *m, struct pd_record *rec)
{
	pd_account_copy(&m->account, rec, .kind = PD_CNT_SKIPPED);
	release(m, rec);
}

/* A verdict that no delay or cause goes with. */
static void settle(struct pd_matcher *m, const struct pd_group *group,
		   enum pd_counter kind, enum pd_counter detail, u32 scale)
{
	struct pd_record *sorted[PD_MAX_SOURCES];
	struct pd_verdict verdict = { .kind = kind,
				      .detail = detail,
				      .copies = sorted,
				      .count = in_order(group, sorted),
				      .sample_scale = scale };

	pd_account(&m->account, &verdict);
	for (u32 i = 0; i < verdict.count; i++)
		release(m, sorted[i]);
}

/* Learn from the delays that can be trusted, and return their PD_TIMED(). */
static __always_inline u64 time_copies(struct pd_set *set,
				       struct pd_record **sorted, u32 n)
{
	u64 timed = 0;

	for (u32 to = 1; to < n; to++) {
		for (u32 from = 0; from < to; from++) {
			u64 delay = sorted[to]->time - sorted[from]->time;

			if (delay > max(set->max_delay, set->config->max_wait))
				continue;
			pd_paths_paired(&set->paths, sorted[from]->source,
					sorted[to]->source, delay);
			timed |= PD_TIMED(from, to);
		}
	}
	return timed;
}

/* What two copies of a packet show of the path, @from being the earlier. */
static void learn_path(struct pd_set *set, const struct pd_record *from,
		       const struct pd_record *to)
{
	u8 *onward = &set->onward[from->source];

	if ((from->flags ^ to->flags) & PD_REC_WRAPPED)
		pd_set_recognise(set, PD_RECOGNISED_TUNNEL);
	/* A copy that is lost in a race is learnt again. */
	if (from->excuses & ~READ_ONCE(*onward) & BIT(to->source) &&
	    !(from->flags & PD_REC_DUPLICATE) && from->ttl >= to->ttl &&
	    !to->excuses)
		WRITE_ONCE(*onward, READ_ONCE(*onward) | BIT(to->source));
}

static __always_inline u32 match(struct pd_matcher *m,
				 struct pd_record **sorted, u32 n, bool timed)
{
	struct pd_verdict verdict = {
		.kind = PD_CNT_MATCHED,
		.copies = sorted,
		.count = n,
		.timed = timed ? time_copies(m->set, sorted, n) : 0,
	};
	u32 later = 0;

	pd_account(&m->account, &verdict);
	if (unlikely(sorted[0]->flags & PD_REC_JOINED))
		pd_fragments_matched(m->set, sorted, n);
	for (u32 i = 0; i < n; i++) {
		if (i)
			learn_path(m->set, sorted[i - 1], sorted[i]);
		/* Among identical copies, only the TTL is sure of the way. */
		if (sorted[i]->time > sorted[0]->time &&
		    sorted[i]->ttl <= sorted[0]->ttl)
			later |= BIT(sorted[i]->source);
		/* Another copy passed the filter, so this one counts too. */
		if (unlikely(sorted[i]->flags & PD_REC_FILTERED))
			pd_matcher_count_late(m, sorted[i], sorted[i]->packets);
		release(m, sorted[i]);
	}
	return later;
}

u32 pd_verdict_matched(struct pd_matcher *m, const struct pd_group *group)
{
	const struct pd_set_params *params = &m->set->params;
	struct pd_record *sorted[PD_MAX_SOURCES];
	u32 n, later;

	if (unlikely(m->set->nat))
		pd_nat_learn(m->set, group);
	pd_for_each_source(s, params->matched ? group->present : 0)
		params->matched(params->ctx, group->copies[s]);
	if (unlikely(pd_group_is_filtered(group))) {
		settle(m, group, PD_CNT_IGNORED, 0, 0);
		return 0;
	}
	n = in_order(group, sorted);
	/* With a constant 2 the loops fold away. */
	later = n == 2 ? match(m, sorted, 2, group->timed) :
			 match(m, sorted, n, group->timed);
	pd_remember_match(m->set, group->copies[0], later);
	return later;
}

void pd_verdict_evicted(struct pd_matcher *m, const struct pd_group *group)
{
	const struct pd_record *any = group->copies[__ffs(group->present)];
	u32 scale = pd_sampler_scale_near(&m->set->sampler, any);

	if (group->present == m->set->all) {
		pd_verdict_matched(m, group);
		return;
	}
	pd_for_each_source(s, group->present) {
		struct pd_record *rec = group->copies[s];
		struct pd_record trace = *rec;

		/* A partner is expected near the slot_time, not the record's. */
		trace.time = max(rec->time, group->slot_time);
		pd_blind_trace(m->set->blind,
			       BIT(s) | (trace.flags & PD_REC_FATE ?
						 BIT(PD_BLIND_DROP) :
						 0),
			       &trace);
	}
	if (pd_nat_selects(m->set, group) == PD_NAT_UNSELECTED)
		settle(m, group, PD_CNT_IGNORED, 0, 0);
	else if (!pd_sample_holds(any, scale))
		settle(m, group, PD_CNT_SKIPPED, 0, 0);
	else
		settle(m, group, PD_CNT_UNVERIFIED, PD_CNT_EVICTED, scale);
}

/* The addresses under which other sources had this frame, or NULL. */
static const u8 *find_old_mac(struct pd_matcher *m, const struct pd_record *rec,
			      u32 present)
{
	struct pd_lone_frame *lone = &m->set->lone[rec->sum % PD_LONE_FRAMES];

	if (lone->present && !(lone->present & present) &&
	    lone->sum == rec->sum &&
	    pd_set_in_reach(m->set, lone->time, rec->time) &&
	    memcmp(lone->mac, rec->mac, sizeof(lone->mac))) {
		lone->present = 0;
		return lone->mac;
	}
	lone->time = rec->time;
	lone->sum = rec->sum;
	lone->present = present;
	memcpy(lone->mac, rec->mac, sizeof(lone->mac));
	return NULL;
}

/* Could it be a loss, or depend on what the expiry of earlier packets teaches? */
static bool needs_order(const struct pd_set *set, const struct pd_group *group,
			enum pd_counter kind)
{
	return kind == PD_CNT_PENDING || kind == PD_CNT_UNMATCHED ||
	       set->params.rules->covers.frame ||
	       (set->nat && pd_group_is_filtered(group));
}

bool pd_verdict_expired(struct pd_matcher *m, const struct pd_group *group,
			bool logs)
{
	struct pd_record *sorted[PD_MAX_SOURCES];
	struct pd_verdict verdict = { .kind = PD_CNT_PENDING,
				      .copies = sorted };
	struct pd_evidence ev;
	u32 n;

	if (group->present == m->set->all) {
		pd_verdict_matched(m, group);
		return true;
	}
	n = in_order(group, sorted);
	verdict.count = n;
	pd_evidence_gather(m->set, group, &ev);
	if (!pd_fragments_involved(m->set, sorted, n))
		pd_evidence_judge(&ev, m->set->all & ~group->present, &verdict);
	if (!logs && needs_order(m->set, group, verdict.kind))
		return false;
	if (group->timed && !ev.filtered && !ev.skipped)
		verdict.timed = time_copies(m->set, sorted, n);
	if (m->set->params.rules->covers.frame && !ev.filtered &&
	    sorted[0]->flags & PD_REC_MAC)
		verdict.old_mac = find_old_mac(m, sorted[0], group->present);
	pd_account(&m->account, &verdict);
	if (verdict.kind == PD_CNT_PENDING)
		pd_fragments_judge(m, &ev, group->present, sorted, n);
	else if (logs)
		pd_repeats_open(m, group, &verdict);
	return true;
}
