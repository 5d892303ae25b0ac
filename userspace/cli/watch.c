// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "cli/child.h"
#include "cli/output.h"
#include "cli/reports.h"
#include "cli/signals.h"
#include "cli/watch.h"
#include "cli/watcher.h"
#include "remote/export.h"
#include "report/interval.h"

#define LOOK_PERIOD NSEC_PER_SEC

struct watch {
	const struct options *options;
	struct watcher *watcher;
	struct child child;
	struct screen *screen;
	struct interval interval;
	bool quit;
	char fallback[200];
};

static struct watcher *open_watcher(struct watch *watch, struct live *live)
{
	const struct options *options = watch->options;
	bool machine = options->num_operands == 1, remote = false;

	if (options->follow)
		return watch_running(options, live);
	for (u32 i = 0; i < options->num_operands; i++)
		remote |= source_is_remote(options->operands[i]);
	if (!remote && (options->rsh || options->remote_command)) {
		fail_record(
			"--rsh and --remote-command need a source on another machine; write ssh://HOST/SOURCE");
		return NULL;
	}
	if (machine && options->backend == BACKEND_SOCKET) {
		fail_record(
			"only the module can watch a whole machine; name two interfaces, or leave out --backend");
		return NULL;
	}
	if (machine ||
	    (!remote && options->backend != BACKEND_SOCKET &&
	     (options->backend == BACKEND_MODULE || !export_probe(live))))
		return watch_monitor(options, live);
	export_excuse(watch->fallback, sizeof(watch->fallback));
	return watch_observer(options, watch->fallback);
}

static int prepare(struct watch *watch)
{
	const struct options *options = watch->options;
	bool taken = options->json || output_stream(options) != stdout;

	/* What a monitor had counted before is in no step. */
	if (options->interval) {
		struct report *report;

		if (watch->watcher->look(watch->watcher, NULL, &report))
			return -1;
		watch->interval =
			options->follow ?
				interval_at(report) :
				(struct interval){ report->started_ns,
						   report->started_ns };
		report_destroy(report);
	}
	if (options->program)
		return child_start(&watch->child, options->program, taken);
	if (!taken && !options->interval)
		watch->screen = screen_open(&options->by);
	if (!watch->screen && isatty(STDERR_FILENO))
		fputs("pktdiff: watching; Ctrl-C prints the report\n", stderr);
	return 0;
}

/* What a key asked for may fail, and the watch goes on. */
static void tell_failure(struct watch *watch)
{
	screen_say(watch->screen, fail_message());
	fail_clear();
}

static void refresh(struct watch *watch)
{
	const struct view *view = screen_view(watch->screen);
	struct report *report;

	if (watch->watcher->look(watch->watcher, view, &report)) {
		tell_failure(watch);
		return;
	}
	output_finish(watch->options, report,
		      view->by.by == BY_FLOW ? NULL : &view->by);
	screen_update(watch->screen, report);
}

static void save(struct watch *watch)
{
	struct word now = format_time(clock_ns(CLOCK_REALTIME));
	struct word stem = format_word("pktdiff-%.13s%.2s%.2sZ", now.s,
				       now.s + 14, now.s + 17);
	const struct report *report = screen_report(watch->screen);

	if (!report || output_save(report, stem.s))
		tell_failure(watch);
	else
		screen_say(watch->screen,
			   format_word(" Saved %s.json and .html", stem.s).s);
}

static void take_keys(struct watch *watch)
{
	enum screen_request request;

	while (!watch->quit && (request = screen_poll(watch->screen))) {
		if (request == SCREEN_QUIT)
			watch->quit = true;
		else if (request == SCREEN_SAVE)
			save(watch);
		else if (request == SCREEN_RESET &&
			 watch->watcher->reset(watch->watcher))
			tell_failure(watch);
		else
			refresh(watch);
	}
}

static int look(struct watch *watch, bool step)
{
	const struct options *options = watch->options;
	bool drawn = watch->screen && !screen_view(watch->screen)->still;
	struct report *report;

	if (watch->watcher->look(watch->watcher, NULL, &report))
		return -1;
	if (step)
		interval_print(output_stream(options), &watch->interval, report,
			       options->json);
	if (drawn) {
		screen_record(watch->screen, report);
		refresh(watch);
	}
	report_destroy(report);
	return step ? output_flush() : 0;
}

static bool is_over(struct watch *watch)
{
	if (watch->screen)
		take_keys(watch);
	return signals_stop || watch->quit || watch->watcher->stopped ||
	       (watch->options->program && child_ended(&watch->child));
}

static int follow(struct watch *watch)
{
	u64 interval = watch->options->interval;
	u64 end = deadline_after(watch->options->duration);
	u64 next_look = watch->screen ? 0 : deadline_after(LOOK_PERIOD);
	u64 next_step = deadline_after(interval);
	struct watcher *watcher = watch->watcher;
	bool may_redraw = false; /* once between two looks */

	while (!is_over(watch)) {
		u64 now = clock_ns(CLOCK_MONOTONIC);
		bool step = now >= next_step;

		if (now >= end)
			break;
		if (step)
			next_step +=
				((now - next_step) / interval + 1) * interval;
		if (step || now >= next_look) {
			next_look = now + LOOK_PERIOD;
			if (look(watch, step))
				return -1;
			may_redraw = watch->screen;
		} else if (watcher->news && may_redraw &&
			   !screen_view(watch->screen)->still) {
			refresh(watch);
			may_redraw = false;
		}
		watcher->news = false;
		if (watcher->wait(watcher,
				  watch->screen ? screen_fd(watch->screen) : -1,
				  min(min(end, next_step), next_look)))
			return -1;
	}
	return 0;
}

/* If --write has @failed, the figures are still worth printing. */
static int conclude(struct watch *watch, bool failed)
{
	const struct options *options = watch->options;
	struct report *report = NULL;
	int status;

	if (failed && output_stream(options) != stdout)
		return -1;
	failed |= !!watch->watcher->finish(watch->watcher, &report);
	if (!report)
		return -1;
	if (options->interval)
		interval_print(output_stream(options), &watch->interval, report,
			       options->json);
	report->has_command = options->program;
	report->command_status = watch->child.status;
	signals_hold(false);
	status = output_report(options, report);
	report_destroy(report);
	return failed ? -1 : status;
}

int run_watch(const struct options *options, struct live *live)
{
	struct watch watch = { .options = options };
	int status = -1;

	signals_catch();
	signals_hold(true);
	watch.watcher = open_watcher(&watch, live);
	if (!watch.watcher)
		return -1;
	if (!prepare(&watch)) {
		bool failed = follow(&watch);

		screen_close(watch.screen);
		child_stop(&watch.child);
		status = conclude(&watch, failed);
	}
	watch.watcher->destroy(watch.watcher);
	return status;
}

int run_follow(const struct options *options, struct live *live)
{
	return options->follow ? run_watch(options, live) :
				 run_show(options, live);
}
