// SPDX-License-Identifier: GPL-2.0
#include "cli/monitor.h"
#include "cli/output.h"
#include "cli/signals.h"
#include "live/control.h"
#include "live/events.h"
#include "live/explain.h"
#include "live/history.h"
#include "live/loss.h"
#include "live/monitor.h"
#include "pcap/writer.h"
#include "report/json.h"
#include "report/text.h"

struct live_request monitor_request(const struct options *options, u32 first)
{
	return (struct live_request){
		.sources = options->operands + first,
		.num_sources = options->num_operands - first,
		.config = options->config,
		.may_shrink = !options_given(options, "--table"),
		.filter = options->filter,
		.filter_len = options->filter_len,
		.filter_text = options->filter_text,
	};
}

int monitor_read(struct live *live, const char *name, bool list,
		 struct live_monitor *mon)
{
	struct live_cursor cursor = { .fn = report_add_packet };

	if (live_get(live, name, mon) || live_flows(live, mon->report) ||
	    live_history_whole(live, mon->report))
		return -1;
	live_explain(live, mon);
	if (!list)
		return 0;
	cursor.seq = mon->log_since;
	cursor.ctx = mon->report;
	if (live_log(live, name, &cursor))
		return -1;
	mon->report->unlisted = cursor.missed;
	return 0;
}

int monitor_save(struct live *live, struct evidence *evidence,
		 struct report *report)
{
	int err = evidence_collect(evidence, live, report->name);

	if (evidence->cursor.missed)
		report_note(
			report,
			"%llu unmatched packets left the log before --write could save them.",
			evidence->cursor.missed);
	return evidence_close(evidence) ?: err;
}

int monitor_show(const struct options *options, struct live *live)
{
	struct evidence evidence = {};
	struct live_monitor mon;
	int status = -1;

	if (!monitor_read(live, options->operands[0], options->list, &mon) &&
	    !evidence_open(&evidence, options, mon.report, mon.log_since) &&
	    !monitor_save(live, &evidence, mon.report))
		status = output_report(options, mon.report);
	evidence_close(&evidence);
	report_destroy(mon.report);
	return status;
}

int run_start(const struct options *options, struct live *live)
{
	struct live_request request = monitor_request(options, 1);
	int err;

	request.name = options->operands[0];
	err = live_start(live, &request);
	if (!err && options->json && monitor_show(options, live) < 0)
		err = -1;
	return err;
}

int run_stop(const struct options *options, struct live *live)
{
	const char *name = options->operands[0];
	struct live_monitor mon;
	int status = 0;
	bool owned;

	if (live_get(live, name, &mon))
		return -1;
	owned = mon.owned;
	if (options->write)
		status = evidence_check(mon.report);
	report_destroy(mon.report);
	if (status || live_stop(live, name))
		return -1;

	/*
	 * If the report cannot be written the monitor stays, for another try.
	 * That of a watch is left for it to read and remove.
	 */
	status = monitor_show(options, live);
	if ((status >= 0 || output_unwanted) && !owned &&
	    live_remove(live, name))
		return -1;
	return status;
}

int run_reset(const struct options *options, struct live *live)
{
	int err = live_reset(live, options->operands[0]);

	if (!err && options->json && monitor_show(options, live) < 0)
		err = -1;
	return err;
}

int run_pending(const struct options *options, struct live *live)
{
	struct report *listing = report_create(1);
	int err = live_pending(live, options->operands[0], report_add_packet,
			       listing);

	report_sort(listing);
	if (!err && options->json)
		json_print(stdout, json_object(), listing);
	else if (!err)
		text_packets(stdout, listing);
	report_destroy(listing);
	return err;
}

struct follower {
	const struct options *options;
	struct live_events events;
	struct evidence evidence;
};

static void tell_missed(struct follower *follower)
{
	u64 missed = follower->events.cursor.missed;
	json_t *object;

	if (!missed)
		return;
	if (follower->options->json) {
		object = json_object();
		json_put_u64(object, "missed", missed);
		json_print_line(stdout, object);
	} else {
		fprintf(output_stream(follower->options),
			"missed %llu events: this reader fell behind\n",
			missed);
	}
	follower->events.cursor.missed = 0;
}

static int print_event(void *ctx, const struct report_packet *packet)
{
	struct follower *follower = ctx;

	tell_missed(follower);
	if (follower->options->quiet)
		return evidence_add(&follower->evidence, packet);
	if (follower->options->json)
		json_print_line(stdout, json_packet(packet));
	else
		text_packet(output_stream(follower->options), packet);
	return evidence_add(&follower->evidence, packet);
}

static int follow(struct follower *follower)
{
	u64 end = deadline_after(follower->options->duration);

	do {
		signals_wait(follower->events.epoll, end);
		if (live_events_read(&follower->events))
			return -1;
		tell_missed(follower);
		if (writer_flush(follower->evidence.writer) || output_flush())
			return -1;
	} while (!signals_stop && !follower->events.ended &&
		 clock_ns(CLOCK_MONOTONIC) < end);
	return 0;
}

int run_events(const struct options *options, struct live *live)
{
	struct follower follower = { .options = options };
	const char *name = options->operands[0];
	struct live_monitor mon;
	int err;

	signals_catch();
	if (live_get(live, name, &mon))
		return -1;
	follower.events.cursor =
		(struct live_cursor){ mon.log_next, print_event, &follower,
				      .bytes = true, .id = mon.id };
	err = live_events_open(&follower.events, live, name);
	if (!err)
		err = evidence_open(&follower.evidence, options, mon.report,
				    mon.log_next);
	if (!err)
		err = follow(&follower);
	live_events_close(&follower.events);
	report_destroy(mon.report);
	return evidence_close(&follower.evidence) ?: err;
}
