/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The places at which a monitor has seen packets dropped: a rule, or a kernel
 * function and an interface. A record has room for no more than a site's number.
 */
#ifndef _PD_SITE_H
#define _PD_SITE_H

#include "core/account/loss_log.h"
#include "firewall.h"

struct nfnl_info;

struct pd_site {
	unsigned long key; /* 0 in a free slot */
	bool ready; /* the rest is filled in, and only @several changes */
	bool several; /* a rule has dropped packets of other interfaces too */
	u8 source; /* one in its namespace */
	u32 ifindex;
	struct pd_cause cause;
	u32 replacements; /* see pd_site_is_replaced() */
	const struct net *net; /* only compared */
	char interface[IFNAMSIZ];
	char qdisc[IFNAMSIZ];
	struct pd_flow flow; /* of its first packet */
	struct pd_rule rule;
};

struct pd_sites {
	struct pd_site slot[PD_SITES];
};

/* What is known of one drop. */
struct pd_site_facts {
	struct pd_cause cause;
	const struct net *net;
	const struct net_device *dev; /* or NULL */
	const struct pd_flow *flow;
	const struct pd_blame *blame; /* or NULL */
	u8 source;
};

/* From any context, under RCU. Returns 0 if there is no room. */
u16 pd_site_number(struct pd_sites *sites, const struct pd_site_facts *facts);

/* NULL if there is no such site. */
const struct pd_site *pd_site_of(const struct pd_sites *sites, u16 number);

/* A rule is about to be added, perhaps in place of one whose handle it takes. */
void pd_sites_new_rule(const struct nfnl_info *info,
		       const struct nlattr *const attrs[]);
void pd_sites_commit(const struct net *net);

/* nf_tables has gone, so every handle may go to another rule. */
void pd_sites_forget(void);

/* Might the site's handle have gone to another rule since its first drop? */
bool pd_site_is_replaced(const struct pd_site *site);

#endif
