/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of a fingerprint, for identity.c and plain.h. */
#ifndef _PD_IDENTITY_H
#define _PD_IDENTITY_H

#include "wire.h"

enum pd_hash_lane {
	PD_LANE_HEAD = PD_FLOW_LANES,
	PD_LANE_BODY,
	PD_LANE_INNER = PD_LANE_BODY + PD_IDENTITY_BYTES / 16,
	PD_LANE_INNER_IP,
	PD_LANE_CHAIN,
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
				       const struct pd_rules *rules,
				       u64 id_and_flags, u32 seq, u32 ack,
				       u64 stamp)
{
	pd_hash_add(h, &rules->key, PD_LANE_HEAD, id_and_flags,
		    rules->ignore_seq ? 0 : (u64)seq << 32 | ack);
	pd_hash_add(h, &rules->key, PD_LANE_BODY, stamp, 0);
}

/* What stands for an IP packet's flow under PD_MATCH_NAT. */
static __always_inline struct pd_hash pd_nat_sum(u8 proto, u8 family)
{
	return (struct pd_hash){ proto, family };
}

/* The sum of PD_IDENTITY_BYTES from @off, with zeros past @end. */
struct pd_hash pd_body_sum(const struct pd_frame *frame,
			   const struct pd_hash_key *key, u32 off, u32 end);

/* Set the sum of @rec to that of the bytes @from to @to, if they were kept. */
void pd_sum_payload(const struct pd_frame *frame, const struct pd_hash_key *key,
		    u32 from, u32 to, struct pd_record *rec);

#endif
