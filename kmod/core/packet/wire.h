/* SPDX-License-Identifier: GPL-2.0 */
/* Header sizes, and reading a header within the bounds of its packet. */
#ifndef _PD_WIRE_H
#define _PD_WIRE_H

#include <linux/if_ether.h>
#include <linux/in.h>
#include <linux/in6.h>

#include "packet.h"

#define PD_VLAN_HLEN 4
#define PD_MPLS_HLEN 4
#define PD_MPLS_BOTTOM 0x100
#define PD_PPP_HLEN 4 /* at most */
#define PD_IPV4_HLEN 20
#define PD_IPV4_DF 0x4000
#define PD_IPV4_MF 0x2000
#define PD_IPV4_OFFSET 0x1fff
#define PD_IPV6_HLEN 40
#define PD_IPV6_EXT_UNIT 8
#define PD_TCP_HLEN 20
#define PD_UDP_HLEN 8

static inline bool pd_is_tag(u16 type)
{
	return type == ETH_P_8021Q || type == ETH_P_8021AD ||
	       type == ETH_P_QINQ1;
}

/* A common EtherType, by which a frame is told from other bytes. */
static inline bool pd_is_familiar(u16 type)
{
	return type == ETH_P_IP || type == ETH_P_IPV6 || type == ETH_P_ARP ||
	       pd_is_tag(type);
}

static inline u16 pd_vlan_of(const u8 *tag)
{
	return (pd_be16(tag) & 0xfff) | PD_VLAN_TAGGED;
}

/* Spelt out, as a memset() this long compiles to a slow string operation. */
static __always_inline void pd_clear_words(void *mem, size_t from, size_t to)
{
#pragma GCC unroll 16
	for (size_t i = from; i < to; i += sizeof(u64))
		memset((u8 *)mem + i, 0, sizeof(u64));
}

/* Header bytes that lie inside the packet and that every source kept. */
static __always_inline const u8 *pd_peek(const struct pd_packet *pkt, u32 off,
					 u32 len, void *buf)
{
	if (unlikely(off + len > pkt->end || off + len > pkt->limit))
		return NULL;
	return pd_frame_peek(pkt->frame, off, len, buf);
}

/*
 * The same for a header that may be a tunnel's. The depth is measured from the
 * packet that is compared, so it does not bind a tunnel that will be opened.
 */
static __always_inline const u8 *pd_peek_outer(struct pd_packet *pkt, u32 off,
					       u32 len, void *buf)
{
	const u8 *p;

	if (pkt->rules->covers.tunnels || off + len > pkt->end)
		return pd_peek(pkt, off, len, buf);
	p = pd_frame_peek(pkt->frame, off, len, buf);
	pkt->cut |= !p;
	return p;
}

/* Are these bytes part of the packet, but lost to a snap length? */
static inline bool pd_is_cut(const struct pd_packet *pkt, u32 off, u32 len)
{
	return min(off + len, pkt->end) > min(pkt->limit, pkt->frame->kept);
}

#endif
