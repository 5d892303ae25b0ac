// SPDX-License-Identifier: GPL-2.0
#include <netinet/in.h>
#include <stdlib.h>

#include "conversations.h"
#include "util/error.h"

#define FIRST_SLOTS (1U << 14)
#define MAX_SLOTS (1U << 22)
#define MAX_FLOWS (MAX_SLOTS / 4 * 3)

/* So sparse that nearly every flow is in the first slot that is tried. */
#define SLOTS_PER_FLOW 8

void conversations_init(struct conversations *conversations,
			const struct pd_hash_key *key)
{
	*conversations = (struct conversations){
		.key = key,
		.slots = xcalloc(FIRST_SLOTS, sizeof(struct direction)),
		.mask = FIRST_SLOTS - 1,
	};
}

void conversations_uninit(struct conversations *conversations)
{
	free(conversations->slots);
}

static struct direction *find(const struct conversations *conversations,
			      u32 flow_hash)
{
	for (u32 i = flow_hash;; i++) {
		struct direction *slot =
			&conversations->slots[i & conversations->mask];

		if (!slot->shown || slot->flow_hash == flow_hash)
			return slot;
	}
}

static void grow(struct conversations *conversations)
{
	struct direction *old = conversations->slots;
	u32 size = conversations->mask + 1;

	conversations->slots = xcalloc(4UL * size, sizeof(*old));
	conversations->mask = 4 * size - 1;
	for (u32 i = 0; i < size; i++)
		if (old[i].shown)
			*find(conversations, old[i].flow_hash) = old[i];
	free(old);
}

void conversations_add(struct conversations *conversations, u32 flow_hash,
		       u8 shown, u8 spoken)
{
	struct direction *slot;

	if (conversations->full)
		return;
	slot = find(conversations, flow_hash);
	conversations->count += !slot->shown;
	slot->flow_hash = flow_hash;
	slot->shown |= shown;
	slot->spoken |= spoken;
	conversations->full = conversations->count > MAX_FLOWS;
	if (conversations->count > conversations->mask / SLOTS_PER_FLOW &&
	    conversations->mask < MAX_SLOTS - 1)
		grow(conversations);
}

/* Both directions as one: shown by either, and spoken by both. */
static struct direction recall(const struct conversations *conversations,
			       const struct pd_flow *flow)
{
	struct pd_flow back = pd_flow_reverse(flow);
	const struct direction *out, *in;

	/* A later fragment has no ports, and so may be of any conversation. */
	if (!conversations->slots || conversations->full ||
	    (!flow->has_ports &&
	     (flow->proto == IPPROTO_TCP || flow->proto == IPPROTO_UDP)))
		return (struct direction){ .shown = U8_MAX };
	out = find(conversations, pd_flow_hash(flow, conversations->key));
	in = find(conversations, pd_flow_hash(&back, conversations->key));
	return (struct direction){
		.shown = out->shown ? out->shown | in->shown : U8_MAX,
		.spoken = out == in || flow->family == PD_FAMILY_ETHER ?
				  0 :
				  out->spoken & in->spoken,
	};
}

u8 conversations_unshown(const struct conversations *conversations,
			 const struct pd_flow *flow)
{
	return ~recall(conversations, flow).shown;
}

u8 conversations_bypassed(const struct conversations *conversations,
			  const struct pd_flow *flow, u32 source)
{
	struct direction both = recall(conversations, flow);

	return both.spoken & BIT(source) ? ~both.shown : 0;
}

bool conversations_shared(const struct conversations *conversations, u8 sources)
{
	for (u32 i = 0; conversations->slots && i <= conversations->mask; i++)
		if ((conversations->slots[i].shown & sources) == sources)
			return true;
	return false;
}
