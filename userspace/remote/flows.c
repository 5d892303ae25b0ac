// SPDX-License-Identifier: GPL-2.0
#include "flows.h"
#include "util/error.h"
#include "util/sort.h"

#define MOST_TRIES 64

static struct flow *find(const struct flows *flows, const struct pd_flow *flow,
			 u32 hash)
{
	for (u32 at = flows->buckets[hash % MAX_FLOWS]; at;
	     at = flows->at[at - 1].next)
		if (pd_flow_equal(&flows->at[at - 1].slot.flow, flow))
			return &flows->at[at - 1];
	return NULL;
}

static struct flow *reclaim(struct flows *flows)
{
	for (u32 i = 0; i < MOST_TRIES; i++) {
		struct flow *flow = &flows->at[flows->hand++ % MAX_FLOWS];
		u32 *link = &flows->buckets[flow->hash % MAX_FLOWS];

		if (flow->held)
			continue;
		while (&flows->at[*link - 1] != flow)
			link = &flows->at[*link - 1].next;
		*link = flow->next;
		flows->forgotten =
			max(flows->forgotten, flow->forgotten + flow->packets);
		return flow;
	}
	return NULL;
}

u32 flows_hold(struct flows *flows, const struct pd_record *rec)
{
	u32 hash = pd_flow_hash(&rec->flow, flows->key);
	struct flow *flow = find(flows, &rec->flow, hash);
	u32 *bucket = &flows->buckets[hash % MAX_FLOWS];

	if (unlikely(!flow)) {
		flow = flows->count < MAX_FLOWS ?
			       APPEND(flows->at, flows->count) :
			       reclaim(flows);
		if (!flow)
			return NO_FLOW;
		*flow = (struct flow){ .slot.flow = rec->flow,
				       .forgotten = flows->forgotten,
				       .hash = hash,
				       .next = *bucket,
				       .generation = flows->generation - 1 };
		*bucket = flow - flows->at + 1;
	}
	flow->slot.has_mac = rec->flags & PD_REC_MAC;
	memcpy(flow->slot.mac, rec->mac, sizeof(rec->mac));
	memcpy(flow->slot.vlan, rec->vlan, sizeof(rec->vlan));
	flow->held++;
	return flow - flows->at;
}

static bool is_excluded(const struct flows *flows, const struct pd_flow *flow)
{
	struct pd_flow back = pd_flow_reverse(flow);

	for (u32 i = 0; i < flows->num_excluded; i++)
		if (pd_flow_equal(flow, &flows->excluded[i]) ||
		    pd_flow_equal(&back, &flows->excluded[i]))
			return true;
	return false;
}

/* Both ends should agree on it. Where they do not, more is fetched. */
static bool heads_back(const struct flows *flows, u32 from, u32 to, bool out)
{
	u32 earlier = BIT(flows->source) - 1;

	if (to && !(to & BIT(flows->source)))
		return !(to & ~earlier);
	if (from && !(from & BIT(flows->source)))
		return !(from & earlier);
	return out == !!flows->source;
}

void flows_classify(struct flows *flows, struct flow *flow)
{
	const struct pd_flow *key = &flow->slot.flow;
	u32 from = address_sources(&flows->addresses, key->family, key->src);
	u32 to = address_sources(&flows->addresses, key->family, key->dst);
	bool from_away = address_away(from, flows->source, flows->host);
	bool to_away = address_away(to, flows->source, flows->host);
	bool excluded = is_excluded(flows, key);

	for (u32 out = 0; out < 2; out++) {
		/* What comes in for another host may be a switch's flooding. */
		bool compared = to_away ? out || from : to && from_away;

		flow->back[out] = heads_back(flows, from, to, out);
		flow->class[out] = compared ? FLOW_COMPARED : FLOW_OTHER;
		if (excluded)
			flow->class[out] = FLOW_EXCLUDED;
	}
	flow->generation = flows->generation;
}

u32 flows_sharing(const struct flows *flows, const struct flow *flow)
{
	const struct flow *answers;
	struct pd_flow back;

	if (flow->shared)
		return DIGEST_SHARED;
	back = pd_flow_reverse(&flow->slot.flow);
	answers = find(flows, &back, pd_flow_hash(&back, flows->key));
	return answers && answers->shared ? DIGEST_ANSWERED : 0;
}

static bool is_away(const struct flows *flows, u8 family, const u8 *address)
{
	return address_away(address_sources(&flows->addresses, family, address),
			    flows->source, flows->host);
}

bool flows_concern(const struct flows *flows, const struct pd_flow *flow)
{
	return (is_away(flows, flow->family, flow->src) ||
		is_away(flows, flow->family, flow->dst)) &&
	       !is_excluded(flows, flow);
}

static int weight_order(const void *left, const void *right)
{
	const struct flow *const *a = left, *const *b = right;

	return COMPARE((*b)->packets, (*a)->packets);
}

void flows_put_heaviest(struct buffer *buf, const struct flows *flows, u32 most)
{
	size_t count = most ? flows->count : 0;
	const struct flow **sorted = xcalloc(count, sizeof(struct flow *));

	for (size_t i = 0; i < count; i++)
		sorted[i] = &flows->at[i];
	qsort(sorted, count, sizeof(struct flow *), weight_order);
	put_number(buf, flows->packets);
	for (size_t i = 0; i < min(count, most) && sorted[i]->packets; i++) {
		put_number(buf, sorted[i]->packets);
		put_flow(buf, &sorted[i]->slot.flow);
	}
	free(sorted);
}

struct pd_count flows_count(const struct flows *flows,
			    const struct pd_flow *flow)
{
	const struct flow *known =
		find(flows, flow, pd_flow_hash(flow, flows->key));

	if (!known)
		return (struct pd_count){ .high = flows->forgotten };
	return (struct pd_count){ known->packets, known->packets,
				  known->packets + known->forgotten };
}
