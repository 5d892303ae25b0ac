// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "report/causes.h"
#include "report/chart.h"
#include "report/details.h"
#include "report/groups.h"
#include "report/headline.h"
#include "report/html.h"
#include "report/markup.h"
#include "report/tables.h"
#include "report/thresholds.h"

#define PRINTED_ROWS 50 /* as in the style */

typedef void (*section_fn)(struct page *page, const struct summary *summary);

/* What a section of the text says, unwrapped and without its label. NULL if nothing. */
static char *words_of(section_fn section, const struct summary *summary)
{
	struct page page = { .room = SIZE_MAX };
	char *words = NULL;

	section(&page, summary);
	for (size_t i = 0; i < page.len; i++) {
		const char *line = page.lines[i];

		list_add(&words, " ", "%s",
			 line + (*line == ' ' ? strnlen(line, PAGE_INDENT) :
						0));
	}
	page_free(&page);
	return words;
}

static void put_words(FILE *out, const char *lead, section_fn section,
		      const struct summary *summary)
{
	char *words = words_of(section, summary);

	if (words)
		markup(out, "<p>%s%s</p>\n", lead, words);
	free(words);
}

static void put_notes(FILE *out, const struct report *report, size_t from,
		      size_t to)
{
	for (size_t i = from; i < to; i++)
		markup(out, "<p>%s</p>\n", report->notes[i]);
}

static void put_verdict(FILE *out, const struct summary *summary)
{
	static const char *const looks[] = { [OUTCOME_SAME] = "good",
					     [OUTCOME_DIFFERENT] = "bad",
					     [OUTCOME_INCONCLUSIVE] = "doubt" };
	const struct report *report = summary->report;
	struct page page = {};

	section_verdict(&page, summary);
	section_limits(&page, summary);
	section_command(&page, summary);
	markup_begin(out, page.lines[0]);
	markup(out, "<h1 class=%s>%s</h1>\n", looks[summary_tone(summary)],
	       page.lines[0]);
	for (size_t i = 1; i < page.len; i++)
		markup(out, "<p>%s</p>\n", page.lines[i]);
	page_free(&page);
	put_notes(out, report, 0, report->num_hints);
	if (summary->when.last)
		markup(out, "<p>When: %s.</p>\n",
		       format_dates(summary->when.first, summary->when.last).s);
	markup(out,
	       "<p class=dim>pktdiff compared, packet by packet, %s, %s. "
	       "It calls a packet lost only if it can prove that it did not arrive.</p>\n",
	       summary->machine ? "all that entered and left the machine" :
	       report->status	? "the traffic at the points below" :
				  "the captures below",
	       format_dates(report->started_ns,
			    report->started_ns + report->duration_ns)
		       .s);
}

/* Beyond two sources, a hop's figure has those that went elsewhere in it too. */
static void put_hop(FILE *out, const struct summary *summary, u32 from, u32 to)
{
	const struct report *report = summary->report;
	bool pair = report->sources == 2;
	u64 count = pair ? pd_tally_pair(report->tally, from, to)->lost :
			   summary_hop(report, from, to);

	markup(out, "<p class=%s>%s &rarr; %s: %s %s</p>",
	       count && summary->lost ? "bad" : "dim",
	       format_labels(BIT(from)).s, format_labels(BIT(to)).s,
	       count ? format_thousands(count).s : "none",
	       pair || !summary->elsewhere ? "lost" : "ended");
}

static void put_path(FILE *out, const struct summary *summary)
{
	const struct report *report = summary->report;

	markup(out, "<h2>Where</h2>\n<div class='path%s'>\n",
	       report->sources > 3 ? " long" : "");
	for (u32 s = 0; s < report->sources; s++) {
		if (s) {
			markup(out, "<div class=hop>");
			put_hop(out, summary, s - 1, s);
			if (!summary->machine)
				put_hop(out, summary, s, s - 1);
			markup(out, "</div>\n");
		}
		markup(out,
		       "<div class=point><b>%s</b> %s<br><span class=dim>%s packets seen</span></div>\n",
		       format_labels(BIT(s)).s,
		       !summary->machine ? report->source[s].name :
		       s		 ? "leaving the machine" :
					   "entering the machine",
		       format_thousands(report->tally->count[s][PD_CNT_SEEN])
			       .s);
	}
	markup(out, "</div>\n");
}

/* A heading that starts with # is of numbers, and one with _ is left off a phone. */
static void begin_table(FILE *out, const char *look,
			const char *const *headings)
{
	markup(out, "<div class=scroll><table class='%s'><thead><tr>", look);
	for (; *headings; headings++)
		markup(out, "<th class='%s%s'>%s</th>",
		       strchr(*headings, '#') ? "n" : "",
		       strchr(*headings, '_') ? " wide" : "",
		       *headings + strspn(*headings, "#_"));
	markup(out, "</tr></thead><tbody>\n");
}

#define BEGIN_TABLE(out, look, ...) \
	begin_table(out, look, (const char *const[]){ __VA_ARGS__, NULL })

static void end_table(FILE *out, size_t rows)
{
	markup(out, "</tbody></table></div>\n");
	if (rows > PRINTED_ROWS)
		markup(out, "<p class=paper>The page has %s more rows.</p>\n",
		       format_thousands(rows - PRINTED_ROWS).s);
}

static void put_count(FILE *out, u64 count, bool exact)
{
	markup(out, "<td class=n data-key=%s>%s%s</td>",
	       format_word("%llu", count).s, exact ? "" : "~",
	       format_thousands(count).s);
}

static void put_when(FILE *out, const struct pd_period *when)
{
	markup(out, "<td class=wide>%s</td></tr>\n",
	       when->last ? format_dates(when->first, when->last).s : "");
}

static void put_causes(FILE *out, const struct report *report,
		       const struct report_cause *causes, size_t count)
{
	BEGIN_TABLE(out, "", "#Packets", "Cause", "_When");
	for (const struct report_cause *at = causes; at < causes + count;
	     at++) {
		char *text = describe_cause(report, at);

		markup(out, "<tr>");
		put_count(out, at->count, true);
		markup(out, "<td>");
		if (causes == report->end_drops)
			markup(out, "<b>%s</b> ", format_labels(BIT(at->on)).s);
		markup(out, "%s", text);
		if (at->rule.text[0])
			markup(out, "<br><code>%s</code>", at->rule.text);
		if (at->advice[0])
			markup(out, "<br><span class=dim>%s</span>",
			       at->advice);
		markup(out, "</td>");
		put_when(out, &at->when);
		free(text);
	}
	end_table(out, count);
}

static void put_why(FILE *out, const struct summary *summary)
{
	const struct report *report = summary->report;

	if (summary->missing) {
		markup(out, "<h2>Why</h2>\n");
		if (!report->status &&
		    summary_cause(report, "unknown") == summary->missing)
			markup(out,
			       "<p>Captures show which packets are missing, but not what dropped them.</p>\n");
		else
			put_causes(out, report, report->causes,
				   report->num_causes);
	}
	if (report->num_end_drops) {
		markup(out,
		       "<h2>Dropped by the hosts, outside these points</h2>\n");
		put_causes(out, report, report->end_drops,
			   report->num_end_drops);
	}
}

static void put_groups(FILE *out, const struct report *report)
{
	BEGIN_TABLE(out, "sortable", by_names[report->grouping.by], "#Lost",
		    "#Of");
	for (size_t i = 0; i < report->num_groups; i++) {
		const struct report_group *group = &report->groups[i];

		markup(out, "<tr><td>%s</td>", group->key);
		put_count(out, group->lost.estimate,
			  group->lost.low == group->lost.high);
		if (group->counted)
			put_count(out, group->seen.estimate,
				  group->seen.low == group->seen.high);
		fputs(group->counted ? "</tr>\n" : "<td></td></tr>\n", out);
	}
	end_table(out, report->num_groups);
}

static void put_flows(FILE *out, const struct summary *summary)
{
	const struct report *report = summary->report;
	size_t rows = 0;

	if (!report->num_flows || !report->flows->lost)
		return;
	markup(out, "<h2>Whose packets</h2>\n");
	put_words(out, "Most of the loss: ", section_hotspots, summary);
	if (report->num_groups)
		put_groups(out, report);
	markup(out,
	       "<p class=dim>A flow is the packets of one protocol from one address and port "
	       "to another. ~ marks an estimate.</p>\n");
	BEGIN_TABLE(out, "sortable flows", "Flow", "#Lost", "#Of",
		    summary->machine ? "_In and out" : "_Seen on", "_Cause",
		    "_When");
	for (; rows < report->num_flows && report->flows[rows].lost; rows++) {
		const struct report_flow *flow = &report->flows[rows];
		char *way = summary->machine ?
				    format_way(report, &flow->interfaces) :
				    xstrdup(format_labels(BIT(flow->source)).s);

		markup(out, "<tr><td>%s</td>", format_flow(&flow->flow).s);
		put_count(out, flow->lost, !flow->inexact);
		put_count(out, flow->seen.estimate,
			  flow->seen.low == flow->seen.high);
		markup(out, "<td class=wide>%s</td><td class=wide>%s%s</td>",
		       way, flow->cause, flow->mixed ? " and others" : "");
		put_when(out, &flow->when);
		free(way);
	}
	end_table(out, rows);
}

static void put_slowest(FILE *out, const struct report *report)
{
	if (!report->num_slowest)
		return;
	markup(out, "<h2>The slowest flows</h2>\n");
	BEGIN_TABLE(out, "", "Flow", "#Median", "#99%");
	for (size_t i = 0; i < report->num_slowest; i++) {
		const struct report_slow *slow = &report->slowest[i];

		markup(out,
		       "<tr><td>%s</td><td class=n>%s</td><td class=n>%s</td></tr>\n",
		       format_flow(&slow->flow).s,
		       format_duration(slow->delays.p50).s,
		       format_duration(slow->delays.p99).s);
	}
	end_table(out, report->num_slowest);
}

static void put_fact(FILE *out, const char *name, const char *value)
{
	if (value)
		markup(out, "<dt>%s</dt><dd>%s</dd>\n", name, value);
}

static void put_method(FILE *out, const struct summary *summary)
{
	static const struct {
		const char *name;
		section_fn section;
	} facts[] = {
		{ "Not compared", section_excluded },
		{ "Recognised", section_recognised },
		{ "Rewritten", section_rewrites },
		{ "Translated", section_translations },
		{ "Kernel counters", section_counters },
	};
	const struct report *report = summary->report;

	markup(out, "<h2>How it was measured</h2>\n<dl>\n");
	put_fact(out, "Command", report->command);
	put_fact(out, "Monitor", report->name);
	put_fact(out, "Run on", report->host);
	put_fact(out, "Kernel", report->kernel);
	put_fact(out, "pktdiff", report->release);
	put_fact(out, "Duration", format_duration(report->duration_ns).s);
	put_fact(out, "Filter", report->filter);
	for (size_t i = 0; i < ARRAY_SIZE(facts); i++) {
		char *words = words_of(facts[i].section, summary);

		put_fact(out, facts[i].name, words);
		free(words);
	}
	markup(out, "</dl>\n");
	put_notes(out, report, report->num_hints,
		  report->num_notes - report->num_blind);
}

void html_report(FILE *out, const struct report *report)
{
	struct summary summary = summary_make(report);

	put_verdict(out, &summary);
	if (!report_is_unknown(report) && !report->disjoint) {
		if (report->num_steps) {
			chart_loss(out, report);
			chart_delay(out, report);
		}
		put_path(out, &summary);
		put_why(out, &summary);
		put_flows(out, &summary);
		put_slowest(out, report);
		markup(out, "<h2>Blind spots</h2>\n");
		put_notes(out, report, report->num_notes - report->num_blind,
			  report->num_notes);
		if (!report->num_blind)
			markup(out,
			       "<p>None: nothing is known that could have hidden a loss.</p>\n");
	}
	put_method(out, &summary);
	markup_end(out);
}
