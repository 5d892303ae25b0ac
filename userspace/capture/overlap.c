// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "overlap.h"

/* Packets in a row that do not overlap, before a chain is given up. */
#define MAX_MISSES 48

/* Times that a search goes on from a packet that reaches past the last. */
#define MAX_HOPS 8

#define LEAST_SIZE 8
#define MAX_SEGMENTS 2048
#define COMPARED_BYTES 256
#define TELLING_BYTES 16

struct search {
	struct overlaps *found;
	struct window *window;
	struct entry *entry;
	const struct view *view;
	u32 known;

	/* On the chain being searched. */
	u32 cursor; /* where in @view the last overlap ended */
	bool proven; /* the overlaps cannot be a likeness by chance */

	struct entry *furthest; /* of those that reach past @view's end */
	s64 reach;
};

static u32 gcd(u32 a, u32 b)
{
	while (b) {
		a %= b;
		swap(a, b);
	}
	return a;
}

static bool has_id(const struct view *view)
{
	return view->pkt.inner_ipv4 && !view->pkt.rules->ignore_ipid;
}

static s16 id_steps(const struct view *from, const struct view *to)
{
	return has_id(from) ? (s16)(to->pkt.inner_id - from->pkt.inner_id) : 0;
}

static bool same_stream(const struct view *a, const struct view *b)
{
	const struct pd_rules *rules = a->pkt.rules;

	return a->tcp == b->tcp && a->pkt.inner_ipv4 == b->pkt.inner_ipv4 &&
	       a->pkt.stamp == b->pkt.stamp &&
	       (rules->ignore_seq || a->ack == b->ack) &&
	       (rules->match == PD_MATCH_NAT ||
		pd_flow_equal(&a->flow, &b->flow));
}

/* Could @inner begin @at bytes into @outer? Bytes not kept cannot object. */
static bool begins_at(const struct view *outer, const struct view *inner,
		      u32 at)
{
	int steps = id_steps(outer, inner);
	u32 size;

	if (at >= outer->len || steps < 0 || steps > MAX_SEGMENTS)
		return false;
	if (steps) {
		size = at / steps;
		if (size < LEAST_SIZE || at % steps ||
		    (at + inner->len < outer->len && inner->len % size))
			return false;
	}
	if (at >= outer->kept)
		return steps || outer->len > WINDOW_MTU;
	size = min(min(outer->kept - at, inner->kept), (u32)COMPARED_BYTES);
	return !memcmp(outer->payload + at, inner->payload, size);
}

/* Without sequence numbers, only the bytes and the IDs place a packet. */
static bool place_inside(const struct view *outer, const struct view *inner,
			 u32 hint, u32 known, u32 *at)
{
	u32 steps = max_t(int, id_steps(outer, inner), 0);
	const u32 guesses[] = { hint, steps * known, steps * inner->len };
	const u8 *hit;

	for (size_t i = 0; i < ARRAY_SIZE(guesses); i++) {
		*at = guesses[i];
		if (begins_at(outer, inner, *at))
			return true;
	}
	if (inner->kept < LEAST_SIZE || outer->kept <= LEAST_SIZE)
		return false;
	for (*at = inner->len; !steps && *at < outer->len; *at += inner->len)
		if (begins_at(outer, inner, *at))
			return true;
	if (inner->kept < TELLING_BYTES)
		return false;
	hit = memmem(outer->payload + LEAST_SIZE, outer->kept - LEAST_SIZE,
		     inner->payload, min_t(u32, inner->kept, 64));
	*at = hit ? hit - outer->payload : 0;
	return hit && begins_at(outer, inner, *at);
}

static bool is_telling(const struct view *view)
{
	return view->kept >= TELLING_BYTES &&
	       memcmp(view->payload, view->payload + 1, TELLING_BYTES - 1);
}

/* Set @delta to where @other begins, from where the search's packet does. */
static bool place(struct search *search, const struct view *other, s64 *delta)
{
	const struct view *view = search->view;
	u32 at;

	if (view->tcp && !view->pkt.rules->ignore_seq) {
		*delta = (s32)(other->seq - view->seq);
		search->proven = true;
		/* A retransmission has the same numbers, but a later ID. */
		return *delta<view->len && * delta + other->len> 0 &&
		       (*delta || !id_steps(view, other));
	}
	if (place_inside(view, other, search->cursor, search->known, &at))
		*delta = at;
	else if (place_inside(other, view, 0, search->known, &at))
		*delta = -(s64)at;
	else
		return false;
	search->proven |= max(view->len, other->len) + view->headers >
				  WINDOW_MTU ||
			  min(view->len, other->len) == search->known ||
			  (*delta && is_telling(*delta > 0 ? other : view));
	return true;
}

static void weigh_ids(struct overlap_sum *sum, s64 delta, int steps)
{
	u32 size = steps && delta % steps == 0 && delta / steps >= LEAST_SIZE ?
			   delta / steps :
			   0;

	sum->fixed_id |= !steps;
	if (!size)
		return;
	if (!sum->by_id_votes)
		sum->by_id = size;
	sum->by_id_votes += size == sum->by_id ? 1 : -1;
}

static void weigh(struct search *search, struct entry *entry,
		  const struct view *other, s64 delta)
{
	struct overlaps *found = search->found;
	const struct view *view = search->view;
	s64 end = delta + other->len;

	found->within[found->count] = end <= view->len;
	found->entries[found->count++] = entry;
	found->sum.step = gcd(found->sum.step, llabs(delta));
	if (end != view->len)
		found->sum.step =
			gcd(found->sum.step, min_t(s64, end, view->len));
	if (delta && has_id(view))
		weigh_ids(&found->sum, delta, id_steps(view, other));

	search->cursor = min_t(s64, end, view->len);
	if (end > view->len && end > search->reach) {
		search->furthest = entry;
		search->reach = end;
	}
}

static bool is_listed(const struct overlaps *found, u32 count,
		      const struct entry *entry)
{
	for (u32 i = 0; i < count; i++)
		if (found->entries[i] == entry)
			return true;
	return false;
}

/* Two datagrams of one length that fit any link are two datagrams. */
static bool worth_a_look(const struct item *a, const struct item *b)
{
	return a->bucket == b->bucket &&
	       (a->payload != b->payload || a->rec.len > WINDOW_MTU ||
		a->rec.fp == b->rec.fp || a->rec.seq != b->rec.seq);
}

static void search_chain(struct search *search, u32 source)
{
	const struct item *item = search->entry->item;
	u32 *link = window_chain(search->window, source, item);
	struct overlaps *found = search->found;
	u32 misses = 0, before = found->count;
	struct entry *entry;

	while (misses++ < MAX_MISSES && found->count < OVERLAP_MAX &&
	       search->cursor < search->view->len &&
	       (entry = window_follow(search->window, link))) {
		struct view other;
		s64 delta;

		link = &entry->chain;
		if (entry->twins & search->entry->twins ||
		    !worth_a_look(item, entry->item) ||
		    is_listed(found, before, entry))
			continue;
		view_open(&other, entry->item, search->view->pkt.rules);
		if (!same_stream(search->view, &other) ||
		    !place(search, &other, &delta))
			continue;
		weigh(search, entry, &other, delta);
		misses = 0;
	}
}

/* A small datagram that merely begins like another is not its segment. */
static void search_source(struct search *search, u32 source)
{
	struct overlaps *found = search->found;
	struct overlap_sum sum = found->sum;
	u32 before = found->count;

	search->cursor = 0;
	search->proven = false;
	search_chain(search, source);
	if (search->proven || found->count - before > 1 || !found->sum.step)
		return;
	found->sum = sum;
	found->count = before;
}

static struct entry *search_from(struct overlaps *found, struct window *window,
				 struct entry *entry, const struct view *view,
				 u32 known)
{
	struct search search = { found, window, entry, view, known };

	for (u8 left = window->all & ~entry->twins; left; left &= left - 1)
		search_source(&search, __ffs(left));
	return search.furthest;
}

/*
 * Where both sides are aggregated, one boundary may be a multiple of the true
 * size, so the search follows the overlaps on until the size is plausible.
 */
void overlaps_find(struct overlaps *found, struct window *window,
		   struct entry *entry, const struct view *view, u32 known)
{
	struct view next;

	found->sum = (struct overlap_sum){};
	found->count = 0;
	entry = search_from(found, window, entry, view, known);
	found->direct = found->count;
	for (u32 hops = 0; entry && hops < MAX_HOPS; hops++) {
		if (found->sum.by_id || known ||
		    found->sum.step + view->headers <= WINDOW_MTU)
			break;
		view_open(&next, entry->item, view->pkt.rules);
		entry = search_from(found, window, entry, &next, known);
	}
}
