// SPDX-License-Identifier: GPL-2.0
#include <linux/ktime.h>

#include "core/match/sampler.h"
#include "core/packet/plain.h"
#include "core/packet/segment.h"
#include "cpu_queue.h"

#define MOST_SPREAD 3600ULL /* seconds */

/* Drivers pass packets up in lists, as a rule of 8, and all are tapped first. */
#define AMEND_REACH 16U

void pd_queues_count(struct pd_engine *engine, u32 source, u64 *sum)
{
	struct pd_cpu_queue *queue;
	int cpu;

	pd_for_each_queue(queue, engine, source, cpu) {
		for (u32 i = 0; i < PD_NUM_COUNTERS; i++) {
			u64 value = local64_read(&queue->count[i]);

			sum[i] += value;
			if (i >= PD_FIRST_VERDICT && i <= PD_LAST_VERDICT)
				sum[PD_CNT_SEEN] += value;
		}
	}
}

void pd_queues_count_all(struct pd_engine *engine, u32 source, u64 *sum)
{
	pd_queues_count(engine, source, sum);
	if (source == PD_ENTERS)
		pd_queues_count(engine, engine->sources + PD_QUEUE_ENDS, sum);
}

/* After a stall nobody knows when they came, so each second has its share. */
static void spread(struct pd_timeline *timeline, u64 from, u64 now, u32 source,
		   enum pd_counter verdict, u64 packets)
{
	u64 whole = div_u64(now - min(from, now), NSEC_PER_SEC);
	u32 left = whole < 2 ? 1 : min(whole + 1, MOST_SPREAD);

	for (; packets; left--, from += NSEC_PER_SEC) {
		u64 share = div_u64(packets + left - 1, left);

		pd_timeline_count(timeline, from, source, verdict, share);
		packets -= share;
	}
}

void pd_queues_record(struct pd_engine *engine, u64 now)
{
	struct pd_timeline *timeline = &pd_set_history(engine->set)->timeline;

	for (u32 s = 0; s < engine->sources; s++) {
		u64 sum[PD_NUM_COUNTERS] = {}, *recorded = engine->recorded[s];

		pd_queues_count_all(engine, s, sum);
		for (u32 i = PD_FIRST_VERDICT; i <= PD_LAST_VERDICT; i++) {
			spread(timeline, engine->recorded_at ?: now, now, s, i,
			       sum[i] - recorded[i]);
			recorded[i] = sum[i];
		}
	}
	engine->recorded_at = now;
}

static __always_inline void count(struct pd_cpu_queue *queue,
				  enum pd_counter counter, u64 packets)
{
	static_assert(PD_NUM_COUNTERS <= 32);
	queue->staging.count[counter] += packets;
	queue->staging.counted |= BIT(counter);
}

static void commit_counts(struct pd_cpu_queue *queue)
{
	struct pd_staging *staging = &queue->staging;

	for (; staging->counted; staging->counted &= staging->counted - 1) {
		u32 i = __ffs(staging->counted);

		local64_add(staging->count[i], &queue->count[i]);
		staging->count[i] = 0;
	}
}

/* Nested deeper than that, a frame is taken to have been sent. */
void pd_queue_nest(struct pd_cpu_queue *queue)
{
	if (queue->depth < PD_MAX_NESTING) {
		queue->outer[queue->depth++] = queue->staging;
	} else {
		count(queue, PD_CNT_SEEN, 0);
		commit_counts(queue);
	}
	queue->staging = (struct pd_staging){};
}

/* A ring is published in order, so frames wait for earlier ones on offer. */
void pd_queue_commit_rest(struct pd_cpu_queue *queue)
{
	u32 end = queue->ring.staged;

	commit_counts(queue);
	for (u32 i = 0; i < queue->depth; i++) {
		if ((s32)(queue->outer[i].from - end) < 0)
			end = queue->outer[i].from;
	}
	if (queue->depth)
		queue->staging = queue->outer[--queue->depth];
	pd_queue_publish(queue, end);
}

void pd_queue_abandon(struct pd_cpu_queue *queue)
{
	u32 from = queue->staging.from, to = queue->staging.to;

	pd_ring_abandon(&queue->ring, from, to);
	for (u32 i = 0; i < queue->depth; i++) {
		if ((s32)(queue->outer[i].from - to) >= 0) {
			queue->outer[i].from -= to - from;
			queue->outer[i].to -= to - from;
		}
	}
	queue->staging = (struct pd_staging){};
	pd_queue_commit_rest(queue);
}

/* A flow that holds two far-apart slots probably holds most of the ring. */
static bool is_crowding(const struct pd_cpu_queue *queue,
			const struct pd_record *rec)
{
	const struct pd_ring *ring = &queue->ring;
	u32 quarter = ring->size / 4;

	if (pd_sampler_class(queue->sampler, rec->flow_hash) == PD_CLASS_HEAVY)
		return true;
	for (u32 i = 1; i <= 2; i++) {
		const struct pd_record *other =
			pd_ring_at(ring, ring->staged - i * quarter);

		if (READ_ONCE(other->flow_hash) != rec->flow_hash)
			return false;
	}
	return true;
}

/* @rec was built in queue->scratch. Returns its slot, if it gets one. */
static noinline struct pd_record *squeeze_in(struct pd_cpu_queue *queue,
					     const struct pd_record *rec)
{
	struct pd_ring *ring = &queue->ring;
	u32 weight = pd_sampler_scale(queue->sampler, rec);

	if (pd_ring_below(ring, ring->size) && !is_crowding(queue, rec)) {
		*pd_ring_next(ring) = *rec;
		return pd_ring_next(ring);
	}
	/* A tap keeps every fragment, so one stands for no others. */
	if (rec->flags & PD_REC_FRAGMENT)
		weight = 1;
	pd_set_lose(queue->engine->set, rec);
	count(queue, PD_CNT_OVERFLOW, rec->packets);
	count(queue, PD_CNT_OVERFLOW_WEIGHT, (u64)rec->packets * weight);
	return NULL;
}

static __always_inline struct pd_record *
slot_to_fill(struct pd_cpu_queue *queue)
{
	if (likely(pd_ring_below(&queue->ring, queue->crowded)))
		return pd_ring_next(&queue->ring);
	return NULL;
}

static __always_inline void stage_segment(struct pd_cpu_queue *queue,
					  const struct pd_packet *pkt,
					  u32 index, struct pd_record *rec,
					  bool in_ring)
{
	pd_packet_identify(pkt, index, rec);
	if (pd_sampler_skips(queue->sampler, rec)) {
		count(queue, PD_CNT_SKIPPED, rec->packets);
		return;
	}
	/* After the weight was read: a counted packet is never too early. */
	if (!rec->time)
		rec->time = ktime_get_ns();
	if (unlikely(!in_ring)) {
		rec = squeeze_in(queue, rec);
		if (!rec)
			return;
	}
	if (unlikely(queue->snaplen))
		pd_packet_snap(pkt, index, pd_record_snap(rec), queue->snaplen);
	queue->staging.count[PD_CNT_SEEN] += rec->packets;
	pd_ring_stage(&queue->ring);
}

static noinline void stage_aggregate(struct pd_cpu_queue *queue,
				     const struct pd_packet *pkt,
				     const struct pd_record *parsed)
{
	u32 segments = pd_packet_segments(pkt);
	struct pd_record base = *parsed;

	base.time = ktime_get_ns();
	if (segments > 1)
		count(queue, PD_CNT_AGGREGATED, segments * base.packets);
	for (u32 i = 0; i < segments; i++) {
		struct pd_record *slot = slot_to_fill(queue);
		struct pd_record *rec = slot ?: &queue->scratch;

		*rec = base;
		stage_segment(queue, pkt, i, rec, slot);
	}
}

static noinline void count_traits(struct pd_cpu_queue *queue,
				  const struct pd_packet *pkt)
{
	u32 segments = pd_packet_segments(pkt);

	if (pkt->traits & PD_TRAIT_MALFORMED)
		count(queue, PD_CNT_MALFORMED, segments);
	if (pkt->traits & PD_TRAIT_TUNNEL)
		count(queue, PD_CNT_TUNNELLED, segments);
}

static noinline void stage_any(struct pd_cpu_queue *queue,
			       const struct pd_frame *frame, u16 flags)
{
	struct pd_record *slot = slot_to_fill(queue);
	struct pd_record *rec = slot ?: &queue->scratch;
	bool counting = READ_ONCE(queue->engine->counting);
	enum pd_parse_result result;
	struct pd_packet pkt __pd_filled;

	result = pd_packet_parse(&pkt, frame, &queue->engine->rules, rec);
	if (result != PD_PARSE_COMPARE) {
		u32 packets = counting ? pd_packet_segments(&pkt) : 0;

		count(queue, PD_CNT_IGNORED, packets);
		if (result == PD_PARSE_CONTROL)
			count(queue, PD_CNT_CONTROL, packets);
		return;
	}
	rec->flags |= flags;
	rec->source = queue->source;
	rec->packets = counting;
	if (unlikely(pkt.traits) && counting)
		count_traits(queue, &pkt);
	if (unlikely(pkt.seg_size))
		stage_aggregate(queue, &pkt, rec);
	else
		stage_segment(queue, &pkt, 0, rec, slot);
}

static __always_inline void stage_plain(struct pd_cpu_queue *queue,
					const struct pd_frame *frame, u16 flags,
					u16 type, bool filter)
{
	const struct pd_engine *engine = queue->engine;
	struct pd_plain plain __pd_filled;
	struct pd_record *rec;

	if (unlikely(!pd_plain_find_as(&plain, frame, &engine->rules, type,
				       filter)))
		goto any;
	if (plain.filtered == PD_FILTER_FAILS_EVERYWHERE) {
		count(queue, PD_CNT_IGNORED, READ_ONCE(engine->counting));
		return;
	}
	if (unlikely(queue->snaplen ||
		     !pd_ring_below(&queue->ring, queue->crowded)))
		goto any;

	rec = pd_ring_next(&queue->ring);
	pd_plain_identify(&plain, rec);
	if (pd_sampler_rejects(queue->sampler, rec)) {
		count(queue, PD_CNT_SKIPPED, READ_ONCE(engine->counting));
		return;
	}
	pd_plain_complete(&plain, rec);
	rec->flags |= flags;
	rec->source = queue->source;
	rec->packets = READ_ONCE(engine->counting);
	queue->staging.count[PD_CNT_SEEN] += rec->packets;
	pd_ring_stage(&queue->ring);
	/* After the weight was read, as in stage_segment(). */
	rec->time = ktime_get_ns();
	return;
any:
	stage_any(queue, frame, flags);
}

/* A function for each common case can keep all its values in registers. */
static noinline void stage_ipv4(struct pd_cpu_queue *queue,
				const struct pd_frame *frame, u16 flags)
{
	stage_plain(queue, frame, flags, ETH_P_IP, false);
}

static noinline void stage_ipv6(struct pd_cpu_queue *queue,
				const struct pd_frame *frame, u16 flags)
{
	stage_plain(queue, frame, flags, ETH_P_IPV6, false);
}

static noinline void stage_filtered(struct pd_cpu_queue *queue,
				    const struct pd_frame *frame, u16 flags,
				    u16 type)
{
	stage_plain(queue, frame, flags, type, true);
}

void pd_queue_stage(struct pd_cpu_queue *queue, const struct pd_frame *frame,
		    u16 flags)
{
	const struct pd_rules *rules = &queue->engine->rules;
	u16 type = pd_plain_type(frame, rules);

	if (rules->filter)
		stage_filtered(queue, frame, flags, type);
	else if (type == ETH_P_IP)
		stage_ipv4(queue, frame, flags);
	else if (type == ETH_P_IPV6)
		stage_ipv6(queue, frame, flags);
	else
		stage_any(queue, frame, flags);
}

/* A lost drop seldom costs more than a cause, so drops leave some room. */
void pd_queue_stage_fates(struct pd_cpu_queue *queue,
			  const struct pd_packet *pkt,
			  const struct pd_record *base)
{
	struct pd_ring *ring = &queue->ring;
	bool needed = base->flags & PD_REC_LOCAL || base->unseen;
	u32 limit = needed ? ring->size : ring->size - ring->size / 4;

	for (u32 i = 0; i < pd_packet_segments(pkt); i++) {
		bool room = pd_ring_below(ring, limit);
		struct pd_record *rec = room ? pd_ring_next(ring) :
					       &queue->scratch;

		*rec = *base;
		pd_packet_identify(pkt, i, rec);
		rec->cause = base->cause;
		if (pd_sampler_skips(queue->sampler, rec))
			continue;
		if (room) {
			pd_ring_stage(ring);
			continue;
		}
		pd_set_lose(queue->engine->set, rec);
		if (rec->unseen)
			local64_add(rec->packets,
				    &queue->count[PD_CNT_OVERFLOW]);
	}
}

struct pd_record *pd_queue_find_arrival(struct pd_cpu_queue *queue, u64 fp)
{
	struct pd_ring *ring = &queue->ring;
	u32 unclaimed = pd_ring_begin_amending(ring);

	for (u32 i = 1; i <= min(unclaimed, AMEND_REACH); i++) {
		struct pd_record *rec = pd_ring_at(ring, ring->head - i);

		if (rec->fp == fp && !rec->amended && !rec->transit.out &&
		    !(rec->flags &
		      (PD_REC_FRAGMENT | PD_REC_WRAPPED | PD_REC_OPAQUE)))
			return rec;
	}
	pd_ring_end_amending(ring);
	return NULL;
}
