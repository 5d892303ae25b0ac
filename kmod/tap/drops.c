// SPDX-License-Identifier: GPL-2.0
#include <linux/netdevice.h>
#include <net/dst_metadata.h>
#include <net/inet_connection_sock.h>
#include <trace/events/skb.h>

#include "compat/kernel.h"
#include "devices.h"
#include "drops.h"
#include "egress.h"
#include "fate.h"
#include "probe.h"
#include "skb.h"

/* The pointers are only compared. */
struct delivery {
	const struct sk_buff *skb;
	const struct net *net;
	u64 print;
};

static DEFINE_PER_CPU(struct delivery, last_delivery);

/* Another namespace's packet may soon have the same skb. */
static u64 print_of(const struct sk_buff *skb)
{
	int offset = skb_network_offset(skb);
	u64 words[2] = {};

	if (pd_skb_offset_ok(skb, offset) &&
	    offset + (int)sizeof(words) <= (int)skb_headlen(skb))
		memcpy(words, skb_network_header(skb), sizeof(words));
	return words[0] + words[1] + skb->skb_iif;
}

void pd_drops_delivering(const struct sk_buff *skb, const struct net *net)
{
	this_cpu_write(last_delivery.skb, skb);
	this_cpu_write(last_delivery.net, net);
	this_cpu_write(last_delivery.print, print_of(skb));
}

/* Only these drops are sure to come while the route is still valid. */
static const struct net_device *routed_to(const struct sk_buff *skb, u32 reason)
{
	const struct net_device *dev;

	if ((reason != SKB_DROP_REASON_NETFILTER_DROP &&
	     reason != SKB_DROP_REASON_PKT_TOO_BIG) ||
	    !skb_valid_dst(skb))
		return NULL;
	dev = READ_ONCE(skb_dst(skb)->dev);
	return pd_device_exists(dev) ? dev : NULL;
}

/* A packet has no device before it is sent, nor once a socket has it. */
static void locate(struct pd_drop *drop)
{
	const struct sk_buff *skb = drop->skb;
	const struct net_device *out = routed_to(skb, drop->reason);

	drop->routed_to = out;
	if (pd_device_exists(skb->dev)) {
		drop->dev = skb->dev;
		if (!out && skb->dev->ifindex != skb->skb_iif)
			out = skb->dev;
	}
	if (drop->dev || out)
		drop->net = dev_net(drop->dev ?: out);
	else if (skb == this_cpu_read(last_delivery.skb) &&
		 print_of(skb) == this_cpu_read(last_delivery.print))
		drop->net = this_cpu_read(last_delivery.net);
	if (out && !(out->flags & IFF_LOOPBACK))
		drop->out = out->ifindex;
}

static noinline void take_drop(const struct sk_buff *skb, void *location,
			       u32 reason)
{
	struct pd_drop drop = { .skb = skb, .location = location };
	const struct pd_netns *netns;
	struct pd_tap *tap;

	rcu_read_lock();
	preempt_disable();
	/* Older bridges give no reason for what their firewall drops. */
	if (reason == SKB_DROP_REASON_NETFILTER_DROP ||
	    reason == SKB_DROP_REASON_NOT_SPECIFIED)
		drop.blame = pd_firewall_blame(
			skb, reason == SKB_DROP_REASON_NETFILTER_DROP);
	drop.reason = drop.blame ? SKB_DROP_REASON_NETFILTER_DROP :
				   pd_drop_reason(skb, reason);
	pd_egress_dropped(skb);
	if (drop.reason == SKB_DROP_REASON_CPU_BACKLOG) {
		pd_for_each_tap(tap, skb->dev)
			WRITE_ONCE(tap->backlog_overflowed, true);
	}
	locate(&drop);
	pd_for_each_netns(netns, drop.net)
		pd_fate_dropped(netns, &drop);
	preempt_enable();
	rcu_read_unlock();
}

static __always_inline void dropped(const struct sk_buff *skb, void *location,
				    u32 reason)
{
	/*
	 * Packets cross the stack with bottom halves off. What a task frees with
	 * no reason given is a buffer of its own, not a packet on its way.
	 */
	if (reason == SKB_DROP_REASON_NOT_SPECIFIED && !in_interrupt())
		return;
	/*
	 * What GRO has chained to an aggregate, less its headers, is freed with it
	 * and as a drop. It has never been a packet of the stack's.
	 */
	if (skb->skb_iif || skb_network_offset(skb) >= 0)
		take_drop(skb, location, reason);
}

static void turned_away(const struct sock *listener, const struct sk_buff *skb,
			unsigned long location)
{
	struct pd_drop drop = { .skb = skb,
				.net = sock_net(listener),
				.full = sk_acceptq_is_full(listener) ?
						listener :
						NULL,
				.location = (void *)location,
				.reason = PD_REASON_LISTEN_OVERFLOW };
	const struct pd_netns *netns;

	rcu_read_lock();
	pd_for_each_netns(netns, drop.net)
		pd_fate_dropped(netns, &drop);
	rcu_read_unlock();
}

/* These two repeat the tests that TCP is about to make. */
void pd_drops_syn(const struct sock *listener, const struct sk_buff *skb,
		  unsigned long location)
{
	if (sk_acceptq_is_full(listener) ||
	    (inet_csk_reqsk_queue_is_full(listener) &&
	     !READ_ONCE(sock_net(listener)->ipv4.sysctl_tcp_syncookies)))
		turned_away(listener, skb, location);
}

void pd_drops_handshake(const struct sock *listener, const struct sk_buff *skb,
			u16 type, unsigned long location)
{
	if (skb->protocol == htons(type) && sk_acceptq_is_full(listener))
		turned_away(listener, skb, location);
}

static void probe_drop(void *unused, struct sk_buff *skb, void *location,
		       enum skb_drop_reason reason)
{
	dropped(skb, location, reason);
}

static void probe_drop_with_socket(void *unused, struct sk_buff *skb,
				   void *location, enum skb_drop_reason reason,
				   struct sock *rx_sk)
{
	dropped(skb, location, reason);
}

static void probe_drop_with_const(void *unused, struct sk_buff *skb,
				  void *location, enum skb_drop_reason reason,
				  const struct sock *rx_sk)
{
	dropped(skb, location, reason);
}

static struct pd_probe probe = {
	"kfree_skb",
	PD_FITTING_PROBE(kfree_skb, probe_drop,
			 PD_FITTING_PROBE(kfree_skb, probe_drop_with_socket,
					  probe_drop_with_const))
};

int pd_drops_get(void)
{
	return pd_probe_get(&probe);
}

void pd_drops_put(void)
{
	pd_probe_put(&probe);
}
