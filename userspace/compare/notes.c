// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "disjoint.h"
#include "notes.h"
#include "report/format.h"
#include "report/page.h"
#include "report/report.h"

#define LONG_STALL_MS 2000

static const struct capture_summary *summary_of(const struct run *run,
						u32 source)
{
	return run->captures->of[source]->summary;
}

static u64 unpaired(const struct report *report, u32 source)
{
	const u64 *count = report->tally->count[source];

	return count[PD_CNT_UNMATCHED] + count[PD_CNT_UNVERIFIED];
}

static void note_cut(struct report *report, const char *sentence)
{
	char *line;

	report_note(report, "%s", sentence);
	line = escape_terminal(report->notes[report->num_notes - 1]);
	fprintf(stderr, "pktdiff: warning: %s\n", line);
	free(line);
}

static void note_ends(const struct run *run, struct report *report)
{
	u8 stopped = 0, told = 0;

	for (u32 i = 0; i < run->captures->count; i++) {
		const struct capture *capture = run->captures->list[i];

		if (capture->summary->end == CAPTURE_STOPPED)
			stopped |= capture->sources;
		if (!capture->summary->cut || told & BIT(capture->origin))
			continue;
		note_cut(report, capture->summary->cut);
		told |= BIT(capture->origin);
	}
	if (stopped)
		report_note(
			report,
			"Interrupted: %s had not ended, and was compared as far as it was read.",
			format_labels(stopped).s);
}

static void note_depth(const struct run *run, struct report *report)
{
	if (run->survey.snaplen &&
	    summary_of(run, run->survey.shortest)->shortened)
		report_note(
			report,
			"%c kept only %u bytes of a packet (its snap length), so all sources were compared on that much.",
			report_label(run->survey.shortest),
			run->survey.snaplen);
}

static void note_clock(const struct run *run, struct report *report, u32 source)
{
	const struct probe_clock *probed = &run->probed[source];
	const struct clock *clock = &run->sync.clocks[source];
	bool poor = unpaired(report, source) * 10 >
		    report->tally->count[source][PD_CNT_MATCHED];
	char label = report_label(source);

	if (probed->unrelated || (probed->paced_apart && poor))
		report_hint(
			report,
			"%c's timestamps seem unrelated to A's, as after a replay at another speed; compare with --max-delay none.",
			label);
	else if (probed->apart && !clock->corrected)
		report_hint(
			report,
			"Packets common to A and %c lie %s apart, so raise --max-delay or, if the clocks differ, give --offset %c=%.6fs.",
			label, format_duration(llabs(probed->offset)).s, label,
			probed->offset / 1e9);
	else if (!report->num_hints &&
		 !coverage_overlap(&run->coverage, 0, source,
				   run->config.max_delay))
		report_hint(
			report,
			"A and %c do not overlap in time. If their clocks differ, give --offset %c=D or --max-delay none.",
			label, label);
}

static void note_skew(const struct run *run, struct report *report, u32 source)
{
	const struct skew *skew = run->sync.clocks[source].skew;

	if (skew)
		report_note(
			report,
			"Some of %c's packets were stamped by a second clock, %s %s its first, which was allowed for.",
			report_label(source),
			format_duration(llabs(skew->ahead)).s,
			skew->ahead < 0 ? "behind" : "ahead of");
}

static void note_blindness(const struct run *run, struct report *report,
			   u32 source)
{
	u64 stalled = summary_of(run, source)->stalled_ms;
	u64 drops = run->coverage.dropped[source];
	u64 pauses = run->coverage.pauses[source];
	u64 retimed = summary_of(run, source)->retimed;
	u64 explained = run->deferred.explained[source];
	char label = report_label(source);

	if (drops)
		report_note(
			report,
			"%c's capture dropped %llu packet%s, which could explain %llu that it lacks; those are unverified.",
			label, drops, plural(drops), explained);
	if (pauses)
		report_note(
			report,
			"%c's series has %llu gap%s between files, which could explain %llu packet%s that it lacks; those are unverified.",
			label, pauses, plural(pauses), explained,
			plural(explained));
	if (run->late[source])
		report_note(
			report,
			"%llu packet%s on %c came too far out of order to be compared%s; sort the file with reordercap.",
			run->late[source], plural(run->late[source]), label,
			run->deferred.spool.abandoned ?
				", so as many may be falsely missing" :
				"");
	if (retimed)
		report_note(
			report,
			"%llu timestamp%s in %c's file lay far ahead of the packets on either side, and took the next one's.",
			retimed, plural(retimed), label);
	if (stalled >= LONG_STALL_MS)
		report_note(
			report,
			"%c's pipe had to wait %s for another source; if it was a live capture, it may have dropped packets.",
			label, format_duration(stalled * NSEC_PER_MSEC).s);
}

static void note_frames(const struct run *run, struct report *report,
			u32 source)
{
	u64 damaged = summary_of(run, source)->damaged[source];
	u64 cropped = summary_of(run, source)->cropped[source];
	u64 retried = summary_of(run, source)->retried[source];
	u64 unreadable = summary_of(run, source)->unreadable[source];

	if (retried)
		report_note(
			report,
			"%c has %llu 802.11 retr%s of frames that it had already; they are ignored.",
			report_label(source), retried,
			retried == 1 ? "y" : "ies");
	if (unreadable)
		report_note(
			report,
			"%c has %llu encrypted or fragmented 802.11 frame%s, ignored as unreadable; a packet that it lacks may be in one.",
			report_label(source), unreadable, plural(unreadable));
	if (damaged)
		report_note(
			report,
			"%c's file marks %llu frame%s as received with a CRC error; such frames are ignored, as if they had not arrived.",
			report_label(source), damaged, plural(damaged));
	if (cropped > report->tally->count[source][PD_CNT_MALFORMED])
		report_note(
			report,
			"%c's frames are shorter than their IP headers say, as from a mirror port that crops them, so the cut was taken for a snap length.",
			report_label(source));
}

static void note_filter(struct report *report, const struct filter *filter,
			char label)
{
	const char *text = filter->recorded->text;
	char *name = text ? xasprintf("the filter '%.200s'", text) :
			    xstrdup("a filter");

	if (filter->expression.problem)
		report_note(
			report,
			"%c was captured with %s, which cannot be applied (%s), so its lack of a packet proves nothing.",
			label, name, filter->expression.problem);
	else
		report_note(
			report,
			"%c was captured with %s, so packets that this rejects are not missing there.",
			label, name);
	free(name);
}

static void note_filters(const struct filters *filters, struct report *report,
			 u32 source)
{
	u64 doubted = filters->doubted[source];

	for (u32 i = 0; i < filters->count; i++)
		if (filters->list[i].recorded->present &&
		    filters->list[i].recorded->sources & BIT(source))
			note_filter(report, &filters->list[i],
				    report_label(source));
	if (doubted)
		report_note(
			report,
			"%c's capture filter may have rejected %llu packet%s that it lacks; those are unverified.",
			report_label(source), doubted, plural(doubted));
}

static void note_mixture(const struct run *run, struct report *report,
			 u32 source)
{
	const char *list = summary_of(run, source)->mixed;

	if (list && report->tally->count[source][PD_CNT_UNMATCHED])
		report_note(
			report,
			"%c is all the interfaces in its file, so it may hold a packet twice; PATH:INTERFACE chooses from %s.",
			report_label(source), list);
}

static void note_sizes(const struct gso *gso, struct report *report)
{
	if (gso->guessed)
		report_note(
			report,
			"Nothing showed the segment size of some offload aggregates, so they were counted by a common MTU.");
	if (gso->unsplit)
		report_note(
			report,
			"Some packets too long for any link were counted as one each, since nothing showed how they were split.");
}

/* Packets in common were found, but too far apart to match. */
static bool has_clock_hint(const struct run *run)
{
	for (u32 source = 1; source < run->captures->sources; source++)
		if (run->probed[source].unrelated ||
		    (run->probed[source].apart &&
		     !run->sync.clocks[source].corrected))
			return true;
	return false;
}

/* Pipes cannot be read again by the rules that were found too late. */
static void note_belated(const struct run *run, struct report *report)
{
	static const char *const flags[] = { "--match nat", "--decap",
					     "--dedup 1ms", "--ignore seq",
					     "--ignore ipid" };
	char *list = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
		if (run->recogniser->found.what & run->recogniser->wanted &
		    ~run->found.what & BIT(i))
			list_add(&list, " ", "%s", flags[i]);
	if (run->belated)
		report_hint(
			report,
			"The path alters later packets in a way that the first did not show, so some of this is not loss. Compare files rather than pipes%s%s.",
			list ? ", or give " : "", list ?: "");
	free(list);
}

static void note_conversations(const struct run *run,
			       const struct pd_loss_log *losses,
			       struct report *report)
{
	u8 all = BIT(report->sources) - 1;
	u64 packets = 0, flows = 0;

	for (u32 i = 0; i < losses->num_flows; i++) {
		const struct pd_loss_flow *flow = &losses->flows[i];

		if (flow->unmatched == flow->elsewhere || !flow->last ||
		    !(conversations_unshown(&run->conversations, &flow->flow) &
		      all))
			continue;
		packets += flow->last;
		flows++;
	}
	if (flows && report->tally->count[0][PD_CNT_MATCHED])
		report_note(
			report,
			"%llu of the lost packets, in %llu flow%s, were never answered, and their flows are wholly absent: blocked, or sent another way.",
			packets, flows, plural(flows));
	if (run->conversations.full)
		report_note(
			report,
			"There were too many flows to tell which took another way, so all that are missing count as lost.");
}

void notes_add(const struct run *run, const struct pd_loss_log *losses,
	       struct report *report)
{
	const struct diff_request *request = run->request;

	/* A filter or a sample may well select only packets that were lost. */
	if (request->recognise & FOUND_NAT && !request->filter &&
	    run->config.sample == 1 && !has_clock_hint(run))
		disjoint_explain(run, losses, report);
	note_belated(run, report);
	note_conversations(run, losses, report);
	if (run->survey.untimed)
		report_note(
			report,
			"Packets on %s have no timestamps, so time played no part, as with --max-delay none.",
			format_labels(run->survey.untimed).s);
	for (u32 source = 1; source < run->captures->sources; source++)
		if (run->config.max_delay != PD_DELAY_NONE)
			note_clock(run, report, source);
	note_ends(run, report);
	note_depth(run, report);
	for (u32 source = 0; source < run->captures->sources; source++) {
		note_skew(run, report, source);
		note_blindness(run, report, source);
		note_frames(run, report, source);
		note_filters(&run->filters, report, source);
		note_mixture(run, report, source);
	}
	note_sizes(&run->gso, report);
}
