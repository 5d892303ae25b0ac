/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's reasons for freeing a packet: their names, and what they mean. */
#ifndef _PD_REASON_H
#define _PD_REASON_H

#include <linux/skbuff.h>

#include "firewall.h"

/* TCP turns a connection away without a drop. No kernel has this reason. */
#define PD_REASON_LISTEN_OVERFLOW 0xffff

struct pd_drop {
	const struct sk_buff *skb;
	const struct net *net; /* only to be compared */
	const struct net_device *dev; /* or NULL */
	const struct net_device *routed_to; /* or NULL */
	const struct pd_blame *blame; /* or NULL */
	const struct sock *full; /* a listener that must be so still, or NULL */
	void *location;
	u32 reason;
	u32 out; /* the ifindex that it was going out by, or 0 */
};

enum pd_drop_class {
	PD_DROP_LOSS, /* of a packet on its way */
	PD_DROP_LATE, /* a loss after delivery, or inside IPsec */
	PD_DROP_HARMLESS, /* the packet was not for this host, or not needed */
};

void pd_reasons_init(void);

/* From any context. @proto is that of the packet's outer IP header. */
enum pd_drop_class pd_drop_classify(const struct sk_buff *skb, u32 reason,
				    void *location, u8 proto);

/* For a drop that netfilter has taken no blame for. */
enum pd_kind pd_drop_kind(const struct pd_drop *drop);

/* "unknown", "duplicate", "NETFILTER_DROP", or a number. It may be in @buf. */
const char *pd_cause_name(u32 cause, char *buf, size_t size);

#endif
