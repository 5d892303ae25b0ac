/* SPDX-License-Identifier: GPL-2.0 */
/* What the commands that use a live monitor have in common. */
#ifndef _PD_CLI_MONITOR_H
#define _PD_CLI_MONITOR_H

#include "cli/evidence.h"

/* Start a monitor on the operands from number @first on. */
int monitor_start(struct live *live, const struct options *options,
		  const char *name, u32 first, bool owned);

/* The whole report, with packets if @list. Release @mon either way. */
int monitor_read(struct live *live, const char *name, bool list,
		 struct live_monitor *mon);

/* Close @evidence, having saved the rest, and note what it lacks. */
int monitor_save(struct live *live, struct evidence *evidence,
		 struct report *report);

/* Print the report, as show and stop do. Returns the exit status. */
int monitor_report(struct live *live, const struct options *options);

#endif
