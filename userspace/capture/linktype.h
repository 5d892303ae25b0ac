/* SPDX-License-Identifier: GPL-2.0 */
/* Link types: from a captured packet to the frame that packet/ reads. */
#ifndef _PD_LINKTYPE_H
#define _PD_LINKTYPE_H

#include <linux/if_ether.h>

#include "core/packet/frame.h"

#define LINKTYPE_ETHERNET 1
#define LINKTYPE_RAW 101
#define LINKTYPE_IEEE802_11 105
#define LINKTYPE_RADIOTAP 127
#define LINKTYPE_PPI 192
#define LINKTYPE_PKTAP 258
#define LINKTYPE_LINUX_SLL2 276
#define ERF_EXTENDED 0x80 /* in a record's type, or an extension's */
#define ERF_META 27 /* the last type but padding */
#define FCS_SIZE 4
#define CROP_SLACK 8U /* a frame may gain tags after it is cropped */

/* A packet as it was captured. */
struct captured {
	const u8 *data;
	u32 kept;
	u32 len;
	u16 linktype;
	u8 fcs; /* bytes at the end of @len */
	bool damaged; /* the file says that its CRC was wrong */
	bool cropped; /* it was cut, and the file gave the cut length as @len */
	u8 direction; /* enum pd_frame_direction, if the file has it apart */
	u16 subframe; /* where the packet is in an 802.11 A-MSDU, or 0 */
};

/* What an interface's frames have shown about the way that they end. */
struct frame_ends {
	u8 fcs; /* bytes, as the file declares it */
	bool fcs_seen; /* some frame ended in its own checksum */
	u8 sender[ETH_ALEN]; /* of the last frame that had no FCS */
	u32 crop; /* the length of the last frame that was cropped, or 0 */
};

/* The LINKTYPE_ value for a number that a file gives. */
u16 linktype_canonical(u16 linktype);

bool linktype_supported(u16 linktype);
void linktype_frame(const struct captured *packet, struct pd_frame *frame);

/* Correct the FCS and the lengths of @packet, which files often get wrong. */
void frame_measure(struct frame_ends *ends, struct captured *packet);

/* A link that carries frames of @longest bytes does not crop all to @kept. */
static inline bool crop_outgrown(u32 kept, u32 longest)
{
	return longest > kept && longest - kept > CROP_SLACK;
}

static inline u32 read_le32(const u8 *p)
{
	return __builtin_bswap32(pd_be32(p));
}

/* The interface that a cooked v2 packet names, or 0. */
static inline u32 linktype_ifindex(const struct captured *packet)
{
	return packet->kept >= 8 ? pd_be32(packet->data + 4) : 0;
}

#endif
