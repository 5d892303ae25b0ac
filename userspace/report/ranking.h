/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Flows, or groups of them, each with a range that holds its true count. A
 * ranking can be made from the history or from a list of flows, and two rankings
 * of the same packets narrow each other.
 */
#ifndef _PD_RANKING_H
#define _PD_RANKING_H

#include "report/format.h"
#include "report/history.h"

/* In the order of --by's words. */
enum by {
	BY_FLOW,
	BY_SRC,
	BY_DST,
	BY_HOST,
	BY_NET,
	BY_PORT,
	BY_CAUSE, /* which no ranking is made by */
	BY_INTERFACE,
	NUM_BYS
};

extern const char *const by_names[NUM_BYS];

struct grouping {
	enum by by;
	u32 bits; /* net/N: of IPv4 up to 32, else of IPv6; 0 for the usual */
};

struct rank {
	struct pd_flow key; /* as in core/sketch/group.h */
	struct pd_count count;
	struct pd_loss_facts facts; /* in a ranking of lost packets */
};

/* Set the grouping, and zero the rest. */
struct ranking {
	struct grouping grouping;
	struct rank *ranks; /* in the order of their keys; to be freed */
	size_t len;
	u64 floor; /* the most that a key without a rank can have */
	struct pd_count packets;
};

/* The mask of enum pd_grouping that the history must have for @grouping. */
u32 grouping_needs(const struct grouping *grouping);

/* Returns how many keys @flow counts under. */
u32 grouping_keys(const struct grouping *grouping, const struct pd_flow *flow,
		  struct pd_flow keys[2]);

/* Raw, as an interface may have any name. "" for one that is unknown. */
struct word grouping_format(const struct grouping *grouping,
			    const struct pd_flow *key);

/* @streams is a mask, and their packets are taken together. */
void ranking_of_history(struct ranking *ranking, const struct history *history,
			u32 streams, const struct pd_span *span);

/* @flows, in which one may be many times, are among @packets. */
void ranking_of_flows(struct ranking *ranking, const struct rank *flows,
		      size_t len, const struct pd_count *packets);
void ranking_of_top(struct ranking *ranking, const struct pd_top *top);

/* Frees @other. */
void ranking_narrow(struct ranking *ranking, struct ranking *other);
void count_narrow(struct pd_count *count, const struct pd_count *other);

/* NULL if it has no rank. */
const struct rank *ranking_find(const struct ranking *ranking,
				const struct pd_flow *key);
struct pd_count ranking_count(const struct ranking *ranking,
			      const struct pd_flow *key);

/* Put the heaviest first, after which nothing can be found. */
void ranking_sort(struct ranking *ranking);

#endif
