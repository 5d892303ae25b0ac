/* SPDX-License-Identifier: GPL-2.0 */
/* Questions to the kernel about this thread's network namespace. */
#ifndef _PD_HOST_RTNL_H
#define _PD_HOST_RTNL_H

#include <libmnl/libmnl.h>

#include "core/packet/flow.h"

#define RTNL_NO_ID (-1)

struct link {
	bool exists;
	u32 index;
	char name[16];
	char kind[16]; /* of a virtual device, as in "bridge" */
	u32 mtu;
	s32 peer_netns; /* an id, or RTNL_NO_ID */
};

/* Send a request for one answer, and give that to @fn. False if there is none. */
bool netlink_ask(int bus, const struct nlmsghdr *request, mnl_cb_t fn,
		 void *ctx);

/* Not by ioctl, to which "eth0:in" is an alias of eth0. */
struct link rtnl_link(const char *name);
struct link rtnl_link_at(u32 index);

/* The id that this namespace has for the one that @fd is, or RTNL_NO_ID. */
s32 rtnl_netns_id(int fd);

/* The neighbour to which a packet for @flow's destination is sent. */
void rtnl_next_hop(const struct pd_flow *flow, u8 address[16]);

#endif
