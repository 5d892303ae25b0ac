// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "live/monitor.h"

struct names {
	char (*name)[PD_NAME_SIZE];
	size_t count;
};

/* An option that an older module lacks stays at its default. */
static void parse_options(struct pd_config *config, const struct nlattr *nest)
{
	struct attrs a = attrs_in(nest);

#define GET(member, NAME, ...)             \
	if (a.at[PKTDIFF_A_OPTION_##NAME]) \
		config->member = attr_u64(a.at[PKTDIFF_A_OPTION_##NAME]);
	PD_OPTIONS(GET)
#undef GET
}

static void parse_gauges(struct pd_status *status, const struct nlattr *nest)
{
	struct attrs a = attrs_in(nest);

#define GET(NAME, name, ...) \
	status->name = attr_u64(a.at[PKTDIFF_A_GAUGE_##NAME]);
	PD_GAUGES(GET)
#undef GET
}

static void parse_source(struct live_monitor *mon, u32 index,
			 const struct nlattr *nest)
{
	struct pd_source_status *status = &mon->report->status->source[index];
	struct attrs source = attrs_in(nest), a;
	struct report *report = mon->report;

	report->source[index].name =
		xstrdup(attr_string(source.at[PKTDIFF_A_SOURCE_LABEL]));
	report->source[index].netns =
		attr_u32(source.at[PKTDIFF_A_SOURCE_NETNS_INODE]);

	a = attrs_in(source.at[PKTDIFF_A_SOURCE_COUNTERS]);
#define GET(NAME, ...)                               \
	report->tally->count[index][PD_CNT_##NAME] = \
		attr_u64(a.at[PKTDIFF_A_COUNTER_##NAME]);
	PD_COUNTERS(GET)
#undef GET

	a = attrs_in(source.at[PKTDIFF_A_SOURCE_GAUGES]);
#define GET(NAME, name, ...) \
	status->name = attr_u64(a.at[PKTDIFF_A_SOURCE_GAUGE_##NAME]);
	PD_SOURCE_GAUGES(GET)
#undef GET

	a = attrs_in(source.at[PKTDIFF_A_SOURCE_REACH]);
	mon->reach[index] = (struct pd_reach){
		.total = attr_u64(a.at[PKTDIFF_A_REACH_TOTAL]),
		.packets = attr_u64(a.at[PKTDIFF_A_REACH_PACKETS]),
		.oldest = attr_u64(a.at[PKTDIFF_A_REACH_OLDEST]),
		.newest = attr_u64(a.at[PKTDIFF_A_REACH_NEWEST]),
		.complete = a.at[PKTDIFF_A_REACH_COMPLETE],
	};
}

static int parse_monitor(struct live_monitor *mon, const struct nlmsghdr *nlh)
{
	struct attrs a = attrs_of(nlh);
	const struct nlattr *attr;
	struct report *report;
	u32 sources = 0;

	mnl_attr_for_each(attr, nlh, GENL_HDRLEN)
		sources += mnl_attr_get_type(attr) == PKTDIFF_A_SOURCE;
	if (sources < 2 || sources > PD_MAX_SOURCES)
		return genl_fail(
			-EPROTO,
			"the monitor has %u sources, which this pktdiff cannot show; upgrade it",
			sources);

	report = report_create(sources);
	report->name = xstrdup(attr_string(a.at[PKTDIFF_A_NAME]));
	if (a.at[PKTDIFF_A_FILTER_TEXT])
		report->filter =
			xstrdup(attr_string(a.at[PKTDIFF_A_FILTER_TEXT]));
	parse_options(&report->config, a.at[PKTDIFF_A_OPTIONS]);
	report->status = xcalloc(1, sizeof(*report->status));
	report->status->state = attr_u32(a.at[PKTDIFF_A_STATE]);
	parse_gauges(report->status, a.at[PKTDIFF_A_GAUGES]);
	report->started_ns = report->status->started_ns;
	report->duration_ns = report->status->elapsed_ns;

	mon->report = report;
	report->tally->elsewhere = attr_u64(a.at[PKTDIFF_A_ELSEWHERE]);
	mon->id = attr_u64(a.at[PKTDIFF_A_ID]);
	mon->owned = a.at[PKTDIFF_A_OWNED];
	mon->log_first = attr_u64(a.at[PKTDIFF_A_LOG_FIRST]);
	mon->log_since = attr_u64(a.at[PKTDIFF_A_LOG_SINCE] ?:
					  a.at[PKTDIFF_A_LOG_FIRST]);
	mon->log_next = attr_u64(a.at[PKTDIFF_A_LOG_NEXT]);
	mon->log_forgotten = attr_u64(a.at[PKTDIFF_A_LOG_FORGOTTEN]);

	sources = 0;
	mnl_attr_for_each(attr, nlh, GENL_HDRLEN)
		if (mnl_attr_get_type(attr) == PKTDIFF_A_SOURCE)
			parse_source(mon, sources++, attr);
	return 0;
}

static void parse_pair(struct pd_tally *tally, const struct nlattr *nest)
{
	struct attrs a = attrs_in(nest);
	u32 from = attr_u32(a.at[PKTDIFF_A_PAIR_FROM]);
	u32 to = attr_u32(a.at[PKTDIFF_A_PAIR_TO]);
	const struct nlattr *attr;
	struct pd_pair *pair;

	if (from >= tally->sources || to >= tally->sources)
		return;
	pair = pd_tally_pair(tally, from, to);
#define GET(NAME, name, ...) pair->name = attr_u64(a.at[PKTDIFF_A_PAIR_##NAME]);
	PD_PAIR_FIELDS(GET)
#undef GET
	pair->count = attr_u64(a.at[PKTDIFF_A_PAIR_DELAYS]);
	pair->min = attr_u64(a.at[PKTDIFF_A_PAIR_DELAY_MIN]);
	pair->max = attr_u64(a.at[PKTDIFF_A_PAIR_DELAY_MAX]);

	/* By floor, so that the module's buckets need not be ours. */
	mnl_attr_for_each_nested(attr, nest) {
		u64 floor;

		if (mnl_attr_get_type(attr) != PKTDIFF_A_PAIR_BUCKET)
			continue;
		a = attrs_in(attr);
		floor = attr_u64(a.at[PKTDIFF_A_BUCKET_FLOOR]);
		/* Release 1.0 starts each wide bucket a nanosecond earlier. */
		floor |= floor > 2U << PD_DELAY_SUB_BITS;
		pair->buckets[pd_delay_bucket(floor)] +=
			attr_u64(a.at[PKTDIFF_A_BUCKET_COUNT]);
	}
}

static void parse_change(struct pd_change *change, u32 field,
			 const struct nlattr *nest)
{
	struct attrs a = attrs_in(nest);
	size_t len;

	len = attr_copy(change->from, sizeof(change->from),
			a.at[PKTDIFF_A_CHANGE_FROM]);
	attr_copy(change->to, sizeof(change->to), a.at[PKTDIFF_A_CHANGE_TO]);
	change->count = attr_u64(a.at[PKTDIFF_A_CHANGE_COUNT]);
	if (field == PD_REWRITE_ADDR)
		change->family = len == 4 ? PD_FAMILY_IPV4 : PD_FAMILY_IPV6;
}

static void parse_rewrite(struct pd_tally *tally, const struct nlattr *nest)
{
	struct attrs a = attrs_in(nest);
	u32 field = attr_u32(a.at[PKTDIFF_A_REWRITE_FIELD]);
	const struct nlattr *attr;
	struct pd_rewrite *rewrite;
	u32 changes = 0;

	if (field >= PD_NUM_REWRITES)
		return;
	rewrite = &tally->rewrites[field];
	rewrite->count = attr_u64(a.at[PKTDIFF_A_REWRITE_COUNT]);
	mnl_attr_for_each_nested(attr, nest)
		if (mnl_attr_get_type(attr) == PKTDIFF_A_REWRITE_CHANGE &&
		    changes < PD_CHANGES)
			parse_change(&rewrite->changes[changes++], field, attr);
}

static void parse_seen_by(struct pd_tally *tally, const struct nlattr *nest)
{
	struct attrs a = attrs_in(nest);
	u32 mask = attr_u32(a.at[PKTDIFF_A_SEEN_BY_SOURCES]);

	if (mask < BIT(tally->sources))
		tally->seen_by[mask] = attr_u64(a.at[PKTDIFF_A_SEEN_BY_COUNT]);
}

void live_parse_cause(struct report_cause *cause, const struct report *report,
		      const struct nlattr *nest)
{
	struct attrs a = attrs_in(nest);
	u32 source = attr_u32(a.at[PKTDIFF_A_CAUSE_SOURCE]);

	cause->count = attr_u64(a.at[PKTDIFF_A_CAUSE_COUNT]);
	cause->id = attr_u32(a.at[PKTDIFF_A_CAUSE_ID]);
	cause->when = attr_when(a.at[PKTDIFF_A_CAUSE_WHEN]);
	attr_text(cause->name, sizeof(cause->name), a.at[PKTDIFF_A_CAUSE_NAME]);
	attr_text(cause->location, sizeof(cause->location),
		  a.at[PKTDIFF_A_CAUSE_LOCATION]);
	cause->kind = attr_kind(a.at[PKTDIFF_A_CAUSE_KIND], cause->name);
	cause->site = attr_u32(a.at[PKTDIFF_A_CAUSE_SITE]);
	if (!cause->site || source >= report->sources)
		return;
	cause->netns = report->source[source].netns;
	cause->flow = attr_flow(a.at[PKTDIFF_A_CAUSE_FLOW]);
	attr_text(cause->interface, sizeof(cause->interface),
		  a.at[PKTDIFF_A_CAUSE_INTERFACE]);
	attr_text(cause->qdisc, sizeof(cause->qdisc),
		  a.at[PKTDIFF_A_CAUSE_QDISC]);
	cause->rule.id = attr_rule(a.at[PKTDIFF_A_CAUSE_RULE]);
	cause->rule.replaced = a.at[PKTDIFF_A_CAUSE_REPLACED];
}

static void parse_counter(struct report *report, const struct nlattr *nest)
{
	struct pd_kernel_counter *counter =
		APPEND(report->counters, report->num_counters);
	struct attrs a = attrs_in(nest);

	attr_text(counter->name, sizeof(counter->name),
		  a.at[PKTDIFF_A_KERNEL_COUNTER_NAME]);
	counter->rise = attr_u64(a.at[PKTDIFF_A_KERNEL_COUNTER_RISE]);
}

static void parse_detour(struct report *report, const struct nlattr *nest)
{
	struct pd_detour *detour = APPEND(report->detours, report->num_detours);
	struct attrs a = attrs_in(nest);

	attr_text(detour->by.in, PD_IFNAME_SIZE, a.at[PKTDIFF_A_DETOUR_IN]);
	attr_text(detour->by.out, PD_IFNAME_SIZE, a.at[PKTDIFF_A_DETOUR_OUT]);
	detour->count = attr_u64(a.at[PKTDIFF_A_DETOUR_COUNT]);
}

/* Add one message of a report to the live_monitor, which starts zeroed. */
static int monitor_parse(void *ctx, const struct nlmsghdr *nlh)
{
	struct live_monitor *mon = ctx;
	int err = mon->report ? 0 : parse_monitor(mon, nlh);
	const struct nlattr *attr;

	if (err)
		return err;
	mnl_attr_for_each(attr, nlh, GENL_HDRLEN) {
		switch (mnl_attr_get_type(attr)) {
		case PKTDIFF_A_PAIR:
			parse_pair(mon->report->tally, attr);
			break;
		case PKTDIFF_A_REWRITE:
			parse_rewrite(mon->report->tally, attr);
			break;
		case PKTDIFF_A_SEEN_BY:
			parse_seen_by(mon->report->tally, attr);
			break;
		case PKTDIFF_A_CAUSE:
			live_parse_cause(APPEND(mon->report->causes,
						mon->report->num_causes),
					 mon->report, attr);
			break;
		case PKTDIFF_A_KERNEL_COUNTER:
			parse_counter(mon->report, attr);
			break;
		case PKTDIFF_A_BASELINE:
			mon->baseline.len =
				attr_copy(mon->baseline.rule,
					  sizeof(mon->baseline.rule), attr) /
				sizeof(*mon->baseline.rule);
			break;
		case PKTDIFF_A_DETOUR:
			parse_detour(mon->report, attr);
			break;
		}
	}
	/* To an older module, all that is unmatched is lost. */
	pd_tally_balance(mon->report->tally);
	return 0;
}

int live_get(struct live *live, const char *name, struct live_monitor *mon)
{
	int err;

	*mon = (struct live_monitor){};
	err = genl_ask(live, PKTDIFF_CMD_REPORT_GET, name, monitor_parse, mon);
	if (err) {
		report_destroy(mon->report);
		mon->report = NULL;
	}
	return err;
}

static int parse_name(void *ctx, const struct nlmsghdr *nlh)
{
	struct attrs a = attrs_of(nlh);
	struct names *names = ctx;

	attr_text(*APPEND(names->name, names->count), PD_NAME_SIZE,
		  a.at[PKTDIFF_A_NAME]);
	return 0;
}

int live_list(struct live *live, struct fleet *fleet)
{
	struct names names = {};
	int err = genl_ask(live, PKTDIFF_CMD_GET, NULL, parse_name, &names);

	for (size_t i = 0; !err && i < names.count; i++) {
		struct live_monitor mon;

		err = live_get(live, names.name[i], &mon);
		if (!err)
			*APPEND(fleet->reports, fleet->count) = mon.report;
		/* It was removed since it was listed. */
		if (err == -ENOENT) {
			fail_clear();
			err = 0;
		}
	}
	free(names.name);
	return err;
}
