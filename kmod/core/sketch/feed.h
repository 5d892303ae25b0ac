/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PD_SKETCH_FEED_H
#define _PD_SKETCH_FEED_H

#include "core/packet/record.h"
#include "sketch.h"
#include "times.h"

/* @hash is pd_flow_hash() under one key. Times need not be in order. */
void pd_sketch_add(struct pd_sketch *sketch, const struct pd_flow *flow,
		   u32 hash, u64 time);

/* Returns the earliest and the latest of their times. */
struct pd_period pd_sketch_add_batch(struct pd_sketch *sketch,
				     const struct pd_record *const *records,
				     unsigned int count);

/* PD_SPAN_ALL starts again. Other spans still reach back past this. */
void pd_sketch_reset(struct pd_sketch *sketch);

#endif
