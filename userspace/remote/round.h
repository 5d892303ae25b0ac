/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One epoch's questions and answers: seal, split until the differences are small,
 * fetch those, and look up what is lacking. Rounds search side by side, but only
 * the oldest fetches, since it needs what the one before it left.
 */
#ifndef _PD_ROUND_H
#define _PD_ROUND_H

#include "client.h"

/* @round has its id, span and whether it counts, and is else zeroed. */
void round_begin(struct client *client, struct round *round);
void round_uninit(struct round *round);

/* Take a message of source @s that is about @round. Sets @in->bad if it is wrong. */
void round_take(struct client *client, struct round *round, u32 s,
		enum message type, struct reader *in);

/* Ask what can be asked. Returns true once it has been given to the comparison. */
bool round_advance(struct client *client, struct round *round, bool oldest);

#endif
