// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "report/causes.h"
#include "report/groups.h"
#include "util/sort.h"

/* With fewer losing flows, their table says it all. */
#define MANY_FLOWS 5

/* The history, narrowed by the table of flows, which is exact while they are few. */
static void rank_lost(struct ranking *ranking, const struct summary *summary)
{
	const struct pd_count all = { summary->lost, summary->lost,
				      summary->lost };
	const struct report *report = summary->report;
	struct ranking listed = { ranking->grouping };
	struct rank *flows = xcalloc(report->num_flows, sizeof(*flows));

	for (size_t i = 0; i < report->num_flows; i++) {
		const struct report_flow *flow = &report->flows[i];

		/* Any that went elsewhere may have been the latest copies. */
		flows[i].key = flow->flow;
		flows[i].count.low =
			flow->last -
			min(flow->last, flow->unmatched - flow->lost);
		flows[i].count.estimate = flows[i].count.low;
	}
	ranking_of_flows(&listed, flows,
			 listed.grouping.by == BY_INTERFACE ? 0 :
							      report->num_flows,
			 &all);
	free(flows);
	if (!report->history ||
	    (listed.grouping.by == BY_FLOW && !report_is_narrowed(report))) {
		*ranking = listed;
		return;
	}
	ranking_of_history(ranking, report->history, BIT(PD_STREAM_LOST),
			   &report->span);
	ranking_narrow(ranking, &listed);
}

/* Is it where the flow that lost most, of those in it, came from or was going? */
static bool is_preferred(const struct report *report,
			 const struct grouping *grouping,
			 const struct pd_flow *key)
{
	for (size_t i = 0; i < min_t(size_t, report->num_flows, 16); i++) {
		struct pd_flow keys[2];

		grouping_keys(grouping, &report->flows[i].flow, keys);
		if (pd_flow_equal(keys, key))
			return true;
	}
	return false;
}

static struct report_group group_of(const struct report *report,
				    const struct grouping *grouping,
				    const struct rank *rank)
{
	struct report_group group = {
		.by = grouping->by,
		.lost = rank->count,
		.preferred = is_preferred(report, grouping, &rank->key),
	};
	struct word key = grouping_format(grouping, &rank->key);

	if (!key.s[0] && rank->facts.source < report->sources)
		key = format_word(
			"%s", report->status && report->status->machine ?
				      "(own)" :
				      report->source[rank->facts.source].name);
	snprintf(group.key, sizeof(group.key), "%s", key.s);
	return group;
}

static void count_seen(struct report_group *group, const struct pd_count *count)
{
	group->seen.low =
		max(group->seen.low, max(count->low, group->lost.low));
	group->seen.estimate = max(max(group->seen.estimate, group->seen.low),
				   max(count->estimate, group->lost.estimate));
	group->seen.high =
		max(max(group->seen.high, count->high), group->seen.estimate);
	group->counted = true;
}

static void add_ranked(struct report *report, const struct summary *summary)
{
	const struct grouping *grouping = &report->grouping;
	struct ranking lost = { *grouping };

	rank_lost(&lost, summary);
	for (size_t i = 0; i < lost.len; i++)
		*APPEND(report->groups, report->num_groups) =
			group_of(report, grouping, &lost.ranks[i]);
	for (u32 s = 0; s < report->sources && report->history &&
			grouping->by != BY_INTERFACE && grouping->by != BY_FLOW;
	     s++) {
		const struct report_source *source = &report->source[s];
		struct ranking seen = { *grouping };

		if (report->reconciled)
			ranking_of_flows(&seen, source->flows,
					 source->num_flows, &source->packets);
		else
			ranking_of_history(&seen, report->history, BIT(s),
					   &report->span);
		for (size_t i = 0; i < lost.len; i++) {
			struct pd_count count =
				ranking_count(&seen, &lost.ranks[i].key);

			count_seen(&report->groups[i], &count);
		}
		free(seen.ranks);
	}
	for (size_t i = 0; grouping->by == BY_FLOW && i < report->num_flows;
	     i++) {
		const struct rank *rank =
			ranking_find(&lost, &report->flows[i].flow);

		if (rank)
			count_seen(&report->groups[rank - lost.ranks],
				   &report->flows[i].seen);
	}
	free(lost.ranks);
}

/* A rule is a cause of its own, and the rest go by their kind. */
static void add_causes(struct report *report)
{
	for (size_t i = 0; i < report->num_causes; i++) {
		const struct report_cause *cause = &report->causes[i];
		struct report_group *group = report->groups;
		char *key;

		if (cause->kind == PD_KIND_ELSEWHERE ||
		    cause->kind == PD_KIND_DUPLICATE)
			continue;
		key = cause->rule.id.family ?
			      describe_rule(cause) :
			      xstrdup(cause->kind == PD_KIND_OTHER ?
					      cause->name :
					      pd_kind_name(cause->kind));
		while (group < report->groups + report->num_groups &&
		       strcmp(group->key, key))
			group++;
		if (group == report->groups + report->num_groups)
			group = APPEND(report->groups, report->num_groups);
		group->by = BY_CAUSE;
		snprintf(group->key, sizeof(group->key), "%s", key);
		group->lost.low += cause->count;
		group->lost.estimate = group->lost.high = group->lost.low;
		free(key);
	}
}

static int group_order(const void *left, const void *right)
{
	const struct report_group *a = left, *b = right;

	return COMPARE(b->lost.estimate, a->lost.estimate) ?:
		       COMPARE(b->preferred, a->preferred) ?:
		       strverscmp(a->key, b->key);
}

/* Does a host that is in the network @key have nearly all of its losses? */
static bool is_one_host(const struct ranking *hosts, const struct rank *network)
{
	for (size_t i = 0; i < hosts->len; i++) {
		const struct rank *host = &hosts->ranks[i];
		struct pd_flow key;

		pd_group_prefix(&key, host->key.family, host->key.src,
				network->key.proto);
		if (pd_flow_equal(&key, &network->key) &&
		    host->count.low >= network->count.low / 10 * 9)
			return true;
	}
	return false;
}

static void add_hotspots(struct report *report, const struct summary *summary)
{
	struct ranking rankings[] = { { { BY_HOST } },
				      { { BY_NET } },
				      { { BY_PORT } } };

	if (report->num_flows < MANY_FLOWS ||
	    !report->flows[MANY_FLOWS - 1].lost ||
	    report->flows->lost > summary->lost / 2)
		return;
	for (size_t r = 0; r < ARRAY_SIZE(rankings); r++) {
		struct ranking *ranking = &rankings[r];

		rank_lost(ranking, summary);
		for (size_t i = 0; i < ranking->len; i++) {
			const struct rank *rank = &ranking->ranks[i];

			if (rank->count.low > summary->lost / 2 &&
			    !(ranking->grouping.by == BY_NET &&
			      is_one_host(rankings, rank)))
				*APPEND(report->hotspots,
					report->num_hotspots) =
					group_of(report, &ranking->grouping,
						 rank);
		}
	}
	for (size_t r = 0; r < ARRAY_SIZE(rankings); r++)
		free(rankings[r].ranks);
	SORT(report->hotspots, report->num_hotspots, group_order);
}

void groups_make(struct report *report)
{
	struct summary summary = summary_make(report);

	if (!report->grouped)
		add_hotspots(report, &summary);
	else if (report->grouping.by == BY_CAUSE)
		add_causes(report);
	else
		add_ranked(report, &summary);
	SORT(report->groups, report->num_groups, group_order);
	while (report->num_groups &&
	       !report->groups[report->num_groups - 1].lost.estimate)
		report->num_groups--;
}

static bool is_exact(const struct pd_count *count)
{
	return count->low == count->high;
}

static void put_groups(json_t *array, const struct report_group *groups,
		       size_t len)
{
	for (size_t i = 0; i < len; i++) {
		const struct report_group *at = &groups[i];
		json_t *object = json_push_object(array);

		json_put_text(object, "by", by_names[at->by]);
		json_put_text(object, "key", at->key);
		json_put_known(object, "seen", at->counted, at->seen.estimate);
		json_put_u64(object, "lost", at->lost.estimate);
		if (!is_exact(&at->seen) || !is_exact(&at->lost))
			json_put(object, "estimated", json_true());
		if (!is_exact(&at->seen)) {
			json_put_u64(object, "seen_low", at->seen.low);
			json_put_u64(object, "seen_high", at->seen.high);
		}
		if (!is_exact(&at->lost)) {
			json_put_u64(object, "lost_low", at->lost.low);
			json_put_u64(object, "lost_high", at->lost.high);
		}
	}
}

void groups_json(json_t *document, const struct report *report)
{
	if (report->grouped)
		put_groups(json_put_array(document, "groups"), report->groups,
			   report_rows(report, report->num_groups));
	else
		put_groups(json_put_array(document, "hotspots"),
			   report->hotspots, report->num_hotspots);
}

static struct word format_figure(const struct pd_count *count)
{
	return format_word("%s%s", is_exact(count) ? "" : "~",
			   format_count(count->estimate, 9).s);
}

void section_groups(struct page *page, const struct summary *summary)
{
	const struct report *report = summary->report;
	size_t len = report_rows(report, report->num_groups), shown;

	if (!len || page->room < 3)
		return;
	page_line(page, "  %10s %10s  %s", "lost", "of",
		  by_names[report->grouping.by]);
	shown = min(len, page->room - 1);
	shown -= shown < report->num_groups && shown + 2 > page->room;
	for (size_t i = 0; i < shown; i++) {
		const struct report_group *group = &report->groups[i];
		char *key = escape_terminal(group->key);

		page_line(page, "  %10s %10s  %s",
			  format_figure(&group->lost).s,
			  group->counted ? format_figure(&group->seen).s : "-",
			  key);
		free(key);
	}
	if (shown < report->num_groups + report->cut_groups)
		page_line(page, "  ... %zu more (--limit shows them)",
			  report->num_groups + report->cut_groups - shown);
}

char *format_hotspots(const struct summary *summary)
{
	const struct report *report = summary->report;
	char *list = NULL;

	for (size_t i = 0; i < report->num_hotspots; i++) {
		const struct report_group *group = &report->hotspots[i];

		list_add(&list, ", ", "%s %s (%s)", by_names[group->by],
			 group->key,
			 format_percent((double)group->lost.estimate /
					(double)summary->lost)
				 .s);
	}
	return list;
}

void section_hotspots(struct page *page, const struct summary *summary)
{
	char *list = format_hotspots(summary);

	if (list)
		page_wrap(page, "most loss", "%s; see --by", list);
	free(list);
}
