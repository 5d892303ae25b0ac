// SPDX-License-Identifier: GPL-2.0
/* Every option: a row here, and a paragraph in the man page. */
#include <string.h>

#include "cli/option_table.h"

#define MEMBER(type) ((type *)((char *)options + row->member))
#define TAKE(name)                                            \
	static const char *name(struct options *options,      \
				const struct option_row *row, \
				const char *text)

TAKE(on)
{
	*MEMBER(u64) = 1;
	return NULL;
}

TAKE(off)
{
	*MEMBER(u64) = 0;
	return NULL;
}

TAKE(string)
{
	*MEMBER(const char *) = text;
	return *text ? NULL : "give a value that is not empty";
}

/* pd_config_check() knows the limits. */
TAKE(number)
{
	return parse_number(text, MEMBER(u64));
}

TAKE(positive)
{
	const char *problem = parse_number(text, MEMBER(u64));

	return problem || *MEMBER(u64) ? problem : "give at least 1";
}

TAKE(duration)
{
	const char *problem = parse_duration(text, MEMBER(u64));

	return problem || *MEMBER(u64) ? problem : "give a duration above 0";
}

TAKE(max_delay)
{
	const char *problem;

	options->config.max_wait = 0;
	*MEMBER(u64) = PD_DELAY_NONE;
	if (!strcmp(text, "none"))
		return NULL;
	problem = duration(options, row, text);
	if (!problem && *MEMBER(u64) > PD_MAX_DELAY)
		return "the limit is 1 hour; give at most 1h, or none";
	return problem;
}

TAKE(dedup)
{
	const char *problem = duration(options, row, text);

	if (!problem && *MEMBER(u64) > NSEC_PER_SEC)
		return "the limit is 1 second; give at most 1s";
	return problem;
}

/* The row's value lists the words, in the order of their numbers. */
TAKE(choice)
{
	static char usage[64];
	const char *word = row->value;

	for (*MEMBER(u64) = 0; *word; ++*MEMBER(u64)) {
		size_t len = strcspn(word, "|");

		if (len == strlen(text) && !strncmp(word, text, len))
			return NULL;
		word += len + !!word[len];
	}
	snprintf(usage, sizeof(usage), "give one of %s", row->value);
	return usage;
}

TAKE(ignore)
{
	do {
		size_t len = strcspn(text, ",");

		if (len == 4 && !strncmp(text, "ipid", len))
			options->config.ignore_ipid = 1;
		else if (len == 3 && !strncmp(text, "seq", len))
			options->config.ignore_seq = 1;
		else
			return "give ipid, seq or ipid,seq";
		text += len;
	} while (*text++);
	return NULL;
}

TAKE(offset)
{
	const char *problem;
	u32 source;
	s64 ns;

	problem = parse_offset(text, &source, &ns);
	if (!problem) {
		options->offsets_given |= BIT(source);
		options->offsets[source] = ns;
	}
	return problem;
}

TAKE(file)
{
	if (options->num_files == PD_MAX_SOURCES)
		return "the limit is 8 sources; give fewer files";
	options->files[options->num_files++] = text;
	return NULL;
}

TAKE(epsilon)
{
	return parse_epsilon(text, MEMBER(struct fraction));
}

TAKE(flow)
{
	return parse_flow(text, MEMBER(struct pd_flow));
}

TAKE(moment)
{
	return parse_moment(text, MEMBER(struct moment));
}

TAKE(last)
{
	options->from.kind = MOMENT_AGO;
	return duration(options, row, text);
}

TAKE(grouping)
{
	return parse_grouping(text, MEMBER(struct grouping));
}

TAKE(max_loss)
{
	return parse_loss_limit(text, MEMBER(struct report_limits));
}

TAKE(recent)
{
	options->recent.kind = PD_SPAN_RECENT;
	return parse_span(text, &options->recent.from, &options->recent.to);
}

#define AT(member) offsetof(struct options, member)

#define EVERY (BIT(NUM_COMMANDS) - 1)
#define QUERY (CMD_TOP | CMD_FREQ)
#define LIVE (CMD_WATCH | CMD_START)
#define FILES (CMD_DIFF | CMD_QUERIES | NEEDS_FILES)
#define COMPARE (LIVE | FILES)
#define REPORT (CMD_WATCH | CMD_DIFF | CMD_SHOW | CMD_STOP)
#define SPAN (CMD_QUERIES | CMD_SHOW | CMD_DIFF)

/* clang-format off */
const struct option_row option_table[] = {
	{ "--json", NULL, EVERY & ~(CMD_METRICS | CMD_AGENT),
	  "print JSON", on, AT(json) },
	{ "--html", "FILE", REPORT | CMD_RENDER,
	  "save the report as one web page too", string, AT(html) },
	{ "--list", NULL, REPORT,
	  "list every unmatched packet", on, AT(list) },
	{ "--write", "FILE", REPORT | CMD_EVENTS,
	  "save unmatched packets as pcapng; - is stdout", string, AT(write) },
	{ "--snaplen", "N", LIVE | CMD_EVENTS,
	  "bytes of a packet to keep for --write (128)", number, AT(config.snaplen) },
	{ "--duration", "D", CMD_SHOW | CMD_WATCH | CMD_EVENTS,
	  "stop after D, as in 500ms, 30s or 5m", duration, AT(duration) },
	{ "--quiet", NULL, CMD_EVENTS,
	  "print nothing; for --write alone", on, AT(quiet) },
	{ "--follow", NULL, CMD_SHOW,
	  "keep showing it, on the live screen", on, AT(follow) },
	{ "--interval", "D", CMD_WATCH | CMD_SHOW,
	  "print a line every D, in place of the screen", duration, AT(interval) },
	{ "--exit-code", NULL, CMD_SHOW | CMD_STOP | CMD_RENDER,
	  "exit as watch and diff do", on, AT(exit_code) },
	{ "--max-loss", "N|P%", REPORT,
	  "exit with 1 only if more is lost", max_loss, AT(limits) },
	{ "--max-p99", "D", REPORT,
	  "or if the 99th percentile of delay is higher", duration, AT(limits.p99) },
	{ "--output", "FILE", CMD_METRICS,
	  "replace FILE atomically", string, AT(output) },

	{ "-r", "FILE", CMD_QUERIES,
	  "read a capture; once for each file", file },
	{ "--flow", "FLOW", CMD_FREQ,
	  "the flow to count", flow, AT(flow) },
	{ "--of", "STREAM", QUERY,
	  "a source's label, or unmatched", string, AT(of) },
	{ "--last", "D", SPAN,
	  "the span is the last D", last, AT(from.ns) },
	{ "--from", "T", SPAN,
	  "it starts at T: a duration ago, 04:00 or a date", moment, AT(from) },
	{ "--to", "T", SPAN,
	  "it ends at T (now)", moment, AT(to) },
	{ "--recent", "I:J", QUERY,
	  "it is the I-th to the J-th latest packet", recent },
	{ "--step", "D", CMD_QUERIES,
	  "cut the span into a timeline", duration, AT(step) },
	{ "--limit", "N", CMD_TOP | REPORT | CMD_RENDER,
	  "show N flows or groups (a screenful; JSON all)", positive, AT(limit) },
	{ "--by", "flow|src|dst|host|net|port|cause|interface", CMD_TOP | REPORT,
	  "group the table; net may be as in net/16", grouping, AT(by) },

	{ "--filter", "EXPR", COMPARE,
	  "compare only what this pcap filter selects", string, AT(filter_text) },
	{ "--max-delay", "D|none", COMPARE,
	  "how far apart copies may be (live: as needed; 1s)", max_delay, AT(config.max_delay) },
	{ "--match", "packet|nat|frame|auto", COMPARE,
	  "nat: not addresses or ports; frame: all (auto)", choice, AT(config.match) },
	{ "--ignore", "ipid,seq", COMPARE,
	  "for firewalls that randomise these", ignore },
	{ "--decap", NULL, COMPARE,
	  "look inside tunnels: VXLAN, GRE, GTP-U and more", on, AT(config.decap) },
	{ "--control", NULL, COMPARE,
	  "compare ARP, ND, STP and the like too", on, AT(config.control) },
	{ "--dedup", "D", COMPARE,
	  "ignore a repeat on one source within D", dedup, AT(config.dedup) },
	{ "--verify", NULL, COMPARE,
	  "check whole payloads (default for files)", on, AT(config.verify) },
	{ "--no-verify", NULL, COMPARE,
	  "do not (default live)", off, AT(config.verify) },
	{ "--sample", "N", COMPARE,
	  "compare one packet in N, the same everywhere", number, AT(config.sample) },

	{ "--whole", NULL, FILES,
	  "treat each capture as complete", on, AT(whole) },
	{ "--offset", "LABEL=D", FILES,
	  "that source's clock is D ahead of A's", offset },

	{ "--rsh", "COMMAND", CMD_WATCH,
	  "reach an ssh:// source's HOST with this", string, AT(rsh) },
	{ "--remote-command", "TEXT", CMD_WATCH,
	  "run this there in place of pktdiff", string, AT(remote_command) },
	{ "--backend", "auto|module|socket", CMD_WATCH | CMD_AGENT,
	  "auto: packet sockets if there is no module", choice, AT(backend) },

	{ "--egress", "wire|hook", LIVE,
	  "tap after the qdisc, or before it (wire)", choice, AT(config.egress) },
	{ "--promisc", NULL, LIVE,
	  "put the interfaces in promiscuous mode", on, AT(config.promisc) },
	{ "--no-shed", NULL, LIVE,
	  "under overload, overflow rather than sample", off, AT(config.shed) },
	{ "--ring", "N", LIVE,
	  "records in each ring", number, AT(config.ring) },
	{ "--workers", "N", LIVE,
	  "kernel threads (one for every four CPUs)", positive, AT(config.workers) },
	{ "--table", "N", COMPARE,
	  "entries in the difference set (live 262144)", number, AT(config.table) },
	{ "--sketch", "hit|acc1|acc2|acc4|acc8", COMPARE,
	  "the structure behind top and freq (hit)", choice, AT(config.sketch) },
	{ "--window", "W", COMPARE,
	  "packets that a sketch remembers (1048576)", number, AT(config.window) },
	{ "--epsilon", "E", COMPARE,
	  "its error, as a share of the window (1/4096)", epsilon, AT(epsilon) },

	{ "--help", NULL, EVERY,
	  "show this help", on, AT(help) },
	{}
};
/* clang-format on */

static_assert(ARRAY_SIZE(option_table) <= 64, "options.given is too narrow");
