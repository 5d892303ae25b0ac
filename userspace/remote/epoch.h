/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An agent's packets of about a second. They are never sorted: a range of keys is
 * put in order only when it is split, so a healthy path costs a few passes.
 */
#ifndef _PD_EPOCH_H
#define _PD_EPOCH_H

#include "flows.h"

struct span {
	u32 from, to;
};

/* Some of an epoch's packets, on their way to the client. */
struct picks {
	struct pick {
		u64 time;
		struct digest *digest;
	} *at;
	size_t count;
};

struct epoch {
	u64 id;
	bool counted;
	u64 blind_from, blind_to; /* or both 0 */

	/* First those that are compared, then the others, then the skipped. */
	struct digests packets;
	u32 compared, others;
	u32 heading[2]; /* the compared that pass the filter, on and back */

	/* The ranges that the client has yet to judge, all @depth bits long. */
	struct span *open;
	size_t num_open;
	u32 depth;
	u32 source;
};

/* Take the packets before @cut, by heading, out of @inbox. */
void epoch_cut(struct epoch *epoch, struct digests *inbox, struct flows *flows,
	       const u64 cut[2]);

/*
 * Sort out what is to be compared, at one packet in @scale, and return its sum.
 * May be called again, to start afresh.
 */
u64 epoch_seal(struct epoch *epoch, struct flows *flows, u32 scale,
	       struct bulk *others, struct picks *sample, struct picks *probes);

/*
 * Read an enum action for each open range. Those to be split by @bits have the
 * counts and sums of all parts but their last put in @out.
 */
void epoch_split(struct epoch *epoch, struct reader *in, u32 bits,
		 struct buffer *out);

/* Pick the ranges to be fetched, and the keys in @carried. The rest is settled. */
void epoch_fetch(struct epoch *epoch, struct flows *flows,
		 const struct prefixes *carried, struct bulk *settled,
		 struct picks *picks);

/* Pick, of the packets that are not compared, those that may be @wanted. */
void epoch_look_up(struct epoch *epoch, const struct prefixes *wanted,
		   struct picks *picks);

/* Let go of all but the packets that a later lookup may want. */
void epoch_release(struct epoch *epoch, struct flows *flows);
void epoch_uninit(struct epoch *epoch, struct flows *flows);

#endif
