/* SPDX-License-Identifier: GPL-2.0 */
/* The table of IP fragments, by datagram, and the ways to find one in it. */
#ifndef _PD_DATAGRAM_H
#define _PD_DATAGRAM_H

#include "shard.h"

#define PD_FRAGMENT_FATES 4096
#define PD_FRAGMENT_STEPS 64 /* handles that one search looks at */
#define PD_HOST_CHAINS 1024

struct pd_piece {
	struct pd_datagram *datagram;
	struct pd_piece *next; /* by offset */
	u32 from, to; /* its share of the datagram */
	struct pd_record rec;
};

/* The ways to find an incomplete datagram. */
enum pd_route {
	PD_BY_KEY, /* for its own fragments */
	PD_BY_ID, /* from another source, by IP ID */
	PD_BY_FP_BASE, /* by identity */
	PD_ROUTES,

	/* With no fp_base: by its hosts, plus one if it has a first fragment. */
	PD_BY_HOSTS = PD_ROUTES,
};

enum pd_stage {
	PD_STAGE_OLD, /* incomplete, and kept by the sample */
	PD_STAGE_NEW, /* incomplete, and not yet put to the sample */
	PD_STAGE_JOINED, /* an entry of the set stands for it */
	PD_STAGES,
};

struct pd_handle {
	struct list_head chain;
	u64 key;
	struct pd_datagram *datagram;
};

struct pd_datagram {
	struct list_head age; /* in the queue of its stage */
	struct pd_handle handles[PD_ROUTES];
	struct pd_piece *pieces;
	u64 time; /* of its earliest fragment */
	u32 have; /* bytes */
	u32 total; /* 0 until the last fragment is there */
	u32 datagram_id;
	u8 count;
	u8 source;
	u8 stage; /* enum pd_stage */
	struct pd_marks marks; /* from fate events */

	/* From the verdict on the whole packet, once one has claimed it. */
	u32 scale;
	u8 whole_on; /* mask of the sources that had it whole */
	bool filtered;
	bool skipped;
};

struct pd_queue {
	struct list_head age;
	u32 datagrams;
	u32 pieces;
};

struct pd_fragments {
	/* Hosts whose datagrams last matched with the same ID. Needs no lock. */
	u32 keep_id[PD_HOST_CHAINS];

	struct pd_lock *lock; /* guards all below, and the datagrams */
	struct pd_pool pieces;
	struct pd_pool datagrams;
	struct pd_queue queues[PD_STAGES];
	struct pd_disorder disorder; /* of the old and the new, as one queue */
	u32 used; /* pieces, for readers that hold no lock */
	bool has_fates;
	struct pd_fate_event fates[PD_FRAGMENT_FATES];
	u32 mask;
	struct list_head *chains;

	/* Apart, since a flood between two hosts would bury any other key. */
	struct list_head host_chains[PD_HOST_CHAINS];
};

static inline bool pd_fragments_idle(const struct pd_fragments *frags)
{
	return !READ_ONCE(frags->used);
}

static inline const struct pd_record *
pd_datagram_first(const struct pd_datagram *datagram)
{
	return datagram->pieces->from ? NULL : &datagram->pieces->rec;
}

static inline bool pd_datagram_has_fp_base(const struct pd_datagram *datagram)
{
	return datagram->pieces->rec.flags & PD_REC_FP_BASE;
}

u64 pd_fragments_size(const struct pd_config *config);
struct pd_fragments *pd_fragments_create(const struct pd_config *config,
					 bool grow);
void pd_fragments_destroy(struct pd_fragments *frags);

/* A search of one chain, for the datagrams that have one key. */
struct pd_search {
	struct list_head *head, *at;
	u64 key;
	u32 steps;
};

/* The rest need the lock. */
struct pd_search pd_search_start(struct pd_fragments *frags,
				 enum pd_route route, u64 value, u32 source);

/* The next datagram, from the oldest on or from the @newest back, or NULL. */
struct pd_datagram *pd_search_next(struct pd_search *search, bool newest);

/* Does @stage take up more than so many eighths of either pool? */
static inline bool pd_stage_exceeds(const struct pd_fragments *frags,
				    enum pd_stage stage, u32 eighths)
{
	const struct pd_queue *queue = &frags->queues[stage];

	return queue->pieces * 8 > frags->pieces.limit * eighths ||
	       queue->datagrams * 8 > frags->datagrams.limit * eighths;
}

/* The oldest incomplete datagram, or NULL. */
struct pd_datagram *pd_datagram_oldest(struct pd_fragments *frags);

/* An empty one for the fragment @rec, or NULL. It must get a piece at once. */
struct pd_datagram *pd_datagram_make(struct pd_fragments *frags,
				     const struct pd_record *rec);
void pd_datagram_insert(struct pd_fragments *frags,
			struct pd_datagram *datagram, struct pd_piece **at,
			struct pd_piece *piece);
void pd_datagram_set_handle(struct pd_fragments *frags,
			    struct pd_datagram *datagram, enum pd_route route,
			    u64 value);
void pd_datagram_set_stage(struct pd_fragments *frags,
			   struct pd_datagram *datagram, enum pd_stage stage);
void pd_datagram_free(struct pd_fragments *frags, struct pd_datagram *datagram);

#endif
