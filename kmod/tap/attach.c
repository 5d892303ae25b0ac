// SPDX-License-Identifier: GPL-2.0
#include <linux/slab.h>

#include "attach.h"
#include "calls.h"
#include "caveat.h"
#include "devices.h"
#include "drops.h"
#include "egress.h"
#include "ingress.h"
#include "members.h"
#include "netns_hooks.h"
#include "nfqueue.h"
#include "reason.h"
#include "recheck.h"
#include "skb.h"
#include "stacking.h"

/* A whole machine has two taps on an interface. */
static bool counts_as_interface(const struct pd_tap_set *set, u32 source)
{
	return pd_is_machine(set) ? source == PD_LEAVES : source != PD_DETOUR;
}

static void tap_destroy(struct pd_tap *tap)
{
	pd_flowtable_detach(tap);
	pd_ingress_detach(tap);
	pd_egress_detach(tap);
	if (pd_tap_has(tap, PD_TAP_PROMISC))
		dev_set_promiscuity(tap->dev, -1);
	tap->set->interfaces -= counts_as_interface(tap->set, tap->source);
	hash_del_rcu(&tap->by_device);
	list_del_rcu(&tap->list);
	kfree_rcu(tap, rcu);
}

static int tap_create(struct pd_netns *netns, u32 source,
		      struct net_device *dev, const struct pd_membership *is)
{
	struct pd_tap_set *set = netns->set;
	struct pd_engine *engine = set->engine;
	struct pd_tap *tap;

	if (counts_as_interface(set, source) &&
	    set->interfaces == PD_MAX_INTERFACES)
		return -E2BIG;
	tap = kzalloc(sizeof(*tap), PD_GFP);
	if (!tap)
		return -ENOMEM;
	set->interfaces += counts_as_interface(set, source);
	tap->dev = dev;
	tap->set = set;
	tap->netns = netns;
	tap->source = source;
	tap->ifindex = (is->host ?: dev)->ifindex;
	tap->reversed = is->host;
	tap->by_name = is->by_name & BIT(source);
	tap->transforms = pd_is_machine(set) && pd_dev_is_tunnel(dev);
	tap->directions = is->directions[source];
	tap->queues =
		engine->queues[source == PD_DETOUR ?
				       engine->sources + PD_QUEUE_DETOURS :
				       source];
	tap->ethernet = pd_dev_is_ethernet(dev);
	pd_tap_set(tap, PD_TAP_PPP,
		   dev->type == ARPHRD_PPP &&
			   (pd_is_machine(set) || source == PD_DETOUR));
	list_add_tail_rcu(&tap->list, &set->taps);
	hlist_add_head_rcu(&tap->by_device,
			   &pd_taps[hash_ptr(dev, PD_TAP_BITS)]);
	if (source != PD_DETOUR)
		pd_caveats_init(tap);
	return pd_tap_attach(tap) ?: pd_flowtable_attach(tap);
}

static struct pd_tap *tap_find(const struct pd_netns *netns, u32 source,
			       const struct net_device *dev)
{
	struct pd_tap *tap;

	pd_for_each_tap(tap, dev) {
		if (tap->netns == netns && tap->source == source)
			return tap;
	}
	return NULL;
}

/* A notifier may hold the device's lock, which ending promiscuity takes. */
static bool stays(struct pd_tap *tap, const struct pd_membership *is)
{
	tap->surveyed = false;
	return pd_tap_has(tap, PD_TAP_PROMISC) ||
	       (tap->directions == is->directions[tap->source] &&
		tap->reversed == !!is->host);
}

/* A frame that the driver is deciding on must find its tap again. */
static void tap_retire(struct pd_tap *tap)
{
	pd_tap_set(tap, PD_TAP_CLOSING, true);
	if (netif_running(tap->dev))
		synchronize_net();
	tap_destroy(tap);
}

/* Give @dev the taps that it should have now. */
static int review(struct pd_netns *netns, struct net_device *dev)
{
	struct pd_membership is;
	int err = 0;

	pd_members_find(netns, dev, &is);
	for (u32 s = 0; !err && s <= PD_DETOUR; s++) {
		struct pd_tap *old = tap_find(netns, s, dev);

		if (old && stays(old, &is))
			continue;
		if (old)
			tap_retire(old);
		if (is.directions[s])
			err = tap_create(netns, s, dev, &is);
	}
	pd_members_link(netns->set, dev);
	if (dev_net(dev) == netns->net &&
	    (pd_is_machine(netns->set) ||
	     pd_sources_on(netns->set, dev, PD_DIR_IN | PD_DIR_OUT)))
		pd_readings_add(&netns->readings, dev);
	return err;
}

static int netns_create(struct pd_tap_set *set, u32 source)
{
	struct pd_netns *netns = kzalloc(sizeof(*netns), PD_GFP);
	int err = netns ? pd_drops_get() : -ENOMEM;

	if (err) {
		kfree(netns);
		return err;
	}
	netns->net = set->source[source].net;
	netns->set = set;
	netns->source = source;
	netns->attached = pd_is_machine(set) ?
				  BIT(PD_ENTERS) :
				  set->engine->params.same_host[source];
	netns->unfiltered = set->engine->rules;
	netns->unfiltered.filter = NULL;
	netns->unfiltered.verify = false;
	netns->opened = netns->unfiltered;
	netns->opened.covers.tunnels = false;
	netns->opened.control = true;
	pd_readings_init(&netns->readings, &set->counters, netns->net, source);
	list_add_tail_rcu(&netns->list, &pd_namespaces);
	return pd_netns_hooks_attach(netns);
}

static void netns_destroy(struct pd_netns *netns)
{
	struct pd_tap *tap, *next;

	list_for_each_entry_safe(tap, next, &netns->set->taps, list) {
		if (tap->netns == netns)
			tap_destroy(tap);
	}
	pd_netns_hooks_detach(netns);
	pd_readings_uninit(&netns->readings);
	pd_drops_put();
	list_del_rcu(&netns->list);
	kfree_rcu(netns, rcu);
}

static int refuse(struct pd_refusal *why, int err, const char *name)
{
	if (err == -E2BIG)
		return pd_refuse(
			why, err,
			"the sources have more than %d interfaces; name some, or use a narrower glob",
			PD_MAX_INTERFACES);
	if (err != -ENOMEM && pd_nfqueue_possible())
		return pd_refuse(
			why, err,
			"cannot tap %s (error %d) without harm to NFQUEUE; that needs a kernel with KPROBES, TRACEPOINTS and ftrace_enabled, or nfnetlink_queue unloaded",
			name, -err);
	if (err == -EOPNOTSUPP)
		return pd_refuse(
			why, err,
			"this kernel lacks a hook for %s; it needs NETFILTER_INGRESS, NETFILTER_EGRESS and TRACEPOINTS",
			name);
	return pd_refuse(
		why, err,
		"cannot tap %s (error %d); free some memory and try again",
		name, -err);
}

/* A container's device may be an edge of another namespace, so this sees all. */
static int review_all(struct pd_netns *netns, struct pd_refusal *why)
{
	struct net_device *dev;
	struct net *net;
	int err;

	for_each_net(net) {
		for_each_netdev(net, dev) {
			err = review(netns, dev);
			if (err)
				return refuse(why, err, dev->name);
		}
	}
	return 0;
}

/* After a failure, the caller detaches whatever was attached. */
int pd_taps_attach(struct pd_tap_set *set, const struct pd_request *request,
		   struct pd_refusal *why)
{
	const u8 *same_host = set->engine->params.same_host;
	int err = pd_request_check(request, why);
	struct pd_netns *netns;

	if (err)
		return err;
	pd_members_init(set, request);
	/* Until NAT is found, a filter on addresses can leave packets out early. */
	if (set->one_namespace && !set->passive && !set->engine->exports)
		WRITE_ONCE(set->engine->rules.translated, false);
	WRITE_ONCE(set->rechecked, ktime_get_ns());
	for (u32 s = 0; s < request->sources; s++) {
		if (request->machine ? s : same_host[s] & (BIT(s) - 1))
			continue;
		err = netns_create(set, s);
		if (err)
			return refuse(why, err, request->source[s].label);
	}

	/* The second round knows of the taps that the first made further on. */
	down_read(&net_rwsem);
	for (u32 round = 0; round < 2; round++) {
		list_for_each_entry(netns, &pd_namespaces, list) {
			if (!err && netns->set == set)
				err = review_all(netns, why);
		}
	}
	up_read(&net_rwsem);
	pd_taps_survey(set);
	return err;
}

void pd_taps_detach(struct pd_tap_set *set)
{
	struct pd_netns *netns, *next;

	pd_taps_survey(set);
	/* Before unhooking: a packet that is missed is then past the coverage. */
	pd_taps_give_up(set, U32_MAX, 0);
	list_for_each_entry_safe(netns, next, &pd_namespaces, list) {
		if (netns->set == set)
			netns_destroy(netns);
	}
}

static bool is_last_member(const struct pd_tap *tap)
{
	const struct pd_tap *other;

	if (!tap->by_name || tap->set->globs[tap->source])
		return false;
	list_for_each_entry(other, &tap->set->taps, list) {
		if (other != tap && other->source == tap->source)
			return false;
	}
	return true;
}

/* An interface that is gone carries nothing, so its source misses nothing. */
static void device_goes(struct net_device *dev)
{
	struct pd_netns *netns, *next;
	struct pd_tap *tap;

	pd_devices_del(dev);
	while ((tap = pd_tap_on(dev))) {
		if (tap->source != PD_DETOUR)
			pd_caveats_survey(tap);
		if (is_last_member(tap))
			pd_taps_give_up(tap->set, BIT(tap->source),
					PD_CAVEAT_GONE);
		tap_destroy(tap);
	}

	list_for_each_entry_safe(netns, next, &pd_namespaces, list) {
		pd_readings_del(&netns->readings, dev);
		/* The loopback device goes only with its namespace. */
		if (dev != netns->net->loopback_dev)
			continue;
		pd_for_each_source(s, BIT(netns->set->engine->sources) - 1) {
			if (netns->set->source[s].net == netns->net)
				pd_taps_give_up(netns->set, BIT(s),
						PD_CAVEAT_GONE);
		}
		netns_destroy(netns);
	}
}

static void device_changes(struct net_device *dev)
{
	struct pd_netns *netns;

	/* One that is going, or moving, may yet be taken from its master. */
	if (dev->reg_state != NETREG_REGISTERED ||
	    __dev_get_by_index(dev_net(dev), dev->ifindex) != dev)
		return;
	list_for_each_entry(netns, &pd_namespaces, list) {
		if (review(netns, dev))
			pd_taps_give_up(netns->set, U32_MAX,
					PD_CAVEAT_UNTAPPED);
	}
}

/*
 * A move to another namespace sends NETDEV_UNREGISTER too, before it moves. The
 * core replays the events for existing devices, at load and unload.
 */
static int device_event(struct notifier_block *block, unsigned long event,
			void *info)
{
	struct net_device *dev = netdev_notifier_info_to_dev(info);
	struct netdev_notifier_changeupper_info *change = info;
	struct pd_tap *tap;

	switch (event) {
	case NETDEV_REGISTER:
		pd_devices_add(dev);
		if (pd_dev_is_ifb(dev))
			WRITE_ONCE(pd_ifb_exists, true);
		device_changes(dev);
		break;
	case NETDEV_CHANGENAME:
		pd_devices_rename(dev);
		device_changes(dev);
		break;
	case NETDEV_CHANGEUPPER:
		device_changes(dev);
		device_changes(change->upper_dev);
		break;
	case NETDEV_PRE_UP:
		device_changes(dev);
		break;
	case NETDEV_UP:
		pd_for_each_tap(tap, dev)
			pd_flowtable_refresh(tap);
		break;
	case NETDEV_UNREGISTER:
		device_goes(dev);
		break;
	}
	return NOTIFY_DONE;
}

static struct notifier_block device_notifier = {
	.notifier_call = device_event,
};

int __init pd_taps_init(void)
{
	int err = pd_firewall_init();

	if (err)
		return err;
	pd_reasons_init();
	err = pd_calls_init();
	if (err)
		goto err_firewall;
	err = pd_nfqueue_init(pd_taps_leave_netfilter);
	if (err)
		goto err_calls;
	err = register_netdevice_notifier(&device_notifier);
	if (!err)
		return 0;

	pd_devices_uninit();
	pd_nfqueue_uninit();
err_calls:
	pd_calls_uninit();
err_firewall:
	pd_firewall_uninit();
	return err;
}

void pd_taps_uninit(void)
{
	unregister_netdevice_notifier(&device_notifier);
	pd_devices_uninit();
	pd_nfqueue_uninit();
	pd_calls_uninit();
	pd_firewall_uninit();
}
