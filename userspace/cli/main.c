// SPDX-License-Identifier: GPL-2.0
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "cli/agent.h"
#include "cli/fleet.h"
#include "cli/monitor.h"
#include "cli/output.h"
#include "cli/query.h"
#include "cli/reports.h"
#include "cli/watch.h"
#include "live/genl.h"
#include "report/format.h"

/* Each returns the exit status, or a negative number after fail(). */
#define RUN(NAME, run) run,
static int (*const runs[])(const struct options *options,
			   struct live *live) = { COMMANDS(RUN) };

static int run_command(const struct command *command, char **argv)
{
	struct live *live = live_open();
	struct options options;
	int status = options_parse(&options, command, argv);

	if (!status && options.help)
		help_command(stdout, command);
	else if (!status)
		status = runs[command - commands](&options, live);
	live_close(live);
	free(options.filter);
	return status;
}

static int run(char **argv)
{
	const struct command *command;
	bool help;

	if (!*argv)
		return fail(
			"no command; try pktdiff watch eth0 eth1, or see pktdiff --help");
	if (!strcmp(*argv, "--version")) {
		puts("pktdiff " PKTDIFF_VERSION);
		return 0;
	}
	help = !strcmp(*argv, "--help") || !strcmp(*argv, "-h") ||
	       !strcmp(*argv, "help");
	if (help && !argv[1]) {
		help_overview(stdout);
		return 0;
	}
	if (!help && argv[0][0] == '-')
		return fail(
			"'%.100s' is not a command; put options after the command",
			*argv);
	command = command_find(argv[help]);
	if (!command)
		return -1;
	if (!help)
		return run_command(command, argv + 1);
	help_command(stdout, command);
	return 0;
}

int main(int argc, char **argv)
{
	char *message;
	int status;

	/* Characters only: numbers must read the same in every locale. */
	setlocale(LC_CTYPE, "");

	/* A closed pipe or a file size limit must not cut short the tidying. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);

	status = run(argv + (argc > 0));
	if (!output_flush() && status >= 0)
		return status;
	if (output_unwanted) {
		signal(SIGPIPE, SIG_DFL);
		raise(SIGPIPE);
	}
	message = escape_terminal(fail_message() ? fail_message() : "failed");
	fprintf(stderr, "pktdiff: %s\n", message);
	free(message);
	return EXIT_ERROR;
}
