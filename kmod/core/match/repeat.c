// SPDX-License-Identifier: GPL-2.0
#include "repeat.h"

/* Coverage is asked about once, for so long. */
#define SPAN (10 * NSEC_PER_MSEC)

/* The verdict on these depends on more than is compared here. */
#define PECULIAR (PD_REC_FILTERED | PD_REC_OPAQUE | PD_REC_JOINED)

static const struct pd_record *sole_copy(const struct pd_group *group)
{
	const struct pd_record *rec = group->copies[__ffs(group->present)];

	if (group->present & (group->present - 1) ||
	    group->slot_time != rec->time)
		return NULL;
	return rec;
}

void pd_repeats_open(struct pd_matcher *m, const struct pd_group *group,
		     const struct pd_verdict *verdict)
{
	const struct pd_record *rec = sole_copy(group);
	struct pd_repeats *repeats = m->repeats;
	const struct pd_set *set = m->set;

	if (!rec || !pd_record_is_dropped(rec) || rec->flags & PECULIAR ||
	    rec->packets != 1 || verdict->kind != PD_CNT_UNMATCHED ||
	    verdict->absent != (set->all & ~group->present) ||
	    set->config->snaplen || set->params.rules->covers.frame ||
	    !pd_evidence_is_covered(set, group, SPAN))
		return;
	repeats->open = true;
	repeats->marks = group->marks;
	repeats->first = *rec;
	repeats->interfaces = *verdict->interfaces;
	repeats->verdict = *verdict;
	repeats->verdict.interfaces = &repeats->interfaces;
}

static bool is_alike(const struct pd_record *a, const struct pd_record *b)
{
	struct pd_cause cause = pd_record_cause(a), other = pd_record_cause(b);

	return b->time - a->time <= SPAN && a->flags == b->flags &&
	       a->source == b->source && a->packets == b->packets &&
	       a->excuses == b->excuses && a->cookie == b->cookie &&
	       cause.location == other.location && cause.site == other.site &&
	       cause.kind == other.kind && cause.reason == other.reason;
}

static void count(struct pd_matcher *m, struct pd_repeats *repeats)
{
	pd_account_repeats(&m->account, &repeats->verdict, repeats->losses,
			   repeats->count);
	repeats->count = 0;
}

bool pd_repeats_add(struct pd_matcher *m, const struct pd_group *group)
{
	const struct pd_record *rec = sole_copy(group);
	struct pd_repeats *repeats = m->repeats;

	if (!repeats->open || !rec || !is_alike(&repeats->first, rec) ||
	    !pd_marks_equal(&repeats->marks, &group->marks) ||
	    !pd_evidence_is_clear(m->set, rec, repeats->verdict.sample_scale))
		return false;
	pd_record_to_loss(rec, &repeats->losses[repeats->count++]);
	if (repeats->count == PD_REPEATS)
		count(m, repeats);
	return true;
}

void pd_repeats_close(struct pd_matcher *m)
{
	if (m->repeats->count)
		count(m, m->repeats);
	m->repeats->open = false;
}
