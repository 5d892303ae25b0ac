// SPDX-License-Identifier: GPL-2.0
#include "history.h"
#include "report.h"

const struct nla_policy pd_query_policy[PKTDIFF_A_QUERY_MAX + 1] = {
	[PKTDIFF_A_QUERY_FROM] = { .type = NLA_U64 },
	[PKTDIFF_A_QUERY_TO] = { .type = NLA_U64 },
	[PKTDIFF_A_QUERY_PARTS] = { .type = NLA_U32 },
	[PKTDIFF_A_QUERY_TIERS] = { .type = NLA_U32 },
	[PKTDIFF_A_QUERY_STREAMS] = { .type = NLA_U32 },
	[PKTDIFF_A_QUERY_GROUPINGS] = { .type = NLA_U32 },
};

/* The dump's position counts the recall and the causes. */
struct pd_history_dump {
	struct pd_history_reach reach;
	struct pd_cause_table causes;
	struct pd_history_reader reader;
	u32 sent, messages; /* of the reader's item */
	u8 data[] __aligned(8);
};

static u64 pd_query_value(const struct nlattr *nest, int type, u64 fallback)
{
	const struct nlattr *attr = nest ? nla_find_nested(nest, type) : NULL;

	if (!attr)
		return fallback;
	return nla_len(attr) == sizeof(u32) ? nla_get_u32(attr) :
					      nla_get_u64(attr);
}

static int pd_history_begin(struct pd_monitor *mon, struct pd_dump *dump,
			    struct nlattr **attrs,
			    struct netlink_ext_ack *extack)
{
	size_t size = pd_history_item_size(pd_set_history(mon->engine.set));
	const struct nlattr *nest = attrs[PKTDIFF_A_QUERY];
	struct pd_history_query *query;
	struct pd_history_dump *state;

	state = kvzalloc(struct_size(state, data, size), GFP_KERNEL);
	if (!state)
		return -ENOMEM;
	dump->state = state;
	state->reader.item.data = state->data;
	query = &state->reader.query;
	query->from = pd_query_value(nest, PKTDIFF_A_QUERY_FROM, 0);
	query->to = pd_query_value(nest, PKTDIFF_A_QUERY_TO, U64_MAX);
	query->parts = pd_query_value(nest, PKTDIFF_A_QUERY_PARTS, U32_MAX);
	query->tiers = pd_query_value(nest, PKTDIFF_A_QUERY_TIERS, U32_MAX);
	query->streams = pd_query_value(nest, PKTDIFF_A_QUERY_STREAMS, U32_MAX);
	query->groupings =
		pd_query_value(nest, PKTDIFF_A_QUERY_GROUPINGS, U32_MAX);

	pd_snapshot_history(mon, &state->reader, &state->reach);
	if (query->parts & BIT(PD_PART_CAUSE_ROW))
		pd_snapshot_causes(mon, &state->causes);
	return 0;
}

static void pd_put_head(struct pd_msg *msg, enum pd_part part,
			enum pd_tier tier, u64 start)
{
	pd_msg_u32(msg, PKTDIFF_A_PERIOD_PART, part);
	pd_msg_u32(msg, PKTDIFF_A_PERIOD_TIER, tier);
	if (tier != PD_TIER_ALL)
		pd_msg_u64(msg, PKTDIFF_A_PERIOD_START, start);
}

static void pd_put_recall(struct pd_msg *msg,
			  const struct pd_history_reach *reach)
{
	struct nlattr *outer = pd_msg_nest(msg, PKTDIFF_A_RECALL), *nest;

	pd_msg_u64(msg, PKTDIFF_A_RECALL_FROM, reach->from);
	pd_msg_u64(msg, PKTDIFF_A_RECALL_UNTIL, reach->until);
	pd_msg_u64(msg, PKTDIFF_A_RECALL_PHASE, reach->phase);
	for (u32 i = 0; i < PD_PARTS * PD_TIERS; i++) {
		u64 oldest = reach->oldest[i / PD_TIERS][i % PD_TIERS];

		if (oldest == U64_MAX)
			continue;
		nest = pd_msg_nest(msg, PKTDIFF_A_RECALL_OLDEST);
		pd_put_head(msg, i / PD_TIERS, i % PD_TIERS, oldest);
		pd_msg_nest_end(msg, nest);
	}
	pd_msg_nest_end(msg, outer);
}

/* Most of a period's figures are 0, and those are left out. */
static void pd_put_figure(struct pd_msg *msg, int type, u64 value)
{
	if (value)
		pd_msg_u64(msg, type, value);
}

static void pd_put_delays(struct pd_msg *msg, int type,
			  const struct pd_delays *delays)
{
	struct nlattr *outer = pd_msg_nest(msg, type), *nest;

	pd_put_figure(msg, PKTDIFF_A_DELAYS_COUNT, delays->count);
	pd_put_figure(msg, PKTDIFF_A_DELAYS_LEAST, delays->min);
	pd_put_figure(msg, PKTDIFF_A_DELAYS_MOST, delays->max);
	for (u32 i = 0; i < PD_COARSE_BUCKETS; i++) {
		if (!delays->buckets[i])
			continue;
		nest = pd_msg_nest(msg, PKTDIFF_A_DELAYS_BUCKET);
		pd_msg_u64(msg, PKTDIFF_A_BUCKET_FLOOR, pd_coarse_floor(i));
		pd_msg_u64(msg, PKTDIFF_A_BUCKET_COUNT,
			   (u64)delays->buckets[i] << delays->scale);
		pd_msg_nest_end(msg, nest);
	}
	pd_msg_nest_end(msg, outer);
}

static void pd_put_step(struct pd_msg *msg, const struct pd_step *step,
			u32 sources)
{
	pd_put_figure(msg, PKTDIFF_A_PERIOD_BYTES, step->bytes);
	pd_put_figure(msg, PKTDIFF_A_PERIOD_REVOKED, step->revoked);
	for (u32 s = 0; s < sources; s++) {
		struct nlattr *nest =
			pd_msg_nest(msg, PKTDIFF_A_PERIOD_COUNTERS);

		pd_put_figure(msg, PKTDIFF_A_COUNTER_BYTES,
			      step->count[s][PD_STEP_BYTES]);
		for (u32 i = PD_FIRST_VERDICT; i <= PD_LAST_VERDICT; i++)
			pd_put_figure(msg, i + 1, step->count[s][i]);
		pd_msg_nest_end(msg, nest);
	}
	for (u32 way = 0; way <= (sources == 2); way++)
		pd_put_delays(msg, PKTDIFF_A_PERIOD_DELAYS, &step->delays[way]);
}

static void pd_put_loss_step(struct pd_msg *msg,
			     const struct pd_loss_step *step)
{
	struct nlattr *nest = pd_msg_nest(msg, PKTDIFF_A_PERIOD_LOSSES);

	pd_put_figure(msg, PKTDIFF_A_COUNTER_LOST, step->lost);
	pd_put_figure(msg, PKTDIFF_A_COUNTER_ELSEWHERE, step->elsewhere);
	pd_put_figure(msg, PKTDIFF_A_COUNTER_LOST_BYTES, step->lost_bytes);
	pd_put_figure(msg, PKTDIFF_A_COUNTER_LOST_WEIGHT, step->weight);
	pd_put_figure(msg, PKTDIFF_A_COUNTER_LOST_VARIANCE, step->variance);
	pd_msg_nest_end(msg, nest);
	pd_put_figure(msg, PKTDIFF_A_PERIOD_BYTES, step->bytes);
	for (u32 kind = 0; kind < PD_NUM_KINDS; kind++) {
		if (!step->kinds[kind])
			continue;
		nest = pd_msg_nest(msg, PKTDIFF_A_PERIOD_KIND);
		pd_msg_u32(msg, PKTDIFF_A_CAUSE_KIND, kind);
		pd_msg_u64(msg, PKTDIFF_A_CAUSE_COUNT, step->kinds[kind]);
		pd_msg_nest_end(msg, nest);
	}
}

static void pd_put_row(struct pd_msg *msg, const struct pd_cause_row *row)
{
	struct nlattr *nest = pd_msg_nest(msg, PKTDIFF_A_PERIOD_PACKET);

	pd_msg_u32(msg, PKTDIFF_A_PACKET_SOURCE, row->source);
	pd_msg_u32(msg, PKTDIFF_A_PACKET_MISSING, row->missing);
	pd_msg_u32(msg, PKTDIFF_A_PACKET_ELSEWHERE, row->elsewhere);
	pd_msg_flag(msg, PKTDIFF_A_PACKET_LAST, row->last);
	pd_msg_nest_end(msg, nest);
	pd_msg_u32(msg, PKTDIFF_A_PERIOD_CAUSE, row->cause);
	pd_msg_u64(msg, PKTDIFF_A_PERIOD_COUNT, row->count);
	pd_msg_u64(msg, PKTDIFF_A_PERIOD_BYTES, row->bytes);
	pd_msg_when(msg, PKTDIFF_A_PERIOD_WHEN, &row->when, 0);
}

static void pd_put_slowest(struct pd_msg *msg, const struct pd_slow_list *list,
			   u32 first)
{
	for (u32 i = first; i < min_t(u32, first + PKTDIFF_MAX_SLOW, list->len);
	     i++) {
		struct nlattr *nest = pd_msg_nest(msg, PKTDIFF_A_PERIOD_SLOW);
		const struct pd_slow_flow *slow = &list->flows[i];

		pd_msg_flow(msg, PKTDIFF_A_SLOW_FLOW, &slow->flow);
		pd_msg_u32(msg, PKTDIFF_A_SLOW_FROM, slow->from);
		pd_msg_u32(msg, PKTDIFF_A_SLOW_TO, slow->to);
		pd_msg_u64(msg, PKTDIFF_A_SLOW_MEAN, pd_slow_mean(slow));
		pd_put_delays(msg, PKTDIFF_A_SLOW_DELAYS, &slow->delays);
		pd_msg_nest_end(msg, nest);
	}
}

static void pd_put_summary(struct pd_msg *msg,
			   const struct pd_history_item *item)
{
	const struct pd_summary *summary = item->summary;

	pd_msg_u32(msg, PKTDIFF_A_PERIOD_STREAM, item->stream);
	pd_msg_u32(msg, PKTDIFF_A_PERIOD_GROUPING, item->by);
	pd_msg_u64(msg, PKTDIFF_A_PERIOD_COUNT, summary->packets);
	pd_put_figure(msg, PKTDIFF_A_PERIOD_AT_START, summary->at_start);
	pd_put_figure(msg, PKTDIFF_A_PERIOD_FLOOR, summary->floor);
	pd_put_figure(msg, PKTDIFF_A_PERIOD_REST, summary->rest);
	pd_msg_when(msg, PKTDIFF_A_PERIOD_WHEN, &summary->when, 0);
}

/* core/sketch/group.h has the forms of a key. */
static void pd_put_key(struct pd_msg *msg, enum pd_grouping by,
		       const struct pd_flow *key)
{
	if (by == PD_BY_FLOW) {
		pd_msg_flow(msg, PKTDIFF_A_ENTRY_FLOW, key);
	} else if (by == PD_BY_INTERFACE) {
		pd_msg_string(msg, PKTDIFF_A_ENTRY_INTERFACE,
			      (const char *)key->src);
	} else if (by == PD_BY_PORT && key->has_ports) {
		pd_msg_u32(msg, PKTDIFF_A_ENTRY_PORT, ntohs(key->dport));
	} else if (by == PD_BY_PORT && key->family) {
		pd_msg_u32(msg, PKTDIFF_A_ENTRY_PROTO, key->proto);
	} else if (key->family) {
		pd_msg_put(msg, PKTDIFF_A_ENTRY_ADDRESS, key->src,
			   pd_address_bits(key->family) / 8);
		pd_msg_u32(msg, PKTDIFF_A_ENTRY_PREFIX_LEN, key->proto);
		pd_msg_flag(msg, PKTDIFF_A_ENTRY_BOTH, key->has_ports);
	}
}

static void pd_put_entry(struct pd_msg *msg, const struct pd_history_item *item,
			 u32 index)
{
	const struct pd_summary_entry *entry =
		pd_summary_at(item->summary, index);
	struct nlattr *nest = pd_msg_nest(msg, PKTDIFF_A_ENTRY);
	const struct pd_loss_facts *facts = entry->facts;

	pd_put_key(msg, item->by, &entry->key);
	pd_msg_count(msg, PKTDIFF_A_ENTRY_COUNT,
		     &(struct pd_count){ entry->low, entry->low, entry->high });
	if (item->stream == PD_STREAM_LOST) {
		pd_msg_when(msg, PKTDIFF_A_ENTRY_WHEN, &facts->when, 0);
		pd_msg_u64(msg, PKTDIFF_A_ENTRY_BYTES, facts->bytes);
		pd_msg_u32(msg, PKTDIFF_A_ENTRY_SOURCE, facts->source);
		pd_msg_u32(msg, PKTDIFF_A_ENTRY_CAUSE, facts->cause);
		pd_msg_flag(msg, PKTDIFF_A_ENTRY_MIXED, facts->mixed);
		pd_msg_interfaces(msg, PKTDIFF_A_ENTRY_IN, PKTDIFF_A_ENTRY_OUT,
				  &facts->interfaces);
	}
	pd_msg_nest_end(msg, nest);
}

/* The @index-th message of an item. */
static void pd_put_item(struct pd_msg *msg, const struct pd_monitor *mon,
			const struct pd_history_item *item, u32 index)
{
	struct nlattr *nest;

	if (item->part == PD_PART_SUMMARY && index) {
		pd_put_entry(msg, item, index - 1);
		return;
	}
	nest = pd_msg_nest(msg, PKTDIFF_A_PERIOD);
	pd_put_head(msg, item->part, item->tier, item->start);
	if (item->part == PD_PART_STEP)
		pd_put_step(msg, item->step, mon->engine.sources);
	else if (item->part == PD_PART_LOSS_STEP)
		pd_put_loss_step(msg, item->loss);
	else if (item->part == PD_PART_CAUSE_ROW)
		pd_put_row(msg, item->row);
	else if (item->part == PD_PART_SLOWEST)
		pd_put_slowest(msg, item->slowest, index * PKTDIFF_MAX_SLOW);
	else
		pd_put_summary(msg, item);
	pd_msg_nest_end(msg, nest);
}

static u32 pd_item_messages(const struct pd_history_item *item)
{
	if (item->part == PD_PART_SLOWEST)
		return DIV_ROUND_UP(item->slowest->len, PKTDIFF_MAX_SLOW);
	return item->part == PD_PART_SUMMARY ? 1 + item->summary->len : 1;
}

static int pd_history_step(struct pd_monitor *mon, struct pd_dump *dump,
			   struct pd_msg *msg)
{
	struct pd_history_dump *state = dump->state;
	int err;

	if (dump->pos <= state->causes.len) {
		pd_msg_begin(msg);
		if (dump->pos)
			pd_put_cause(msg, mon, &state->causes, dump->pos - 1);
		else
			pd_put_recall(msg, &state->reach);
		return pd_dump_advance(dump, msg);
	}
	if (state->sent == state->messages) {
		dump->done = !pd_snapshot_period(mon, &state->reader);
		state->sent = 0;
		state->messages =
			dump->done ? 0 : pd_item_messages(&state->reader.item);
		return 0;
	}
	pd_msg_begin(msg);
	pd_put_item(msg, mon, &state->reader.item, state->sent);
	err = pd_msg_end(msg);
	state->sent += !err;
	return err;
}

const struct pd_dump_ops pd_history_dump_ops = {
	.begin = pd_history_begin,
	.step = pd_history_step,
};
