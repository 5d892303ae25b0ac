// SPDX-License-Identifier: GPL-2.0
#include <linux/bitops.h>

#include "util/error.h"
#include "util/sort.h"
#include "wire.h"

#define LEAST_BUFFER 4096
#define BITMAP_BYTES (1U << 17)

u8 *buffer_grow(struct buffer *buf, size_t len)
{
	if (unlikely(!buf->data || buf->size - buf->len < len)) {
		buf->size = max_t(size_t, 2 * (buf->len + len), LEAST_BUFFER);
		buf->data = xcheck(realloc(buf->data, buf->size));
	}
	buf->len += len;
	return buf->data + buf->len - len;
}

void buffer_consume(struct buffer *buf, size_t len)
{
	buf->len -= len;
	if (len)
		memmove(buf->data, buf->data + len, buf->len);
}

void put_bytes(struct buffer *buf, const void *bytes, size_t len)
{
	if (len)
		memcpy(buffer_grow(buf, len), bytes, len);
}

void put_fixed(struct buffer *buf, u64 value, u32 bytes)
{
	for (u8 *to = buffer_grow(buf, bytes); bytes--; value >>= 8)
		*to++ = value;
}

void put_number(struct buffer *buf, u64 value)
{
	for (; value > 0x7f; value >>= 7)
		*buffer_grow(buf, 1) = value | 0x80;
	*buffer_grow(buf, 1) = value;
}

void put_text(struct buffer *buf, const char *text)
{
	put_number(buf, strlen(text));
	put_bytes(buf, text, strlen(text));
}

static size_t address_len(u8 family)
{
	return family == PD_FAMILY_IPV6 ? 16 : family;
}

void put_address(struct buffer *buf, u8 family, const u8 *address)
{
	put_bytes(buf, address, address_len(family));
}

void put_flow(struct buffer *buf, const struct pd_flow *flow)
{
	put_number(buf, flow->family);
	put_fixed(buf, flow->proto, 1);
	put_number(buf, flow->has_ports);
	put_address(buf, flow->family, flow->src);
	put_address(buf, flow->family, flow->dst);
	put_bytes(buf, &flow->sport, sizeof(flow->sport));
	put_bytes(buf, &flow->dport, sizeof(flow->dport));
}

static bool can_read(struct reader *in, size_t len)
{
	in->bad |= len > (size_t)(in->end - in->at);
	return !in->bad;
}

void get_bytes(struct reader *in, void *to, size_t len)
{
	if (!can_read(in, len)) {
		memset(to, 0, len);
		return;
	}
	memcpy(to, in->at, len);
	in->at += len;
}

u64 get_fixed(struct reader *in, u32 bytes)
{
	u64 value = 0;

	if (!can_read(in, bytes))
		return 0;
	for (u32 i = 0; i < bytes; i++)
		value |= (u64)*in->at++ << 8 * i;
	return value;
}

u64 get_number(struct reader *in, u64 most)
{
	u64 value = 0;

	for (u32 shift = 0; shift < 63 && can_read(in, 1); shift += 7) {
		value |= (u64)(*in->at & 0x7f) << shift;
		if (*in->at++ & 0x80)
			continue;
		if (value <= most)
			return value;
		break;
	}
	in->bad = true;
	return 0;
}

void get_text(struct reader *in, char *to, size_t size)
{
	size_t len = get_number(in, size - 1);

	get_bytes(in, to, len);
	to[len] = '\0';
}

void get_address(struct reader *in, u8 family, u8 address[16])
{
	memset(address, 0, 16);
	get_bytes(in, address, address_len(family));
}

u8 get_family(struct reader *in)
{
	u8 family = get_number(in, PD_FAMILY_IPV6);

	if (family == PD_FAMILY_IPV4 || family == PD_FAMILY_IPV6)
		return family;
	in->bad |= family != PD_FAMILY_ETHER;
	return PD_FAMILY_ETHER;
}

struct pd_flow get_flow(struct reader *in)
{
	struct pd_flow flow = { .family = get_family(in) };

	flow.proto = get_fixed(in, 1);
	flow.has_ports = get_number(in, 1);
	get_address(in, flow.family, flow.src);
	get_address(in, flow.family, flow.dst);
	get_bytes(in, &flow.sport, sizeof(flow.sport));
	get_bytes(in, &flow.dport, sizeof(flow.dport));
	return flow;
}

static int prefix_order(const void *a, const void *b)
{
	return COMPARE(*(const u32 *)a, *(const u32 *)b);
}

void put_prefixes(struct buffer *buf, struct prefixes *set)
{
	u32 last = 0;

	SORT(set->at, set->count, prefix_order);
	for (size_t i = 0; i < set->count; last = set->at[i++])
		if (!i || set->at[i] != last)
			put_number(buf, set->at[i] - last);
}

/* They run to the end of the message. */
void get_prefixes(struct reader *in, struct prefixes *set)
{
	u32 last = 0;

	*set = (struct prefixes){};
	if (has_more(in))
		set->bitmap = xcalloc(1, BITMAP_BYTES);
	while (set->bitmap && has_more(in) && set->count < MAX_PREFIXES) {
		last += get_number(in, BIT(PREFIX_BITS) - 1 - last);
		*APPEND(set->at, set->count) = last;
		set->bitmap[last / 8 % BITMAP_BYTES] |= BIT(last % 8);
	}
}

bool prefixes_have(const struct prefixes *set, u32 prefix)
{
	return set->count &&
	       set->bitmap[prefix / 8 % BITMAP_BYTES] & BIT(prefix % 8) &&
	       bsearch(&prefix, set->at, set->count, sizeof(prefix),
		       prefix_order);
}

void prefixes_free(struct prefixes *set)
{
	free(set->at);
	free(set->bitmap);
}
