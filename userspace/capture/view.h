/* SPDX-License-Identifier: GPL-2.0 */
/* A second, closer look at a TCP or UDP packet that may need splitting. */
#ifndef _PD_VIEW_H
#define _PD_VIEW_H

#include "chunk.h"

/* It points into itself, so it cannot be copied. */
struct view {
	struct pd_frame frame;
	struct pd_packet pkt;
	struct pd_record base; /* as pd_packet_parse() left it */

	/* These describe the innermost packet. */
	struct pd_flow flow;
	bool tcp, ipv4;
	u16 id;
	u32 seq, ack;
	u32 headers; /* bytes of them in a wire packet */
	const u8 *payload;
	u32 len, kept;
};

/* @item has ITEM_SPLITS or ITEM_SYN. */
void view_open(struct view *view, const struct item *item,
	       const struct pd_rules *rules);

#endif
