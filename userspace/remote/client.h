/* SPDX-License-Identifier: GPL-2.0 */
/* What a session and its rounds share. */
#ifndef _PD_CLIENT_H
#define _PD_CLIENT_H

#include "leftover.h"
#include "sample.h"
#include "tree.h"

/* The furthest that a source's cut is moved from A's. */
#define MAX_LAG (NSEC_PER_SEC * 3 / 4)

/* One source's share of a round. Its times are on the client's clock. */
struct part {
	s64 offset; /* of its clock */
	u64 cut[2]; /* by heading */
	struct digests lists[NUM_LISTS];
	struct leftover **entries; /* of each packet in LIST_FETCHED */
	u64 heading[2];
	struct bulk others, settled;
	u64 skipped;
	u64 count[PD_NUM_COUNTERS]; /* its tap's */
	struct timing timing;
};

/* One epoch's reconciliation. */
struct round {
	u64 id;
	u64 from, to; /* on A */
	bool counted;
	u32 level; /* of shedding */
	u32 attempts;
	u32 generation; /* the route's, when it was sealed */
	bool abandoned; /* nothing can be said of its packets */

	enum message asked;
	u32 waiting; /* mask of the sources that have yet to answer */
	u64 since; /* when they were asked */
	u64 progress; /* when it last had a message */
	bool searched; /* the tree has only ranges to fetch */
	bool doubtful; /* a lookup may have missed a partner */
	bool translated; /* NAT had been found when it fetched */
	bool done;

	struct total totals[PD_MAX_SOURCES];
	struct tree tree;
	struct leftovers leftovers;
	struct part parts[PD_MAX_SOURCES];
};

struct client {
	struct comparison comparison;
	u32 sources;
	struct peer peers[PD_MAX_SOURCES];
	struct route route;
	struct sample sample;
	u64 now;

	/* What one round leaves to the next. */
	struct leftovers leftovers;
	u64 others_time; /* of its peers' others */
	u64 expected; /* ranges to fetch */
	u32 level;
	bool patient; /* no --max-delay was given, so it follows the delays */
	u64 uncertainty; /* of the sample's delays, at worst */
	u64 abandoned_ns;
	bool needs_decap; /* one source has a tunnel, and another what is in it */
};

#endif
