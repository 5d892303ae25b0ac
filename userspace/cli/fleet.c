// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/fleet.h"
#include "live/monitor.h"
#include "report/format.h"
#include "report/json.h"
#include "report/prometheus.h"
#include "report/summary.h"

static const char *state_name(const struct report *report)
{
	static const char *const names[] = {
		[PD_STATE_STARTING] = "starting",
		[PD_STATE_RUNNING] = "running",
		[PD_STATE_STOPPING] = "stopping",
		[PD_STATE_STOPPED] = "stopped",
	};
	u32 state = report->status->state;

	return state < ARRAY_SIZE(names) ? names[state] : "unknown";
}

static void put_monitor(json_t *object, const struct report *report)
{
	struct summary summary = summary_make(report);
	json_t *sources;

	json_put_text(object, "name", report->name);
	json_put_text(object, "state", state_name(report));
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

	printf("%-16s %-8s %8s %10s %9s ", report->name, state_name(report),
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

/* Takes @out. Returns 0 or an errno. */
static int write_all(FILE *out, const struct fleet *fleet, bool sync)
{
	int err = 0;

	if (!out)
		return errno;
	prometheus_print(out, fleet);
	if (fflush(out) || ferror(out) || (sync && fsync(fileno(out))))
		err = errno;
	return fclose(out) && !err ? errno : err;
}

/* The temporary name does not end in .prom, so no collector reads it. */
static int replace(const char *path, const struct fleet *fleet)
{
	char *temporary = xasprintf("%s.XXXXXX", path);
	int fd = mkstemp(temporary), err;
	mode_t mask = umask(0);

	umask(mask);
	if (fd < 0) {
		err = errno;
	} else {
		fchmod(fd, 0666 & ~mask);
		err = write_all(xcheck(fdopen(fd, "w")), fleet, true);
		if (!err && rename(temporary, path))
			err = errno;
		if (err)
			unlink(temporary);
	}
	free(temporary);
	return err;
}

/* A symbolic link is followed, and a device or a pipe written to, not replaced. */
static int save(const char *path, const struct fleet *fleet)
{
	char *real = realpath(path, NULL);
	struct stat info;
	int err;

	if (!stat(path, &info) && !S_ISREG(info.st_mode))
		err = write_all(fopen(path, "we"), fleet, false);
	else
		err = replace(real ?: path, fleet);
	free(real);
	if (err)
		return fail(
			"cannot write %s: %s; give --output a file in a writable directory with room",
			path, strerror(err));
	return 0;
}

static int print(const struct options *options, const struct fleet *fleet)
{
	/* Only metrics takes --output, and only list --json. */
	if (options->output && strcmp(options->output, "-"))
		return save(options->output, fleet);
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
