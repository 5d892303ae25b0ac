/* SPDX-License-Identifier: GPL-2.0 */
/* Finding network namespaces, and working inside them. */
#ifndef _PD_HOST_NETNS_H
#define _PD_HOST_NETNS_H

#include "report/report.h"

/* By its name or the PID of a process in it, or by its inode. Else -1, and errno. */
int netns_open(const char *netns);
int netns_open_inode(u32 inode);

/* Of this thread's namespace. */
u32 netns_inode(void);

/* Call @fn inside @fd, or with -1 here. It is not called if that is not allowed. */
void netns_run(int fd, void (*fn)(void *ctx), void *ctx);

/* Name what is at the far end of each interface that @report mentions. */
void netns_name_containers(struct report *report);

/* "nginx[812]", or "" if it has gone. */
void process_name(const char *pid, char *name, size_t size);

#endif
