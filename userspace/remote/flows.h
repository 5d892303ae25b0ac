/* SPDX-License-Identifier: GPL-2.0 */
/* An agent's flows, and whether each is to be compared. */
#ifndef _PD_REMOTE_FLOWS_H
#define _PD_REMOTE_FLOWS_H

#include "address.h"
#include "core/sketch/sketch.h"
#include "digest.h"

#define NO_FLOW U32_MAX

enum flow_class {
	FLOW_COMPARED,
	FLOW_OTHER, /* a third party's, for all that is known */
	FLOW_EXCLUDED,
};

struct flow {
	struct slot slot;
	u64 packets; /* counted, in epochs that have been released */
	u64 forgotten; /* the most that it can have had in an earlier slot */
	u32 hash;
	u32 next; /* in its bucket: an index plus one */
	u32 held; /* its packets in memory */
	u32 generation; /* of what @class and @back follow from */
	u8 class[2], back[2]; /* of what comes in, and of what leaves */
	bool shared; /* a packet of it has been on every source */
	u8 probes; /* in the period @probed */
	u16 probed;
};

struct flows {
	struct flow *at;
	size_t count;
	u32 buckets[MAX_FLOWS];
	u32 hand;
	u64 packets, forgotten;
	const struct pd_hash_key *key;

	/* Whoever changes these adds one to @generation. */
	u32 generation;
	u8 source;
	u8 host; /* mask of the sources in the same network namespace */
	struct addresses addresses;
	struct pd_flow excluded[MAX_EXCLUDED];
	u32 num_excluded;
};

/* The slot of @rec's flow, with one more packet held. NO_FLOW if there is no room. */
u32 flows_hold(struct flows *flows, const struct pd_record *rec);

void flows_classify(struct flows *flows, struct flow *flow);

/* Set @d's heading and DIGEST_EXCLUDED, and return its class. */
static inline enum flow_class flows_mark(struct flows *flows, struct digest *d)
{
	struct flow *flow = &flows->at[d->flow];
	bool out = d->flags & DIGEST_OUT;

	if (unlikely(flow->generation != flows->generation))
		flows_classify(flows, flow);
	d->flags &= ~(DIGEST_BACK | DIGEST_EXCLUDED | DIGEST_PICKED);
	if (flow->back[out])
		d->flags |= DIGEST_BACK;
	if (flow->class[out] == FLOW_EXCLUDED)
		d->flags |= DIGEST_EXCLUDED;
	return flow->class[out];
}

/* DIGEST_SHARED, DIGEST_ANSWERED or 0. */
u32 flows_sharing(const struct flows *flows, const struct flow *flow);

/* Is it to or from another source's host, and not an agent's connection? */
bool flows_concern(const struct flows *flows, const struct pd_flow *flow);

/* The packets of all flows, and up to @most of the heaviest. */
void flows_put_heaviest(struct buffer *buf, const struct flows *flows,
			u32 most);

struct pd_count flows_count(const struct flows *flows,
			    const struct pd_flow *flow);

#endif
