/* SPDX-License-Identifier: GPL-2.0 */
/* What a round has fetched, on its way to the matcher. */
#ifndef _PD_REMOTE_VERDICTS_H
#define _PD_REMOTE_VERDICTS_H

#include "client.h"

/* Find the round's leftovers among what it has fetched. */
void verdicts_gather(struct client *client, struct round *round);

/* Of what the lookups found, keep the leftovers' partners, and learn from them. */
void verdicts_sift(struct client *client, struct round *round);

/* Add all of the round to the comparison. It is the oldest. */
void verdicts_give(struct client *client, struct round *round);

/* Count the packets that the last round did not compare. */
void verdicts_count_others(struct client *client);

#endif
