/* SPDX-License-Identifier: GPL-2.0 */
/* The COMMAND of watch. */
#ifndef _PD_CHILD_H
#define _PD_CHILD_H

#include <linux/types.h>
#include <sys/types.h>

struct child {
	pid_t pid; /* 0 unless it is running */
	int status; /* as a shell would give it */
};

/* With @quiet, its standard output goes to standard error. */
int child_start(struct child *child, char **argv, bool quiet);
bool child_ended(struct child *child);

/* If it is still running, ask it to end, and in the end make it. */
void child_stop(struct child *child);

#endif
