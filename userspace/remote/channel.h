/* SPDX-License-Identifier: GPL-2.0 */
/* One end of a connection: a line of greeting, and then messages. */
#ifndef _PD_CHANNEL_H
#define _PD_CHANNEL_H

#include "wire.h"

#define CLIENT_GREETING "pktdiff watch "
#define AGENT_GREETING "pktdiff agent "

struct channel {
	struct buffer in, out;
	size_t taken; /* of @in */
	size_t begun; /* where the message that is being written starts */
	u64 received, sent;
	bool greeted;
	char said[80]; /* the other end's first line, or the start of it */
};

enum channel_event {
	CHANNEL_IDLE,
	CHANNEL_MESSAGE,
	CHANNEL_STRANGER, /* @said is no greeting */
	CHANNEL_VERSION, /* it is that of another version */
	CHANNEL_OVERLONG,
};

void channel_init(struct channel *channel, const char *greeting);
void channel_uninit(struct channel *channel);

/* Returns the buffer for the body. One message at a time. */
struct buffer *channel_begin(struct channel *channel, enum message type);
void channel_end(struct channel *channel);

/* @body lasts until the next call on the channel's input. */
enum channel_event channel_next(struct channel *channel, const char *greeting,
				u32 *type, struct reader *body);

/* These two never block. They return false once the other end has gone. */
bool channel_read(struct channel *channel, int fd);
bool channel_write(struct channel *channel, int fd);

#endif
