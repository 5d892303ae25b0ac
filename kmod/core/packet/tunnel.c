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
#define GENEVE_RESERVED 0x3f
#define GRE_HLEN 4
#define GRE_CHECKSUM 0x8000
#define GRE_KEY 0x2000
#define GRE_SEQUENCE 0x1000
#define GRE_ACK 0x0080
#define GRE_UNKNOWN 0x4007 /* source routing, or a version other than 0 */
#define GRE_RESERVED 0x0ff8
#define GRE_PPTP 1 /* a version */
#define GRE_PPP 0x880b
#define ERSPAN2_HLEN 8
#define ERSPAN3_HLEN 12
#define ERSPAN3_EXTRA 8
#define ERSPAN3_FRAME_TYPE 0x7c00

#define GPE_VERSION 0x30
#define GPE_HAS_PROTOCOL 0x04
#define GTP_HLEN 8
#define GTP_VERSION_1 3 /* with the bit that tells it from GTP' */
#define GTP_OPTIONAL 0x07
#define GTP_EXTENDED 0x04
#define GTP_PDU 255
#define TZSP_ETHERNET 0x01000001 /* version 1, received */
#define TZSP_SENT 0x00010000
#define TZSP_PADDING 0
#define TZSP_END 1
#define L2TP_LENGTH 0x4000
#define L2TP_SEQUENCE 0x0800
#define L2TP_OFFSET 0x0200
#define L2TP_OPTIONS 0x4b00 /* those, and the priority */
#define L2TP3_MAX_EXTRA 12 /* a cookie, and a sublayer */
#define CAPWAP_HLEN 8
#define CAPWAP_UNKNOWN 0xff000188 /* DTLS, 802.11, a fragment or a keep-alive */
#define MAX_PARTS 16 /* extensions, tags or labels in one header */

#define FRAGMENT_FLAGS (PD_REC_FRAGMENT | PD_REC_MORE)

static bool is_frame(struct pd_packet *pkt, u32 off)
{
	u8 buf[2];
	const u8 *p = pd_peek_outer(pkt, off + 2 * ETH_ALEN, sizeof(buf), buf);

	return p && pd_is_familiar(pd_be16(p));
}

/*
 * Each of these steps *@off over the tunnel's header and returns the EtherType
 * of what follows: ETH_P_TEB for Ethernet, or 0 if this is no such tunnel. A NAT
 * may give any flow a tunnel's port, so reserved bits are worth a look.
 */
static __always_inline u16 open_vxlan(struct pd_packet *pkt, u32 *off)
{
	u8 buf[VXLAN_HLEN];
	const u8 *p = pd_peek_outer(pkt, *off, sizeof(buf), buf);

	*off += VXLAN_HLEN;
	if (!p || !(p[0] & VXLAN_VALID))
		return 0;
	/* Extensions use the reserved bits, but then a frame shows. */
	return pd_be32(p) == PD_VXLAN_START || is_frame(pkt, *off) ? ETH_P_TEB :
								     0;
}

static u16 open_geneve(struct pd_packet *pkt, u32 *off)
{
	u8 buf[GENEVE_HLEN];
	const u8 *p = pd_peek_outer(pkt, *off, sizeof(buf), buf);

	if (!p || p[0] >> 6)
		return 0;
	if ((p[1] & GENEVE_RESERVED || p[7]) && pd_be16(p + 2) != ETH_P_TEB)
		return 0;
	*off += GENEVE_HLEN + p[0] * 4;
	return pd_be16(p + 2);
}

static u16 open_ip(struct pd_packet *pkt, u32 *off)
{
	return pkt->proto == IPPROTO_IPIP ? ETH_P_IP : ETH_P_IPV6;
}

static u16 open_ethernet(struct pd_packet *pkt, u32 *off)
{
	return ETH_P_TEB;
}

static u16 open_ppp(struct pd_packet *pkt, u32 *off)
{
	u8 buf[PD_PPP_HLEN];
	const u8 *p = pd_peek_outer(pkt, *off, sizeof(buf), buf);

	return p ? pd_ppp_open(p, off) : 0;
}

/* For a header that does not say which version of IP follows. */
static u16 open_any_ip(struct pd_packet *pkt, const u32 *off)
{
	u8 buf[1];
	const u8 *p = pd_peek_outer(pkt, *off, sizeof(buf), buf);

	if (p && *p >> 4 == 4)
		return ETH_P_IP;
	return p && *p >> 4 == 6 ? ETH_P_IPV6 : 0;
}

static u16 open_vxlan_gpe(struct pd_packet *pkt, u32 *off)
{
	u8 buf[VXLAN_HLEN];
	const u8 *p = pd_peek_outer(pkt, *off, sizeof(buf), buf);

	if (!p || (p[0] & (GPE_VERSION | VXLAN_VALID)) != VXLAN_VALID ||
	    pd_be16(p + 1))
		return 0;
	*off += VXLAN_HLEN;
	return p[0] & GPE_HAS_PROTOCOL ? pd_nsh_type(p[3]) : ETH_P_TEB;
}

static u16 open_gtp(struct pd_packet *pkt, u32 *off)
{
	u8 buf[2];
	const u8 *p = pd_peek_outer(pkt, *off, sizeof(buf), buf);
	bool extended;

	if (!p || p[0] >> 4 != GTP_VERSION_1 || p[1] != GTP_PDU)
		return 0;
	extended = p[0] & GTP_EXTENDED;
	*off += GTP_HLEN + (p[0] & GTP_OPTIONAL ? 4 : 0);

	/* A header ends in the next one's type, and that starts with its length. */
	for (u32 i = 0; extended && i < MAX_PARTS; i++) {
		p = pd_peek_outer(pkt, *off - 1, sizeof(buf), buf);
		if (!p)
			return 0;
		extended = p[0];
		*off += extended ? p[1] * 4 : 0;
	}
	return extended ? 0 : open_any_ip(pkt, off);
}

static u16 open_tzsp(struct pd_packet *pkt, u32 *off)
{
	u8 buf[4];
	const u8 *p = pd_peek_outer(pkt, *off, sizeof(buf), buf);

	if (!p || (pd_be32(p) & ~TZSP_SENT) != TZSP_ETHERNET)
		return 0;
	*off += sizeof(buf);
	for (u32 i = 0; i < MAX_PARTS; i++) {
		p = pd_peek_outer(pkt, (*off)++, 2, buf);
		if (!p || p[0] == TZSP_END)
			return p ? ETH_P_TEB : 0;
		if (p[0] != TZSP_PADDING)
			*off += 1 + p[1];
	}
	return 0;
}

/* Only the two ends know what follows the session ID, so look for the frame. */
static u16 open_l2tp3(struct pd_packet *pkt, u32 *off)
{
	u8 buf[4];
	const u8 *p = pd_peek_outer(pkt, *off, sizeof(buf), buf);

	if (!p || !pd_be32(p))
		return 0;
	for (u32 extra = 0; extra <= L2TP3_MAX_EXTRA; extra += 4) {
		*off += 4;
		if (is_frame(pkt, *off))
			return ETH_P_TEB;
	}
	return 0;
}

static u16 open_l2tp(struct pd_packet *pkt, u32 *off)
{
	u8 buf[2];
	const u8 *p = pd_peek_outer(pkt, *off, sizeof(buf), buf);
	u16 flags = p ? pd_be16(p) : 0;

	*off += 4;
	if (flags == 3)
		return open_l2tp3(pkt, off);
	if ((flags & ~L2TP_OPTIONS) != 2)
		return 0;
	*off += 2 + (flags & L2TP_LENGTH ? 2 : 0) +
		(flags & L2TP_SEQUENCE ? 4 : 0);
	if (flags & L2TP_OFFSET) {
		p = pd_peek_outer(pkt, *off, sizeof(buf), buf);
		if (!p)
			return 0;
		*off += sizeof(buf) + pd_be16(p);
	}
	return open_ppp(pkt, off);
}

static u16 open_capwap(struct pd_packet *pkt, u32 *off)
{
	u8 buf[CAPWAP_HLEN];
	const u8 *p = pd_peek_outer(pkt, *off, sizeof(buf), buf);

	if (!p || pd_be32(p) & CAPWAP_UNKNOWN || pd_be16(p + 6) ||
	    (p[1] >> 3) * 4 < CAPWAP_HLEN)
		return 0;
	*off += (p[1] >> 3) * 4;
	return ETH_P_TEB;
}

/*
 * Any bytes are labels. So a pseudowire's control word must follow them, or IP
 * that ends with the datagram.
 */
static u16 open_mpls(struct pd_packet *pkt, u32 *off)
{
	u32 at = *off - PD_UDP_HLEN, end, len;
	u8 buf[PD_MPLS_HLEN + 6];
	const u8 *p = pd_peek_outer(pkt, at, PD_UDP_HLEN, buf);

	end = p ? at + pd_be16(p + 4) : 0;
	at = *off;
	for (u32 i = 0; i < MAX_PARTS; i++) {
		p = pd_peek_outer(pkt, at, sizeof(buf), buf);
		if (!p)
			break;
		at += PD_MPLS_HLEN;
		if (!(pd_be32(p) & PD_MPLS_BOTTOM))
			continue;
		p += PD_MPLS_HLEN;
		len = *p >> 4 == 6 ? PD_IPV6_HLEN + pd_be16(p + 4) :
				     pd_be16(p + 2);
		return !pd_be16(p) || at + len == end ? ETH_P_MPLS_UC : 0;
	}
	return 0;
}

static u16 open_gre(struct pd_packet *pkt, u32 *off)
{
	u8 buf[ERSPAN3_HLEN];
	const u8 *p = pd_peek_outer(pkt, *off, GRE_HLEN, buf);
	u16 flags, type;

	if (!p)
		return 0;
	flags = pd_be16(p);
	type = pd_be16(p + 2);
	*off += GRE_HLEN + 4 * (!!(flags & GRE_CHECKSUM) + !!(flags & GRE_KEY) +
				!!(flags & GRE_SEQUENCE));
	if ((flags & GRE_UNKNOWN) == GRE_PPTP && type == GRE_PPP) {
		*off += flags & GRE_ACK ? 4 : 0;
		return open_ppp(pkt, off);
	}
	if (flags & GRE_UNKNOWN ||
	    (pkt->proto == IPPROTO_UDP && flags & GRE_RESERVED))
		return 0;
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
static u16 port_by_header(const struct pd_packet *pkt)
{
	u32 off = pkt->payload;
	bool vxlan;
	u8 buf[4];

	if (!pkt->rules->covers.loosely || off + sizeof(buf) > pkt->end ||
	    pd_frame_read(pkt->frame, off, buf, sizeof(buf)) < sizeof(buf) ||
	    !pd_starts_like_tunnel(buf))
		return 0;
	vxlan = pd_be32(buf) == PD_VXLAN_START;
	off += (vxlan ? VXLAN_HLEN : GENEVE_HLEN + buf[0] * 4) + 2 * ETH_ALEN;
	if (off + sizeof(buf) > pkt->end ||
	    pd_frame_read(pkt->frame, off, buf, sizeof(buf)) < sizeof(buf) ||
	    pd_be16(buf) != (buf[2] >> 4 == 6 ? ETH_P_IPV6 : ETH_P_IP))
		return 0;
	return vxlan ? VXLAN_PORT : GENEVE_PORT;
}

/* The port by which PD_TUNNELS has the tunnel that this could be, or 0. */
static u16 usual_port(const struct pd_packet *pkt, const struct pd_record *rec)
{
	u16 sport = be16_to_cpu(rec->flow.sport);
	u16 dport = be16_to_cpu(rec->flow.dport), port;

	if (pkt->splits != IPPROTO_UDP)
		return 0;
	port = pd_aliased_port(pkt->rules, dport);
	if (port || pd_is_tunnel_port(dport, false))
		return port ?: dport;
	port = port_by_header(pkt);
	return !port && pd_is_tunnel_port(sport, true) ? sport : port;
}

#define TRY(row_proto, row_port, answers, open)              \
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
	       !pkt->rules->covers.frame && port;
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
