// SPDX-License-Identifier: GPL-2.0
#include <linux/math64.h>

#include "slowest.h"

/* With a margin, or flows of one delay would take turns. */
static u64 bar_of(const struct pd_slow_table *table, u32 index, u32 way)
{
	const struct pd_slow_flow *flow = &table->flows[index][way];
	u64 mean;

	if (!table->sets[index].hashes[way] || !flow->delays.count)
		return 0;
	mean = div64_u64(flow->sum, flow->delays.count);
	return mean + mean / 2 + 1;
}

struct pd_slow_flow *pd_slow_challenge(struct pd_slow_table *table,
				       const struct pd_record *from,
				       const struct pd_record *to)
{
	u32 index = pd_slow_set_of(from->flow_hash);
	u64 bars[] = { bar_of(table, index, 0), bar_of(table, index, 1) };
	struct pd_slow_set *set = &table->sets[index];
	u32 way = bars[1] < bars[0];
	struct pd_slow_flow *flow = &table->flows[index][way];

	set->bar = bars[way];
	if (to->time - from->time < set->bar)
		return NULL;
	set->hashes[way] = from->flow_hash | 1;
	flow->flow = from->flow;
	flow->from = from->source;
	flow->to = to->source;
	flow->sum = 0;
	pd_delays_open(&flow->delays);
	return flow;
}

const struct pd_slow_flow *pd_slow_take(struct pd_slow_table *table, u32 *at)
{
	for (; *at < PD_SLOW_SETS * PD_SLOW_WAYS; ++*at) {
		struct pd_slow_set *set = &table->sets[*at / PD_SLOW_WAYS];
		u32 way = *at % PD_SLOW_WAYS;
		struct pd_slow_flow *flow =
			&table->flows[*at / PD_SLOW_WAYS][way];

		if (!set->hashes[way])
			continue;
		set->hashes[way] = 0;
		set->bar = 0;
		flow->sum >>= PD_SLOW_SUM_SHIFT;
		if (flow->delays.count)
			return flow;
	}
	return NULL;
}

u64 pd_slow_mean(const struct pd_slow_flow *flow)
{
	return clamp_t(u64,
		       div64_u64(flow->sum, flow->delays.count)
			       << PD_SLOW_SUM_SHIFT,
		       flow->delays.min, flow->delays.max);
}

void pd_slow_list_add(struct pd_slow_list *list, u32 capacity,
		      const struct pd_slow_flow *flow)
{
	struct pd_slow_flow *fastest = NULL;
	u64 least = pd_slow_mean(flow);

	for (u32 i = 0; i < list->len; i++) {
		struct pd_slow_flow *held = &list->flows[i];

		if (held->from == flow->from && held->to == flow->to &&
		    pd_flow_equal(&held->flow, &flow->flow)) {
			held->sum += flow->sum;
			pd_delays_add(&held->delays, &flow->delays);
			return;
		}
	}
	if (list->len < capacity) {
		list->flows[list->len++] = *flow;
		return;
	}
	for (u32 i = 0; i < list->len; i++) {
		u64 mean = pd_slow_mean(&list->flows[i]);

		if (mean < least) {
			least = mean;
			fastest = &list->flows[i];
		}
	}
	if (fastest)
		*fastest = *flow;
}
