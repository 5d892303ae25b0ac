// SPDX-License-Identifier: GPL-2.0
#include "cli/query.h"

#define TEXT_FLOWS 18
#define STEP_FLOWS 10
#define MOST_FLOWS PD_LOG_SIZE

static u32 capacity(const struct options *options, bool step)
{
	if (step)
		return min_t(u64, options->limit ?: STEP_FLOWS, STEP_FLOWS);
	if (options->limit)
		return min_t(u64, options->limit, MOST_FLOWS);
	return options->json ? MOST_FLOWS : TEXT_FLOWS;
}

static void widen(struct query *query, u32 stream, struct slice *slice)
{
	struct pd_top *top = &slice->top;
	struct pd_count unlisted = { .high = top->floor };

	for (u32 i = 0; i < top->len; i++)
		query_widen(query, stream, &slice->span, &top->items[i].count);
	query_widen(query, stream, &slice->span, &top->packets);
	query_widen(query, stream, &slice->span, &unlisted);
	top->floor = unlisted.high;
}

static int fill(struct query *query)
{
	u32 stream = __ffs(query->answer.streams);
	int err = 0;

	for (size_t i = 0; i < query->answer.num_slices && !err; i++) {
		struct slice *slice = &query->answer.slices[i];
		struct pd_top *top = &slice->top;

		top->capacity = capacity(query->options, i);
		top->items = xcalloc(top->capacity, sizeof(*top->items));
		if (stream == STREAM_UNMATCHED)
			losses_top(&query->streams.losses, &slice->span, top);
		else
			err = streams_top(&query->streams, stream, slice);
		widen(query, stream, slice);
	}
	return err;
}

static int run(const struct options *options)
{
	return query_run(options, fill);
}

const struct command top_command = {
	.name = "top",
	.bit = CMD_TOP,
	.operands = "NAME|-r FILE... [SPAN] [--of STREAM] [OPTIONS]",
	.most = 1,
	.summary = "List the heaviest flows of a stream",
	.help = HELP_SPAN "\nExamples:\n"
			  "  pktdiff top fw --last 30s\n"
			  "  pktdiff top fw --of unmatched --from 10m --to 5m\n"
			  "  pktdiff top -r a.pcap --recent 1:10000\n",
	.run = run,
};
