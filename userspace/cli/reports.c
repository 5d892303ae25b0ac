// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "cli/monitor.h"
#include "cli/output.h"
#include "cli/reports.h"
#include "cli/span.h"
#include "cli/streams.h"
#include "live/explain.h"
#include "live/loss.h"
#include "report/span.h"
#include "report/timeline.h"

static int need_history(const struct streams *streams)
{
	if (streams->report->history)
		return 0;
	return fail(
		"the loaded module is too old to keep a history; upgrade it, and run 'modprobe -r pktdiff'");
}

static bool is_exact(const struct ranking *ranking)
{
	for (size_t i = 0; i < ranking->len; i++)
		if (ranking->ranks[i].count.low != ranking->ranks[i].count.high)
			return false;
	return !ranking->floor;
}

/* The log is exact while it lasts, but has no interfaces. */
static int rank_lost(struct streams *streams, struct ranking *lost)
{
	const struct report *report = streams->report;
	struct ranking logged = {};

	ranking_of_history(lost, report->history, BIT(PD_STREAM_LOST),
			   &report->span);
	if (is_exact(lost))
		return 0;
	if (streams_read_losses(streams, &report->span))
		return -1;
	if (!losses_reach(&streams->losses, &report->span))
		return 0;
	losses_rank_lost(&streams->losses, &report->span, &logged);
	for (size_t i = 0; i < logged.len; i++) {
		const struct rank *rank =
			ranking_find(lost, &logged.ranks[i].key);

		if (rank)
			logged.ranks[i].facts.interfaces =
				rank->facts.interfaces;
	}
	free(lost->ranks);
	*lost = logged;
	return 0;
}

static int add_flows(struct streams *streams)
{
	struct ranking lost = {}, seen[PD_MAX_SOURCES] = {};
	struct report *report = streams->report;
	int err = rank_lost(streams, &lost);

	for (u32 s = 0; !err && lost.len && s < report->sources; s++)
		err = streams_rank(streams, s, &report->span, PD_LOG_SIZE,
				   &seen[s]);
	if (!err)
		span_add_flows(report, &lost, seen);
	for (u32 s = 0; s < report->sources; s++)
		free(seen[s].ranks);
	free(lost.ranks);
	return err;
}

static int list_packets(struct streams *streams)
{
	struct report *report = streams->report;
	struct live_cursor cursor = { streams->mon.log_first, report_add_packet,
				      report };
	u64 listed = 0, unmatched = 0;

	if (streams->live && live_log(streams->live, report->name, &cursor))
		return -1;
	for (size_t i = 0; i < report->num_packets; i++) {
		struct report_packet *packet = &report->packets[i];

		if (packet->time >= report->span.from &&
		    packet->time <= report->span.to)
			report->packets[listed++] = *packet;
		else
			free(packet->rule);
	}
	report->num_packets = listed;
	for (u32 s = 0; s < report->sources; s++)
		unmatched += report->tally->count[s][PD_CNT_UNMATCHED];
	report->unlisted = unmatched - min(unmatched, listed);
	return 0;
}

static int narrow(struct streams *streams, const struct pd_span *span,
		  bool list)
{
	struct pd_history_query query = {
		.parts = U32_MAX,
		.tiers = BIT(PD_TIER_ALL) - 1,
		.streams = BIT(PD_STREAM_ELSEWHERE) - 1,
		.groupings = U32_MAX,
	};
	struct report *report = streams->report;

	if (streams_recall(streams, span, &query) || need_history(streams))
		return -1;
	span_narrow(report, span);
	if (!report_is_unknown(report) &&
	    (add_flows(streams) || (list && list_packets(streams))))
		return -1;
	if (streams->live)
		live_explain(streams->live, &streams->mon);
	return 0;
}

static int show_span(const struct options *options, struct streams *streams)
{
	struct pd_span span;

	if (span_choose(options, streams->start, streams->now, &span) ||
	    narrow(streams, &span, options->list))
		return -1;
	return output_report(options, streams->report);
}

struct report *report_of_last(struct live *live, const char *name, u64 last,
			      bool list)
{
	struct report *report = NULL;
	struct streams streams;

	if (!streams_open_monitor(&streams, live, name) &&
	    !narrow(&streams,
		    &(struct pd_span){ PD_SPAN_TIME, streams.now - last,
				       streams.now },
		    list))
		swap(report, streams.report);
	streams_close(&streams);
	return report;
}

static int with_streams(const struct options *options, struct live *live,
			int (*answer)(const struct options *options,
				      struct streams *streams))
{
	struct streams streams = {};
	int status = span_check(options) ?:
					   streams_open(&streams, options, live);

	if (!status)
		status = answer(options, &streams);
	streams_close(&streams);
	return status;
}

int run_diff(const struct options *options, struct live *live)
{
	struct report *report = NULL;
	int status;

	if (options_have_times(options))
		return with_streams(options, live, show_span);
	status = files_compare(options, &report, NULL);
	if (!status)
		status = output_report(options, report);
	report_destroy(report);
	return status;
}

int run_show(const struct options *options, struct live *live)
{
	if (options_have_times(options))
		return with_streams(options, live, show_span);
	return monitor_show(options, live);
}

static void note_long_steps(struct report *report, u64 step)
{
	for (size_t i = report->num_steps; i--;) {
		const struct pd_span *span = &report->steps[i].span;

		if (span->to - span->from < step)
			continue;
		report_note(report,
			    "Up to %s only longer steps are remembered.",
			    format_dates(span->to + 1, span->to + 1).s);
		return;
	}
}

static void print_timeline(const struct options *options,
			   const struct report *report)
{
	json_t *document, *notes;

	if (!options->json) {
		timeline_text(stdout, report);
		return;
	}
	document = json_object();
	timeline_json(json_put_array(document, "timeline"), report);
	notes = json_put_array(document, "notes");
	for (size_t i = 0; i < report->num_notes; i++)
		json_push(notes, json_text(report->notes[i]));
	json_print(stdout, document, NULL);
}

static int show_timeline(const struct options *options, struct streams *streams)
{
	struct pd_history_query query = {
		.parts = BIT(PD_PART_STEP) | BIT(PD_PART_LOSS_STEP),
		.tiers = U32_MAX,
	};
	bool open = !options_given(options, "--from") &&
		    !options_given(options, "--last");
	struct report *report = streams->report;
	struct pd_span span, known;
	char *note;
	u64 step;

	if (span_choose(options, 0, streams->now, &span) ||
	    streams_recall(streams, &span, &query) || need_history(streams))
		return -1;
	known = span;
	if (open)
		span.from = history_clip(report->history, &known) > 0 ?
				    known.from :
				    span.to;
	if (span_step(options, &span, &step, &note))
		return -1;
	if (note)
		report_note(report, "%s", note);
	free(note);
	step = step ?: timeline_usual_step(span.to - span.from);
	timeline_make(report, &span, step, open || !options->step);
	note_long_steps(report, step);
	if (summary_sources(report, PD_CNT_PENDING) &&
	    !options_given(options, "--to"))
		report_note(
			report,
			"Packets that still await a verdict are in no step yet.");
	print_timeline(options, report);
	return 0;
}

int run_timeline(const struct options *options, struct live *live)
{
	return with_streams(options, live, show_timeline);
}
