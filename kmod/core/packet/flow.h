/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PD_FLOW_H
#define _PD_FLOW_H

#include "hash.h"

enum pd_family {
	PD_FAMILY_ETHER = 0,
	PD_FAMILY_IPV4 = 4,
	PD_FAMILY_IPV6 = 6,
};

/*
 * Flows are compared and hashed whole, so every unused byte is zero. An IPv4
 * address fills the first four bytes of its field. A flow of PD_FAMILY_ETHER
 * has only an EtherType, in @dport, which is 0 where the frame has none.
 */
struct pd_flow {
	u8 src[16];
	u8 dst[16];
	__be16 sport;
	__be16 dport;
	u8 proto;
	u8 family; /* enum pd_family */
	u8 has_ports;
	u8 zero;
} __aligned(8);

static __always_inline u64 pd_flow_word(const struct pd_flow *flow,
					unsigned int i)
{
	return pd_hash_word((const u8 *)flow + i * sizeof(u64));
}

static __always_inline bool pd_flow_equal(const struct pd_flow *a,
					  const struct pd_flow *b)
{
	return !((pd_flow_word(a, 0) ^ pd_flow_word(b, 0)) |
		 (pd_flow_word(a, 1) ^ pd_flow_word(b, 1)) |
		 (pd_flow_word(a, 2) ^ pd_flow_word(b, 2)) |
		 (pd_flow_word(a, 3) ^ pd_flow_word(b, 3)) |
		 (pd_flow_word(a, 4) ^ pd_flow_word(b, 4)));
}

/* The same, for flows that are likely equal. It takes fewer registers. */
static __always_inline bool pd_flow_is(const struct pd_flow *a,
				       const struct pd_flow *b)
{
	return likely(pd_flow_word(a, 0) == pd_flow_word(b, 0)) &&
	       likely(pd_flow_word(a, 4) == pd_flow_word(b, 4)) &&
	       likely(pd_flow_word(a, 2) == pd_flow_word(b, 2)) &&
	       (a->family != PD_FAMILY_IPV6 ||
		likely(pd_flow_word(a, 1) == pd_flow_word(b, 1) &&
		       pd_flow_word(a, 3) == pd_flow_word(b, 3)));
}

/* The flow of the answers. */
static inline struct pd_flow pd_flow_reverse(const struct pd_flow *flow)
{
	struct pd_flow back = *flow;

	memcpy(back.src, flow->dst, sizeof(back.src));
	memcpy(back.dst, flow->src, sizeof(back.dst));
	swap(back.sport, back.dport);
	return back;
}

/* Returns NULL for a protocol that is known by its number. */
const char *pd_proto_name(u8 proto);

#define PD_FLOW_LANES 3

/* The fingerprint goes on from this sum, so a flow is hashed only once. */
static __always_inline struct pd_hash pd_flow_sum(const struct pd_flow *flow,
						  const struct pd_hash_key *key)
{
	struct pd_hash h = {};

	/* An IPv4 flow fits in one lane. */
	pd_hash_add(&h, key, 0,
		    pd_flow_word(flow, 0) ^ pd_flow_word(flow, 2) << 32,
		    pd_flow_word(flow, 4));
	if (flow->family == PD_FAMILY_IPV6) {
		pd_hash_add(&h, key, 1, pd_flow_word(flow, 1),
			    pd_flow_word(flow, 2));
		pd_hash_add(&h, key, 2, pd_flow_word(flow, 3), 0);
	}
	return h;
}

static __always_inline u32 pd_flow_hash(const struct pd_flow *flow,
					const struct pd_hash_key *key)
{
	return (u32)pd_hash_fold(pd_flow_sum(flow, key), key);
}

#endif
