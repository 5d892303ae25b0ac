/* SPDX-License-Identifier: GPL-2.0 */
/* What top and freq have in common: spans, steps, refusals and sampling. */
#ifndef _PD_QUERY_H
#define _PD_QUERY_H

#include "cli/streams.h"

struct query {
	const struct options *options;
	struct streams streams;
	struct answer answer;
};

/* Fills the slices of the answer, whose spans and streams are set. */
typedef int (*query_fn)(struct query *query);

int query_run(const struct options *options, query_fn fill);

/* Allow for the packets that @stream's count in @span could not include. */
void query_widen(struct query *query, u32 stream, const struct pd_span *span,
		 struct pd_count *count);

#endif
