// SPDX-License-Identifier: GPL-2.0
/*
 * Tunnels are parsed even where the outer packet is the one compared. Its first
 * bytes of payload are the inner headers, whose checksums and lengths change
 * under offload, so it is identified by the inner packet's fields instead.
 */
#include "link.h"
#include "tunnel.h"

#define VXLAN_HLEN 8
#define VXLAN_PORT 4789
#define VXLAN_VALID 0x08
#define GENEVE_HLEN 8
#define GENEVE_PORT 6081
#define GRE_HLEN 4
#define GRE_CHECKSUM 0x8000
#define GRE_KEY 0x2000
#define GRE_SEQUENCE 0x1000
#define GRE_UNKNOWN 0x4007 /* source routing, or a version other than 0 */
#define ERSPAN2_HLEN 8
#define ERSPAN3_HLEN 12
#define ERSPAN3_EXTRA 8
#define ERSPAN3_FRAME_TYPE 0x7c00

#define FRAGMENT_FLAGS (PD_REC_FRAGMENT | PD_REC_MORE)

/*
 * Each of these steps *@off over the tunnel's header and returns the EtherType
 * of what follows: ETH_P_TEB for Ethernet, or 0 if this is no such tunnel.
 */
static __always_inline u16 open_vxlan(struct pd_packet *pkt, u32 *off)
{
	u8 buf[VXLAN_HLEN];
	const u8 *p = pd_peek_outer(pkt, *off, sizeof(buf), buf);

	*off += VXLAN_HLEN;
	return p && p[0] & VXLAN_VALID ? ETH_P_TEB : 0;
}

static u16 open_geneve(struct pd_packet *pkt, u32 *off)
{
	u8 buf[GENEVE_HLEN];
	const u8 *p = pd_peek_outer(pkt, *off, sizeof(buf), buf);

	if (!p || p[0] >> 6)
		return 0;
	*off += GENEVE_HLEN + p[0] * 4;
	return pd_be16(p + 2);
}

static u16 open_ip(struct pd_packet *pkt, u32 *off)
{
	return pkt->proto == IPPROTO_IPIP ? ETH_P_IP : ETH_P_IPV6;
}

static u16 open_gre(struct pd_packet *pkt, u32 *off)
{
	u8 buf[ERSPAN3_HLEN];
	const u8 *p = pd_peek_outer(pkt, *off, GRE_HLEN, buf);
	u16 flags, type;

	if (!p || pd_be16(p) & GRE_UNKNOWN)
		return 0;
	flags = pd_be16(p);
	type = pd_be16(p + 2);
	*off += GRE_HLEN + 4 * (!!(flags & GRE_CHECKSUM) + !!(flags & GRE_KEY) +
				!!(flags & GRE_SEQUENCE));
	if (type == ETH_P_ERSPAN) {
		/* Type I has no sequence number and no header of its own. */
		*off += flags & GRE_SEQUENCE ? ERSPAN2_HLEN : 0;
		return ETH_P_TEB;
	}
	if (type != ETH_P_ERSPAN2)
		return type;
	p = pd_peek_outer(pkt, *off, ERSPAN3_HLEN, buf);
	if (!p || pd_be16(p + 10) & ERSPAN3_FRAME_TYPE)
		return 0;
	*off += ERSPAN3_HLEN + (p[11] & 1 ? ERSPAN3_EXTRA : 0);
	return ETH_P_TEB;
}

/* Under --match auto, Ethernet with IP in it gives away a tunnel on any port. */
static u16 usual_port(const struct pd_packet *pkt, const struct pd_record *rec)
{
	u16 port = be16_to_cpu(rec->flow.dport);
	u32 off = pkt->payload;
	bool vxlan;
	u8 buf[4];

	if (pkt->splits != IPPROTO_UDP)
		return 0;
	if (!pkt->rules->covers.loosely || pd_is_tunnel_port(port) ||
	    off + sizeof(buf) > pkt->end ||
	    pd_frame_read(pkt->frame, off, buf, sizeof(buf)) < sizeof(buf) ||
	    !pd_starts_like_tunnel(buf))
		return port;
	vxlan = pd_be32(buf) == PD_VXLAN_START;
	off += (vxlan ? VXLAN_HLEN : GENEVE_HLEN + buf[0] * 4) + 2 * ETH_ALEN;
	if (off + sizeof(buf) > pkt->end ||
	    pd_frame_read(pkt->frame, off, buf, sizeof(buf)) < sizeof(buf) ||
	    pd_be16(buf) != (buf[2] >> 4 == 6 ? ETH_P_IPV6 : ETH_P_IP))
		return port;
	return vxlan ? VXLAN_PORT : GENEVE_PORT;
}

#define TRY(row_proto, row_port, open)                       \
	if (pkt->proto == (row_proto) && port == (row_port)) \
		type = open(pkt, off);

static u16 open_tunnel(struct pd_packet *pkt, u16 port, u32 *off)
{
	u16 type = 0;

	PD_TUNNELS(TRY);
	return type;
}

static void parse_inner(struct pd_packet *pkt, struct pd_record *inner, u32 off,
			u16 type)
{
	pkt->partial |= inner->flags & PD_REC_FRAGMENT;
	pkt->splits = 0;
	pkt->head = 0;
	pkt->jumbo = 0;
	memset(inner, 0, sizeof(*inner));
	pd_parse_link(pkt, inner, off, type);
}

/* The inner packet takes the record, but an outer fragment stays a fragment. */
static void take_inner(const struct pd_packet *pkt, struct pd_record *rec,
		       struct pd_record *inner)
{
	if (pkt->partial) {
		/* Only one level of fragments is put together again. */
		if (inner->flags & PD_REC_FRAGMENT)
			inner->flags |= PD_REC_OPAQUE;
		inner->flags &= ~FRAGMENT_FLAGS;
		inner->flags |= PD_REC_INNER |
				(rec->flags & (FRAGMENT_FLAGS | PD_REC_OPAQUE));
		inner->frag_off = rec->frag_off;
		inner->frag_len = rec->frag_len;
		inner->frag_key = rec->frag_key;
		inner->datagram_id = rec->datagram_id;
	}
	*rec = *inner;
}

/* The outer packet keeps the record, and the inner one adds to its identity. */
static void add_inner(struct pd_packet *pkt, struct pd_record *rec,
		      const struct pd_record *inner)
{
	pkt->inner_flow = pd_flow_sum(&inner->flow, &pkt->rules->key);
	pkt->inner_ipv4 = inner->flow.family == PD_FAMILY_IPV4;
	pkt->inner_id = inner->ipid;
	pkt->inner_len = inner->flow.family ? inner->len : 0;
	rec->seq = inner->seq;
	rec->ack = inner->ack;
	rec->mss = inner->mss;
	rec->flags &= ~PD_REC_WRAPPED;
	/* A fragment has its datagram's fingerprint only once it is joined. */
	if (pkt->rules->covers.loosely && inner->flow.family &&
	    !(inner->flags & PD_REC_FRAGMENT))
		rec->flags |= PD_REC_WRAPPED;
	if (inner->flags & PD_REC_FRAGMENT && pkt->splits == IPPROTO_UDP)
		pkt->splits = 0;
}

/* Was a tunnel's traffic merged as plain UDP, one whole datagram a segment? */
static bool is_merged(const struct pd_packet *pkt, u16 port, u32 depth)
{
	return unlikely(pkt->frame->seg_proto == IPPROTO_UDP) &&
	       pkt->splits == IPPROTO_UDP &&
	       (depth || !pkt->frame->seg_tunnel) &&
	       !pkt->rules->covers.frame && pd_is_tunnel_port(port);
}

/* In a capture, merged datagrams show as another tunnel header after the first. */
static void find_stride(struct pd_packet *pkt, u32 start, u32 end)
{
	u8 first[4], next[4];

	if (likely(end < pkt->end + VXLAN_HLEN + PD_IPV4_HLEN) || pkt->partial)
		return;
	if (pd_frame_read(pkt->frame, pkt->end, next, 4) < 4 ||
	    (pd_frame_read(pkt->frame, start, first, 4) == 4 &&
	     !memcmp(first, next, 4)))
		pkt->stride = pkt->end - start;
}

void pd_parse_tunnels(struct pd_packet *pkt, struct pd_record *rec)
{
	struct pd_record inner = *rec;

	for (u32 depth = 0; depth < PD_MAX_TUNNELS; depth++) {
		u32 start = pkt->payload, end = pkt->end, off = start;
		bool udp = pkt->splits == IPPROTO_UDP;
		u16 port = usual_port(pkt, &inner), type;

		if (is_merged(pkt, port, depth)) {
			pkt->traits |= PD_TRAIT_TUNNEL;
			pkt->nested = !depth;
			/* Inside another tunnel its segments are not rebuilt. */
			if (depth)
				pkt->splits = 0;
			return;
		}
		type = inner.frag_off ? 0 : open_tunnel(pkt, port, &off);
		if (type < ETH_P_802_3_MIN || off >= end)
			return;
		pkt->traits |= PD_TRAIT_TUNNEL;
		pkt->wrapped = pkt->rules->covers.tunnels;
		parse_inner(pkt, &inner, off, type);
		if (udp && !depth)
			find_stride(pkt, start, end);
		if (pkt->wrapped) {
			add_inner(pkt, rec, &inner);
		} else {
			take_inner(pkt, rec, &inner);
			pkt->opened = off;
			pkt->opened_type = type;
			pkt->l4 = pkt->inner_l4;
		}
	}
}
