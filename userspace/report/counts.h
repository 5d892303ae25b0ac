/* SPDX-License-Identifier: GPL-2.0 */
/* The answers of top and freq, and their text and JSON. */
#ifndef _PD_COUNTS_H
#define _PD_COUNTS_H

#include <stdio.h>

#include "report/report.h"

/* A stream is a source's number, or this. */
#define STREAM_UNMATCHED PD_MAX_SOURCES
#define NUM_STREAMS (PD_MAX_SOURCES + 1)

/* The whole span, or a step of it. */
struct slice {
	struct pd_span span;
	double observed; /* the share of it; nothing is known if 0 */
	struct pd_count counts[NUM_STREAMS]; /* freq */
	struct pd_top top; /* top */
};

struct answer {
	const struct report *report; /* for the names of the sources */
	const struct pd_flow *flow; /* freq; NULL for top */
	u32 streams; /* mask; top has one */
	u32 estimated; /* mask of those that were not counted in full */
	const struct grouping *grouping; /* top --by, or NULL */
	char **notes;
	size_t num_notes;

	/* The whole span, and then its steps. */
	struct slice *slices;
	size_t num_slices;
};

void answer_text(FILE *out, const struct answer *answer);
void answer_json(FILE *out, const struct answer *answer);

#endif
