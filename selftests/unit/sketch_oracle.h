/* SPDX-License-Identifier: GPL-2.0 */
/* Feeds a stream to an estimator and counts it again by brute force. */
#ifndef _SKETCH_ORACLE_H
#define _SKETCH_ORACLE_H

#include "baselines/estimator.h"
#include "baselines/workload.h"

struct oracle {
	u32 len; /* of the whole stream */
	u32 fed; /* so far */
	u32 flows; /* exceeds every flow's number */
	u32 hashes; /* if not 0, all flows share this many hash values */
	u32 *numbers;
	u64 *times; /* a nanosecond apart, unless the test changes them */
	u32 *truth; /* of each flow, in the span last counted */
	u64 random;
};

void oracle_init(struct oracle *oracle, const struct workload *workload,
		 u32 len, u32 hashes);
void oracle_uninit(struct oracle *oracle);

/* Makes the first @count packets flows of their own, to fill the totals. */
void oracle_crowd(struct oracle *oracle, u32 count);

struct pd_record oracle_record(const struct oracle *oracle, u32 number);

/* Each adds up to @count more packets, in batches of random length. */
void oracle_feed(struct oracle *oracle, const struct estimator *estimator,
		 void *self, u32 count);
void oracle_feed_sketch(struct oracle *oracle, struct pd_sketch *sketch,
			u32 count);

/* Fills @truth and returns its sum. */
u32 oracle_count(struct oracle *oracle, const struct pd_span *span);

/* A recent span, often a short one or one that touches an end. */
struct pd_span oracle_pick_span(struct oracle *oracle, u32 window);

/* Mostly a flow of the last @window packets, sometimes any. */
u32 oracle_pick_flow(struct oracle *oracle, u32 window);

/* Whether the range holds both the truth and its own estimate. */
bool count_holds(const struct pd_count *count, u64 truth);

/* To be freed. */
struct pd_sketch *sketch_create(const struct pd_sketch_params *params);

#endif
