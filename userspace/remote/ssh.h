/* SPDX-License-Identifier: GPL-2.0 */
/* An ssh://[USER@]HOST[:PORT]/SOURCE operand, and the process that reaches it. */
#ifndef _PD_SSH_H
#define _PD_SSH_H

#include <sys/types.h>

#include "live/source.h"

struct ssh_target {
	char host[PD_LABEL_SIZE]; /* with its USER@; empty for this machine */
	char port[sizeof("65535")]; /* or empty */
	const char *source; /* in the operand */
};

/* Any other operand is a source of this machine. Returns 0, or -1 after fail(). */
int ssh_parse(struct ssh_target *target, const char *text);

struct ssh_process {
	pid_t pid; /* 0 unless it has yet to be waited for */
	int fd; /* its standard input and output, or -1 */
	int errors; /* its standard error, or -1 */
	char said[512]; /* the end of that */
};

/* Start an agent. @rsh and @command may be NULL. Returns 0, or -1 after fail(). */
int ssh_spawn(struct ssh_process *process, const struct ssh_target *target,
	      const char *rsh, const char *command);

/* Take what has come on its standard error. */
void ssh_listen(struct ssh_process *process);

/* Close its input, and see to it that it ends. Returns its status as a shell's. */
int ssh_end(struct ssh_process *process);

/* Why it ended, as "cause; remedy", to be freed. @greeted if the agent ran. */
char *ssh_explain(struct ssh_process *process, int status, bool greeted);

#endif
