// SPDX-License-Identifier: GPL-2.0
/* Shares one screen among the sections of the report. */
#include <stdlib.h>
#include <string.h>

#include "report/causes.h"
#include "report/details.h"
#include "report/format.h"
#include "report/groups.h"
#include "report/headline.h"
#include "report/slowest.h"
#include "report/tables.h"
#include "report/text.h"
#include "report/thresholds.h"
#include "report/timeline.h"

#define ALL (1 << 20)
#define ROUNDS 5

static void section_gap(struct page *page, const struct summary *summary)
{
	page_line(page, "%s", "");
}

static void section_cause_gap(struct page *page, const struct summary *summary)
{
	if (summary->report->status &&
	    (summary->lost || summary->report->num_end_drops))
		section_gap(page, summary);
}

static void section_flow_gap(struct page *page, const struct summary *summary)
{
	if (summary->report->num_flows && summary->report->flows->lost)
		section_gap(page, summary);
}

static void section_matrix_gap(struct page *page, const struct summary *summary)
{
	if (summary->report->sources > 2 && summary->missing)
		section_gap(page, summary);
}

static void section_foot_gap(struct page *page, const struct summary *summary)
{
	if (summary_compared(summary))
		section_gap(page, summary);
}

/*
 * In the order of the page. Lines are dealt in rounds: in each, a section may
 * grow to the size given for that round, while lines last. So { 1, 3, ALL } gets
 * a line early, and three only once every section has had its first share.
 */
static const struct section {
	void (*draw)(struct page *page, const struct summary *summary);
	size_t most[ROUNDS];
} sections[] = {
	{ section_command, { ALL } },
	{ section_verdict, { ALL } },
	{ section_limits, { ALL } },
	{ section_hints, { ALL } },
	{ section_sources, { ALL } },
	{ section_cause_gap, { 0, 0, 1 } },
	{ section_causes, { 2, 5, 7, 11, ALL } },
	{ section_end_drops, { 2, 5, 7, ALL } },
	{ section_gap, { 0, 0, 1 } },
	{ section_matrix, { ALL } },
	{ section_hops, { 1, ALL } },
	{ section_matrix_gap, { 0, 0, 0, 1 } },
	{ section_pairs, { 0, 0, 3, 0, ALL } },
	{ section_flow_gap, { 0, 0, 1 } },
	{ section_flows, { 1, 5, 5, 7, ALL } },
	{ section_groups, { 3, 5, 8, 12, ALL } },
	{ section_foot_gap, { 0, 0, 1 } },
	{ section_hotspots, { 2 } },
	{ section_when, { 0, 2, 0, 3 } },
	{ section_slowest, { 0, 0, 2, 3, 4 } },
	{ section_histograms, { 0, 0, 0, 0, 2 } },
	{ section_rewrites, { 0, 1, ALL } },
	{ section_translations, { 0, 2, 2, ALL } },
	{ section_recognised, { 0, 1 } },
	{ section_excluded, { 0, 1, ALL } },
	{ section_counters, { 0, 1, 1, 2, 4 } },
	{ section_gauges, { 0, 0, ALL } },
	{ section_blind_spots, { 2, ALL } },
	{ section_notes, { 1, 4, ALL } },
};

/* Keep @room lines, and show that the last is not the end. */
static void cut_short(struct page *page, size_t room)
{
	static const char mark[] = " ... (--json)";
	size_t len;
	char *line;

	if (page->len <= room)
		return;
	page_cut(page, room);
	if (!room)
		return;
	line = page->lines[--page->len];
	len = strlen(line);
	while (len + sizeof(mark) > PAGE_COLUMNS ||
	       (len > PAGE_INDENT && line[len] && line[len] != ' '))
		len--;
	page_line(page, "%.*s%s", (int)len, line, mark);
	free(line);
}

static bool speaks_of_loss(size_t section)
{
	return sections[section].draw == section_causes ||
	       sections[section].draw == section_pairs;
}

void text_layout(struct page *page, const struct report *report, size_t rows)
{
	struct page parts[ARRAY_SIZE(sections)] = {};
	struct summary summary = summary_make(report);

	for (size_t round = 0; round < ROUNDS; round++) {
		for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
			struct page *part = &parts[i];

			if (sections[i].most[round] <= part->len ||
			    (report->disjoint && speaks_of_loss(i)))
				continue;
			rows += part->len;
			part->room = min(rows, sections[i].most[round]);
			page_free(part);
			sections[i].draw(part, &summary);
			cut_short(part, part->room);
			rows -= part->len;
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		for (size_t line = 0; line < parts[i].len; line++) {
			const char *text = parts[i].lines[line];

			/* What was to stand between two gaps may have had no room. */
			if (*text || (page->len && *page->lines[page->len - 1]))
				page_line(page, "%s", text);
		}
		page_free(&parts[i]);
	}
}

void text_packet(FILE *out, const struct report_packet *packet)
{
	char *cause =
		escape_terminal(packet->pending ? "pending" : packet->cause);
	char *location = escape_terminal(packet->location);
	char *raw = format_kind(packet), *kind = escape_terminal(raw);

	fprintf(out, "%s on %c not %s  %s  length %u  %s",
		format_clock(packet->time, 6).s, report_label(packet->source),
		format_labels(packet->missing).s, format_flow(&packet->flow).s,
		packet->len, cause);
	if (*location)
		fprintf(out, " in %s", location);
	if (packet->frame)
		fprintf(out, "  frame %llu", packet->frame);
	fprintf(out, "%s%s\n", *kind ? "  " : "", kind);
	free(kind);
	free(raw);
	free(location);
	free(cause);
}

void text_packets(FILE *out, const struct report *report)
{
	for (size_t i = 0; i < report->num_packets; i++)
		text_packet(out, &report->packets[i]);
}

void text_report(FILE *out, const struct report *report)
{
	struct page page = {};

	/* A flow takes up to three lines, and is no reason to leave out the rest. */
	text_layout(&page, report,
		    report->most_rows ? 3 * (report->most_rows + TEXT_ROWS) :
					TEXT_ROWS);
	page_print(&page, out);
	page_free(&page);
	if (report->num_packets)
		fputc('\n', out);
	text_packets(out, report);
}
