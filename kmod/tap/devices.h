/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The machine's network devices, as the packet path may know them. A dropped skb's
 * dev shares a union and may be no pointer at all, so it is looked up here before
 * it is followed. A name outlasts its device, for the verdicts that are to come.
 */
#ifndef _PD_DEVICES_H
#define _PD_DEVICES_H

#include <linux/netdevice.h>

#include "core/account/loss_log.h"

/* These need RTNL. Without memory, a device's drops merely have no cause. */
void pd_devices_add(const struct net_device *dev);
void pd_devices_rename(const struct net_device *dev);
void pd_devices_del(const struct net_device *dev);

/* After the last device has been deleted. */
void pd_devices_uninit(void);

/* Under RCU, which then keeps @dev. */
bool pd_device_exists(const struct net_device *dev);

/* @net is only compared. Leaves @name if there is no such device. */
void pd_device_name(const struct net *net, u32 ifindex,
		    char name[PD_IFNAME_SIZE]);

/*
 * Since when some qdisc has held packets whenever this looked, or U64_MAX. One
 * that has drained since @settled still counts, as the workers have yet to see what
 * left it. @net is only compared, and NULL stands for all.
 */
u64 pd_devices_queued_since(const struct net *net, u64 now, u64 settled);

#endif
