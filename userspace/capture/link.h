/* SPDX-License-Identifier: GPL-2.0 */
/* Link types: from a captured packet to the frame that packet/ reads. */
#ifndef _PD_LINK_H
#define _PD_LINK_H

#include "packet/frame.h"
#include "writer.h"

#define LINKTYPE_LINUX_SLL2 276
#define LINK_FCS_SIZE 4

/* A packet as the file has it. */
struct captured {
	const u8 *data;
	u32 kept;
	u32 len;
	u16 linktype;
	u8 fcs; /* bytes at the end of @len */
};

bool link_supported(u16 linktype);
void link_frame(const struct captured *packet, struct pd_frame *frame);

/* Does a whole Ethernet frame end in its own checksum? */
bool link_has_fcs(const struct captured *packet);

/* The interface that a cooked v2 packet names, or 0. */
static inline u32 link_ifindex(const struct captured *packet)
{
	return packet->kept >= 8 ? pd_be32(packet->data + 4) : 0;
}

#endif
