// SPDX-License-Identifier: GPL-2.0
#include <linux/netfilter_ipv6.h>
#include <net/route.h>

#include "skb.h"

#define GSO_TUNNELS                                                         \
	(SKB_GSO_GRE | SKB_GSO_GRE_CSUM | SKB_GSO_IPXIP4 | SKB_GSO_IPXIP6 | \
	 SKB_GSO_UDP_TUNNEL | SKB_GSO_UDP_TUNNEL_CSUM)

bool pd_skb_copy(const struct pd_frame *frame, u32 off, void *to, u32 len)
{
	const struct sk_buff *skb = frame->owner;
	int start = frame->data - skb->data;

	return !skb_copy_bits(skb, start + (int)off, to, len);
}

/* gso_segs can be 0, so the parser works the count out from the size. */
void pd_skb_describe_aggregate(const struct sk_buff *skb,
			       struct pd_frame *frame)
{
	const struct skb_shared_info *info = skb_shinfo(skb);

	/* UFO stands for one datagram, which is matched with its fragments. */
	if (info->gso_type & SKB_GSO_UDP)
		return;
	frame->seg_size = info->gso_size;
	frame->seg_tunnel = info->gso_type & GSO_TUNNELS;
	frame->seg_fixed_id =
		info->gso_type &
		(frame->seg_tunnel ? PD_GSO_FIXED_INNER : SKB_GSO_TCP_FIXEDID);
	frame->seg_fixed_outer_id = info->gso_type & PD_GSO_FIXED_OUTER;
	if (info->gso_type & SKB_GSO_ESP)
		return;
	if (info->gso_type & (SKB_GSO_TCPV4 | SKB_GSO_TCPV6))
		frame->seg_proto = IPPROTO_TCP;
	else if (info->gso_type & SKB_GSO_UDP_L4)
		frame->seg_proto = IPPROTO_UDP;
}

bool pd_skb_in_stack(const struct sk_buff *skb, bool with_link,
		     struct pd_frame *frame)
{
	int start = skb_network_offset(skb);
	enum pd_link link = PD_LINK_NONE;

	/* Inline tags come between the link header and the network header. */
	if ((with_link || eth_type_vlan(skb->protocol)) &&
	    skb_mac_header_was_set(skb)) {
		start = skb_mac_offset(skb);
		link = PD_LINK_ETHER;
	}
	if (!pd_skb_offset_ok(skb, start))
		return false;
	pd_skb_frame(skb, start, link, frame);
	return true;
}

static int has_lro(struct net_device *dev, struct netdev_nested_priv *unused)
{
	return !!(dev->features & NETIF_F_LRO);
}

/* A VLAN or macvlan device does not show the feature of the NIC below it. */
bool pd_skb_is_lro(const struct sk_buff *skb)
{
	struct netdev_nested_priv walk = {};

	if (skb_shinfo(skb)->gso_type & SKB_GSO_UDP_L4)
		return false;
	return has_lro(skb->dev, &walk) ||
	       netdev_walk_all_lower_dev_rcu(skb->dev, has_lro, &walk);
}

bool pd_ifb_exists __read_mostly;

static bool is_own_ipv6(struct net *net, const struct in6_addr *addr)
{
#if IS_ENABLED(CONFIG_IPV6)
	/* There is no table under ipv6.disable=1. */
	if (READ_ONCE(net->ipv6.inet6_addr_lst))
		return nf_ipv6_chk_addr(net, addr, NULL, 0);
#endif
	return false;
}

static bool has_own_source(const struct sk_buff *skb)
{
	int offset = skb_network_offset(skb);
	struct net *net = dev_net(skb->dev);
	struct in6_addr v6;
	__be32 v4;

	if (skb->protocol == htons(ETH_P_IP))
		return !skb_copy_bits(skb,
				      offset + offsetof(struct iphdr, saddr),
				      &v4, sizeof(v4)) &&
		       inet_addr_type(net, v4) == RTN_LOCAL;
	return skb->protocol == htons(ETH_P_IPV6) &&
	       !skb_copy_bits(skb, offset + offsetof(struct ipv6hdr, saddr),
			      &v6, sizeof(v6)) &&
	       is_own_ipv6(net, &v6);
}

/* Egress shaping gives every packet ifb as the interface that it came in by. */
bool pd_skb_is_own_from_ifb(const struct sk_buff *skb)
{
	const struct net_device *from;
	bool own;

	rcu_read_lock();
	from = dev_get_by_index_rcu(dev_net(skb->dev), skb->skb_iif);
	own = from && pd_dev_is_ifb(from) && has_own_source(skb);
	rcu_read_unlock();
	return own;
}
