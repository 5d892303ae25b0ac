// SPDX-License-Identifier: GPL-2.0
/* Skbs are reused and copied, so a fate event finds its packet by identity. */
#include <linux/inetdevice.h>
#include <net/xfrm.h>

#include "core/match/sampler.h"
#include "core/packet/plain.h"
#include "fate.h"
#include "ingress.h"
#include "skb.h"
#include "way.h"

struct event {
	struct pd_frame frame;
	struct pd_packet pkt;
	struct pd_record rec;
};

/* Returns false for a packet that the monitor does not compare. */
static bool parse(const struct pd_netns *netns, const struct sk_buff *skb,
		  struct event *ev)
{
	const struct pd_rules *rules = &netns->set->engine->rules;

	/* The filter may pass only the form that it arrived in. */
	if (pd_arrival_tuple(skb))
		rules = &netns->unfiltered;
	return pd_skb_in_stack(skb, rules->covers.frame, &ev->frame) &&
	       pd_packet_parse(&ev->pkt, &ev->frame, rules, &ev->rec) ==
		       PD_PARSE_COMPARE;
}

/* Drops come in any context, hence the interrupts and the clock. */
static void publish(const struct pd_netns *netns, const struct sk_buff *skb,
		    struct event *ev, const struct sock *full)
{
	const struct nf_conntrack_tuple *tuple = pd_arrival_tuple(skb);
	const struct pd_engine *engine = netns->set->engine;
	struct pd_cpu_queue *queue;
	unsigned long irqs;

	if (tuple)
		pd_undo_nat(tuple, &ev->pkt, &ev->rec);
	if (ev->pkt.rules != &netns->opened)
		ev->pkt.rules = &netns->unfiltered;
	ev->rec.source = netns->source;

	local_irq_save(irqs);
	ev->rec.transit.in = skb->skb_iif ?:
					    pd_way_of_inner(pd_way_offer(
						    engine, engine->sources, skb));
	ev->rec.time = ktime_get_mono_fast_ns();
	queue = this_cpu_ptr(engine->queues[engine->sources + PD_QUEUE_ENDS]);
	pd_queue_stage_fates(queue, &ev->pkt, &ev->rec);
	/* As late as can be, since another CPU may accept() at any time. */
	if (full && !sk_acceptq_is_full(full))
		pd_ring_abandon(&queue->ring, queue->ring.head,
				queue->ring.staged);
	pd_queue_publish(queue, queue->ring.staged);
	local_irq_restore(irqs);
}

/* Could a tap have seen a packet that is delivered from @dev? */
static bool may_be_tapped(const struct pd_netns *netns,
			  const struct sk_buff *skb,
			  const struct net_device *dev)
{
	const struct pd_tap_set *set = netns->set;
	bool tapped = pd_sources_on(set, dev, PD_DIR_IN | PD_DIR_OUT);

	/* A bridge passes a broadcast on as well as up. */
	if (netif_is_bridge_master(dev))
		return skb->pkt_type == PACKET_HOST || tapped;
	return tapped || !list_empty(&dev->adj_list.lower) ||
	       netif_is_ovs_master(dev) || !set->engine->rules.covers.tunnels ||
	       !pd_dev_is_ethernet(dev) ||
	       (!set->one_namespace && !(dev->flags & IFF_LOOPBACK));
}

void pd_fate_delivered(const struct pd_netns *netns, const struct sk_buff *skb)
{
	struct event ev;

	if (!may_be_tapped(netns, skb, skb->dev) || !parse(netns, skb, &ev))
		return;
	pd_record_make_fate(&ev.rec, PD_REC_LOCAL, (struct pd_cause){});

	/* It has arrived, unless it is for others too or holds one that goes on. */
	if (skb->pkt_type == PACKET_HOST && !(ev.pkt.traits & PD_TRAIT_TUNNEL))
		ev.rec.excuses = U8_MAX;
	publish(netns, skb, &ev, NULL);
}

/* A probe discards every frame from a mirror port, lost downstream or not. */
static bool may_be_mirrored(const struct pd_tap_set *set,
			    const struct net_device *dev)
{
	const struct in_device *in_dev;

	if (pd_is_machine(set) || !dev)
		return false;
	if (set->passive)
		return true;
	if (netif_is_bridge_port(dev) || netif_is_bridge_master(dev))
		return false;
	in_dev = __in_dev_get_rcu(dev);
	return dev->flags & IFF_PROMISC || !in_dev ||
	       !rcu_access_pointer(in_dev->ifa_list);
}

/* Transport mode hands the packet on from IPsec with no device between. */
static bool is_from_transport_mode(const struct sk_buff *skb)
{
	const struct sec_path *path = skb_sec_path(skb);

	return IS_ENABLED(CONFIG_XFRM) && path && path->len &&
	       path->xvec[path->len - 1]->props.mode == XFRM_MODE_TRANSPORT;
}

/* Has the packet entered a whole machine with no tap to see it? */
static bool is_unseen(const struct pd_netns *netns, const struct pd_drop *drop)
{
	const struct sk_buff *skb = drop->skb;
	const struct pd_tap *tap;

	if (drop->reason == SKB_DROP_REASON_NOT_SPECIFIED)
		return false;
	if (drop->reason == SKB_DROP_REASON_TC_INGRESS) {
		pd_for_each_tap(tap, drop->dev) {
			if (tap->netns == netns && pd_ingress_is_bypassed(tap))
				return true;
		}
		return false;
	}
	if (skb->skb_iif)
		return is_from_transport_mode(skb);

	/* Its own, where NFQUEUE forbids the hook; not one that is coming in. */
	return !READ_ONCE(netns->hooked) && drop->out &&
	       drop->reason != SKB_DROP_REASON_CPU_BACKLOG;
}

/* For a whole machine, a drop is a loss even if no copy is waiting for it. */
static void stand_in(const struct pd_netns *netns, const struct pd_drop *drop,
		     enum pd_drop_class class, struct pd_record *rec)
{
	if (class == PD_DROP_HARMLESS || rec->flags & PD_REC_FRAGMENT)
		return;
	if (class == PD_DROP_LATE)
		rec->unseen = PD_UNSEEN_REVOKED;
	else if (is_unseen(netns, drop))
		rec->unseen = PD_UNSEEN_ENTRY;
	else
		return;
	rec->flags &= ~PD_REC_CLONE;
	rec->ahead = 0;
	rec->packets = READ_ONCE(netns->set->engine->counting);
}

/* A whole machine's report names the flow inside a tunnel. */
static void open_tunnel(const struct pd_netns *netns, struct event *ev)
{
	u16 filtered = ev->rec.flags & PD_REC_FILTERED;

	if ((ev->rec.flags & (PD_REC_WRAPPED | PD_REC_FRAGMENT)) !=
	    PD_REC_WRAPPED)
		return;
	pd_packet_parse(&ev->pkt, &ev->frame, &netns->opened, &ev->rec);
	ev->rec.flags |= filtered;
}

static __always_inline struct pd_cause cause_of(const struct pd_netns *netns,
						const struct pd_drop *drop,
						const struct pd_flow *flow,
						u16 flags)
{
	struct pd_site_facts facts = {
		.cause = { .location = (unsigned long)drop->location,
			   .kind = PD_KIND_ELSEWHERE,
			   .reason = PD_CAUSE_KERNEL + drop->reason },
		.net = netns->net,
		.dev = drop->dev ?: drop->routed_to,
		.flow = flow,
		.blame = drop->blame,
		.source = netns->source,
	};

	if (flags & PD_REC_HARMLESS)
		return facts.cause;
	facts.cause.kind = drop->blame ? drop->blame->kind : pd_drop_kind(drop);
	if (facts.cause.kind == PD_KIND_MTU && drop->routed_to)
		facts.dev = drop->routed_to;
	if (!facts.dev)
		facts.dev =
			dev_get_by_index_rcu(netns->net, drop->skb->skb_iif);
	facts.cause.site = pd_site_number(&netns->set->sites, &facts);
	return facts.cause;
}

static noinline void publish_drop(const struct pd_netns *netns,
				  const struct pd_drop *drop)
{
	const struct pd_tap_set *set = netns->set;
	const struct sk_buff *skb = drop->skb;
	/* Another clone may live on, but TCP's own has no headers. */
	u16 flags = skb_header_cloned(skb) ? PD_REC_CLONE : 0;
	enum pd_drop_class class;
	struct event ev;
	u8 ahead = 0;

	if (set->passive && (drop->reason == SKB_DROP_REASON_OTHERHOST ||
			     drop->reason == SKB_DROP_REASON_UNHANDLED_PROTO))
		return;
	if (!parse(netns, skb, &ev))
		return;
	/* An echo reply ends so when a raw socket has taken its copy. */
	if (drop->reason == SKB_DROP_REASON_NO_SOCKET &&
	    (ev.pkt.proto == IPPROTO_ICMP || ev.pkt.proto == IPPROTO_ICMPV6))
		return;
	class = pd_drop_classify(skb, drop->reason, drop->location,
				 ev.rec.flow.proto);
	if (!drop->dev && !drop->out && skb->skb_iif && class != PD_DROP_LATE)
		return;
	if (class == PD_DROP_HARMLESS && !may_be_mirrored(set, drop->dev))
		flags |= PD_REC_HARMLESS;

	/*
	 * Freeing a packet with no reason proves little. Some protocols do so with
	 * what they have received in good order, as 6.1 does with an ICMPv6 echo
	 * request, and many drivers, such as vmxnet3, with all that they have sent.
	 * It is a drop only if the packet was on its way to a tap, and does not turn
	 * up there.
	 */
	if (drop->reason == SKB_DROP_REASON_NOT_SPECIFIED) {
		if (!skb->skb_iif || skb_network_offset(skb) > 0)
			ahead = pd_sources_on(set, drop->dev, PD_DIR_OUT);
		if (skb->skb_iif || !ahead)
			flags |= PD_REC_CLONE;
	}
	/* A fragment's event is not kept with the copies that could void it. */
	if (ahead && ev.rec.flags & PD_REC_FRAGMENT)
		return;
	if (pd_is_machine(set))
		open_tunnel(netns, &ev);
	pd_record_make_fate(&ev.rec, flags,
			    cause_of(netns, drop, &ev.rec.flow, flags));
	ev.rec.ahead = ahead;
	ev.rec.transit.out = drop->out;
	if (pd_is_machine(set))
		stand_in(netns, drop, class, &ev.rec);
	publish(netns, skb, &ev, drop->full);
}

/* Set the flow and the fingerprint that a tap gave @skb, if it is plain. */
static __always_inline bool identify_plain(const struct pd_rules *rules,
					   const struct sk_buff *skb, u16 type,
					   struct pd_record *rec)
{
	/* No identity has the link header, so it need not be there. */
	int start = skb_network_offset(skb) - ETH_HLEN;
	struct pd_plain plain __pd_filled;
	struct pd_frame frame __pd_filled;

	if (!pd_skb_offset_ok(skb, start))
		return false;
	pd_skb_bytes(skb, start, &frame);
	if (frame.linear < ETH_HLEN + PD_IPV4_HLEN ||
	    !pd_plain_find_as(&plain, &frame, rules, type, false))
		return false;
	pd_plain_identify(&plain, rec);
	return true;
}

/*
 * A firewall drops a packet just after a tap has seen it, so its record is
 * usually still in this CPU's ring. Amending that costs a flood far less than an
 * event for each packet. Returns false if there must be an event.
 */
static __always_inline bool amend_record(const struct pd_netns *netns,
					 const struct pd_drop *drop)
{
	const struct pd_tap_set *set = netns->set;
	const struct pd_engine *engine = set->engine;
	const struct sk_buff *skb = drop->skb;
	struct pd_record id __pd_filled;
	bool plain = false;

	/* --dedup may discard the record, and a clone's drop proves less. */
	if (!in_softirq() || !skb->skb_iif || !drop->dev ||
	    engine->config.dedup || skb_header_cloned(skb) ||
	    secpath_exists(skb) || engine->rules.covers.frame ||
	    skb_is_gso(skb) || pd_arrival_tuple(skb))
		return false;
	/* With the type as a constant, each is much shorter. */
	if (skb->protocol == htons(ETH_P_IP))
		plain = identify_plain(&engine->rules, skb, ETH_P_IP, &id);
	else if (skb->protocol == htons(ETH_P_IPV6))
		plain = identify_plain(&engine->rules, skb, ETH_P_IPV6, &id);
	if (!plain)
		return false;
	pd_for_each_source(s, READ_ONCE(netns->attached)) {
		struct pd_cpu_queue *queue = this_cpu_ptr(engine->queues[s]);
		const struct pd_site *site;
		struct pd_record *rec;

		if (pd_sampler_rejects(queue->sampler, &id))
			return true;
		rec = set->source[s].net == netns->net ?
			      pd_queue_find_arrival(queue, id.fp) :
			      NULL;
		if (!rec)
			continue;
		site = pd_site_of(&set->sites,
				  cause_of(netns, drop, &id.flow, 0).site);
		if (site)
			pd_record_amend(rec, &site->cause, drop->out);
		pd_ring_end_amending(&queue->ring);
		return site;
	}
	return false;
}

void pd_fate_dropped(const struct pd_netns *netns, const struct pd_drop *drop)
{
	if (netns->set->engine->exports ||
	    (drop->blame && amend_record(netns, drop)))
		return;
	publish_drop(netns, drop);
}
