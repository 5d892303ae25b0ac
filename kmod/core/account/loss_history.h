/* SPDX-License-Identifier: GPL-2.0 */
/*
 * When packets were unmatched, why, and in which flows. Like the loss log, it is
 * written only by the thread that logs losses.
 */
#ifndef _PD_LOSS_HISTORY_H
#define _PD_LOSS_HISTORY_H

#include "core/sketch/stream.h"
#include "loss_log.h"

#define PD_CAUSE_ROWS 5760 /* four causes for each minute of a day */
#define PD_CAUSE_BUCKETS 4096

/* Each packet counts once. All members are sums. */
struct pd_loss_step {
	u64 lost, elsewhere;
	u64 bytes; /* of both */
	u64 lost_bytes;
	u64 weight,
		variance; /* as the counters lost_weight and lost_variance */
	u64 kinds[PD_NUM_KINDS]; /* of the lost */
};

/* The copies of one period that differ in nothing but their flow and time. */
struct pd_cause_row {
	u32 number; /* of the period */
	u32 cause; /* these five are as in struct pd_loss */
	u8 source, missing, elsewhere;
	bool last;
	u32 zero;
	u64 count, bytes;
	struct pd_period when;
};

/* A ring, so that a quiet period leaves its room to one with many causes. */
struct pd_cause_ring {
	struct pd_cause_row *rows;
	u32 *buckets; /* the latest row with that hash, which may be gone */
	u32 size, len, head;
	u64 oldest; /* the first period that has all its rows */
};

struct pd_loss_history {
	u64 epoch;
	struct pd_tiers steps;
	struct pd_cause_ring causes[PD_TIER_HOUR + 1];
	struct pd_stream lost, elsewhere;

	/* What the latest loss was counted in, as the next most likely will be. */
	u64 start;
	u32 numbers[PD_TIER_HOUR + 1];
	struct pd_loss_step *open[PD_TIER_HOUR + 1];
};

void pd_loss_history_init(struct pd_loss_history *history,
			  struct pd_arena *arena,
			  const struct pd_history_params *params);

/*
 * @losses are as for pd_loss_log_add(), and the first has their cause's id. Each
 * stood for @scale. @interfaces may be NULL.
 */
void pd_loss_history_add(struct pd_loss_history *history,
			 const struct pd_loss *losses, u32 count,
			 enum pd_kind kind,
			 const struct pd_interfaces *interfaces, u32 scale);

void pd_loss_step_add(struct pd_loss_step *sum,
		      const struct pd_loss_step *part);

#endif
