// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "report/causes.h"
#include "report/format.h"

#define COUNT_COLUMN (PAGE_INDENT - 4)

/* Reasons that have no kind, or say more than it does. */
static const struct {
	const char *name, *gloss;
} glosses[] = {
	{ "CPU_BACKLOG", "netdev_max_backlog was reached" },
	{ "DUP_FRAG", "a repeated fragment" },
	{ "FRAG_REASM_TIMEOUT", "other fragments never came" },
	{ "FULL_RING", "the device's ring was full" },
	{ "IPV6DISABLED", "IPv6 is off on the interface" },
	{ "IPV6_BAD_EXTHDR", "a bad extension header" },
	{ "IP_NOPROTO", "no handler for the protocol" },
	{ "NEIGH_QUEUEFULL", "too many awaited ARP or ND" },
	{ "NOMEM", "out of memory" },
	{ "OTHERHOST", "addressed to another MAC address" },
	{ "PKT_TOO_SMALL", "shorter than its headers say" },
	{ "SOCKET_FILTER", "a socket's filter" },
	{ "UNHANDLED_PROTO", "no handler for the EtherType" },
	{ "UNICAST_IN_L2_MULTICAST", "unicast IP in a multicast frame" },
	{ "XDP", "an XDP program" },
};

const char *cause_gloss(const struct report_cause *cause)
{
#define MEANING(NAME, name, meaning) meaning,
	static const char *const meanings[] = { PD_KINDS(MEANING) };
#undef MEANING

	for (size_t i = 0; i < ARRAY_SIZE(glosses); i++)
		if (!strcmp(glosses[i].name, cause->name))
			return glosses[i].gloss;
	return meanings[cause->kind];
}

const char *rule_family(const struct pd_rule *rule)
{
	/* By NFPROTO_ value, whose header clashes with libc's. */
	static const char *const names[] = {
		[1] = "inet",	[2] = "ip",	[3] = "arp",
		[5] = "netdev", [7] = "bridge", [10] = "ip6",
	};

	return rule->family < ARRAY_SIZE(names) && names[rule->family] ?
		       names[rule->family] :
		       "unknown";
}

char *format_interface(const struct report *report, const char *name)
{
	for (size_t i = 0; i < report->num_containers; i++)
		if (!strcmp(report->containers[i].interface, name))
			return xasprintf("%s (%s)", name,
					 report->containers[i].name);
	return xstrdup(name);
}

static void add_rule(char **list, const struct pd_rule *rule)
{
	list_add(list, ", ", "%s%s %s %s", rule->legacy ? "legacy " : "",
		 rule_family(rule), rule->table, rule->chain);
	if (rule->handle)
		list_add(list, ", ", "%s %llu",
			 rule->legacy ? "number" : "handle", rule->handle);
}

char *format_kind(const struct report_packet *packet)
{
	char *list = NULL;

	if (packet->kind < PD_KIND_OTHER)
		return xstrdup("");
	list_add(&list, "", "kind %s", pd_kind_name(packet->kind));
	if (packet->rule)
		add_rule(&list, packet->rule);
	if (packet->interface[0])
		list_add(&list, ", ", "on %s", packet->interface);
	return list;
}

char *format_comment(const struct report_packet *packet)
{
	char *kind = format_kind(packet), *valid = escape_utf8(kind);
	char *comment = xasprintf(
		"unmatched: on %c, missing on %s; cause %s%s%s%s%s",
		report_label(packet->source), format_labels(packet->missing).s,
		packet->cause, packet->location[0] ? " in " : "",
		packet->location, *valid ? "; " : "", valid);

	free(valid);
	free(kind);
	return comment;
}

char *describe_rule(const struct report_cause *cause)
{
	const struct report_rule *rule = &cause->rule;
	char *list = NULL, *text;

	add_rule(&list, &rule->id);
	if (rule->inferred)
		list_add(&list, ", ", "inferred from counters");
	text = xasprintf("%s%s%s%s: %s", pd_kind_name(cause->kind),
			 rule->comment[0] ? " \"" : "", rule->comment,
			 rule->comment[0] ? "\"" : "", list);
	free(list);
	return text;
}

char *describe_cause(const struct report *report,
		     const struct report_cause *cause)
{
	char *text = NULL;

	if (cause->rule.id.family)
		text = describe_rule(cause);
	else
		text = xstrdup(report->reconciled && !cause->kind ?
				       "between the hosts" :
				       cause_gloss(cause));
	if (cause->interface[0]) {
		char *name = format_interface(report, cause->interface);

		list_add(&text, ", ", "on %s", name);
		free(name);
	}
	/* The function says more than the reason only if that has no kind. */
	if (cause->kind == PD_KIND_OTHER && cause->location[0])
		list_add(&text, " ", "(%s in %s)", cause->name,
			 cause->location);
	else if (cause->kind >= PD_KIND_OTHER && !cause->rule.id.family)
		list_add(&text, " ", "(%s)", cause->name);
	return text;
}

static void put_text(struct page *page, const char *label, const char *text)
{
	char *escaped = escape_terminal(text);

	page_wrap(page, label, "%s", escaped);
	free(escaped);
}

static void put_cause(struct page *page, const struct report *report,
		      const struct report_cause *cause)
{
	struct word count = format_count(cause->count, COUNT_COLUMN);
	char *text = describe_cause(report, cause);

	put_text(page, format_word("%*s", COUNT_COLUMN, count.s).s, text);
	free(text);
}

/* The first @detailed causes get their rule's text, or their advice. */
static void put_causes(struct page *page, const struct summary *summary,
		       size_t detailed)
{
	const struct report *report = summary->report;

	page_cut(page, 0);
	for (size_t i = 0; i < report->num_causes && page->len <= page->room;
	     i++) {
		const struct report_cause *cause = &report->causes[i];

		/* The headline has told of these. */
		if (cause->kind == PD_KIND_ELSEWHERE)
			continue;
		if (!page->len)
			page_line(page, "  %*s  why", COUNT_COLUMN,
				  summary->duplicates ? "missing" : "lost");
		put_cause(page, report, cause);
		if (!detailed)
			continue;
		detailed--;
		put_text(page, "",
			 cause->rule.text[0] ? cause->rule.text :
					       cause->advice);
	}
}

void section_causes(struct page *page, const struct summary *summary)
{
	size_t detailed = min(page->room, summary->report->num_causes);

	/* Files never have more to say than this. */
	if (!summary->report->status &&
	    summary_cause(summary->report, "unknown") == summary->missing)
		return;
	do {
		put_causes(page, summary, detailed);
	} while (page->len > page->room && detailed--);
}

/* Each gets its rule's text, or its advice, while there is room for the rest. */
void section_end_drops(struct page *page, const struct summary *summary)
{
	const struct report *report = summary->report;

	for (size_t i = 0; i < report->num_end_drops; i++) {
		const struct report_cause *drop = &report->end_drops[i];
		struct word count = format_count(drop->count, COUNT_COLUMN - 5);
		char *text = describe_cause(report, drop);

		if (!i)
			page_line(page, "  %*s  by the hosts, outside the taps",
				  COUNT_COLUMN, "dropped");
		put_text(page,
			 format_word("%*s on %c", COUNT_COLUMN - 5, count.s,
				     report_label(drop->on))
				 .s,
			 text);
		free(text);
		if (page->len + report->num_end_drops - i <= page->room)
			put_text(page, "",
				 drop->rule.text[0] ? drop->rule.text :
						      drop->advice);
	}
}

void section_counters(struct page *page, const struct summary *summary)
{
	const struct report *report = summary->report;
	char *list = NULL;

	for (size_t i = 0; i < report->num_counters; i++) {
		char *name = escape_terminal(report->counters[i].name);

		list_add(&list, ", ", "%s" NBSP "+%llu", name,
			 report->counters[i].rise);
		free(name);
	}
	if (list)
		page_wrap(page, "counters", "%s", list);
	free(list);
}
