/* SPDX-License-Identifier: GPL-2.0 */
/* An AF_PACKET socket's ring of frames, with their segment sizes. */
#ifndef _PD_PACKET_RING_H
#define _PD_PACKET_RING_H

#include "core/account/status.h"
#include "core/packet/record.h"

#define RING_MAX_INDEXES (PD_MAX_SOURCES * PD_MAX_MEMBERS)

struct ring_request {
	u32 frames; /* about how many it should hold */
	bool whole; /* TCP's payload is needed too */

	/* With no @indexes, it takes every interface. */
	const u32 *indexes;
	u32 count;
	bool all_outgoing; /* and what leaves by any other */
};

struct ring_frame {
	struct pd_frame frame;
	u64 time; /* CLOCK_MONOTONIC */
	u32 ifindex;
	u8 type; /* PACKET_HOST and so on */
};

typedef void (*ring_frame_fn)(void *ctx, struct ring_frame *frame);

struct ring {
	int fd;
	u8 *blocks;
	u32 count, next;
	s64 epoch; /* how far CLOCK_REALTIME was ahead of CLOCK_MONOTONIC */
	s64 old_epoch; /* before its last step, while frames may be that old */
	u64 stepped;
	u64 watermark; /* every frame before this has been read */
};

/* In this thread's namespace. Returns 0, or an errno. Close it either way. */
int ring_open(struct ring *ring, const struct ring_request *request);
void ring_close(struct ring *ring);

/* Until the socket is closed. Returns 0, or an errno. */
int ring_promisc(struct ring *ring, u32 ifindex);

/* Returns how many frames the kernel had to leave out. */
u32 ring_read(struct ring *ring, ring_frame_fn fn, void *ctx);

#endif
