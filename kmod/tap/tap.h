/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A tap observes one interface of one source. What runs for each packet takes no
 * lock, allocates nothing, and leaves the skb as it found it.
 */
#ifndef _PD_TAP_H
#define _PD_TAP_H

#include <linux/hashtable.h>
#include <linux/netfilter.h>
#include <linux/rtnetlink.h>

#include "counters.h"
#include "engine/engine.h"
#include "flowtable.h"
#include "request.h"
#include "site.h"

#define PD_TAP_BITS 12

struct pd_probe;

/* What a tap has registered with the kernel. */
enum pd_tap_part {
	PD_TAP_INGRESS_HOOK = BIT(0),
	PD_TAP_PACKET_TYPE = BIT(1), /* in that hook's place */
	PD_TAP_DIRECT_XMIT = BIT(2), /* for what bypasses the qdisc */
	PD_TAP_EGRESS_HOOK = BIT(3), /* in that kprobe's place */
	PD_TAP_QUEUE = BIT(4), /* before the qdisc, for --egress hook */
	PD_TAP_XMIT = BIT(5), /* where the driver gets an outgoing packet */
	PD_TAP_TUNNEL = BIT(6),
	PD_TAP_PORTS = BIT(7), /* for what a flowtable takes past the device */
	PD_TAP_PROMISC = BIT(8),
	PD_TAP_CONSUME = BIT(9), /* a tunnel that drops with consume_skb() */
	PD_TAP_CLOSING = BIT(10), /* its driver may not be offered more */
	PD_TAP_PPP = BIT(11), /* idle once it is a session on a tapped port */
};

/* The taps of one monitor. All is written under RTNL. */
struct pd_tap_set {
	struct pd_engine *engine;
	struct list_head taps; /* RCU */
	u64 rechecked; /* when no tap was last known to be blind */
	u64 polled; /* when the qdiscs were last looked at */
	u32 interfaces; /* in its sources */
	bool passive; /* promiscuous, or with incoming packets only */
	bool one_namespace;

	/* Their namespaces are only compared, and may be gone. */
	struct pd_source_request source[PD_MAX_SOURCES];
	u16 globs[PD_MAX_SOURCES]; /* masks of the members that are */

	struct pd_counters counters;
	struct pd_sites sites; /* filled by the packet path */
};

#define PD_FAMILIES (1 + IS_ENABLED(CONFIG_IPV6))

/* A monitor's part in a network namespace where it has a source. */
struct pd_netns {
	struct list_head list; /* in pd_namespaces; RCU */
	struct net *net; /* no reference: this ends before it does */
	struct pd_tap_set *set;
	struct pd_rules unfiltered; /* for fate events */
	struct pd_rules opened; /* the same, inside any tunnel */
	u8 source; /* one of those in it */
	u8 attached; /* mask of those in it, or at the far end of one of its veths */
	bool stacked; /* a tapped interface has another above it */
	struct pd_readings readings;

	/* For netns_hooks.c. */
	bool hooked;
	unsigned long probed; /* mask of the kprobes that it uses */
	unsigned long missed; /* by those, when it last attached */
	struct nf_hook_ops ops[2 * PD_FAMILIES];
	struct rcu_head rcu;
};

/* Those of all monitors. Written under RTNL. */
extern struct list_head pd_namespaces;

#define pd_for_each_netns(netns, of_net)                        \
	list_for_each_entry_rcu(netns, &pd_namespaces, list,    \
				rcu_read_lock_any_held() ||     \
					lockdep_rtnl_is_held()) \
		if ((netns)->net == (of_net))

/* In place of a source: the tap only tells that packets left by another way. */
#define PD_DETOUR PD_MAX_SOURCES

struct pd_tap {
	struct hlist_node by_device; /* RCU; written under RTNL */
	struct net_device *dev; /* no reference: the tap ends before it does */
	struct pd_cpu_queue __percpu *queues;
	u32 parts; /* enum pd_tap_part; written under RTNL */
	struct pd_netns *netns;
	u32 ifindex; /* in that namespace */
	bool ethernet;
	bool reversed; /* see pd_dev_host() */
	bool transforms; /* a tunnel, and the monitor follows packets into it */
	bool by_name; /* a member by its own name, which it stays if renamed */
	bool surveyed; /* for a switch below it */
	u8 source; /* or PD_DETOUR */
	u8 directions; /* enum pd_direction */
	u8 leads; /* mask of the sources that see next what leaves by it */

	struct list_head list; /* in its set */
	struct pd_tap_set *set;
	struct nf_hook_ops ingress, egress;
	struct packet_type packet_type;
	struct pd_upper upper;
	struct rcu_head rcu;

	/* The interface's counters before it was tapped. */
	u64 rx_missed, tx_dropped, tx_errors, core_tx_dropped;

	/* Drops that the packet path has heard of. */
	atomic_long_t refused ____cacheline_aligned_in_smp;
	bool backlog_overflowed;
};

extern struct hlist_head pd_taps[1 << PD_TAP_BITS];

/*
 * @device is only compared, never followed. The transmit path has bottom halves
 * off, which RCU takes for a reader.
 */
#define pd_for_each_tap(tap, device)                                     \
	hlist_for_each_entry_rcu(                                        \
		tap, &pd_taps[hash_ptr(device, PD_TAP_BITS)], by_device, \
		rcu_read_lock_any_held() || lockdep_rtnl_is_held())      \
		if ((tap)->dev == (device))

/* Any tap on @dev, or NULL. */
static inline struct pd_tap *pd_tap_on(const struct net_device *dev)
{
	struct pd_tap *tap;

	pd_for_each_tap(tap, dev)
		return tap;
	return NULL;
}

static inline bool pd_is_machine(const struct pd_tap_set *set)
{
	return set->engine->params.machine;
}

/* The mask of @set's sources that tap @dev in one of @directions. */
static inline u8 pd_sources_on(const struct pd_tap_set *set,
			       const struct net_device *dev, u32 directions)
{
	const struct pd_tap *tap;
	u8 sources = 0;

	pd_for_each_tap(tap, dev) {
		if (tap->set == set && tap->source != PD_DETOUR &&
		    tap->directions & directions)
			sources |= BIT(tap->source);
	}
	return sources;
}

static inline bool pd_tap_has(const struct pd_tap *tap, enum pd_tap_part part)
{
	return READ_ONCE(tap->parts) & part;
}

static inline void pd_tap_set(struct pd_tap *tap, enum pd_tap_part part,
			      bool on)
{
	WRITE_ONCE(tap->parts, on ? tap->parts | part : tap->parts & ~part);
}

/* First in line, so that nftables and flowtables hide nothing. */
int pd_tap_hook(struct pd_tap *tap, enum pd_tap_part part, nf_hookfn fn);
void pd_tap_unhook(struct pd_tap *tap, enum pd_tap_part part);

/* Get or put @probe, unless the tap has done so. All four need RTNL. */
int pd_tap_probe(struct pd_tap *tap, enum pd_tap_part part,
		 struct pd_probe *probe);
void pd_tap_unprobe(struct pd_tap *tap, enum pd_tap_part part,
		    struct pd_probe *probe);

#endif
