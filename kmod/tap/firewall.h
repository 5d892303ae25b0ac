/* SPDX-License-Identifier: GPL-2.0 */
/* Which rule, or which other part of netfilter, is dropping a packet. */
#ifndef _PD_FIREWALL_H
#define _PD_FIREWALL_H

#include <linux/netfilter.h>

#include "core/account/status.h"

struct nft_chain;
struct nft_expr;
struct nft_pktinfo;
struct nft_regs;
struct xt_table;

struct pd_blame {
	enum pd_kind kind;
	u32 digest; /* tells a rule from its replacement, and policies apart */
	bool generation; /* of the ruleset that the packet met */
	struct pd_rule rule;
};

int pd_firewall_init(void);
void pd_firewall_uninit(void);

/* Whether the calls below are @traced, and all of those that @nftables needs. */
void pd_firewall_follow(bool traced, bool nftables);
bool pd_firewall_is_followed(void);

/* Each is called on entry to a function of netfilter's; see calls.c. */
void pd_firewall_chain(const struct nft_pktinfo *pkt,
		       const struct nft_chain *chain);
void pd_firewall_immediate(const struct nft_expr *expr,
			   const struct nft_pktinfo *pkt);
void pd_firewall_lookup(const struct nft_expr *expr,
			const struct nft_regs *regs,
			const struct nft_pktinfo *pkt);
void pd_firewall_target(const struct nft_expr *expr,
			const struct nft_pktinfo *pkt);
void pd_firewall_reject(const struct nft_expr *expr,
			const struct nft_pktinfo *pkt);
void pd_firewall_other_verdict(void);
void pd_firewall_commit(void);
void pd_firewall_table(const struct xt_table *table, const struct sk_buff *skb,
		       const struct nf_hook_state *state);

/* If netfilter drops @skb next, or with NULL any packet, it is for this. */
void pd_firewall_threat(const struct sk_buff *skb, enum pd_kind kind);

/*
 * As @skb is freed, with preemption off, which keeps the result. NULL if nothing
 * is known. Unless netfilter @owns_up to the drop, only a verdict counts.
 */
const struct pd_blame *pd_firewall_blame(const struct sk_buff *skb,
					 bool owns_up);

#endif
