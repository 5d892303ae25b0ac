/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The ways into and out of a namespace that are no interface: its sockets, and
 * IPsec. For a whole machine they are part of the sources. Otherwise they give
 * fate events.
 */
#ifndef _PD_NETNS_HOOKS_H
#define _PD_NETNS_HOOKS_H

#include "tap.h"

/*
 * Attach by what suits the kernel now; even a failure unhooks. After detaching,
 * wait for an RCU grace period. Both need RTNL.
 */
int pd_netns_hooks_attach(struct pd_netns *netns);
void pd_netns_hooks_detach(struct pd_netns *netns);

/* Has a packet gone unheard since pd_netns_hooks_attach()? Needs RTNL or RCU. */
bool pd_netns_hooks_has_missed(const struct pd_netns *netns);

#endif
