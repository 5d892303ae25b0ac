/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All that a comparison remembers of the past, in fixed memory, and how it is
 * read. A reader gets copies of single periods. Adding those up is left to the
 * CLI, so that no query keeps a worker waiting.
 */
#ifndef _PD_HISTORY_H
#define _PD_HISTORY_H

#include "loss_history.h"
#include "timeline.h"

/* For a depth of 1, whatever the number of sources, with a worker's recorder. */
#define PD_HISTORY_SIZE (16U << 20)

/* A stream is a source's number, or one of these. */
enum {
	PD_STREAM_LOST = PD_MAX_SOURCES,
	PD_STREAM_ELSEWHERE,
	PD_STREAMS
};

struct pd_history {
	struct pd_history_params params;
	struct pd_timeline timeline;
	struct pd_stream sources[PD_MAX_SOURCES];
	struct pd_loss_history losses;
	void *mem, *loss_mem;
};

/* Positions are netlink's values. */
enum pd_part {
	PD_PART_STEP,
	PD_PART_LOSS_STEP,
	PD_PART_CAUSE_ROW,
	PD_PART_SLOWEST,
	PD_PART_SUMMARY,
	PD_PARTS
};

/* Times that a reader gives and gets are the records' plus @wall. */
struct pd_history_query {
	u64 wall;
	u64 now; /* or the end; on the records' clock */
	u64 from, to; /* both included */
	u32 parts, tiers, streams, groupings; /* masks */
};

/* What a reader needs in order to make sense of the periods. */
struct pd_history_reach {
	u64 from, until; /* what was observed, without @until */
	u64 phase; /* days begin this long after midnight UTC */
	u64 oldest[PD_PARTS]
		  [PD_TIERS]; /* U64_MAX for a tier that is not kept */
};

struct pd_history_item {
	enum pd_part part;
	enum pd_tier tier;
	u64 start;
	u32 stream; /* these two are for summaries */
	enum pd_grouping by;
	union {
		void *data;
		struct pd_step *step;
		struct pd_loss_step *loss;
		struct pd_cause_row *row;
		struct pd_slow_list *slowest;
		struct pd_summary *summary;
	};
};

/* Set the query and item.data, and zero the rest. */
struct pd_history_reader {
	struct pd_history_query query;
	struct pd_history_item item;
	size_t size; /* of the item's data */
	u32 table;
	u64 at;
};

/* It keeps as many groups as fit, whatever @params->groups is. */
struct pd_history *pd_history_create(const struct pd_history_params *params);
void pd_history_destroy(struct pd_history *history);

/* For a caller that will add all losses anew. False without memory. */
bool pd_history_forget_losses(struct pd_history *history);

/* NULL for a source that is not there. */
struct pd_stream *pd_history_stream(struct pd_history *history, u32 stream);

/* The room that item.data needs. */
size_t pd_history_item_size(const struct pd_history *history);

/* Fills all but from and until. Needs the lock of PD_STREAM_LOST. */
void pd_history_reach(struct pd_history *history,
		      const struct pd_history_query *query,
		      struct pd_history_reach *reach);

/*
 * Reading goes by pairs of calls. The first returns false at the end, and else
 * leaves in item.stream the stream whose writer the second must exclude. That
 * copies at most one period, and returns true if it has.
 */
bool pd_history_seek(struct pd_history *history,
		     struct pd_history_reader *reader);
bool pd_history_read(struct pd_history *history,
		     struct pd_history_reader *reader);

#endif
