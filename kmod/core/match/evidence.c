// SPDX-License-Identifier: GPL-2.0
#include "coverage.h"
#include "evidence.h"
#include "nat.h"

static bool covers(const struct pd_set *set, u32 source, u64 time, u64 span,
		   const struct pd_due *due)
{
	return set->params.covers(set->params.ctx, source,
				  pd_time_add(time, due->early),
				  pd_time_add(time + span, due->late));
}

/* Was @other being observed when a partner of @rec should have come by? */
static bool is_covered(const struct pd_set *set, const struct pd_group *group,
		       const struct pd_record *rec, u32 other, u64 span)
{
	s64 reach = set->config->max_delay;
	bool moved = group->slot_time != rec->time;
	struct pd_due due = { -reach, reach };
	bool known;

	if (!set->params.covers)
		return true;
	/* A packet that has long been on its way may have set out before the start. */
	if (set->config->max_wait)
		due.early = -(s64)max_t(
			u64, reach,
			READ_ONCE(set->paths.of[other][rec->source].most));
	if (covers(set, other, rec->time, span, &due) &&
	    (!moved || covers(set, other, group->slot_time, span, &due)))
		return true;
	if (set->config->max_delay == PD_DELAY_NONE)
		return false;
	known = pd_coverage_due(&set->paths, rec->source, other, -due.early,
				&due);
	due.late = min(due.late, reach);
	if (moved && (!known || group->marks.guessed))
		return false;
	return covers(set, other, rec->time, span, &due) &&
	       covers(set, other, group->slot_time, span, &due);
}

bool pd_evidence_is_covered(const struct pd_set *set,
			    const struct pd_group *group, u64 span)
{
	const struct pd_record *any = group->copies[fls(group->present) - 1];

	pd_for_each_source(s, set->all & ~group->present) {
		if (!is_covered(set, group, any, s, span))
			return false;
	}
	return true;
}

/* A host may take these in, or pass them by, without a word. */
static bool may_end_silently(const struct pd_record *rec)
{
	const struct pd_flow *flow = &rec->flow;

	return flow->family == PD_FAMILY_ETHER ||
	       (rec->flags & PD_REC_MAC && rec->mac[0] & 1) ||
	       flow->dst[0] >= (flow->family == PD_FAMILY_IPV4 ? 224 : 0xff);
}

static void find_cause(const struct pd_set *set, const struct pd_group *group,
		       struct pd_evidence *ev)
{
	bool dropped = false, harmless = false;

	ev->excused = ev->machine ? 0 : group->marks.excused;
	pd_for_each_source(s, group->present) {
		const struct pd_record *rec = group->copies[s];

		ev->excused &= ~READ_ONCE(set->onward[s]);
		ev->own |= !!(rec->flags & PD_REC_LOCAL);
		if (rec->flags & PD_REC_LOCAL || group->marks.local)
			ev->local |= set->params.same_host[s];
		if (dropped)
			continue;
		/* A drop is a fact, and a duplicate only an inference. */
		if (rec->flags & PD_REC_DUPLICATE && !ev->machine &&
		    !pd_record_is_dropped(rec)) {
			ev->cause =
				(struct pd_cause){ .reason =
							   PD_CAUSE_DUPLICATE };
			harmless = true;
		} else if (rec->flags & PD_REC_FATE) {
			ev->cause = pd_record_cause(rec);
			dropped = pd_record_is_dropped(rec);
			harmless = rec->flags & PD_REC_HARMLESS;
		} else if (ev->machine) {
			harmless = may_end_silently(rec);
		}
	}
	if (dropped)
		ev->local = 0;
	/* A drop voids the way that it was to take, but not the way that it came. */
	if (dropped && !group->marks.came)
		ev->excused = 0;
	ev->harmless = harmless;
}

static void name(const struct pd_set *set, u32 source, u32 ifindex, char *to)
{
	if (ifindex)
		set->params.name(set->params.ctx, source, ifindex, to);
}

static void name_interfaces(const struct pd_set *set,
			    const struct pd_group *group,
			    struct pd_interfaces *names)
{
	const struct pd_record *first = group->copies[__ffs(group->present)];
	const struct pd_marks *marks = &group->marks;
	const struct pd_record *last = first;

	pd_for_each_source(s, group->present) {
		if (pd_precedes(group->copies[s], first))
			first = group->copies[s];
		if (pd_precedes(last, group->copies[s]))
			last = group->copies[s];
	}
	if (marks->came)
		name(set, marks->via_source, marks->via, names->in);
	else
		name(set, first->source, first->transit.in, names->in);
	if (marks->via && !marks->came)
		name(set, marks->via_source, marks->via, names->out);
	else
		name(set, last->source, last->transit.out, names->out);
}

/*
 * A flow is shed by its own name, so that of a translated partner may be shed
 * further. A drop needs no partner to be believed.
 */
static u32 sample_scale(const struct pd_set *set, const struct pd_record *rec)
{
	if (pd_set_recognised(set) && !pd_record_is_dropped(rec))
		return pd_sampler_scale_around(&set->sampler, PD_CLASS_HEAVY,
					       rec->time);
	return pd_sampler_scale_near(&set->sampler, rec);
}

bool pd_evidence_is_clear(const struct pd_set *set, const struct pd_record *rec,
			  u32 scale)
{
	return sample_scale(set, rec) == scale && pd_sample_holds(rec, scale) &&
	       !pd_blind_test(set->blind,
			      (set->all & ~BIT(rec->source)) |
				      BIT(PD_BLIND_DROP),
			      rec);
}

void pd_evidence_gather(const struct pd_set *set, const struct pd_group *group,
			struct pd_evidence *ev)
{
	const struct pd_record *any = group->copies[fls(group->present) - 1];
	enum pd_nat_selection selected = pd_nat_selects(set, group);
	u32 lacking = set->all & ~group->present;

	*ev = (struct pd_evidence){
		.blind = group->marks.blind |
			 pd_blind_test(set->blind, lacking, any),
		.sample_scale = sample_scale(set, any),
		.machine = set->params.machine,
		.inward = group->marks.came ||
			  (any->excuses && group->present == BIT(any->source)),
		.filtered = selected == PD_NAT_UNSELECTED,
	};
	if (selected == PD_NAT_PERHAPS)
		ev->blind = set->all;
	if (any->flags & PD_REC_OPAQUE)
		ev->blind = set->all;
	else
		ev->skipped = group->marks.skipped ||
			      !pd_sample_holds(any, ev->sample_scale);
	pd_for_each_source(s, lacking) {
		if (group->marks.edge_credit ||
		    !is_covered(set, group, any, s, 0))
			ev->uncovered |= BIT(s);
	}
	find_cause(set, group, ev);
	if (set->params.name)
		name_interfaces(set, group, &ev->interfaces);

	/* It has no excuse if it was dropped, and nobody knows by whom. */
	if (ev->local | ev->excused &&
	    pd_blind_test(set->blind, BIT(PD_BLIND_DROP), any)) {
		ev->blind |= ev->local | ev->excused;
		ev->local = 0;
	}
}

void pd_evidence_add_fate(const struct pd_set *set, struct pd_evidence *ev,
			  const struct pd_fate_event *fate)
{
	if (fate->cause.reason) {
		ev->cause = fate->cause;
		ev->harmless = fate->flags & PD_REC_HARMLESS;
		if (!(fate->flags & PD_REC_CLONE))
			ev->excused = 0;
	} else {
		ev->excused |= fate->excuses;
	}
	if (set->params.name)
		name(set, fate->source, fate->transit.out, ev->interfaces.out);
}

/* What leaves a machine need not have entered it, as the copies in a flood. */
static bool judge_machine(const struct pd_evidence *ev, u32 lacking,
			  struct pd_verdict *verdict)
{
	if (lacking == BIT(PD_ENTERS) && ev->own) {
		verdict->kind = PD_CNT_LOCAL;
	} else if (lacking == BIT(PD_ENTERS) || ev->harmless) {
		verdict->kind = PD_CNT_IGNORED;
		verdict->detail = lacking == BIT(PD_ENTERS) ? PD_CNT_DEDUPED :
							      PD_CNT_FOREIGN;
	} else {
		return false;
	}
	return true;
}

static void judge_absence(const struct pd_evidence *ev,
			  struct pd_verdict *verdict)
{
	verdict->kind = PD_CNT_UNMATCHED;
	verdict->interfaces = &ev->interfaces;
	verdict->elsewhere = verdict->absent &
			     (ev->harmless ? U32_MAX : ev->excused);
	if (verdict->elsewhere != verdict->absent || ev->harmless)
		return;
	verdict->cause = (struct pd_cause){ .reason = PD_CAUSE_ELSEWHERE };
	verdict->inward = ev->inward;
}

void pd_evidence_judge(const struct pd_evidence *ev, u32 lacking,
		       struct pd_verdict *verdict)
{
	verdict->absent = lacking & ~(ev->blind | ev->uncovered);
	verdict->sample_scale = ev->sample_scale;
	verdict->cause = ev->cause;
	if (ev->filtered) {
		verdict->kind = PD_CNT_IGNORED;
	} else if (ev->skipped) {
		verdict->kind = PD_CNT_SKIPPED;
	} else if (!lacking) {
		verdict->kind = PD_CNT_MATCHED;
	} else if (ev->machine && judge_machine(ev, lacking, verdict)) {
		return;
	} else if (!(lacking & ~ev->local)) {
		verdict->kind = PD_CNT_LOCAL;
	} else if (verdict->absent) {
		judge_absence(ev, verdict);
	} else {
		verdict->kind = PD_CNT_UNVERIFIED;
		if (lacking & ev->uncovered)
			verdict->detail = PD_CNT_UNCOVERED;
	}
}
