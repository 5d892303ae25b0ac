// SPDX-License-Identifier: GPL-2.0
#include "datagram.h"
#include "fate.h"
#include "frag_verdict.h"

/* One datagram, as far as each source has it. */
struct parts {
	u32 present;
	bool unsure; /* a search by hosts made a guess, or gave up */
	struct pd_datagram *on[PD_MAX_SOURCES];
};

/* What is known of the datagram that is sought. */
struct clues {
	const struct pd_record *fp_base; /* a record that has it, or NULL */
	u64 time;
	u32 datagram_id;
	bool has_id;
	bool same_id; /* every source would have that datagram_id */
	bool whole;
};

static void learn_id(const struct pd_set *set, const struct pd_flow *flow,
		     bool kept)
{
	u32 hosts = pd_hosts_key(set->params.rules, flow);

	WRITE_ONCE(set->fragments->keep_id[hosts % PD_HOST_CHAINS],
		   kept ? hosts : 0);
}

/* Do this flow's fragments have the same ID on every source? */
static bool keeps_id(const struct pd_set *set, const struct pd_flow *flow)
{
	const u32 *kept = set->fragments->keep_id;
	u32 hosts;

	if (pd_id_is_reliable(set->params.rules, flow))
		return true;
	hosts = pd_hosts_key(set->params.rules, flow);
	return hosts && hosts == READ_ONCE(kept[hosts % PD_HOST_CHAINS]);
}

static bool could_be(const struct pd_set *set, const struct clues *clues,
		     const struct pd_datagram *datagram)
{
	const struct pd_piece *first = datagram->pieces;

	if (datagram->stage == PD_STAGE_JOINED ||
	    !pd_set_in_reach(set, clues->time, datagram->time) ||
	    (clues->whole && datagram->whole_on))
		return false;
	if (!clues->fp_base)
		return true;
	if (pd_datagram_has_fp_base(datagram))
		return !((first->rec.fp ^ clues->fp_base->fp) >>
			 PD_FP_BASE_SHIFT);
	return !clues->whole || !set->params.rules->covers.tunnels ||
	       first->to < clues->fp_base->len;
}

static bool find(const struct pd_set *set, const struct clues *clues,
		 enum pd_route route, u64 value, u32 source,
		 struct parts *parts)
{
	struct pd_search search =
		pd_search_start(set->fragments, route, value, source);
	struct pd_datagram *datagram;

	while ((datagram = pd_search_next(&search, false))) {
		if (could_be(set, clues, datagram)) {
			parts->on[source] = datagram;
			parts->present |= BIT(source);
			return true;
		}
	}
	parts->unsure |= route == PD_BY_HOSTS &&
			 search.steps == PD_FRAGMENT_STEPS;
	return false;
}

void pd_fragments_matched(struct pd_set *set, struct pd_record **copies,
			  u32 count)
{
	const struct pd_rules *rules = set->params.rules;
	bool same = true;

	if (pd_id_is_reliable(rules, &copies[0]->flow) || !copies[0]->pieces)
		return;
	for (u32 i = 1; i < count; i++)
		same &= copies[i]->flags & PD_REC_JOINED && copies[i]->pieces &&
			copies[i]->pieces->datagram_id ==
				copies[0]->pieces->datagram_id;
	learn_id(set, &copies[0]->flow, same);
}

/* By fp_base, else by IP ID, else guess at any datagram between its hosts. */
static void find_part(const struct pd_set *set, const struct clues *clues,
		      u32 source, struct parts *parts)
{
	const struct pd_record *fp_base = clues->fp_base;
	u32 hosts;

	if (fp_base && find(set, clues, PD_BY_FP_BASE,
			    fp_base->fp >> PD_FP_BASE_SHIFT, source, parts))
		return;
	if (clues->has_id &&
	    find(set, clues, PD_BY_ID, clues->datagram_id, source, parts))
		return;
	if (!clues->whole || !fp_base || clues->same_id)
		return;
	hosts = pd_hosts_key(set->params.rules, &fp_base->flow);
	if (find(set, clues, PD_BY_HOSTS, hosts + 1, source, parts) ||
	    find(set, clues, PD_BY_HOSTS, hosts, source, parts))
		parts->unsure = true;
}

/* The sources that may have had more of the datagram than @parts holds. */
static u32 find_blind(const struct pd_set *set, const struct clues *clues,
		      const struct parts *parts, const struct pd_record *rec)
{
	const struct pd_blind *blind = set->blind;
	u32 found = 0;

	pd_for_each_source(s, parts->present)
		found |= pd_blind_test_fragment(blind, PD_CLUE_ID,
						parts->on[s]->datagram_id, rec);

	/* A whole packet may be hidden by the loss of its first fragment. */
	if (!(rec->flags & (PD_REC_JOINED | PD_REC_FRAGMENT)))
		return found | pd_blind_test_fragment(blind, PD_CLUE_HEAD,
						      clues->datagram_id, rec);
	found |= pd_blind_test_fragment(blind, PD_CLUE_ID, clues->datagram_id,
					rec);
	if (!clues->same_id)
		found |= pd_blind_test_fragment(blind, PD_CLUE_HOSTS, 0, rec) &
			 ~parts->present;
	return found;
}

/* The sources whose fragments hold all bytes from @from to @to. */
static u32 holders(const struct parts *parts, u32 from, u32 to)
{
	u32 found = 0;

	pd_for_each_source(s, parts->present) {
		const struct pd_piece *p = parts->on[s]->pieces;
		u32 reached = from;

		for (; p && p->from <= reached; p = p->next)
			reached = max(reached, p->to);
		if (reached >= min(to, parts->on[s]->total ?: U32_MAX))
			found |= BIT(s);
	}
	return found;
}

/* Give one wire packet, which the sources in @present had, its verdict. */
static void judge_copy(struct pd_matcher *m, const struct pd_evidence *ev,
		       struct pd_record *rec, u32 present, bool more)
{
	struct pd_verdict verdict = { .copies = &rec,
				      .count = 1,
				      .more = more };

	pd_evidence_judge(ev, m->set->all & ~present, &verdict);
	/* Its fragments are gone, so nobody can say which are missing. */
	if (rec->flags & PD_REC_JOINED && !ev->filtered && !ev->skipped) {
		verdict.kind = PD_CNT_UNVERIFIED;
		verdict.detail = PD_CNT_EVICTED;
	}
	pd_account(&m->account, &verdict);
}

/*
 * Give each fragment its verdict. One that a source in @rivals has too is counted
 * as a lost packet there, so that it counts once.
 */
static void judge_pieces(struct pd_matcher *m, const struct pd_evidence *ev,
			 struct pd_datagram *datagram, u32 whole_on,
			 const struct parts *parts, u32 rivals, u32 ordinal)
{
	const struct pd_record *first = pd_datagram_first(datagram);

	for (struct pd_piece *p = datagram->pieces; p; p = p->next) {
		u32 present = whole_on | BIT(datagram->source) |
			      holders(parts, p->from, p->to);

		if (first) {
			p->rec.flow = first->flow;
			p->rec.flow_hash = first->flow_hash;
		}
		p->rec.ordinal = ordinal;
		judge_copy(m, ev, &p->rec, present, present & rivals);
	}
}

static void find_cause(const struct pd_set *set, const struct clues *clues,
		       struct pd_evidence *ev)
{
	const struct pd_fate_event *fate =
		&set->fragments->fates[clues->datagram_id % PD_FRAGMENT_FATES];

	if (ev->cause.reason != PD_CAUSE_UNKNOWN || !clues->has_id ||
	    fate->fp != clues->datagram_id ||
	    !pd_set_in_reach(set, fate->time, clues->time))
		return;
	pd_evidence_add_fate(set, ev, fate);
}

static struct clues clues_of_whole(const struct pd_set *set,
				   struct pd_record **copies, u32 count)
{
	const struct pd_record *rec = copies[count - 1];
	struct clues clues = { .fp_base = rec,
			       .time = rec->time,
			       .whole = true };

	if (rec->flags & PD_REC_JOINED && rec->pieces) {
		clues.datagram_id = rec->pieces->datagram_id;
		clues.has_id = true;
		clues.same_id = keeps_id(set, &rec->flow);
	} else if (rec->flow.family == PD_FAMILY_IPV4) {
		clues.datagram_id = pd_datagram_id(set->params.rules,
						   &rec->flow, rec->ipid);
		clues.has_id = true;
		clues.same_id =
			pd_id_is_reliable(set->params.rules, &rec->flow);
	}
	return clues;
}

/* The fragments of an expired whole packet will share its filter and sample. */
static void claim(struct pd_evidence *ev, const struct parts *parts,
		  u32 whole_on)
{
	pd_for_each_source(s, parts->present) {
		const struct pd_record *first = pd_datagram_first(parts->on[s]);

		if (first && !(first->flags & PD_REC_FILTERED))
			ev->filtered = false;
	}
	pd_for_each_source(s, parts->present) {
		struct pd_datagram *part = parts->on[s];

		part->whole_on = whole_on;
		part->filtered = ev->filtered;
		part->skipped = ev->skipped;
		part->scale = ev->sample_scale;
		/* Out of the way of the next whole packet's search. */
		if (!pd_datagram_has_fp_base(part))
			list_del_init(&part->handles[PD_BY_FP_BASE].chain);
	}
}

static bool any_joined(struct pd_record **copies, u32 count)
{
	while (count--) {
		if (copies[count]->flags & PD_REC_JOINED)
			return true;
	}
	return false;
}

bool pd_fragments_involved(const struct pd_set *set, struct pd_record **copies,
			   u32 count)
{
	return !pd_fragments_idle(set->fragments) ||
	       READ_ONCE(set->fragments->has_fates) ||
	       any_joined(copies, count) ||
	       pd_blind_sources(set->blind, true, copies[0]->time);
}

void pd_fragments_judge(struct pd_matcher *m, struct pd_evidence *ev,
			u32 present, struct pd_record **copies, u32 count)
{
	const struct pd_set *set = m->set;
	struct pd_fragments *frags = set->fragments;
	struct parts parts = {};
	struct clues clues;
	u32 rivals = present, blind = ev->blind;

	pd_lock_acquire(frags->lock);
	clues = clues_of_whole(set, copies, count);
	pd_for_each_source(s, set->all & ~present)
		find_part(set, &clues, s, &parts);
	find_cause(set, &clues, ev);
	claim(ev, &parts, present);

	for (u32 i = 0; i < count; i++) {
		struct pd_record *rec = copies[i];

		rivals &= ~BIT(rec->source);
		if (parts.unsure)
			pd_blind_trace_rest(set->blind, rec);
		ev->blind = blind | find_blind(set, &clues, &parts, rec);
		if (!(rec->flags & PD_REC_JOINED) || !rec->pieces) {
			judge_copy(m, ev, rec,
				   present | holders(&parts, 0, U32_MAX),
				   rivals);
			continue;
		}
		if (rec->pieces->marks.local)
			ev->local |= set->params.same_host[rec->source];
		if (ev->cause.reason == PD_CAUSE_UNKNOWN)
			ev->excused |= rec->pieces->marks.excused;
		judge_pieces(m, ev, rec->pieces, present, &parts, rivals,
			     rec->ordinal);
		pd_datagram_free(frags, rec->pieces);
	}
	pd_lock_release(frags->lock);
}

/* An incomplete datagram's evidence is that of its best fragment anywhere. */
static void gather_evidence(struct pd_matcher *m, const struct clues *clues,
			    const struct parts *parts,
			    const struct pd_datagram *own,
			    struct pd_evidence *ev)
{
	const struct pd_set *set = m->set;
	struct pd_record *best = &own->pieces->rec;
	struct pd_group group = { .present = BIT(own->source) };
	bool filtered = true;
	struct pd_record rec;
	u32 blind;

	pd_for_each_source(s, parts->present) {
		if (pd_datagram_has_fp_base(parts->on[s]))
			best = &parts->on[s]->pieces->rec;
	}
	pd_for_each_source(s, parts->present) {
		const struct pd_record *first = pd_datagram_first(parts->on[s]);

		filtered &= !!((first ?: best)->flags & PD_REC_FILTERED);
	}
	rec = *best;
	rec.source = own->source;
	rec.time = own->time;
	group.copies[own->source] = &rec;
	group.slot_time = rec.time;
	group.marks = own->marks;
	pd_fate_of_copy(&group.marks, &own->pieces->rec);
	pd_evidence_gather(set, &group, ev);
	ev->filtered &= filtered;
	blind = find_blind(set, clues, parts, &rec);
	ev->blind |= blind;
	if (!own->whole_on && !pd_datagram_has_fp_base(own))
		ev->blind |= pd_blind_test_fragment(set->blind, PD_CLUE_REST, 0,
						    &rec);

	if (own->whole_on) {
		ev->filtered = own->filtered;
		ev->skipped = own->skipped;
		ev->sample_scale = own->scale;
	} else if (!(rec.flags & PD_REC_FP_BASE)) {
		/* An orphan may be the rest of any packet that is not here. */
		ev->sample_scale = pd_sampler_scale_around(
			&set->sampler, PD_CLASS_HEAVY, own->time);
		ev->skipped = !pd_sample_holds_hash(own->datagram_id,
						    ev->sample_scale) ||
			      pd_sampler_skipped_any(&set->sampler, own->time);
		ev->blind |= pd_blind_sources(set->blind, false, own->time);
		if (blind & parts->present)
			ev->blind = set->all;
	}
}

static bool share_id(const struct parts *parts, u32 id)
{
	pd_for_each_source(s, parts->present) {
		if (parts->on[s]->datagram_id != id)
			return false;
	}
	return true;
}

static void judge_parts(struct pd_matcher *m, struct pd_datagram *own)
{
	const struct pd_set *set = m->set;
	struct clues clues = {
		.fp_base = pd_datagram_has_fp_base(own) ? &own->pieces->rec :
							  NULL,
		.time = own->time,
		.datagram_id = own->datagram_id,
		.has_id = true,
	};
	struct parts parts = { .present = BIT(own->source) };
	u32 rivals;

	parts.on[own->source] = own;
	pd_for_each_source(s, set->all & ~parts.present & ~own->whole_on)
		find_part(set, &clues, s, &parts);
	if (!pd_id_is_reliable(set->params.rules, &own->pieces->rec.flow) &&
	    parts.present == set->all && share_id(&parts, own->datagram_id))
		learn_id(set, &own->pieces->rec.flow, true);
	clues.same_id = keeps_id(set, &own->pieces->rec.flow);
	rivals = parts.present;
	pd_for_each_source(s, parts.present) {
		struct pd_datagram *part = parts.on[s];
		struct pd_evidence ev;

		rivals &= ~BIT(s);
		gather_evidence(m, &clues, &parts, part, &ev);
		find_cause(set, &clues, &ev);
		judge_pieces(m, &ev, part, part->whole_on, &parts,
			     rivals | part->whole_on, m->strays += 2);
	}
	pd_for_each_source(s, parts.present)
		pd_datagram_free(set->fragments, parts.on[s]);
}

bool pd_fragments_expire(struct pd_matcher *m, u64 before, u64 *floor)
{
	struct pd_fragments *frags = m->set->fragments;
	struct pd_datagram *oldest;

	*floor = U64_MAX;
	if (pd_fragments_idle(frags))
		return false;
	pd_lock_acquire(frags->lock);
	oldest = pd_datagram_oldest(frags);
	*floor = pd_disorder_floor(&frags->disorder,
				   oldest ? oldest->time : U64_MAX);
	if (oldest && oldest->time < before)
		judge_parts(m, oldest);
	else
		oldest = NULL;
	pd_lock_release(frags->lock);
	return oldest;
}
