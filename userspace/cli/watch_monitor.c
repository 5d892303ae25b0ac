// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "cli/monitor.h"
#include "cli/reports.h"
#include "cli/signals.h"
#include "cli/watcher.h"

#define SAVE_PERIOD (100 * NSEC_PER_MSEC)

struct watched {
	struct watcher watcher;
	struct live *live;
	char name[PD_NAME_SIZE];
	bool ours;
};

static struct watched *watched_of(struct watcher *watcher)
{
	return container_of(watcher, struct watched, watcher);
}

static int wait(struct watcher *watcher, int fd, u64 deadline)
{
	struct watched *mon = watched_of(watcher);

	if (evidence_collect(&watcher->evidence, mon->live, mon->name))
		return -1;
	if (watcher->evidence.writer)
		deadline = min(deadline, deadline_after(SAVE_PERIOD));
	signals_wait(fd, deadline);
	return 0;
}

/* It was there at the start, so its name is not at fault. */
static int explain(const struct watched *mon)
{
	if (mon->live->refusal != -ENOENT)
		return -1;
	fail_clear();
	return fail(
		"the monitor '%s' is gone; if it was stopped, 'pktdiff stop' printed its final report",
		mon->name);
}

static int look(struct watcher *watcher, const struct view *view,
		struct report **report)
{
	struct watched *mon = watched_of(watcher);
	struct live_monitor now = {};

	if (view && view->last) {
		*report = report_of_last(mon->live, mon->name, view->last,
					 view->packets);
		return *report ? 0 : -1;
	}
	if (view ? monitor_read(mon->live, mon->name, view->packets, &now) :
		   live_get(mon->live, mon->name, &now)) {
		report_destroy(now.report);
		return explain(mon);
	}
	watcher->stopped = now.report->status->state == PD_STATE_STOPPED;
	*report = now.report;
	return 0;
}

static int reset(struct watcher *watcher)
{
	return live_reset(watched_of(watcher)->live, watched_of(watcher)->name);
}

static int finish(struct watcher *watcher, struct report **report)
{
	struct watched *mon = watched_of(watcher);
	struct live_monitor last = {};

	if ((mon->ours && live_stop(mon->live, mon->name)) ||
	    monitor_read(mon->live, mon->name, watcher->options->list, &last)) {
		report_destroy(last.report);
		return -1;
	}
	*report = last.report;
	return monitor_save(mon->live, &watcher->evidence, last.report);
}

static void destroy(struct watcher *watcher)
{
	struct watched *mon = watched_of(watcher);

	evidence_close(&watcher->evidence);

	/* Closing removes it too, but only after we have gone. */
	if (mon->ours)
		live_remove(mon->live, mon->name);
	free(mon);
}

static struct watcher *attach(const struct options *options, struct live *live,
			      const char *name, bool ours)
{
	struct watched *mon = xcalloc(1, sizeof(*mon));
	struct live_monitor first;
	int err;

	*mon = (struct watched){ { wait, look, reset, finish, destroy,
				   options },
				 live,
				 .ours = ours };
	snprintf(mon->name, sizeof(mon->name), "%s", name);
	err = live_get(live, name, &first) ?:
		      evidence_open(&mon->watcher.evidence, options,
				    first.report, first.log_since);
	report_destroy(first.report);
	if (!err)
		return &mon->watcher;
	destroy(&mon->watcher);
	return NULL;
}

struct watcher *watch_monitor(const struct options *options, struct live *live)
{
	struct live_request request = monitor_request(options, 0);
	char name[PD_NAME_SIZE];

	if (live_start_owned(live, &request, "watch", name))
		return NULL;
	return attach(options, live, name, true);
}

struct watcher *watch_running(const struct options *options, struct live *live)
{
	return attach(options, live, options->operands[0], false);
}
