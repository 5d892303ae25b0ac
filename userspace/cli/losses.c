// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "cli/losses.h"
#include "report/summary.h"
#include "util/sort.h"

static u32 cause_id(const struct history *history, const char *name)
{
	for (size_t i = 0; history && i < history->num_causes; i++)
		if (!strcmp(history->causes[i].name, name))
			return history->causes[i].id;
	return PD_CAUSE_UNKNOWN;
}

int losses_add(void *ctx, const struct report_packet *packet)
{
	struct losses *losses = ctx;

	if (packet->last)
		*APPEND(losses->log, losses->len) = (struct loss){
			.flow = packet->flow,
			.time = packet->time,
			.len = packet->len,
			.cause = cause_id(losses->report->history,
					  packet->cause),
			.source = packet->source,
			.lost = packet->missing & ~packet->elsewhere,
		};
	return 0;
}

static int time_order(const void *left, const void *right)
{
	const struct loss *a = left, *b = right;

	return COMPARE(a->time, b->time);
}

void losses_sort(struct losses *losses)
{
	SORT(losses->log, losses->len, time_order);
}

bool losses_reach(const struct losses *losses, const struct pd_span *span)
{
	if (!losses->wrapped || span->kind == PD_SPAN_ALL)
		return true;
	if (span->kind == PD_SPAN_RECENT)
		return span->to <= losses->len;
	return span->from > losses->forgotten;
}

static size_t count_before(const struct losses *losses, u64 time)
{
	size_t low = 0, high = losses->len;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (losses->log[middle].time < time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* The part of the log that is in @span starts at *@first. */
static size_t find_span(const struct losses *losses, const struct pd_span *span,
			size_t *first)
{
	size_t end = losses->len;

	*first = 0;
	if (span->kind == PD_SPAN_TIME) {
		*first = count_before(losses, span->from);
		end = count_before(losses, span->to + 1);
	} else if (span->kind == PD_SPAN_RECENT) {
		*first = end - min_t(u64, span->to, end);
		end -= min_t(u64, span->from - 1, end);
	}
	return end - *first;
}

static bool from_totals(const struct losses *losses, const struct pd_span *span)
{
	return losses->wrapped && span->kind == PD_SPAN_ALL;
}

/* Packets that the table of flows, having been full, gives to no flow. */
static u64 unattributed(const struct report *report)
{
	struct summary summary = summary_make(report);
	u64 sum = 0;

	for (size_t i = 0; i < report->num_flows; i++)
		sum += report->flows[i].last;
	return summary.inexact ? summary.missing - min(sum, summary.missing) :
				 0;
}

static void flow_total(const struct report *report, const struct pd_flow *flow,
		       struct pd_count *count)
{
	u64 sum = 0;

	for (size_t i = 0; i < report->num_flows; i++)
		if (pd_flow_equal(&report->flows[i].flow, flow))
			sum += report->flows[i].last;
	*count = (struct pd_count){ sum, sum, sum + unattributed(report) };
}

void losses_freq(const struct losses *losses, const struct pd_flow *flow,
		 const struct pd_span *span, struct pd_count *count)
{
	size_t first, len = find_span(losses, span, &first);
	u64 sum = 0;

	if (from_totals(losses, span)) {
		flow_total(losses->report, flow, count);
		return;
	}
	for (size_t i = first; i < first + len; i++)
		sum += pd_flow_equal(&losses->log[i].flow, flow);
	count->high = sum;
	if (!losses_reach(losses, span))
		flow_total(losses->report, flow, count);
	count->low = count->estimate = sum;
	count->high = max(count->high, sum);
}

static int flow_order(const void *left, const void *right)
{
	const struct pd_top_item *a = left, *b = right;

	return memcmp(&a->flow, &b->flow, sizeof(a->flow));
}

static int count_order(const void *left, const void *right)
{
	const struct pd_top_item *a = left, *b = right;

	return COMPARE(b->count.low, a->count.low) ?: flow_order(a, b);
}

/* Merge @items by flow, and give @top the heaviest, each up to @slack more. */
static void rank(struct pd_top_item *items, size_t len, u64 slack,
		 struct pd_top *top)
{
	u64 total = slack;
	size_t flows = 0;

	SORT(items, len, flow_order);
	for (size_t i = 0; i < len; i++) {
		total += items[i].count.low;
		if (flows && !flow_order(&items[flows - 1], &items[i]))
			items[flows - 1].count.low += items[i].count.low;
		else if (items[i].count.low)
			items[flows++] = items[i];
	}
	SORT(items, flows, count_order);
	top->len = min_t(size_t, flows, top->capacity);
	top->floor = slack + (flows > top->len ? items[top->len].count.low : 0);
	top->packets = (struct pd_count){ total, total, total };
	for (u32 i = 0; i < top->len; i++) {
		u64 low = items[i].count.low;

		top->items[i] = items[i];
		top->items[i].count =
			(struct pd_count){ low, low, low + slack };
	}
}

void losses_top(const struct losses *losses, const struct pd_span *span,
		struct pd_top *top)
{
	const struct report *report = losses->report;
	size_t first, len = find_span(losses, span, &first);
	bool totals = from_totals(losses, span);
	struct pd_top_item *items;

	if (totals)
		len = report->num_flows;
	items = xcalloc(len, sizeof(*items));
	for (size_t i = 0; i < len; i++) {
		items[i].flow = totals ? report->flows[i].flow :
					 losses->log[first + i].flow;
		items[i].count.low = totals ? report->flows[i].last : 1;
	}
	rank(items, len, totals ? unattributed(report) : 0, top);
	free(items);
}

void losses_rank_lost(const struct losses *losses, const struct pd_span *span,
		      struct ranking *ranking)
{
	size_t first, len = find_span(losses, span, &first), lost = 0;
	struct rank *flows = xcalloc(len, sizeof(*flows));

	for (size_t i = first; i < first + len; i++) {
		const struct loss *loss = &losses->log[i];

		if (loss->lost)
			flows[lost++] = (struct rank){
				.key = loss->flow,
				.count = { 1, 1, 1 },
				.facts = { .when = { loss->time, loss->time },
					   .bytes = loss->len,
					   .source = loss->source,
					   .cause = loss->cause },
			};
	}
	ranking_of_flows(ranking, flows, lost,
			 &(struct pd_count){ lost, lost, lost });
	free(flows);
}
