// SPDX-License-Identifier: GPL-2.0
#include <linux/if_arp.h>
#include <linux/if_pppox.h>
#include <net/dsa.h>
#include <net/rtnetlink.h>

#include "stacking.h"

#define IS_KIND(dev, ...) \
	is_one_of(dev, (const char *const[]){ __VA_ARGS__, NULL })

static bool is_one_of(const struct net_device *dev, const char *const *kinds)
{
	return dev->rtnl_link_ops &&
	       match_string(kinds, -1, dev->rtnl_link_ops->kind) >= 0;
}

bool pd_dev_is_ip_tunnel(const struct net_device *dev)
{
	return IS_KIND(dev, "erspan", "gre", "gretap", "ip6erspan", "ip6gre",
		       "ip6gretap", "ip6tnl", "ipip", "sit", "vti", "vti6",
		       "xfrm");
}

bool pd_dev_is_udp_tunnel(const struct net_device *dev)
{
	return IS_KIND(dev, "bareudp", "geneve", "vxlan");
}

bool pd_dev_is_tunnel(const struct net_device *dev)
{
	return pd_dev_is_ip_tunnel(dev) || pd_dev_is_udp_tunnel(dev) ||
	       IS_KIND(dev, "amt", "batadv", "gtp", "macsec", "ovpn",
		       "wireguard");
}

/* Nothing announces the channel, but PPP makes room for its headers. */
bool pd_dev_is_pppoe(const struct net_device *dev)
{
	return READ_ONCE(dev->hard_header_len) >= ETH_HLEN + PPPOE_SES_HLEN;
}

/* A virtual machine's NIC, which has a VF below it and a way of its own too. */
static bool is_failover(const struct net_device *dev)
{
	return dev && dev->dev.parent && !dev->rtnl_link_ops;
}

static struct net_device *first_lower(struct net_device *dev)
{
	struct list_head *at = dev->adj_list.lower.next;

	return netdev_lower_get_next(dev, &at);
}

bool pd_dev_is_edge(struct net_device *dev)
{
	struct net_device *lower = first_lower(dev);

	/* A switch's conduit carries its ports' frames, with tags of its own. */
	if (dev->flags & IFF_LOOPBACK || netdev_uses_dsa(dev) ||
	    IS_KIND(dev, "bond", "bridge", "ifb", "nlmon", "openvswitch",
		    "team", "vrf", "vsockmon") ||
	    is_failover(netdev_master_upper_dev_get(dev)))
		return false;
	return !lower || is_failover(dev) ||
	       !net_eq(dev_net(lower), dev_net(dev)) ||
	       netdev_uses_dsa(lower) || pd_dev_is_tunnel(dev);
}

struct net_device *pd_dev_host(struct net_device *dev)
{
	struct net_device *lower = first_lower(dev);

	if (!lower || pd_dev_is_tunnel(dev) || netdev_uses_dsa(lower))
		return NULL;
	if (net_eq(dev_net(lower), dev_net(dev)) &&
	    !IS_KIND(dev, "ipvtap", "macvtap"))
		return NULL;
	return lower;
}

struct net_device *pd_dev_peer(struct net_device *dev)
{
	if (!IS_KIND(dev, "netkit", "veth"))
		return NULL;
	return __dev_get_by_index(dev->rtnl_link_ops->get_link_net(dev),
				  dev_get_iflink(dev));
}
