/* SPDX-License-Identifier: GPL-2.0 */
/* The command line. One table gives parsing, refusals and --help. */
#ifndef _PD_OPTIONS_H
#define _PD_OPTIONS_H

#include "cli/command.h"
#include "cli/parse.h"
#include "core/match/config.h"

struct live;

/* Strings point into argv. Switches are u64, like those of the config. */
struct options {
	const struct command *command;
	char **words; /* after the command */
	const char *operands[PD_MAX_SOURCES + 1];
	u32 num_operands;
	char **program; /* watch -- COMMAND, or NULL */
	u64 given; /* a bit for each row of option_table */

	struct pd_config config;
	struct fraction epsilon;
	const char *filter_text;
	struct sock_filter *filter;
	u32 filter_len;

	u64 help;
	u64 json;
	u64 list;
	u64 exit_code;
	u64 duration;
	const char *write;
	const char *output;
	const char *html;
	u64 follow;
	u64 quiet;
	u64 interval;

	u64 backend; /* enum backend */
	const char *rsh;
	const char *remote_command;

	u64 whole;
	u8 offsets_given;
	s64 offsets[PD_MAX_SOURCES];
	const char *files[PD_MAX_SOURCES];
	u32 num_files;

	const char *of;
	struct pd_flow flow;
	struct moment from, to;
	struct pd_span recent;
	u64 step;
	u64 limit;
	struct grouping by;
	struct report_limits limits;
};

/* @argv holds the words after the command. Free the filter either way. */
int options_parse(struct options *options, const struct command *command,
		  char **argv);
bool options_given(const struct options *options, const char *name);

/* Is there --last, --from or --to? */
bool options_have_times(const struct options *options);

#endif
