/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Bytes to records:
 *
 *	if (pd_packet_parse(&pkt, &frame, rules, &base) == PD_PARSE_COMPARE)
 *		for (i = 0; i < pd_packet_segments(&pkt); i++) {
 *			rec = base;
 *			pd_packet_identify(&pkt, i, &rec);
 *			rec.time = ..., rec.source = ..., rec.packets = 1;
 *		}
 *
 * No input fails: what cannot be parsed is compared by its bytes. Hot paths try
 * plain.h first.
 */
#ifndef _PD_PACKET_H
#define _PD_PACKET_H

#include "frame.h"
#include "record.h"

#define PD_MAX_FRAME (1U << 20) /* a longer frame is read only this far */
#define PD_MAX_SEGMENTS 2048 /* an aggregate of more is PD_REC_OPAQUE */
#define PD_MAX_TUNNELS 4
#define PD_MAX_ALIASES 16
#define PD_IDENTITY_BYTES 64
#define PD_DEPTH_ALL PD_MAX_FRAME

/*
 * What two copies must share to be the same packet. Only pd_config_rules()
 * knows which options lead to which answers.
 */
struct pd_covers {
	bool addresses; /* and ports and ICMP IDs: all copies have one flow */
	bool ipid;
	bool seq; /* TCP's sequence and acknowledgement numbers */
	bool tunnels; /* their headers; if not, the packet inside is compared */
	bool frame; /* every byte, so nothing is segmented or reassembled */

	/*
	 * --match auto: @addresses only break ties, and a tunnel's packet has the
	 * fingerprint of the one inside, although it stays closed.
	 */
	bool loosely;
};

/* UDP to @port is read as the tunnel whose @usual port this is. */
struct pd_alias {
	u16 port, usual;
};

struct sock_filter;

/* How frames become records. All sources of a set share one. */
struct pd_rules {
	struct pd_hash_key key;
	struct pd_covers covers;
	bool control; /* compare link-local control traffic too */
	bool verify; /* set pd_record.sum */
	bool translated; /* copies may meet the filter with other addresses */

	/*
	 * Bytes from pd_packet.l3 onwards that every source kept, an IPv6
	 * fragment header not counted. A packet that keeps fewer, and needs
	 * them, is PD_REC_OPAQUE.
	 */
	u32 depth;

	/* Classic BPF for DLT_EN10MB that passed pd_filter_check(), or NULL. */
	const struct sock_filter *filter;

	u32 num_aliases;
	struct pd_alias aliases[PD_MAX_ALIASES];
};

/* Is the flow a part of the fingerprint's core? */
static __always_inline bool pd_rules_fix_flow(const struct pd_rules *rules)
{
	return rules->covers.addresses && !rules->covers.loosely;
}

/* Does a filter see the same addresses and ports in every copy? */
static __always_inline bool pd_rules_filter_flow(const struct pd_rules *rules)
{
	return rules->covers.addresses && !READ_ONCE(rules->translated);
}

/* To parse a frame outside any comparison. */
#define PD_DEFAULT_RULES \
	{ .covers = { true, true, true, true }, .depth = PD_DEPTH_ALL }

enum pd_trait {
	PD_TRAIT_MALFORMED = BIT(0), /* compared by its bytes */
	PD_TRAIT_TUNNEL = BIT(1), /* a tunnel, whether opened or not */
};

/* Offsets are into the frame. */
struct pd_packet {
	const struct pd_frame *frame;
	const struct pd_rules *rules;
	u32 l2_end; /* past the Ethernet header and its tags */
	u32 opened; /* past the header of the last tunnel opened, or 0 */
	u32 l3; /* the network header that is compared */
	u32 l4; /* the transport header that goes with it */
	u32 inner_l3; /* as l3 and l4, but inside any unopened tunnel */
	u32 inner_l4;
	u32 payload; /* the innermost payload */
	u32 end; /* of that payload, padding and trailers left out */
	u32 limit; /* the identity reads nothing from here on */

	/*
	 * What frame->seg_size said, where it applies to this packet. For a
	 * capture, set it between parsing and identifying if @splits is set.
	 */
	u32 seg_size;
	u32 stride; /* of a tunnel's datagrams, if the frame seems to hold several */
	u8 splits; /* IPPROTO_TCP or _UDP if it could be an aggregate, or 0 */
	bool fixed_id;

	u8 traits; /* enum pd_trait */
	u8 proto; /* of inner_l4 */
	u8 tcp_flags;
	u8 jumbo; /* bytes of BIG TCP's hop-by-hop header, in no segment */
	u16 type; /* EtherType of l3 */
	u16 opened_type; /* EtherType at @opened */
	u16 inner_id;
	bool inner_ipv4;
	bool wrapped; /* in a tunnel that stays closed: inner_l3 is not l3 */
	bool nested; /* each segment has tunnel and inner headers of its own */
	bool partial; /* the first fragment of a tunnel: the rest is elsewhere */
	bool cut; /* the capture lacks a header that says what to compare */
	bool refilter; /* the filter read what may differ between segments */
	u32 inner_len; /* IP length at inner_l3 */
	u64 head; /* identifying words of the transport header */
	u64 stamp; /* TCP timestamp and echo, or 0 */
	struct pd_hash inner_flow; /* if @wrapped, its pd_flow_sum() */
};

enum pd_parse_result {
	PD_PARSE_COMPARE,
	PD_PARSE_CONTROL, /* ignored: link-local control traffic */
	PD_PARSE_FILTERED, /* ignored: no copy of it can pass the filter */
};

/* Fill @rec, but for time, source, packets and what pd_packet_identify() sets. */
enum pd_parse_result pd_packet_parse(struct pd_packet *pkt,
				     const struct pd_frame *frame,
				     const struct pd_rules *rules,
				     struct pd_record *rec);

/*
 * Turn @rec, as pd_packet_parse() left it, into the record of segment @index:
 * set fp, variant, flow_hash and sum; adjust len, ipid, seq and PD_REC_FILTERED.
 */
void pd_packet_identify(const struct pd_packet *pkt, u32 index,
			struct pd_record *rec);

static inline u32 pd_packet_segments(const struct pd_packet *pkt)
{
	if (likely(!pkt->seg_size) || pkt->end - pkt->payload <= pkt->seg_size)
		return 1;
	return (pkt->end - pkt->payload - 1) / pkt->seg_size + 1;
}

#endif
