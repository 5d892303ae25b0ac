// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "report/causes.h"
#include "report/format.h"
#include "report/headline.h"

#define MOST_DETOURS 4

static void verdict_estimate(struct page *page, const struct summary *summary)
{
	page_wrap(page, NULL,
		  "About %s of packets were lost (95%% confidence: %s to %s)",
		  format_percent(summary->rate).s,
		  format_percent(summary->rate_low).s,
		  format_percent(summary->rate_high).s);
	page_wrap(page, NULL, "%llu of the %llu sampled were lost",
		  summary->lost, summary_compared(summary));
}

static void verdict_loss(struct page *page, const struct summary *summary)
{
	const char *fate = summary->lost == 1 ? "was lost" : "were lost";
	u64 total = summary->total;

	page_wrap(page, NULL, "%llu of %llu packet%s (%s) %s", summary->lost,
		  total, plural(total),
		  format_percent((double)summary->lost / (double)total).s,
		  summary->report->num_hints ? "found no partner" : fate);
}

static void verdict_no_loss(struct page *page, const struct summary *summary)
{
	u64 total = summary_compared(summary) - summary->duplicates;

	page_line(page, "No loss: %llu of %llu %spacket%s made it%s",
		  summary->matched, total, summary->sampled ? "sampled " : "",
		  plural(total),
		  summary->matched < total ? ", and the rest went elsewhere" :
					     "");
}

static void verdict_elsewhere(struct page *page, const struct summary *summary)
{
	const struct report *report = summary->report;
	u64 rest = summary->elsewhere - summary->duplicates;
	char *list = NULL;

	for (size_t i = 0; i < min_t(size_t, report->num_detours, MOST_DETOURS);
	     i++) {
		const struct pd_detour *detour = &report->detours[i];
		bool in = detour->by.in[0];
		char *raw = format_interface(report, in ? detour->by.in :
							  detour->by.out);
		char *name = escape_terminal(raw);

		list_add(&list, ", ", "%llu" NBSP "%s by" NBSP "%s",
			 detour->count, in ? "came in" : "left", name);
		rest -= min(rest, detour->count);
		free(name);
		free(raw);
	}
	if (report->third_parties)
		list_add(&list, ", ", "%llu" NBSP "with third parties",
			 report->third_parties);
	rest -= min(rest, report->third_parties);
	if (rest)
		list_add(&list, ", ", "%llu" NBSP "%s", rest,
			 list ? "others" :
			 !report->status ?
				"in conversations that took another way" :
			 report_is_narrowed(report) ?
				"went another way" :
				"began or ended at a host on the way");
	if (summary->duplicates)
		list_add(&list, ", ", "%llu" NBSP "duplicate%s",
			 summary->duplicates, plural(summary->duplicates));
	page_wrap(page, NULL, "Not lost: %s", list);
	free(list);
}

static void verdict_inconclusive(struct page *page,
				 const struct summary *summary)
{
	const u64 *sum = summary->sum;
	char *doubts = NULL;

	if (sum[PD_CNT_UNVERIFIED])
		list_add(&doubts, ", ", "%llu unverified%s",
			 sum[PD_CNT_UNVERIFIED],
			 sum[PD_CNT_UNCOVERED] && !summary->report->status ?
				 " (see" NBSP "--whole)" :
				 "");
	if (sum[PD_CNT_OVERFLOW])
		list_add(&doubts, ", ", "%llu overflowed",
			 sum[PD_CNT_OVERFLOW]);
	if (summary->shed)
		list_add(&doubts, ", ", "%llu shed", sum[PD_CNT_SKIPPED]);
	if (summary->unsent)
		list_add(&doubts, ", ", "a driver dropped some");
	if (summary->interrupted && !doubts)
		list_add(&doubts, ", ", "some may have been missed");
	if (doubts)
		page_wrap(page, NULL,
			  "Inconclusive: no loss proved, %llu matched, but %s",
			  summary->matched, doubts);
	else
		page_line(page, "Inconclusive: no packets %s",
			  sum[PD_CNT_PENDING] ? "have a verdict yet" :
						"were compared");
	free(doubts);
}

/* A command that watch or Ctrl-C ended has not failed. */
void section_command(struct page *page, const struct summary *summary)
{
	int status = summary->report->command_status;

	if (status && status != 128 + SIGTERM && status != 128 + SIGINT)
		page_line(page, "The command failed, with status %d, after %s",
			  status,
			  format_duration(summary->report->duration_ns).s);
}

void section_verdict(struct page *page, const struct summary *summary)
{
	u64 changed =
		summary->report->tally->rewrites[PD_REWRITE_PAYLOAD].count;

	if (summary->report->disjoint) {
		page_line(page, "No packet is in both captures");
		return;
	}
	if (report_is_unknown(summary->report))
		page_line(page, "Unknown: the span was not observed");
	else if (summary->lost && summary->sampled)
		verdict_estimate(page, summary);
	else if (summary->lost)
		verdict_loss(page, summary);
	else if (summary->outcome == OUTCOME_INCONCLUSIVE ||
		 (summary->doubtful && !changed))
		verdict_inconclusive(page, summary);
	else if (!changed)
		verdict_no_loss(page, summary);
	if (summary->elsewhere)
		verdict_elsewhere(page, summary);
	if (changed)
		page_line(page, "%llu packet%s arrived with a changed payload",
			  changed, plural(changed));
	if (summary->sampled && !summary->lost && summary->matched)
		page_line(page, "At most %s of all were lost (95%% confidence)",
			  format_percent(summary->rate_high).s);
}

/* A long path is best told by its end. */
static void add_source(char **list, const struct report *report, u32 source)
{
	size_t most = report->sources > 4 ? 19 : 33;
	char *name = escape_terminal(report->source[source].name);
	const char *tail = name;

	if (strlen(name) > most)
		tail += strlen(name) - most + 3;
	while ((*tail & 0xc0) == 0x80)
		tail++;
	list_add(list, "   ", "%c" NBSP "=" NBSP "%s%s", report_label(source),
		 tail == name ? "" : "...", tail);
	free(name);
}

void section_sources(struct page *page, const struct summary *summary)
{
	const struct report *report = summary->report;
	struct word duration = format_duration(report->duration_ns);
	char *list = NULL, *space = strchr(duration.s, ' ');

	for (u32 i = 0; i < report->sources; i++)
		add_source(&list, report, i);
	if (space)
		*space = NBSP[0];
	list_add(&list, "   ", "%s", duration.s);
	if (report->has_command)
		list_add(&list, "   ", "command" NBSP "status" NBSP "%d",
			 report->command_status);
	page_wrap(page, NULL, "%s", list);
	free(list);
	if (report_is_narrowed(report))
		page_line(page, "%s",
			  format_dates(report->started_ns,
				       report->started_ns + report->duration_ns)
				  .s);
}
