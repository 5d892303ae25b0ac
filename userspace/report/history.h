/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A copy of the periods that a monitor or a comparison of files remembers, and
 * which of them make up a span. Spans here are of time, with both ends included.
 */
#ifndef _PD_REPORT_HISTORY_H
#define _PD_REPORT_HISTORY_H

#include "core/account/history.h"
#include "core/sketch/sketch.h"

struct report_cause;

struct history {
	struct pd_history_reach reach;
	struct pd_history_item *items; /* each owns its data */
	size_t len;
	struct report_cause *causes; /* by which ids are known */
	size_t num_causes;
	struct pd_period *gaps; /* in which no source was observed; disjoint */
	size_t num_gaps;
};

/* All that the timeline has of a span. */
struct totals {
	struct pd_step step;
	struct pd_loss_step loss;
};

/* It starts with no tier kept. history_destroy() takes NULL. */
struct history *history_create(void);
void history_destroy(struct history *history);

/* Returns the copy, with @size zeroed bytes for its data. */
struct pd_history_item *history_add(struct history *history,
				    const struct pd_history_item *item,
				    size_t size);

/* All of the history of files, which cover at least @first to @last. */
struct history *history_copy(struct pd_history *from, u64 first, u64 last);
void history_forget_delays(struct history *history);

/* The first instant of the period of @tier that has @time. */
u64 history_floor(const struct history *history, u64 time, enum pd_tier tier);

/* The finest tier that holds @time, for a span that begins at @from. */
enum pd_tier history_tier(const struct history *history, enum pd_part part,
			  u64 from, u64 time);

/* Is @item of @part, and one of the periods that together cover @span? */
bool history_uses(const struct history *history,
		  const struct pd_history_item *item, enum pd_part part,
		  const struct pd_span *span);

/* Cut @span to what was observed and is remembered. Returns the share left. */
double history_clip(const struct history *history, struct pd_span *span);

/* Widen @span to whole periods of @part. An end on a boundary is left out. */
void history_align(const struct history *history, enum pd_part part,
		   struct pd_span *span);

/* Add @item if it is a step or a loss step that @span uses. */
void totals_add(struct totals *totals, const struct history *history,
		const struct pd_history_item *item, const struct pd_span *span);
void history_total(const struct history *history, const struct pd_span *span,
		   struct totals *totals);

/* Of all sources together. */
u64 totals_count(const struct totals *totals, enum pd_counter verdict);

/* NULL if there is no such cause. */
const struct report_cause *history_cause(const struct history *history, u32 id);

#endif
