// SPDX-License-Identifier: GPL-2.0
#include <linux/log2.h>
#include <stdlib.h>

#include "tree.h"
#include "util/error.h"

/* A split in four costs what two packets do, and saves at most three parts. */
#define SPLIT_BITS 2
#define FEW 4

/* Some depth has ranges of this many to twice as many packets. */
#define SMALL 12

struct spread {
	u32 least, most;
	bool differs;
};

void tree_uninit(struct tree *tree)
{
	free(tree->open);
	free(tree->parents);
	free(tree->actions.data);
	*tree = (struct tree){};
}

void tree_start(struct tree *tree, u32 sources, const struct total *totals)
{
	tree_uninit(tree);
	tree->sources = sources;
	tree->open = xcalloc(sources, sizeof(*totals));
	tree->num_open = 1;
	memcpy(tree->open, totals, sources * sizeof(*totals));
	for (u32 s = 0; s < sources; s++)
		tree->packets = max(tree->packets, totals[s].count);
}

static struct spread spread_of(const struct tree *tree,
			       const struct total *totals)
{
	struct spread spread = { U32_MAX };

	for (u32 s = 0; s < tree->sources; s++) {
		spread.least = min(spread.least, totals[s].count);
		spread.most = max(spread.most, totals[s].count);
		spread.differs |= !!((totals[s].sum ^ totals->sum) & SUM_MASK);
	}
	spread.differs |= spread.least != spread.most;
	return spread;
}

/* Levels at which every range would differ are not worth a round trip each. */
static u32 choose_bits(const struct tree *tree, u64 expected)
{
	int small = tree->packets < SMALL ? 0 : ilog2(tree->packets / SMALL);
	int bits = min(ilog2(expected | 1), small) - (int)tree->depth;

	bits = min(bits, MAX_SPLIT_BITS);
	bits -= (small - (int)tree->depth - bits) & 1;
	if (bits >= SPLIT_BITS)
		return bits;
	return small > (int)tree->depth && (small - tree->depth) & 1 ?
		       SPLIT_BITS + 1 :
		       SPLIT_BITS;
}

/* Copies of one packet have one key, and no split will part them. */
static bool is_stuck(const struct tree *tree, size_t range, u32 count)
{
	const struct total *parent;

	if (!tree->num_parents)
		return false;
	parent = &tree->parents[(range >> tree->bits) * tree->sources];
	return count > SMALL &&
	       count >= spread_of(tree, parent).most - count / 16;
}

static enum action judge(const struct tree *tree, size_t range, bool all)
{
	struct spread spread =
		spread_of(tree, &tree->open[range * tree->sources]);

	if (!spread.differs)
		return ACTION_SETTLE;
	if (all || spread.most <= FEW ||
	    spread.most - spread.least >= spread.most / 3 ||
	    is_stuck(tree, range, spread.most))
		return ACTION_FETCH;
	return ACTION_SPLIT;
}

/* Returns how many of the open ranges differ. */
static u64 survey(struct tree *tree)
{
	u64 differing = 0;

	assert(tree->depth <= MAX_DEPTH);
	tree->differences = tree->fetched_differences;
	for (size_t r = 0; r < tree->num_open; r++) {
		struct spread spread =
			spread_of(tree, &tree->open[r * tree->sources]);

		differing += spread.differs;
		tree->differences +=
			max_t(u32, spread.most - spread.least, spread.differs);
	}
	return differing;
}

u32 tree_judge(struct tree *tree, u64 expected)
{
	const size_t size = tree->sources * sizeof(*tree->open);
	u64 differing = survey(tree);
	u32 bits = choose_bits(tree, max(expected, tree->differences));
	bool dense = (u64)tree->packets >> tree->depth < 2ULL * SMALL &&
		     differing * 10 > 9ULL << tree->depth && tree->depth;
	bool all = dense || tree->depth + bits > MAX_DEPTH ||
		   differing << bits > MAX_RANGES;
	size_t kept = 0;
	u8 *byte = NULL;

	tree->actions.len = 0;
	for (size_t r = 0; r < tree->num_open; r++) {
		const struct total *totals = &tree->open[r * tree->sources];
		struct spread spread = spread_of(tree, totals);
		enum action action = judge(tree, r, all);

		if (!(r * ACTION_BITS % 8)) {
			byte = buffer_grow(&tree->actions, 1);
			*byte = 0;
		}
		*byte |= action << r * ACTION_BITS % 8;
		if (action == ACTION_SPLIT)
			memmove(&tree->open[kept++ * tree->sources], totals,
				size);
		if (action != ACTION_FETCH)
			continue;
		tree->fetched++;
		tree->fetched_differences +=
			max(spread.most - spread.least, 1U);
	}
	free(tree->parents);
	tree->parents = tree->open;
	tree->num_parents = kept;
	tree->num_open = kept << bits;
	tree->open = xcalloc(tree->num_open, size);
	tree->bits = bits;
	tree->depth += bits;
	return kept ? bits : 0;
}

/* The last part of each range is what the others leave of it. */
void tree_take(struct tree *tree, u32 source, struct reader *in)
{
	struct total *part = &tree->open[source];

	for (size_t r = 0; r < tree->num_parents; r++) {
		struct total rest = tree->parents[r * tree->sources + source];

		for (u32 i = 1; i < BIT(tree->bits); i++) {
			part->count = get_number(in, rest.count);
			part->sum = part->count ? get_fixed(in, SUM_BYTES) : 0;
			rest.count -= part->count;
			rest.sum -= part->sum;
			part += tree->sources;
		}
		*part = rest;
		part += tree->sources;
	}
}
