/* SPDX-License-Identifier: GPL-2.0 */
/* What nf_tables does not publish, or publishes in more than one form. */
#ifndef _PD_COMPAT_NFTABLES_H
#define _PD_COMPAT_NFTABLES_H

#include <net/netfilter/nf_tables_core.h>

/* The data of a lookup expression. Its size shows whether this still holds. */
struct pd_nft_lookup {
	const struct nft_set *set;
	u8 sreg;
	u8 rest[3];
	struct nft_set_binding binding;
};

static inline const struct pd_nft_lookup *
pd_nft_lookup_of(const struct nft_expr *expr)
{
	if (expr->ops->size != NFT_EXPR_SIZE(sizeof(struct pd_nft_lookup)))
		return NULL;
	return nft_expr_priv(expr);
}

static inline const struct nft_set_ext *
pd_nft_set_find(const struct net *net, const struct nft_set *set,
		const u32 *key)
{
#ifdef PD_HAVE_nft_lookup_by_pointer
	const struct nft_set_ext *ext;

	return set->ops->lookup(net, set, key, &ext) ? ext : NULL;
#else
	return set->ops->lookup(net, set, key);
#endif
}

#endif
