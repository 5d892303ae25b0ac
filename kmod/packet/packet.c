// SPDX-License-Identifier: GPL-2.0
/*
 * The parser's entry, and a short cut for most packets: plain unicast TCP or
 * UDP over Ethernet, with its headers in one piece. The result is exactly what
 * pd_parse_any() would give, for a third of the instructions.
 */
#include "wire.h"

#define TCP_ALIGNED_STAMP 0x0101080a /* NOP, NOP, timestamp, its length */
#define TCP_STAMP_LEN 12
#define FIRST_MULTICAST 224 /* IPv6 multicast starts higher still */
#define LONGEST_HEADERS (PD_IPV6_HLEN + PD_TCP_HLEN + TCP_STAMP_LEN)

/* Spelt out, as a memset() this long compiles to a slow string operation. */
static __always_inline void clear_words(void *mem, size_t size)
{
#pragma GCC unroll 16
	for (size_t i = 0; i < size; i += sizeof(u64))
		memset((u8 *)mem + i, 0, sizeof(u64));
}

static __always_inline void begin(struct pd_packet *pkt,
				  const struct pd_frame *frame,
				  const struct pd_rules *rules,
				  struct pd_record *rec)
{
	clear_words(pkt, offsetof(struct pd_packet, outer));
	clear_words(rec, sizeof(*rec));
	pkt->frame = frame;
	pkt->rules = rules;
}

/* Returns the length of a plain header, or 0. @room bytes can be read. */
static __always_inline u32 transport_length(const u8 *l4, u8 proto, u32 room)
{
	__be16 port;

	if (proto == IPPROTO_UDP && room >= PD_UDP_HLEN) {
		memcpy(&port, l4 + 2, sizeof(port));
		return pd_is_tunnel_port(port) ? 0 : PD_UDP_HLEN;
	}
	if (proto != IPPROTO_TCP || room < PD_TCP_HLEN)
		return 0;
	if (l4[12] >> 4 == (PD_TCP_HLEN + TCP_STAMP_LEN) / 4 &&
	    room >= PD_TCP_HLEN + TCP_STAMP_LEN &&
	    pd_be32(l4 + PD_TCP_HLEN) == TCP_ALIGNED_STAMP)
		return PD_TCP_HLEN + TCP_STAMP_LEN;
	return l4[12] >> 4 == PD_TCP_HLEN / 4 ? PD_TCP_HLEN : 0;
}

/* Changes nothing unless it returns true. @v6 is a constant. */
static __always_inline bool parse_plain(struct pd_packet *restrict pkt,
					const struct pd_frame *frame,
					const struct pd_rules *rules,
					struct pd_record *restrict rec, bool v6)
{
	const u8 *eth = frame->data, *ip = eth + ETH_HLEN;
	const u32 hlen = v6 ? PD_IPV6_HLEN : PD_IPV4_HLEN;
	const u32 alen = v6 ? 16 : 4;
	const u8 *l4 = ip + hlen;
	u32 len = v6 ? hlen + pd_be16(ip + 4) : pd_be16(ip + 2);
	u32 room = min(len, frame->linear - ETH_HLEN);
	u8 proto = ip[v6 ? 6 : 9];
	u32 l4_len;

	if (v6 ? ip[0] >> 4 != 6 :
		 ip[0] != 0x45 ||
			    pd_be16(ip + 6) & (PD_IPV4_MF | PD_IPV4_OFFSET))
		return false;
	if (room < hlen || ETH_HLEN + len > frame->len ||
	    *(l4 - alen) >= FIRST_MULTICAST)
		return false;
	l4_len = transport_length(l4, proto, room - hlen);
	if (!l4_len)
		return false;

	begin(pkt, frame, rules, rec);
	memcpy(rec->mac, eth, sizeof(rec->mac));
	memcpy(rec->flow.src, l4 - alen - alen, alen);
	memcpy(rec->flow.dst, l4 - alen, alen);
	pd_take_ports(rec, l4);
	rec->flow.family = v6 ? PD_FAMILY_IPV6 : PD_FAMILY_IPV4;
	rec->flow.proto = proto;
	rec->len = len;
	rec->flags = PD_REC_MAC;
	rec->vlan[0] = frame->vlan;
	rec->ipid = v6 ? 0 : pd_be16(ip + 4);
	rec->tos = v6 ? pd_be16(ip) >> 4 : ip[1];
	rec->ttl = ip[v6 ? 7 : 8];
	if (proto == IPPROTO_TCP) {
		rec->seq = pd_be32(l4 + 4);
		rec->ack = pd_be32(l4 + 8);
		pkt->tcp_flags = l4[13];
		if (l4_len > PD_TCP_HLEN)
			pkt->stamp = pd_hash_word(l4 + PD_TCP_HLEN + 4);
	}

	pkt->l2_end = ETH_HLEN;
	pkt->l3 = ETH_HLEN;
	pkt->inner_l3 = ETH_HLEN;
	pkt->l4 = ETH_HLEN + hlen;
	pkt->inner_l4 = ETH_HLEN + hlen;
	pkt->payload = ETH_HLEN + hlen + l4_len;
	pkt->end = ETH_HLEN + len;
	pkt->limit = ETH_HLEN + rules->depth;
	pkt->type = v6 ? ETH_P_IPV6 : ETH_P_IP;
	pkt->proto = proto;
	pkt->splits = proto;
	return true;
}

enum pd_parse_result pd_packet_parse(struct pd_packet *pkt,
				     const struct pd_frame *frame,
				     const struct pd_rules *rules,
				     struct pd_record *rec)
{
	bool plain = false;

	if (likely(frame->link == PD_LINK_ETHER && !frame->seg_size &&
		   frame->linear >= ETH_HLEN + PD_IPV4_HLEN &&
		   rules->depth >= LONGEST_HEADERS &&
		   rules->match != PD_MATCH_FRAME)) {
		u16 type = pd_be16(frame->data + 12);

		if (type == ETH_P_IP)
			plain = parse_plain(pkt, frame, rules, rec, false);
		else if (type == ETH_P_IPV6)
			plain = parse_plain(pkt, frame, rules, rec, true);
	}
	if (unlikely(!plain)) {
		begin(pkt, frame, rules, rec);
		return pd_parse_any(pkt, rec);
	}
	return rules->filter ? pd_filter_apply(pkt, rec) : PD_PARSE_COMPARE;
}
