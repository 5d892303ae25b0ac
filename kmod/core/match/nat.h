/* SPDX-License-Identifier: GPL-2.0 */
/* NAT with a filter: the flows that pass under their other addresses. */
#ifndef _PD_NAT_H
#define _PD_NAT_H

#include "config.h"

struct pd_group;
struct pd_nat;
struct pd_set;

/* Whether the filter would have selected a packet, had it been translated. */
enum pd_nat_selection {
	PD_NAT_UNSELECTED,
	PD_NAT_PERHAPS, /* that depends on more than its flow */
	PD_NAT_SELECTED,
};

static inline bool pd_nat_is_needed(const struct pd_rules *rules)
{
	return rules->filter && !pd_rules_fix_flow(rules);
}

u64 pd_nat_size(const struct pd_config *config);

/* Free it with pd_free(). */
struct pd_nat *pd_nat_create(const struct pd_config *config);

/* Learn from the copies of a matched packet, for its flow and the answers. */
void pd_nat_learn(const struct pd_set *set, const struct pd_group *group);

/* Would the filter pass a copy of this packet, a missing one included? */
enum pd_nat_selection pd_nat_selects(const struct pd_set *set,
				     const struct pd_group *group);

#endif
