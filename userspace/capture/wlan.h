/* SPDX-License-Identifier: GPL-2.0 */
/* 802.11 frames: bare, or under a radiotap or PPI header. */
#ifndef _PD_WLAN_H
#define _PD_WLAN_H

#include "linktype.h"

#define WLAN_HISTORY 16384

/* The data frames of the last moments, by their stations and numbers. */
struct wlan_history {
	struct {
		u64 key, time;
	} sent[WLAN_HISTORY];
};

enum wlan_verdict {
	WLAN_NEW,
	WLAN_RETRY, /* of a frame that was captured too */
	WLAN_UNREADABLE, /* data that is encrypted, or a fragment */
};

static inline bool wlan_is_linktype(u16 linktype)
{
	return linktype == LINKTYPE_IEEE802_11 ||
	       linktype == LINKTYPE_RADIOTAP || linktype == LINKTYPE_PPI;
}

/* Set @frame's type, and take off any FCS. Returns the length of the headers. */
u32 wlan_open(u16 linktype, struct pd_frame *frame);

/* Also sets @packet's damaged and, in an A-MSDU, its first subframe. */
enum wlan_verdict wlan_examine(struct wlan_history *history,
			       struct captured *packet, u64 time);
bool wlan_next_subframe(struct captured *packet);

/* A subframe is an 802.3 frame, whose header has its length. */
static inline u32 wlan_subframe_len(const struct captured *packet)
{
	return ETH_HLEN + pd_be16(packet->data + packet->subframe + 12);
}

#endif
