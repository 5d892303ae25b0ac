/* SPDX-License-Identifier: GPL-2.0 */
/* Where a command's results go. */
#ifndef _PD_OUTPUT_H
#define _PD_OUTPUT_H

#include "cli/options.h"
#include "report/report.h"

/* Standard output, unless --write or --html has taken it. */
FILE *output_stream(const struct options *options);

/* Returns -1, after fail(), if anything written to stdout was lost. */
int output_flush(void);

/* The only failure was that the reader wanted no more, as head(1) does. */
extern bool output_unwanted;

/* Finish @report as the options say, but grouped @by unless that is NULL. */
void output_finish(const struct options *options, struct report *report,
		   const struct grouping *by);

/* Save a finished report as @stem.json and @stem.html. */
int output_save(const struct report *report, const char *stem);

/* Finish and print @report. Returns the exit status that it calls for. */
int output_report(const struct options *options, struct report *report);

int run_render(const struct options *options, struct live *live);

#endif
