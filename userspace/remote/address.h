/* SPDX-License-Identifier: GPL-2.0 */
/* Which sources each address belongs to, or lies behind. */
#ifndef _PD_ADDRESS_H
#define _PD_ADDRESS_H

#include <linux/bitops.h>

#include "wire.h"

struct address {
	u8 bytes[16];
	u8 family; /* 0 in a free slot */
	u8 sources; /* mask */
};

struct addresses {
	u32 count;
	struct address slot[2 * MAX_ADDRESSES];
};

/* The mask of its sources, or 0. */
u8 address_sources(const struct addresses *table, u8 family, const u8 *bytes);

/* Returns false if that adds nothing, or there is no room. */
bool address_add(struct addresses *table, u8 family, const u8 *bytes,
		 u8 sources);

#define for_each_address(address, table)                                     \
	for (const struct address *address = (table)->slot;                  \
	     address < (table)->slot + ARRAY_SIZE((table)->slot); address++) \
		if (address->family)

/*
 * Those of an address's @sources that lie away from @source. A host's own address
 * has all of its sources, which are @host, and one behind it has only one.
 */
static inline u32 address_away(u32 sources, u32 source, u32 host)
{
	return sources & ~((sources & host) == host ? host : BIT(source));
}

static inline bool is_multicast(u8 family, const u8 *bytes)
{
	return bytes[0] >= (family == PD_FAMILY_IPV4 ? 224 : 0xff);
}

#endif
