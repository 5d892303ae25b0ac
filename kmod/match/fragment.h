/* SPDX-License-Identifier: GPL-2.0 */
/*
 * IP fragments. Each source's fragments are joined, and a complete datagram
 * enters the set as the whole packet that it stands for, so it matches however
 * the other sources cut it. Fragments are compared one by one only when that
 * fails: when a whole packet expires, or a datagram stays incomplete.
 */
#ifndef _PD_FRAGMENT_H
#define _PD_FRAGMENT_H

#include "set.h"

#define PD_FRAGMENT_NOTES 1024
#define PD_FRAGMENT_STEPS 64

struct pd_case;

struct pd_piece {
	struct pd_datagram *datagram;
	struct pd_piece *next; /* by offset */
	u32 from, to; /* its share of the datagram */
	struct pd_record rec;
};

/* The ways to find an incomplete datagram. */
enum pd_route {
	PD_BY_KEY, /* for its own fragments */
	PD_BY_LINK, /* from another source, by IP ID */
	PD_BY_STEM, /* by identity, or by hosts while the first is missing */
	PD_ROUTES,
};

struct pd_handle {
	struct list_head chain;
	u64 key;
	struct pd_datagram *datagram;
};

struct pd_datagram {
	struct list_head age; /* empty once it is joined */
	struct pd_handle handles[PD_ROUTES];
	struct pd_piece *pieces;
	u64 time; /* of its earliest fragment */
	u32 have; /* bytes */
	u32 total; /* 0 until the last fragment is there */
	u32 link;
	u8 count;
	u8 source;
	u8 whole_on; /* mask of the sources that had it whole */
	bool filtered; /* that whole packet failed the filter */
	bool skipped;
	bool local;
};

struct pd_fragments {
	struct pd_lock *lock; /* guards all below, and the datagrams */
	struct pd_pool pieces;
	struct pd_pool datagrams;
	struct list_head age;
	u32 used; /* pieces, for readers that hold no lock */
	bool noted;
	struct pd_note notes[PD_FRAGMENT_NOTES];
	u32 mask;
	struct list_head chains[];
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

/* fragment.c */
u64 pd_fragments_size(const struct pd_config *config);
struct pd_fragments *pd_fragments_create(const struct pd_config *config,
					 bool grow);
void pd_fragments_destroy(struct pd_fragments *frags);

/*
 * Returns true if @rec completed its datagram and has become the whole packet.
 * Either way, *@packets of the flow that @rec now names go to the sketch.
 */
bool pd_fragments_add(struct pd_matcher *m, struct pd_record *rec, u8 *packets);
void pd_fragments_release(struct pd_fragments *frags,
			  struct pd_datagram *datagram);
void pd_fragments_note(struct pd_set *set, const struct pd_record *note);
u32 pd_fragments_dump(struct pd_set *set, u32 *index, struct pd_loss *out,
		      u32 max);

/* These need the lock. */
static inline bool pd_datagram_joined(const struct pd_datagram *datagram)
{
	return list_empty(&datagram->age);
}

void pd_datagram_free(struct pd_fragments *frags, struct pd_datagram *datagram);
u64 pd_handle_key(u64 value, enum pd_route route, u32 source);
u64 pd_hosts_key(const struct pd_set *set, const struct pd_flow *flow);

/* piecewise.c */

/* Returns false if fragments have no bearing on these expired copies. */
bool pd_fragments_judge(struct pd_matcher *m, struct pd_case *facts,
			u32 present, struct pd_record **copies, u32 count);

/* Judge the oldest incomplete datagram, if it is older than @before. */
bool pd_fragments_expire(struct pd_matcher *m, u64 before);

#endif
