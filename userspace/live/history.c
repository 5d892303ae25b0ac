// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#include "live/history.h"
#include "live/monitor.h"

struct fetch {
	struct report *report;
	const struct pd_history_query *query;
	struct pd_history_item *summary; /* the one that entries are of */
};

/* False for what only a newer module has. */
static bool parse_head(struct pd_history_item *item, const struct attrs *a)
{
	*item = (struct pd_history_item){
		.part = attr_u32(a->at[PKTDIFF_A_PERIOD_PART]),
		.tier = attr_u32(a->at[PKTDIFF_A_PERIOD_TIER]),
		.start = attr_u64(a->at[PKTDIFF_A_PERIOD_START]),
		.stream = attr_u32(a->at[PKTDIFF_A_PERIOD_STREAM]),
		.by = attr_u32(a->at[PKTDIFF_A_PERIOD_GROUPING]),
	};
	return item->part < PD_PARTS && item->tier < PD_TIERS &&
	       item->stream < PD_STREAMS && item->by < PD_GROUPINGS;
}

static void parse_recall(const struct fetch *fetch, const struct nlattr *nest)
{
	struct report *report = fetch->report;
	struct attrs a = attrs_in(nest);
	struct pd_history_reach *reach;
	const struct nlattr *attr;

	report->history = report->history ?: history_create();
	reach = &report->history->reach;
	reach->from = attr_u64(a.at[PKTDIFF_A_RECALL_FROM]);
	reach->until = attr_u64(a.at[PKTDIFF_A_RECALL_UNTIL]);
	reach->phase = attr_u64(a.at[PKTDIFF_A_RECALL_PHASE]);
	mnl_attr_for_each_nested(attr, nest) {
		struct pd_history_item item;

		if (mnl_attr_get_type(attr) != PKTDIFF_A_RECALL_OLDEST)
			continue;
		a = attrs_in(attr);
		if (parse_head(&item, &a) &&
		    fetch->query->parts & BIT(item.part) &&
		    fetch->query->tiers & BIT(item.tier))
			reach->oldest[item.part][item.tier] = item.start;
	}
}

static void parse_delays(struct pd_delays *delays, const struct nlattr *nest)
{
	struct attrs a = attrs_in(nest);
	const struct nlattr *attr;

	delays->count = attr_u64(a.at[PKTDIFF_A_DELAYS_COUNT]);
	delays->min = attr_u64(a.at[PKTDIFF_A_DELAYS_LEAST]);
	delays->max = attr_u64(a.at[PKTDIFF_A_DELAYS_MOST]);
	if (!delays->count)
		return;
	while (delays->count >> delays->scale > U32_MAX / 2)
		delays->scale++;
	mnl_attr_for_each_nested(attr, nest) {
		u64 floor;

		if (mnl_attr_get_type(attr) != PKTDIFF_A_DELAYS_BUCKET)
			continue;
		a = attrs_in(attr);
		floor = attr_u64(a.at[PKTDIFF_A_BUCKET_FLOOR]);
		delays->buckets[pd_coarse_bucket(pd_delay_bucket(floor))] +=
			attr_u64(a.at[PKTDIFF_A_BUCKET_COUNT]) >> delays->scale;
	}
}

static void parse_step(void *data, const struct attrs *a,
		       const struct nlattr *nest)
{
	struct pd_step *step = data;
	const struct nlattr *attr;
	u32 sources = 0, ways = 0;

	step->bytes = attr_u64(a->at[PKTDIFF_A_PERIOD_BYTES]);
	step->revoked = attr_u64(a->at[PKTDIFF_A_PERIOD_REVOKED]);
	mnl_attr_for_each_nested(attr, nest) {
		u16 type = mnl_attr_get_type(attr);
		struct attrs counters;
		u64 *count;

		if (type == PKTDIFF_A_PERIOD_DELAYS &&
		    ways < ARRAY_SIZE(step->delays))
			parse_delays(&step->delays[ways++], attr);
		if (type != PKTDIFF_A_PERIOD_COUNTERS ||
		    sources == PD_MAX_SOURCES)
			continue;
		counters = attrs_in(attr);
		count = step->count[sources++];
		count[PD_STEP_BYTES] =
			attr_u64(counters.at[PKTDIFF_A_COUNTER_BYTES]);
		for (u32 i = PD_FIRST_VERDICT; i <= PD_LAST_VERDICT; i++)
			count[i] = attr_u64(counters.at[i + 1]);
	}
}

static void parse_loss_step(void *data, const struct attrs *a,
			    const struct nlattr *nest)
{
	struct attrs b = attrs_in(a->at[PKTDIFF_A_PERIOD_LOSSES]);
	struct pd_loss_step *step = data;
	const struct nlattr *attr;

	step->bytes = attr_u64(a->at[PKTDIFF_A_PERIOD_BYTES]);
	step->lost = attr_u64(b.at[PKTDIFF_A_COUNTER_LOST]);
	step->elsewhere = attr_u64(b.at[PKTDIFF_A_COUNTER_ELSEWHERE]);
	step->lost_bytes = attr_u64(b.at[PKTDIFF_A_COUNTER_LOST_BYTES]);
	step->weight = attr_u64(b.at[PKTDIFF_A_COUNTER_LOST_WEIGHT]);
	step->variance = attr_u64(b.at[PKTDIFF_A_COUNTER_LOST_VARIANCE]);
	mnl_attr_for_each_nested(attr, nest) {
		if (mnl_attr_get_type(attr) != PKTDIFF_A_PERIOD_KIND)
			continue;
		b = attrs_in(attr);
		step->kinds[attr_kind(b.at[PKTDIFF_A_CAUSE_KIND], "other")] +=
			attr_u64(b.at[PKTDIFF_A_CAUSE_COUNT]);
	}
}

static void parse_row(void *data, const struct attrs *a,
		      const struct nlattr *nest)
{
	struct attrs b = attrs_in(a->at[PKTDIFF_A_PERIOD_PACKET]);

	*(struct pd_cause_row *)data = (struct pd_cause_row){
		.cause = attr_u32(a->at[PKTDIFF_A_PERIOD_CAUSE]),
		.source = attr_u32(b.at[PKTDIFF_A_PACKET_SOURCE]),
		.missing = attr_u32(b.at[PKTDIFF_A_PACKET_MISSING]),
		.elsewhere = attr_u32(b.at[PKTDIFF_A_PACKET_ELSEWHERE]),
		.last = b.at[PKTDIFF_A_PACKET_LAST],
		.count = attr_u64(a->at[PKTDIFF_A_PERIOD_COUNT]),
		.bytes = attr_u64(a->at[PKTDIFF_A_PERIOD_BYTES]),
		.when = attr_when(a->at[PKTDIFF_A_PERIOD_WHEN]),
	};
}

static void parse_slowest(void *data, const struct attrs *a,
			  const struct nlattr *nest)
{
	struct pd_slow_list *list = data;
	const struct nlattr *attr;

	mnl_attr_for_each_nested(attr, nest) {
		struct pd_slow_flow *slow = &list->flows[list->len];
		struct attrs b;

		if (mnl_attr_get_type(attr) != PKTDIFF_A_PERIOD_SLOW ||
		    list->len == PKTDIFF_MAX_SLOW)
			continue;
		b = attrs_in(attr);
		slow->flow = attr_flow(b.at[PKTDIFF_A_SLOW_FLOW]);
		slow->from =
			attr_u32(b.at[PKTDIFF_A_SLOW_FROM]) % PD_MAX_SOURCES;
		slow->to = attr_u32(b.at[PKTDIFF_A_SLOW_TO]) % PD_MAX_SOURCES;
		parse_delays(&slow->delays, b.at[PKTDIFF_A_SLOW_DELAYS]);
		slow->sum = (attr_u64(b.at[PKTDIFF_A_SLOW_MEAN]) >>
			     PD_SLOW_SUM_SHIFT) *
			    slow->delays.count;
		list->len += !!slow->delays.count;
	}
}

static void parse_summary(void *data, const struct attrs *a,
			  const struct nlattr *nest)
{
	*(struct pd_summary *)data = (struct pd_summary){
		.packets = attr_u64(a->at[PKTDIFF_A_PERIOD_COUNT]),
		.at_start = attr_u64(a->at[PKTDIFF_A_PERIOD_AT_START]),
		.when = attr_when(a->at[PKTDIFF_A_PERIOD_WHEN]),
		.floor = attr_u64(a->at[PKTDIFF_A_PERIOD_FLOOR]),
		.rest = attr_u64(a->at[PKTDIFF_A_PERIOD_REST]),
		.stride = pd_summary_stride(true),
	};
}

static void parse_period(struct fetch *fetch, const struct nlattr *nest)
{
	static const struct {
		size_t size;
		void (*parse)(void *data, const struct attrs *a,
			      const struct nlattr *nest);
	} parts[PD_PARTS] = {
		{ sizeof(struct pd_step), parse_step },
		{ sizeof(struct pd_loss_step), parse_loss_step },
		{ sizeof(struct pd_cause_row), parse_row },
		{ sizeof(struct pd_slow_list) +
			  PKTDIFF_MAX_SLOW * sizeof(struct pd_slow_flow),
		  parse_slowest },
		{ sizeof(struct pd_summary), parse_summary },
	};
	struct attrs a = attrs_in(nest);
	struct pd_history_item head, *item;

	fetch->summary = NULL;
	if (!parse_head(&head, &a))
		return;
	item = history_add(fetch->report->history, &head,
			   parts[head.part].size);
	parts[head.part].parse(item->data, &a, nest);
	if (head.part == PD_PART_SUMMARY)
		fetch->summary = item;
}

/* core/sketch/group.h has the forms of a key. */
static struct pd_flow parse_key(const struct attrs *a)
{
	struct pd_flow key = attr_flow(a->at[PKTDIFF_A_ENTRY_FLOW]);
	size_t len = attr_copy(key.src, sizeof(key.src),
			       a->at[PKTDIFF_A_ENTRY_ADDRESS]);

	if (len) {
		key.family = len == 4 ? PD_FAMILY_IPV4 : PD_FAMILY_IPV6;
		key.proto = attr_u32(a->at[PKTDIFF_A_ENTRY_PREFIX_LEN]);
		key.has_ports = !!a->at[PKTDIFF_A_ENTRY_BOTH];
	} else if (a->at[PKTDIFF_A_ENTRY_PORT]) {
		key.has_ports = 1;
		key.dport = htons(attr_u32(a->at[PKTDIFF_A_ENTRY_PORT]));
	} else if (a->at[PKTDIFF_A_ENTRY_PROTO]) {
		key.family = PD_FAMILY_IPV4;
		key.proto = attr_u32(a->at[PKTDIFF_A_ENTRY_PROTO]);
	} else if (a->at[PKTDIFF_A_ENTRY_INTERFACE]) {
		key.family = PD_FAMILY_IPV6;
		attr_text((char *)key.src, sizeof(key.src),
			  a->at[PKTDIFF_A_ENTRY_INTERFACE]);
		if (!key.src[0])
			key.proto = attr_u32(a->at[PKTDIFF_A_ENTRY_SOURCE]);
	}
	return key;
}

static void parse_entry(struct pd_history_item *item, const struct nlattr *nest)
{
	struct attrs a = attrs_in(nest);
	struct pd_count count = attr_count(a.at[PKTDIFF_A_ENTRY_COUNT]);
	struct pd_summary *summary = item->summary;
	struct pd_summary_entry *entry;
	struct pd_loss_facts facts = {
		.when = attr_when(a.at[PKTDIFF_A_ENTRY_WHEN]),
		.bytes = attr_u64(a.at[PKTDIFF_A_ENTRY_BYTES]),
		.source = attr_u32(a.at[PKTDIFF_A_ENTRY_SOURCE]),
		.mixed = a.at[PKTDIFF_A_ENTRY_MIXED],
		.cause = attr_u32(a.at[PKTDIFF_A_ENTRY_CAUSE]),
	};

	if (!count.low)
		return;
	attr_text(facts.interfaces.in, PD_IFNAME_SIZE,
		  a.at[PKTDIFF_A_ENTRY_IN]);
	attr_text(facts.interfaces.out, PD_IFNAME_SIZE,
		  a.at[PKTDIFF_A_ENTRY_OUT]);
	summary = xcheck(
		realloc(summary, sizeof(*summary) + (summary->len + 1UL) *
							    summary->stride));
	item->summary = summary;
	entry = pd_summary_at(summary, summary->len++);
	*entry = (struct pd_summary_entry){ parse_key(&a), count.low,
					    count.high };
	*entry->facts = facts;
}

static int parse_message(void *ctx, const struct nlmsghdr *nlh)
{
	struct attrs a = attrs_of(nlh);
	struct fetch *fetch = ctx;
	struct history *history;

	if (a.at[PKTDIFF_A_RECALL])
		parse_recall(fetch, a.at[PKTDIFF_A_RECALL]);
	history = fetch->report->history;
	if (history && a.at[PKTDIFF_A_CAUSE])
		live_parse_cause(APPEND(history->causes, history->num_causes),
				 fetch->report, a.at[PKTDIFF_A_CAUSE]);
	if (history && a.at[PKTDIFF_A_PERIOD])
		parse_period(fetch, a.at[PKTDIFF_A_PERIOD]);
	if (fetch->summary && a.at[PKTDIFF_A_ENTRY])
		parse_entry(fetch->summary, a.at[PKTDIFF_A_ENTRY]);
	return 0;
}

int live_history(struct live *live, struct report *report,
		 const struct pd_history_query *query)
{
	struct fetch fetch = { report, query };
	struct nlmsghdr *nlh;
	struct nlattr *nest;
	int err;

	err = genl_request(live, PKTDIFF_CMD_HISTORY_GET, NLM_F_DUMP,
			   report->name, &nlh);
	if (err)
		return err;
	nest = mnl_attr_nest_start(nlh, PKTDIFF_A_QUERY);
	mnl_attr_put_u64(nlh, PKTDIFF_A_QUERY_FROM, query->from);
	mnl_attr_put_u64(nlh, PKTDIFF_A_QUERY_TO, query->to);
	mnl_attr_put_u32(nlh, PKTDIFF_A_QUERY_PARTS, query->parts);
	mnl_attr_put_u32(nlh, PKTDIFF_A_QUERY_TIERS, query->tiers);
	mnl_attr_put_u32(nlh, PKTDIFF_A_QUERY_STREAMS, query->streams);
	mnl_attr_put_u32(nlh, PKTDIFF_A_QUERY_GROUPINGS, query->groupings);
	mnl_attr_nest_end(nlh, nest);
	err = genl_exchange(live, parse_message, &fetch);
	if (live->refusal == -EOPNOTSUPP)
		return 0;
	return live->refusal ? genl_explain(live) : err;
}

int live_history_whole(struct live *live, struct report *report)
{
	bool brief = report->duration_ns <= pd_tier_ns(PD_TIER_HOUR);
	const struct pd_history_query flows = {
		.to = U64_MAX,
		.parts = BIT(PD_PART_SLOWEST) | BIT(PD_PART_SUMMARY),
		.tiers = BIT(PD_TIER_ALL),
		.streams = BIT(PD_STREAM_ELSEWHERE) - 1,
		.groupings = U32_MAX,
	};
	const struct pd_history_query steps = {
		.from = report->started_ns,
		.to = U64_MAX,
		.parts = BIT(PD_PART_STEP) | BIT(PD_PART_LOSS_STEP),
		.tiers = brief ? U32_MAX : ~(u32)BIT(PD_TIER_SECOND),
	};

	return live_history(live, report, &flows) ?:
		       live_history(live, report, &steps);
}
