/* SPDX-License-Identifier: GPL-2.0 */
/* The bytes of one frame, wherever they lie, and what is known beside them. */
#ifndef _PD_FRAME_H
#define _PD_FRAME_H

#include <asm/byteorder.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/types.h>

/* For a large local on the packet path that is filled before it is read. */
#if __has_attribute(uninitialized) && !defined(__CHECKER__)
#define __pd_filled __attribute__((uninitialized))
#else
#define __pd_filled
#endif

enum pd_link {
	PD_LINK_ETHER, /* the bytes start with an Ethernet header */
	PD_LINK_NONE, /* they start with a packet of @type */
};

enum pd_frame_direction {
	PD_FRAME_UNDIRECTED, /* as in most capture files */
	PD_FRAME_INBOUND,
	PD_FRAME_OUTBOUND,
};

/* The interfaces that a packet came in and went out by: an ifindex, or 0. */
struct pd_transit {
	u32 in, out;
};

struct pd_frame {
	const u8 *data;
	u32 linear; /* bytes at @data */
	u32 kept; /* bytes that can be read, those past @linear by @copy */
	u32 len; /* bytes on the wire, with no FCS */
	u8 link; /* enum pd_link */
	u8 direction; /* enum pd_frame_direction */

	/*
	 * For PD_LINK_NONE, an EtherType. ETH_P_802_2 stands for LLC, and 0 for
	 * IP of either version.
	 */
	u16 type;
	u16 vlan; /* a tag held apart from the bytes: ID | PD_VLAN_TAGGED */

	/*
	 * What a live tap knows. A packet that leaves a host @excuses the sources
	 * in that mask for lacking it: they are on that host's other links.
	 */
	u8 excuses;
	struct pd_transit transit;
	u32 before_nat; /* the hash of the flow that it arrived with, or 0 */

	/* An aggregate's protocol and payload bytes a segment, or 0 and 0. */
	u8 seg_proto;
	bool seg_fixed_id; /* all segments have the same IPv4 ID */
	bool seg_fixed_outer_id; /* the same, of a tunnel's outer header */
	bool seg_tunnel; /* they share one set of tunnel and inner headers */
	u32 seg_size;

	bool (*copy)(const struct pd_frame *frame, u32 off, void *to, u32 len);
	const void *owner; /* for @copy */
};

/* Return @len bytes at @off, in place or in @buf; NULL if they are not kept. */
static __always_inline const u8 *pd_frame_peek(const struct pd_frame *frame,
					       u32 off, u32 len, void *buf)
{
	if (likely(off + len <= frame->linear))
		return frame->data + off;
	if (off + len > frame->kept || !frame->copy(frame, off, buf, len))
		return NULL;
	return buf;
}

/* Copy what is kept of @len bytes at @off, and return how many that is. */
u32 pd_frame_read(const struct pd_frame *frame, u32 off, void *to, u32 len);

static __always_inline u16 pd_be16(const u8 *p)
{
	__be16 value;

	memcpy(&value, p, sizeof(value));
	return be16_to_cpu(value);
}

static __always_inline u32 pd_be32(const u8 *p)
{
	__be32 value;

	memcpy(&value, p, sizeof(value));
	return be32_to_cpu(value);
}

#endif
