/* SPDX-License-Identifier: GPL-2.0 */
/* What a tap adds to a frame: the interfaces that it used, and what follows. */
#ifndef _PD_WAY_H
#define _PD_WAY_H

#include "conntrack.h"
#include "engine/cpu_queue.h"
#include "tap.h"

/* Give a packet that NAT has changed the fingerprint that it arrived with. */
static __always_inline void pd_way_undo_nat(struct pd_engine *engine,
					    const struct sk_buff *skb,
					    struct pd_frame *frame)
{
	const struct nf_conntrack_tuple *tuple = pd_arrival_tuple(skb);

	if (likely(!tuple) || !engine->rules.covers.loosely)
		return;
	frame->before_nat = pd_hash_before_nat(skb, tuple, &engine->rules);
	pd_set_recognise(engine->set, PD_RECOGNISED_NAT);
}

static __always_inline void pd_way_in(const struct pd_tap *tap,
				      struct pd_frame *frame)
{
	frame->transit.in = tap->ifindex;
}

static __always_inline void pd_way_out(const struct pd_tap *tap,
				       const struct sk_buff *skb,
				       struct pd_frame *frame)
{
	u8 leads = READ_ONCE(tap->leads);

	frame->transit = (struct pd_transit){ skb->skb_iif, tap->ifindex };
	frame->excuses = READ_ONCE(tap->netns->attached) & ~leads;

	/* Unless the only other copies are downstream, and translated too. */
	if (unlikely(skb_get_nfct(skb)) &&
	    (tap->source == PD_DETOUR ? !leads :
					frame->excuses & ~BIT(tap->source)))
		pd_way_undo_nat(tap->set->engine, skb, frame);
}

/* This CPU's queue for the fate events of a packet that leaves @netns. */
static __always_inline struct pd_cpu_queue *
pd_way_detours(const struct pd_netns *netns)
{
	const struct pd_engine *engine = netns->set->engine;
	struct pd_cpu_queue *queue = this_cpu_ptr(
		engine->queues[engine->sources + PD_QUEUE_DETOURS]);

	queue->source = netns->source;
	return queue;
}

/* The queue whose device is passing @skb down just now, or NULL. */
static inline const struct pd_cpu_queue *
pd_way_offer(const struct pd_engine *engine, u32 queues,
	     const struct sk_buff *skb)
{
	for (u32 s = 0; s < queues; s++) {
		const struct pd_cpu_queue *queue =
			this_cpu_ptr(engine->queues[s]);

		if (queue->staging.tap && queue->staging.skb == skb)
			return queue;
	}
	return NULL;
}

/* A tunnel's packet came in as the one inside it did, which it has forgotten. */
static inline u32 pd_way_of_inner(const struct pd_cpu_queue *offer)
{
	const struct pd_record *inner;

	if (!offer || offer->staging.from == offer->staging.to)
		return 0;
	inner = pd_ring_at(&offer->ring, offer->staging.from);
	return inner->transit.in;
}

/*
 * Could a source have a copy of @skb, as it leaves by an interface of none? Most
 * such packets have nothing to do with the monitor. Under RCU.
 */
bool pd_way_may_matter(const struct pd_netns *netns, const struct sk_buff *skb,
		       const struct net_device *dev, u8 excuses);

#endif
