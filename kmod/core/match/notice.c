// SPDX-License-Identifier: GPL-2.0
/* What taps and matchers alike may tell the set, from any context. */
#include "state.h"

void pd_set_lose(struct pd_set *set, const struct pd_record *rec)
{
	if (!(rec->flags & PD_REC_FATE))
		pd_blind_trace(set->blind, BIT(rec->source), rec);
	else if (rec->flags & (PD_REC_LOCAL | PD_REC_HARMLESS) || rec->excuses)
		pd_blind_trace(set->blind, set->all, rec);
	else
		pd_blind_trace(set->blind, BIT(PD_BLIND_DROP), rec);
}

void pd_set_recognise(struct pd_set *set, enum pd_recognised what)
{
	if (pd_set_recognised(set) & what)
		return;
	set_bit(__ffs(what), &set->recognised);
	WRITE_ONCE(set->blind->any_flow, true);
}

u32 pd_set_recognised(const struct pd_set *set)
{
	return READ_ONCE(set->recognised);
}
