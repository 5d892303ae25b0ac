// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <unistd.h>

#include "cli/files.h"
#include "cli/signals.h"
#include "pcap/files.h"

static int open_files(struct captures *captures, const struct options *options,
		      bool pair)
{
	if (files_open(captures,
		       options->num_files ? options->files : options->operands,
		       options->num_files ?: options->num_operands, pair))
		return -1;
	if (options->offsets_given >> captures->sources)
		return fail(
			"--offset names a source that is not there; the last is %c",
			'A' + captures->sources - 1);
	for (int html = 0; html < 2; html++) {
		const char *path = html ? options->html : options->write;

		if (path && files_include(captures, path))
			return fail(
				"%s %s would overwrite a capture being compared; name another file",
				html ? "--html" : "--write", path);
	}
	return 0;
}

/* An option decides its own question, and --match decides them all. */
static u32 undecided(const struct options *options)
{
	u32 what = FOUND_STAMP;

	if (options->config.match == PD_MATCH_FRAME)
		return 0;
	if (options->config.match != PD_MATCH_AUTO)
		return what;
	if (!options_given(options, "--dedup"))
		what |= FOUND_MIRROR;
	if (!options_given(options, "--ignore"))
		what |= FOUND_SEQ | FOUND_IPID;
	return what | FOUND_NAT | FOUND_TUNNEL;
}

int files_compare(const struct options *options, struct report **report,
		  struct diff_streams *streams)
{
	struct captures captures = { .stop = &signals_stop };
	struct pd_config config = options->config;
	struct diff_request request = {
		.captures = &captures,
		.config = &config,
		.max_delay_given = options_given(options, "--max-delay"),
		.filter = options->filter,
		.recognise = undecided(options),
		.whole = options->whole,
		.offsets_given = options->offsets_given,
		.list = options->list,
		.deep = options_have_times(options) || options->step ||
			command_bit(options->command) == CMD_TIMELINE ||
			options_given(options, "--by"),
		.write = options->write,
		.progress = isatty(STDERR_FILENO),
	};
	int ret;

	if (config.match == PD_MATCH_AUTO)
		config.match = PD_MATCH_PACKET;
	memcpy(request.offsets, options->offsets, sizeof(request.offsets));
	signals_catch();
	*report = NULL;
	ret = open_files(&captures, options, command_bit(options->command) == CMD_DIFF) ?:
		      diff_run(&request, report, streams);
	captures_close(&captures);
	if (!ret && options->filter_text)
		(*report)->filter = xstrdup(options->filter_text);
	return ret;
}
