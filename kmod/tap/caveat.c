// SPDX-License-Identifier: GPL-2.0
/* Signs that an interface handles packets where its tap cannot see them. */
#include "caveat.h"
#include "compat/kernel.h"

/*
 * The core's share of rx_dropped is mostly frames of unknown protocols, which the
 * tap has seen. It is read last, so that a race makes the rest smaller.
 */
static s64 read_counters(struct net_device *dev,
			 struct rtnl_link_stats64 *stats)
{
	struct net_device_core_stats __percpu *core;
	s64 missed;
	int cpu;

	dev_get_stats(dev, stats);
	missed = stats->rx_dropped + stats->rx_missed_errors +
		 stats->rx_fifo_errors + stats->rx_over_errors;
	core = READ_ONCE(dev->core_stats);
	if (core) {
		for_each_possible_cpu(cpu)
			missed -= READ_ONCE(per_cpu_ptr(core, cpu)->rx_dropped);
	}
	return missed;
}

void pd_caveats_init(struct pd_tap *tap)
{
	struct rtnl_link_stats64 stats;
	s64 missed = read_counters(tap->dev, &stats);

	/* The better of two, for the same race. */
	tap->rx_missed = max(missed, read_counters(tap->dev, &stats));
	tap->tx_dropped = stats.tx_dropped;
	tap->tx_errors = stats.tx_errors;
}

void pd_caveats_add(struct pd_tap *tap, u32 caveats)
{
	struct pd_source *source;

	if (tap->source == PD_DETOUR)
		return;
	source = &tap->set->engine->source[tap->source];
	WRITE_ONCE(source->caveats, source->caveats | caveats);
}

static bool get_switch_id(struct net_device *dev,
			  struct netdev_phys_item_id *id)
{
	return netif_device_present(dev) &&
	       !netif_get_port_parent_id(dev, id, false);
}

/*
 * Ordinary NICs have a switch id too, but a PCI function for each port. A switch
 * has several ports, or representors, on one device.
 */
static int is_switch_port(struct net_device *dev,
			  struct netdev_nested_priv *unused)
{
	struct netdev_phys_item_id ours, theirs;
	struct net_device *other;

	if (!get_switch_id(dev, &ours))
		return false;
	for_each_netdev(dev_net(dev), other) {
		if (other != dev && other->dev.parent == dev->dev.parent &&
		    get_switch_id(other, &theirs) &&
		    netdev_phys_item_id_same(&ours, &theirs))
			return true;
	}
	return false;
}

void pd_caveats_survey(struct pd_tap *tap)
{
	struct netdev_nested_priv walk = {};
	struct rtnl_link_stats64 stats;
	s64 missed = read_counters(tap->dev, &stats);
	/* Some drivers count a drop twice. Refusals are among the verdicts. */
	s64 dropped = max_t(s64, stats.tx_dropped - tap->tx_dropped,
			    stats.tx_errors - tap->tx_errors) -
		      atomic_long_read(&tap->refused);

	if (dev_xdp_prog_count(tap->dev))
		pd_caveats_add(tap, PD_CAVEAT_XDP);
	if (tap->directions & PD_DIR_IN &&
	    (missed > tap->rx_missed || READ_ONCE(tap->backlog_overflowed)))
		pd_caveats_add(tap, PD_CAVEAT_MISSED);
	/* A tunnel counts its outer packets' drops, which a whole machine sees. */
	if (pd_tap_has(tap, PD_TAP_XMIT) && dropped > 0 &&
	    !(tap->transforms && pd_tap_has(tap, PD_TAP_TUNNEL)))
		pd_caveats_add(tap, PD_CAVEAT_UNSENT);
	/* That looks at every device, and there may be thousands of taps. */
	if (tap->surveyed)
		return;
	tap->surveyed = true;
	if (is_switch_port(tap->dev, &walk) ||
	    netdev_walk_all_lower_dev(tap->dev, is_switch_port, &walk))
		pd_caveats_add(tap, PD_CAVEAT_OFFLOAD);
}
