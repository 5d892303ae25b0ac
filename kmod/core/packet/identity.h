/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of a fingerprint, which plain.h must put together as identity.c does. */
#ifndef _PD_IDENTITY_H
#define _PD_IDENTITY_H

#include "wire.h"

enum pd_hash_lane {
	PD_LANE_HEAD = PD_FLOW_LANES, /* the transport header */
	PD_LANE_BODY,
	PD_LANE_INNER = PD_LANE_BODY + PD_IDENTITY_BYTES / 16, /* of a tunnel */
	PD_LANE_INNER_IP,
	PD_LANE_CHAIN,
	PD_LANE_VARIANT,
};

static __always_inline void
pd_add_body(struct pd_hash *h, const struct pd_hash_key *key, const u8 *p)
{
#pragma GCC unroll 4
	for (size_t i = 0; i < PD_IDENTITY_BYTES / 16; i++)
		pd_hash_add(h, key, PD_LANE_BODY + i, pd_hash_word(p + 16 * i),
			    pd_hash_word(p + 16 * i + 8));
}

static __always_inline void pd_add_tcp(struct pd_hash *h,
				       const struct pd_rules *rules, u8 flags,
				       u32 seq, u32 ack)
{
	pd_hash_add(h, &rules->key, PD_LANE_HEAD, flags,
		    rules->covers.seq ? (u64)seq << 32 | ack : 0);
}

/* Packets that differ only in @id never have the same variant. */
static __always_inline u32 pd_variant(const struct pd_rules *rules, u16 id,
				      u16 inner_id, u32 flow_hash, u64 stamp,
				      u8 options)
{
	const u64 *key = rules->key.lane[PD_LANE_VARIANT];
	u32 hash = stamp * key[0] >> (64 - PD_OPTIONS_SHIFT);

	if (rules->covers.loosely)
		hash += flow_hash;
	if (rules->covers.ipid)
		hash += id * ((u32)key[1] | 1) +
			inner_id * ((u32)(key[1] >> 32) | 1);
	return (hash & PD_TIES) | (u32)options << PD_OPTIONS_SHIFT;
}

/* @h is the sum of an IP flow. Reduce it to the part that the identity covers. */
static __always_inline void pd_keep_covered(struct pd_hash *h,
					    const struct pd_rules *rules,
					    u8 proto, u8 family)
{
	if (!pd_rules_fix_flow(rules))
		*h = (struct pd_hash){ proto, family };
}

/* pd_packet_identify(), for a packet that is not @nested. */
void pd_identify(const struct pd_packet *pkt, u32 index, struct pd_record *rec);

/* Return @h plus PD_IDENTITY_BYTES from @off, with zeros past @end. */
struct pd_hash pd_add_short_body(struct pd_hash h, const struct pd_frame *frame,
				 const struct pd_hash_key *key, u32 off,
				 u32 end);

/* Set the sum of @rec to that of the bytes @from to @to, if they were kept. */
void pd_sum_payload(const struct pd_frame *frame, const struct pd_hash_key *key,
		    u32 from, u32 to, struct pd_record *rec);

#endif
