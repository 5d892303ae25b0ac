// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "report/timeline.h"

#define USUAL_STEPS 60
#define GRAPH_COLUMNS 40
#define BAR_COLUMNS 8
#define KIND_COLUMNS 14

u64 timeline_usual_step(u64 length)
{
	static const u32 seconds[] = { 1,    2,	   5,	  10,	 15,   30,
				       60,   120,  300,	  600,	 900,  1800,
				       3600, 7200, 10800, 21600, 43200 };
	u64 least = length / USUAL_STEPS, day = pd_tier_ns(PD_TIER_DAY);

	for (size_t i = 0; i < ARRAY_SIZE(seconds); i++)
		if (least <= seconds[i] * (u64)NSEC_PER_SEC)
			return seconds[i] * (u64)NSEC_PER_SEC;
	return DIV_ROUND_UP(least, day) * day;
}

/* The first boundary from @time on. Where nothing is known, any second is one. */
static u64 boundary(const struct history *history, u64 time)
{
	struct pd_span before = { PD_SPAN_TIME, 0, time - 1 };
	enum pd_tier tier = PD_TIER_SECOND;

	if (history_clip(history, &before) > 0)
		tier = history_tier(history, PD_PART_STEP, time - 1, time - 1);
	return history_floor(history, time - 1, tier) + pd_tier_ns(tier);
}

static struct report_step *step_at(const struct report *report, u64 time)
{
	size_t low = 0, high = report->num_steps - 1;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (report->steps[middle].span.to < time)
			low = middle + 1;
		else
			high = middle;
	}
	return &report->steps[low];
}

static void finish_step(struct report_step *step)
{
	const struct totals *totals = &step->totals;
	struct pd_delays delays = totals->step.delays[0];

	pd_delays_add(&delays, &totals->step.delays[1]);
	step->delays = report_delays(&delays);
	step->packets = pd_step_matched(&totals->step) + totals->loss.lost +
			totals->loss.elsewhere;
}

void timeline_make(struct report *report, const struct pd_span *span, u64 step,
		   bool round)
{
	const struct history *history = report->history;
	struct pd_span whole = *span;
	u64 from, next;

	history_align(history, PD_PART_STEP, &whole);
	next = whole.from;
	if (round)
		next -= min(next,
			    (next + step - history->reach.phase % step) % step);
	for (from = whole.from; from <= whole.to;) {
		struct report_step *at =
			APPEND(report->steps, report->num_steps);
		struct pd_span known;

		next += (from - next) / step * step + step;
		at->span = (struct pd_span){ PD_SPAN_TIME, from,
					     min(boundary(history, next) - 1,
						 whole.to) };
		known = at->span;
		at->observed = history_clip(history, &known);
		from = at->span.to + 1;
	}
	for (size_t i = 0; i < history->len; i++) {
		const struct pd_history_item *item = &history->items[i];

		totals_add(&step_at(report,
				    max(item->start, history->reach.from))
				    ->totals,
			   history, item, &whole);
	}
	for (size_t i = 0; i < report->num_steps; i++)
		finish_step(&report->steps[i]);
}

static u64 bytes_of(const struct totals *totals)
{
	return max_t(s64, totals->step.bytes + totals->loss.bytes, 0);
}

static u64 blind_of(const struct totals *totals)
{
	return totals_count(totals, PD_CNT_UNVERIFIED) +
	       totals_count(totals, PD_CNT_OVERFLOW);
}

static void put_step(json_t *object, const struct report_step *step)
{
	const struct totals *totals = &step->totals;
	const struct {
		const char *key;
		u64 value;
	} figures[] = {
		{ "packets", step->packets },
		{ "bytes", bytes_of(totals) },
		{ "lost", totals->loss.lost },
		{ "lost_bytes", totals->loss.lost_bytes },
		{ "lost_weight", totals->loss.weight },
		{ "elsewhere", totals->loss.elsewhere },
		{ "unverified", blind_of(totals) },
		{ "skipped", totals_count(totals, PD_CNT_SKIPPED) },
	};
	bool known = step->observed > 0;
	json_t *kinds;

	json_put_text(object, "from", format_time(step->span.from).s);
	json_put_text(object, "to", format_time(step->span.to).s);
	json_put(object, "observed", json_real(step->observed));
	for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
		json_put_known(object, figures[i].key, known, figures[i].value);
	kinds = json_put(object, "kinds", known ? json_object() : json_null());
	for (u32 kind = 0; known && kind < PD_NUM_KINDS; kind++)
		if (totals->loss.kinds[kind])
			json_put_u64(kinds, pd_kind_name(kind),
				     totals->loss.kinds[kind]);
	json_put(object, "delay_ns",
		 known ? json_delays(&step->delays) : json_null());
}

void timeline_json(json_t *array, const struct report *report)
{
	for (size_t i = 0; i < report->num_steps; i++)
		put_step(json_push_object(array), &report->steps[i]);
}

/* The commonest kind, and whether there were others. */
static struct word format_kinds(const struct pd_loss_step *loss)
{
	u32 most = 0;

	for (u32 kind = 0; kind < PD_NUM_KINDS; kind++)
		if (loss->kinds[kind] > loss->kinds[most])
			most = kind;
	if (!loss->lost)
		return (struct word){};
	return format_word("%.*s%s", KIND_COLUMNS + 1, pd_kind_name(most),
			   loss->kinds[most] < loss->lost ? "+" : "");
}

static struct word format_delay(const struct report_step *step, u64 delay)
{
	return step->delays.count ? format_duration(delay) : format_word("-");
}

static void step_row(struct page *page, const struct report_step *step,
		     u64 most)
{
	const struct totals *totals = &step->totals;
	struct spark bar = spark_bar(totals->loss.lost, most, BAR_COLUMNS);
	bool doubt = blind_of(totals) || totals_count(totals, PD_CNT_SKIPPED);

	page_line(page, "  %s%c %8s %7s %8s %8s %7s%c%s%*s %s",
		  format_clock(step->span.from, 0).s,
		  step->observed < 1 ? '*' : ' ',
		  format_count(step->packets, 8).s,
		  format_count(bytes_of(totals), 6).s,
		  format_delay(step, step->delays.p50).s,
		  format_delay(step, step->delays.p99).s,
		  format_count(totals->loss.lost, 7).s, doubt ? '?' : ' ',
		  bar.s, BAR_COLUMNS - (int)mbstowcs(NULL, bar.s, 0), "",
		  format_kinds(&totals->loss).s);
}

static void put_legend(struct page *page, const struct report *report)
{
	bool partial = false, doubt = false;

	for (size_t i = 0; i < report->num_steps; i++) {
		const struct report_step *step = &report->steps[i];

		partial |= step->observed > 0 && step->observed < 1;
		doubt |= blind_of(&step->totals) ||
			 totals_count(&step->totals, PD_CNT_SKIPPED);
	}
	if (partial)
		page_line(page, "* Only part of the step was observed.");
	if (doubt)
		page_line(
			page,
			"? Some packets were unverified or not sampled, so more may have been lost.");
	for (size_t i = 0; i < report->num_notes; i++) {
		char *note = escape_terminal(report->notes[i]);

		page_wrap(page, NULL, "%s", note);
		free(note);
	}
}

void timeline_text(FILE *out, const struct report *report)
{
	const struct report_step *steps = report->steps;
	struct word day = {};
	struct page page = {};
	u64 most = 0;

	for (size_t i = 0; i < report->num_steps; i++)
		most = max(most, steps[i].totals.loss.lost);
	page_line(&page, "  %-9s %8s %7s %8s %8s %7s %*s %s", "from", "packets",
		  "bytes", "p50", "p99", "lost", BAR_COLUMNS, "", "why");
	for (size_t i = 0; i < report->num_steps; i++) {
		struct word today = format_day(steps[i].span.from);
		size_t first = i;

		if (strcmp(day.s, today.s))
			page_line(&page, "%s", today.s);
		day = today;
		if (steps[i].observed > 0) {
			step_row(&page, &steps[i], most);
			continue;
		}
		while (i + 1 < report->num_steps && steps[i + 1].observed <= 0)
			i++;
		page_line(&page, "  %s  unknown: not observed for %s",
			  format_clock(steps[first].span.from, 0).s,
			  format_duration(steps[i].span.to + 1 -
					  steps[first].span.from)
				  .s);
	}
	put_legend(&page, report);
	page_print(&page, out);
	page_free(&page);
}

void section_when(struct page *page, const struct summary *summary)
{
	const struct report *report = summary->report;
	size_t len = report->num_steps;
	size_t each = DIV_ROUND_UP(len, GRAPH_COLUMNS); /* steps in a column */
	u64 lost[GRAPH_COLUMNS] = {};

	if (!summary->when.last)
		return;
	page_wrap(page, "loss", "%s, %s bytes",
		  format_dates(summary->when.first, summary->when.last).s,
		  format_count(pd_tally_lost_bytes(report->tally), 6).s);
	if (len < 3 || page->len >= page->room)
		return;
	for (size_t i = 0; i < len; i++)
		lost[i / each] += report->steps[i].totals.loss.lost;
	page_line(page, "%*s%s |%s| %s", PAGE_INDENT, "",
		  format_clock(report->steps->span.from, 0).s,
		  spark_line(lost, DIV_ROUND_UP(len, each)).s,
		  format_clock(report->steps[len - 1].span.to + 1, 0).s);
}
