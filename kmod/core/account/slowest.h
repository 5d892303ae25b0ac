/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Delay by flow. Each thread measures the flows that have a place in its table,
 * and a slower one takes the place of a faster. Once a minute the table is
 * emptied into lists of the slowest, by their mean.
 */
#ifndef _PD_SLOWEST_H
#define _PD_SLOWEST_H

#include "delays.h"

#define PD_SLOW_SETS 128
#define PD_SLOW_WAYS 2

/* So that no sum of delays overflows. */
#define PD_SLOW_SUM_SHIFT 8

struct pd_slow_flow {
	struct pd_flow flow;
	u8 from, to; /* sources */
	u64 sum; /* of the delays, in a list shifted by PD_SLOW_SUM_SHIFT */
	struct pd_delays delays;
};

struct pd_slow_table {
	struct pd_slow_set {
		u32 hashes[PD_SLOW_WAYS];
		u64 bar; /* a flow with no place needs this delay to try for one */
	} sets[PD_SLOW_SETS];
	struct pd_slow_flow flows[PD_SLOW_SETS][PD_SLOW_WAYS];
};

struct pd_slow_list {
	u32 len;
	struct pd_slow_flow flows[];
};

/* Returns the place that @from's flow has won, or NULL. */
struct pd_slow_flow *pd_slow_challenge(struct pd_slow_table *table,
				       const struct pd_record *from,
				       const struct pd_record *to);

/* The hash picks the set by its high bits, and a place in use has bit 0 set. */
static __always_inline u32 pd_slow_set_of(u32 flow_hash)
{
	return flow_hash / (U32_MAX / PD_SLOW_SETS + 1);
}

static __always_inline void pd_slow_count(struct pd_slow_table *table,
					  const struct pd_record *from,
					  const struct pd_record *to, u64 delay,
					  u32 bucket, u32 packets)
{
	u32 index = pd_slow_set_of(from->flow_hash), hash = from->flow_hash | 1;
	const struct pd_slow_set *set = &table->sets[index];
	struct pd_slow_flow *flow = NULL;

	if (set->hashes[0] == hash || set->hashes[1] == hash)
		flow = &table->flows[index][set->hashes[1] == hash];
	else if (unlikely(delay >= set->bar))
		flow = pd_slow_challenge(table, from, to);
	if (!flow)
		return;
	flow->sum += delay * packets;
	flow->delays.count += packets;
	pd_delays_count(&flow->delays, delay, bucket, packets);
}

/* Take the next flow out of @table. *@at starts at 0. NULL past the last. */
const struct pd_slow_flow *pd_slow_take(struct pd_slow_table *table, u32 *at);

/* Of a flow that was taken. */
u64 pd_slow_mean(const struct pd_slow_flow *flow);
void pd_slow_list_add(struct pd_slow_list *list, u32 capacity,
		      const struct pd_slow_flow *flow);

#endif
