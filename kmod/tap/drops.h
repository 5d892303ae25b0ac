/* SPDX-License-Identifier: GPL-2.0 */
/* Hearing of the kernel's drops, and of the namespace that each is in. */
#ifndef _PD_DROPS_H
#define _PD_DROPS_H

#include <linux/skbuff.h>

/* These need RTNL. */
int pd_drops_get(void);
void pd_drops_put(void);

/* This CPU is about to deliver @skb in @net, which will then leave no sign of it. */
void pd_drops_delivering(const struct sk_buff *skb, const struct net *net);

#endif
