/* SPDX-License-Identifier: GPL-2.0 */
/* Values as bytes. What is read is the other end's, and is never trusted. */
#ifndef _PD_REMOTE_WIRE_H
#define _PD_REMOTE_WIRE_H

#include "core/packet/flow.h"
#include "protocol.h"

struct buffer {
	u8 *data;
	size_t len, size;
};

/* Add @len bytes, and return them to be filled. */
u8 *buffer_grow(struct buffer *buf, size_t len);
void buffer_consume(struct buffer *buf, size_t len);

void put_bytes(struct buffer *buf, const void *bytes, size_t len);
void put_fixed(struct buffer *buf, u64 value, u32 bytes);
void put_number(struct buffer *buf, u64 value);
void put_text(struct buffer *buf, const char *text);
void put_address(struct buffer *buf, u8 family, const u8 *address);
void put_flow(struct buffer *buf, const struct pd_flow *flow);

/* What is cut short or out of range reads as 0 and sets @bad, so check once. */
struct reader {
	const u8 *at, *end;
	bool bad;
};

static inline bool has_more(const struct reader *in)
{
	return !in->bad && in->at != in->end;
}

/* Was all of it read, and all of it in order? */
static inline bool was_sound(const struct reader *in)
{
	return !in->bad && in->at == in->end;
}

void get_bytes(struct reader *in, void *to, size_t len);
u64 get_fixed(struct reader *in, u32 bytes);
u64 get_number(struct reader *in, u64 most);
void get_text(struct reader *in, char *to, size_t size);
void get_address(struct reader *in, u8 family, u8 address[16]);
u8 get_family(struct reader *in);
struct pd_flow get_flow(struct reader *in);

/* A set of numbers of PREFIX_BITS, which travels as the gaps between them. */
struct prefixes {
	u32 *at;
	size_t count;
	u8 *bitmap; /* after get_prefixes(): turns most others away at once */
};

void put_prefixes(struct buffer *buf, struct prefixes *set);
void get_prefixes(struct reader *in, struct prefixes *set);
bool prefixes_have(const struct prefixes *set, u32 prefix);
void prefixes_free(struct prefixes *set);

#endif
