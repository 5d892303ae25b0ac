// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "cli/child.h"
#include "cli/output.h"
#include "cli/signals.h"
#include "cli/watch.h"
#include "cli/watcher.h"
#include "remote/export.h"
#include "report/finish.h"
#include "report/screen.h"

#define LOOK_PERIOD NSEC_PER_SEC

struct watch {
	const struct options *options;
	struct watcher *watcher;
	struct child child;
	struct screen *screen;
	char fallback[200];
};

static struct watcher *open_watcher(struct watch *watch, struct live *live)
{
	const struct options *options = watch->options;
	bool machine = options->num_operands == 1, remote = false;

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

	if (options->program)
		return child_start(&watch->child, options->program, taken);
	if (!taken)
		watch->screen = screen_open();
	if (!watch->screen && isatty(STDERR_FILENO))
		fputs("pktdiff: watching; Ctrl-C prints the report\n", stderr);
	return 0;
}

static int look(struct watch *watch)
{
	struct report *report = NULL;

	if (watch->watcher->look(watch->watcher,
				 watch->screen ? &report : NULL))
		return -1;
	if (report) {
		report_finish(report);
		screen_update(watch->screen, report);
	}
	return 0;
}

static bool is_over(struct watch *watch)
{
	return signals_stop || watch->watcher->stopped ||
	       (watch->options->program && child_ended(&watch->child)) ||
	       (watch->screen && !screen_poll(watch->screen));
}

static int follow(struct watch *watch)
{
	u64 end = deadline_after(watch->options->duration);
	u64 next_look = watch->screen ? 0 : deadline_after(LOOK_PERIOD);
	struct watcher *watcher = watch->watcher;

	while (!is_over(watch)) {
		u64 now = clock_ns(CLOCK_MONOTONIC);

		if (now >= end)
			break;
		if (now >= next_look) {
			next_look = now + LOOK_PERIOD;
			if (look(watch))
				return -1;
		}
		if (watcher->wait(watcher,
				  watch->screen ? screen_fd(watch->screen) : -1,
				  min(end, next_look)))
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
