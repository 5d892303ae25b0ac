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

/* @listener is about to take a SYN, or the ACK that ends a handshake of @type. */
void pd_drops_syn(const struct sock *listener, const struct sk_buff *skb,
		  unsigned long location);
void pd_drops_handshake(const struct sock *listener, const struct sk_buff *skb,
			u16 type, unsigned long location);

#endif
