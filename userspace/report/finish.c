// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "report/finish.h"
#include "report/format.h"
#include "report/groups.h"
#include "report/hints.h"
#include "report/slowest.h"
#include "report/timeline.h"

/* A mirror port is given as ":in", or lacks what nothing was seen to drop. */
static bool promisc_could_help(const struct report *report, u32 silent)
{
	if (!report->status || report->config.promisc)
		return false;
	pd_for_each_source(s, silent) {
		const char *way = strrchr(report->source[s].name, ':') ?: "";

		if (!strcmp(way, ":in") ||
		    (strcmp(way, ":out") && summary_cause(report, "unknown")))
			return true;
	}
	return false;
}

static void note_silence(struct report *report)
{
	u32 silent = (BIT(report->sources) - 1) &
		     ~summary_sources(report, PD_CNT_SEEN);

	if (silent && !(report->status && report->status->machine))
		report_note(report, "%s saw no packets at all%s.",
			    format_labels(silent).s,
			    promisc_could_help(report, silent) ?
				    "; a mirror port needs --promisc" :
				    "");
}

static bool table_can_grow(const struct report *report)
{
	return report->config.table < PD_MAX_TABLE;
}

static void note_sampling(struct report *report, const struct summary *summary)
{
	const struct pd_status *status = report->status;
	const char *remedy = table_can_grow(report) ?
				     "Raise --table or --ring." :
				     "Shorten --max-delay or raise --ring.";
	u64 base = report->config.sample;

	if (base > 1)
		report_note(
			report,
			"One packet in %llu was compared (--sample); counts are of those.",
			base);
	if (!summary->shed || !status)
		return;
	if (status->shed_all_peak > 1)
		report_note(
			report,
			"Under overload, all flows were shed to as few as 1 packet in %llu, and heavy ones to 1 in %llu; counts are of those. %s",
			base * status->shed_all_peak,
			base * max(status->shed_all_peak,
				   status->shed_heavy_peak),
			remedy);
	else
		report_note(
			report,
			"Under overload, heavy flows were shed to as few as 1 packet in %llu; the others were not. %s",
			base * status->shed_heavy_peak, remedy);
}

static struct word format_offset(s64 offset)
{
	return format_word(
		"%s %s",
		format_duration(offset < 0 ? -(u64)offset : (u64)offset).s,
		offset < 0 ? "behind" : "ahead of");
}

static void note_offsets(struct report *report)
{
	for (u32 i = 0; i < report->sources; i++) {
		const struct report_source *source = &report->source[i];
		u64 range = (u64)source->offset_max_ns - source->offset_min_ns;
		const char *effect = source->has_offset ? "are relative" :
							  "include that";

		if (source->has_range && range >= NSEC_PER_MSEC)
			report_note(
				report,
				"%c's clock moved by %s, between %s A's and %s it, so delays %s.",
				report_label(i), format_duration(range).s,
				format_offset(source->offset_min_ns).s,
				format_offset(source->offset_max_ns).s, effect);
		else if (source->has_offset || source->has_range)
			report_note(
				report,
				"%c's clock was taken to be %s A's, so delays %s.",
				report_label(i),
				format_offset(source->offset_ns).s, effect);
	}
}

/* Beside a changed TTL, a changed MAC address is only a router's doing. */
static void note_macs(struct report *report, const struct summary *summary)
{
	const struct pd_rewrite *rewrites = report->tally->rewrites;
	u64 count = rewrites[PD_REWRITE_MAC].count;

	for (u32 i = 0; i < PD_NUM_REWRITES; i++)
		if (i != PD_REWRITE_MAC && rewrites[i].count)
			return;
	if (count && !summary->missing && !summary->machine)
		report_note(
			report,
			"%llu packet%s matched with only a MAC address changed; --match frame counts that as a difference.",
			count, plural(count));
}

static void note_unnamed_rules(struct report *report)
{
	u64 count = 0;

	for (size_t i = 0; i < report->num_causes; i++) {
		const struct report_cause *cause = &report->causes[i];

		if (!cause->rule.id.family && (cause->kind == PD_KIND_RULE ||
					       cause->kind == PD_KIND_POLICY))
			count += cause->count;
	}
	if (!count || !report->status)
		return;
	report_note(
		report, "%llu firewall drop%s not attributed to a rule: %s.",
		count, count == 1 ? " was" : "s were",
		report->status->names_rules ?
			"the rule could not be followed, or the monitor has no room for more" :
			"that needs a kernel with DYNAMIC_FTRACE and KPROBES, and kernel.ftrace_enabled=1");
}

static void note_many_flows(struct report *report,
			    const struct summary *summary)
{
	char *hotspots = format_hotspots(summary);

	if (summary->inexact)
		report_note(
			report, "%s; the totals are exact.%s%s%s",
			report_is_narrowed(report) ?
				"Not every flow's losses in the span are remembered exactly" :
				"Too many flows lost packets to count each exactly",
			hotspots ? " Most of the loss is that of " : "",
			hotspots ?: "", hotspots ? "." : "");
	free(hotspots);
}

static void add_remarks(struct report *report, const struct summary *summary)
{
	u64 malformed = summary->sum[PD_CNT_MALFORMED];

	note_silence(report);
	note_sampling(report, summary);
	note_offsets(report);
	note_many_flows(report, summary);
	note_macs(report, summary);
	note_unnamed_rules(report);
	if (malformed)
		report_note(
			report,
			"%llu malformed packet%s compared by length and first 64 bytes.",
			malformed, malformed == 1 ? " was" : "s were");
	if (report->unlisted)
		report_note(
			report,
			"Only the latest packets are listed; there were %llu more.",
			report->unlisted);
}

/* Returns the packets that it has accounted for. */
static u64 note_counter(struct report *report, const struct summary *summary,
			enum pd_counter counter, const char *what)
{
	u64 count = summary->sum[counter];

	if (count)
		report_note(report, "%llu on %s %s", count,
			    format_labels(summary_sources(report, counter)).s,
			    what);
	return count;
}

static void note_caveats(struct report *report)
{
	static const struct {
		u32 caveat;
		const char *text;
	} texts[] = {
		{ PD_CAVEAT_GONE,
		  "lost an interface, its last, which ended its coverage" },
		{ PD_CAVEAT_XDP,
		  "has an XDP program, whose drops and redirects no tap sees" },
		{ PD_CAVEAT_TC,
		  "has a tc ingress filter or qdisc that came while it was watched, so that moment is unverified" },
		{ PD_CAVEAT_OFFLOAD,
		  "may offload forwarding to hardware or a flowtable, where no tap sees it" },
		{ PD_CAVEAT_MISSED,
		  "dropped frames on receipt, before any tap (see ip -s -s link), so what it lacks may have reached it" },
		{ PD_CAVEAT_UNSENT,
		  "has a driver that dropped frames after taking them (see ip -s link); they count as sent" },
		{ PD_CAVEAT_UNTAPPED,
		  "could not tap a new interface, for lack of memory or past the limit of 4096, which ended its coverage" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		u32 mask = summary_caveat(report, texts[i].caveat);

		if (mask)
			report_note(report, "%s %s.", format_labels(mask).s,
				    texts[i].text);
	}
}

static void add_blind_spots(struct report *report,
			    const struct summary *summary)
{
	u64 told = 0, unverified = summary->sum[PD_CNT_UNVERIFIED];

	note_counter(report, summary, PD_CNT_OVERFLOW,
		     "met a full ring (overflow); raise --ring.");
	told += note_counter(
		report, summary, PD_CNT_EVICTED,
		table_can_grow(report) ?
			"unverified: the table was full; raise --table." :
			"unverified: the table was full; shorten --max-delay.");
	told += note_counter(
		report, summary, PD_CNT_UNCOVERED,
		report->status ?
			"unverified: another source was not being watched at the time." :
			"unverified: another capture may not have been running, but an outage looks the same; --whole counts them as missing.");
	note_counter(report, summary, PD_CNT_OPAQUE,
		     "could not be identified as they were on the wire.");
	if (unverified > told)
		report_note(
			report,
			"%llu%s unverified: their partners may have been missed.",
			unverified - told, told ? " more" : "");
	note_caveats(report);
	for (u32 i = 0; i < report->sources; i++)
		if (report->source[i].blind)
			report_note(report, "%c %s.", report_label(i),
				    report->source[i].blind);
}

static void add_steps(struct report *report)
{
	const struct history *history = report->history;
	struct pd_span span = report->span;

	if (!history)
		return;
	if (!report_is_narrowed(report)) {
		span = (struct pd_span){ PD_SPAN_TIME,
					 report->status ? report->started_ns :
							  0,
					 U64_MAX };
		if (history_clip(history, &span) <= 0)
			return;
	}
	timeline_make(report, &span, timeline_usual_step(span.to - span.from),
		      true);
}

void report_finish(struct report *report)
{
	struct summary summary;
	size_t before;

	report_sort(report);
	add_steps(report);
	groups_make(report);
	if (report_is_unknown(report))
		return;
	slowest_make(report);
	summary = summary_make(report);

	/* Hints rest on figures that the history does not keep. */
	if (!report->num_hints && !report_is_narrowed(report))
		hints_add(report, &summary);
	add_remarks(report, &summary);
	before = report->num_notes;
	add_blind_spots(report, &summary);
	report->num_blind = report->num_notes - before;
}
