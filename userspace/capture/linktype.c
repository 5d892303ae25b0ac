// SPDX-License-Identifier: GPL-2.0
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <linux/kernel.h>
#include <netinet/in.h>
#include <zlib.h>

#include "core/packet/link.h"
#include "core/packet/wire.h"
#include "linktype.h"
#include "wlan.h"

/* For payloads with no EtherType: a reserved one, compared by its bytes. */
#define TYPE_UNKNOWN 0xffff
#define TYPE_ANY_IP 0
#define TYPE_CONTROL ETH_P_SLOW /* for what is no packet of the network's */
#define NFLOG_FORWARD 2 /* the hook between those for input and for output */
#define NFLOG_HEADER 1
#define NFLOG_PAYLOAD 9
#define JUNIPER_INBOUND 0x01
#define JUNIPER_NO_L2 0x02
#define JUNIPER_EXTENDED 0x80
#define DSA_FROM_CPU 1
#define DSA_TAGGED 0x20
#define CRC32_RESIDUE 0x2144df1c
#define MAX_WIRE_FRAME 16384

struct link_header {
	u16 linktype;
	u8 header; /* its least length */
	u16 type; /* of the payload, if there is no @open */

	/* Set the frame's link or type, and any direction. Returns the length. */
	u32 (*open)(const u8 *data, u32 kept, struct pd_frame *frame);
};

static u16 cooked_type(const u8 *field)
{
	u16 type = pd_be16(field);

	return type >= ETH_P_802_3_MIN || type == ETH_P_802_2 ? type :
								TYPE_UNKNOWN;
}

static u8 direction(bool sent)
{
	return sent ? PD_FRAME_OUTBOUND : PD_FRAME_INBOUND;
}

static u32 open_cooked1(const u8 *data, u32 kept, struct pd_frame *frame)
{
	frame->type = cooked_type(data + 14);
	frame->direction = direction(pd_be16(data) == PACKET_OUTGOING);
	return 16;
}

static u32 open_cooked2(const u8 *data, u32 kept, struct pd_frame *frame)
{
	frame->type = cooked_type(data);
	frame->direction = direction(data[10] == PACKET_OUTGOING);
	return 20;
}

/* The family is in the writer's byte order, and each BSD numbers IPv6 anew. */
static u32 open_loopback(const u8 *data, u32 kept, struct pd_frame *frame)
{
	u8 family = data[0] | data[3];

	if (family == 2)
		frame->type = ETH_P_IP;
	else if (family == 10 || family == 24 || family == 28 || family == 30)
		frame->type = ETH_P_IPV6;
	return 4;
}

static u32 open_cisco(const u8 *data, u32 kept, struct pd_frame *frame)
{
	frame->type = cooked_type(data + 2);
	return 4;
}

static u32 open_ppp(const u8 *data, u32 kept, struct pd_frame *frame)
{
	u32 off = 0;

	if ((data[0] & 0x7f) == 0x0f && !data[1])
		return open_cisco(data, kept, frame);
	frame->type = pd_ppp_open(data, &off) ?: TYPE_UNKNOWN;
	return off;
}

static u32 open_ppp_with_direction(const u8 *data, u32 kept,
				   struct pd_frame *frame)
{
	frame->direction = direction(data[0]);
	return 1 + open_ppp(data + 1, kept - 1, frame);
}

/* Attributes are in the writer's byte order, which the first one's type shows. */
static u32 open_nflog(const u8 *data, u32 kept, struct pd_frame *frame)
{
	bool big = data[7];

	frame->type = TYPE_ANY_IP;
	for (u32 off = 4, len = 4; len >= 4 && off + 8 <= kept;
	     off += ALIGN(len, 4)) {
		const u8 *p = data + off;
		u8 type = p[2 + big];

		len = p[big] | p[!big] << 8;
		if (type == NFLOG_PAYLOAD)
			return off + 4;
		if (type != NFLOG_HEADER)
			continue;
		frame->type = pd_be16(p + 4);
		if (p[6] != NFLOG_FORWARD)
			frame->direction = direction(p[6] > NFLOG_FORWARD);
	}
	frame->type = TYPE_CONTROL;
	return 0;
}

static u32 open_pflog(const u8 *data, u32 kept, struct pd_frame *frame)
{
	frame->type = TYPE_ANY_IP;
	frame->direction = data[60] <= PD_FRAME_OUTBOUND ? data[60] : 0;
	return ALIGN(data[0], 4);
}

static u32 open_juniper(const u8 *data, u32 kept, struct pd_frame *frame)
{
	u32 off = data[3] & JUNIPER_EXTENDED ? 6 + pd_be16(data + 4) : 4;

	frame->direction = direction(!(data[3] & JUNIPER_INBOUND));
	if (data[3] & JUNIPER_NO_L2) {
		frame->type = TYPE_ANY_IP;
		return off + 4;
	}
	frame->link = PD_LINK_ETHER;
	return off;
}

/* Marvell's tag follows the MAC addresses, and takes a VLAN tag's place. */
static u32 open_dsa(const u8 *data, u32 kept, struct pd_frame *frame)
{
	const u8 *tag = data + 2 * ETH_ALEN;

	frame->direction = direction(tag[0] >> 6 == DSA_FROM_CPU);
	frame->vlan = tag[0] & DSA_TAGGED ? pd_vlan_of(tag + 2) : 0;
	frame->type = pd_be16(tag + 4) ?: TYPE_UNKNOWN;
	return ETH_HLEN + 4;
}

static u32 open_edsa(const u8 *data, u32 kept, struct pd_frame *frame)
{
	return 4 + open_dsa(data + 4, kept - 4, frame);
}

/* As editcap leaves the records of an ERF file. */
static u32 open_erf(const u8 *data, u32 kept, struct pd_frame *frame)
{
	u32 off = 16;

	for (u8 more = data[8]; more & ERF_EXTENDED && off < kept; off += 8)
		more = data[off];
	switch (data[8] & ~ERF_EXTENDED) {
	case 2: /* Ethernet, and the same with a colour */
	case 11:
	case 16:
	case 20:
		frame->link = PD_LINK_ETHER;
		return off + 2;
	case 1: /* packet over SONET */
		return off + PD_PPP_HLEN > kept ?
			       0 :
			       off + open_ppp(data + off, kept - off, frame);
	case 22:
	case 23:
		frame->type = TYPE_ANY_IP;
		break;
	case ERF_META:
		frame->type = TYPE_CONTROL;
	}
	return off;
}

static u32 open_inner(u32 linktype, u32 off, struct pd_frame *frame);

static u32 open_pktap(const u8 *data, u32 kept, struct pd_frame *frame)
{
	frame->direction = data[36] & 3 ? direction(data[36] & 2) : 0;
	return open_inner(read_le32(data + 8), read_le32(data), frame);
}

static u32 open_ppi(const u8 *data, u32 kept, struct pd_frame *frame)
{
	if (read_le32(data + 4) == LINKTYPE_IEEE802_11)
		return wlan_open(LINKTYPE_PPI, frame);
	return open_inner(read_le32(data + 4), read_le32(data) >> 16, frame);
}

static u32 open_radiotap(const u8 *data, u32 kept, struct pd_frame *frame)
{
	return wlan_open(LINKTYPE_RADIOTAP, frame);
}

static u32 open_wlan(const u8 *data, u32 kept, struct pd_frame *frame)
{
	return wlan_open(LINKTYPE_IEEE802_11, frame);
}

/* Ethernet is not here, since its header is part of the frame. */
static const struct link_header headers[] = {
	{ LINKTYPE_LINUX_SLL2, 20, .open = open_cooked2 },
	{ 113, 16, .open = open_cooked1 },
	{ LINKTYPE_RAW, 0, TYPE_ANY_IP },
	{ 228, 0, ETH_P_IP },
	{ 229, 0, ETH_P_IPV6 },
	{ 0, 4, .open = open_loopback },
	{ 108, 4, .open = open_loopback },
	{ 9, PD_PPP_HLEN, .open = open_ppp },
	{ 50, PD_PPP_HLEN, .open = open_ppp },
	{ 204, 1 + PD_PPP_HLEN, .open = open_ppp_with_direction },
	{ 51, 0, ETH_P_PPP_SES },
	{ 104, 4, .open = open_cisco },
	{ 239, 8, .open = open_nflog },
	{ 117, 61, .open = open_pflog },
	{ 178, 6, .open = open_juniper },
	{ 284, ETH_HLEN + 4, .open = open_dsa },
	{ 285, ETH_HLEN + 8, .open = open_edsa },
	{ 197, 16, .open = open_erf },
	{ LINKTYPE_PKTAP, 40, .open = open_pktap },
	{ LINKTYPE_PPI, 8, .open = open_ppi },
	{ LINKTYPE_RADIOTAP, 8, .open = open_radiotap },
	{ LINKTYPE_IEEE802_11, 2, .open = open_wlan },
};

static const struct link_header *linktype_find(u16 linktype)
{
	for (size_t i = 0; i < ARRAY_SIZE(headers); i++)
		if (headers[i].linktype == linktype)
			return &headers[i];
	return NULL;
}

/* Old files have their platform's own number for DLT_RAW. */
u16 linktype_canonical(u16 linktype)
{
	return linktype == 12 || linktype == 14 ? LINKTYPE_RAW : linktype;
}

bool linktype_supported(u16 linktype)
{
	return linktype == LINKTYPE_ETHERNET || linktype_find(linktype);
}

static bool skip(struct pd_frame *frame, u32 bytes)
{
	if (bytes > frame->kept)
		return false;
	frame->data += bytes;
	frame->kept -= bytes;
	frame->len -= bytes;
	return true;
}

static void strip_header(const struct link_header *format,
			 struct pd_frame *frame)
{
	frame->link = PD_LINK_NONE;
	frame->type = format->open ? TYPE_UNKNOWN : format->type;
	if (format->open && frame->kept >= format->header &&
	    !skip(frame, format->open(frame->data, frame->kept, frame))) {
		frame->link = PD_LINK_NONE;
		frame->type = TYPE_UNKNOWN;
	}
}

/* Strip a header of @off bytes, and that of @linktype after it. Returns 0. */
static u32 open_inner(u32 linktype, u32 off, struct pd_frame *frame)
{
	const struct link_header *format =
		linktype_find(linktype_canonical(linktype));

	if (linktype == LINKTYPE_PKTAP || linktype == LINKTYPE_PPI ||
	    linktype > U16_MAX || !skip(frame, off))
		return 0;
	if (linktype == LINKTYPE_ETHERNET)
		frame->link = PD_LINK_ETHER;
	else if (format)
		strip_header(format, frame);
	return 0;
}

void linktype_frame(const struct captured *packet, struct pd_frame *frame)
{
	u32 len = packet->len - min_t(u32, packet->fcs, packet->len);

	*frame = (struct pd_frame){
		.data = packet->data,
		.kept = min(packet->kept, len),
		.len = len,
		.link = PD_LINK_ETHER,
		.direction = packet->direction,
	};
	if (likely(packet->linktype == LINKTYPE_ETHERNET)) {
		/* Its header is part of the frame. */
	} else if (packet->subframe) {
		skip(frame, packet->subframe);
		frame->len = wlan_subframe_len(packet);
		frame->kept = min(frame->kept, frame->len);
	} else {
		strip_header(linktype_find(packet->linktype), frame);
	}
	frame->linear = frame->kept;
}

static noinline u32 unwrap(const struct pd_frame *frame, u16 *type)
{
	static const struct pd_rules rules = PD_DEFAULT_RULES;
	struct pd_packet pkt;
	struct pd_record rec;

	pd_packet_parse(&pkt, frame, &rules, &rec);
	*type = pkt.type;
	return pkt.l3;
}

/*
 * Where in @packet its IP header says that it ends, or 0 if none does. Only an
 * @offloaded packet, which was never on a wire, has a header that says nothing.
 */
static noinline u32 stated_end(const struct captured *packet, bool *offloaded)
{
	struct pd_frame frame;
	u32 off = 0, len;
	const u8 *ip;
	u16 type;

	linktype_frame(packet, &frame);
	type = frame.type;
	if (frame.link == PD_LINK_ETHER) {
		if (frame.kept < ETH_HLEN)
			return 0;
		off = ETH_HLEN;
		type = pd_be16(frame.data + off - 2);
	}
	if (type == ETH_P_8021Q && off + PD_VLAN_HLEN <= frame.kept) {
		off += PD_VLAN_HLEN;
		type = pd_be16(frame.data + off - 2);
	}
	if (type != ETH_P_IP && type != ETH_P_IPV6)
		off = unwrap(&frame, &type);
	if (off + PD_IPV4_HLEN > frame.kept)
		return 0;

	ip = frame.data + off;
	if (type == ETH_P_IP && ip[0] >> 4 == 4)
		len = pd_be16(ip + 2);
	else if (type == ETH_P_IPV6 && ip[0] >> 4 == 6)
		len = pd_be16(ip + 4);
	else
		return 0;
	*offloaded = !len && (type == ETH_P_IP || ip[6] != IPPROTO_NONE);
	if (*offloaded)
		return 0;
	return ip - packet->data + len + (type == ETH_P_IP ? 0 : PD_IPV6_HLEN);
}

/* The same for most packets, which are untagged IPv4 over Ethernet; else 0. */
static u32 plain_end(const struct captured *packet)
{
	const u8 *ip = packet->data + ETH_HLEN;

	if (packet->linktype != LINKTYPE_ETHERNET ||
	    packet->kept < ETH_HLEN + PD_IPV4_HLEN + packet->fcs ||
	    pd_be16(ip - 2) != ETH_P_IP || ip[0] >> 4 != 4 || !pd_be16(ip + 2))
		return 0;
	return ETH_HLEN + pd_be16(ip + 2);
}

/*
 * Few files that keep the FCS say so, and a host captures the frames that it
 * sends before they have one. So each frame is judged by itself.
 */
static u8 find_fcs(struct frame_ends *ends, const struct captured *packet,
		   u32 end, bool offloaded)
{
	const u8 *sender = packet->data + ETH_ALEN;
	bool whole = packet->kept == packet->len;
	bool filled = end == packet->len;

	if (packet->linktype != LINKTYPE_ETHERNET || packet->kept < ETH_HLEN)
		return filled ? 0 : ends->fcs;
	if (ends->fcs_seen && end + FCS_SIZE == packet->len &&
	    packet->len >= ETH_ZLEN + FCS_SIZE)
		return FCS_SIZE;
	if (whole && (!filled || packet->len == ends->crop) &&
	    packet->len <= MAX_WIRE_FRAME &&
	    crc32(0, packet->data, packet->len) == CRC32_RESIDUE) {
		ends->fcs_seen = true;
		return FCS_SIZE;
	}
	if (filled || offloaded || (whole && ends->fcs_seen)) {
		memcpy(ends->sender, sender, ETH_ALEN);
		return 0;
	}
	/* The checksum is cut off or was never filled in. */
	if (!memcmp(ends->sender, sender, ETH_ALEN))
		return 0;
	return ends->fcs_seen ? FCS_SIZE : ends->fcs;
}

void frame_measure(struct frame_ends *ends, struct captured *packet)
{
	bool offloaded = false;
	u32 end = plain_end(packet);

	if (!end) {
		if (packet->subframe)
			return;
		end = stated_end(packet, &offloaded);
	}
	packet->fcs = packet->fcs ?: find_fcs(ends, packet, end, offloaded);
	if (likely(end && end + packet->fcs <= packet->len))
		return;
	if (!end) {
		packet->cropped = ends->crop && packet->len == ends->crop;
		return;
	}

	/* A mirror port that crops a frame leaves its IP length as it was. */
	ends->crop = packet->len;
	packet->kept = min(packet->kept,
			   packet->len - min_t(u32, packet->fcs, packet->len));
	packet->len = end;
	packet->fcs = 0;
	packet->cropped = true;
}
