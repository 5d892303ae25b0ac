/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where a packet is due. Sources tell their own addresses. A packet that is found
 * on two sources adds those that lie behind them, or that NAT gives them.
 */
#ifndef _PD_ROUTE_H
#define _PD_ROUTE_H

#include "peer.h"

#define ROUTE_BUCKETS 32768
#define ROUTE_WAYS 8

/* One source's copy of a packet. */
struct copy {
	const struct digest *digest;
	const struct pd_flow *flow;
	u32 source;
};

struct route {
	struct peer *peers;
	u32 sources;
	u8 host[PD_MAX_SOURCES]; /* mask of the sources in its namespace */
	u8 receiving; /* mask of those that tap what comes in */
	bool two_way; /* all of them tap both directions */

	struct addresses addresses;
	struct pd_flow excluded[MAX_EXCLUDED];
	u32 num_excluded;
	u32 generation; /* counts what the agents have been told of those */

	/* A flow and its reverse, on one source. A bucket has its latest first. */
	struct conversation {
		u32 tag;
		u8 seen_on[2]; /* mask of the sources that each has been on */
		bool shared; /* one of them has been on another source */
		bool foreign; /* a packet came that no other host had sent */
	} conversations[ROUTE_BUCKETS][ROUTE_WAYS];
};

/* Once all peers are ready. Tells them of each other. */
void route_init(struct route *route, struct peer *peers, u32 sources);

/* These two are the same packet. */
void route_learn(struct route *route, const struct copy *a,
		 const struct copy *b);

/* @copy's packet is on the sources @present, and if @certain on no others. */
void route_observe(struct route *route, const struct copy *copy, u32 present,
		   bool certain);

/* Is it addressed to the host that it came in at? */
bool route_has_arrived(const struct route *route, const struct copy *copy);

/* Is its conversation with another of the hosts that an address stands for? */
bool route_is_foreign(struct route *route, const struct copy *copy);

/* The mask of the sources that should have it, for all that @copy says. */
u32 route_due(struct route *route, const struct copy *copy, u32 present);

#endif
