// SPDX-License-Identifier: GPL-2.0
/*
 * Incoming packets, from the netfilter ingress hook or else from a packet_type,
 * as tcpdump gets them. That takes the hook's place where NFQUEUE forbids hooks,
 * and where tc comes first: a packet that tc sends to an ifb device skips the
 * hook both on its way there and on its way back.
 */
#include "compat/kernel.h"
#include "engine/cpu_queue.h"
#include "ingress.h"
#include "nfqueue.h"
#include "skb.h"
#include "stacking.h"
#include "way.h"

/* What a reversed device receives has left the monitor's namespace. */
static noinline void take_reversed(const struct pd_tap *tap,
				   const struct sk_buff *skb)
{
	struct pd_frame frame;

	pd_skb_incoming(skb, tap->ethernet, &frame);
	pd_way_out(tap, skb, &frame);
	frame.transit.in = 0;
	pd_queue_lock();
	if (tap->source == PD_DETOUR)
		pd_queue_take(pd_way_detours(tap->netns), &frame, PD_REC_FATE);
	else
		pd_queue_take(this_cpu_ptr(tap->queues), &frame, 0);
	pd_queue_unlock();
}

static __always_inline void take(struct pd_tap *tap, const struct sk_buff *skb)
{
	struct pd_frame frame __pd_filled;

	if (unlikely(tap->reversed)) {
		take_reversed(tap, skb);
		return;
	}
	if (unlikely(pd_tap_has(tap, PD_TAP_PORTS | PD_TAP_PPP)) &&
	    (pd_tap_has(tap, PD_TAP_PPP) ? pd_dev_is_pppoe(tap->dev) :
					   pd_flowtable_took(tap, skb)))
		return;
	pd_skb_incoming(skb, tap->ethernet, &frame);
	pd_way_in(tap, &frame);
	pd_queue_take(this_cpu_ptr(tap->queues), &frame,
		      pd_skb_may_be_lro(skb) ? PD_REC_OPAQUE : 0);
}

static unsigned int on_hook(void *priv, struct sk_buff *skb,
			    const struct nf_hook_state *state)
{
	take(priv, skb);
	return NF_ACCEPT;
}

/* The skb is shared, and freeing our reference must not look like a drop. */
static int on_packet(struct sk_buff *skb, struct net_device *dev,
		     struct packet_type *type, struct net_device *orig_dev)
{
	take(container_of(type, struct pd_tap, packet_type), skb);
	consume_skb(skb);
	return NET_RX_SUCCESS;
}

bool pd_ingress_is_bypassed(const struct pd_tap *tap)
{
	return pd_tap_has(tap, PD_TAP_INGRESS_HOOK) &&
	       pd_dev_has_tc_ingress(tap->dev);
}

int pd_ingress_attach(struct pd_tap *tap)
{
	if (pd_tap_has(tap, PD_TAP_PACKET_TYPE))
		return 0;
	if (!pd_nfqueue_possible() && !pd_dev_has_tc_ingress(tap->dev)) {
		if (pd_tap_has(tap, PD_TAP_INGRESS_HOOK))
			return 0;
		return pd_tap_hook(tap, PD_TAP_INGRESS_HOOK, on_hook);
	}
	pd_tap_unhook(tap, PD_TAP_INGRESS_HOOK);
	tap->packet_type = (struct packet_type){
		.type = htons(ETH_P_ALL),
		.ignore_outgoing = true,
		.dev = tap->dev,
		.func = on_packet,
	};
	dev_add_pack(&tap->packet_type);
	pd_tap_set(tap, PD_TAP_PACKET_TYPE, true);
	return 0;
}

void pd_ingress_detach(struct pd_tap *tap)
{
	pd_tap_unhook(tap, PD_TAP_INGRESS_HOOK);
	if (pd_tap_has(tap, PD_TAP_PACKET_TYPE))
		__dev_remove_pack(&tap->packet_type);
}
