// SPDX-License-Identifier: GPL-2.0
/*
 * Where conntrack knows of a translation, the tap gives both copies one
 * fingerprint. These are the other cases: a flowtable, IPVS, or a NAT between two
 * namespaces or files. The same bytes may well be sent to two destinations, so equal
 * copies have paired first, and what is left over needs evidence.
 *
 * Threads share the table with no lock. A torn entry fits no packet, and is learnt
 * again.
 */
#include "translation.h"

static bool keeps_an_address(const struct pd_flow *a, const struct pd_flow *b)
{
	return !memcmp(a->src, b->src, sizeof(a->src)) ||
	       !memcmp(a->dst, b->dst, sizeof(a->dst));
}

static bool keeps_a_port(const struct pd_flow *a, const struct pd_flow *b)
{
	return a->sport == b->sport || a->dport == b->dport;
}

/* Did the host that took @first in pass @then on, from the same interface? */
static bool is_forwarded(const struct pd_set *set,
			 const struct pd_record *first,
			 const struct pd_record *then)
{
	/* Among many with the same bytes, an earlier pair may have been crossed. */
	if (set->params.machine)
		return first->source == PD_ENTERS ||
		       !(first->flags & PD_REC_DUPLICATE ||
			 then->flags & PD_REC_FATE);
	return set->params.same_host[first->source] & BIT(then->source) &&
	       !first->transit.out && first->transit.in &&
	       first->transit.in == then->transit.in;
}

static bool is_mapped(const struct pd_set *set, const struct pd_record *rec,
		      const struct pd_record *to, bool *elsewhere)
{
	const struct pd_translation *known = pd_translation_of(set, rec);
	bool mapped = known && READ_ONCE(known->other) == to->flow_hash;

	/* Behind a second NAT, a third source has a third name for it. */
	*elsewhere |= known && !mapped &&
		      READ_ONCE(known->source) == to->source;
	return mapped;
}

/* In files, IDs and sequence numbers may have been rewritten as well. */
static enum pd_likeness judge_without_fates(const struct pd_set *set,
					    const struct pd_record *a,
					    const struct pd_record *b)
{
	const struct pd_covers *covers = &set->params.rules->covers;
	bool taken = false;

	if (covers->seq && (a->seq || a->ack))
		return PD_SAME;
	if (covers->ipid && a->ipid != b->ipid)
		return PD_UNLIKE;
	if (is_mapped(set, a, b, &taken) || is_mapped(set, b, a, &taken))
		return PD_SAME;
	if (a->flags & b->flags & PD_REC_SUM && a->sum != b->sum)
		return PD_UNLIKE;
	/* Many clients' pings are one flow on the far side. */
	taken &= a->flow.has_ports;
	if (!keeps_an_address(&a->flow, &b->flow))
		taken |= !keeps_a_port(&a->flow, &b->flow) || a->ttl == b->ttl;
	else if (covers->ipid && a->ipid && !taken)
		return PD_SAME;
	return taken ? PD_UNLIKE : PD_ALIKE;
}

u32 pd_translation_rank(const struct pd_set *set, const struct pd_record *a,
			const struct pd_record *b)
{
	u32 ties = (a->variant - a->flow_hash) ^ (b->variant - b->flow_hash);
	bool taken = false;

	if (is_mapped(set, a, b, &taken) || is_mapped(set, b, a, &taken))
		return PD_RANK_SURE - !!(ties & PD_TIES);
	return 2 * !(ties & PD_TIES) + keeps_an_address(&a->flow, &b->flow);
}

enum pd_likeness pd_translation_judge(const struct pd_set *set,
				      const struct pd_record *a,
				      const struct pd_record *b)
{
	bool taken = false;

	if (set->params.no_fates)
		return judge_without_fates(set, a, b);
	if (pd_precedes(b, a))
		swap(a, b);
	/* What was dropped did not go on under another name. */
	if (a->flags & PD_REC_FATE)
		return PD_UNLIKE;
	/* TCP's numbers are not the same by chance. */
	if (a->seq || a->ack)
		return PD_SAME;
	/* A tunnel's packet may have paired in place of the one inside it. */
	if ((a->flags | b->flags) & PD_REC_WRAPPED ? !set->params.machine :
						     a->ipid != b->ipid)
		return PD_UNLIKE;
	if (set->params.machine)
		return is_forwarded(set, a, b) ? PD_SAME : PD_UNLIKE;
	if (is_mapped(set, a, b, &taken) || is_mapped(set, b, a, &taken) ||
	    is_forwarded(set, a, b))
		return PD_SAME;
	if (a->ipid && (keeps_an_address(&a->flow, &b->flow) ||
			keeps_a_port(&a->flow, &b->flow)))
		return PD_SAME;

	/* With nothing but their bytes to go by, it must be one to one. */
	return !taken && keeps_an_address(&a->flow, &b->flow) ? PD_ALIKE :
								PD_UNLIKE;
}

static void remember(struct pd_set *set, const struct pd_record *rec,
		     const struct pd_record *other)
{
	struct pd_translation *known =
		&set->translations[rec->flow_hash % PD_TRANSLATIONS];

	WRITE_ONCE(known->flow_hash, rec->flow_hash);
	WRITE_ONCE(known->other, other->flow_hash);
	WRITE_ONCE(known->source, other->source);
	WRITE_ONCE(known->learnt, (u16)(rec->time >> 32));
}

void pd_translation_learn(struct pd_set *set, const struct pd_record *a,
			  const struct pd_record *b)
{
	if (!set->params.rules->covers.loosely ||
	    a->flow_hash == b->flow_hash ||
	    (a->flags | b->flags) & PD_REC_WRAPPED)
		return;
	remember(set, a, b);
	remember(set, b, a);
	if (!READ_ONCE(set->translating))
		WRITE_ONCE(set->translating, true);
	pd_set_recognise(set, PD_RECOGNISED_NAT);
}
