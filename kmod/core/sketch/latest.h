/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The latest packets of a quiet link, each with its flow and time. The error of
 * a sketch is absolute, so it would say next to nothing about fifty pings. A
 * token bucket spares busy links the copying; a packet that it refuses empties
 * the list, which therefore never has a gap.
 */
#ifndef _PD_LATEST_H
#define _PD_LATEST_H

#include "arena.h"
#include "sketch.h"

#define PD_LATEST_PACKETS 8192
/* A token every 2^16 ns, or 15,000 a second. */
#define PD_LATEST_TOKEN_SHIFT 16

struct pd_latest_packet {
	struct pd_flow flow;
	u64 time;
	u32 hash;
	u32 tally; /* scratch */
};

struct pd_latest {
	u64 tick; /* the time of the last refill, in tokens */
	u32 tokens;
	u32 len, head;
	u64 horizon; /* no packet that is not listed is later than this */
	struct pd_latest_packet *packets;
	u16 *slots; /* scratch */
};

void pd_latest_init(struct pd_latest *latest, struct pd_arena *arena);

/* Returns whether @count packets at about @time are to be added. */
static __always_inline bool pd_latest_afford(struct pd_latest *latest,
					     u32 count, u64 time)
{
	u64 tick = time >> PD_LATEST_TOKEN_SHIFT;

	if (tick > latest->tick) {
		latest->tokens = min_t(u64, PD_LATEST_PACKETS,
				       latest->tokens + tick - latest->tick);
		latest->tick = tick;
	}
	if (latest->tokens < count) {
		latest->len = 0;
		/* Or a busy link would save up for a list that is emptied at once. */
		latest->tokens = 0;
		return false;
	}
	latest->tokens -= count;
	return true;
}

/* @newest is the latest time before this packet, or before its batch. */
void pd_latest_add(struct pd_latest *latest, const struct pd_flow *flow,
		   u32 hash, u64 time, u64 newest);

/* Whether a span of a stream of @total packets has only listed ones. */
static inline bool pd_latest_covers(const struct pd_latest *latest,
				    const struct pd_span *span, u64 total)
{
	if (latest->len == total)
		return true;
	if (span->kind == PD_SPAN_RECENT)
		return span->to <= latest->len;
	return latest->len && span->from > latest->horizon;
}

u32 pd_latest_count(const struct pd_latest *latest, const struct pd_flow *flow,
		    u32 hash, const struct pd_span *span);

/*
 * Sets the @tally of one packet of each flow to that flow's packets in the span
 * and of the other listed ones to 0. Returns the sum.
 */
u32 pd_latest_tally(const struct pd_latest *latest, const struct pd_span *span);

static inline struct pd_latest_packet *
pd_latest_packet(const struct pd_latest *latest, u32 age)
{
	return &latest->packets[(latest->head - 1 - age) % PD_LATEST_PACKETS];
}

#endif
