/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Verdicts and delays, by the second in which their packet was first seen. Each
 * thread counts into a few open seconds of its own, and adds those to the shared
 * timeline when it needs their room or somebody asks.
 */
#ifndef _PD_TIMELINE_H
#define _PD_TIMELINE_H

#include "core/host.h"
#include "core/sketch/tiers.h"
#include "slowest.h"

#define PD_OPEN_SECONDS 8
#define PD_MOST_SLOW 32

/* No record is from the last second of time, so none is in one that starts here. */
#define PD_NO_SECOND (U64_MAX - NSEC_PER_SEC + 1)

/* A source's figures are its verdicts, and this in place of their sum. */
#define PD_STEP_BYTES PD_CNT_SEEN
#define PD_STEP_COUNTERS (PD_LAST_VERDICT + 1)

struct pd_step {
	/* Of matched packets, each once. A revoked one takes its bytes back. */
	u64 bytes;
	u64 revoked;
	u64 count[PD_MAX_SOURCES][PD_STEP_COUNTERS];

	/* From the first source to the last. Of two, the second is from B to A. */
	struct pd_delays delays[2];
};

struct pd_timeline {
	struct pd_lock *lock; /* guards the tiers */
	u64 epoch;
	u32 sources;
	struct pd_tiers steps;
	struct pd_tiers slowest; /* of struct pd_slow_list */
};

/* One thread's part. */
struct pd_recorder {
	u64 start; /* of @step, on the records' clock */
	struct pd_step *step;
	struct pd_timeline *timeline;
	u64 slow_second; /* one in the minute that @slow is of */
	u64 stamps[PD_OPEN_SECONDS]; /* seconds plus one, or 0 */
	struct pd_step open[PD_OPEN_SECONDS];
	struct pd_slow_table slow;
};

/* The caller then makes the lock. */
void pd_timeline_init(struct pd_timeline *timeline, struct pd_arena *arena,
		      const struct pd_history_params *params);

/* Count packets that no matcher was given. @packets may be negated. */
void pd_timeline_count(struct pd_timeline *timeline, u64 time, u32 source,
		       enum pd_counter verdict, u64 packets);

/* These copy a period, and return false if it is empty. */
bool pd_timeline_step(struct pd_timeline *timeline, enum pd_tier tier,
		      u64 number, struct pd_step *step);
bool pd_timeline_slowest(struct pd_timeline *timeline, enum pd_tier tier,
			 u64 number, struct pd_slow_list *list);

/* The slowest flows since the start begin again. */
void pd_timeline_reset(struct pd_timeline *timeline);

void pd_step_add(struct pd_step *sum, const struct pd_step *part);

/* Each packet once, as a report counts them. */
u64 pd_step_matched(const struct pd_step *step);

/* @recorder is zeroed. */
void pd_recorder_init(struct pd_recorder *recorder,
		      struct pd_timeline *timeline);
void pd_recorder_flush(struct pd_recorder *recorder);
void pd_recorder_seek(struct pd_recorder *recorder, u64 time);

static __always_inline struct pd_step *
pd_recorder_step(struct pd_recorder *recorder, u64 time)
{
	if (unlikely(time - recorder->start >= NSEC_PER_SEC))
		pd_recorder_seek(recorder, time);
	return recorder->step;
}

#endif
