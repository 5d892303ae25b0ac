/* SPDX-License-Identifier: GPL-2.0 */
/* Capture files, for diff and the queries. */
#ifndef _PD_CLI_FILES_H
#define _PD_CLI_FILES_H

#include "cli/options.h"
#include "compare/diff.h"

/* Compare the -r files, or else the operands. @streams may be NULL. */
int files_compare(const struct options *options, struct report **report,
		  struct diff_streams *streams);

#endif
