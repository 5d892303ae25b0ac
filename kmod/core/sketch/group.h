/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The groups that a flow's packets count in. A group's key is a flow with only
 * some fields set:
 *
 *	an address or a network	family, src, and its length in proto
 *	a port			has_ports and dport
 *	a protocol with none	family IPv4 and proto
 *	an interface		family IPv6, its name in src, and the source in proto
 *
 * What is not IP has the empty key.
 */
#ifndef _PD_GROUP_H
#define _PD_GROUP_H

#include "core/packet/flow.h"

/* Positions are netlink's values. */
enum pd_grouping {
	PD_BY_FLOW,
	PD_BY_SRC,
	PD_BY_DST, /* with has_ports set if it is the source too */
	PD_BY_NET, /* of either end, once if both are in it */
	PD_BY_PORT, /* likewise */

	/*
	 * The longest prefix that two different ends share. A network of any
	 * length has the packets of its ends, less those that this counts twice.
	 */
	PD_BY_SHARED,
	PD_BY_INTERFACE, /* losses only */
	PD_GROUPINGS
};

#define PD_SHORTEST_PREFIX 8

static inline u32 pd_address_bits(u8 family)
{
	return family == PD_FAMILY_IPV6 ? 128 : family ? 32 : 0;
}

static inline u32 pd_network_bits(u8 family)
{
	return family == PD_FAMILY_IPV6 ? 64 : family ? 24 : 0;
}

void pd_group_prefix(struct pd_flow *key, u8 family, const u8 *address,
		     u32 bits);

/* Returns how many keys it has, up to two. Not for PD_BY_INTERFACE. */
u32 pd_group_keys(const struct pd_flow *flow, enum pd_grouping by,
		  struct pd_flow keys[2]);

#endif
