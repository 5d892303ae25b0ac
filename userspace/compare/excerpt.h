/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Some packets in a row of one source, each taken apart into what a path keeps
 * and what it may rewrite.
 */
#ifndef _PD_EXCERPT_H
#define _PD_EXCERPT_H

#include "mirror.h"

#define EXCERPT_PACKETS 2048

enum {
	CLOSED, /* as it was captured */
	OPENED, /* the packet inside, if it is a tunnel's */
	VIEWS,
};

struct fields {
	u64 content; /* a hash of what no rewrite touches */
	u64 numbers; /* TCP's sequence and acknowledgement numbers, or 0 */
	u64 stamp; /* TCP's timestamps, or 0 */
	u32 flow_hash;
	u16 ipid;
	bool payload; /* @content has some */
};

/* A packet, and any copies of it that the source has. */
struct specimen {
	struct fields as[VIEWS];
	u64 time;
	struct pd_alias alias; /* that opens it or a copy; or 0 and 0 */
	u8 hosts; /* a hash of its addresses; bit 0 is its direction */
	u8 identical, distinct; /* copies */
	bool tunnel;
	bool translated_copy, tunnel_copy, forwarded_copy;
};

struct excerpt {
	struct specimen *list;
	u32 count;
	u32 packets; /* offered, which is at most EXCERPT_PACKETS */
	u32 depth; /* the least that is kept in a tunnel on an unusual port */
	struct pd_rules rules[VIEWS];
	struct mirror mirror;
};

/* @rules give the key and the depth. */
void excerpt_init(struct excerpt *excerpt, const struct pd_rules *rules);
void excerpt_uninit(struct excerpt *excerpt);
void excerpt_add(struct excerpt *excerpt, const struct item *item);

#endif
