/* SPDX-License-Identifier: GPL-2.0 */
/* Records into a shard, and groups of copies out. These need the shard's lock. */
#ifndef _PD_PAIRING_H
#define _PD_PAIRING_H

#include "shard.h"

/* Searches among identical copies under one hold of a shard's lock. */
#define PD_MAX_SEARCHES 32

/* Match @rec, or else keep it. Lists its passages at @m->passage. */
void pd_pairing_add(struct pd_matcher *m, struct pd_shard *shard,
		    struct pd_record *rec);

/* No better partner has come for @waiter: match it with the best there is. */
void pd_pairing_revisit(struct pd_matcher *m, struct pd_shard *shard,
			const struct pd_waiter *waiter);

/* Remove @entry and the other copies of its packet, and fill in @group. */
void pd_pairing_take(struct pd_matcher *m, struct pd_shard *shard,
		     struct pd_entry *entry, struct pd_group *group);

/* The same, but only if no other copy, lookalike or event bears on @entry. */
bool pd_pairing_take_lone(struct pd_matcher *m, struct pd_shard *shard,
			  struct pd_entry *entry, struct pd_group *group);

/* Identical copies can be slow, and the lock stops preemption. */
static inline void pd_matcher_breathe(struct pd_matcher *m,
				      struct pd_shard *shard)
{
	if (likely(m->searches < PD_MAX_SEARCHES))
		return;
	m->searches = 0;
	pd_shard_unlock(shard);
	pd_shard_lock(shard);
}

#endif
