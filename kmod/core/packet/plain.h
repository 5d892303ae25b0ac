/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A short cut for most packets: unicast TCP or UDP over Ethernet, with the usual
 * headers, in one piece. The record is exactly what packet.h would give. It is
 * made in steps, so that a packet that is left out costs little:
 *
 *	if (pd_plain_find(&plain, &frame, rules) &&
 *	    plain.filtered != PD_FILTER_FAILS_EVERYWHERE) {
 *		pd_plain_identify(&plain, &rec);
 *		if (sampled)
 *			pd_plain_complete(&plain, &rec);
 *	}
 *
 * It does not look at pd_rules.aliases, which a monitor never has.
 */
#ifndef _PD_PLAIN_H
#define _PD_PLAIN_H

#include "filter.h"
#include "identity.h"
#include "tunnel.h"

#define PD_TCP_ALIGNED_STAMP 0x0101080a /* NOP, NOP, timestamp, its length */
#define PD_TCP_STAMPED_HLEN (PD_TCP_HLEN + 12)
#define PD_FIRST_MULTICAST 224 /* IPv6 multicast starts higher still */

struct pd_plain {
	const struct pd_frame *frame;
	const struct pd_rules *rules;
	const u8 *ip, *l4;
	u32 len; /* the IP length */
	u32 payload; /* its offset in the frame */
	u8 proto;
	bool v6;
	enum pd_filter_result filtered;
};

/* Returns the length of a usual header, or 0. @room bytes, not @more, can be read. */
static __always_inline u32 pd_plain_l4_len(const u8 *l4, u8 proto, u32 room,
					   bool more)
{
	if (proto == IPPROTO_UDP && room >= PD_UDP_HLEN) {
		/* What is out of reach could be a tunnel's header too. */
		if (pd_is_tunnel_port(pd_be16(l4 + 2), false) ||
		    pd_is_tunnel_port(pd_be16(l4), true) ||
		    (likely(room >= PD_UDP_HLEN + 4) ?
			     pd_starts_like_tunnel(l4 + PD_UDP_HLEN) :
			     more))
			return 0;
		return PD_UDP_HLEN;
	}
	if (proto != IPPROTO_TCP || room < PD_TCP_HLEN)
		return 0;
	if (l4[12] >> 4 == PD_TCP_STAMPED_HLEN / 4 &&
	    room >= PD_TCP_STAMPED_HLEN &&
	    pd_be32(l4 + PD_TCP_HLEN) == PD_TCP_ALIGNED_STAMP)
		return PD_TCP_STAMPED_HLEN;
	return l4[12] >> 4 == PD_TCP_HLEN / 4 ? PD_TCP_HLEN : 0;
}

static __always_inline bool pd_plain_find_ip(struct pd_plain *plain, bool v6)
{
	const struct pd_frame *frame = plain->frame;
	const u32 hlen = v6 ? PD_IPV6_HLEN : PD_IPV4_HLEN;
	const u8 *ip = frame->data + ETH_HLEN;
	u32 len = v6 ? hlen + pd_be16(ip + 4) : pd_be16(ip + 2);
	u32 wanted = min(len, plain->rules->depth);
	u32 room = min(wanted, frame->linear - ETH_HLEN);
	u32 l4_len;

	if (v6 ? ip[0] >> 4 != 6 :
		 ip[0] != 0x45 ||
			    pd_be16(ip + 6) & (PD_IPV4_MF | PD_IPV4_OFFSET))
		return false;
	if (room < hlen || ETH_HLEN + len > frame->len ||
	    ETH_HLEN + wanted > frame->kept ||
	    ip[v6 ? 24 : 16] >= PD_FIRST_MULTICAST)
		return false;
	plain->ip = ip;
	plain->l4 = ip + hlen;
	plain->len = len;
	plain->proto = ip[v6 ? 6 : 9];
	plain->v6 = v6;
	l4_len = pd_plain_l4_len(plain->l4, plain->proto, room - hlen,
				 room < wanted);
	plain->payload = ETH_HLEN + hlen + l4_len;
	return l4_len;
}

/* The bytes of the frame, as a mask, that are the same in every copy. */
static __always_inline u64 pd_plain_stable(const struct pd_plain *plain)
{
	bool ends = pd_rules_filter_flow(plain->rules);
	u64 type = BIT_ULL(12) | BIT_ULL(13);

	if (plain->v6)
		return type | BIT_ULL(20) | (ends ? GENMASK_ULL(57, 22) : 0);
	return type | BIT_ULL(14) | BIT_ULL(23) |
	       (ends ? GENMASK_ULL(37, 26) : 0);
}

/* The EtherType of a frame that may be plain, or 0. */
static __always_inline u16 pd_plain_type(const struct pd_frame *frame,
					 const struct pd_rules *rules)
{
	if (unlikely(frame->link != PD_LINK_ETHER || frame->seg_size ||
		     frame->linear < ETH_HLEN + PD_IPV4_HLEN ||
		     rules->covers.frame))
		return 0;
	return pd_be16(frame->data + 2 * ETH_ALEN);
}

/* pd_plain_find(), for a caller that has the @type and @filter as constants. */
static __always_inline bool pd_plain_find_as(struct pd_plain *plain,
					     const struct pd_frame *frame,
					     const struct pd_rules *rules,
					     u16 type, bool filter)
{
	plain->frame = frame;
	plain->rules = rules;
	plain->filtered = PD_FILTER_PASSES;
	if (type == ETH_P_IP ?
		    !pd_plain_find_ip(plain, false) :
		    type != ETH_P_IPV6 || !pd_plain_find_ip(plain, true))
		return false;
	if (filter)
		plain->filtered = pd_filter_headers(rules->filter, frame,
						    plain->payload,
						    pd_plain_stable(plain));
	return plain->filtered != PD_FILTER_UNDECIDED;
}

/* Returns false for a packet that needs pd_packet_parse(). Runs the filter. */
static __always_inline bool pd_plain_find(struct pd_plain *plain,
					  const struct pd_frame *frame,
					  const struct pd_rules *rules)
{
	return pd_plain_find_as(plain, frame, rules,
				pd_plain_type(frame, rules), rules->filter);
}

static __always_inline u16 pd_plain_ipid(const struct pd_plain *plain)
{
	return plain->v6 ? 0 : pd_be16(plain->ip + 4);
}

/* Fill @flow in whole words, which its sum can then take from registers. */
static __always_inline struct pd_hash
pd_plain_flow(const struct pd_plain *plain, struct pd_flow *flow, bool v6)
{
	u64 family = v6 ? PD_FAMILY_IPV6 : PD_FAMILY_IPV4;
	u64 hosts = pd_hash_word(plain->ip + 12);
	u64 words[] = {
		v6 ? pd_hash_word(plain->ip + 8) : (u32)hosts,
		v6 ? pd_hash_word(plain->ip + 16) : 0,
		v6 ? pd_hash_word(plain->ip + 24) : hosts >> 32,
		v6 ? pd_hash_word(plain->ip + 32) : 0,
		(u32)pd_hash_word(plain->l4) | (u64)plain->proto << 32 |
			family << 40 | 1ULL << 48,
	};

	static_assert(sizeof(words) == sizeof(*flow), "every word is set");
#pragma GCC unroll 5
	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		__le64 word = cpu_to_le64(words[i]);

		memcpy((u8 *)flow + i * sizeof(word), &word, sizeof(word));
	}
	return pd_flow_sum(flow, &plain->rules->key);
}

/* Set flow, flow_hash, variant and fp. */
static __always_inline void pd_plain_identify(const struct pd_plain *plain,
					      struct pd_record *rec)
{
	const struct pd_rules *rules = plain->rules;
	const struct pd_hash_key *key = &rules->key;
	const struct pd_frame *frame = plain->frame;
	struct pd_hash h = plain->v6 ? pd_plain_flow(plain, &rec->flow, true) :
				       pd_plain_flow(plain, &rec->flow, false);
	const u8 *l4 = plain->l4;
	u64 stamp = 0;
	u8 options = 0;

	rec->flow_hash = (u32)pd_hash_fold(h, key);
	pd_keep_covered(&h, rules, plain->proto, rec->flow.family);
	if (plain->proto == IPPROTO_TCP) {
		pd_add_tcp(&h, rules, l4[13], pd_be32(l4 + 4), pd_be32(l4 + 8));
		options = frame->data + plain->payload - l4 - PD_TCP_HLEN;
		if (options)
			stamp = pd_hash_word(l4 + PD_TCP_HLEN + 4);
	} else {
		u32 end = ETH_HLEN + min(plain->len, rules->depth);

		pd_hash_add(&h, key, PD_LANE_HEAD, 0, 0);
		if (plain->payload + PD_IDENTITY_BYTES <=
		    min(end, frame->linear))
			pd_add_body(&h, key, frame->data + plain->payload);
		else
			h = pd_add_short_body(h, frame, key, plain->payload,
					      end);
	}
	rec->variant = pd_variant(rules, pd_plain_ipid(plain), 0,
				  frame->before_nat ?: rec->flow_hash, stamp,
				  options);
	rec->fp = pd_hash_fold(h, key) ^ (plain->len - options) ^
		  pd_variant_bits(rec->variant);
}

/* Fill the rest of @rec, but for time, source and packets. */
static __always_inline void pd_plain_complete(const struct pd_plain *plain,
					      struct pd_record *rec)
{
	const struct pd_rules *rules = plain->rules;
	const struct pd_frame *frame = plain->frame;
	const u8 *ip = plain->ip;
	u32 from = plain->payload, variant = rec->variant;

	pd_clear_words(rec, offsetof(struct pd_record, vlan), sizeof(*rec));
	rec->variant = variant;
	rec->len = plain->len;
	rec->flags = PD_REC_MAC | (plain->filtered ? PD_REC_FILTERED : 0);
	if (!plain->v6 && pd_be16(ip + 6) & PD_IPV4_DF)
		rec->flags |= PD_REC_DF;
	memcpy(rec->mac, frame->data, sizeof(rec->mac));
	rec->vlan[0] = frame->vlan;
	rec->excuses = frame->excuses;
	rec->transit = frame->transit;
	rec->ipid = pd_plain_ipid(plain);
	rec->tos = plain->v6 ? pd_be16(ip) >> 4 : ip[1];
	rec->ttl = ip[plain->v6 ? 7 : 8];
	if (plain->proto == IPPROTO_TCP) {
		rec->seq = pd_be32(plain->l4 + 4);
		rec->ack = pd_be32(plain->l4 + 8);
	}
	if (!rules->verify)
		return;
	if (plain->proto == IPPROTO_UDP &&
	    from + PD_IDENTITY_BYTES <= ETH_HLEN + rules->depth)
		from += PD_IDENTITY_BYTES;
	pd_sum_payload(frame, &rules->key, from, ETH_HLEN + plain->len, rec);
}

#endif
