// SPDX-License-Identifier: GPL-2.0
/*
 * Plain Space Saving on the stream summary of Metwally, Agrawal and El Abbadi:
 * a list of groups by rising count, each with a list of its counters. It has
 * the 4/epsilon counters that the paper's reduction would give it.
 */
#include <errno.h>
#include <linux/kernel.h>
#include <linux/log2.h>
#include <stdlib.h>

#include "estimator.h"

/* Sparse, so that few look-ups walk a chain. */
#define SUMMARY_BUCKETS_PER_COUNTER 8

struct summary_group {
	u64 count;
	struct summary_group *prev, *next;
	struct summary_counter *first;
};

struct summary_counter {
	struct pd_flow flow;
	u32 hash;
	u64 error;
	struct summary_counter *chain; /* in the bucket */
	struct summary_counter *prev, *next;
	struct summary_group *group;
};

struct summary {
	struct summary_group ends; /* before the least, after the greatest */
	struct summary_group *spare, *groups;
	struct summary_counter *counters, **buckets;
	u32 capacity, mask;
};

static void summary_join(struct summary_counter *counter,
			 struct summary_group *group)
{
	counter->group = group;
	counter->prev = NULL;
	counter->next = group->first;
	if (group->first)
		group->first->prev = counter;
	group->first = counter;
}

static struct summary_group *
summary_insert(struct summary *summary, struct summary_group *prev, u64 count)
{
	struct summary_group *group = summary->spare;

	summary->spare = group->next;
	*group = (struct summary_group){ count, prev, prev->next, NULL };
	prev->next->prev = group;
	prev->next = group;
	return group;
}

static void *summary_create(const struct pd_sketch_params *params)
{
	struct summary *summary = must_calloc(1, sizeof(*summary));
	u32 capacity = DIV_ROUND_UP(4ULL * params->window, params->error ?: 1);
	struct summary_group *zero;

	summary->capacity = capacity;
	summary->mask =
		roundup_pow_of_two(capacity * SUMMARY_BUCKETS_PER_COUNTER) - 1;
	summary->buckets = must_calloc(summary->mask + 1ULL, sizeof(void *));
	summary->counters = must_calloc(capacity, sizeof(*summary->counters));
	summary->groups = must_calloc(capacity, sizeof(*summary->groups));
	summary->ends.prev = &summary->ends;
	summary->ends.next = &summary->ends;
	for (u32 i = 1; i < capacity; i++)
		summary->groups[i - 1].next = &summary->groups[i];
	summary->spare = summary->groups;

	zero = summary_insert(summary, &summary->ends, 0);
	for (u32 i = 0; i < capacity; i++)
		summary_join(&summary->counters[i], zero);
	return summary;
}

static void summary_destroy(void *self)
{
	struct summary *summary = self;

	free((void *)summary->buckets);
	free(summary->counters);
	free(summary->groups);
	free(summary);
}

static void summary_leave(struct summary *summary,
			  struct summary_counter *counter)
{
	struct summary_group *group = counter->group;

	if (counter->next)
		counter->next->prev = counter->prev;
	if (counter->prev)
		counter->prev->next = counter->next;
	else
		group->first = counter->next;
	if (group->first)
		return;
	group->prev->next = group->next;
	group->next->prev = group->prev;
	group->next = summary->spare;
	summary->spare = group;
}

static void summary_raise(struct summary *summary,
			  struct summary_counter *counter)
{
	struct summary_group *group = counter->group, *next = group->next;

	if (next->count != group->count + 1) {
		if (!counter->prev && !counter->next) {
			group->count++;
			return;
		}
		next = summary_insert(summary, group, group->count + 1);
	}
	summary_leave(summary, counter);
	summary_join(counter, next);
}

static struct summary_counter *summary_find(const struct summary *summary,
					    const struct pd_flow *flow,
					    u32 hash)
{
	struct summary_counter *counter =
		summary->buckets[hash & summary->mask];

	while (counter &&
	       (counter->hash != hash || !pd_flow_equal(&counter->flow, flow)))
		counter = counter->chain;
	return counter;
}

static struct summary_counter *
summary_replace(struct summary *summary, const struct pd_flow *flow, u32 hash)
{
	struct summary_counter *counter = summary->ends.next->first, **link;

	if (counter->group->count) {
		link = &summary->buckets[counter->hash & summary->mask];
		while (*link != counter)
			link = &(*link)->chain;
		*link = counter->chain;
	}
	link = &summary->buckets[hash & summary->mask];
	counter->flow = *flow;
	counter->hash = hash;
	counter->error = counter->group->count;
	counter->chain = *link;
	*link = counter;
	return counter;
}

static void summary_add(void *self, const struct pd_record *const *records,
			u32 count)
{
	struct summary *summary = self;

	for (u32 i = 0; i < count; i++) {
		const struct pd_flow *flow = &records[i]->flow;
		u32 hash = records[i]->flow_hash;

		summary_raise(summary,
			      summary_find(summary, flow, hash) ?:
				      summary_replace(summary, flow, hash));
	}
}

static int summary_freq(const void *self, const struct pd_flow *flow, u32 hash,
			const struct pd_span *span, struct pd_count *count)
{
	const struct summary *summary = self;
	const struct summary_counter *counter;

	if (span->kind != PD_SPAN_ALL)
		return -EOPNOTSUPP;
	counter = summary_find(summary, flow, hash);
	count->high = (counter ? counter->group : summary->ends.next)->count;
	count->low = counter ? count->high - counter->error : 0;
	count->estimate = counter ? count->high : 0;
	return 0;
}

static u64 summary_bytes(const void *self)
{
	const struct summary *summary = self;

	return sizeof(*summary) + (summary->mask + 1ULL) * sizeof(void *) +
	       (u64)summary->capacity *
		       (sizeof(*summary->counters) + sizeof(*summary->groups));
}

const struct estimator stream_summary_estimator = {
	.scope = SCOPE_STREAM,
	.bounded = true,
	.create = summary_create,
	.destroy = summary_destroy,
	.add = summary_add,
	.freq = summary_freq,
	.bytes = summary_bytes,
};
