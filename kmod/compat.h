/* SPDX-License-Identifier: GPL-2.0 */
/* Where kernels differ. Both carry backports, so this tests no version. */
#ifndef _PD_COMPAT_H
#define _PD_COMPAT_H

#include <linux/netdevice.h>
#include <linux/rtnetlink.h>

#ifdef CONFIG_NET_XGRESS
#include <net/tcx.h>
#endif

/* Needs RTNL. */
static inline bool pd_dev_has_tc_ingress(const struct net_device *dev)
{
#if defined(CONFIG_NET_XGRESS)
	struct bpf_mprog_entry *entry = rtnl_dereference(dev->tcx_ingress);

	return entry && (rcu_access_pointer(tcx_entry(entry)->miniq) ||
			 bpf_mprog_total(entry));
#elif defined(CONFIG_NET_CLS_ACT)
	return rcu_access_pointer(dev->miniq_ingress);
#else
	return false;
#endif
}

#endif
