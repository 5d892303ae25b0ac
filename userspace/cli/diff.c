// SPDX-License-Identifier: GPL-2.0
#include "cli/files.h"
#include "cli/output.h"

static int run(const struct options *options)
{
	struct report *report = NULL;
	int status = files_compare(options, &report, NULL);

	if (!status)
		status = output_report(options, report);
	report_destroy(report);
	return status;
}

const struct command diff_command = {
	.name = "diff",
	.bit = CMD_DIFF,
	.operands = "FILE FILE... [OPTIONS]",
	.least = 1,
	.most = PD_MAX_SOURCES,
	.summary = "Compare capture files; needs no module and no root",
	.help = "FILE is PATH[:INTERFACE], or - for standard input: pcap or pcapng, perhaps\n"
		"compressed. One file will do if it has exactly two interfaces.\n" HELP_STATUS
		"\nExamples:\n"
		"  pktdiff diff client.pcap server.pcap\n"
		"  pktdiff diff both.pcapng:eth0 both.pcapng:eth1 --list\n"
		"  pktdiff diff <(ssh r1 tcpdump -i eth0 -Uw - not port 22) b.pcap\n",
	.run = run,
};
