// SPDX-License-Identifier: GPL-2.0
/* Signs that an interface handles packets where its tap cannot see them. */
#include "caveat.h"
#include "compat/kernel.h"

#define FEW_INTERFACES 64

struct reading {
	struct rtnl_link_stats64 stats;
	s64 missed;
	u64 core_tx_dropped;
};

/*
 * The core's share of rx_dropped is mostly frames of unknown protocols, which the
 * tap has seen. It is read last, so that a race makes the rest smaller.
 */
static void read_counters(struct net_device *dev, struct reading *now)
{
	const struct rtnl_link_stats64 *stats = dev_get_stats(dev, &now->stats);
	struct net_device_core_stats __percpu *core =
		READ_ONCE(dev->core_stats);
	int cpu;

	now->missed = stats->rx_dropped + stats->rx_missed_errors +
		      stats->rx_fifo_errors + stats->rx_over_errors;
	now->core_tx_dropped = 0;
	if (!core)
		return;
	for_each_possible_cpu(cpu) {
		now->missed -= READ_ONCE(per_cpu_ptr(core, cpu)->rx_dropped);
		now->core_tx_dropped +=
			READ_ONCE(per_cpu_ptr(core, cpu)->tx_dropped);
	}
}

void pd_caveats_init(struct pd_tap *tap)
{
	struct reading now;

	/* The better of two, for the same race. */
	read_counters(tap->dev, &now);
	tap->rx_missed = now.missed;
	read_counters(tap->dev, &now);
	tap->rx_missed = max_t(s64, tap->rx_missed, now.missed);
	tap->tx_dropped = now.stats.tx_dropped;
	tap->tx_errors = now.stats.tx_errors;
	tap->core_tx_dropped = now.core_tx_dropped;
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
	struct reading now;
	s64 dropped;

	/*
	 * Some drivers count a drop twice. Refusals are among the verdicts, and
	 * so is what the core has dropped before the driver.
	 */
	read_counters(tap->dev, &now);
	dropped = max_t(s64, now.stats.tx_dropped - tap->tx_dropped,
			now.stats.tx_errors - tap->tx_errors) -
		  max_t(s64, atomic_long_read(&tap->refused),
			now.core_tx_dropped - tap->core_tx_dropped);
	if (dev_xdp_prog_count(tap->dev))
		pd_caveats_add(tap, PD_CAVEAT_XDP);
	if (tap->directions & PD_DIR_IN &&
	    (now.missed > tap->rx_missed || READ_ONCE(tap->backlog_overflowed)))
		pd_caveats_add(tap, PD_CAVEAT_MISSED);
	/* A tunnel counts its outer packets' drops, which a whole machine sees. */
	if (pd_tap_has(tap, PD_TAP_XMIT) && dropped > 0 &&
	    !(tap->transforms && pd_tap_has(tap, PD_TAP_TUNNEL)))
		pd_caveats_add(tap, PD_CAVEAT_UNSENT);
	/* That looks at every device, and there may be thousands of taps. */
	if (tap->surveyed && tap->set->interfaces > FEW_INTERFACES)
		return;
	tap->surveyed = true;
	if (is_switch_port(tap->dev, &walk) ||
	    netdev_walk_all_lower_dev(tap->dev, is_switch_port, &walk))
		pd_caveats_add(tap, PD_CAVEAT_OFFLOAD);
}
