// SPDX-License-Identifier: GPL-2.0
#include <linux/if_ether.h>
#include <linux/kernel.h>
#include <netinet/tcp.h>
#include <stdlib.h>

#include "chunk.h"
#include "core/packet/filter.h"
#include "core/packet/plain.h"
#include "util/error.h"
#include "util/sort.h"

/* Moves for each item, on average, before insertion gives way to qsort(). */
#define INSERTION_BUDGET 8

struct chunk *chunk_create(void)
{
	struct chunk *chunk = xcalloc(1, sizeof(*chunk));

	chunk_reserve(chunk, CHUNK_SIZE);
	return chunk;
}

void chunk_destroy(struct chunk *chunk)
{
	free(chunk->data);
	free(chunk->items);
	free(chunk);
}

void chunk_reserve(struct chunk *chunk, size_t size)
{
	if (size <= chunk->size)
		return;
	chunk->data = xcheck(realloc(chunk->data, size));
	chunk->size = size;
}

void chunk_grow_items(struct chunk *chunk)
{
	chunk->capacity += max(chunk->capacity / 2, 128U);
	chunk->items = xcheck(reallocarray(chunk->items, chunk->capacity,
					   sizeof(struct item)));
}

/* What all segments of an aggregate share and the path leaves alone. */
static u16 item_bucket(const struct pd_rules *rules, u8 proto, const u8 *l4)
{
	u64 shared = 0;

	if (rules->covers.addresses)
		shared += pd_be32(l4);
	if (proto == IPPROTO_TCP && rules->covers.seq)
		shared += (u64)pd_be32(l4 + 8) << 16;
	return shared * GOLDEN_RATIO >> 48;
}

static u8 tcp_item_flags(u8 tcp_flags)
{
	if (likely(!(tcp_flags & (TH_SYN | TH_RST))))
		return 0;
	return (tcp_flags & TH_SYN ? ITEM_SYN : 0) |
	       (tcp_flags & TH_RST ? ITEM_REFUSAL : 0);
}

/* Of ICMP, only echoes make a conversation. */
static bool is_echo(const struct pd_packet *pkt)
{
	u8 type = pkt->head >> 8;

	return pkt->proto == IPPROTO_ICMP ? type == 0 || type == 8 :
					    type == 128 || type == 129;
}

static void item_describe(struct item *item, const struct pd_packet *pkt)
{
	u8 flags = 0;

	if (unlikely(pkt->traits)) {
		flags |= pkt->traits & PD_TRAIT_MALFORMED ? ITEM_MALFORMED : 0;
		flags |= pkt->traits & PD_TRAIT_TUNNEL ? ITEM_TUNNEL : 0;
		flags |= pkt->wrapped ? ITEM_WRAPPED : 0;
	}
	if (pkt->proto == IPPROTO_TCP)
		flags |= tcp_item_flags(pkt->tcp_flags);
	else if (pkt->proto == IPPROTO_ICMP || pkt->proto == IPPROTO_ICMPV6)
		flags |= is_echo(pkt) ? 0 : ITEM_REFUSAL;
	if (unlikely(pkt->rules->covers.frame) &&
	    item->rec.len > ETH_DATA_LEN &&
	    (pkt->proto == IPPROTO_TCP || pkt->proto == IPPROTO_UDP))
		flags |= ITEM_LONG;
	item->bucket = 0;
	item->payload = 0;
	if (unlikely(pkt->nested && pkt->seg_size)) {
		flags |= ITEM_MERGED;
		item->payload = pkt->end - pkt->payload;
	} else if (pkt->splits && pkt->end > pkt->payload &&
		   pkt->inner_l4 + (pkt->splits == IPPROTO_TCP ? 12 : 8) <=
			   pkt->frame->kept) {
		flags |= ITEM_SPLITS;
		item->payload = pkt->end - pkt->payload;
		item->bucket = item_bucket(pkt->rules, pkt->splits,
					   pkt->frame->data + pkt->inner_l4);
	}
	item->flags = flags;
}

/*
 * Only an IP header says how long a cropped frame was. So other frames that
 * reach the depth are compared as if they ended there.
 */
static void forget_length(struct item *item, struct pd_packet *pkt)
{
	const struct pd_frame *frame = pkt->frame;

	if (item->rec.flow.family == PD_FAMILY_ETHER &&
	    !pkt->rules->covers.frame && frame->len >= pkt->limit)
		pkt->head = min_t(u64, pkt->head, pkt->rules->depth);
	else if (item->raw.cropped && frame->kept == frame->len)
		item->rec.flags |= PD_REC_OPAQUE;
}

static noinline enum pd_parse_result parse_any(struct item *item,
					       const struct pd_frame *frame,
					       const struct pd_rules *rules)
{
	struct pd_frame copy = *frame;
	struct pd_packet pkt;
	enum pd_parse_result result =
		parse_aggregate(&pkt, &copy, rules, &item->rec);

	if (result == PD_PARSE_COMPARE) {
		forget_length(item, &pkt);
		pd_packet_identify(&pkt, 0, &item->rec);
		item_describe(item, &pkt);
	}
	return result;
}

static enum pd_parse_result parse(struct item *item,
				  const struct pd_frame *frame,
				  const struct pd_rules *rules)
{
	struct pd_plain plain;

	if (unlikely(!pd_plain_find(&plain, frame, rules) ||
		     (rules->num_aliases &&
		      pd_aliased_port(rules, pd_be16(plain.l4 + 2)))))
		return parse_any(item, frame, rules);
	if (plain.filtered == PD_FILTER_FAILS_EVERYWHERE)
		return PD_PARSE_FILTERED;
	pd_plain_identify(&plain, &item->rec);
	pd_plain_complete(&plain, &item->rec);

	item->flags =
		plain.proto == IPPROTO_TCP ? tcp_item_flags(plain.l4[13]) : 0;
	item->bucket = 0;
	item->payload = ETH_HLEN + plain.len - plain.payload;
	if (item->payload) {
		item->flags |= ITEM_SPLITS;
		item->bucket = item_bucket(rules, plain.proto, plain.l4);
	}
	return PD_PARSE_COMPARE;
}

static bool item_digest(struct chunk *chunk, struct item *item,
			const struct pd_rules *rules)
{
	struct pd_record *rec = &item->rec;
	u64 time = rec->time, cookie = rec->cookie;
	enum pd_parse_result result;
	u8 source = rec->source;
	struct pd_frame frame;

	/* Others were longer, so no mirror cropped it: it is malformed. */
	if (unlikely(item->raw.cropped) && item->raw.kept < rules->depth &&
	    crop_outgrown(item->raw.kept, chunk->state.longest[source])) {
		item->raw.len = item->raw.kept;
		item->raw.cropped = false;
	}
	linktype_frame(&item->raw, &frame);
	result = parse(item, &frame, rules);
	if (unlikely(result != PD_PARSE_COMPARE)) {
		chunk->control[source] += result == PD_PARSE_CONTROL;
		chunk->filtered[source] += result == PD_PARSE_FILTERED;
		return false;
	}
	if (pd_filter_modes(rules->filter) & PD_FILTER_DIRECTION &&
	    !frame.direction)
		chunk->undirected |= BIT(source);
	rec->time = time;
	rec->cookie = cookie;
	rec->source = source;
	rec->packets = 1;
	return true;
}

static int item_compare(const void *left, const void *right)
{
	const struct pd_record *a = &((const struct item *)left)->rec;
	const struct pd_record *b = &((const struct item *)right)->rec;

	return COMPARE(a->time, b->time) ?: COMPARE(a->cookie, b->cookie);
}

static void sort_items(struct item *items, u32 count)
{
	s64 budget = (s64)count * INSERTION_BUDGET;

	for (u32 i = 1; i < count && budget >= 0; i++) {
		struct item moved;
		u32 to = i;

		while (to && items[to - 1].rec.time > items[i].rec.time)
			to--;
		if (to == i)
			continue;
		moved = items[i];
		memmove(&items[to + 1], &items[to], (i - to) * sizeof(moved));
		items[to] = moved;
		budget -= i - to;
	}
	if (budget < 0)
		qsort(items, count, sizeof(*items), item_compare);
}

void chunk_sort(struct chunk *chunk)
{
	if (chunk->unsorted)
		sort_items(chunk->items, chunk->count);
	chunk->unsorted = false;
}

void chunk_digest(struct chunk *chunk, const struct pd_rules *rules)
{
	u64 previous = 0;
	s64 back = 0;
	u32 kept = 0;

	if (chunk->digested)
		return;
	for (u32 i = 0; i < chunk->count; i++) {
		struct item *item = &chunk->items[i];

		if (!item_digest(chunk, item, rules))
			continue;
		back = max_t(s64, back, previous - item->rec.time);
		previous = item->rec.time;
		if (kept != i)
			chunk->items[kept] = *item;
		kept++;
	}
	chunk->count = kept;
	chunk->digested = true;
	chunk->unsorted = back;
	if (back <= CHUNK_JUMP)
		chunk_sort(chunk);
}
