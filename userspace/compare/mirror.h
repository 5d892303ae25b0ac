/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A mirror port, or a capture on "any", shows one packet several times. This
 * tells such copies from packets that were sent again.
 */
#ifndef _PD_MIRROR_H
#define _PD_MIRROR_H

#include "capture/chunk.h"

#define MIRROR_KEYS 3 /* the most that one packet is remembered by */

enum mirror_copy {
	MIRROR_FIRST,
	MIRROR_IDENTICAL, /* in every byte, and a moment later */
	MIRROR_DISTINCT, /* at another point of its way through a host */
	MIRROR_TRANSLATED, /* the same, and after that host's NAT */
};

struct mirror {
	u8 identical; /* mask of the sources whose identical copies are sought */
	u8 slow; /* and of those where they may lie twice as far apart */

	struct pd_table *table;
	struct original *ring;
	u32 size, next;
};

static inline u64 hash_address(const u8 *address)
{
	return hash_mix(pd_hash_word(address), pd_hash_word(address + 8));
}

/* It remembers @size keys. */
void mirror_init(struct mirror *mirror, u32 size);
void mirror_uninit(struct mirror *mirror);

/* @rec is of @item. *@tag is kept with a first copy, and set for the others. */
enum mirror_copy mirror_see(struct mirror *mirror, const struct item *item,
			    const struct pd_record *rec, u32 *tag);

#endif
