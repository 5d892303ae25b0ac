/* SPDX-License-Identifier: GPL-2.0 */
/* What excerpts of two sources show of the path between them. */
#ifndef _PD_FINDINGS_H
#define _PD_FINDINGS_H

#include "excerpt.h"

/* In the order of the report's names for them. */
enum finding {
	FOUND_NAT = BIT(0),
	FOUND_TUNNEL = BIT(1),
	FOUND_MIRROR = BIT(2),
	FOUND_SEQ = BIT(3),
	FOUND_IPID = BIT(4),
	FOUND_STAMP = BIT(5), /* TCP's timestamps differ; only clocks care */
};

struct findings {
	u32 what; /* enum finding */
	u8 mirrors; /* mask of sources */
	u8 identical; /* those of them whose copies do not differ at all */
	bool repeats; /* under NAT: several flows have packets that are equal */
	u64 delay; /* of rewritten packets, as the matcher will see it */
	u32 num_aliases;
	struct pd_alias aliases[PD_MAX_ALIASES];
};

/*
 * Add to @found what A's excerpt and @source's show. Returns how many packets
 * each of them has exactly once, rewritten or not.
 */
u32 findings_add(struct findings *found, const struct excerpt *a,
		 const struct excerpt *other, u32 source);

#endif
