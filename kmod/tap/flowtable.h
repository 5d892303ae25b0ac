/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PD_FLOWTABLE_H
#define _PD_FLOWTABLE_H

#include <linux/netdevice.h>

#define PD_MAX_ENCAPS 4

/* The way from a VLAN, bridge or PPP device down to a port. */
struct pd_port_path {
	int port; /* its ifindex, or 0 if there is no way */
	u32 count;
	struct {
		__be16 proto;
		u16 id;
	} encap[PD_MAX_ENCAPS]; /* VLANs and sessions, innermost first */
};

/* The part of a tap that flowtable.c keeps. */
struct pd_upper {
	struct list_head list; /* RCU; written under RTNL */
	struct pd_port_path ppp;
	unsigned long taken; /* jiffies, when a port last had a frame of ours */
	bool stale; /* PPP has a new session, or a tunnel is passed by */
	bool excess; /* there were too many for the ports to be searched */
};

struct pd_tap;

/* These need RTNL. After a failure, too, the tap must be detached. */
int pd_flowtable_attach(struct pd_tap *tap);
void pd_flowtable_detach(struct pd_tap *tap);
void pd_flowtable_refresh(struct pd_tap *tap);

/* Has the tap been missing offloaded packets for want of a refresh? */
bool pd_flowtable_is_stale(const struct pd_tap *tap);

/* Was this packet, which has now reached the tap's device, taken at its port? */
bool pd_flowtable_took(struct pd_tap *tap, const struct sk_buff *skb);

#endif
