/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Files record no fates. But a conversation that a source never shows, and that
 * was answered all the same, evidently took another way.
 */
#ifndef _PD_CONVERSATIONS_H
#define _PD_CONVERSATIONS_H

#include "core/packet/record.h"

/* One direction of a conversation. It is free while no source shows it. */
struct direction {
	u32 flow_hash;
	u8 shown; /* masks of sources */
	u8 spoken; /* with more than a reset or an ICMP error */
};

struct conversations {
	const struct pd_hash_key *key;
	struct direction *slots; /* NULL if they are not followed */
	u32 mask, count;
	bool full; /* flows went unrecorded, so nothing can be told */
};

void conversations_init(struct conversations *conversations,
			const struct pd_hash_key *key);
void conversations_uninit(struct conversations *conversations);
void conversations_add(struct conversations *conversations, u32 flow_hash,
		       u8 shown, u8 spoken);

/* If so, another packet of this flow on @source is no news. */
static __always_inline bool
conversations_know(const struct conversations *conversations, u32 flow_hash,
		   u32 source)
{
	const struct direction *slot =
		&conversations->slots[flow_hash & conversations->mask];

	return slot->flow_hash == flow_hash && slot->spoken >> source & 1;
}

/* The sources that show neither direction of @flow; 0 if that is not known. */
u8 conversations_unshown(const struct conversations *conversations,
			 const struct pd_flow *flow);

/* The same, but 0 unless @source has seen it answered. */
u8 conversations_bypassed(const struct conversations *conversations,
			  const struct pd_flow *flow, u32 source);

/* Does any flow have packets on both of these sources? */
bool conversations_shared(const struct conversations *conversations,
			  u8 sources);

#endif
