/* SPDX-License-Identifier: GPL-2.0 */
/* An skb as a frame. Nothing here writes to the skb. */
#ifndef _PD_SKB_H
#define _PD_SKB_H

#include <linux/etherdevice.h>
#include <linux/if_arp.h>
#include <linux/if_vlan.h>
#include <linux/skbuff.h>
#include <net/rtnetlink.h>

#include "compat/kernel.h"
#include "core/packet/frame.h"
#include "core/packet/record.h"

bool pd_skb_copy(const struct pd_frame *frame, u32 off, void *to, u32 len);
void pd_skb_describe_aggregate(const struct sk_buff *skb,
			       struct pd_frame *frame);

/* @start, from skb->data, may be negative but lies in the linear part. */
static __always_inline void pd_skb_bytes(const struct sk_buff *skb, int start,
					 struct pd_frame *frame)
{
	*frame = (struct pd_frame){
		.data = skb->data + start,
		.linear = skb_headlen(skb) - start,
		.kept = skb->len - start,
		.len = skb->len - start,
		.copy = pd_skb_copy,
		.owner = skb,
	};
	if (unlikely(!pd_skb_frags_readable(skb)))
		frame->kept = frame->linear;
}

/* The same, with all that the skb knows beside its bytes. */
static __always_inline void pd_skb_frame(const struct sk_buff *skb, int start,
					 enum pd_link link,
					 struct pd_frame *frame)
{
	pd_skb_bytes(skb, start, frame);
	frame->link = link;
	if (link == PD_LINK_NONE && eth_proto_is_802_3(skb->protocol))
		frame->type = ntohs(skb->protocol);
	if (skb_vlan_tag_present(skb))
		frame->vlan = skb_vlan_tag_get_id(skb) | PD_VLAN_TAGGED;
	if (unlikely(skb_is_gso(skb)))
		pd_skb_describe_aggregate(skb, frame);
}

/* Header offsets can be stale, or never set. */
static inline bool pd_skb_offset_ok(const struct sk_buff *skb, int start)
{
	return start >= -(int)skb_headroom(skb) &&
	       start <= (int)skb_headlen(skb);
}

static __always_inline void pd_skb_incoming(const struct sk_buff *skb,
					    bool ethernet,
					    struct pd_frame *frame)
{
	int start = skb_mac_header_was_set(skb) ? skb_mac_offset(skb) : 0;

	if (likely(ethernet && start <= -ETH_HLEN))
		pd_skb_frame(skb, start, PD_LINK_ETHER, frame);
	else
		pd_skb_frame(skb, 0, PD_LINK_NONE, frame);
	frame->direction = PD_FRAME_INBOUND;
}

static __always_inline void pd_skb_outgoing(const struct sk_buff *skb,
					    bool ethernet,
					    struct pd_frame *frame)
{
	if (likely(ethernet)) {
		pd_skb_frame(skb, 0, PD_LINK_ETHER, frame);
	} else {
		int start = skb_network_offset(skb);

		if (start < 0 || !pd_skb_offset_ok(skb, start))
			start = 0;
		pd_skb_frame(skb, start, PD_LINK_NONE, frame);
	}
	frame->direction = PD_FRAME_OUTBOUND;
}

/*
 * A packet between its interfaces, from its network header on, or @with_link from
 * the header that it came with. Returns false if that cannot be found.
 */
bool pd_skb_in_stack(const struct sk_buff *skb, bool with_link,
		     struct pd_frame *frame);

/* Set for good once any namespace has an ifb device. */
extern bool pd_ifb_exists;

bool pd_skb_is_lro(const struct sk_buff *skb);
bool pd_skb_is_own_from_ifb(const struct sk_buff *skb);

/* LRO merges segments of any sizes, so its gso_size is at best a guess. */
static __always_inline bool pd_skb_may_be_lro(const struct sk_buff *skb)
{
	return unlikely(skb_is_gso(skb) ||
			skb->len > READ_ONCE(skb->dev->mtu)) &&
	       pd_skb_is_lro(skb);
}

/* Did this host originate the outgoing packet? */
static __always_inline bool pd_skb_is_own(const struct sk_buff *skb)
{
	return !skb->skb_iif || (unlikely(READ_ONCE(pd_ifb_exists)) &&
				 pd_skb_is_own_from_ifb(skb));
}

static inline bool pd_skb_is_back_from_ifb(const struct sk_buff *skb)
{
#ifdef CONFIG_NET_CLS_ACT
	return skb->tc_skip_classify;
#else
	return false;
#endif
}

static inline bool pd_dev_is_ifb(const struct net_device *dev)
{
	return dev->rtnl_link_ops && !strcmp(dev->rtnl_link_ops->kind, "ifb");
}

static inline bool pd_dev_is_ethernet(const struct net_device *dev)
{
	return dev->type == ARPHRD_ETHER || dev->type == ARPHRD_LOOPBACK;
}

#endif
