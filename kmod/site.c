// SPDX-License-Identifier: GPL-2.0
#include <linux/netfilter_ipv4.h>
#include <linux/netfilter_ipv6.h>
#include <linux/rtnetlink.h>
#include <net/netfilter/nf_conntrack.h>

#include "lane.h"
#include "site.h"
#include "skb.h"
#include "tap.h"

struct pd_site {
	struct list_head list; /* RCU; written under RTNL */
	struct net
		*net; /* no reference: its devices, and so its taps, go first */
	struct pd_monitor *mon;
	struct pd_rules unfiltered;
	unsigned int taps;
	struct nf_hook_ops hooks[1 + IS_ENABLED(CONFIG_IPV6)];
	struct rcu_head rcu;
};

static LIST_HEAD(sites);

/* The packet as it came in, if NAT may have changed it since. */
static const struct nf_conntrack_tuple *arrival_tuple(const struct sk_buff *skb)
{
	enum ip_conntrack_info info;
	const struct nf_conn *ct = nf_ct_get(skb, &info);

	if (!ct || !(READ_ONCE(ct->status) & IPS_NAT_MASK))
		return NULL;
	return &ct->tuplehash[CTINFO2DIR(info)].tuple;
}

static void undo_nat(const struct nf_conntrack_tuple *tuple,
		     struct pd_packet *pkt, struct pd_record *rec)
{
	struct pd_flow *flow = &rec->flow;
	bool v4 = tuple->src.l3num == NFPROTO_IPV4;
	size_t len = v4 ? sizeof(struct in_addr) : sizeof(struct in6_addr);

	/* An ICMP error, or a tunnel's inner packet, is not what it tracks. */
	if (flow->family != (v4 ? PD_FAMILY_IPV4 : PD_FAMILY_IPV6) ||
	    flow->proto != tuple->dst.protonum ||
	    (pkt->traits & PD_TRAIT_TUNNEL && !pkt->wrapped))
		return;
	memcpy(flow->src, &tuple->src.u3, len);
	memcpy(flow->dst, &tuple->dst.u3, len);
	if (flow->has_ports) {
		flow->sport = tuple->src.u.all;
		flow->dport = tuple->dst.u.all;
	} else if (rec->icmp_id && pkt->rules->match != PD_MATCH_NAT) {
		pkt->head ^= (u64)(rec->icmp_id ^ ntohs(tuple->src.u.icmp.id))
			     << 48;
	}
}

static bool describe(const struct pd_rules *rules, const struct sk_buff *skb,
		     struct pd_frame *frame)
{
	int start = skb_network_offset(skb);
	enum pd_link link = PD_LINK_NONE;

	/* Inline tags come between the link header and the network header. */
	if ((rules->match == PD_MATCH_FRAME || eth_type_vlan(skb->protocol)) &&
	    skb_mac_header_was_set(skb)) {
		start = skb_mac_offset(skb);
		link = PD_LINK_ETHER;
	}
	if (!pd_skb_offset_ok(skb, start))
		return false;
	pd_skb_frame(skb, start, link, frame);
	return true;
}

/*
 * Skbs are reused and copied, so a note finds its packet by identity. Drops come
 * in any context, hence the interrupts and the clock.
 */
static void note(const struct pd_site *site, const struct sk_buff *skb,
		 u16 flags, u32 cause, void *location)
{
	const struct nf_conntrack_tuple *tuple = arrival_tuple(skb);
	const struct pd_rules *rules = tuple ? &site->unfiltered :
					       &site->mon->rules;
	struct pd_frame frame;
	struct pd_packet pkt;
	struct pd_record rec;
	struct pd_lane *lane;
	unsigned long irqs;

	if (!describe(rules, skb, &frame) ||
	    pd_packet_parse(&pkt, &frame, rules, &rec) != PD_PARSE_COMPARE)
		return;
	/* An echo reply ends so when a raw socket has taken its copy. */
	if (cause == PD_CAUSE_KERNEL + SKB_DROP_REASON_NO_SOCKET &&
	    (pkt.proto == IPPROTO_ICMP || pkt.proto == IPPROTO_ICMPV6))
		return;
	if (tuple)
		undo_nat(tuple, &pkt, &rec);
	pkt.rules = &site->unfiltered;
	pd_record_make_note(&rec, flags, cause, (unsigned long)location);

	local_irq_save(irqs);
	rec.time = ktime_get_mono_fast_ns();
	lane = this_cpu_ptr(pd_note_lanes(site->mon));
	pd_lane_stage_notes(lane, &pkt, &rec);
	pd_lane_publish(lane);
	local_irq_restore(irqs);
}

/* A probe discards every frame from a mirror port. That explains no loss. */
static bool is_mirrored(const struct pd_monitor *mon, u32 cause)
{
	return mon->passive &&
	       (cause == PD_CAUSE_KERNEL + SKB_DROP_REASON_OTHERHOST ||
		cause == PD_CAUSE_KERNEL + SKB_DROP_REASON_UNHANDLED_PROTO);
}

/*
 * Another clone may live on, though not the one that TCP keeps of all it sends,
 * which has no headers. And some protocols free what they have received in good
 * order as a drop with no reason, as 6.1 does an ICMPv6 echo request.
 */
static bool proves_little(const struct sk_buff *skb, u32 cause)
{
	return skb_header_cloned(skb) ||
	       (skb->skb_iif &&
		cause == PD_CAUSE_KERNEL + SKB_DROP_REASON_NOT_SPECIFIED);
}

void pd_sites_note_drop(const struct net *net, const struct sk_buff *skb,
			u32 cause, void *location)
{
	u16 flags = proves_little(skb, cause) ? PD_REC_CLONE : 0;
	const struct pd_site *site;

	list_for_each_entry_rcu(site, &sites, list) {
		if (site->net == net && !is_mirrored(site->mon, cause))
			note(site, skb, flags, cause, location);
	}
}

/* Could a tap have seen a packet that is delivered from @dev? */
static bool may_be_tapped(const struct pd_site *site, const struct sk_buff *skb,
			  const struct net_device *dev)
{
	/* A bridge passes a broadcast on as well as up. */
	if (netif_is_bridge_master(dev))
		return skb->pkt_type == PACKET_HOST || pd_tap_on(dev);
	return pd_tap_on(dev) || !list_empty(&dev->adj_list.lower) ||
	       netif_is_ovs_master(dev) || site->mon->rules.decap ||
	       !pd_dev_is_ethernet(dev);
}

static unsigned int hook_local(void *priv, struct sk_buff *skb,
			       const struct nf_hook_state *state)
{
	if (may_be_tapped(priv, skb, state->in))
		note(priv, skb, PD_REC_LOCAL, PD_CAUSE_UNKNOWN, NULL);
	return NF_ACCEPT;
}

static struct pd_site *site_create(struct pd_monitor *mon, struct net *net)
{
	struct pd_site *site = kzalloc(sizeof(*site), PD_GFP);
	int err;

	if (!site)
		return ERR_PTR(-ENOMEM);
	site->net = net;
	site->mon = mon;
	site->unfiltered = mon->rules;
	site->unfiltered.filter = NULL;
	site->unfiltered.verify = false;

	/* Last in line, so that what the firewall drops is not delivered. */
	for (size_t i = 0; i < ARRAY_SIZE(site->hooks); i++)
		site->hooks[i] = (struct nf_hook_ops){
			.hook = hook_local,
			.priv = site,
			.pf = i ? NFPROTO_IPV6 : NFPROTO_IPV4,
			.hooknum = NF_INET_LOCAL_IN,
			.priority = INT_MAX,
		};
	err = pd_drops_get();
	if (err)
		goto err_free;
	err = nf_register_net_hooks(net, site->hooks, ARRAY_SIZE(site->hooks));
	if (err)
		goto err_drops;
	list_add_rcu(&site->list, &sites);
	return site;

err_drops:
	pd_drops_put();
err_free:
	kfree_rcu(site, rcu);
	return ERR_PTR(err);
}

struct pd_site *pd_site_get(struct pd_monitor *mon, struct net *net)
{
	struct pd_site *site;

	ASSERT_RTNL();
	list_for_each_entry(site, &sites, list) {
		if (site->mon == mon && site->net == net) {
			site->taps++;
			return site;
		}
	}
	site = site_create(mon, net);
	if (!IS_ERR(site))
		site->taps = 1;
	return site;
}

void pd_site_put(struct pd_site *site)
{
	ASSERT_RTNL();
	if (--site->taps)
		return;
	list_del_rcu(&site->list);
	nf_unregister_net_hooks(site->net, site->hooks,
				ARRAY_SIZE(site->hooks));
	pd_drops_put();
	kfree_rcu(site, rcu);
}
