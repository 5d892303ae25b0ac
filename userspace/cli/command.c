// SPDX-License-Identifier: GPL-2.0
/* The table of commands, and the help that follows from it. */
#include <string.h>

#include "cli/option_table.h"
#include "report/format.h"
#include "util/error.h"

#define OPTION_COLUMN 26

#define HELP_SOURCE                                                                         \
	"With no SOURCE, or `any` or NETNS/any, all that enters the machine is compared\n"  \
	"with all that leaves it. Otherwise give 2 to 8, each of the form\n"                \
	"[NETNS/]IFACE[+IFACE...][:in|:out]. NETNS is an `ip netns` name or a PID. IFACE\n" \
	"may be a glob, and + makes several interfaces one source.\n"

#define HELP_TIME \
	"T is a duration ago, or a time: 04:00, '2025-03-01 04:00' or RFC 3339.\n"

#define HELP_SPAN                                                                               \
	"SPAN is --last, --from and --to, or --recent; none means since the start.\n" HELP_TIME \
	"The true count always lies in the range shown.\n"

#define HELP_STATUS \
	"Exit status: 0 nothing is missing, 1 something is, 2 error, 3 inconclusive.\n"

const struct command commands[NUM_COMMANDS] = {
	[WATCH_INDEX] = {
		.name = "watch",
		.operands = "[SOURCE SOURCE...] [OPTIONS] [-- COMMAND...]",
		.most = PD_MAX_SOURCES,
		.summary =
			"Look for loss until Ctrl-C, --duration, or COMMAND ends",
		.help = HELP_SOURCE
		"ssh://[USER@]HOST[:PORT]/SOURCE is one on another machine.\n" HELP_STATUS
		"\nExamples:\n"
		"  pktdiff watch\n"
		"  pktdiff watch 'veth*' eth0 --duration 30s --write lost.pcapng\n"
		"  pktdiff watch eth0 ssh://server/eth0 --remote-command 'sudo pktdiff'\n"
		"  pktdiff watch span0:in span1:in --promisc --dedup 1ms\n"
		"  pktdiff watch web/eth0 eth0 --filter 'port 53' -- ./load-test\n",
	},
	[DIFF_INDEX] = {
		.name = "diff",
		.operands = "FILE FILE... [OPTIONS]",
		.least = 1,
		.most = PD_MAX_SOURCES,
		.summary = "Compare capture files; needs no module and no root",
		.help = "FILE is PATH[:INTERFACE], or - for standard input: pcap or pcapng, perhaps\n"
			"compressed. One file will do if it has exactly two interfaces, and a quoted\n"
			"pattern is a rotated series. NAT, tunnels and mirror copies need no flags.\n" HELP_STATUS
			"\nExamples:\n"
			"  pktdiff diff client.pcap server.pcap\n"
			"  pktdiff diff 'client-*.pcap' server.pcap.gz\n"
			"  pktdiff diff both.pcapng:eth0 both.pcapng:eth1 --list\n"
			"  pktdiff diff <(ssh r1 tcpdump -i eth0 -Uw - not port 22) b.pcap\n",
	},
	[START_INDEX] = {
		.name = "start",
		.operands = "NAME [SOURCE SOURCE...] [OPTIONS]",
		.least = 1,
		.most = 1 + PD_MAX_SOURCES,
		.summary = "Leave a monitor running in the kernel",
		.help = "NAME is 1 to 31 characters from A-Za-z0-9_-.\n" HELP_SOURCE
			"\nExamples:\n"
			"  pktdiff start fw\n"
			"  pktdiff start uplink eth0 eth1+eth2 --snaplen 128\n",
	},
	[STOP_INDEX] = {
		.name = "stop",
		.operands = "NAME [OPTIONS]",
		.least = 1,
		.most = 1,
		.summary =
			"Settle, print the final report and remove a monitor",
		.help = "Examples:\n"
			"  pktdiff stop fw\n"
			"  pktdiff stop fw --exit-code --json > report.json\n",
	},
	[LIST_INDEX] = {
		.name = "list",
		.operands = "[OPTIONS]",
		.summary = "List the monitors of this network namespace",
		.help = "Examples:\n"
			"  pktdiff list\n"
			"  ip netns exec router pktdiff list --json\n",
	},
	[SHOW_INDEX] = {
		.name = "show",
		.operands = "NAME [SPAN] [OPTIONS]",
		.least = 1,
		.most = 1,
		.summary = "Print a monitor's report so far, or that of a span",
		.help = "SPAN is --last, or --from and --to.\n" HELP_TIME
			"\nExamples:\n"
			"  pktdiff show fw\n"
			"  pktdiff show fw --follow\n"
			"  pktdiff show fw --from 04:00 --to 04:10 --by net\n"
			"  pktdiff show fw --last 5m --max-loss 0.1%\n"
			"  pktdiff show fw --json | jq .causes\n",
	},
	[PENDING_INDEX] = {
		.name = "pending",
		.operands = "NAME [OPTIONS]",
		.least = 1,
		.most = 1,
		.summary = "List the packets that still await a partner",
		.help = "Under --max-delay none nothing expires, so this is the set difference.\n"
			"\nExamples:\n"
			"  pktdiff start taps span0:in span1:in --max-delay none\n"
			"  pktdiff pending taps\n",
	},
	[EVENTS_INDEX] = {
		.name = "events",
		.operands = "NAME [OPTIONS]",
		.least = 1,
		.most = 1,
		.summary =
			"Follow unmatched packets as their verdicts are made",
		.help = "--write needs a monitor that was started with --snaplen.\n"
			"\nExamples:\n"
			"  pktdiff events fw\n"
			"  pktdiff events fw --json --duration 1m\n"
			"  pktdiff events fw --write - | wireshark -k -i -\n",
	},
	[TOP_INDEX] = {
		.name = "top",
		.operands = "NAME|-r FILE... [SPAN] [--of STREAM] [OPTIONS]",
		.most = 1,
		.summary = "List the heaviest flows of a stream",
		.help = HELP_SPAN
		"\nExamples:\n"
		"  pktdiff top fw --last 30s\n"
		"  pktdiff top fw --of unmatched --from 10m --to 5m\n"
		"  pktdiff top -r a.pcap --recent 1:10000\n",
	},
	[FREQ_INDEX] = {
		.name = "freq",
		.operands = "NAME|-r FILE... --flow FLOW [SPAN] [OPTIONS]",
		.most = 1,
		.summary = "Count one flow on each stream",
		.help = "FLOW is written as reports print it.\n" HELP_SPAN
			"\nExamples:\n"
			"  pktdiff freq fw --flow 'icmp 192.0.2.2 > 198.51.100.2' --last 1m --step 5s\n"
			"  pktdiff freq -r a.pcap -r b.pcap --flow 'udp 10.0.0.1:4000 > 10.0.1.1:53'\n",
	},
	[TIMELINE_INDEX] = {
		.name = "timeline",
		.operands = "NAME|-r FILE... [SPAN] [--step D] [OPTIONS]",
		.most = 1,
		.summary = "Print packets, loss and delay, step by step",
		.help = "SPAN is --last, or --from and --to; none means all that is remembered.\n" HELP_TIME
			"\nExamples:\n"
			"  pktdiff timeline fw --last 12h\n"
			"  pktdiff timeline fw --from 04:00 --to 04:10 --step 1m\n"
			"  pktdiff timeline -r a.pcap -r b.pcap\n",
	},
	[RESET_INDEX] = {
		.name = "reset",
		.operands = "NAME [OPTIONS]",
		.least = 1,
		.most = 1,
		.summary = "Start a monitor's counters again; its history stays",
		.help = "Examples:\n"
			"  pktdiff reset fw; ./load-test; pktdiff show fw\n",
	},
	[RENDER_INDEX] = {
		.name = "render",
		.operands = "FILE [OPTIONS]",
		.least = 1,
		.most = 1,
		.summary = "Show a report that was saved with --json",
		.help = "FILE may be from any release, and - is standard input.\n"
			"\nExamples:\n"
			"  pktdiff render report.json\n"
			"  pktdiff render report.json --html report.html\n",
	},
	[METRICS_INDEX] = {
		.name = "metrics",
		.operands = "[OPTIONS]",
		.summary = "Print all monitors in Prometheus text format",
		.help = "Examples:\n"
			"  pktdiff metrics\n"
			"  pktdiff metrics --output /var/lib/prometheus/node-exporter/pktdiff.prom\n",
	},
	[AGENT_INDEX] = {
		.name = "agent",
		.operands = "[OPTIONS]",
		.summary = "Be the far end of an ssh:// source of watch",
		.help = "watch starts it, and speaks to it on standard input and output.\n"
			"\nExamples:\n"
			"  pktdiff watch eth0 ssh://server/eth0     # runs: ssh server pktdiff agent\n",
	},
};

const struct command *command_find(const char *name)
{
	for (size_t i = 0; i < NUM_COMMANDS; i++)
		if (!strcmp(commands[i].name, name))
			return &commands[i];
	fail_record("unknown command '%.100s'; see pktdiff --help", name);
	return NULL;
}

static void help_options(FILE *out, u32 mask)
{
	for (const struct option_row *row = option_table; row->name; row++) {
		struct word form = format_word("%s %s", row->name,
					       row->value ? row->value : "");

		if (!(row->commands & mask))
			continue;
		if (strlen(form.s) > OPTION_COLUMN) {
			fprintf(out, "  %s\n", form.s);
			form.s[0] = '\0';
		}
		fprintf(out, "  %-*s %s\n", OPTION_COLUMN, form.s, row->help);
	}
}

void help_overview(FILE *out)
{
	fputs("Usage: pktdiff COMMAND [OPERANDS] [OPTIONS]\n"
	      "Find the packets that a machine or a path loses, and why.\n\n"
	      "  sudo pktdiff watch                          does this machine lose any?\n"
	      "  sudo pktdiff watch eth0 ssh://server/eth0   does the path to another?\n"
	      "  pktdiff diff client.pcap server.pcap        which are in one capture only?\n\n"
	      "Commands:\n",
	      out);
	for (size_t i = 0; i < NUM_COMMANDS; i++)
		fprintf(out, "  %-9s %s\n", commands[i].name,
			commands[i].summary);
	fputs("\nOptions (pktdiff COMMAND --help shows those that apply):\n",
	      out);
	help_options(out, U32_MAX);
	fprintf(out, "  %-*s show the version\n", OPTION_COLUMN, "--version");
	fputs("\n" HELP_STATUS, out);
}

void help_command(FILE *out, const struct command *command)
{
	fprintf(out, "Usage: pktdiff %s %s\n%s.\n\nOptions:\n", command->name,
		command->operands, command->summary);
	help_options(out, command_bit(command));
	fprintf(out, "\n%s", command->help);
}
