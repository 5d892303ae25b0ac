/* SPDX-License-Identifier: GPL-2.0 */
/* A tap is the hooks on one interface of one source. */
#ifndef _PD_TAP_H
#define _PD_TAP_H

#include <linux/netfilter.h>

#include "monitor.h"

struct pd_tap {
	struct hlist_node by_device; /* RCU; written under RTNL */
	struct net_device *dev; /* no reference: the tap ends before it does */
	struct pd_lane __percpu *lanes;
	bool ethernet;
	bool on_wire; /* outgoing packets are taken where the driver gets them */
	bool promisc;
	u8 source;
	u8 hooked; /* enum pd_direction */

	struct list_head list; /* the monitor's; under RTNL */
	struct pd_monitor *mon;
	struct pd_site *site;
	u64 missed; /* by the interface, before it was tapped */
	struct nf_hook_ops ingress, egress;
	struct rcu_head rcu;
};

/* tap.c. All need RTNL. After detaching, wait for an RCU grace period. */
int pd_taps_check(const struct pd_request *request, struct pd_refusal *why);
int pd_taps_attach(struct pd_monitor *mon, const struct pd_request *request,
		   struct pd_refusal *why);
void pd_taps_detach(struct pd_monitor *mon);
void pd_taps_survey(struct pd_monitor *mon);
int pd_tap_init(void);
void pd_tap_uninit(void);

/* hook.c. The first two need RTNL. */
int pd_hooks_attach(struct pd_tap *tap, u32 directions);
void pd_hooks_detach(struct pd_tap *tap);

/* Any tap on @dev, or NULL. Needs RTNL or the RCU read lock. */
struct pd_tap *pd_tap_on(const struct net_device *dev);
void pd_hook_init(void);

#endif
