// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "cli/output.h"
#include "cli/saved.h"
#include "report/document.h"
#include "report/finish.h"
#include "report/html.h"
#include "report/summary.h"
#include "report/text.h"
#include "report/thresholds.h"
#include "util/quote.h"
#include "util/replace.h"

bool output_unwanted;

FILE *output_stream(const struct options *options)
{
	return strcmp(options->write ?: "", "-") &&
			       strcmp(options->html ?: "", "-") ?
		       stdout :
		       stderr;
}

int output_flush(void)
{
	if (!fflush(stdout) && !ferror(stdout))
		return 0;
	output_unwanted |= errno == EPIPE && !fail_message();
	return fail(
		"cannot write to standard output: %s; make room, or send it elsewhere",
		strerror(errno));
}

static void describe_origin(const struct options *options,
			    struct report *report)
{
	struct utsname system;

	uname(&system);
	report->host = xstrdup(system.nodename);
	report->kernel = xstrdup(system.release);
	report->release = xstrdup(PKTDIFF_VERSION);
	report->command = xasprintf("pktdiff %s", options->command->name);
	for (char **word = options->words; *word; word++) {
		char *quoted = shell_quote(*word);

		list_add(&report->command, " ", "%s", quoted);
		free(quoted);
	}
}

void output_finish(const struct options *options, struct report *report,
		   const struct grouping *by)
{
	describe_origin(options, report);
	report->grouped = by;
	report->grouping = by ? *by : options->by;
	report->limits = options->limits;
	report->most_rows = min_t(u64, options->limit, PD_LOG_SIZE);
	report_finish(report);
}

static void print_html(FILE *out, const void *report)
{
	html_report(out, report);
}

static void print_json(FILE *out, const void *report)
{
	json_report(out, report);
}

static int write_page(const struct report *saved, const char *path)
{
	if (strcmp(path, "-"))
		return replace_file("--html", path, print_html, saved);
	html_report(stdout, saved);
	return output_flush();
}

/* By way of its JSON, so that render makes the same page. */
static int save_page(const struct report *report, const char *path)
{
	json_t *document = json_document(report);
	struct report *saved = saved_report(document, "the report");
	int err = saved ? write_page(saved, path) : -1;

	report_destroy(saved);
	json_decref(document);
	return err;
}

int output_save(const struct report *report, const char *stem)
{
	return replace_file("pktdiff", format_word("%s.json", stem).s, print_json, report) ?:
		       save_page(report, format_word("%s.html", stem).s);
}

/* After the lines of --interval, the report is one line too. */
static void print_json_line(const struct report *report)
{
	json_t *document = json_document(report);
	json_t *packets = report->listed ? json_put_array(document, "packets") :
					   NULL;

	for (size_t i = 0; packets && i < report->num_packets; i++)
		json_push(packets, json_packet(&report->packets[i]));
	json_print_line(stdout, document);
}

static int status_of(const struct report *report, bool wanted)
{
	struct summary summary = summary_make(report);

	if (!wanted)
		return 0;
	return limits_given(&report->limits) ? limits_judge(&summary) :
					       summary.outcome;
}

int output_report(const struct options *options, struct report *report)
{
	report->listed = options->list;
	output_finish(options, report,
		      options_given(options, "--by") ? &options->by : NULL);
	if (options->json && options->interval)
		print_json_line(report);
	else if (options->json)
		json_report(stdout, report);
	else
		text_report(output_stream(options), report);
	if (output_flush() ||
	    (options->html && save_page(report, options->html)))
		return -1;
	return status_of(report, options->exit_code ||
					 limits_given(&report->limits) ||
					 !(command_bit(options->command) &
					   (CMD_SHOW | CMD_STOP)));
}

static bool is_same_file(const char *path, const char *other)
{
	struct stat one, two;

	return !stat(path, &one) && !stat(other, &two) &&
	       S_ISREG(one.st_mode) && one.st_dev == two.st_dev &&
	       one.st_ino == two.st_ino;
}

int run_render(const struct options *options, struct live *live)
{
	const char *path = options->operands[0];
	struct report *report;
	json_t *document;
	int status;

	if (options->html && is_same_file(path, options->html))
		return fail(
			"--html %s would overwrite the report; name another file",
			options->html);
	document = saved_open(path);
	report = document ? saved_report(document, path) : NULL;
	if (!report) {
		json_decref(document);
		return -1;
	}
	if (options->limit)
		report->most_rows = min_t(u64, options->limit, PD_LOG_SIZE);
	if (options->json)
		json_print(stdout, json_incref(document), NULL);
	else
		text_report(output_stream(options), report);
	status = options->html && write_page(report, options->html) ?
			 -1 :
			 status_of(report, options->exit_code);
	report_destroy(report);
	json_decref(document);
	return status;
}
