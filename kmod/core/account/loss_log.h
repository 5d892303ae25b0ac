/* SPDX-License-Identifier: GPL-2.0 */
/* What is kept of unmatched packets: their flows, their causes and a log. */
#ifndef _PD_LOSS_LOG_H
#define _PD_LOSS_LOG_H

#include "cause.h"
#include "core/packet/record.h"
#include "core/sketch/summary.h"

#define PD_LOG_SIZE 65536
#define PD_LOSS_FLOWS 4096
#define PD_DETOURS 64

/* An interface, either @by.in or @by.out, that packets used instead of a source. */
struct pd_detour {
	struct pd_interfaces by;
	u64 count;
};

/*
 * One source's copy of an unmatched or pending packet. In the log, a struct
 * pd_snap follows it if the set keeps packet bytes.
 */
struct pd_loss {
	struct pd_flow flow;
	u64 time;
	u64 cookie; /* files: the frame number; live: where it was dropped */
	u32 flow_hash;
	u32 len;
	u32 cause; /* an id in pd_loss_log.causes */
	u32 ordinal; /* its position in its flow */
	u8 source;
	u8 missing; /* mask of the sources that lack it */
	u8 elsewhere; /* those of them that it had no cause to reach */
	bool last; /* the packet's latest copy: the one to count it by */
};

static inline bool pd_loss_is_lost(const struct pd_loss *loss)
{
	return loss->missing & ~loss->elsewhere;
}

static inline struct pd_snap *pd_loss_snap(const struct pd_loss *loss)
{
	return (struct pd_snap *)(loss + 1);
}

/* Once it has lost a packet, its cause and interfaces are those of its losses. */
struct pd_loss_flow {
	struct pd_flow flow;
	struct pd_interfaces interfaces; /* of the latest */
	u64 unmatched;
	u64 elsewhere;
	u64 last; /* those of them that were the packet's latest copy */
	u64 lost_bytes;
	struct pd_period when; /* of those that were lost */
	u32 flow_hash;
	u32 cause; /* an id; its reason is that of most of them, if any is */
	u8 source;
	bool mixed; /* there were other reasons too */
	bool inexact; /* the table was full, so the counts are lower bounds */

	/* Private. */
	u16 next;
	u32 votes;
	u32 ordinal; /* the highest that was lost */
	u32 carry; /* losses in a row just below the window */
	u64 window; /* bit i: was ordinal - i lost? */
};

struct pd_loss_log {
	u32 num_flows;
	struct pd_loss_flow flows[PD_LOSS_FLOWS];
	struct pd_cause_table causes;
	struct pd_detour detours[PD_DETOURS]; /* the first to be used */
	struct pd_period when; /* of all that were lost */

	/*
	 * Losses are numbered from @first in the order of their verdicts, which
	 * is close to that of their times. Numbers wrap.
	 */
	u64 first;
	u64 since; /* the first that the flows and causes count */
	u64 next;
	u64 forgotten; /* latest time of a loss that has left the log, or 0 */

	/* Private. */
	u16 buckets[PD_LOSS_FLOWS];
	u32 hand;
	size_t stride;
	u8 log[] __aligned(8);
};

u64 pd_loss_log_size(u32 snaplen);
/* Free it with pd_free(). */
struct pd_loss_log *pd_loss_log_create(u32 snaplen, u64 origin);

/*
 * Log @count losses with the id of @cause. The first gives the source, the masks
 * and @last of all. @interfaces and @snap may be NULL. Returns the most packets in
 * a row, one of these among them, that a flow has lost.
 */
u32 pd_loss_log_add(struct pd_loss_log *loss_log, const struct pd_loss *losses,
		    u32 count, const struct pd_cause *cause,
		    const struct pd_interfaces *interfaces,
		    const struct pd_snap *snap);

/* The loss that was added last. */
const struct pd_loss *pd_loss_log_latest(const struct pd_loss_log *loss_log);

/* Flows, causes and detours count from nothing. The log and the ids stay. */
void pd_loss_log_reset(struct pd_loss_log *loss_log);

/* Count a packet that came in, if @inward, or else left by another way. */
void pd_loss_log_detour(struct pd_loss_log *loss_log,
			const struct pd_interfaces *interfaces, bool inward);
struct pd_cause pd_loss_cause(const struct pd_loss_log *loss_log,
			      const struct pd_loss *loss);

/*
 * Return the loss numbered *@seq, first moving *@seq past any that have left
 * the log. NULL if it has yet to happen. The caller steps *@seq.
 */
const struct pd_loss *pd_loss_log_read(const struct pd_loss_log *loss_log,
				       u64 *seq);

#endif
