/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PD_COMMAND_H
#define _PD_COMMAND_H

#include <linux/bitops.h>
#include <stdio.h>

/* X(NAME, the function that main() calls). Each has a row in command.c. */
#define COMMANDS(X)               \
	X(WATCH, run_watch)       \
	X(DIFF, run_diff)         \
	X(START, run_start)       \
	X(STOP, run_stop)         \
	X(LIST, run_fleet)        \
	X(SHOW, run_follow)       \
	X(PENDING, run_pending)   \
	X(EVENTS, run_events)     \
	X(TOP, run_query)         \
	X(FREQ, run_query)        \
	X(TIMELINE, run_timeline) \
	X(RESET, run_reset)       \
	X(RENDER, run_render)     \
	X(METRICS, run_fleet)     \
	X(AGENT, run_agent)

#define COMMAND_INDEX(NAME, run) NAME##_INDEX,
enum {
	COMMANDS(COMMAND_INDEX) NUM_COMMANDS
};

#define COMMAND_BIT(NAME, run) CMD_##NAME = BIT(NAME##_INDEX),
enum {
	COMMANDS(COMMAND_BIT)
};

/* Those that take a monitor, or files with -r. */
#define CMD_QUERIES (CMD_TOP | CMD_FREQ | CMD_TIMELINE)

struct command {
	const char *name;
	const char *operands;
	u32 least, most; /* of operands */
	const char *summary;
	const char *help; /* what its words mean, and examples */
};

extern const struct command commands[NUM_COMMANDS];

static inline u32 command_bit(const struct command *command)
{
	return BIT(command - commands);
}

/* NULL after fail(). */
const struct command *command_find(const char *name);

void help_overview(FILE *out);
void help_command(FILE *out, const struct command *command);

#endif
