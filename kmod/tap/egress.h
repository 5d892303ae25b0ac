/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PD_EGRESS_H
#define _PD_EGRESS_H

#include "tap.h"

/*
 * Attach by what suits the kernel now, in place of what no longer does. After a
 * failure, too, the tap must be detached. Both need RTNL.
 */
int pd_egress_attach(struct pd_tap *tap);
void pd_egress_detach(struct pd_tap *tap);

/* @skb is being dropped. From any context, in an RCU read-side section. */
void pd_egress_dropped(const struct sk_buff *skb);

/*
 * A BPF program is redirecting @skb, and then it turns out to be going straight
 * to the far end of @dev, which never sends it. Bottom halves are off.
 */
void pd_egress_redirecting(const struct sk_buff *skb);
void pd_egress_redirected(const struct net_device *dev);

/* A macvlan reaches its sibling by having @dev receive @skb, which enters anew. */
void pd_egress_looped(const struct net_device *dev, const struct sk_buff *skb);

#endif
