/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A ring of records with one producer and one consumer, and no lock. The
 * producer stages records, then publishes or abandons them. Indices run free
 * and wrap. If the consumer claims records before it reads them, the producer may
 * amend those that are published and not yet claimed.
 */
#ifndef _PD_RING_H
#define _PD_RING_H

#include <asm/barrier.h>
#include <linux/cache.h>
#include <linux/processor.h>

#include "record.h"

struct pd_ring {
	u8 *slots;
	u32 size; /* a power of two */
	u32 stride;

	/* The producer's. */
	u32 head ____cacheline_aligned_in_smp;
	u32 staged;
	u32 known_tail;
	bool amending;

	/* The consumer's. */
	u32 tail ____cacheline_aligned_in_smp;
	u32 claimed;
};

/* With no slots, it is always full. */
static inline void pd_ring_init(struct pd_ring *ring, void *slots, u32 size,
				u32 stride, u32 origin)
{
	ring->slots = slots;
	ring->size = size;
	ring->stride = stride;
	ring->head = origin;
	ring->staged = origin;
	ring->known_tail = origin;
	ring->amending = false;
	ring->tail = origin;
	ring->claimed = origin;
}

static __always_inline struct pd_record *pd_ring_at(const struct pd_ring *ring,
						    u32 index)
{
	return (struct pd_record *)(ring->slots +
				    (size_t)(index & (ring->size - 1)) *
					    ring->stride);
}

/* Producer: are fewer than @limit slots taken? @limit is at most the size. */
static __always_inline bool pd_ring_below(struct pd_ring *ring, u32 limit)
{
	if (likely(ring->staged - ring->known_tail < limit))
		return true;
	/* Pairs with pd_ring_consume(): its slots are no longer being read. */
	ring->known_tail = smp_load_acquire(&ring->tail);
	return ring->staged - ring->known_tail < limit;
}

/* Producer: the slot to fill next, once pd_ring_below() has said yes. */
static __always_inline struct pd_record *
pd_ring_next(const struct pd_ring *ring)
{
	return pd_ring_at(ring, ring->staged);
}

static __always_inline void pd_ring_stage(struct pd_ring *ring)
{
	ring->staged++;
}

/* Producer: hand over the staged slots before @end. */
static __always_inline void pd_ring_publish(struct pd_ring *ring, u32 end)
{
	/* Pairs with pd_ring_head(): the records are written before this. */
	smp_store_release(&ring->head, end);
}

/* Producer: take back the staged slots @from to @to. Later ones move down. */
static inline void pd_ring_abandon(struct pd_ring *ring, u32 from, u32 to)
{
	if (from == to)
		return;
	for (; to != ring->staged; from++, to++)
		memcpy(pd_ring_at(ring, from), pd_ring_at(ring, to),
		       ring->stride);
	ring->staged = from;
}

/*
 * Producer: returns how many slots before the head it may change, until
 * pd_ring_end_amending(). The consumer spins meanwhile, so do not be preempted.
 */
static inline u32 pd_ring_begin_amending(struct pd_ring *ring)
{
	/* Pairs with pd_ring_claim(): see its claim, or make it wait. */
	smp_store_mb(ring->amending, true);
	return ring->head - READ_ONCE(ring->claimed);
}

static inline void pd_ring_end_amending(struct pd_ring *ring)
{
	/* Pairs with pd_ring_claim(). */
	smp_store_release(&ring->amending, false);
}

/* Consumer: from now on the records before @end do not change. */
static inline void pd_ring_claim(struct pd_ring *ring, u32 end)
{
	/* Pairs with pd_ring_begin_amending(). */
	smp_store_mb(ring->claimed, end);
	/* Pairs with pd_ring_end_amending(). */
	while (smp_load_acquire(&ring->amending))
		cpu_relax();
}

/* Anyone: the records before this index are complete. */
static inline u32 pd_ring_head(const struct pd_ring *ring)
{
	/* Pairs with pd_ring_publish(). */
	return smp_load_acquire(&ring->head);
}

/* Anyone: the records before this index have been dealt with. */
static inline u32 pd_ring_tail(const struct pd_ring *ring)
{
	/* Pairs with pd_ring_consume(). */
	return smp_load_acquire(&ring->tail);
}

/* Consumer: give back the oldest @count slots. */
static inline void pd_ring_consume(struct pd_ring *ring, u32 count)
{
	/* Pairs with pd_ring_below() and pd_ring_tail(). */
	smp_store_release(&ring->tail, ring->tail + count);
}

#endif
