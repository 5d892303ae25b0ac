/* SPDX-License-Identifier: GPL-2.0 */
/* The unmatched stream, counted exactly from the log of losses. */
#ifndef _PD_LOSSES_H
#define _PD_LOSSES_H

#include "report/report.h"

struct loss {
	struct pd_flow flow;
	u64 time;
	u32 len;
	u32 cause; /* an id in the history, if that has one of the name */
	u8 source;
	bool lost;
};

struct losses {
	struct loss *log; /* each packet once, sorted by time; to be freed */
	size_t len;

	/* Once the log has wrapped, the report's flows give the totals. */
	const struct report *report;
	bool wrapped;
	u64 forgotten; /* the latest time of a loss that has left the log */
};

/* A report_packet_fn. Call losses_sort() after the last. */
int losses_add(void *ctx, const struct report_packet *packet);
void losses_sort(struct losses *losses);

/* Does the log reach the start of @span? If not, counts have a range. */
bool losses_reach(const struct losses *losses, const struct pd_span *span);

/* As pd_sketch_freq() and pd_sketch_top(). */
void losses_freq(const struct losses *losses, const struct pd_flow *flow,
		 const struct pd_span *span, struct pd_count *count);
void losses_top(const struct losses *losses, const struct pd_span *span,
		struct pd_top *top);

/* The flows of those in @span that were lost. @ranking is zeroed. */
void losses_rank_lost(const struct losses *losses, const struct pd_span *span,
		      struct ranking *ranking);

#endif
