/* SPDX-License-Identifier: GPL-2.0 */
/* An skb as a frame. Nothing here writes to the skb. */
#ifndef _PD_SKB_H
#define _PD_SKB_H

#include <linux/etherdevice.h>
#include <linux/if_arp.h>
#include <linux/if_vlan.h>
#include <linux/skbuff.h>

#include "packet/record.h"
#include "packet/frame.h"

bool pd_skb_copy(const struct pd_frame *frame, u32 off, void *to, u32 len);
void pd_skb_describe_aggregate(const struct sk_buff *skb,
			       struct pd_frame *frame);

/* @start, from skb->data, may be negative but lies in the linear part. */
static __always_inline void pd_skb_frame(const struct sk_buff *skb, int start,
					 enum pd_link link,
					 struct pd_frame *frame)
{
	*frame = (struct pd_frame){
		.data = skb->data + start,
		.linear = skb_headlen(skb) - start,
		.kept = skb->len - start,
		.len = skb->len - start,
		.link = link,
		.copy = pd_skb_copy,
		.owner = skb,
	};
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

static inline bool pd_dev_is_ethernet(const struct net_device *dev)
{
	return dev->type == ARPHRD_ETHER || dev->type == ARPHRD_LOOPBACK;
}

#endif
