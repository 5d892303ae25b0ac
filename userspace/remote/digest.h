/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A record in a quarter of the room, since an agent holds some seconds of them,
 * and in about ten bytes on the wire.
 */
#ifndef _PD_DIGEST_H
#define _PD_DIGEST_H

#include "core/packet/packet.h"
#include "wire.h"

#define DIGEST_BITS 48
#define DIGEST_AHEAD 8 /* of prefetching */

/* The rare ones come last, where they make the number longer. */
enum digest_flag {
	DIGEST_OUT = BIT(0),
	DIGEST_BACK = BIT(1), /* heading for an earlier source */
	DIGEST_SHARED = BIT(2), /* a packet of its flow was on every source */
	DIGEST_TCP = BIT(3),
	DIGEST_DF = BIT(4),
	DIGEST_SUM = BIT(5),
	DIGEST_FILTERED = BIT(6),
	DIGEST_WRAPPED = BIT(7),
	DIGEST_OPAQUE = BIT(8),
	DIGEST_FRAGMENT = BIT(9),
	DIGEST_MORE = BIT(10),
	DIGEST_FP_BASE = BIT(11),
	DIGEST_INNER = BIT(12),
	DIGEST_RESET = BIT(13), /* as a firewall sends in another's name */
	DIGEST_EXCLUDED = BIT(14), /* of an agent's own connection */
	DIGEST_ANSWERED = BIT(15), /* not shared, but its reverse flow is */
	DIGEST_PICKED = BIT(16), /* the agent's mark on what it is sending */
};

/* A struct pd_snap follows it if packet bytes are kept. */
struct digest {
	u64 core : DIGEST_BITS; /* the low bits of pd_record_core() */
	u64 ipid : 16;
	u64 time;
	u64 flow : 18; /* a slot in the agent's table */
	u64 len : 17;
	u64 flags : 17;
	u64 ttl : 8;
	u64 options : 4; /* fragments: TCP's, in words */
	union {
		u32 sum;
		u32 datagram_id;
	};
	union {
		struct {
			u16 tos, mss;
		};
		struct {
			u16 frag_off, frag_len;
		};
	};
};

static_assert(sizeof(struct digest) == 32 && MAX_FLOWS == 1 << 18, "its size");

struct digests {
	u8 *data;
	size_t count, capacity;
	u32 stride;
};

static inline struct digests digests_make(u32 snaplen)
{
	return (struct digests){ .stride = sizeof(struct digest) +
					   pd_snap_size(snaplen) };
}

static inline struct digest *digest_at(const struct digests *list, size_t i)
{
	return (struct digest *)(list->data + i * list->stride);
}

static inline struct pd_snap *digest_snap(const struct digest *digest)
{
	return (struct pd_snap *)(digest + 1);
}

/* Returns room for one more. */
struct digest *digests_add(struct digests *list);
void digests_clear(struct digests *list);

/* The finaliser of SplitMix64. Digests are keyed, so this need not be. */
static inline u64 mix64(u64 z)
{
	z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9ULL;
	z = (z ^ z >> 27) * 0x94d049bb133111ebULL;
	return z ^ z >> 31;
}

/*
 * Packets with one key are settled or fetched together. TCP's IDs stay out of it
 * since offloads alter them, and a datagram's fragments share one. The heading
 * keeps a loss from cancelling that of the same bytes going the other way.
 */
static inline u64 digest_key(const struct digest *d)
{
	u64 id = d->flags & DIGEST_TCP ? 0 : d->ipid;
	u64 word = id << DIGEST_BITS | d->core;

	if (unlikely(d->flags & DIGEST_FRAGMENT))
		word = d->ipid ? d->ipid : d->datagram_id;
	return mix64(d->flags & DIGEST_BACK ? ~word : word);
}

static inline u32 key_prefix(u64 key)
{
	return key >> (64 - PREFIX_BITS);
}

/* The part of its identity that a datagram shares with its first fragment. */
static inline u32 digest_prefix(const struct digest *d)
{
	static_assert(DIGEST_BITS - PD_FP_BASE_SHIFT == PREFIX_BITS, "all");
	return (u64)d->core >> PD_FP_BASE_SHIFT;
}

/* What stands for pd_record_core(). Sampling goes by its upper half. */
static inline u64 digest_core(const struct digest *d)
{
	return mix64(digest_prefix(d)) << DIGEST_BITS | d->core;
}

/* Its term in a range's sum. Whatever the matcher must see makes sums differ. */
static inline u64 digest_term(const struct digest *d, u32 source)
{
	u64 more = d->flags & DIGEST_FILTERED;

	if (unlikely(d->flags & DIGEST_FRAGMENT))
		more ^= mix64(d->core);
	else if (unlikely(d->flags & DIGEST_SUM))
		more ^= mix64(d->sum);
	if (unlikely(d->flags & DIGEST_OPAQUE))
		more ^= mix64(source + 1);
	return mix64(digest_key(d) ^ more);
}

/* Neither sets the flow's slot, nor copies packet bytes. */
void digest_from_record(struct digest *d, const struct pd_record *rec);

/* @name stands for the flow in the fingerprint, where --match auto has it there. */
void digest_to_record(const struct digest *d, const struct pd_flow *flow,
		      const struct pd_rules *rules, u32 name,
		      struct pd_record *rec);

/* Equal only between builds that make the same digests of the same packets. */
u64 digest_check(const struct pd_rules *rules);

/* What the client adds to a source's figures without having seen it. */
struct bulk {
	u64 packets, bytes;
	u64 ignored;
};

static inline void bulk_add(struct bulk *bulk, const struct digest *d)
{
	if (d->flags & (DIGEST_FILTERED | DIGEST_EXCLUDED)) {
		bulk->ignored++;
	} else {
		bulk->packets++;
		bulk->bytes += d->len;
	}
}

void put_bulk(struct buffer *buf, const struct bulk *bulk);
struct bulk get_bulk(struct reader *in);

/* What both ends remember of a flow's slot, so that it need not be sent. */
struct slot {
	struct pd_flow flow;
	u8 mac[12];
	u16 vlan[2];
	u32 shape;
	u32 len;
	u16 ipid;
	bool has_mac;
	bool defined;
};

/* One MSG_PACKETS, whose packets are in the order of time. */
struct digest_coder {
	enum list list;
	u32 snaplen;
	u64 time; /* of the last packet, in the list's unit */
};

void put_digest(struct buffer *buf, struct digest_coder *coder,
		const struct digest *d, struct slot *slot);

struct slots {
	struct slot *at;
	size_t count;
};

/* @d has room for its bytes. Its slot exists, unless @in is bad. */
void get_digest(struct reader *in, struct digest_coder *coder, struct digest *d,
		struct slots *slots);

#endif
