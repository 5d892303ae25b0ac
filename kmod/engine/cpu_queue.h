/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One CPU's ring for one source, with the counters of what was put in it or kept
 * out. Each CPU has PD_FATE_QUEUES more, for fate events.
 *
 * Only that CPU produces, with bottom halves off, or for PD_QUEUE_ENDS interrupts.
 * Under PREEMPT_RT such sections preempt each other, so there each step is taken
 * within pd_queue_lock(), and tasks' offers may end in any order.
 */
#ifndef _PD_CPU_QUEUE_H
#define _PD_CPU_QUEUE_H

#include <asm/local64.h>
#include <linux/percpu.h>
#include <linux/sched.h>

#include "core/packet/ring.h"
#include "engine.h"
#include "waker.h"

#define PD_MAX_NESTING 4

/* A frame whose records are staged. It is counted only if they are committed. */
struct pd_staging {
	const void *tap; /* NULL unless a driver is deciding on it */
	const void *skb;
	const void *task; /* PREEMPT_RT: another may reuse a sent skb */
	u32 from, to; /* its slots */
	bool dropped;
	u32 counted; /* mask of the counts that are not 0, but for SEEN */
	u64 count[PD_NUM_COUNTERS];
};

struct pd_cpu_queue {
	struct pd_ring ring;

	/* The producer's. SEEN counts only the records that it published. */
	local64_t count[PD_NUM_COUNTERS] ____cacheline_aligned_in_smp;
	unsigned long left_at_port; /* see tap/flowtable.c */
	u32 depth;
	struct pd_staging staging;

	/*
	 * A driver may send again before it returns: a tunnel its outer packet,
	 * or an ICMP error. The frames that it is deciding on then wait here.
	 */
	struct pd_staging outer[PD_MAX_NESTING];

	struct pd_record scratch; /* for one that the ring has no room for */

	/* Fixed once its CPU has been online. */
	struct pd_engine *engine;
	struct pd_sampler *sampler;
	struct pd_waker *waker;
	u32 crowded; /* from this fill on, the room is kept for small flows */
	u32 wake_mask;
	u32 snaplen;
	u8 source; /* of its records; for detours the producer sets it */

	/* The worker's. */
	u32 rate ____cacheline_aligned_in_smp;
	u32 rate_head;
	u32 peak;

	/* See watermark.c. */
	u32 mark;
};

/* Source @s on every CPU; those from engine->sources on hold fate events. */
#define pd_for_each_queue(queue, engine, s, cpu)                           \
	for_each_possible_cpu(cpu)                                         \
		for (queue = per_cpu_ptr((engine)->queues[s], cpu); queue; \
		     queue = NULL)

static inline u32 pd_queue_count(const struct pd_engine *engine)
{
	return engine->sources + PD_FATE_QUEUES;
}

/* Add the queues' counters for @source to @sum. */
void pd_queues_count(struct pd_engine *engine, u32 source, u64 *sum);

/* The same, with the drops that stood for its packets and met a full ring. */
void pd_queues_count_all(struct pd_engine *engine, u32 source, u64 *sum);

/*
 * Put in the timeline the packets that taps have left out since the last call.
 * They have no times, and count in the second of that call. For the first worker.
 */
void pd_queues_record(struct pd_engine *engine, u64 now);

/* Stage a record for each wire packet in @frame. Commit or abandon them. */
void pd_queue_stage(struct pd_cpu_queue *queue, const struct pd_frame *frame,
		    u16 flags);

/* Stage a fate event for each segment of @pkt, whose record is @base. */
void pd_queue_stage_fates(struct pd_cpu_queue *queue,
			  const struct pd_packet *pkt,
			  const struct pd_record *base);

/*
 * The newest record of a whole incoming packet with @fp that may yet be amended,
 * or NULL. After a record, call pd_ring_end_amending(). Needs preemption off.
 */
struct pd_record *pd_queue_find_arrival(struct pd_cpu_queue *queue, u64 fp);

void pd_queue_nest(struct pd_cpu_queue *queue);
void pd_queue_commit_rest(struct pd_cpu_queue *queue);
void pd_queue_abandon(struct pd_cpu_queue *queue);

static __always_inline void pd_queue_lock(void)
{
	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		preempt_disable();
}

static __always_inline void pd_queue_unlock(void)
{
	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		preempt_enable();
}

/* Publish the slots before @end. */
static __always_inline void pd_queue_publish(struct pd_cpu_queue *queue,
					     u32 end)
{
	u32 moved = queue->ring.head ^ end;

	pd_ring_publish(&queue->ring, end);
	if (unlikely(moved & queue->wake_mask))
		pd_wake_atomic(queue->waker);
}

static __always_inline void pd_queue_commit(struct pd_cpu_queue *queue)
{
	struct pd_staging *staging = &queue->staging;

	/* Counted first, so that no verdict is ever ahead of its packet. */
	local64_add(staging->count[PD_CNT_SEEN], &queue->count[PD_CNT_SEEN]);
	staging->count[PD_CNT_SEEN] = 0;
	staging->tap = NULL;
	if (unlikely(staging->counted | queue->depth))
		pd_queue_commit_rest(queue);
	else
		pd_queue_publish(queue, queue->ring.staged);
}

static __always_inline void pd_queue_take(struct pd_cpu_queue *queue,
					  const struct pd_frame *frame,
					  u16 flags)
{
	pd_queue_lock();
	if (unlikely(queue->staging.tap))
		pd_queue_nest(queue);
	pd_queue_stage(queue, frame, flags);
	pd_queue_commit(queue);
	pd_queue_unlock();
}

/* Stage a frame that the driver of @tap's device has yet to decide on. */
static __always_inline void pd_queue_offer(struct pd_cpu_queue *queue,
					   const struct pd_frame *frame,
					   const void *tap, u16 flags)
{
	struct pd_staging *staging = &queue->staging;

	pd_queue_lock();
	if (unlikely(staging->tap))
		pd_queue_nest(queue);
	staging->tap = tap;
	staging->skb = frame->owner;
	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		staging->task = current;
	staging->from = queue->ring.staged;
	pd_queue_stage(queue, frame, flags);
	staging->to = queue->ring.staged;
	pd_queue_unlock();
}

static __always_inline bool pd_staging_is(const struct pd_staging *staging,
					  const void *tap, const void *skb)
{
	return staging->tap == tap && staging->skb == skb &&
	       (!IS_ENABLED(CONFIG_PREEMPT_RT) || staging->task == current);
}

/* Is @skb on offer? Then it is queue->staging, until pd_queue_unlock(). */
static __always_inline bool pd_queue_find_offer(struct pd_cpu_queue *queue,
						const void *tap,
						const void *skb)
{
	for (u32 i = 0; IS_ENABLED(CONFIG_PREEMPT_RT) && i < queue->depth;
	     i++) {
		if (pd_staging_is(&queue->outer[i], tap, skb) &&
		    !pd_staging_is(&queue->staging, tap, skb))
			swap(queue->staging, queue->outer[i]);
	}
	return pd_staging_is(&queue->staging, tap, skb);
}

#endif
