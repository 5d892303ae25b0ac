/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One source's end of a session. It answers the client's questions about its
 * packets, and decides nothing. Its caller moves the bytes and tells the time.
 */
#ifndef _PD_AGENT_H
#define _PD_AGENT_H

#include "channel.h"
#include "site.h"

/* How often agent_step() should be called, if no bytes come sooner. */
#define AGENT_TICK_MS 10

enum agent_state {
	AGENT_RUNNING,
	AGENT_DONE,
	AGENT_FAILED, /* after fail(); the client is told as well */
};

struct agent *agent_create(site_open_fn open, void *ctx);
void agent_destroy(struct agent *agent);
struct channel *agent_channel(struct agent *agent);

/* @now is the tap's time, taken after the channel's bytes came. */
enum agent_state agent_step(struct agent *agent, u64 now);

#endif
