/* SPDX-License-Identifier: GPL-2.0 */
/* Where a device stands among the others. All of this needs RTNL. */
#ifndef _PD_STACKING_H
#define _PD_STACKING_H

#include <linux/netdevice.h>

/*
 * Do packets enter and leave its namespace by @dev? That is the lowest device of
 * a stack, and any tunnel. A packet merely crosses the rest.
 */
bool pd_dev_is_edge(struct net_device *dev);

/*
 * The lower device, if @dev takes packets out of that one's namespace: a macvlan
 * or VLAN device in a container, or a macvtap. It is an edge there, but reversed:
 * what it receives has left, and what it sends enters.
 */
struct net_device *pd_dev_host(struct net_device *dev);

/* The other end of a veth, or NULL. */
struct net_device *pd_dev_peer(struct net_device *dev);

/* Does another packet go out in place of the one that it is given? */
bool pd_dev_is_tunnel(const struct net_device *dev);

/* The tunnels that drop by freeing a packet; those over UDP by consuming it too. */
bool pd_dev_is_ip_tunnel(const struct net_device *dev);
bool pd_dev_is_udp_tunnel(const struct net_device *dev);

/* Is this PPP device a session on an Ethernet port? From any context. */
bool pd_dev_is_pppoe(const struct net_device *dev);

#endif
