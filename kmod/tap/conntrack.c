// SPDX-License-Identifier: GPL-2.0
#include <linux/ip.h>
#include <linux/ipv6.h>
#include <linux/netfilter_ipv4.h>
#include <linux/uaccess.h>

#include "conntrack.h"

static bool is_ipv4(const struct nf_conntrack_tuple *tuple)
{
	return tuple->src.l3num == NFPROTO_IPV4;
}

static void copy_ends(const struct nf_conntrack_tuple *tuple,
		      struct pd_flow *flow)
{
	size_t len = is_ipv4(tuple) ? sizeof(struct in_addr) :
				      sizeof(struct in6_addr);

	memcpy(flow->src, &tuple->src.u3, len);
	memcpy(flow->dst, &tuple->dst.u3, len);
	if (flow->has_ports) {
		flow->sport = tuple->src.u.all;
		flow->dport = tuple->dst.u.all;
	}
}

static bool is_icmp_error(const struct sk_buff *skb)
{
	int offset = skb_network_offset(skb) +
		     (skb->protocol == htons(ETH_P_IP) ?
			      offsetof(struct iphdr, protocol) :
			      offsetof(struct ipv6hdr, nexthdr));
	enum ip_conntrack_info info;
	u8 proto;

	nf_ct_get(skb, &info);
	if (info != IP_CT_RELATED && info != IP_CT_RELATED_REPLY)
		return false;
	return skb_copy_bits(skb, offset, &proto, 1) || proto == IPPROTO_ICMP ||
	       proto == IPPROTO_ICMPV6;
}

u32 pd_hash_before_nat(const struct sk_buff *skb,
		       const struct nf_conntrack_tuple *tuple,
		       const struct pd_rules *rules)
{
	u8 proto = tuple->dst.protonum;
	struct pd_flow flow = {
		.proto = proto,
		.family = is_ipv4(tuple) ? PD_FAMILY_IPV4 : PD_FAMILY_IPV6,
		.has_ports = proto == IPPROTO_TCP || proto == IPPROTO_UDP ||
			     proto == IPPROTO_SCTP || proto == IPPROTO_UDPLITE,
	};

	if (is_icmp_error(skb))
		return 0;
	copy_ends(tuple, &flow);
	return pd_flow_hash(&flow, &rules->key);
}

void pd_undo_nat(const struct nf_conntrack_tuple *tuple, struct pd_packet *pkt,
		 struct pd_record *rec)
{
	struct pd_flow *flow = &rec->flow;

	/* An ICMP error, or a tunnel's inner packet, is not what it tracks. */
	if (flow->family !=
		    (is_ipv4(tuple) ? PD_FAMILY_IPV4 : PD_FAMILY_IPV6) ||
	    flow->proto != tuple->dst.protonum ||
	    (pkt->traits & PD_TRAIT_TUNNEL && !pkt->wrapped))
		return;
	copy_ends(tuple, flow);
	if (pd_record_icmp_id(rec) && pd_rules_fix_flow(pkt->rules))
		pkt->head ^= (u64)(rec->icmp_id ^ ntohs(tuple->src.u.icmp.id))
			     << 48;
}

/* Any NAT chain brings a hook for source NAT. IPVS comes just before that. */
static bool has_nat(const struct nf_hook_entries *hooks)
{
	for (u32 i = 0; hooks && i < hooks->num_hook_entries; i++) {
		const struct nf_hook_ops *ops =
			READ_ONCE(nf_hook_entries_get_hook_ops(hooks)[i]);
		int priority;

		/* Older kernels free NAT's ops with no grace period. */
		if (!get_kernel_nofault(priority, &ops->priority) &&
		    priority <= NF_IP_PRI_NAT_SRC &&
		    priority >= NF_IP_PRI_NAT_SRC - 2)
			return true;
	}
	return false;
}

bool pd_net_may_translate(const struct net *net)
{
	return has_nat(rcu_dereference(net->nf.hooks_ipv4[NF_INET_LOCAL_IN])) ||
	       has_nat(rcu_dereference(net->nf.hooks_ipv6[NF_INET_LOCAL_IN]));
}
