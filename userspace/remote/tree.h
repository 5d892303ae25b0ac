/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The search for the ranges of keys in which an epoch's sources differ. All open
 * ranges have one depth. Those whose counts and sums agree are settled, and the
 * rest are split, or fetched if that is cheaper.
 */
#ifndef _PD_TREE_H
#define _PD_TREE_H

#include "core/packet/record.h"
#include "wire.h"

struct total {
	u64 sum;
	u32 count;
};

struct tree {
	u32 sources;
	u32 depth;
	u32 packets; /* on the source that has most */

	/* Ranges by sources, and the same for those that are being split. */
	struct total *open, *parents;
	size_t num_open, num_parents;
	u32 bits; /* that they are being split by */

	struct buffer actions; /* for the open ranges, as they are sent */
	u64 fetched; /* ranges */
	u64 differences; /* there are at least this many packets */
	u64 fetched_differences;
};

/* With the totals of the whole epoch. @tree is zeroed, or has been used. */
void tree_start(struct tree *tree, u32 sources, const struct total *totals);
void tree_uninit(struct tree *tree);

/*
 * Fill @actions, and return the bits to split by, or 0 if the search is over.
 * @expected is about how many ranges will have been fetched in the end.
 */
u32 tree_judge(struct tree *tree, u64 expected);

/* Read the answer of @source to a split. */
void tree_take(struct tree *tree, u32 source, struct reader *in);

#endif
