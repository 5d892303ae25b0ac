// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "channel.h"

#define LENGTH_BYTES 3
#define READ_SIZE (256U << 10)

void channel_init(struct channel *channel, const char *greeting)
{
	char line[sizeof(channel->said)];

	*channel = (struct channel){};
	put_bytes(&channel->out, line,
		  snprintf(line, sizeof(line), "%s%d\n", greeting,
			   PROTOCOL_VERSION));
}

void channel_uninit(struct channel *channel)
{
	free(channel->in.data);
	free(channel->out.data);
}

struct buffer *channel_begin(struct channel *channel, enum message type)
{
	put_fixed(&channel->out, type, 1 + LENGTH_BYTES);
	channel->begun = channel->out.len;
	return &channel->out;
}

void channel_end(struct channel *channel)
{
	size_t len = channel->out.len - channel->begun;

	assert(len <= MAX_MESSAGE);
	channel->out.len = channel->begun - LENGTH_BYTES;
	put_fixed(&channel->out, len, LENGTH_BYTES);
	channel->out.len += len;
}

static enum channel_event greet(struct channel *channel, const char *greeting)
{
	size_t len = min(channel->in.len, sizeof(channel->said) - 1);
	const char *text = (const char *)channel->in.data;
	const char *end = len ? memchr(text, '\n', len) : NULL;
	char wanted[sizeof(channel->said)];

	if (!end && len < sizeof(channel->said) - 1)
		return CHANNEL_IDLE;
	len = end ? (size_t)(end - text) : len;
	snprintf(channel->said, sizeof(channel->said), "%.*s", (int)len, text);
	snprintf(wanted, sizeof(wanted), "%s%d", greeting, PROTOCOL_VERSION);
	if (strncmp(channel->said, greeting, strlen(greeting)))
		return CHANNEL_STRANGER;
	if (!end || strcmp(channel->said, wanted))
		return CHANNEL_VERSION;
	channel->taken = len + 1;
	channel->greeted = true;
	return CHANNEL_MESSAGE;
}

enum channel_event channel_next(struct channel *channel, const char *greeting,
				u32 *type, struct reader *body)
{
	enum channel_event event = channel->greeted ? CHANNEL_MESSAGE :
						      greet(channel, greeting);
	size_t len;

	if (event != CHANNEL_MESSAGE)
		return event;
	*body = (struct reader){ channel->in.data + channel->taken,
				 channel->in.data + channel->in.len };
	*type = get_fixed(body, 1);
	len = get_fixed(body, LENGTH_BYTES);
	if (len > MAX_MESSAGE)
		return CHANNEL_OVERLONG;
	if (body->bad || len > (size_t)(body->end - body->at)) {
		buffer_consume(&channel->in, channel->taken);
		channel->taken = 0;
		return CHANNEL_IDLE;
	}
	body->end = body->at + len;
	channel->taken = body->end - channel->in.data;
	return CHANNEL_MESSAGE;
}

bool channel_read(struct channel *channel, int fd)
{
	ssize_t len;

	/* It holds a whole message, which must be dealt with first. */
	if (channel->in.len > 2 * MAX_MESSAGE)
		return true;
	len = read(fd, buffer_grow(&channel->in, READ_SIZE), READ_SIZE);
	channel->in.len -= READ_SIZE - max_t(ssize_t, len, 0);
	channel->received += max_t(ssize_t, len, 0);
	return len > 0 || (len && (errno == EAGAIN || errno == EINTR));
}

bool channel_write(struct channel *channel, int fd)
{
	ssize_t len = 0;

	if (channel->out.len)
		len = write(fd, channel->out.data, channel->out.len);
	if (len < 0)
		return errno == EAGAIN || errno == EINTR;
	buffer_consume(&channel->out, len);
	channel->sent += len;
	return true;
}
