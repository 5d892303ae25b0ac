// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <string.h>

#include "report/summary.h"

#define Z_95 1.96

#define REWRITE(NAME, id, value) { .name = #id, .kind = (value) },
const struct field rewrite_fields[PD_NUM_REWRITES] = { PD_REWRITES(REWRITE) };

const char *const recognised_names[] = { "nat", "tunnel", "mirror",
					 "seq", "ipid",	  NULL };

u32 summary_sources(const struct report *report, enum pd_counter counter)
{
	u32 mask = 0;

	for (u32 i = 0; i < report->sources; i++)
		if (report->tally->count[i][counter])
			mask |= BIT(i);
	return mask;
}

u32 summary_caveat(const struct report *report, enum pd_caveat caveat)
{
	u32 mask = 0;

	for (u32 i = 0; report->status && i < report->sources; i++)
		if (report->status->source[i].caveats & caveat)
			mask |= BIT(i);
	return mask;
}

u64 summary_hop(const struct report *report, u32 from, u32 to)
{
	u32 left = BIT(max(from, to)) - 1, all = BIT(report->sources) - 1;

	return report->tally->seen_by[from < to ? left : all & ~left];
}

u32 summary_changes(const struct pd_rewrite *rewrite,
		    struct pd_change changes[PD_CHANGES])
{
	u32 len = 0;

	for (u32 i = 0; i < PD_CHANGES; i++) {
		const struct pd_change *change = &rewrite->changes[i];
		u32 at = len;

		if (!change->count)
			continue;
		for (; at && changes[at - 1].count < change->count; at--)
			changes[at] = changes[at - 1];
		changes[at] = *change;
		len++;
	}
	return len;
}

u64 summary_cause(const struct report *report, const char *name)
{
	u64 count = 0;

	for (size_t i = 0; i < report->num_causes; i++)
		if (!strcmp(report->causes[i].name, name))
			count += report->causes[i].count;
	return count;
}

u64 summary_kind(const struct report *report, enum pd_kind kind)
{
	u64 count = 0;

	for (size_t i = 0; i < report->num_causes; i++)
		if (report->causes[i].kind == kind)
			count += report->causes[i].count;
	return count;
}

/* The packets that the sample of one source stands for; see account/tally.h. */
static double population(const u64 *count)
{
	return fmax(
		0,
		(double)count[PD_CNT_SEEN] -
			(double)(count[PD_CNT_IGNORED] + count[PD_CNT_PENDING] +
				 count[PD_CNT_LOCAL] + count[PD_CNT_REVOKED] +
				 count[PD_CNT_OVERFLOW_WEIGHT]));
}

static void estimate_rate(struct summary *summary, const struct report *report)
{
	const u64 *sum = summary->sum, *busiest = report->tally->count[0];
	double once = 1, lost, margin, total, unseen, blind;
	bool silent = false;

	for (u32 i = 0; i < report->sources; i++) {
		const u64 *count = report->tally->count[i];

		if (population(count) > population(busiest))
			busiest = count;
		silent |= count[PD_CNT_SEEN] == count[PD_CNT_IGNORED];
	}

	/* lost_weight counts a packet on each source that had it; count it once. */
	if (summary->lost && sum[PD_CNT_LOST])
		once = (double)summary->lost / (double)sum[PD_CNT_LOST];
	lost = (double)sum[PD_CNT_LOST_WEIGHT] * once;
	blind = (double)sum[PD_CNT_BLIND_WEIGHT];
	margin = Z_95 * sqrt((double)sum[PD_CNT_LOST_VARIANCE] * once);
	total = population(busiest) +
		fmax(0, lost - (double)busiest[PD_CNT_LOST_WEIGHT]);
	total = fmax(total, (double)summary_compared(summary));

	/* With few losses the variance is too small: allow 3 more in the sample. */
	unseen = 3 * (total / (double)summary_compared(summary) - 1);

	summary->lost_scaled = (u64)lost;
	summary->rate = fmin(1, lost / total);
	summary->rate_low = fmax((double)summary->lost, lost - margin) / total;
	summary->rate_low = fmin(summary->rate_low, summary->rate);
	summary->rate_high = fmin(1, (lost + margin + blind + unseen) / total);

	/* A source that saw nothing lacks everything, whatever was sampled. */
	if (silent && !summary->matched && !summary->elsewhere)
		summary->rate = summary->rate_high = 1;
}

static bool was_shed(const struct summary *summary, const struct report *report)
{
	const struct pd_status *status = report->status;

	if (!summary->sum[PD_CNT_SKIPPED])
		return false;
	return report->config.sample == 1 ||
	       (status &&
		(status->shed_all_peak > 1 || status->shed_heavy_peak > 1));
}

static enum outcome judge(const struct summary *summary,
			  const struct report *report)
{
	if (summary->sum[PD_CNT_UNMATCHED] ||
	    report->tally->rewrites[PD_REWRITE_PAYLOAD].count)
		return OUTCOME_DIFFERENT;
	if (summary->doubtful || !summary->matched)
		return OUTCOME_INCONCLUSIVE;
	return OUTCOME_SAME;
}

/* Could every lost packet have been the host's own, and not one passing through? */
static bool lost_only_its_own(const struct report *report)
{
	const u32 kinds = BIT(PD_KIND_DUPLICATE) | BIT(PD_KIND_ELSEWHERE) |
			  BIT(PD_KIND_RULE) | BIT(PD_KIND_POLICY) |
			  BIT(PD_KIND_NO_SOCKET) | BIT(PD_KIND_SOCKET_BUFFER) |
			  BIT(PD_KIND_LISTEN_OVERFLOW) | BIT(PD_KIND_CHECKSUM);

	for (size_t i = 0; i < report->num_causes; i++)
		if (report->causes[i].count &&
		    !(kinds & BIT(report->causes[i].kind)))
			return false;
	for (size_t i = 0; i < report->num_flows; i++) {
		const struct report_flow *flow = &report->flows[i];

		if (flow->lost && flow->interfaces.in[0] &&
		    flow->interfaces.out[0])
			return false;
	}
	return true;
}

/*
 * At a host that mostly ends connections, the packets that were not dropped are
 * local, and have no second copy to match. They must not dilute a loss in transit.
 */
static u64 find_total(const struct summary *summary)
{
	u64 local = summary->sum[PD_CNT_LOCAL];

	if (summary->lost && local > summary->matched &&
	    lost_only_its_own(summary->report))
		return summary_compared(summary) + local;
	return summary_compared(summary);
}

struct summary summary_make(const struct report *report)
{
	struct summary summary = { .report = report, .matched = U64_MAX };
	const struct pd_tally *tally = report->tally;

	for (u32 i = 0; i < report->sources; i++) {
		for (u32 counter = 0; counter < PD_NUM_COUNTERS; counter++)
			summary.sum[counter] += tally->count[i][counter];

		/* The least, since a datagram may be fragments elsewhere. */
		if (tally->count[i][PD_CNT_MATCHED])
			summary.matched = min(summary.matched,
					      tally->count[i][PD_CNT_MATCHED]);
	}
	if (!summary.sum[PD_CNT_MATCHED])
		summary.matched = 0;
	summary.matched -= min(summary.matched, summary.sum[PD_CNT_REVOKED]);
	summary.missing = pd_tally_missing(tally);
	summary.elsewhere = min(tally->elsewhere, summary.missing);
	summary.lost = summary.missing - summary.elsewhere;
	summary.machine = report->status && report->status->machine;
	for (size_t i = 0; i < report->num_flows; i++)
		summary.inexact |= report->flows[i].inexact;
	for (size_t i = 0; i < report->num_causes; i++)
		report_widen(&summary.when, &report->causes[i].when);
	summary.lost_scaled = summary.lost;
	summary.duplicates =
		min(summary_cause(report, "duplicate"), summary.elsewhere);
	summary.sampled = summary.sum[PD_CNT_SKIPPED];
	summary.shed = was_shed(&summary, report);
	summary.unsent = summary_caveat(report, PD_CAVEAT_UNSENT);
	for (u32 i = 0; i < report->sources; i++)
		summary.interrupted |= !!report->source[i].blind;
	summary.doubtful = summary.sum[PD_CNT_UNVERIFIED] || summary.shed ||
			   summary.sum[PD_CNT_OVERFLOW] || summary.unsent ||
			   summary.interrupted;
	summary.outcome = judge(&summary, report);

	summary.total = find_total(&summary);
	if (!summary.total) {
		summary.rate_high = 1;
	} else if (summary.sampled) {
		estimate_rate(&summary, report);
	} else {
		summary.rate = (double)summary.lost / (double)summary.total;
		summary.rate_low = summary.rate_high = summary.rate;
	}
	return summary;
}

enum outcome summary_tone(const struct summary *summary)
{
	if (summary->lost || !summary->elsewhere)
		return summary->outcome;
	return summary->doubtful ? OUTCOME_INCONCLUSIVE : OUTCOME_SAME;
}
