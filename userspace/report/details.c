// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "report/details.h"
#include "report/format.h"

#define HISTOGRAM_BARS 24
#define MOST_TRANSLATIONS 4

static void put_list(struct page *page, const char *label, char *list)
{
	if (list)
		page_wrap(page, label, "%s", list);
	free(list);
}

static u64 add_hop(char **list, const struct report *report, u32 from, u32 to)
{
	u64 lost = summary_hop(report, from, to);

	if (lost)
		list_add(list, ", ", "%c" NBSP "->" NBSP "%c" NBSP "%llu",
			 report_label(from), report_label(to), lost);
	return lost;
}

void section_hops(struct page *page, const struct summary *summary)
{
	const struct report *report = summary->report;
	u64 rest = summary->missing;
	char *list = NULL;

	if (report->sources == 2)
		return;
	for (u32 i = 1; i < report->sources; i++)
		rest -= add_hop(&list, report, i - 1, i);
	for (u32 i = report->sources - 1; i > 0; i--)
		rest -= add_hop(&list, report, i, i - 1);
	if (rest)
		list_add(&list, ", ", "%llu not as on a chain", rest);
	put_list(page, summary->elsewhere ? "ends at hop" : "lost at hop",
		 list);
}

static void put_histogram(struct page *page, const struct report *report,
			  u32 from, u32 to)
{
	const struct pd_pair *pair = pd_tally_pair(report->tally, from, to);
	u32 first = pd_delay_bucket(pair->min);
	u32 last = pd_delay_bucket(pair->max);
	u64 bars[HISTOGRAM_BARS] = {};
	u32 count;

	if (!pair->count || last <= first)
		return;
	count = min_t(u32, last - first + 1, HISTOGRAM_BARS);
	for (u32 i = first; i <= last; i++)
		bars[(i - first) * count / (last - first + 1)] +=
			pair->buckets[i];
	page_line(page, "  %-*s%c -> %c %8s |%s| %s", PAGE_INDENT - 2,
		  page->len ? "" : "delays", report_label(from),
		  report_label(to), format_duration(pair->min).s,
		  spark_line(bars, count).s, format_duration(pair->max).s);
}

void section_histograms(struct page *page, const struct summary *summary)
{
	put_histogram(page, summary->report, 0, summary->report->sources - 1);
	put_histogram(page, summary->report, summary->report->sources - 1, 0);
	if (page->len > page->room)
		page_cut(page, 0);
}

static struct word format_change(const struct field *field,
				 const struct pd_change *change,
				 const char *arrow)
{
	return format_word(
		"%s" NBSP "%s" NBSP "%s",
		format_value(field->kind, change->family, change->from).s,
		arrow, format_value(field->kind, change->family, change->to).s);
}

void section_rewrites(struct page *page, const struct summary *summary)
{
	char *list = NULL;

	for (u32 i = 0; i < PD_NUM_REWRITES; i++) {
		const struct pd_rewrite *rewrite =
			&summary->report->tally->rewrites[i];
		const struct field *field = &rewrite_fields[i];
		struct pd_change changes[PD_CHANGES];
		bool brief = field->kind == PD_VALUE_NUMBER ||
			     field->kind == PD_VALUE_VLAN;
		u32 kinds = brief ? summary_changes(rewrite, changes) : 0;

		if (rewrite->count)
			list_add(&list, ", ", "%s" NBSP "%llu", field->name,
				 rewrite->count);
		if (kinds)
			list_add(&list, NBSP, "(%s%s)",
				 format_change(field, changes, "->").s,
				 kinds > 1 ? NBSP "..." : "");
	}
	put_list(page, "rewritten", list);
}

/* Is @changes[@at] only the way back of a commoner translation? */
static bool is_reply(const struct pd_change *changes, u32 at)
{
	const size_t size = sizeof(changes->from);

	for (u32 i = 0; i < at; i++)
		if (!memcmp(changes[i].from, changes[at].to, size) &&
		    !memcmp(changes[i].to, changes[at].from, size))
			return true;
	return false;
}

void section_translations(struct page *page, const struct summary *summary)
{
	const struct pd_rewrite *rewrites = summary->report->tally->rewrites;
	const struct field *field = &rewrite_fields[PD_REWRITE_ADDR];
	struct pd_change changes[PD_CHANGES];
	u32 count = summary_changes(&rewrites[PD_REWRITE_ADDR], changes);
	char *list = NULL;
	u32 shown = 0;

	for (u32 i = 0; i < count; i++) {
		const struct pd_change *change = &changes[i];

		/* Both ways are shown while they fit, as either may be sought. */
		if (count > MOST_TRANSLATIONS && is_reply(changes, i))
			continue;
		if (shown++ == MOST_TRANSLATIONS) {
			list_add(&list, ", ", "...");
			break;
		}
		if (change->family == PD_FAMILY_IPV4)
			list_add(&list, ", ", "%s",
				 format_change(field, change, "=>").s);
		else
			list_add(&list, ", ", "%s => %s",
				 format_address(change->family, change->from).s,
				 format_address(change->family, change->to).s);
	}
	put_list(page, "translated", list);
}

void section_recognised(struct page *page, const struct summary *summary)
{
	char *list = NULL;

	for (u32 i = 0; recognised_names[i]; i++)
		if (report_recognised(summary->report) & BIT(i))
			list_add(&list, ", ", "%s", recognised_names[i]);
	put_list(page, "recognised", list);
}

void section_excluded(struct page *page, const struct summary *summary)
{
	const u64 *sum = summary->sum;
	u64 named =
		sum[PD_CNT_CONTROL] + sum[PD_CNT_DEDUPED] + sum[PD_CNT_FOREIGN];
	const struct {
		u64 count;
		const char *what;
	} kinds[] = {
		{ sum[PD_CNT_CONTROL], "link-local control" },
		{ sum[PD_CNT_IGNORED] - min(named, sum[PD_CNT_IGNORED]),
		  report_is_narrowed(summary->report) ? "ignored" :
							"filtered out" },
		{ sum[PD_CNT_DEDUPED], "repeated" },
		{ sum[PD_CNT_FOREIGN], "not for this host" },
		{ sum[PD_CNT_LOCAL], "local to this host" },
		{ sum[PD_CNT_SKIPPED], "skipped by sampling" },
		{ sum[PD_CNT_PENDING], "still pending" },
	};
	char *list = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (kinds[i].count)
			list_add(&list, ", ", "%llu" NBSP "%s", kinds[i].count,
				 kinds[i].what);
	put_list(page, "not compared", list);
}

static void put_notes(struct page *page, const char *label,
		      const struct report *report, size_t from, size_t to)
{
	for (size_t i = from; i < to; i++) {
		char *note = escape_terminal(report->notes[i]);

		page_wrap(page, i == from || !label ? label : "", "%s", note);
		free(note);
	}
}

void section_hints(struct page *page, const struct summary *summary)
{
	put_notes(page, NULL, summary->report, 0, summary->report->num_hints);
}

void section_blind_spots(struct page *page, const struct summary *summary)
{
	const struct report *report = summary->report;

	put_notes(page, "blind spots", report,
		  report->num_notes - report->num_blind, report->num_notes);
	if (!report->num_blind && !report_is_unknown(report))
		page_wrap(page, "blind spots", "none");
}

void section_notes(struct page *page, const struct summary *summary)
{
	const struct report *report = summary->report;

	put_notes(page, "notes", report, report->num_hints,
		  report->num_notes - report->num_blind);
}
