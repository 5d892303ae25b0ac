// SPDX-License-Identifier: GPL-2.0
#include "route.h"

static void add_address(struct route *route, u8 family, const u8 *bytes,
			u32 sources)
{
	if (!address_add(&route->addresses, family, bytes, sources))
		return;
	route->generation++;
	for (u32 s = 0; s < route->sources; s++) {
		struct channel *channel = &route->peers[s].channel;
		struct buffer *out = channel_begin(channel, MSG_ADDRESS);

		put_number(out, sources);
		put_number(out, family);
		put_address(out, family, bytes);
		channel_end(channel);
	}
}

static void exclude(struct route *route, const struct pd_flow *flow)
{
	struct pd_flow back = pd_flow_reverse(flow);

	for (u32 i = 0; i < route->num_excluded; i++)
		if (pd_flow_equal(&route->excluded[i], flow) ||
		    pd_flow_equal(&route->excluded[i], &back))
			return;
	if (!flow->family || route->num_excluded == MAX_EXCLUDED)
		return;
	route->excluded[route->num_excluded++] = *flow;
	route->generation++;
	for (u32 s = 0; s < route->sources; s++) {
		struct channel *channel = &route->peers[s].channel;

		put_flow(channel_begin(channel, MSG_EXCLUDE), flow);
		channel_end(channel);
	}
}

void route_init(struct route *route, struct peer *peers, u32 sources)
{
	route->peers = peers;
	route->sources = sources;
	route->two_way = true;
	for (u32 s = 0; s < sources; s++) {
		struct buffer *out = channel_begin(&peers[s].channel, MSG_HOST);

		for (u32 other = 0; other < sources; other++)
			if (peers[other].host == peers[s].host)
				route->host[s] |= BIT(other);
		if (peers[s].directions & PD_DIR_IN)
			route->receiving |= BIT(s);
		route->two_way &= peers[s].directions ==
				  (PD_DIR_IN | PD_DIR_OUT);
		put_number(out, s);
		put_number(out, route->host[s]);
		channel_end(&peers[s].channel);
	}
	for (u32 s = 0; s < sources; s++) {
		for_each_address(address, peers[s].addresses)
			add_address(route, address->family, address->bytes,
				    route->host[s]);
		/* A local agent's is the user's own login. */
		if (peers[s].where)
			exclude(route, &peers[s].connection);
	}
}

static u32 owners(const struct route *route, u8 family, const u8 *bytes)
{
	return address_sources(&route->addresses, family, bytes);
}

static void learn_ends(struct route *route, const struct pd_flow *flow,
		       u32 from, u32 to)
{
	if (!owners(route, flow->family, flow->src))
		add_address(route, flow->family, flow->src, BIT(from));
	if (!owners(route, flow->family, flow->dst) ||
	    is_multicast(flow->family, flow->dst))
		add_address(route, flow->family, flow->dst, BIT(to));
}

/* Positive if @a is the earlier on the path, and 0 if neither can be said to be. */
static int route_order(const struct route *route, const struct copy *a,
		       const struct copy *b)
{
	int leaves = (int)(a->digest->flags & DIGEST_OUT) -
		     (int)(b->digest->flags & DIGEST_OUT);

	/* A packet comes into one host before it leaves that, but not the next. */
	if (route->host[a->source] & BIT(b->source))
		leaves = -leaves;
	return (int)a->digest->ttl - (int)b->digest->ttl ?: leaves;
}

void route_learn(struct route *route, const struct copy *a,
		 const struct copy *b)
{
	int order = route_order(route, a, b);

	if ((a->digest->flags | b->digest->flags) & DIGEST_EXCLUDED) {
		exclude(route, a->flow);
		exclude(route, b->flow);
	}
	if (!order)
		return;
	if (order < 0)
		swap(a, b);
	learn_ends(route, a->flow, a->source, b->source);
	learn_ends(route, b->flow, a->source, b->source);
}

static u64 end_hash(const u8 *address, __be16 port)
{
	return mix64(mix64(pd_hash_word(address) + port) ^
		     pd_hash_word(address + 8));
}

/* Sets *@way to which of its two flows @copy is in. */
static struct conversation *conversation_of(struct route *route,
					    const struct copy *copy, bool *way)
{
	const struct pd_flow *flow = copy->flow;
	u64 src = end_hash(flow->src, flow->sport);
	u64 dst = end_hash(flow->dst, flow->dport);
	u64 hash = mix64(src + dst + (copy->source << 8 | flow->proto));
	struct conversation *bucket =
		route->conversations[hash % ROUTE_BUCKETS];
	struct conversation found = { hash >> 32 };
	u32 at = 0;

	while (at < ROUTE_WAYS - 1 && bucket[at].tag != found.tag)
		at++;
	if (bucket[at].tag == found.tag)
		found = bucket[at];
	memmove(bucket + 1, bucket, at * sizeof(*bucket));
	*bucket = found;
	*way = src < dst;
	return bucket;
}

bool route_has_arrived(const struct route *route, const struct copy *copy)
{
	return !(copy->digest->flags & DIGEST_OUT) &&
	       owners(route, copy->flow->family, copy->flow->dst) &
		       BIT(copy->source);
}

/*
 * An address can stand for more than one host, as a NAT's does. A conversation is
 * with another of them if that answers, by more than a firewall's reset.
 */
void route_observe(struct route *route, const struct copy *copy, u32 present,
		   bool certain)
{
	u32 flags = copy->digest->flags;
	struct conversation *conversation;
	bool way;

	conversation = conversation_of(route, copy, &way);
	if (flags & DIGEST_SHARED)
		present = BIT(route->sources) - 1;
	conversation->seen_on[way] |= present;
	if (present & ~BIT(copy->source) || flags & DIGEST_ANSWERED)
		conversation->shared = true;
	else if (certain && route->two_way && !(flags & DIGEST_RESET) &&
		 route_has_arrived(route, copy))
		conversation->foreign = true;
}

bool route_is_foreign(struct route *route, const struct copy *copy)
{
	bool way;
	const struct conversation *conversation =
		conversation_of(route, copy, &way);

	return conversation->foreign && !conversation->shared;
}

/* It is due at its destination, and on the way there where its flow has been. */
u32 route_due(struct route *route, const struct copy *copy, u32 present)
{
	u32 earlier = BIT(copy->source) - 1, here = route->host[copy->source];
	u32 to = owners(route, copy->flow->family, copy->flow->dst);
	u32 due = address_away(to, copy->source, here) & route->receiving;
	const struct conversation *conversation;
	bool way;

	conversation = conversation_of(route, copy, &way);
	if (route_has_arrived(route, copy) ||
	    (conversation->foreign && !conversation->shared))
		due = 0;

	/* A host takes in what is for any of its addresses by any interface. */
	pd_for_each_source(s, present)
		if ((to & route->host[s]) == route->host[s])
			due &= ~route->host[s] | present;
	return due | (conversation->seen_on[way] & ~BIT(copy->source) &
		      (copy->digest->flags & DIGEST_BACK ? earlier : ~earlier));
}
