/* SPDX-License-Identifier: GPL-2.0 */
/* Where kernels differ. Kbuild finds the PD_HAVE_ names in their headers. */
#ifndef _PD_COMPAT_KERNEL_H
#define _PD_COMPAT_KERNEL_H

#include <linux/if_arp.h>
#include <linux/netdevice.h>
#include <linux/ptrace.h>
#include <net/dropreason.h>
#include <net/sch_generic.h>

#ifndef PD_HAVE_netif_get_port_parent_id
#define netif_get_port_parent_id dev_get_port_parent_id
#endif

#ifdef PD_HAVE_netdev_lock_ops
#include <net/netdev_lock.h>
#else
#define netdev_lock_ops(dev) ((void)(dev))
#define netdev_unlock_ops(dev) ((void)(dev))
#endif

#ifndef PD_HAVE_system_dfl_wq
#define system_dfl_wq system_unbound_wq
#endif

/* The flags for fixed IPv4 IDs in a tunnel's headers. Outer IDs once had none. */
#ifdef PD_HAVE_SKB_GSO_TCP_FIXEDID_INNER
#define PD_GSO_FIXED_OUTER SKB_GSO_TCP_FIXEDID
#define PD_GSO_FIXED_INNER SKB_GSO_TCP_FIXEDID_INNER
#else
#define PD_GSO_FIXED_OUTER 0
#define PD_GSO_FIXED_INNER SKB_GSO_TCP_FIXEDID
#endif

/* Whichever of two functions has the arguments of the tracepoint @name. */
#define PD_FITTING_PROBE(name, older, newer)                          \
	__builtin_choose_expr(                                        \
		__same_type(&register_trace_##name,                   \
			    (int (*)(typeof(&(older)), void *))NULL), \
		older, newer)

/* An ingress or clsact qdisc, now or earlier, or a tcx program. */
static inline bool pd_dev_has_tc_ingress(const struct net_device *dev)
{
#ifdef CONFIG_NET_XGRESS
	if (rcu_access_pointer(dev->tcx_ingress))
		return true;
#endif
	return rcu_access_pointer(dev->ingress_queue);
}

/* What a CPU's backlog has dropped: once a plain integer, then an atomic one. */
static inline u32 pd_softnet_dropped(const struct softnet_data *data)
{
#ifdef PD_HAVE_numa_drop_read
	return numa_drop_read(&data->drop_counters);
#else
	return READ_ONCE(*(const u32 *)&data->dropped);
#endif
}

/* Fragments in device memory cannot be read. */
static inline bool pd_skb_frags_readable(const struct sk_buff *skb)
{
#ifdef SO_DEVMEM_DMABUF
	return skb_frags_readable(skb);
#else
	return true;
#endif
}

/* The way from @dev down to a port. Under RCU, which keeps its devices. */
static inline int pd_forward_path(const struct net_device *dev, const u8 *peer,
				  struct net_device_path_stack *stack)
{
	int err;
#ifdef PD_HAVE_forward_path_ctx
	struct net_device_path_ctx ctx = { .dev = dev };

#ifdef PD_HAVE_forward_path_ether_type
	ctx.ether_type =
		htons(dev->type == ARPHRD_TUNNEL6 ? ETH_P_IPV6 : ETH_P_IP);
#endif
	memcpy(ctx.daddr, peer, ETH_ALEN);
	err = dev_fill_forward_path(&ctx, stack);
#else
	err = dev_fill_forward_path(dev, peer, stack);
#endif
#ifdef PD_HAVE_dev_fill_forward_path_release
	if (!err)
		dev_fill_forward_path_release(stack);
#endif
	return err;
}

static inline bool pd_is_qdisc_reason(u32 reason)
{
#ifdef PD_HAVE_tcf_get_qdisc_drop_reason
	return reason > QDISC_DROP_GENERIC && reason < QDISC_DROP_MAX;
#else
	return false;
#endif
}

/*
 * Where qdiscs have reasons of their own, kfree_skb is told only QDISC_DROP. What
 * the qdisc_drop tracepoint was told just before is still in the skb.
 */
static inline u32 pd_drop_reason(const struct sk_buff *skb, u32 reason)
{
#ifdef PD_HAVE_tcf_get_qdisc_drop_reason
	if (reason == SKB_DROP_REASON_QDISC_DROP) {
		u32 own = tcf_get_qdisc_drop_reason(skb);

		if (pd_is_qdisc_reason(own))
			return own;
	}
#endif
	return reason;
}

/* The name of a subsystem's drop reason, or NULL. Under RCU. */
static inline const char *pd_subsystem_reason(u32 reason)
{
#ifdef PD_HAVE_drop_reasons_by_subsys
	u32 subsystem = reason >> SKB_DROP_REASON_SUBSYS_SHIFT;
	u32 index = reason & ~SKB_DROP_REASON_SUBSYS_MASK;
	const struct drop_reason_list *list = NULL;

	if (subsystem < SKB_DROP_REASON_SUBSYS_NUM)
		list = rcu_dereference(drop_reasons_by_subsys[subsystem]);
	if (list && index < list->n_reasons)
		return list->reasons[index];
#endif
#ifdef PD_HAVE_tcf_get_qdisc_drop_reason
	/* Qdiscs register no list. These are the names that the core once had. */
	switch (reason) {
#define PD_REASON(name)         \
	case QDISC_DROP_##name: \
		return "QDISC_" #name;
		DEFINE_QDISC_DROP_REASON(PD_REASON, PD_REASON)
#undef PD_REASON
	}
#endif
	return NULL;
}

static inline void *pd_kprobe_argument(struct pt_regs *regs, unsigned int n)
{
#ifdef CONFIG_HAVE_FUNCTION_ARG_ACCESS_API
	return (void *)regs_get_kernel_argument(regs, n);
#else
	return NULL;
#endif
}

#endif
