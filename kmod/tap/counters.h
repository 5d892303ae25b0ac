/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kernel's own counters of drops, which show what no tap can see. The
 * readings need RTNL.
 */
#ifndef _PD_COUNTERS_H
#define _PD_COUNTERS_H

#include <linux/netdevice.h>
#include <linux/xarray.h>

#include "core/account/status.h"

#define PD_MAX_COUNTERS 256
#define PD_NET_COUNTERS 64

/* Those that have risen while a monitor was counting. */
struct pd_counters {
	struct mutex lock; /* guards the table; taken under RTNL */
	bool counting;
	u32 len;
	struct pd_kernel_counter table[PD_MAX_COUNTERS];
};

/* What was read last time in one namespace. */
struct pd_readings {
	struct pd_counters *counters;
	struct net *net;
	char prefix[3]; /* for its counters' names */
	u64 last[PD_NET_COUNTERS];
	struct xarray devices; /* by ifindex */
};

/* @source is one in @net. */
void pd_readings_init(struct pd_readings *readings,
		      struct pd_counters *counters, struct net *net,
		      u32 source);
void pd_readings_uninit(struct pd_readings *readings);

/* Without memory, a device's counters are merely left out. */
void pd_readings_add(struct pd_readings *readings, struct net_device *dev);
void pd_readings_del(struct pd_readings *readings, struct net_device *dev);

/* Not from a notifier, which may hold a device's lock. */
void pd_readings_take(struct pd_readings *readings);

void pd_counters_reset(struct pd_counters *counters);

/* False past the last. */
bool pd_counters_get(struct pd_counters *counters, u32 index,
		     struct pd_kernel_counter *counter);

#endif
