// SPDX-License-Identifier: GPL-2.0
#include "cli/options.h"
#include "live/live.h"
#include "report/json.h"
#include "report/text.h"

static int run(const struct options *options)
{
	struct report *listing = report_create(1);
	struct live *live = live_open();
	int err = live_pending(live, options->operands[0], report_add_packet,
			       listing);

	live_close(live);
	report_sort_packets(listing);
	if (!err && options->json)
		json_print(stdout, json_object(), listing);
	else if (!err)
		text_packets(stdout, listing);
	report_destroy(listing);
	return err;
}

const struct command pending_command = {
	.name = "pending",
	.bit = CMD_PENDING,
	.operands = "NAME [OPTIONS]",
	.least = 1,
	.most = 1,
	.summary = "List the packets that still await a partner",
	.help = "Under --max-delay none nothing expires, so this is the set difference.\n"
		"\nExamples:\n"
		"  pktdiff start taps span0:in span1:in --max-delay none\n"
		"  pktdiff pending taps\n",
	.run = run,
};
