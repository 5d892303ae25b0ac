// SPDX-License-Identifier: GPL-2.0
/* pktdiff: which packets were on one link but not on another. */
#include <linux/module.h>

#include "engine/queue_alloc.h"
#include "monitor/orphans.h"
#include "monitor/params.h"
#include "netlink/family.h"
#include "netlink/loss.h"
#include "proc/proc.h"
#include "tap/attach.h"
#include "version.h"

static const struct pd_monitor_ops monitor_ops = {
	.add = pd_procfs_add,
	.del = pd_procfs_del,
	.notify = pd_netlink_notify,
};

static int __init pd_init(void)
{
	int err;

	pd_monitor_set_ops(&monitor_ops);
	err = pd_hotplug_init();
	if (err)
		return err;
	err = pd_taps_init();
	if (err)
		goto err_hotplug;
	err = pd_procfs_init();
	if (err)
		goto err_tap;
	err = pd_orphans_init();
	if (err)
		goto err_procfs;
	err = pd_netlink_init();
	if (err)
		goto err_orphans;
	err = pd_params_apply();
	if (err)
		goto err_netlink;
	return 0;

err_netlink:
	pd_netlink_uninit();
err_orphans:
	pd_orphans_uninit();
err_procfs:
	pd_procfs_uninit();
err_tap:
	pd_taps_uninit();
err_hotplug:
	pd_hotplug_uninit();
	return err;
}

static void __exit pd_exit(void)
{
	pd_netlink_uninit();
	pd_orphans_uninit();
	pd_procfs_uninit();
	pd_taps_uninit();
	pd_hotplug_uninit();
}

module_init(pd_init);
module_exit(pd_exit);

MODULE_DESCRIPTION(
	"Finds the packets that were on one link but not on another");
MODULE_LICENSE("GPL");
MODULE_VERSION(PKTDIFF_VERSION);
