// SPDX-License-Identifier: GPL-2.0
/* A plot stretches to any width, so its scale and times are text beside it. */
#include "report/chart.h"
#include "report/markup.h"

#define WIDTH 1000
#define HEIGHT 100

static double x_of(const struct report *report, u64 time)
{
	u64 from = report->steps->span.from;
	u64 to = report->steps[report->num_steps - 1].span.to;

	return WIDTH * (double)(time - from) / (double)(to - from + 1);
}

/* What is not 0 is at least a sliver. */
static double height_of(u64 value, u64 most)
{
	return value ? 2 + (HEIGHT - 4) * (double)value / (double)most : 0;
}

static void put_bar(FILE *out, const struct report *report,
		    const struct report_step *step, double height,
		    const char *look, const char *what)
{
	double left = x_of(report, step->span.from);

	fprintf(out, "<rect x='%.1f' y='%.1f' width='%.1f' height='%.1f'", left,
		HEIGHT - height, x_of(report, step->span.to + 1) - left,
		height);
	markup(out, " class=%s><title>%s: %s</title></rect>\n", look,
	       format_dates(step->span.from, step->span.to + 1).s, what);
}

static void begin(FILE *out, const struct report *report, const char *scale)
{
	markup(out, "<figure><figcaption>%s</figcaption>\n", scale);
	fprintf(out, "<svg viewBox='0 0 %d %d' preserveAspectRatio=none", WIDTH,
		HEIGHT);
	markup(out, " role=img aria-label='%s'>\n", scale);
	for (size_t i = 0; i < report->num_steps; i++)
		if (report->steps[i].observed <= 0)
			put_bar(out, report, &report->steps[i], HEIGHT,
				"unknown", "not observed");
}

static void end(FILE *out, const struct report *report)
{
	u64 from = report->steps->span.from;
	u64 to = report->steps[report->num_steps - 1].span.to + 1;

	markup(out,
	       "</svg>\n<figcaption class=ends><span>%s</span><span>%s</span></figcaption></figure>\n",
	       format_dates(from, from).s, format_dates(to, to).s);
}

void chart_loss(FILE *out, const struct report *report)
{
	const struct report_step *worst = report->steps, *step;
	const struct report_step *last = report->steps + report->num_steps - 1;
	u64 most;

	for (step = report->steps; step <= last; step++)
		if (step->totals.loss.lost > worst->totals.loss.lost)
			worst = step;
	most = worst->totals.loss.lost;
	markup(out, "<h2>Loss over time</h2>\n");
	begin(out, report,
	      most ? format_word(
			     "Packets lost. The highest bar is %s, in the %s from %s.",
			     format_thousands(most).s,
			     format_duration(worst->span.to + 1 -
					     worst->span.from)
				     .s,
			     format_clock(worst->span.from, 0).s)
			      .s :
		     "No packet was found lost at any time.");
	for (step = report->steps; step <= last; step++) {
		u64 lost = step->totals.loss.lost;

		if (lost)
			put_bar(out, report, step, height_of(lost, most), "bad",
				format_word("%s of %s lost",
					    format_thousands(lost).s,
					    format_thousands(step->packets).s)
					.s);
	}
	end(out, report);
}

/* A line has a gap where no packet arrived. */
static void put_line(FILE *out, const struct report *report, bool p99, u64 most)
{
	char move = 'M';

	fprintf(out, "<path class=%s d='", p99 ? "doubt" : "plot");
	for (size_t i = 0; i < report->num_steps; i++) {
		const struct report_step *step = &report->steps[i];

		if (step->delays.count)
			fprintf(out, "%c%.1f %.1fH%.1f", move,
				x_of(report, step->span.from),
				HEIGHT - height_of(p99 ? step->delays.p99 :
							 step->delays.p50,
						   most),
				x_of(report, step->span.to + 1));
		move = step->delays.count ? 'L' : 'M';
	}
	fputs("'/>\n", out);
}

void chart_delay(FILE *out, const struct report *report)
{
	u64 most = 0;

	for (size_t i = 0; i < report->num_steps; i++)
		most = max(most, report->steps[i].delays.p99);
	if (!most)
		return;
	markup(out,
	       "<h2>Delay over time</h2>\n<p>Half of the packets took no longer than "
	       "<span class=plot>the lower line</span>, and 99 in 100 no longer than "
	       "<span class=doubt>the upper</span>.</p>\n");
	begin(out, report,
	      format_word("One-way delay, from 0 to %s.",
			  format_duration(most).s)
		      .s);
	put_line(out, report, true, most);
	put_line(out, report, false, most);
	end(out, report);
}
