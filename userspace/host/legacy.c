// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "host/legacy.h"
#include "host/legacy_table.h"
#include "host/netns.h"

static const struct legacy_count *find(const struct legacy_baseline *baseline,
				       u64 digest)
{
	for (size_t i = 0; i < baseline->len; i++)
		if (baseline->rule[i].digest == digest)
			return &baseline->rule[i];
	return NULL;
}

/* Asking for a table that is not listed here would load it. */
static FILE *open_names(u8 family)
{
	return fopen(family == AF_INET ?
			     "/proc/thread-self/net/ip_tables_names" :
			     "/proc/thread-self/net/ip6_tables_names",
		     "re");
}

static bool is_loaded(const struct pd_rule *rule)
{
	FILE *names = open_names(rule->family);
	bool found = false;
	char table[32];

	while (names && fscanf(names, "%31s", table) == 1)
		found |= !strcmp(table, rule->table);
	if (names)
		fclose(names);
	return found;
}

static void take_family(struct legacy_baseline *baseline, u8 family)
{
	FILE *names = open_names(family);
	u32 netns = netns_inode();
	char table[32];

	while (names && fscanf(names, "%31s", table) == 1) {
		struct legacy_rule *rules;
		size_t count = legacy_table_read(family, table, &rules);

		for (size_t i = 0; i < count; i++) {
			struct legacy_count one = { rules[i].digest + netns,
						    rules[i].packets };

			if (baseline->len < ARRAY_SIZE(baseline->rule) &&
			    !find(baseline, one.digest))
				baseline->rule[baseline->len++] = one;
		}
		free(rules);
	}
	if (names)
		fclose(names);
}

void legacy_take_baseline(void *ctx)
{
	take_family(ctx, AF_INET);
	take_family(ctx, AF_INET6);
}

/* Keep the rules whose counters have risen, each with its rise. */
static size_t keep_risen(struct legacy_rule *rules, size_t count, u32 netns,
			 const struct legacy_baseline *baseline)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		const struct legacy_count *old =
			find(baseline, rules[i].digest + netns);

		/* A counter that has fallen was zeroed. */
		if (old && old->packets <= rules[i].packets)
			rules[i].packets -= old->packets;
		if (rules[i].packets)
			rules[kept++] = rules[i];
	}
	return kept;
}

static bool is_of_table(const struct report_cause *cause,
			const struct report_cause *first)
{
	return cause->rule.id.legacy && !cause->rule.inferred &&
	       cause->netns == first->netns &&
	       cause->rule.id.family == first->rule.id.family &&
	       !strcmp(cause->rule.id.table, first->rule.id.table);
}

/* Only then do the counters count the packets that the monitor does. */
static bool sees_every_drop(const struct report *report)
{
	return report->status->machine && !report->filter &&
	       !report_is_narrowed(report) &&
	       !report->tally->count[0][PD_CNT_SKIPPED];
}

/* Counters take an aggregate for one packet, and run before and after a monitor. */
static void share(struct report *report, struct report_cause first,
		  const struct legacy_rule *rules, size_t count)
{
	u64 dropped = 0, risen = 0;

	for (size_t i = 0; i < count; i++)
		risen += rules[i].packets;
	for (size_t i = 0; i < report->num_causes; i++)
		if (is_of_table(&report->causes[i], &first))
			dropped += report->causes[i].count;
	if (!risen ||
	    (count > 1 && risen != dropped && !sees_every_drop(report)))
		return;

	for (size_t i = 0; i < report->num_causes; i++) {
		struct report_cause *cause = &report->causes[i];

		if (!is_of_table(cause, &first))
			continue;
		if (strcmp(cause->interface, first.interface))
			first.interface[0] = '\0';
		cause->count = 0;
		report_widen(&first.when, &cause->when);
	}
	for (size_t i = 0; i < count; i++) {
		struct report_cause *cause =
			APPEND(report->causes, report->num_causes);

		*cause = first;
		cause->rule = rules[i].rule;
		cause->kind = cause->rule.id.handle ? PD_KIND_RULE :
						      PD_KIND_POLICY;
		cause->count = (u64)((double)rules[i].packets / (double)risen *
					     (double)dropped +
				     0.5);
		dropped -= cause->count;
		risen -= rules[i].packets;
	}
}

void legacy_infer(struct report *report, u32 netns,
		  const struct legacy_baseline *baseline)
{
	for (size_t i = 0; i < report->num_causes; i++) {
		const struct report_cause *cause = &report->causes[i];
		struct legacy_rule *rules;
		size_t count;

		if (cause->netns != netns || !cause->count ||
		    !is_of_table(cause, cause) || !is_loaded(&cause->rule.id))
			continue;
		count = legacy_table_read(cause->rule.id.family,
					  cause->rule.id.table, &rules);
		share(report, *cause, rules,
		      keep_risen(rules, count, netns, baseline));
		free(rules);
	}
}
