/* SPDX-License-Identifier: GPL-2.0 */
/* A batch of captured packets, with the bytes that they point into. */
#ifndef _PD_CHUNK_H
#define _PD_CHUNK_H

#include <linux/time64.h>
#include <netinet/in.h>

#include "core/packet/packet.h"
#include "linktype.h"

#define GOLDEN_RATIO 0x9e3779b97f4a7c15ULL /* for hashing */

/* Small enough to stay in cache from read() to the matcher. */
#define CHUNK_SIZE (128U << 10)

/* A change of time between two packets that may be a step of the clock. */
#define CHUNK_JUMP ((s64)(250 * NSEC_PER_MSEC))

enum item_flag {
	ITEM_SPLITS = BIT(0), /* TCP or UDP with a payload */
	ITEM_WRAPPED = BIT(1), /* in a tunnel that is not opened */
	ITEM_SYN = BIT(2),
	ITEM_MALFORMED = BIT(3),
	ITEM_TUNNEL = BIT(4),
	ITEM_LONG = BIT(5), /* under --match frame, perhaps an aggregate */
	ITEM_MERGED = BIT(6), /* datagrams of a tunnel, merged as plain UDP */
	ITEM_REFUSAL = BIT(7), /* a TCP reset or an ICMP error */
};

/* One captured packet. Its record takes it for a single wire packet. */
struct item {
	struct pd_record rec;
	struct captured raw;
	u32 payload; /* bytes, if ITEM_SPLITS */
	u16 bucket; /* alike for packets that could share an aggregate */
	u8 flags; /* enum item_flag */
	u8 interface : 7; /* the low bits of its number */
	u8 retimed : 1; /* its time was wild, and is the next packet's */
};

/* An interface's capture filter, or its lack of one. It never changes. */
struct recorded_filter {
	struct recorded_filter *next; /* the one before it in the file */
	bool present;
	bool late; /* it was not in force from the file's start */
	char *text; /* NULL if it is not text */
	u16 linktype;
	u8 sources; /* mask of those that it bears on */
};

/* What a capture has shown so far, on all of its interfaces. */
struct capture_state {
	u64 first, last; /* packet times; first > last if there are none */
	u64 position; /* for the progress bar */
	u32 snaplen; /* the least that it declared, or 0 */
	u32 longest[PD_MAX_SOURCES]; /* bytes kept of a frame */
	struct recorded_filter *filters; /* the latest first */
	bool untimed; /* some packet has no timestamp */
	bool has_statistics; /* its summary may add drops or an earlier start */
};

struct chunk {
	struct chunk *next;

	u8 *data;
	size_t size, used;
	size_t charge; /* its memory, once it is full */

	struct item *items;
	u32 capacity, count;

	/*
	 * Until it is digested, an item has only @raw, @interface, @retimed and
	 * its record's time, source and cookie, which is its frame number.
	 */
	bool digested;
	bool unsorted;
	u32 control[PD_MAX_SOURCES]; /* packets that digesting took out */
	u32 filtered[PD_MAX_SOURCES];
	u8 undirected; /* mask of sources that lack a direction for the filter */

	u64 wild; /* a frame in the chunk before whose time is wrong, or 0 */
	struct capture_state state;
};

static inline u64 hash_mix(u64 hash, u64 word)
{
	hash = (hash * GOLDEN_RATIO + word) * GOLDEN_RATIO;
	return hash ^ hash >> 32;
}

struct chunk *chunk_create(void);
void chunk_destroy(struct chunk *chunk);

/* Make room for @size bytes, in a chunk that has no items yet. */
void chunk_reserve(struct chunk *chunk, size_t size);
void chunk_grow_items(struct chunk *chunk);

/*
 * Make the records, drop ignored packets, and sort the rest by time. If time
 * jumps back, the order is evidence, and is kept until chunk_sort().
 */
void chunk_digest(struct chunk *chunk, const struct pd_rules *rules);
void chunk_sort(struct chunk *chunk);

/* As pd_packet_parse(). Marks @frame as an aggregate if its bytes show that. */
static inline enum pd_parse_result parse_aggregate(struct pd_packet *pkt,
						   struct pd_frame *frame,
						   const struct pd_rules *rules,
						   struct pd_record *rec)
{
	enum pd_parse_result result = pd_packet_parse(pkt, frame, rules, rec);

	if (likely(!pkt->stride) || rules->covers.frame)
		return result;
	frame->seg_proto = IPPROTO_UDP;
	frame->seg_size = pkt->stride;
	return pd_packet_parse(pkt, frame, rules, rec);
}

static inline struct item *chunk_add(struct chunk *chunk)
{
	if (unlikely(chunk->count == chunk->capacity))
		chunk_grow_items(chunk);
	return &chunk->items[chunk->count++];
}

#endif
