/* SPDX-License-Identifier: GPL-2.0 */
/* --match auto: whether copies in different flows are one packet, after NAT. */
#ifndef _PD_TRANSLATION_H
#define _PD_TRANSLATION_H

#include "state.h"

enum pd_likeness {
	PD_UNLIKE,
	PD_ALIKE, /* if their delay is a usual one */
	PD_SAME,
};

/* @a and @b have the same core. Either may be a fate event. */
enum pd_likeness pd_translation_judge(const struct pd_set *set,
				      const struct pd_record *a,
				      const struct pd_record *b);

#define PD_RANK_SURE 7 /* the flows are known for one, and all else is equal */

/* How much speaks for @a and @b being one packet, where several could be. */
u32 pd_translation_rank(const struct pd_set *set, const struct pd_record *a,
			const struct pd_record *b);

/* @a and @b have been matched, although their fingerprints differ. */
void pd_translation_learn(struct pd_set *set, const struct pd_record *a,
			  const struct pd_record *b);

/* What is known of the other form of @rec's flow, or NULL. */
static __always_inline const struct pd_translation *
pd_translation_of(const struct pd_set *set, const struct pd_record *rec)
{
	const struct pd_translation *known =
		&set->translations[rec->flow_hash % PD_TRANSLATIONS];

	if (likely(!READ_ONCE(set->translating)) ||
	    READ_ONCE(known->flow_hash) != rec->flow_hash)
		return NULL;
	/* For eight seconds or so: a port is soon given to another. */
	return (u16)(READ_ONCE(known->learnt) - (rec->time >> 32) + 2) <= 4 ?
		       known :
		       NULL;
}

#endif
