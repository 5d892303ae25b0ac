/* SPDX-License-Identifier: GPL-2.0 */
/* The streams that are asked about spans: a monitor's, or those of files. */
#ifndef _PD_STREAMS_H
#define _PD_STREAMS_H

#include "cli/files.h"
#include "cli/losses.h"
#include "live/monitor.h"
#include "report/counts.h"

struct streams {
	struct report *report;
	struct pd_reach reach[PD_MAX_SOURCES]; /* of the sketches */
	u64 start; /* of counting, or the first packet of the files */
	u64 now; /* or their last packet */
	struct losses losses; /* filled by streams_read_losses() */

	struct live *live; /* NULL for files */
	struct live_monitor mon; /* its report is @report */
	struct diff_streams files;
};

/* Call streams_close() either way. */
int streams_open(struct streams *streams, const struct options *options,
		 struct live *live);
int streams_open_monitor(struct streams *streams, struct live *live,
			 const char *name);
void streams_close(struct streams *streams);

/* Fetch what @query asks for of @span, unless the report has all its history. */
int streams_recall(struct streams *streams, const struct pd_span *span,
		   struct pd_history_query *query);

/* A span of time may reach back past a reset. */
int streams_read_losses(struct streams *streams, const struct pd_span *span);

/* The mask of the history's streams that together are one of ours. */
u32 streams_mask(u32 stream);

/*
 * These narrow the history by the sketches and the log, as far as they reach.
 * -ERANGE, if nothing reaches, leaves the message to the caller. The first
 * @most flows of a ranking are as well known as can be.
 */
int streams_rank(struct streams *streams, u32 stream,
		 const struct pd_span *span, u32 most, struct ranking *ranking);
int streams_freq(struct streams *streams, u32 mask, const struct pd_flow *flow,
		 struct slice *slices, size_t count);

#endif
