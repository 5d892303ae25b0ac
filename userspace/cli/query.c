// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/query.h"
#include "cli/span.h"
#include "cli/streams.h"
#include "report/format.h"
#include "report/span.h"
#include "report/summary.h"

#define TEXT_FLOWS 18
#define STEP_FLOWS 10
#define MOST_FLOWS PD_LOG_SIZE

struct query {
	const struct options *options;
	struct streams streams;
	struct answer answer;
};

static void add_note(struct query *query, char *note)
{
	if (note)
		*APPEND(query->answer.notes, query->answer.num_notes) = note;
}

static int choose_streams(struct query *query, u32 sources)
{
	const struct options *options = query->options;
	const char *of = options->of;
	u32 all = BIT(sources) - 1;
	u32 *mask = &query->answer.streams;

	if (!of && command_bit(options->command) == CMD_TOP)
		*mask = BIT(0);
	else if (!of)
		*mask = all | (sources > 1 ? BIT(STREAM_UNMATCHED) : 0);
	else if (of[0] >= 'A' && of[0] < report_label(sources) && !of[1])
		*mask = BIT(of[0] - 'A');
	else if (strcmp(of, "unmatched"))
		return fail("bad --of '%.100s': give one of %s or unmatched",
			    of, format_labels(all).s);
	else if (sources == 1)
		return fail(
			"--of unmatched needs two sources; give -r once for each");
	else
		*mask = BIT(STREAM_UNMATCHED);
	return 0;
}

static int choose_span(const struct query *query, struct pd_span *span)
{
	const struct options *options = query->options;

	*span = options->recent;
	if (!options_have_times(options) && !options->step)
		return 0;
	return span_choose(options, query->streams.start, query->streams.now,
			   span);
}

static int recall(struct query *query, const struct pd_span *span)
{
	struct pd_history_query wanted = {
		.parts = BIT(PD_PART_STEP) | BIT(PD_PART_SUMMARY),
		.tiers = span->kind == PD_SPAN_ALL ? BIT(PD_TIER_ALL) :
						     BIT(PD_TIER_ALL) - 1,
		.groupings = grouping_needs(&query->options->by),
	};

	pd_for_each_source(stream, query->answer.streams)
		wanted.streams |= streams_mask(stream);
	return span->kind == PD_SPAN_RECENT ?
		       0 :
		       streams_recall(&query->streams, span, &wanted);
}

/* An older module has no history, but its report says when it started. */
static void observe(struct query *query, struct slice *slice, bool note)
{
	const struct report *report = query->streams.report;
	struct history *history = report->history ?: history_create();
	struct pd_span known = slice->span;

	if (!report->history) {
		history->reach.from = report->started_ns;
		history->reach.until = query->streams.now + 1;
	}
	slice->observed =
		known.kind == PD_SPAN_TIME ? history_clip(history, &known) : 1;
	if (note && slice->observed < 1)
		add_note(query,
			 span_describe(slice->observed, &known, history));
	if (!report->history)
		history_destroy(history);
}

/* Each instant is in one step. The last one may be short, and has the end. */
static int cut_slices(struct query *query, const struct pd_span *span)
{
	u64 step, steps = 0;
	struct slice *slices;
	char *note;

	if (span_step(query->options, span, &step, &note))
		return -1;
	add_note(query, note);
	if (step)
		steps = max_t(u64, DIV_ROUND_UP(span->to - span->from, step),
			      1);
	slices = xcalloc(steps + 1, sizeof(*slices));
	for (u64 i = 0; i <= steps; i++) {
		slices[i].span = *span;
		if (i)
			slices[i].span.from += (i - 1) * step;
		if (i && i < steps)
			slices[i].span.to = span->from + i * step - 1;
		observe(query, &slices[i], !i);
	}
	query->answer.slices = slices;
	query->answer.num_slices = steps + 1;
	return 0;
}

static struct word format_age(const struct streams *streams, u64 time)
{
	return format_duration(streams->now - min(time, streams->now));
}

/* Tell of the sketch that has the shortest memory. */
static int refuse_too_old(const struct query *query)
{
	const struct streams *streams = &query->streams;
	const struct pd_reach *reach = streams->reach;
	u32 worst = __ffs(query->answer.streams);

	fail_clear();
	if (worst == STREAM_UNMATCHED)
		return fail(
			"the span is older than the log of unmatched packets, which reaches back %zu packets, %s, whatever --window is; shorten the span, or give none for the totals",
			streams->losses.len,
			format_age(streams, streams->losses.forgotten).s);
	for (u32 i = 0; i < streams->report->sources && query->answer.flow; i++)
		if (!reach[i].complete &&
		    (reach[worst].complete ||
		     reach[i].oldest > reach[worst].oldest))
			worst = i;
	return fail(
		"the span is older than the sketch of %c, which reaches back %llu packets, %s, to %s; shorten the span, or raise --window when starting the monitor",
		report_label(worst), reach[worst].packets,
		format_age(streams, reach[worst].oldest).s,
		format_time(reach[worst].oldest).s);
}

static int read_losses(struct query *query, const struct pd_span *span)
{
	struct streams *streams = &query->streams;

	if (!(query->answer.streams & BIT(STREAM_UNMATCHED)))
		return 0;
	if (streams_read_losses(streams, span))
		return -1;
	if (summary_sources(streams->report, PD_CNT_PENDING))
		add_note(
			query,
			xstrdup("Packets that still await a verdict are not in unmatched yet."));
	if (!losses_reach(&streams->losses, span) &&
	    (span->kind != PD_SPAN_TIME || !streams->report->history))
		query->answer.estimated |= BIT(STREAM_UNMATCHED);
	return 0;
}

/*
 * Only the packets that got as far as a worker were counted. The timeline may
 * have put the others a second early or late.
 */
static u64 uncounted(const struct query *query, u32 stream,
		     const struct pd_span *span)
{
	const struct report *report = query->streams.report;
	bool timed = span->kind == PD_SPAN_TIME && report->history;
	struct totals totals;
	u64 sum = 0;

	if (timed)
		history_total(
			report->history,
			&(struct pd_span){ PD_SPAN_TIME,
					   span->from - min_t(u64, span->from,
							      NSEC_PER_SEC),
					   span->to + NSEC_PER_SEC },
			&totals);
	for (u32 i = 0; i < report->sources; i++) {
		const u64 *count = timed ? totals.step.count[i] :
					   report->tally->count[i];

		if (stream == i || stream == STREAM_UNMATCHED)
			sum += count[PD_CNT_SKIPPED] + count[PD_CNT_OVERFLOW];
	}
	return sum;
}

/* Allow for the @more packets that @stream's count in @span could not include. */
static void widen(struct query *query, u32 stream, const struct pd_span *span,
		  u64 more, struct pd_count *count)
{
	if (!more)
		return;
	query->answer.estimated |= BIT(stream);

	/* This span is of the packets that were counted, so it has no more. */
	if (span->kind == PD_SPAN_RECENT)
		return;
	count->high += more;
	count->estimate =
		min(count->estimate * query->streams.report->config.sample,
		    count->high);
}

static u32 top_capacity(const struct options *options, bool step)
{
	if (step)
		return min_t(u64, options->limit ?: STEP_FLOWS, STEP_FLOWS);
	if (options->limit)
		return min_t(u64, options->limit, MOST_FLOWS);
	return options->json ? MOST_FLOWS : TEXT_FLOWS;
}

static void set_top(struct query *query, u32 stream, struct slice *slice,
		    struct ranking *ranking)
{
	u64 more = uncounted(query, stream, &slice->span);
	struct pd_count unlisted = { .high = ranking->floor };
	struct pd_top *top = &slice->top;

	ranking_sort(ranking);
	top->len = min_t(size_t, ranking->len,
			 top_capacity(query->options,
				      slice != query->answer.slices));
	top->items = xcalloc(top->len, sizeof(*top->items));
	for (size_t i = 0; i < ranking->len; i++) {
		struct rank *rank = &ranking->ranks[i];

		if (i >= top->len) {
			unlisted.high = max(unlisted.high, rank->count.high);
			continue;
		}
		widen(query, stream, &slice->span, more, &rank->count);
		top->items[i] = (struct pd_top_item){ rank->key, rank->count };
	}
	top->packets = ranking->packets;
	widen(query, stream, &slice->span, more, &top->packets);
	widen(query, stream, &slice->span, more, &unlisted);
	top->floor = unlisted.high;
}

static int fill_top(struct query *query)
{
	u32 stream = __ffs(query->answer.streams);
	int err = 0;

	if (options_given(query->options, "--by"))
		query->answer.grouping = &query->options->by;
	for (size_t i = 0; i < query->answer.num_slices && !err; i++) {
		struct slice *slice = &query->answer.slices[i];
		struct ranking ranking = { query->options->by };

		if (slice->observed <= 0)
			continue;
		err = streams_rank(&query->streams, stream, &slice->span,
				   top_capacity(query->options, i), &ranking);
		set_top(query, stream, slice, &ranking);
		free(ranking.ranks);
	}
	return err;
}

static int fill_freq(struct query *query)
{
	struct answer *answer = &query->answer;
	int err;

	answer->flow = &query->options->flow;
	err = streams_freq(&query->streams, answer->streams, answer->flow,
			   answer->slices, answer->num_slices);
	for (size_t i = 0; i < answer->num_slices && !err; i++) {
		struct slice *slice = &answer->slices[i];

		pd_for_each_source(stream, answer->streams)
			widen(query, stream, &slice->span,
			      uncounted(query, stream, &slice->span),
			      &slice->counts[stream]);
	}
	return err;
}

static int answer(struct query *query)
{
	struct pd_span span;
	int err;

	query->answer.report = query->streams.report;
	if (choose_streams(query, query->streams.report->sources) ||
	    choose_span(query, &span) || recall(query, &span) ||
	    cut_slices(query, &span) || read_losses(query, &span))
		return -1;
	err = command_bit(query->options->command) == CMD_TOP ?
		      fill_top(query) :
		      fill_freq(query);
	if (err)
		return err == -ERANGE ? refuse_too_old(query) : err;
	if (query->options->json)
		answer_json(stdout, &query->answer);
	else
		answer_text(stdout, &query->answer);
	return 0;
}

int run_query(const struct options *options, struct live *live)
{
	struct query query = { .options = options };
	int err;

	if (command_bit(options->command) == CMD_FREQ &&
	    !options_given(options, "--flow"))
		return fail(
			"freq needs --flow; add one, as in --flow 'udp 192.0.2.2:4000 > 198.51.100.2:53'");
	if (span_check(options) ||
	    (options->num_files && choose_streams(&query, options->num_files)))
		return -1;
	err = streams_open(&query.streams, options, live);
	if (!err)
		err = answer(&query);
	for (size_t i = 0; i < query.answer.num_slices; i++)
		free(query.answer.slices[i].top.items);
	free(query.answer.slices);
	for (size_t i = 0; i < query.answer.num_notes; i++)
		free(query.answer.notes[i]);
	free(query.answer.notes);
	streams_close(&query.streams);
	return err;
}
