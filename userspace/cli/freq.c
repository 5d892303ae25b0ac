// SPDX-License-Identifier: GPL-2.0
#include "cli/query.h"

static int fill(struct query *query)
{
	const struct pd_flow *flow = &query->options->flow;
	struct answer *answer = &query->answer;
	int err = 0;

	answer->flow = flow;
	if (answer->streams != BIT(STREAM_UNMATCHED))
		err = streams_freq(&query->streams, flow, answer->slices,
				   answer->num_slices);
	for (size_t i = 0; i < answer->num_slices && !err; i++) {
		struct slice *slice = &answer->slices[i];

		if (answer->streams & BIT(STREAM_UNMATCHED))
			losses_freq(&query->streams.losses, flow, &slice->span,
				    &slice->counts[STREAM_UNMATCHED]);
		for (u32 stream = 0; stream < NUM_STREAMS; stream++)
			query_widen(query, stream, &slice->span,
				    &slice->counts[stream]);
	}
	return err;
}

static int run(const struct options *options)
{
	if (!options_given(options, "--flow"))
		return fail(
			"freq needs --flow; add one, as in --flow 'udp 192.0.2.2:4000 > 198.51.100.2:53'");
	return query_run(options, fill);
}

const struct command freq_command = {
	.name = "freq",
	.bit = CMD_FREQ,
	.operands = "NAME|-r FILE... --flow FLOW [SPAN] [OPTIONS]",
	.most = 1,
	.summary = "Count one flow on each stream",
	.help = "FLOW is written as reports print it.\n" HELP_SPAN
		"\nExamples:\n"
		"  pktdiff freq fw --flow 'icmp 192.0.2.2 > 198.51.100.2' --last 1m --step 5s\n"
		"  pktdiff freq -r a.pcap -r b.pcap --flow 'udp 10.0.0.1:4000 > 10.0.1.1:53'\n",
	.run = run,
};
