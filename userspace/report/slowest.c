// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "report/slowest.h"
#include "util/sort.h"

#define LISTED 10

/* The text names no flow that is faster than this. */
#define NOTABLE NSEC_PER_MSEC

static int slow_order(const void *left, const void *right)
{
	const struct pd_slow_flow *a = left, *b = right;

	return COMPARE(pd_slow_mean(b), pd_slow_mean(a))	 ?:
		       COMPARE(b->delays.count, a->delays.count) ?:
		       memcmp(&a->flow, &b->flow, sizeof(a->flow));
}

/* A span of seconds has the flows of whole minutes, but its own longest delay. */
static u64 longest_delay(const struct report *report)
{
	u64 longest = 0;

	pd_for_each_pair(from, to, report->sources)
		longest = max(longest,
			      pd_tally_pair(report->tally, from, to)->max);
	return report_is_narrowed(report) ? longest : U64_MAX;
}

void slowest_make(struct report *report)
{
	const struct history *history = report->history;
	u64 longest = longest_delay(report);
	struct pd_slow_list *all =
		xcalloc(1, sizeof(*all) + PD_MOST_SLOW * sizeof(*all->flows));

	for (size_t i = 0; history && i < history->len; i++) {
		const struct pd_history_item *item = &history->items[i];

		if (!history_uses(history, item, PD_PART_SLOWEST,
				  &report->span))
			continue;
		for (u32 k = 0; k < item->slowest->len; k++)
			if (pd_slow_mean(&item->slowest->flows[k]) <= longest)
				pd_slow_list_add(all, PD_MOST_SLOW,
						 &item->slowest->flows[k]);
	}
	SORT(all->flows, all->len, slow_order);
	for (u32 i = 0;
	     i < min_t(size_t, all->len, report->most_rows ?: LISTED); i++) {
		const struct pd_slow_flow *slow = &all->flows[i];

		*APPEND(report->slowest, report->num_slowest) =
			(struct report_slow){ slow->flow, slow->from, slow->to,
					      pd_slow_mean(slow),
					      report_delays(&slow->delays) };
	}
	free(all);
}

void slowest_json(json_t *array, const struct report *report)
{
	for (size_t i = 0; i < report->num_slowest; i++) {
		const struct report_slow *slow = &report->slowest[i];
		json_t *object = json_push_object(array);

		json_put_text(object, "flow", format_flow_id(&slow->flow).s);
		json_put_label(object, "from", slow->from);
		json_put_label(object, "to", slow->to);
		json_put_u64(json_put(object, "delay_ns",
				      json_delays(&slow->delays)),
			     "mean", slow->mean);
	}
}

void section_slowest(struct page *page, const struct summary *summary)
{
	const struct report *report = summary->report;

	for (size_t i = 0; i < report->num_slowest; i++) {
		const struct report_slow *slow = &report->slowest[i];
		size_t before = page->len;

		if (slow->mean < NOTABLE)
			break;
		page_wrap(page, i ? "" : "slowest",
			  "%s  p50" NBSP "%s, p99" NBSP "%s",
			  format_flow(&slow->flow).s,
			  format_duration(slow->delays.p50).s,
			  format_duration(slow->delays.p99).s);
		if (page->len > page->room) {
			page_cut(page, before);
			break;
		}
	}
}
