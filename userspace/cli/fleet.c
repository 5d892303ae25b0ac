// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "cli/fleet.h"
#include "live/monitor.h"
#include "report/format.h"
#include "report/json.h"
#include "report/prometheus.h"
#include "report/summary.h"
#include "util/replace.h"

static void put_monitor(json_t *object, const struct report *report)
{
	struct summary summary = summary_make(report);
	json_t *sources;

	json_put_text(object, "name", report->name);
	json_put_text(object, "state", state_name(report->status->state));
	json_put_u64(object, "duration_ns", report->duration_ns);
	json_put_u64(object, "matched", summary.matched);
	json_put_u64(object, "missing", summary.missing);
	json_put_u64(object, "lost", summary.lost);
	json_put_u64(object, "elsewhere", summary.elsewhere);
	sources = json_put_array(object, "sources");
	for (u32 i = 0; i < report->sources; i++) {
		json_t *source = json_push_object(sources);

		json_put_label(source, "label", i);
		json_put_text(source, "name", report->source[i].name);
	}
}

static void print_json(const struct fleet *fleet)
{
	json_t *document = json_object();
	json_t *array = json_put_array(document, "monitors");

	for (size_t i = 0; i < fleet->count; i++)
		put_monitor(json_push_object(array), fleet->reports[i]);
	json_print(stdout, document, NULL);
}

static void print_row(const struct report *report)
{
	struct summary summary = summary_make(report);

	printf("%-16s %-8s %8s %10s %9s ", report->name,
	       state_name(report->status->state),
	       format_duration(report->duration_ns).s,
	       format_count(summary.matched, 10).s,
	       format_count(summary.missing, 9).s);
	for (u32 i = 0; i < report->sources; i++) {
		char *name = escape_terminal(report->source[i].name);

		printf(" %s", name);
		free(name);
	}
	putchar('\n');
}

static void print_text(const struct fleet *fleet)
{
	if (fleet->count)
		printf("%-16s %-8s %8s %10s %9s  %s\n", "NAME", "STATE", "TIME",
		       "MATCHED", "MISSING", "SOURCES");
	for (size_t i = 0; i < fleet->count; i++)
		print_row(fleet->reports[i]);
}

static void print_metrics(FILE *out, const void *fleet)
{
	prometheus_print(out, fleet);
}

static int print(const struct options *options, const struct fleet *fleet)
{
	/* Only metrics takes --output, and only list --json. */
	if (options->output && strcmp(options->output, "-"))
		return replace_file("--output", options->output, print_metrics,
				    fleet);
	if (options->json)
		print_json(fleet);
	else if (command_bit(options->command) == CMD_LIST)
		print_text(fleet);
	else
		prometheus_print(stdout, fleet);
	return 0;
}

int run_fleet(const struct options *options, struct live *live)
{
	struct fleet fleet = {};
	int err = live_list(live, &fleet) ?: print(options, &fleet);

	for (size_t i = 0; i < fleet.count; i++)
		report_destroy(fleet.reports[i]);
	free(fleet.reports);
	return err;
}
