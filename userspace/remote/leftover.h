/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The keys of fetched packets, and whether each source has as many of them. One
 * that a source lacks is looked up among the packets that it does not compare,
 * for some epochs, since NAT may have made it look like a third party's.
 */
#ifndef _PD_LEFTOVER_H
#define _PD_LEFTOVER_H

#include "route.h"

struct leftover {
	u64 key; /* its digests', but for the low half */
	u64 balance; /* 0 if all sources have the same packets */
	u64 latest;
	struct digest digest; /* of one copy, a sender's if there is one */
	struct pd_flow flow;
	u8 source;
	u8 present, due; /* masks of sources */
	bool probe; /* not a difference, but a packet that is not compared */
};

struct leftovers {
	struct leftover *at;
	size_t count;
	u32 sources;
	u32 *index, mask; /* places in @at, plus one */

	/* By identity; made by leftovers_explain(). */
	struct wanted {
		u64 identity;
		struct leftover *entry;
	} *wanted;
	size_t num_wanted;
};

/* With room for @more keys than @kept has, of which it starts as a copy. */
void leftovers_init(struct leftovers *set, const struct leftovers *kept,
		    u32 sources, size_t more);
void leftovers_uninit(struct leftovers *set);

bool leftovers_have(const struct leftovers *set, u64 key);

/* The entries for @keys. Making one needs the room. */
void leftovers_find_all(struct leftovers *set, const u64 *keys, size_t count,
			struct leftover **entries);
void leftovers_add(struct leftovers *set, struct leftover *entry,
		   const struct copy *copy);
void leftovers_add_probe(struct leftovers *set, const struct copy *copy);

/* What to look up on @source. */
void leftovers_wanted(const struct leftovers *set, u32 source,
		      struct prefixes *wanted);

/*
 * The entry whose packet @found is, or NULL. With @alone, no other packet that
 * was found has its bytes.
 */
struct leftover *leftovers_explain(struct leftovers *set,
				   const struct copy *found, bool alone);

/* Keep only the differences from @since on. */
void leftovers_keep(struct leftovers *set, u64 since);

/*
 * The keys that must be fetched from the next epoch too. With identical packets,
 * one that comes in over the epoch's start would else cancel one that goes out over
 * its end, and leave the first unpaired.
 */
void leftovers_carried(const struct leftovers *set, struct prefixes *carried);

#endif
