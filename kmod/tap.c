// SPDX-License-Identifier: GPL-2.0
/* Putting taps on interfaces, and taking them off before the interface goes. */
#include <linux/slab.h>

#include "compat.h"
#include "site.h"
#include "skb.h"
#include "tap.h"

static struct net_device *member(const struct pd_source_request *source, u32 i)
{
	return __dev_get_by_name(source->net, source->ifnames[i]);
}

/* Does a member before member @i of source @s see the same packets? */
static bool is_repeat(const struct pd_request *request, u32 s, u32 i)
{
	const struct pd_source_request *source = &request->source[s];
	const struct net_device *dev = member(source, i);

	for (const struct pd_source_request *other = request->source;
	     other <= source; other++) {
		for (u32 j = 0; j < (other == source ? i : other->members);
		     j++) {
			if (other->directions & source->directions &&
			    member(other, j) == dev)
				return true;
		}
	}
	return false;
}

int pd_taps_check(const struct pd_request *request, struct pd_refusal *why)
{
	for (u32 s = 0; s < request->sources; s++) {
		const struct pd_source_request *source = &request->source[s];

		for (u32 i = 0; i < source->members; i++) {
			if (!member(source, i))
				return pd_refuse(
					why, -ENODEV,
					"no interface named %.64s; `ip link` lists them",
					source->ifnames[i]);
			if (is_repeat(request, s, i))
				return pd_refuse(
					why, -EINVAL,
					"%.64s is given twice; name different interfaces, or one as :in and as :out",
					source->ifnames[i]);
		}
	}
	return 0;
}

/* Not rx_dropped, which also counts frames of unknown protocols. */
static u64 frames_missed(struct net_device *dev)
{
	struct rtnl_link_stats64 stats;

	dev_get_stats(dev, &stats);
	return stats.rx_missed_errors + stats.rx_fifo_errors +
	       stats.rx_over_errors;
}

static void tap_destroy(struct pd_tap *tap)
{
	struct pd_source *source = &tap->mon->source[tap->source];

	/* Before unhooking: a packet that is missed is then past the coverage. */
	if (source->covered_until == U64_MAX)
		WRITE_ONCE(source->covered_until, ktime_get_ns());
	pd_hooks_detach(tap);
	if (tap->promisc)
		dev_set_promiscuity(tap->dev, -1);
	pd_site_put(tap->site);
	list_del(&tap->list);
	kfree_rcu(tap, rcu);
}

static int tap_create(struct pd_monitor *mon, u32 source,
		      struct net_device *dev, u32 directions)
{
	struct pd_tap *tap = kzalloc(sizeof(*tap), PD_GFP);
	int err;

	if (!tap)
		return -ENOMEM;
	tap->site = pd_site_get(mon, dev_net(dev));
	if (IS_ERR(tap->site)) {
		err = PTR_ERR(tap->site);
		kfree(tap);
		return err;
	}
	tap->dev = dev;
	tap->mon = mon;
	tap->source = source;
	tap->lanes = mon->lanes[source];
	tap->missed = frames_missed(dev);
	tap->ethernet = pd_dev_is_ethernet(dev);
	list_add_tail(&tap->list, &mon->taps);

	err = pd_hooks_attach(tap, directions);
	if (!err && mon->config.promisc) {
		err = dev_set_promiscuity(dev, 1);
		tap->promisc = !err;
	}
	return err;
}

static int refuse_tap(struct pd_refusal *why, int err, const char *name)
{
	if (err == -EOPNOTSUPP)
		return pd_refuse(
			why, err,
			"this kernel lacks a hook for %s; it needs NETFILTER_INGRESS, NETFILTER_EGRESS and, but for --egress hook, TRACEPOINTS",
			name);
	return pd_refuse(
		why, err,
		"cannot tap %s (error %d); free some memory and try again",
		name, -err);
}

/* After a failure, the caller detaches whatever was attached. */
int pd_taps_attach(struct pd_monitor *mon, const struct pd_request *request,
		   struct pd_refusal *why)
{
	int err = pd_taps_check(request, why);

	for (u32 s = 0; !err && s < request->sources; s++) {
		const struct pd_source_request *source = &request->source[s];

		for (u32 i = 0; i < source->members; i++) {
			struct net_device *dev = member(source, i);

			err = tap_create(mon, s, dev, source->directions);
			if (err)
				return refuse_tap(why, err, dev->name);
		}
	}
	pd_taps_survey(mon);
	return err;
}

void pd_taps_detach(struct pd_monitor *mon)
{
	struct pd_tap *tap, *next;

	pd_taps_survey(mon);
	list_for_each_entry_safe(tap, next, &mon->taps, list)
		tap_destroy(tap);
}

static void add_caveats(struct pd_tap *tap, u32 caveats)
{
	struct pd_source *source = &tap->mon->source[tap->source];

	WRITE_ONCE(source->caveats, source->caveats | caveats);
}

/* A caveat stays once it is found, since the counters keep its effects. */
void pd_taps_survey(struct pd_monitor *mon)
{
	struct netdev_phys_item_id asic;
	struct pd_tap *tap;

	list_for_each_entry(tap, &mon->taps, list) {
		if (dev_xdp_prog_count(tap->dev))
			add_caveats(tap, PD_CAVEAT_XDP);
		if (tap->hooked & PD_DIR_IN && pd_dev_has_tc_ingress(tap->dev))
			add_caveats(tap, PD_CAVEAT_TC);
		if (tap->hooked & PD_DIR_IN &&
		    frames_missed(tap->dev) > tap->missed)
			add_caveats(tap, PD_CAVEAT_MISSED);
		if (netif_device_present(tap->dev) &&
		    !dev_get_port_parent_id(tap->dev, &asic, true))
			add_caveats(tap, PD_CAVEAT_OFFLOAD);
	}
}

/* A move to another namespace sends NETDEV_UNREGISTER too, before it moves. */
static int device_event(struct notifier_block *block, unsigned long event,
			void *info)
{
	struct net_device *dev = netdev_notifier_info_to_dev(info);
	struct pd_tap *tap;

	if (event != NETDEV_UNREGISTER)
		return NOTIFY_DONE;
	while ((tap = pd_tap_on(dev))) {
		add_caveats(tap, PD_CAVEAT_GONE);
		tap_destroy(tap);
	}
	return NOTIFY_DONE;
}

static struct notifier_block device_notifier = {
	.notifier_call = device_event,
};

int __init pd_tap_init(void)
{
	pd_hook_init();
	return register_netdevice_notifier(&device_notifier);
}

void pd_tap_uninit(void)
{
	unregister_netdevice_notifier(&device_notifier);
}
