// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "report/span.h"

static struct report_cause *cause_of(struct report *report, u32 id)
{
	const struct report_cause *known = history_cause(report->history, id);
	struct report_cause *cause;

	for (size_t i = 0; i < report->num_causes; i++)
		if (report->causes[i].id == id)
			return &report->causes[i];
	cause = APPEND(report->causes, report->num_causes);
	*cause = known ? *known : (struct report_cause){ "unknown" };
	cause->id = id;
	cause->count = 0;
	cause->when = (struct pd_period){};
	return cause;
}

static void add_row(struct report *report, const struct pd_cause_row *row)
{
	struct pd_tally *tally = report->tally;
	u32 all = BIT(tally->sources) - 1;
	bool lost = row->missing & ~row->elsewhere;
	struct report_cause *cause;
	u64 *count;

	if (row->source >= tally->sources)
		return;
	count = tally->count[row->source];
	count[PD_CNT_UNMATCHED] += row->count;
	count[PD_CNT_ELSEWHERE] += lost ? 0 : row->count;
	pd_for_each_source(s, row->missing & all) {
		struct pd_pair *pair = pd_tally_pair(tally, row->source, s);

		pair->missing += row->count;
		pair->elsewhere += row->elsewhere & BIT(s) ? row->count : 0;
	}
	if (!row->last)
		return;
	tally->seen_by[all & ~row->missing] += row->count;
	tally->elsewhere += lost ? 0 : row->count;
	cause = cause_of(report, row->cause);
	cause->count += row->count;
	if (lost) {
		count[PD_CNT_LOST_BYTES] += row->bytes;
		report_widen(&cause->when, &row->when);
	}
}

/* Totals and kinds outlast the rows. Such packets are put down to A. */
static void add_forgotten(struct report *report,
			  const struct pd_loss_step *loss)
{
	u64 kinds[PD_NUM_KINDS], forgotten = 0;
	u64 bytes = pd_tally_lost_bytes(report->tally);

	memcpy(kinds, loss->kinds, sizeof(kinds));
	kinds[PD_KIND_ELSEWHERE] =
		loss->elsewhere -
		min(loss->elsewhere, report->tally->elsewhere);
	for (size_t i = 0; i < report->num_causes; i++) {
		const struct report_cause *cause = &report->causes[i];

		if (cause->when.last)
			kinds[cause->kind] -=
				min(kinds[cause->kind], cause->count);
	}
	for (u32 kind = 0; kind < PD_NUM_KINDS; kind++) {
		u8 others = BIT(report->sources) - 2;
		struct pd_cause_row row = {
			.cause = U32_MAX / 2 + kind,
			.missing = others,
			.elsewhere = kind == PD_KIND_ELSEWHERE ? others : 0,
			.last = true,
			.count = kinds[kind],
		};
		struct report_cause *cause;

		if (!row.count)
			continue;
		add_row(report, &row);
		cause = cause_of(report, row.cause);
		cause->kind = kind;
		snprintf(cause->name, sizeof(cause->name), "%s",
			 pd_kind_name(kind));
		forgotten += row.count;
	}
	report->tally->count[0][PD_CNT_LOST_BYTES] +=
		loss->lost_bytes - min(bytes, loss->lost_bytes);
	if (forgotten)
		report_note(
			report,
			"Of %llu packets only the kind is remembered, and not the cause, the time or the source.",
			forgotten);
}

/* Spread each coarse bucket evenly over the fine ones that it may have had. */
static void set_delays(struct pd_pair *pair, const struct pd_delays *delays)
{
	for (u32 i = 0; delays->count && i < PD_COARSE_BUCKETS; i++) {
		u64 count = (u64)delays->buckets[i] << delays->scale;
		u32 at = pd_delay_bucket(max(pd_coarse_floor(i), delays->min));
		u32 last = pd_delay_bucket(
			min(pd_coarse_floor(i + 1) - 1, delays->max));

		pair->count += count;
		for (; at <= last; at++) {
			pair->buckets[at] += count / (last - at + 1);
			count -= count / (last - at + 1);
		}
	}
	pair->min = delays->min;
	pair->max = delays->max;
}

static u64 share_of(u64 total, u64 part, u64 whole)
{
	return whole ? (u64)((double)total * (double)part / (double)whole +
			     0.5) :
		       0;
}

static void set_counters(struct report *report, const struct totals *totals,
			 const u64 *pending)
{
	const struct pd_loss_step *loss = &totals->loss;
	struct pd_tally *tally = report->tally;
	u32 last = report->sources - 1;

	for (u32 s = 0; s <= last; s++) {
		const u64 *from = totals->step.count[s];
		u64 *count = tally->count[s];
		u64 lost = count[PD_CNT_UNMATCHED] - count[PD_CNT_ELSEWHERE];

		for (u32 i = PD_FIRST_VERDICT; i <= PD_LAST_VERDICT; i++) {
			if (i != PD_CNT_UNMATCHED)
				count[i] = i == PD_CNT_PENDING ? pending[s] :
								 from[i];
			count[PD_CNT_SEEN] += count[i];
		}
		count[PD_CNT_BYTES] = from[PD_STEP_BYTES];
		count[PD_CNT_LOST_WEIGHT] =
			share_of(loss->weight, lost, loss->lost);
		count[PD_CNT_LOST_VARIANCE] =
			share_of(loss->variance, lost, loss->lost);
		count[PD_CNT_BLIND_WEIGHT] =
			from[PD_CNT_UNVERIFIED] * report->config.sample;
		count[PD_CNT_OVERFLOW_WEIGHT] =
			from[PD_CNT_OVERFLOW] * report->config.sample;
	}
	tally->count[0][PD_CNT_REVOKED] = totals->step.revoked;
	pd_tally_balance(tally);
	if (!last)
		return;
	set_delays(pd_tally_pair(tally, 0, last), &totals->step.delays[0]);
	set_delays(pd_tally_pair(tally, last, 0), &totals->step.delays[1]);
}

char *span_describe(double observed, const struct pd_span *known,
		    const struct history *history)
{
	struct pd_span all = { PD_SPAN_TIME, 0, U64_MAX };
	const char *gaps = history->num_gaps ? ", but for gaps between files" :
					       "";

	if (observed > 0)
		return xasprintf(
			"Only %s of the span was observed, %s%s; the rest is unknown.",
			format_percent(observed).s,
			format_dates(known->from, known->to).s, gaps);
	history_clip(history, &all);
	return xasprintf("The span was not observed. What is known is %s%s.",
			 format_dates(all.from, all.to).s, gaps);
}

static void clear(struct report *report)
{
	memset(report->tally, 0, pd_tally_size(report->sources));
	report->tally->sources = report->sources;
	report->num_flows = report->num_causes = 0;
	report->num_detours = report->num_counters = 0;
}

void span_narrow(struct report *report, const struct pd_span *span)
{
	const struct history *history = report->history;
	u64 pending[PD_MAX_SOURCES] = {};
	struct pd_span known = *span;
	struct totals totals;

	report->observed = history_clip(history, &known);
	report->span = *span;
	if (report->observed < 1) {
		char *note = span_describe(report->observed, &known, history);

		report_note(report, "%s", note);
		free(note);
	}
	if (report->observed > 0) {
		report->span = known;
		history_align(history, PD_PART_CAUSE_ROW, &report->span);
		known = report->span;
		history_clip(history, &known);
	}
	report->started_ns = known.from;
	report->duration_ns = known.to - known.from + 1;
	for (u32 s = 0; s < report->sources; s++)
		if (known.to + report->config.max_delay + 1 >=
		    history->reach.until)
			pending[s] = report->tally->count[s][PD_CNT_PENDING];
	clear(report);
	if (report_is_unknown(report))
		return;

	history_total(history, &report->span, &totals);
	for (size_t i = 0; i < history->len; i++)
		if (history_uses(history, &history->items[i], PD_PART_CAUSE_ROW,
				 &report->span))
			add_row(report, history->items[i].row);
	if (known.from < history->reach.oldest[PD_PART_CAUSE_ROW][PD_TIER_HOUR])
		add_forgotten(report, &totals.loss);
	set_counters(report, &totals, pending);
}

void span_add_flows(struct report *report, const struct ranking *lost,
		    const struct ranking *seen)
{
	for (size_t i = 0; i < lost->len; i++) {
		const struct rank *rank = &lost->ranks[i];
		const struct pd_loss_facts *facts = &rank->facts;
		const struct report_cause *cause =
			history_cause(report->history, facts->cause);
		struct report_flow *flow;

		if (!rank->count.estimate || facts->source >= report->sources)
			continue;
		flow = APPEND(report->flows, report->num_flows);
		*flow = (struct report_flow){
			.flow = rank->key,
			.seen = ranking_count(&seen[facts->source], &rank->key),
			.interfaces = facts->interfaces,
			.unmatched = rank->count.estimate,
			.lost = rank->count.estimate,
			.last = rank->count.low,
			.lost_bytes = facts->bytes,
			.when = facts->when,
			.source = facts->source,
			.mixed = facts->mixed,
			.inexact = rank->count.low != rank->count.high,
			.guessed = rank->count.low != rank->count.estimate,
		};
		snprintf(flow->cause, sizeof(flow->cause), "%s",
			 cause ? cause->name : "unknown");
	}
}
