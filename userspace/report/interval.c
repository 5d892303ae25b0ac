// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "report/interval.h"
#include "report/json.h"
#include "report/page.h"
#include "report/summary.h"

struct interval interval_at(const struct report *report)
{
	struct summary summary = summary_make(report);
	struct interval totals = {
		.started = report->started_ns,
		.time = report->started_ns + report->duration_ns,
		.packets = summary_compared(&summary),
		.lost = summary.lost,
		.elsewhere = summary.elsewhere,
		.unverified = summary.sum[PD_CNT_UNVERIFIED] +
			      summary.sum[PD_CNT_OVERFLOW],
	};

	for (u32 kind = 0; kind < PD_NUM_KINDS; kind++)
		if (kind != PD_KIND_DUPLICATE && kind != PD_KIND_ELSEWHERE)
			totals.kinds[kind] = summary_kind(report, kind);
	return totals;
}

static u64 rise(u64 now, u64 before)
{
	return now - min(now, before);
}

static void print_json(FILE *out, u64 from, const struct interval *step)
{
	json_t *object = json_object(), *kinds;

	json_put_text(object, "from", format_time(from).s);
	json_put_text(object, "to", format_time(step->time).s);
	json_put_u64(object, "packets", step->packets);
	json_put_u64(object, "lost", step->lost);
	json_put_u64(object, "elsewhere", step->elsewhere);
	json_put_u64(object, "unverified", step->unverified);
	kinds = json_put_object(object, "kinds");
	for (u32 kind = 0; kind < PD_NUM_KINDS; kind++)
		if (step->kinds[kind])
			json_put_u64(kinds, pd_kind_name(kind),
				     step->kinds[kind]);
	json_print_line(out, object);
}

static void print_text(FILE *out, const struct interval *step)
{
	char *why = NULL;

	for (u32 kind = 0; kind < PD_NUM_KINDS; kind++)
		if (step->kinds[kind])
			list_add(&why, ", ", "%s %llu", pd_kind_name(kind),
				 step->kinds[kind]);
	if (step->elsewhere)
		list_add(&why, "; ", "%llu elsewhere", step->elsewhere);
	if (step->unverified)
		list_add(&why, "; ", "%llu unverified", step->unverified);
	fprintf(out, "%s %9llu packets %7llu lost%s%s\n",
		format_dates(step->time, step->time).s, step->packets,
		step->lost, why ? "  " : "", why ?: "");
	free(why);
}

void interval_print(FILE *out, struct interval *last,
		    const struct report *report, bool json)
{
	struct interval now = interval_at(report), step = now;

	/* Counting for less time than before means a reset. */
	if (now.time - now.started < last->time - last->started)
		*last = (struct interval){ .time = last->time };
	step.packets = rise(now.packets, last->packets);
	step.lost = rise(now.lost, last->lost);
	step.elsewhere = rise(now.elsewhere, last->elsewhere);
	step.unverified = rise(now.unverified, last->unverified);
	for (u32 kind = 0; kind < PD_NUM_KINDS; kind++)
		step.kinds[kind] = rise(now.kinds[kind], last->kinds[kind]);
	if (json)
		print_json(out, last->time, &step);
	else
		print_text(out, &step);
	*last = now;
}
