/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All that compare/ knows of where packets come from. A capture is a stream of
 * chunks that holds the packets of one or more sources. pcap/files.c makes
 * captures of files, and selftests/unit/compare_test.c of arrays.
 */
#ifndef _PD_CAPTURE_H
#define _PD_CAPTURE_H

#include <signal.h>

#include "chunk.h"

#define MAX_GAPS 4096
#define GAP_ANY U64_MAX /* as a count: the capture was not running */

/* At most @count packets of @sources went uncaptured between these times. */
struct gap {
	u64 from, to;
	u64 count;
	u8 sources;
	u32 flow_hash; /* of them all, or 0 if that is not known */
};

struct gaps {
	struct gap *gaps;
	size_t count;
};

enum capture_end {
	CAPTURE_WHOLE,
	CAPTURE_CUT, /* in the middle of a packet */
	CAPTURE_STOPPED,
	CAPTURE_FAILED,
};

/* What a capture can tell once it has ended. Any of it may be left 0. */
struct capture_summary {
	enum capture_end end;
	u64 started, ended; /* if it ran for longer than its packets show */
	struct gaps gaps;
	u64 stalled_ms; /* the longest that it waited for take() */
	u64 retimed; /* packets whose time was wild */
	u64 shortened; /* packets that were cut to a snap length */
	u64 cropped[PD_MAX_SOURCES], damaged[PD_MAX_SOURCES]; /* frames */
	u64 retried[PD_MAX_SOURCES], unreadable[PD_MAX_SOURCES]; /* 802.11 */
	char *cut; /* for CAPTURE_CUT, a sentence that says where */
	char *mixed; /* a list of interfaces, if one source took several */
};

struct capture {
	const struct capture_ops *ops;
	const struct capture_summary *summary;
	bool recorded; /* it can be rewound, and waiting for it loses nothing */
	u64 size; /* if @recorded, the state's position at the end */

	/* Set by captures_add() and captures_add_source(). */
	struct captures *set;
	u8 index;
	u8 origin; /* @index, or that of an earlier one from the same file */
	u8 sources; /* mask */
};

struct capture_ops {
	/* Wait for the next chunk, which may be empty. NULL is the end. */
	struct chunk *(*take)(struct capture *capture);
	void (*recycle)(struct capture *capture, struct chunk *chunk);

	/*
	 * Wait for the chunk after @chunk, or for the first, and leave it to be
	 * taken. NULL if the capture ends, or can hold no more, before that.
	 */
	struct chunk *(*peek)(struct capture *capture,
			      const struct chunk *chunk);
	void (*rewind)(struct capture *capture); /* only if it is recorded */
	void (*stop)(struct capture *capture);

	/* Once all have stopped. Returns 0, or -1 after fail(). */
	int (*finish)(struct capture *capture);
	void (*destroy)(struct capture *capture);
};

/* The captures of one comparison. It starts zeroed. */
struct captures {
	struct capture *list[PD_MAX_SOURCES], *of[PD_MAX_SOURCES];
	char *name[PD_MAX_SOURCES]; /* like @of, by source */
	u32 count, sources;

	/* Stored with release. From then on a capture may digest its chunks. */
	const struct pd_rules *rules;
	const volatile sig_atomic_t *stop; /* a signal ends all; may be NULL */
	bool altered; /* the path rewrites fields that break ties */
	bool abort; /* a capture that fails sets it, and all then end */
};

void captures_add(struct captures *set, struct capture *capture);

/* Returns the source's number, for the records of its packets. */
u32 captures_add_source(struct capture *capture, const char *name);

/* Stop them all. Returns 0, or -1 after fail() if one went wrong. */
int captures_finish(struct captures *set);
void captures_close(struct captures *set);

bool captures_are_recorded(const struct captures *set);

/* What copies of @rec have in common, whatever their times and lengths. */
static __always_inline u64 captures_key(const struct captures *set,
					const struct pd_record *rec)
{
	return (unlikely(set->altered) ? pd_record_core(rec) : rec->fp) >>
	       PD_FP_BASE_SHIFT;
}

/* A look at a capture's chunks that leaves them all to be taken afterwards. */
struct lookahead {
	struct capture *capture;
	bool deep; /* go beyond what a recorded capture can hold */
	bool consumed; /* so it must be rewound */
	struct chunk *chunk; /* the latest */
};

/* Returns NULL at the end, or where the capture can hold no more. */
struct chunk *lookahead_next(struct lookahead *ahead);
void lookahead_end(struct lookahead *ahead);

void gaps_add(struct gaps *gaps, const struct gap *gap);

#endif
