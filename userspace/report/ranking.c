// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#include "report/ranking.h"
#include "util/error.h"
#include "util/sort.h"

const char *const by_names[NUM_BYS] = { "flow", "src",	"dst",	 "host",
					"net",	"port", "cause", "interface" };

/* What one entry of a summary, or one flow, gives to a key. It may take away. */
struct share {
	struct pd_flow key;
	s64 low, estimate;
	s64 held; /* its high, if nothing was left without an entry */
	s64 excess; /* its high, less the floor of its summary */
	struct pd_loss_facts facts;
};

struct shares {
	struct share *at;
	size_t len;
	u64 floors, rests;
	u64 doubt; /* what keys without an entry may take away */
};

static bool is_usual(const struct grouping *grouping)
{
	return !grouping->bits || grouping->bits == 24 || grouping->bits == 64;
}

static u32 bits_of(const struct grouping *grouping, u8 family)
{
	bool ipv6 = grouping->bits > 32;

	if (!grouping->bits || !family || ipv6 != (family == PD_FAMILY_IPV6))
		return pd_network_bits(family);
	return grouping->bits;
}

/* Some family has networks that are smaller than the history's. */
static bool is_narrow(const struct grouping *grouping)
{
	return grouping->bits > (grouping->bits > 32 ? 64 : 24);
}

u32 grouping_needs(const struct grouping *grouping)
{
	static const u32 ends = BIT(PD_BY_SRC) | BIT(PD_BY_DST);
	static const u32 needs[NUM_BYS] = {
		[BY_FLOW] = BIT(PD_BY_FLOW),
		[BY_SRC] = BIT(PD_BY_SRC),
		[BY_DST] = BIT(PD_BY_DST),
		[BY_HOST] = BIT(PD_BY_SRC) | BIT(PD_BY_DST),
		[BY_NET] = BIT(PD_BY_NET),
		[BY_PORT] = BIT(PD_BY_PORT),
		[BY_INTERFACE] = BIT(PD_BY_INTERFACE),
	};

	return needs[grouping->by] |
	       (is_usual(grouping) ? 0 : BIT(PD_BY_SHARED)) |
	       (is_narrow(grouping) ? ends : 0);
}

u32 grouping_keys(const struct grouping *grouping, const struct pd_flow *flow,
		  struct pd_flow keys[2])
{
	enum by by = grouping->by;
	u32 bits = by == BY_NET ? bits_of(grouping, flow->family) :
				  pd_address_bits(flow->family);

	if (by == BY_FLOW || by == BY_PORT)
		return pd_group_keys(
			flow, by == BY_FLOW ? PD_BY_FLOW : PD_BY_PORT, keys);
	pd_group_prefix(&keys[0], flow->family,
			by == BY_DST ? flow->dst : flow->src, bits);
	pd_group_prefix(&keys[1], flow->family, flow->dst, bits);
	return 1 + (by != BY_SRC && !pd_flow_equal(&keys[0], &keys[1]));
}

struct word grouping_format(const struct grouping *grouping,
			    const struct pd_flow *key)
{
	struct word address = format_address(key->family, key->src);

	if (grouping->by == BY_FLOW)
		return format_flow(key);
	if (grouping->by == BY_INTERFACE)
		return format_word("%.*s", PD_IFNAME_SIZE, key->src);
	if (grouping->by == BY_PORT && key->has_ports)
		return format_word("%u", ntohs(key->dport));
	if (grouping->by == BY_PORT || !key->family)
		return format_proto(key);
	return grouping->by == BY_NET ?
		       format_word("%s/%u", address.s, key->proto) :
		       address;
}

/* The key that an entry of a summary @by counts under, and how often: -1 to 1. */
static int project(const struct grouping *grouping, enum pd_grouping by,
		   const struct pd_flow *from, struct pd_flow *key)
{
	u32 bits = bits_of(grouping, from->family);
	bool narrow = bits > pd_network_bits(from->family);
	bool twice = by == PD_BY_DST && from->has_ports;

	*key = *from;
	if (by == PD_BY_DST)
		key->has_ports = 0;
	if (grouping->by != BY_NET)
		return !(twice && grouping->by == BY_HOST);
	pd_group_prefix(key, from->family, from->src, bits);
	if (by == PD_BY_SHARED)
		return -(from->proto >= bits &&
			 (narrow ||
			  from->proto < pd_network_bits(from->family)));
	return !twice && narrow == (by != PD_BY_NET);
}

static bool is_within(const struct pd_period *when, const struct pd_span *span)
{
	return span->kind == PD_SPAN_ALL ||
	       (when->first >= span->from && when->last <= span->to);
}

/* The range of those of @count packets, all in @when, that are in @span. */
static struct pd_count part_in(u64 count, const struct pd_period *when,
			       const struct pd_span *span)
{
	u64 from = max(when->first, span->from), to = min(when->last, span->to);
	u64 low = (from == when->first) + (to == when->last), estimate;

	if (is_within(when, span))
		return (struct pd_count){ count, count, count };
	if (from > to)
		return (struct pd_count){};
	estimate = (u64)((double)count * (double)(to - from) /
			 (double)(when->last - when->first));
	return (struct pd_count){ low, max(estimate, low), count };
}

/* For the @count of its packets that are taken to be in @span. */
static struct pd_loss_facts cut_facts(const struct pd_summary_entry *entry,
				      u64 count, const struct pd_span *span)
{
	struct pd_loss_facts facts = *entry->facts;

	if (is_within(&facts.when, span))
		return facts;
	facts.bytes = facts.bytes / entry->low * count;
	facts.when.first = max(facts.when.first, span->from);
	facts.when.last = min(facts.when.last, span->to);
	return facts;
}

static void add_entry(struct shares *shares, const struct grouping *grouping,
		      const struct pd_history_item *item, u32 index,
		      const struct pd_span *span)
{
	const struct pd_summary *summary = item->summary;
	const struct pd_summary_entry *entry = pd_summary_at(summary, index);
	bool facts = item->stream == PD_STREAM_LOST;
	struct pd_count count = part_in(
		entry->low, facts ? &entry->facts->when : &summary->when, span);
	struct share share = {
		.excess = (s64)(count.high + entry->high - entry->low -
				summary->floor),
	};
	s64 sign = project(grouping, item->by, &entry->key, &share.key);

	if (!sign)
		return;
	/* A summary's first or last packet need not be of this entry. */
	if (!facts && !is_within(&summary->when, span))
		count.low = 0;
	if (sign < 0)
		swap(count.low, count.high);
	share.low = sign * (s64)count.low;
	share.estimate = sign * (s64)count.estimate;
	share.held = sign * (s64)count.high;
	if (facts && share.held > 0)
		share.facts = cut_facts(entry, count.estimate, span);
	*APPEND(shares->at, shares->len) = share;
}

/* Returns its packets in @span. */
static struct pd_count add_summary(struct shares *shares,
				   const struct grouping *grouping,
				   const struct pd_history_item *item,
				   const struct pd_span *span)
{
	const struct pd_summary *summary = item->summary;
	struct pd_count packets =
		part_in(summary->packets, &summary->when, span);
	u64 floor = summary->floor, rest = summary->rest;

	if (!packets.high)
		return packets;

	/* A span of whole minutes ends with the first instant of the next. */
	if (packets.low < packets.high && span->to == item->start) {
		floor = rest = summary->at_start;
		packets = (struct pd_count){ floor, floor, floor };
	} else {
		for (u32 i = 0; i < summary->len; i++)
			add_entry(shares, grouping, item, i, span);
	}
	if (item->by == PD_BY_SHARED) {
		shares->doubt += rest;
	} else {
		/* What a host sends to itself has an entry of its own. */
		shares->floors += grouping->by == BY_DST ? 2 * floor : floor;
		shares->rests += rest;
	}
	return packets;
}

/* Keys come first in a share and in a rank. */
static int key_order(const void *left, const void *right)
{
	return memcmp(left, right, sizeof(struct pd_flow));
}

/* Equal keys in an order of their own, so that no result depends on the sort. */
static int share_order(const void *left, const void *right)
{
	const struct share *a = left, *b = right;

	return key_order(a, b)			 ?:
		       COMPARE(b->held, a->held) ?:
		       COMPARE(a->facts.when.first, b->facts.when.first);
}

/* Without @by_floors, a key may have any number of entries in one summary. */
static void add_up(struct ranking *ranking, struct shares *shares,
		   bool by_floors)
{
	ranking->floor = min(shares->rests, ranking->packets.high);
	if (by_floors)
		ranking->floor = min(ranking->floor, shares->floors);
	SORT(shares->at, shares->len, share_order);
	for (size_t i = 0; i < shares->len;) {
		struct share sum = { shares->at[i].key };
		struct pd_count count;

		for (; i < shares->len && !key_order(&sum, &shares->at[i]);
		     i++) {
			const struct share *share = &shares->at[i];

			if (share->held > 0)
				pd_loss_facts_add(&sum.facts, sum.held,
						  &share->facts, share->held);
			sum.low += share->low;
			sum.estimate += share->estimate;
			sum.held += share->held;
			sum.excess += share->excess;
		}
		count.low = max_t(s64, sum.low - (s64)shares->doubt, 0);
		count.high = min_t(u64, max_t(s64, sum.held + shares->rests, 0),
				   ranking->packets.high);
		if (by_floors)
			count.high =
				min(count.high, sum.excess + shares->floors);
		count.estimate =
			clamp_t(s64, sum.estimate, count.low, count.high);
		if (sum.held > 0)
			*APPEND(ranking->ranks, ranking->len) =
				(struct rank){ sum.key, count, sum.facts };
	}
	free(shares->at);
}

void ranking_of_history(struct ranking *ranking, const struct history *history,
			u32 streams, const struct pd_span *span)
{
	const struct grouping *grouping = &ranking->grouping;
	u32 needs = grouping_needs(grouping);
	struct shares shares = {};

	for (size_t i = 0; i < history->len; i++) {
		const struct pd_history_item *item = &history->items[i];
		struct pd_count packets;

		if (!(streams & BIT(item->stream)) ||
		    !(needs & BIT(item->by)) ||
		    !history_uses(history, item, PD_PART_SUMMARY, span))
			continue;
		packets = add_summary(&shares, grouping, item, span);
		if (item->by != __ffs(needs))
			continue;
		ranking->packets.low += packets.low;
		ranking->packets.estimate += packets.estimate;
		ranking->packets.high += packets.high;
	}
	add_up(ranking, &shares, is_usual(grouping));
}

void ranking_of_flows(struct ranking *ranking, const struct rank *flows,
		      size_t len, const struct pd_count *packets)
{
	struct shares shares = { .rests = packets->high };

	for (size_t i = 0; i < len; i++) {
		const struct rank *flow = &flows[i];
		s64 low = (s64)flow->count.low;
		struct pd_flow keys[2];

		for (u32 k = grouping_keys(&ranking->grouping, &flow->key,
					   keys);
		     k--;)
			*APPEND(shares.at, shares.len) = (struct share){
				keys[k], low, (s64)flow->count.estimate,
				low,	 0,   flow->facts
			};
		shares.rests -= min_t(u64, shares.rests, low);
	}
	ranking->packets = *packets;
	add_up(ranking, &shares, false);
}

void ranking_of_top(struct ranking *ranking, const struct pd_top *top)
{
	struct rank *flows = xcalloc(top->len, sizeof(*flows));

	for (u32 i = 0; i < top->len; i++)
		flows[i] = (struct rank){ top->items[i].flow,
					  top->items[i].count };
	if (ranking->grouping.by != BY_FLOW) {
		ranking_of_flows(ranking, flows, top->len, &top->packets);
		free(flows);
		return;
	}
	SORT(flows, top->len, key_order);
	*ranking = (struct ranking){ ranking->grouping, flows, top->len,
				     top->floor, top->packets };
}

void count_narrow(struct pd_count *count, const struct pd_count *other)
{
	if (other->high - other->low < count->high - count->low)
		count->estimate = other->estimate;
	count->low = max(count->low, other->low);

	/* Two answers of a running monitor are not of the very same moment. */
	count->high = max(min(count->high, other->high), count->low);
	count->estimate =
		clamp_t(u64, count->estimate, count->low, count->high);
}

const struct rank *ranking_find(const struct ranking *ranking,
				const struct pd_flow *key)
{
	return ranking->len ? bsearch(key, ranking->ranks, ranking->len,
				      sizeof(*ranking->ranks), key_order) :
			      NULL;
}

struct pd_count ranking_count(const struct ranking *ranking,
			      const struct pd_flow *key)
{
	const struct rank *rank = ranking_find(ranking, key);

	return rank ? rank->count : (struct pd_count){ 0, 0, ranking->floor };
}

void ranking_narrow(struct ranking *ranking, struct ranking *other)
{
	struct ranking both = { ranking->grouping };

	for (size_t i = 0; i < ranking->len + other->len; i++) {
		bool own = i < ranking->len;
		struct rank rank = own ? ranking->ranks[i] :
					 other->ranks[i - ranking->len];
		struct pd_count count =
			ranking_count(own ? other : ranking, &rank.key);

		count_narrow(&rank.count, &count);
		if (rank.count.high &&
		    (own || !ranking_find(ranking, &rank.key)))
			*APPEND(both.ranks, both.len) = rank;
	}
	SORT(both.ranks, both.len, key_order);
	both.floor = min(ranking->floor, other->floor);
	both.packets = ranking->packets;
	count_narrow(&both.packets, &other->packets);
	free(ranking->ranks);
	free(other->ranks);
	*ranking = both;
}

static int count_order(const void *left, const void *right)
{
	const struct rank *a = left, *b = right;

	return COMPARE(b->count.estimate, a->count.estimate) ?: key_order(a, b);
}

void ranking_sort(struct ranking *ranking)
{
	SORT(ranking->ranks, ranking->len, count_order);
}
