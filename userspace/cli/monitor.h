/* SPDX-License-Identifier: GPL-2.0 */
/* The commands that act on one named monitor, and what watch shares with them. */
#ifndef _PD_CLI_MONITOR_H
#define _PD_CLI_MONITOR_H

#include "cli/evidence.h"
#include "live/control.h"
#include "live/monitor.h"

/* For a monitor, as yet unnamed, on the operands from number @first on. */
struct live_request monitor_request(const struct options *options, u32 first);

/* The whole report, with packets if @list. Destroy the report either way. */
int monitor_read(struct live *live, const char *name, bool list,
		 struct live_monitor *mon);

/* Close @evidence, having saved the rest, and note what it lacks. */
int monitor_save(struct live *live, struct evidence *evidence,
		 struct report *report);

/* Print the report since the start or the last reset. */
int monitor_show(const struct options *options, struct live *live);

int run_start(const struct options *options, struct live *live);
int run_stop(const struct options *options, struct live *live);
int run_reset(const struct options *options, struct live *live);
int run_events(const struct options *options, struct live *live);
int run_pending(const struct options *options, struct live *live);

#endif
