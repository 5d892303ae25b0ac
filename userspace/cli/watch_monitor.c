// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "cli/monitor.h"
#include "cli/signals.h"
#include "cli/watcher.h"

#define SAVE_PERIOD (100 * NSEC_PER_MSEC)

struct watched {
	struct watcher watcher;
	struct live *live;
	char name[PD_NAME_SIZE];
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

static int look(struct watcher *watcher, struct report **report)
{
	struct watched *mon = watched_of(watcher);
	struct live_monitor now;

	if (live_get(mon->live, mon->name, &now))
		return -1;
	watcher->stopped = now.report->status->state == PD_STATE_STOPPED;
	if (report && !live_flows(mon->live, now.report)) {
		*report = now.report;
		return 0;
	}
	report_destroy(now.report);
	return report ? -1 : 0;
}

static int finish(struct watcher *watcher, struct report **report)
{
	struct watched *mon = watched_of(watcher);
	struct live_monitor last = {};

	if (live_stop(mon->live, mon->name) ||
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
	live_remove(mon->live, mon->name);
	free(mon);
}

struct watcher *watch_monitor(const struct options *options, struct live *live)
{
	struct live_request request = monitor_request(options, 0);
	struct watched *mon = xcalloc(1, sizeof(*mon));
	struct live_monitor first;
	int err;

	*mon = (struct watched){ { wait, look, finish, destroy, options },
				 live };
	if (live_start_owned(live, &request, "watch", mon->name)) {
		free(mon);
		return NULL;
	}
	err = live_get(live, mon->name, &first) ?:
		      evidence_open(&mon->watcher.evidence, options,
				    first.report, first.log_first);
	report_destroy(first.report);
	if (!err)
		return &mon->watcher;
	destroy(&mon->watcher);
	return NULL;
}
