// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "report/causes.h"
#include "report/format.h"
#include "report/tables.h"

#define FLOW_COLUMN 44

void section_matrix(struct page *page, const struct summary *summary)
{
	const struct report *report = summary->report;
	int width = report->sources > 6 ? 7 : 9;
	char *line = NULL;

	if (report->sources == 2 || !summary->missing)
		return;
	for (u32 to = 0; to < report->sources; to++)
		list_add(&line, "", " %*s", width,
			 format_word("not %c", report_label(to)).s);
	page_line(page, "  missing%s", line);
	for (u32 from = 0; from < report->sources; from++) {
		free(line);
		line = NULL;
		for (u32 to = 0; to < report->sources; to++) {
			u64 n = pd_tally_pair(report->tally, from, to)->missing;

			list_add(&line, "", " %*s", width,
				 from == to ? "-" : format_count(n, width).s);
		}
		page_line(page, "  on %c   %s", report_label(from), line);
	}
	free(line);
}

static struct word quantile(const struct pd_pair *pair, u32 percent)
{
	if (!pair->count)
		return format_word("-");
	return format_duration(pd_pair_quantile(pair, percent));
}

static void pair_row(struct page *page, const struct summary *summary, u32 from,
		     u32 to)
{
	const struct pd_tally *tally = summary->report->tally;
	const struct pd_pair *pair = pd_tally_pair(tally, from, to);
	u64 packets = pair->count + pair->missing;
	bool whole = !report_is_narrowed(summary->report) &&
		     !summary->report->reconciled;

	/* Without delays to trust, a matched packet has no direction. */
	if ((!pair->count && !pd_tally_pair(tally, to, from)->count) ||
	    summary->machine || summary->report->source[from].has_offset ||
	    summary->report->source[to].has_offset)
		packets = summary->matched + pair->missing;
	if (summary->total > summary_compared(summary))
		packets += tally->count[from][PD_CNT_LOCAL];
	if (summary->report->reconciled)
		packets = max(summary->report->source[from].heading[to < from],
			      pair->lost);
	page_line(
		page, "  %c -> %c %10s %9s %6s %10s %8s %9s %7s",
		report_label(from), report_label(to),
		format_count(packets, 10).s, format_count(pair->lost, 9).s,
		packets ?
			format_percent((double)pair->lost / (double)packets).s :
			"",
		quantile(pair, 50).s, quantile(pair, 99).s,
		whole ? format_count(pair->reordered, 9).s : "-",
		whole ? format_count(pair->burst, 7).s : "-");
}

/* Neighbours, or, if there is no room for them all, the two ends. */
void section_pairs(struct page *page, const struct summary *summary)
{
	u32 last = summary->report->sources - 1;
	u32 step = page->room > 2UL * last ? 1 : last;

	if (!summary_compared(summary) ||
	    page->room < (summary->machine ? 2 : 3))
		return;
	page_line(page, "%19s %9s %17s %8s %9s %7s", "packets", "lost",
		  "delay p50", "p99", "reordered", "burst");
	for (u32 from = 0; from < last; from += step)
		pair_row(page, summary, from, from + step);
	for (u32 from = last; from > 0 && !summary->machine; from -= step)
		pair_row(page, summary, from, from - step);
}

static struct word flow_figure(u64 count, bool exact)
{
	return format_word("%s%s", exact ? "" : "~",
			   format_count(count, exact ? 6 : 5).s);
}

/* A packet of the host's own comes in by no interface. */
char *format_way(const struct report *report, const struct pd_interfaces *by)
{
	char *in = format_interface(report, by->in[0] ? by->in : "(own)");
	char *out = format_interface(report, by->out);
	char *way = xasprintf("%s%s%s", in, *out ? " -> " : "", out);
	char *escaped = escape_terminal(way);

	free(way);
	free(out);
	free(in);
	return escaped;
}

/* A flow too long for its column gets a line, or two, to itself. */
static void flow_row(struct page *page, const struct summary *summary,
		     const struct report_flow *flow)
{
	bool machine = summary->machine;
	struct word name = format_flow(&flow->flow);
	struct word lost = flow_figure(flow->lost, !flow->inexact);
	struct word of = flow_figure(flow->seen.estimate,
				     flow->seen.low == flow->seen.high);
	const char *rest = name.s, *arrow = strchr(name.s, '>');
	const int cause_column = 14, way_column = 17;
	char *last = machine ? format_way(summary->report, &flow->interfaces) :
			       escape_terminal(flow->cause);

	if (strlen(rest) > PAGE_COLUMNS - 3) {
		page_line(page, "  %.*s", (int)(arrow - rest), rest);
		rest = arrow;
	}
	if (strlen(rest) > FLOW_COLUMN) {
		page_line(page, "  %s", rest);
		rest = "";
	}
	if (!machine) {
		page_line(page, "  %-*s %c %7s %7s %.*s%s", FLOW_COLUMN, rest,
			  report_label(flow->source), lost.s, of.s,
			  cause_column, last, flow->mixed ? "+" : "");
	} else if (strlen(last) <= (size_t)way_column) {
		page_line(page, "  %-*s %7s %7s %s", FLOW_COLUMN, rest, lost.s,
			  of.s, last);
	} else {
		page_line(page, "  %-*s %7s %7s", FLOW_COLUMN, rest, lost.s,
			  of.s);
		page_line(page, "%*.*s", PAGE_COLUMNS - 1, PAGE_COLUMNS - 1,
			  last);
	}
	free(last);
}

/* A comparison of files keeps what leaves the log, but a monitor cannot. */
static bool log_has_wrapped(const struct summary *summary)
{
	return summary->report->status &&
	       summary->sum[PD_CNT_UNMATCHED] > PD_LOG_SIZE;
}

void section_flows(struct page *page, const struct summary *summary)
{
	const struct report *report = summary->report;
	size_t shown = 0, losing = 0, left;

	while (losing < report->num_flows && report->flows[losing].lost)
		losing++;
	if (!losing || report->grouped)
		return;
	if (summary->machine)
		page_line(page, "  %-*s %7s %7s in -> out", FLOW_COLUMN, "flow",
			  "lost", "of");
	else
		page_line(page, "  %-*s %s %7s %7s cause", FLOW_COLUMN - 6,
			  "flow", report->sources == 2 ? "only on" : "seen on",
			  "lost", "of");
	for (; shown < report_rows(report, losing); shown++) {
		size_t before = page->len;

		flow_row(page, summary, &report->flows[shown]);
		if (page->len + (shown + 1 < losing) > page->room) {
			page_cut(page, shown ? before : 0);
			break;
		}
	}
	left = losing - shown + report->cut_flows;
	if (left)
		page_line(page,
			  "  ... %zu %sflow%s (--limit shows them, --list %s)",
			  left, shown ? "more " : "losing ", plural(left),
			  log_has_wrapped(summary) ? "the latest packets" :
						     "every packet");
}

void section_gauges(struct page *page, const struct summary *summary)
{
	const struct report *report = summary->report;
	const struct pd_status *status = report->status;
	char *rates = NULL, *peaks = NULL;

	if (!status || status->state != PD_STATE_RUNNING ||
	    report_is_narrowed(report))
		return;
	for (u32 i = 0; i < report->sources; i++) {
		list_add(&rates, ", ", "%c" NBSP "%s", report_label(i),
			 format_count(status->source[i].rate_pps, 6).s);
		list_add(&peaks, ", ", "%c" NBSP "%s", report_label(i),
			 format_count(status->source[i].ring_high_water, 6).s);
	}
	page_wrap(page, "rate", "%s packets/s", rates);
	/* The rest is of a monitor in the kernel. */
	if (status->workers) {
		page_wrap(page, "ring peak", "%s of %llu records", peaks,
			  status->ring_size);
		page_wrap(
			page, "table",
			"%llu of %llu entries; memory %.1f MiB, %llu worker%s",
			status->table_used, status->table_size,
			(double)status->memory_bytes / (1 << 20),
			status->workers, plural(status->workers));
	}
	free(rates);
	free(peaks);
}
