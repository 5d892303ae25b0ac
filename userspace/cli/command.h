/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PD_COMMAND_H
#define _PD_COMMAND_H

#include <linux/bitops.h>
#include <stdio.h>

/* X(NAME, name). Each is defined, as name_command, in name.c. */
#define COMMANDS(X)         \
	X(WATCH, watch)     \
	X(DIFF, diff)       \
	X(START, start)     \
	X(STOP, stop)       \
	X(LIST, list)       \
	X(SHOW, show)       \
	X(PENDING, pending) \
	X(EVENTS, events)   \
	X(TOP, top)         \
	X(FREQ, freq)       \
	X(METRICS, metrics)

#define COMMAND_INDEX(NAME, name) NAME##_INDEX,
enum {
	COMMANDS(COMMAND_INDEX) NUM_COMMANDS
};

#define COMMAND_BIT(NAME, name) CMD_##NAME = BIT(NAME##_INDEX),
enum {
	COMMANDS(COMMAND_BIT)
};

struct options;

struct command {
	const char *name;
	u32 bit;
	const char *operands;
	u32 least, most; /* of operands */
	const char *summary;
	const char *help; /* what its words mean, and examples */

	/* Returns the exit status, or a negative number after fail(). */
	int (*run)(const struct options *options);
};

#define COMMAND_DECLARE(NAME, name) extern const struct command name##_command;
COMMANDS(COMMAND_DECLARE)

extern const struct command *const commands[NUM_COMMANDS];

/* NULL after fail(). */
const struct command *command_find(const char *name);

void help_overview(FILE *out);
void help_command(FILE *out, const struct command *command);

#define HELP_SOURCE                                                                      \
	"SOURCE is [NETNS/]IFACE[+IFACE...][:in|:out]. NETNS is an `ip netns` name or\n" \
	"a PID, and + makes several interfaces one source. Give 2 to 8.\n"

#define HELP_SPAN                                                                     \
	"SPAN is --last, --from and --to, or --recent; none means since the start.\n" \
	"The true count always lies in the range shown.\n"

#define HELP_STATUS \
	"Exit status: 0 nothing is missing, 1 something is, 2 error, 3 inconclusive.\n"

#endif
