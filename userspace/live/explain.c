// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "host/advice.h"
#include "host/netns.h"
#include "host/nftables.h"
#include "live/explain.h"
#include "report/summary.h"

struct visit {
	struct live_monitor *mon;
	u32 netns;
};

static bool is_one_namespace(const struct report *report)
{
	for (u32 i = 1; i < report->sources; i++)
		if (report->source[i].netns != report->source->netns)
			return false;
	return true;
}

static void explain_inside(void *ctx)
{
	const struct visit *visit = ctx;
	struct report *report = visit->mon->report;

	legacy_infer(report, visit->netns, &visit->mon->baseline);
	nftables_describe(report, visit->netns);
	advice_add(report, visit->netns);

	/* Otherwise a name could be that of an interface in either. */
	if (is_one_namespace(report))
		netns_name_containers(report);
}

static bool is_replaced(const struct report *later, u32 site)
{
	for (size_t i = 0; later && i < later->num_causes; i++)
		if (later->causes[i].site == site)
			return later->causes[i].rule.replaced;
	return true;
}

/* A rule may have been replaced between the report and the reading of its text. */
static void confirm_rules(struct live *live, struct live_monitor *mon)
{
	struct live_monitor later = {};
	bool asked = false;

	for (size_t i = 0; i < mon->report->num_causes; i++) {
		struct report_cause *cause = &mon->report->causes[i];
		struct report_rule *rule = &cause->rule;

		if (rule->id.legacy || !(rule->text[0] || rule->comment[0]))
			continue;
		if (!asked && live_get(live, mon->report->name, &later))
			fail_clear();
		asked = true;
		if (later.id != mon->id ||
		    is_replaced(later.report, cause->site))
			rule->text[0] = rule->comment[0] = '\0';
	}
	report_destroy(later.report);
}

void live_explain(struct live *live, struct live_monitor *mon)
{
	struct report *report = mon->report;
	u32 gone = summary_caveat(report, PD_CAVEAT_GONE);

	report_sort(report);
	for (u32 i = 0; report->num_causes && i < report->sources; i++) {
		struct visit visit = { mon, report->source[i].netns };
		u32 first = 0;
		int fd;

		while (report->source[first].netns != visit.netns)
			first++;
		/* The inode of one that has gone may be another's by now. */
		fd = first == i && !(gone & BIT(i)) ?
			     netns_open_inode(visit.netns) :
			     -1;
		if (fd < 0)
			continue;
		netns_run(fd, explain_inside, &visit);
		close(fd);
	}
	confirm_rules(live, mon);
}
