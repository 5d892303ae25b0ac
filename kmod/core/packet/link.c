// SPDX-License-Identifier: GPL-2.0
/* Link headers, frames that are not IP, and traffic that never leaves a link. */
#include "ip.h"
#include "link.h"
#include "wire.h"

#define MAX_HEADERS 24 /* tags, labels and Ethernet headers before one packet */
#define PPPOE_LEN 8
#define PPP_IPV4 0x0021
#define PPP_IPV6 0x0057
#define PPP_MPLS 0x0281
#define PPP_MPLS_MULTICAST 0x0283
#define PPP_CONTROL 0x8000
#define PPP_ADDRESS 0xff03
#define TYPE_VNTAG 0x8926
#define VNTAG_LEN 6
#define TYPE_ARISTA 0xd28b
#define ARISTA_TIMESTAMP 1
#define PBB_LEN 4
#define NSH_LEN 8
#define MACSEC_LEN 6
#define MACSEC_UNKNOWN 0x8c /* another version, encrypted or changed */
#define MACSEC_HAS_SCI 0x20
#define MACSEC_SCI 8
#define MACSEC_ICV 16
#define SNAP_LEN 8
#define SNAP_START 0xaaaa0300
#define OUI_BRIDGE_TUNNEL 0xf8
#define MIN_PAYLOAD (ETH_ZLEN - ETH_HLEN)
#define ARP_FIXED 8
#define MAX_TRAILER 64
#define LLC_STP 0x42
#define LLC_OSI 0xfe
#define LLC_SNAP 0xaa
#define OUI_CISCO 0x00000c
#define IPV6_SCOPE_LINK 2

/* These headers differ from link to link, so pd_rules.depth does not apply. */
static const u8 *peek(const struct pd_packet *pkt, u32 off, u32 len, void *buf)
{
	return off + len > pkt->end ? NULL :
				      pd_frame_peek(pkt->frame, off, len, buf);
}

/* Are the two bytes at @off a common EtherType? */
static bool is_familiar(const struct pd_packet *pkt, u32 off)
{
	u8 buf[2];
	const u8 *p = peek(pkt, off, sizeof(buf), buf);

	return p && pd_is_familiar(pd_be16(p));
}

/* MPLS does not say what it carries, and a MAC address can start with a 4. */
static u16 guess_mpls_payload(const struct pd_packet *pkt, u32 *off)
{
	u32 rest = pkt->end - *off;
	u8 buf[6];
	const u8 *p = peek(pkt, *off, sizeof(buf), buf);
	u32 version, len;

	if (!p)
		return ETH_P_MPLS_UC;
	version = p[0] >> 4;
	if (version == 4 || version == 6) {
		len = version == 4 ? pd_be16(p + 2) :
				     pd_be16(p + 4) + PD_IPV6_HLEN;
		if ((len <= rest && rest - len <= MAX_TRAILER) ||
		    !is_familiar(pkt, *off + 12))
			return version == 4 ? ETH_P_IP : ETH_P_IPV6;
	}
	if (!version && (is_familiar(pkt, *off + PD_MPLS_HLEN + 12) ||
			 !is_familiar(pkt, *off + 12)))
		*off += PD_MPLS_HLEN; /* a pseudowire's control word */
	return ETH_P_TEB;
}

static u16 ppp_type(u16 protocol)
{
	switch (protocol) {
	case PPP_IPV4:
		return ETH_P_IP;
	case PPP_IPV6:
		return ETH_P_IPV6;
	case PPP_MPLS:
	case PPP_MPLS_MULTICAST:
		return ETH_P_MPLS_UC;
	}
	return 0;
}

/* The address and control bytes, and the protocol's first, are optional. */
u16 pd_ppp_open(const u8 *p, u32 *off)
{
	u32 len = pd_be16(p) == PPP_ADDRESS ? 2 : 0;
	u16 protocol = p[len] & 1 ? p[len] : pd_be16(p + len);

	*off += len + (p[len] & 1 ? 1 : 2);
	/* LCP and its kin stay on the link, as the slow protocols do. */
	return protocol & PPP_CONTROL ? ETH_P_SLOW : ppp_type(protocol);
}

u16 pd_nsh_type(u8 protocol)
{
	static const u16 types[] = { 0,		ETH_P_IP,  ETH_P_IPV6,
				     ETH_P_TEB, ETH_P_NSH, ETH_P_MPLS_UC };

	return protocol < ARRAY_SIZE(types) ? types[protocol] : 0;
}

/* The EtherType that ends a header of @len bytes at @off, or 0. */
static u16 last_type(const struct pd_packet *pkt, u32 off, u32 len)
{
	u8 buf[2];
	const u8 *p = peek(pkt, off + len - sizeof(buf), sizeof(buf), buf);

	return p ? pd_be16(p) : 0;
}

/*
 * Like a tunnel it has a device of its own, where a monitor sees the packet a
 * second time. So it is opened only when tunnels are.
 */
static u16 open_macsec(struct pd_packet *pkt, u32 off, const u8 *p, u32 *len)
{
	u16 type;

	if (p[0] & MACSEC_UNKNOWN || pkt->rules->covers.tunnels)
		return 0;
	*len = MACSEC_LEN + (p[0] & MACSEC_HAS_SCI ? MACSEC_SCI : 0) + 2;
	type = last_type(pkt, off, *len);
	if (!type)
		return 0;
	pkt->traits |= PD_TRAIT_TUNNEL;
	/* Nothing else tells where the other protocols end. */
	if (!pd_is_familiar(type) && off + *len + MACSEC_ICV <= pkt->end)
		pkt->end -= MACSEC_ICV;
	return type;
}

/* Set the *@len of a rarer header. Returns the EtherType that follows, or 0. */
static u16 open_rare(struct pd_packet *pkt, u32 off, u16 type, u32 *len)
{
	u8 buf[6];
	const u8 *p = peek(pkt, off, sizeof(buf), buf);

	switch (p ? type : 0) {
	case 0:
		return 0;
	case ETH_P_MACSEC:
		return open_macsec(pkt, off, p, len);
	case ETH_P_8021AH:
		*len = PBB_LEN;
		return ETH_P_TEB;
	case ETH_P_NSH:
		*len = (p[1] & 63) * 4;
		return p[0] >> 6 || *len < NSH_LEN ? 0 : pd_nsh_type(p[3]);
	case TYPE_VNTAG:
		*len = VNTAG_LEN;
		break;
	case TYPE_ARISTA:
		/* The timestamp has 64 bits in format 1, and 48 in format 2. */
		if (pd_be16(p) != ARISTA_TIMESTAMP || (u8)(p[3] / 16 - 1) > 1)
			return 0;
		*len = p[3] / 16 == 1 ? 14 : 12;
		break;
	default:
		if (type >= ETH_P_802_3_MIN || pd_be32(p) != SNAP_START ||
		    p[4] || (p[5] && p[5] != OUI_BRIDGE_TUNNEL))
			return 0;
		*len = SNAP_LEN;
	}
	return last_type(pkt, off, *len);
}

/* Returns false if @type is no wrapping, or its header is cut short. */
static bool unwrap_one(struct pd_packet *pkt, struct pd_record *rec, u32 *off,
		       u16 *type)
{
	u8 buf[ETH_HLEN];
	const u8 *p;

	if (pd_is_tag(*type)) {
		p = peek(pkt, *off, PD_VLAN_HLEN, buf);
		if (!p)
			return false;
		if (!rec->vlan[1])
			rec->vlan[!!rec->vlan[0]] = pd_vlan_of(p);
		*type = pd_be16(p + 2);
		if (pkt->l2_end == *off)
			pkt->l2_end += PD_VLAN_HLEN;
		*off += PD_VLAN_HLEN;
	} else if (*type == ETH_P_TEB) {
		p = peek(pkt, *off, ETH_HLEN, buf);
		if (!p)
			return false;
		memcpy(rec->mac, p, sizeof(rec->mac));
		memset(rec->vlan, 0, sizeof(rec->vlan));
		rec->flags |= PD_REC_MAC;
		*type = pd_be16(p + 12);
		*off += ETH_HLEN;
	} else if (*type == ETH_P_MPLS_UC || *type == ETH_P_MPLS_MC) {
		p = peek(pkt, *off, PD_MPLS_HLEN, buf);
		if (!p)
			return false;
		*off += PD_MPLS_HLEN;
		if (pd_be32(p) & PD_MPLS_BOTTOM)
			*type = guess_mpls_payload(pkt, off);
	} else if (*type == ETH_P_PPP_SES) {
		p = peek(pkt, *off, PPPOE_LEN, buf);
		if (!p || !ppp_type(pd_be16(p + 6)))
			return false;
		*type = ppp_type(pd_be16(p + 6));
		*off += PPPOE_LEN;
	} else {
		u32 len = 0;
		u16 next = open_rare(pkt, *off, *type, &len);

		if (!next)
			return false;
		*type = next;
		*off += len;
	}
	return true;
}

static noinline u16 unwrap(struct pd_packet *pkt, struct pd_record *rec,
			   u32 *off, u16 type)
{
	u32 headers = 0;

	while (unwrap_one(pkt, rec, off, &type)) {
		if (++headers == MAX_HEADERS)
			break;
	}
	*off = min(*off, pkt->end);
	if (headers == MAX_HEADERS || pd_is_tag(type) || type == ETH_P_TEB ||
	    type == ETH_P_MPLS_UC || type == ETH_P_MPLS_MC)
		pkt->traits |= PD_TRAIT_MALFORMED;
	return type;
}

/*
 * Short frames are padded on some links only. Most protocols do not say where
 * the padding starts, so every short frame is compared as if padded with zeros.
 */
void pd_parse_non_ip(struct pd_packet *pkt, struct pd_record *rec, u16 type)
{
	u32 off = pkt->inner_l3;
	u32 len = pkt->end - off;
	u8 buf[ARP_FIXED];
	const u8 *arp;

	if (type < ETH_P_802_3_MIN) {
		if (type > ETH_P_802_2)
			len = min_t(u32, len, type);
		type = 0;
	} else if (type == ETH_P_ARP) {
		arp = pd_peek(pkt, off, sizeof(buf), buf);
		if (arp)
			len = min_t(u32, len,
				    ARP_FIXED + 2 * (arp[4] + arp[5]));
	}
	memset(&rec->flow, 0, sizeof(rec->flow));
	rec->flow.dport = cpu_to_be16(type);
	rec->len = pkt->frame->len;
	pkt->inner_l4 = off;
	pkt->payload = off;
	pkt->end = off + len;
	pkt->proto = 0;
	pkt->head = max_t(u32, len, MIN_PAYLOAD);
}

void pd_parse_link(struct pd_packet *pkt, struct pd_record *rec, u32 off,
		   u16 type)
{
	if (unlikely(type != ETH_P_IP && type != ETH_P_IPV6))
		type = unwrap(pkt, rec, &off, type);
	pkt->inner_l3 = off;
	if (!pkt->wrapped) {
		pkt->l3 = off;
		pkt->type = type;
		pkt->limit = off + pkt->rules->depth;
	}
	if (likely(type == ETH_P_IP || type == ETH_P_IPV6)) {
		if (likely(pd_parse_ip(pkt, rec, type == ETH_P_IPV6)))
			return;
		pkt->traits |= PD_TRAIT_MALFORMED;
	}
	if (pkt->traits & PD_TRAIT_MALFORMED && !pkt->wrapped)
		pkt->cut |= pd_is_cut(pkt, off, PD_IPV6_HLEN);
	pd_parse_non_ip(pkt, rec, type);
}

static bool is_control_frame(const struct pd_packet *pkt,
			     const struct pd_record *rec)
{
	static const u8 bridge_group[] = { 0x01, 0x80, 0xc2, 0x00, 0x00 };
	u8 buf[6];
	const u8 *llc;

	if (!memcmp(rec->mac, bridge_group, sizeof(bridge_group)) &&
	    rec->mac[5] < 16)
		return true;
	switch (be16_to_cpu(rec->flow.dport)) {
	case ETH_P_ARP:
	case ETH_P_RARP:
	case ETH_P_LLDP:
	case ETH_P_SLOW:
	case ETH_P_PAUSE:
	case ETH_P_PAE:
	case ETH_P_LOOPBACK:
		return true;
	case 0:
		llc = pd_frame_peek(pkt->frame, pkt->l3, sizeof(buf), buf);
		return llc && (llc[0] == LLC_STP || llc[0] == LLC_OSI ||
			       (llc[0] == LLC_SNAP &&
				(pd_be32(llc + 2) & 0xffffff) == OUI_CISCO));
	}
	return false;
}

/* MLD, neighbour discovery and redirects, then MLDv2. */
static bool is_control_icmp6(const struct pd_packet *pkt)
{
	u8 type = pkt->head >> 8;

	return (type >= 130 && type <= 137) || type == 143;
}

bool pd_is_control(const struct pd_packet *pkt, const struct pd_record *rec)
{
	const struct pd_flow *flow = &rec->flow;

	if (flow->family == PD_FAMILY_ETHER)
		return is_control_frame(pkt, rec);
	if (flow->family == PD_FAMILY_IPV4)
		return flow->proto == IPPROTO_IGMP ||
		       pd_be32(flow->dst) >> 8 == 0xe00000;
	if (flow->dst[0] == 0xff && (flow->dst[1] & 15) <= IPV6_SCOPE_LINK)
		return true;
	return flow->proto == IPPROTO_ICMPV6 &&
	       !(rec->flags & PD_REC_FRAGMENT) && is_control_icmp6(pkt);
}
