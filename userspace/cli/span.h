/* SPDX-License-Identifier: GPL-2.0 */
/* The span that --last, --from and --to mean. */
#ifndef _PD_CLI_SPAN_H
#define _PD_CLI_SPAN_H

#include "cli/options.h"

/* Refuse what can be refused before any file is read. */
int span_check(const struct options *options);

/* @now is that, or the files' last packet. With no --from it begins at @start. */
int span_choose(const struct options *options, u64 start, u64 now,
		struct pd_span *span);

/*
 * The --step for @span. One that makes too many steps is refused, but for files,
 * which have been read by now: they get a longer one, and a note to be freed.
 */
int span_step(const struct options *options, const struct pd_span *span,
	      u64 *step, char **note);

#endif
