/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The flows and groups of one stream of packets, by the minute, the hour and
 * the day. A packet only raises its flow's count in a batch. When the batch is
 * full or its minute is over, each flow in it is added to its groups, and those
 * to the summaries. The caller serialises all calls on one stream.
 */
#ifndef _PD_STREAM_H
#define _PD_STREAM_H

#include "core/packet/record.h"
#include "group.h"
#include "summary.h"
#include "tiers.h"

/* The summaries of minutes and hours then have ranges of under 1%. */
#define PD_STREAM_FLOWS 100

struct pd_batch {
	u64 start; /* of its minute, on the records' clock */
	struct pd_period when;
	u64 at_start;
	u32 len, capacity, mask;
	u16 *heads, *next; /* flows count from 1 */
	struct pd_batch_flow {
		struct pd_flow flow;
		u64 count;
	} *flows;
	struct pd_loss_facts *facts; /* or NULL */
};

struct pd_stream {
	struct pd_batch batch;
	struct pd_batch late; /* for packets of an earlier minute */
	u64 epoch;
	u32 capacity[PD_GROUPINGS][PD_TIERS];
	struct pd_tiers summaries[PD_GROUPINGS];

	/* While a batch is being added. */
	struct pd_counts counts;
	const struct pd_batch *flushing;
	enum pd_grouping by;
};

/* The bytes of the largest summary of any stream. */
size_t pd_stream_summary_size(const struct pd_history_params *params);

/* @batch is in flows. A stream of @losses keeps their facts too. */
void pd_stream_init(struct pd_stream *stream, struct pd_arena *arena,
		    const struct pd_history_params *params, u32 batch,
		    bool losses);

/* @facts are NULL unless it is a stream of losses. */
void pd_stream_add(struct pd_stream *stream, const struct pd_flow *flow,
		   u32 hash, u64 time, const struct pd_loss_facts *facts);

/* @when has the earliest and the latest of their times. */
void pd_stream_add_batch(struct pd_stream *stream,
			 const struct pd_record *const *records, u32 count,
			 const struct pd_period *when);

/* Bring the summaries up to date. */
void pd_stream_flush(struct pd_stream *stream);

/* Start PD_TIER_ALL again. */
void pd_stream_reset(struct pd_stream *stream);

#endif
