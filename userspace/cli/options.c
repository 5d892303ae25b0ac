// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "cli/filter.h"
#include "cli/option_table.h"
#include "core/account/status.h"
#include "report/page.h"
#include "util/error.h"

#define DEFAULT_SNAPLEN 128
#define LEAST_INTERVAL (100 * NSEC_PER_MSEC)

static const struct option_row *find_row(const char *name, size_t len)
{
	for (const struct option_row *row = option_table; row->name; row++)
		if (strlen(row->name) == len && !strncmp(row->name, name, len))
			return row;
	return NULL;
}

bool options_given(const struct options *options, const char *name)
{
	const struct option_row *row = find_row(name, strlen(name));

	assert(row);
	return options->given & BIT_ULL(row - option_table);
}

bool options_have_times(const struct options *options)
{
	return options_given(options, "--last") ||
	       options_given(options, "--from") ||
	       options_given(options, "--to");
}

static int refuse_for_command(const struct options *options,
			      const struct option_row *row)
{
	char *list = NULL;

	for (size_t i = 0; i < NUM_COMMANDS; i++)
		if (row->commands & BIT(i))
			list_add(&list, ", ", "%s", commands[i].name);
	fail_record("%s does not apply to %s; it is for %s", row->name,
		    options->command->name, list);
	free(list);
	return -1;
}

/* Returns the number of words used. */
static int take_option(struct options *options, char **argv)
{
	const char *word = strcmp(*argv, "-h") ? *argv : "--help";
	size_t len = strcspn(word, "=");
	const struct option_row *row = find_row(word, len);
	const char *value = word[len] ? word + len + 1 : NULL, *problem;
	int used = 1;

	if (!row)
		return fail("unknown option '%.*s'; see pktdiff %s --help",
			    (int)min_t(size_t, len, 100), word,
			    options->command->name);
	if (!(row->commands & command_bit(options->command)))
		return refuse_for_command(options, row);
	if (value && !row->value)
		return fail("%s takes no value; leave out the =", row->name);
	if (row->value && !value)
		value = argv[used++];
	if (row->value && !value)
		return fail("%s needs a value; write %s %s", row->name,
			    row->name, row->value);
	problem = row->take(options, row, value);
	if (problem)
		return fail("bad %s '%.200s': %s", row->name, value, problem);
	options->given |= BIT_ULL(row - option_table);
	return used;
}

static int refuse_operands(const struct command *command, const char *problem)
{
	return fail("%s; usage: pktdiff %s %s", problem, command->name,
		    command->operands);
}

static int take_operand(struct options *options, const char *word)
{
	const struct command *command = options->command;

	if (options->num_operands < command->most) {
		options->operands[options->num_operands++] = word;
		return 1;
	}
	if (command->most >= PD_MAX_SOURCES)
		return fail(
			"too many sources: the limit is %d; compare fewer at once%s",
			PD_MAX_SOURCES,
			command_bit(command) == CMD_DIFF ?
				", or quote the pattern of a rotated series, as in 'a-*.pcap'" :
				"");
	return fail("unexpected operand '%.200s'; usage: pktdiff %s %s", word,
		    command->name, command->operands);
}

static int take_words(struct options *options, char **argv)
{
	bool literal = false;

	while (*argv && !options->help) {
		int used = 1;

		if (literal || argv[0][0] != '-' || !argv[0][1]) {
			used = take_operand(options, *argv);
		} else if (strcmp(*argv, "--")) {
			used = take_option(options, argv);
		} else if (command_bit(options->command) == CMD_WATCH) {
			options->program = argv + 1;
			return argv[1] ?
				       0 :
				       refuse_operands(options->command,
						       "no COMMAND follows --");
		} else {
			literal = true;
		}
		if (used < 0)
			return used;
		argv += used;
	}
	return 0;
}

/* One source is all that the whole namespace needs, and it is the default. */
static int check_sources(struct options *options)
{
	u32 first = options->command->least;
	const char *only, *slash;

	if (options->num_operands == first)
		options->operands[options->num_operands++] = PD_MACHINE;
	only = options->operands[first];
	slash = strchr(only, '/');
	if (options->num_operands > first + 1 ||
	    !strcmp(slash ? slash + 1 : only, PD_MACHINE))
		return 0;
	return refuse_operands(
		options->command,
		"give at least two sources, or none for the whole machine");
}

static int check_span(const struct options *options)
{
	bool between = options_given(options, "--from") ||
		       options_given(options, "--to");
	bool recent = options_given(options, "--recent");

	if (between + recent + options_given(options, "--last") > 1)
		return fail(
			"more than one span; give only one of --last, --from with --to, and --recent");
	if (recent && options->step)
		return fail(
			"--step cuts time, and --recent counts packets; use --last or --from");
	if (options->write && options_have_times(options))
		return fail(
			"--write saves the packets of the whole report; leave it out, or the span");
	if (command_bit(options->command) == CMD_TIMELINE &&
	    options->step % NSEC_PER_SEC)
		return fail(
			"the timeline is kept by the second; give --step whole seconds");
	return 0;
}

static int check_query(const struct options *options)
{
	if (options->by.by > BY_PORT)
		return fail(
			"top counts packets, which have no %s; give --by flow, src, dst, host, net or port, or use show",
			options->by.by == BY_CAUSE ? "cause" : "one interface");
	if (!options->num_files == !options->num_operands)
		return refuse_operands(options->command,
				       "give either a monitor or files");
	for (const struct option_row *row = option_table; row->name; row++)
		if (row->commands & NEEDS_FILES && !options->num_files &&
		    options_given(options, row->name))
			return fail(
				"%s needs -r, as a monitor's settings are fixed; give it to pktdiff start",
				row->name);
	return 0;
}

static bool is_stdout(const char *path)
{
	return path && !strcmp(path, "-");
}

static int check_output(struct options *options)
{
	bool show = command_bit(options->command) == CMD_SHOW;

	if (options->json && is_stdout(options->write))
		return fail(
			"--json and --write - both need standard output; give --write a file");
	if (is_stdout(options->html) &&
	    (options->json || options->interval || is_stdout(options->write)))
		return fail(
			"--html - needs standard output to itself; give --html a file");
	if (options->interval && options->interval < LEAST_INTERVAL)
		return fail("--interval is too short; give 100ms or more");
	options->follow |= show && options->interval;
	if (show && options->duration && !options->follow)
		return fail(
			"--duration is how long to follow; add --follow, or use --last for a span");
	if (options->follow && options_have_times(options))
		return fail(
			"--follow shows the present; leave out the span, and press s on the screen");
	return 0;
}

static int settle_config(struct options *options)
{
	struct pd_config *config = &options->config;
	const char *problem;
	char buf[200];

	if (options->write && !options_given(options, "--snaplen"))
		config->snaplen = command_bit(options->command) == CMD_WATCH ?
					  DEFAULT_SNAPLEN :
					  0;
	else if (options->write && !config->snaplen)
		return fail(
			"--snaplen 0 keeps nothing for --write to save; give a larger one");

	config->error = min_t(u64, config->window, PD_SKETCH_MAX_WINDOW) *
			options->epsilon.above / options->epsilon.below;

	/* Files have no fates to wait for. */
	if (!(command_bit(options->command) & (CMD_WATCH | CMD_START)))
		config->max_wait = 0;

	problem = pd_config_check(config, buf, sizeof(buf));
	return problem ? fail("%s", problem) : 0;
}

static void set_defaults(struct options *options, const struct command *command)
{
	struct pd_config *config = &options->config;

	*options = (struct options){ .command = command };
	pd_config_automatic(config);
	options->epsilon = (struct fraction){ config->error, config->window };
	if (command_bit(command) & (CMD_DIFF | CMD_QUERIES)) {
		config->verify = 1;
		config->table = PD_MAX_TABLE;
	}
}

int options_parse(struct options *options, const struct command *command,
		  char **argv)
{
	set_defaults(options, command);
	options->words = argv;
	if (take_words(options, argv))
		return -1;
	if (options->help)
		return 0;
	if (options->num_operands < command->least)
		return refuse_operands(command, "an operand is missing");
	if (command_bit(command) & (CMD_WATCH | CMD_START) &&
	    check_sources(options))
		return -1;
	if (check_span(options) ||
	    (command_bit(command) & CMD_QUERIES && check_query(options)))
		return -1;
	if (check_output(options) || settle_config(options))
		return -1;
	return options->filter_text ? filter_compile(options) : 0;
}
