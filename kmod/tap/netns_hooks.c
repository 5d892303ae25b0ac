// SPDX-License-Identifier: GPL-2.0
#include <net/dst.h>
#include <net/xfrm.h>

#include "drops.h"
#include "fate.h"
#include "netns_hooks.h"
#include "nfqueue.h"
#include "probe.h"
#include "skb.h"
#include "way.h"

/* The caller keeps out every other producer on this CPU. */
static void take_leaving(const struct pd_netns *netns,
			 const struct sk_buff *skb)
{
	struct pd_engine *engine = netns->set->engine;
	struct pd_frame frame __pd_filled;

	if (!pd_skb_in_stack(skb, false, &frame))
		return;
	frame.transit.in = skb->skb_iif;
	frame.excuses = READ_ONCE(netns->attached);
	pd_way_undo_nat(engine, skb, &frame);
	if (pd_is_machine(netns->set))
		pd_queue_take(this_cpu_ptr(engine->queues[PD_LEAVES]), &frame,
			      skb->skb_iif > LOOPBACK_IFINDEX ? 0 :
								PD_REC_LOCAL);
	else
		pd_queue_take(pd_way_detours(netns), &frame, PD_REC_FATE);
}

static void deliver(const struct pd_netns *netns, const struct sk_buff *skb)
{
	if (pd_is_machine(netns->set)) {
		pd_drops_delivering(skb, netns->net);
		take_leaving(netns, skb);
	} else {
		pd_fate_delivered(netns, skb);
	}
}

static unsigned int on_local_in(void *priv, struct sk_buff *skb,
				const struct nf_hook_state *state)
{
	local_bh_disable();
	deliver(priv, skb);
	local_bh_enable();
	return NF_ACCEPT;
}

/* IPVS sends on what has entered already, and a VRF shows a packet here twice. */
static bool has_entered(const struct sk_buff *skb,
			const struct nf_hook_state *state, bool tunnelled)
{
#if IS_ENABLED(CONFIG_IP_VS)
	if (skb->ipvs_property && !tunnelled)
		return true;
#endif
	return state->out && netif_is_l3_slave(state->out);
}

static unsigned int on_local_out(void *priv, struct sk_buff *skb,
				 const struct nf_hook_state *state)
{
	const struct pd_netns *netns = priv;
	const struct pd_engine *engine = netns->set->engine;
	const struct pd_cpu_queue *offer;
	struct pd_frame frame __pd_filled;

	if (!pd_skb_in_stack(skb, false, &frame))
		return NF_ACCEPT;
	frame.type = state->pf == NFPROTO_IPV4 ? ETH_P_IP : ETH_P_IPV6;
	local_bh_disable();
	pd_queue_lock();
	offer = pd_way_offer(engine, engine->sources, skb);
	frame.transit.in = pd_way_of_inner(offer);
	if (!has_entered(skb, state, offer))
		pd_queue_take(this_cpu_ptr(engine->queues[PD_ENTERS]), &frame,
			      0);
	pd_queue_unlock();
	local_bh_enable();
	return NF_ACCEPT;
}

/*
 * Both functions come straight after NF_INET_LOCAL_IN, under the RCU lock. A
 * kprobe may not turn bottom halves on again, so it turns interrupts off.
 */
static int on_deliver(struct kprobe *kprobe, struct pt_regs *regs)
{
	const struct net *net = pd_kprobe_argument(regs, 0);
	const struct sk_buff *skb = pd_kprobe_argument(regs, 1);
	const struct pd_netns *netns;
	unsigned long irqs;

	local_irq_save(irqs);
	pd_for_each_netns(netns, net) {
		if (!READ_ONCE(netns->hooked) && skb->dev)
			deliver(netns, skb);
	}
	local_irq_restore(irqs);
	return 0;
}

/* A hook for this would cost every packet something, on every machine. */
static int on_xfrm_output(struct kprobe *kprobe, struct pt_regs *regs)
{
	const struct sk_buff *skb = pd_kprobe_argument(regs, 1);
	const struct pd_netns *netns;
	unsigned long irqs;

	rcu_read_lock();
	local_irq_save(irqs);
	pd_for_each_netns(netns, dev_net(skb_dst(skb)->dev)) {
		struct pd_engine *engine = netns->set->engine;

		/* An xfrm or vti device has a tap of its own. */
		if (pd_way_offer(engine, pd_queue_count(engine), skb))
			continue;
		if (pd_is_machine(netns->set))
			pd_set_recognise(engine->set, PD_RECOGNISED_TUNNEL);
		if (pd_is_machine(netns->set) ||
		    pd_way_may_matter(netns, skb, NULL,
				      READ_ONCE(netns->attached)))
			take_leaving(netns, skb);
	}
	local_irq_restore(irqs);
	rcu_read_unlock();
	return 0;
}

/* IPsec gives what it has opened to the device that had the address. */
static int on_gro_cells(struct kprobe *kprobe, struct pt_regs *regs)
{
	const struct sk_buff *skb = pd_kprobe_argument(regs, 1);
	struct pd_frame frame __pd_filled;
	const struct pd_netns *netns;
	unsigned long irqs;

	if (!secpath_exists(skb) || !pd_skb_in_stack(skb, false, &frame))
		return 0;
	frame.transit.in = skb->dev->ifindex;
	rcu_read_lock();
	local_irq_save(irqs);
	pd_for_each_netns(netns, dev_net(skb->dev)) {
		const struct pd_tap_set *set = netns->set;

		if (pd_is_machine(set) &&
		    !pd_sources_on(set, skb->dev, PD_DIR_IN))
			pd_queue_take(
				this_cpu_ptr(set->engine->queues[PD_ENTERS]),
				&frame, 0);
	}
	local_irq_restore(irqs);
	rcu_read_unlock();
	return 0;
}

enum {
	DELIVER_IPV4,
	DELIVER_IPV6,
	XFRM_OUTPUT,
	GRO_CELLS,
	PROBES
};

static struct pd_probe probes[PROBES] = {
	{ .name = "ip_protocol_deliver_rcu", .on_call = on_deliver },
	{ .name = "ip6_protocol_deliver_rcu", .on_call = on_deliver },
	{ .name = "xfrm_output", .on_call = on_xfrm_output },
	{ .name = "gro_cells_receive", .on_call = on_gro_cells },
};

static unsigned long count_missed(const struct pd_netns *netns)
{
	unsigned long probed = READ_ONCE(netns->probed), missed = 0, i;

	for_each_set_bit(i, &probed, PROBES)
		missed += pd_probe_missed(&probes[i]);
	return missed;
}

bool pd_netns_hooks_has_missed(const struct pd_netns *netns)
{
	return READ_ONCE(netns->missed) != count_missed(netns);
}

static int probe(struct pd_netns *netns, u32 which)
{
	int err = netns->probed & BIT(which) ? 0 : pd_probe_get(&probes[which]);

	if (!err)
		WRITE_ONCE(netns->probed, netns->probed | BIT(which));
	return err;
}

static u32 hook_count(const struct pd_netns *netns)
{
	return pd_is_machine(netns->set) ? 2 * PD_FAMILIES : PD_FAMILIES;
}

/* What the firewall drops has entered, and is not delivered. */
static int hook(struct pd_netns *netns)
{
	int err;

	for (u32 i = 0; i < hook_count(netns); i++) {
		bool in = i < PD_FAMILIES;

		netns->ops[i] = (struct nf_hook_ops){
			.hook = in ? on_local_in : on_local_out,
			.priv = netns,
			.pf = i % PD_FAMILIES ? NFPROTO_IPV6 : NFPROTO_IPV4,
			.hooknum = in ? NF_INET_LOCAL_IN : NF_INET_LOCAL_OUT,
			.priority = in ? INT_MAX : INT_MIN,
		};
	}
	err = nf_register_net_hooks(netns->net, netns->ops, hook_count(netns));
	WRITE_ONCE(netns->hooked, !err);
	return err;
}

/* Hearing of a delivery twice does no harm, so the kprobes take over first. */
static void unhook(struct pd_netns *netns)
{
	if (!netns->hooked)
		return;
	WRITE_ONCE(netns->hooked, false);
	nf_unregister_net_hooks(netns->net, netns->ops, hook_count(netns));
}

int pd_netns_hooks_attach(struct pd_netns *netns)
{
	int err;

	/* Only a matcher has any use for fates. */
	if (netns->set->engine->exports)
		return 0;

	/* A kernel may have no IPsec, or no kprobes to see it with. */
	err = probe(netns, XFRM_OUTPUT) == -ENOMEM ? -ENOMEM : 0;
	if (pd_is_machine(netns->set) && probe(netns, GRO_CELLS) == -ENOMEM)
		err = -ENOMEM;
	if (!pd_nfqueue_possible() && !(netns->probed & BIT(DELIVER_IPV4))) {
		if (!err && !netns->hooked)
			err = hook(netns);
	} else {
		err = err ?: probe(netns, DELIVER_IPV4);
		if (!err) {
			err = probe(netns, DELIVER_IPV6);
			/* IPv6 may be a module that is not loaded. */
			err = err == -ENOENT ? 0 : err;
		}
		unhook(netns);
	}
	WRITE_ONCE(netns->missed, count_missed(netns));
	return err;
}

void pd_netns_hooks_detach(struct pd_netns *netns)
{
	unsigned long i;

	unhook(netns);
	for_each_set_bit(i, &netns->probed, PROBES)
		pd_probe_put(&probes[i]);
}
