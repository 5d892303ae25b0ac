/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A lane is one CPU's ring for one source, with the counters of what was put in
 * it or kept out. Each CPU has one lane more, for notes.
 *
 * Only that CPU produces, with bottom halves off, or interrupts for notes.
 */
#ifndef _PD_LANE_H
#define _PD_LANE_H

#include <asm/local64.h>
#include <linux/percpu.h>
#include <linux/skbuff.h>

#include "monitor.h"
#include "ring.h"

struct pd_lane {
	struct pd_ring ring;

	/* The producer's. SEEN counts only the records that it published. */
	local64_t count[PD_NUM_COUNTERS] ____cacheline_aligned_in_smp;
	u32 staged_packets;

	/* Fixed. */
	struct pd_monitor *mon;
	struct pd_sampler *sampler;
	struct pd_worker *worker;
	u32 crowded; /* from this fill on, the room is kept for small flows */
	u32 wake_mask;
	u32 snaplen;
	u8 source;

	/* The worker's. */
	u32 rate ____cacheline_aligned_in_smp;
	u32 rate_head;
	u32 peak;

	/* The keeper's: see keeper.c. */
	u32 mark;
};

/* Source @s on every CPU; mon->sources stands for the notes. */
#define pd_for_each_lane(lane, mon, s, cpu)                          \
	for_each_possible_cpu(cpu)                                   \
		for (lane = per_cpu_ptr((mon)->lanes[s], cpu); lane; \
		     lane = NULL)

static inline struct pd_lane __percpu *pd_note_lanes(struct pd_monitor *mon)
{
	return mon->lanes[mon->sources];
}

u64 pd_lanes_size(const struct pd_monitor *mon);
int pd_lanes_init(struct pd_monitor *mon);
void pd_lanes_uninit(struct pd_monitor *mon);

/* Add the lanes' counters for @source to @count. */
void pd_lanes_count(struct pd_monitor *mon, u32 source, u64 *count);

/* Stage a record for each wire packet in @frame. */
void pd_lane_stage(struct pd_lane *lane, const struct pd_frame *frame,
		   u16 flags);

/* Stage a note for each segment of @pkt, whose record is @base. */
void pd_lane_stage_notes(struct pd_lane *lane, const struct pd_packet *pkt,
			 const struct pd_record *base);

void pd_lane_wake(struct pd_lane *lane);

static __always_inline void pd_lane_publish(struct pd_lane *lane)
{
	u32 moved = lane->ring.head ^ lane->ring.staged;

	/* Counted first, so that no verdict is ever ahead of its packet. */
	local64_add(lane->staged_packets, &lane->count[PD_CNT_SEEN]);
	lane->staged_packets = 0;
	pd_ring_publish(&lane->ring);
	if (unlikely(moved & lane->wake_mask))
		pd_lane_wake(lane);
}

static inline void pd_lane_abandon(struct pd_lane *lane)
{
	lane->staged_packets = 0;
	pd_ring_abandon(&lane->ring);
}

#endif
