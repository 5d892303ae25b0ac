// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "report/thresholds.h"

static const char *const words[] = {
	[OUTCOME_SAME] = "met",
	[OUTCOME_DIFFERENT] = "exceeded",
	[OUTCOME_INCONCLUSIVE] = "inconclusive",
};

static u64 blind_packets(const struct summary *summary)
{
	return summary->sum[PD_CNT_UNVERIFIED] + summary->sum[PD_CNT_OVERFLOW];
}

static bool is_past(const struct report_limits *limits, u64 lost, u64 total)
{
	if (!limits->is_share)
		return lost > limits->loss;
	return (long double)lost * 1e9L > (long double)limits->loss * total;
}

/* Under sampling, the 95% interval of the rate decides. */
static enum outcome judge_sample(const struct summary *summary)
{
	const struct report_limits *limits = &summary->report->limits;
	const struct pd_tally *tally = summary->report->tally;
	double limit = (double)limits->loss / 1e9, total = 1;

	for (u32 s = 0; s < tally->sources; s++)
		total = fmax(total, (double)(tally->count[s][PD_CNT_SEEN] -
					     tally->count[s][PD_CNT_IGNORED]));
	if (!limits->is_share)
		limit = (double)limits->loss / total;
	if (summary->rate_low > limit ||
	    (!limits->is_share && summary->lost > limits->loss))
		return OUTCOME_DIFFERENT;
	return summary->rate_high > limit ? OUTCOME_INCONCLUSIVE : OUTCOME_SAME;
}

static enum outcome judge_loss(const struct summary *summary)
{
	const struct report_limits *limits = &summary->report->limits;
	u64 total = summary->total, blind = blind_packets(summary);
	enum outcome outcome = OUTCOME_SAME;

	if (summary->sampled)
		outcome = judge_sample(summary);
	else if (is_past(limits, summary->lost, total))
		outcome = OUTCOME_DIFFERENT;
	else if (is_past(limits, summary->lost + blind, total + blind))
		outcome = OUTCOME_INCONCLUSIVE;
	if (outcome == OUTCOME_SAME &&
	    (!total || summary->unsent || summary->interrupted))
		return OUTCOME_INCONCLUSIVE;
	return outcome;
}

/* Of the slowest pair. */
static u64 worst_p99(const struct pd_tally *tally)
{
	u64 worst = 0;

	pd_for_each_pair(from, to, tally->sources)
		worst = max(worst, pd_pair_quantile(
					   pd_tally_pair(tally, from, to), 99));
	return worst;
}

/* A span has coarser buckets. Could its p99 lie on either side of @limit? */
static bool is_too_close(const struct pd_pair *pair, u64 limit)
{
	u32 bucket =
		pd_coarse_bucket(pd_delay_bucket(pd_pair_quantile(pair, 99)));

	return pair->count &&
	       max(pd_coarse_floor(bucket), pair->min) <= limit &&
	       min(pd_coarse_floor(bucket + 1) - 1, pair->max) > limit;
}

/* Blind packets hide a delay if, had they been slow, they would move the p99. */
static enum outcome judge_delay(const struct summary *summary)
{
	const struct pd_tally *tally = summary->report->tally;
	u64 limit = summary->report->limits.p99;
	u64 slow = blind_packets(summary), timed = slow;
	bool close = false;

	pd_for_each_pair(from, to, tally->sources) {
		const struct pd_pair *pair = pd_tally_pair(tally, from, to);

		if (report_is_narrowed(summary->report) &&
		    is_too_close(pair, limit))
			close = true;
		else if (pd_pair_quantile(pair, 99) > limit)
			return OUTCOME_DIFFERENT;
		timed += pair->count;
		for (u32 i = pd_delay_bucket(limit) + 1; i < PD_DELAY_BUCKETS;
		     i++)
			slow += pair->buckets[i];
	}
	return close || !timed || slow * 100 > timed || summary->interrupted ?
		       OUTCOME_INCONCLUSIVE :
		       OUTCOME_SAME;
}

enum outcome limits_judge(const struct summary *summary)
{
	const struct report_limits *limits = &summary->report->limits;
	enum outcome loss = limits->has_loss ? judge_loss(summary) :
					       OUTCOME_SAME;
	enum outcome delay = limits->p99 ? judge_delay(summary) : OUTCOME_SAME;

	if (loss == OUTCOME_DIFFERENT || delay == OUTCOME_DIFFERENT)
		return OUTCOME_DIFFERENT;
	return loss ?: delay;
}

void limits_json(json_t *document, const struct summary *summary)
{
	const struct report_limits *limits = &summary->report->limits;
	json_t *object;

	if (!limits_given(limits))
		return;
	object = json_put_object(document, "limits");
	if (limits->has_loss) {
		json_put_text(object, "max_loss", words[judge_loss(summary)]);
		json_put_u64(object, limits->is_share ? "loss_ppb" : "loss",
			     limits->loss);
	}
	if (limits->p99) {
		json_put_text(object, "max_p99", words[judge_delay(summary)]);
		json_put_u64(object, "p99_ns", limits->p99);
	}
}

void section_limits(struct page *page, const struct summary *summary)
{
	const struct report_limits *limits = &summary->report->limits;
	struct word loss =
		limits->is_share ?
			format_word("%.9g%%", (double)limits->loss / 1e7) :
			format_word("%llu", limits->loss);

	if (limits->has_loss)
		page_line(page, "--max-loss %s: %s", loss.s,
			  words[judge_loss(summary)]);
	if (limits->p99)
		page_line(page, "--max-p99 %s: %s, at %s",
			  format_duration(limits->p99).s,
			  words[judge_delay(summary)],
			  format_duration(worst_p99(summary->report->tally)).s);
}
