/* SPDX-License-Identifier: GPL-2.0 */
/* What watch follows: a monitor in the kernel, or a comparison in this process. */
#ifndef _PD_WATCHER_H
#define _PD_WATCHER_H

#include "cli/evidence.h"
#include "report/screen.h"

/* These return 0, or -1 after fail(). */
struct watcher {
	/* Work or sleep until @fd, which may be -1, is readable, or @deadline. */
	int (*wait)(struct watcher *watcher, int fd, u64 deadline);

	/* Called each second. Give the report for @view, or without one the totals. */
	int (*look)(struct watcher *watcher, const struct view *view,
		    struct report **report);
	int (*reset)(struct watcher *watcher);

	/* Settle every verdict. *@report may be set although it fails. */
	int (*finish)(struct watcher *watcher, struct report **report);
	void (*destroy)(struct watcher *watcher);

	const struct options *options;
	struct evidence evidence;
	bool stopped; /* it has ended by itself */
	bool news; /* a verdict has come that the screen should not sit on */
};

/* These return once packets count, or NULL after fail(). */
struct watcher *watch_monitor(const struct options *options, struct live *live);

/* The same for the monitor that @options name, which is left as it is. */
struct watcher *watch_running(const struct options *options, struct live *live);

/* @fallback says why the module is not used, if it was wanted. */
struct watcher *watch_observer(const struct options *options,
			       const char *fallback);

#endif
