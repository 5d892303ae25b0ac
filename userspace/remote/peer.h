/* SPDX-License-Identifier: GPL-2.0 */
/* The client's view of one agent. */
#ifndef _PD_PEER_H
#define _PD_PEER_H

#include "channel.h"
#include "clock.h"
#include "comparison.h"
#include "digest.h"
#include "drops.h"

struct peer {
	struct channel channel;
	const char *where; /* its host's name, or NULL if it runs here */
	char *gone; /* why nothing more will come, or NULL */

	/* What it has said of itself. */
	bool ready;
	u64 host;
	u8 directions;
	enum backend backend;
	char fallback[200];
	struct pd_flow connection;
	struct addresses *addresses;

	struct peer_clock clock;
	u64 pinged; /* when the ping that is out was sent, or 0 */
	u32 pongs, steps;
	u64 heard;
	size_t unread; /* the start of a message, when it was last listened to */
	s64 lag[2]; /* of its copies behind A's, by heading */

	struct slots slots;
	bool had_others; /* in the epoch that it released last */
	struct bulk others; /* of that epoch, which have yet to be counted */
	u64 heading[2]; /* packets compared */
	u64 rate;
	u64 blind_ns;
	struct drop_list drops;

	/* The losing flows, by their place in the loss log, that it is counting. */
	u16 *counting;
	size_t num_counting;
	bool finished;

	/* Then: its heaviest flows, and the packets of all. */
	struct rank *flows;
	size_t num_flows;
	u64 packets;
};

/* Send the MSG_HELLO, for @source. */
void peer_init(struct peer *peer, const struct comparison *comparison,
	       const char *where, const char *source, enum backend backend);
void peer_uninit(struct peer *peer);

/* Returns false if its digests are not ours. */
bool peer_take_hello(struct peer *peer, const struct pd_rules *rules,
		     struct reader *in);

void peer_take_finish(struct peer *peer, struct reader *in);

static inline const struct pd_flow *peer_flow(const struct peer *peer,
					      const struct digest *d)
{
	return &peer->slots.at[d->flow].flow;
}

#endif
