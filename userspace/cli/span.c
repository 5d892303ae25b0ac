// SPDX-License-Identifier: GPL-2.0
#include <time.h>

#include "cli/span.h"
#include "report/timeline.h"

/*
 * The nearest time to @time, on its day or on the one that is @way from it, when
 * the clock read @of_day. It does so twice on the night that summer time ends.
 */
static u64 nearest(u64 time, int way, u64 of_day)
{
	time_t seconds = (time_t)(time / NSEC_PER_SEC);
	int second = (int)(of_day / NSEC_PER_SEC);
	u64 best = way < 0 ? 0 : U64_MAX;

	for (int i = 0; i < 2 * 3; i++) {
		struct tm tm = {};
		int summer = i % 3 - 1;
		u64 found;

		localtime_r(&seconds, &tm);
		tm.tm_mday += i / 3 * way;
		tm.tm_hour = second / 3600;
		tm.tm_min = second / 60 % 60;
		tm.tm_sec = second % 60;
		tm.tm_isdst = summer;
		found = max_t(s64, mktime(&tm), 0) * NSEC_PER_SEC +
			of_day % NSEC_PER_SEC;
		if (summer >= 0 && tm.tm_isdst != summer)
			continue;
		if (way < 0 ? found <= time && found > best :
			      found >= time && found < best)
			best = found;
	}
	return best;
}

/* A time of day is the latest such that has been. */
static u64 resolve(const struct moment *moment, u64 now)
{
	if (moment->kind == MOMENT_AGO)
		return now - min(moment->ns, now);
	if (moment->kind == MOMENT_TIME)
		return moment->ns;
	return nearest(now, -1, moment->ns);
}

static bool has_from(const struct options *options)
{
	return options_given(options, "--from") ||
	       options_given(options, "--last");
}

static bool reads_files(const struct options *options)
{
	return options->num_files || command_bit(options->command) == CMD_DIFF;
}

int span_choose(const struct options *options, u64 start, u64 now,
		struct pd_span *span)
{
	const struct moment *to = &options->to;

	span->kind = PD_SPAN_TIME;
	span->to = resolve(to, now);
	span->from = has_from(options) ? resolve(&options->from, now) :
					 min(start, span->to);

	/* After --from, it is the next such: 23:00 to 01:00 is two hours. */
	if (has_from(options) && to->kind == MOMENT_OF_DAY)
		span->to = nearest(span->from, 1, to->ns);
	if (span->from <= span->to)
		return 0;
	if (options_given(options, "--to"))
		return fail(
			"the span is reversed: --from is %s after --to; give the earlier time to --from",
			format_duration(span->from - span->to).s);
	if (!reads_files(options))
		return fail(
			"--from is later than now, %s; give an earlier time",
			format_dates(now, now).s);
	span->to = span->from;
	return 0;
}

static int refuse_steps(u64 steps)
{
	return fail(
		"--step makes %llu steps, and the limit is %d; give a longer step or a shorter span",
		steps, MAX_STEPS);
}

static u64 count_steps(const struct pd_span *span, u64 step)
{
	return step ? DIV_ROUND_UP(span->to - span->from, step) : 0;
}

int span_check(const struct options *options)
{
	struct pd_span span;
	u64 steps;

	/* Ends of one kind are as far apart whatever the files hold. */
	if (!has_from(options) || options->from.kind != options->to.kind)
		return 0;
	if (span_choose(options, 0, S64_MAX / 2, &span))
		return -1;
	steps = count_steps(&span, options->step);
	return steps > MAX_STEPS ? refuse_steps(steps) : 0;
}

int span_step(const struct options *options, const struct pd_span *span,
	      u64 *step, char **note)
{
	u64 steps = count_steps(span, options->step);

	*step = options->step;
	*note = NULL;
	if (steps <= MAX_STEPS)
		return 0;
	if (!reads_files(options))
		return refuse_steps(steps);
	*step *= DIV_ROUND_UP(steps, MAX_STEPS);
	*note = xasprintf(
		"--step would make %llu steps, and the limit is %d, so each is %s.",
		steps, MAX_STEPS, format_duration(*step).s);
	return 0;
}
