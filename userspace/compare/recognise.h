/* SPDX-License-Identifier: GPL-2.0 */
/*
 * --match auto for captures: chooses the excerpts that findings come from. The
 * first are the starts of the captures. Later ones are taken from the comparison
 * itself, where a flow's first packet or many packets find no partner.
 */
#ifndef _PD_RECOGNISE_H
#define _PD_RECOGNISE_H

#include "capture/capture.h"
#include "findings.h"

#define RECOGNISE_FLOW_BITS (1U << 19)

struct recogniser {
	/* Set by the caller. */
	struct captures *captures;
	u32 wanted; /* enum finding: what no option has decided */

	struct findings found;
	u8 strangers; /* mask of the sources whose start is unlike A's */

	/* For later excerpts. These count the packets of all sources. */
	struct excerpt *excerpts; /* by source, while they are being taken */
	u32 lonely, since; /* so many have found no partner since then */
	u32 due, pause;
	u32 covered; /* by the excerpts of the starts */
	u32 flow_looks; /* those that a flow has caused */

	/* By hash, the flows that have had a partner, or have been looked at. */
	unsigned long flows[RECOGNISE_FLOW_BITS / BITS_PER_LONG];
};

/* @rules give the key and the depth. No chunk is digested or used up. */
void recognise_starts(struct recogniser *recogniser,
		      const struct pd_rules *rules);

/*
 * Look further into recorded captures for what A and the @sources have in
 * common. Returns true if that found anything new.
 */
bool recognise_further(struct recogniser *recogniser,
		       const struct pd_rules *rules, u8 sources);

static inline void recognise_flow(struct recogniser *recogniser, u32 flow_hash)
{
	u32 bit = flow_hash % RECOGNISE_FLOW_BITS;

	recogniser->flows[bit / BITS_PER_LONG] |= 1UL << bit % BITS_PER_LONG;
}

/* Packet @number, of that flow, has no partner. Is it time to recognise_begin()? */
bool recognise_is_due(struct recogniser *recogniser, u32 number, u32 flow_hash);
void recognise_begin(struct recogniser *recogniser,
		     const struct pd_rules *rules);

/* Returns false once there are enough packets for recognise_end(). */
bool recognise_add(struct recogniser *recogniser, const struct item *item);

/* Returns true if something new was found. */
bool recognise_end(struct recogniser *recogniser);

#endif
