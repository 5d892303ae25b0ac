/* SPDX-License-Identifier: GPL-2.0 */
/* What connection tracking knows of NAT. */
#ifndef _PD_CONNTRACK_H
#define _PD_CONNTRACK_H

#include <net/netfilter/nf_conntrack.h>

#include "core/packet/packet.h"

/* The packet as it came in, if NAT may have changed it since. */
static __always_inline const struct nf_conntrack_tuple *
pd_arrival_tuple(const struct sk_buff *skb)
{
	enum ip_conntrack_info info;
	const struct nf_conn *ct = nf_ct_get(skb, &info);

	if (likely(!ct || !(READ_ONCE(ct->status) & IPS_NAT_MASK)))
		return NULL;
	return &ct->tuplehash[CTINFO2DIR(info)].tuple;
}

/* For pd_frame.before_nat: 0 if @tuple is not about the packet itself. */
u32 pd_hash_before_nat(const struct sk_buff *skb,
		       const struct nf_conntrack_tuple *tuple,
		       const struct pd_rules *rules);

/* Give a parsed packet the flow of @tuple, before it is identified. */
void pd_undo_nat(const struct nf_conntrack_tuple *tuple, struct pd_packet *pkt,
		 struct pd_record *rec);

/* Has @net a NAT chain or IPVS? Under RCU. */
bool pd_net_may_translate(const struct net *net);

#endif
