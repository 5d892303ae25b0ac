// SPDX-License-Identifier: GPL-2.0
#include <linux/log2.h>
#include <linux/string.h>

#include "stream.h"

#define MINUTE (60 * (u64)NSEC_PER_SEC)
#define LATE_FLOWS 128

/* PD_TIER_ALL has only one period, and so can afford this many times the keys. */
#define ALL_SCALE 32

static u32 capacity_of(const struct pd_history_params *params,
		       enum pd_grouping by, enum pd_tier tier)
{
	/* The sketch and the loss log have flows since the start. */
	if (by == PD_BY_FLOW && tier != PD_TIER_DAY)
		return tier == PD_TIER_ALL ? 0 : PD_STREAM_FLOWS;
	return params->groups * (tier == PD_TIER_ALL ? ALL_SCALE : 1);
}

static u32 most_keys(const struct pd_history_params *params)
{
	return max_t(u32, params->groups * ALL_SCALE, PD_STREAM_FLOWS);
}

static size_t summary_size(u32 capacity, bool losses)
{
	return capacity ? sizeof(struct pd_summary) +
				  capacity * pd_summary_stride(losses) :
			  0;
}

size_t pd_stream_summary_size(const struct pd_history_params *params)
{
	return summary_size(most_keys(params), true);
}

static void batch_init(struct pd_batch *batch, struct pd_arena *arena,
		       u32 capacity, bool losses)
{
	batch->capacity = capacity;
	batch->mask = roundup_pow_of_two(2 * capacity) - 1;
	batch->heads = pd_arena_take(arena, batch->mask + 1, sizeof(u16));
	batch->next = pd_arena_take(arena, capacity + 1, sizeof(u16));
	batch->flows =
		pd_arena_take(arena, capacity + 1, sizeof(*batch->flows));
	if (losses)
		batch->facts = pd_arena_take(arena, capacity + 1,
					     sizeof(*batch->facts));
	/* An empty chain leads here, and no flow is equal to this one. */
	if (batch->flows)
		batch->flows->flow.zero = 1;
}

/* A loss belongs to the interface that it was going out by, or else came in by. */
static u32 keys_of(const struct pd_batch *batch, u32 i, enum pd_grouping by,
		   struct pd_flow keys[2])
{
	const struct pd_interfaces *way;

	if (by != PD_BY_INTERFACE)
		return pd_group_keys(&batch->flows[i].flow, by, keys);
	way = &batch->facts[i].interfaces;
	*keys = (struct pd_flow){ .family = PD_FAMILY_IPV6 };
	memcpy(keys->src, way->out[0] ? way->out : way->in, PD_IFNAME_SIZE);
	keys->proto = keys->src[0] ? 0 : batch->facts[i].source;
	return 1;
}

/* An origin is a flow of the batch, and which of its two keys. */
static void recall(const struct pd_counts *counts, u16 origin,
		   struct pd_flow *key)
{
	const struct pd_stream *stream =
		container_of(counts, struct pd_stream, counts);
	struct pd_flow keys[2];

	keys_of(stream->flushing, origin / 2, stream->by, keys);
	*key = keys[origin % 2];
}

void pd_stream_init(struct pd_stream *stream, struct pd_arena *arena,
		    const struct pd_history_params *params, u32 batch,
		    bool losses)
{
	stream->epoch = params->epoch;
	batch_init(&stream->batch, arena, batch, losses);
	batch_init(&stream->late, arena, LATE_FLOWS, losses);
	pd_counts_init(&stream->counts, arena, 2 * batch, most_keys(params),
		       losses);
	stream->counts.hash_key = params->key;
	stream->counts.recall = recall;

	for (u32 by = 0; by < PD_BY_INTERFACE + losses; by++) {
		size_t sizes[PD_TIERS] = {};

		for (u32 tier = PD_TIER_MINUTE; tier < PD_TIERS; tier++) {
			stream->capacity[by][tier] =
				capacity_of(params, by, tier);
			sizes[tier] = summary_size(stream->capacity[by][tier],
						   losses);
		}
		pd_tiers_init_flows(&stream->summaries[by], arena,
				    params->depth, sizes);
	}
}

static void count_keys(struct pd_stream *stream, const struct pd_batch *batch,
		       enum pd_grouping by)
{
	const u32 *capacity = stream->capacity[by];

	stream->flushing = batch;
	stream->by = by;
	pd_counts_clear(&stream->counts, 2 * batch->len);
	for (u32 i = 1; i <= batch->len; i++) {
		struct pd_flow keys[2];
		u32 len = keys_of(batch, i, by, keys);

		for (u32 k = 0; k < len; k++)
			pd_counts_add(&stream->counts, &keys[k], 2 * i + k,
				      batch->flows[i].count,
				      batch->facts ? &batch->facts[i] : NULL);
	}
	pd_counts_finish(&stream->counts,
			 max(capacity[PD_TIER_MINUTE], capacity[PD_TIER_ALL]));
}

static void flush_batch(struct pd_stream *stream, struct pd_batch *batch)
{
	u64 second = pd_grid_second(batch->start, stream->epoch), packets = 0;

	if (!batch->len)
		return;
	for (u32 i = 1; i <= batch->len; i++)
		packets += batch->flows[i].count;
	for (u32 by = 0; by < PD_BY_INTERFACE + !!batch->facts; by++) {
		count_keys(stream, batch, by);
		for (u32 tier = PD_TIER_MINUTE; tier < PD_TIERS; tier++) {
			struct pd_summary *summary = pd_tiers_open(
				&stream->summaries[by], tier, second);

			if (!summary)
				continue;
			if (!summary->packets)
				summary->when = batch->when;
			pd_period_join(&summary->when, &batch->when);
			summary->packets += packets;
			if (pd_tier_number(tier, second) *
				    pd_tier_seconds(tier) ==
			    second)
				summary->at_start += batch->at_start;
			pd_summary_merge(summary, stream->capacity[by][tier],
					 &stream->counts);
		}
	}
	memset(batch->heads, 0, (batch->mask + 1) * sizeof(*batch->heads));
	batch->len = 0;
}

static struct pd_batch *batch_for(struct pd_stream *stream, u64 time)
{
	struct pd_batch *batch = &stream->batch;

	if (batch->len && time - batch->start >= MINUTE &&
	    time < batch->when.first)
		batch = &stream->late;
	if (batch->len == batch->capacity || time - batch->start >= MINUTE)
		flush_batch(stream, batch);
	if (!batch->len) {
		u64 second = pd_grid_second(time, stream->epoch);

		batch->start = pd_tier_number(PD_TIER_MINUTE, second) * MINUTE -
			       stream->epoch;
		batch->when = PD_PERIOD_EMPTY;
		batch->at_start = 0;
	}
	return batch;
}

static bool holds(const struct pd_batch *batch, u32 i,
		  const struct pd_flow *flow, const struct pd_loss_facts *facts)
{
	const struct pd_loss_facts *held = facts ? &batch->facts[i] : NULL;

	return pd_flow_is(&batch->flows[i].flow, flow) &&
	       (!facts ||
		(held->cause == facts->cause && held->source == facts->source &&
		 !memcmp(&held->interfaces, &facts->interfaces,
			 sizeof(held->interfaces))));
}

void pd_stream_add(struct pd_stream *stream, const struct pd_flow *flow,
		   u32 hash, u64 time, const struct pd_loss_facts *facts)
{
	struct pd_batch *batch = batch_for(stream, time);
	u16 *head = &batch->heads[hash & batch->mask];
	u32 i = *head;

	while (i && !holds(batch, i, flow, facts))
		i = batch->next[i];
	if (!i) {
		i = ++batch->len;
		batch->flows[i] = (struct pd_batch_flow){ *flow };
		batch->next[i] = *head;
		*head = i;
		if (facts)
			batch->facts[i] = *facts;
	} else if (facts) {
		pd_period_add(&batch->facts[i].when, time);
		batch->facts[i].bytes += facts->bytes;
	}
	batch->flows[i].count++;
	pd_period_add(&batch->when, time);
	batch->at_start += time == batch->start;
}

/* Returns the first record that is not of a flow at the head of its chain. */
static __always_inline const struct pd_record *const *
add_known(struct pd_batch *batch, const struct pd_record *const *at,
	  const struct pd_record *const *end)
{
	struct pd_batch_flow *flows = batch->flows;
	const u16 *heads = batch->heads;
	u32 mask = batch->mask;

	for (; at < end; at++) {
		const struct pd_record *rec = *at;
		struct pd_batch_flow *held =
			&flows[heads[rec->flow_hash & mask]];

		if (unlikely(!pd_flow_is(&held->flow, &rec->flow)))
			break;
		held->count++;
	}
	return at;
}

void pd_stream_add_batch(struct pd_stream *stream,
			 const struct pd_record *const *records, u32 count,
			 const struct pd_period *when)
{
	const struct pd_record *const *end = records + count;
	struct pd_batch *batch = &stream->batch;

	while (records < end) {
		const struct pd_record *rec = *records++;

		pd_stream_add(stream, &rec->flow, rec->flow_hash, rec->time,
			      NULL);

		/* If all are within the minute, their times need no look. */
		if (when->first - batch->start - 1 >= MINUTE - 1 ||
		    when->last - batch->start >= MINUTE)
			continue;
		pd_period_join(&batch->when, when);
		records = add_known(batch, records, end);
	}
}

void pd_stream_flush(struct pd_stream *stream)
{
	flush_batch(stream, &stream->late);
	flush_batch(stream, &stream->batch);
}

void pd_stream_reset(struct pd_stream *stream)
{
	pd_stream_flush(stream);
	for (u32 by = 0; by < PD_GROUPINGS; by++)
		pd_tiers_reset(&stream->summaries[by]);
}
