/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The client's end of a comparison between agents. Its caller moves the bytes and
 * tells the time, in ns since the epoch on a clock that never steps.
 */
#ifndef _PD_SESSION_H
#define _PD_SESSION_H

#include "channel.h"
#include "comparison.h"

enum phase {
	PHASE_STARTING,
	PHASE_COUNTING,
	PHASE_ENDING,
	PHASE_OVER,
};

struct session_request {
	struct comparison_request comparison;
	const char *hosts[PD_MAX_SOURCES]; /* or NULL for one that runs here */
	const char *sources[PD_MAX_SOURCES]; /* as that host knows them */
	enum backend backend;
	bool grouped; /* the report will need the heaviest flows of each source */
	u64 epoch; /* how far our time is ahead of CLOCK_MONOTONIC here */
};

struct session *session_create(const struct session_request *request);
void session_destroy(struct session *session);
struct channel *session_channel(struct session *session, u32 source);

/*
 * @now is taken after the channels' bytes came, and before any are sent. Returns
 * an enum phase, or -1 after fail() if it could not start.
 */
int session_step(struct session *session, u64 now);

/* Nothing more will come of @source, for the reason @why. */
void session_break(struct session *session, u32 source, const char *why);
bool session_is_broken(const struct session *session, u32 source);

/* Count no packet from now on, and settle the others. */
void session_stop(struct session *session);

struct report *session_report(struct session *session, bool list);

#endif
