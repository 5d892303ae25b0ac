// SPDX-License-Identifier: GPL-2.0
#include "address.h"
#include "digest.h"

/* The table is at most half full, so the search ends. */
static u32 find(const struct addresses *table, u8 family, const u8 *bytes)
{
	u32 at = mix64(mix64(pd_hash_word(bytes)) ^ pd_hash_word(bytes + 8));

	for (;; at++) {
		const struct address *slot;

		at %= ARRAY_SIZE(table->slot);
		slot = &table->slot[at];
		if (!slot->family ||
		    (slot->family == family &&
		     !memcmp(slot->bytes, bytes, sizeof(slot->bytes))))
			return at;
	}
}

u8 address_sources(const struct addresses *table, u8 family, const u8 *bytes)
{
	return table->slot[find(table, family, bytes)].sources;
}

bool address_add(struct addresses *table, u8 family, const u8 *bytes,
		 u8 sources)
{
	struct address *slot = &table->slot[find(table, family, bytes)];

	if (!family || !(sources & ~slot->sources) ||
	    (!slot->family && table->count == MAX_ADDRESSES))
		return false;
	table->count += !slot->family;
	memcpy(slot->bytes, bytes, sizeof(slot->bytes));
	slot->family = family;
	slot->sources |= sources;
	return true;
}
