// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "core/host.h"
#include "core/match/path.h"
#include "mirror.h"
#include "util/error.h"

/* How far apart copies may be. A host may queue a packet between two of them. */
#define DISTINCT_WINDOW NSEC_PER_SEC
#define NUMBERED_WINDOW (10 * NSEC_PER_MSEC) /* a sender would change the ID */
#define IDENTICAL_WINDOW NSEC_PER_MSEC

struct original {
	struct pd_slot slot;
	u64 time;
	u32 place;
	u32 flow_hash;
	u32 src, dst; /* hashed */
	u32 sum; /* or 0 */
	u32 tag;
	u8 ttl;
	bool used;
};

void mirror_init(struct mirror *mirror, u32 size)
{
	mirror->table = xcheck(pd_table_create(size));
	mirror->ring = xcalloc(size, sizeof(*mirror->ring));
	mirror->size = size;
	mirror->next = 0;
}

void mirror_uninit(struct mirror *mirror)
{
	pd_table_destroy(mirror->table);
	free(mirror->ring);
}

/* All that tells one point of capture from another in the same file. */
static u32 place_of(const struct item *item, const struct pd_record *rec,
		    u8 direction)
{
	u64 place = hash_mix(pd_hash_word(rec->mac), pd_be32(rec->mac + 8));

	place = hash_mix(place, (u64)rec->vlan[0] << 48 |
					(u64)rec->vlan[1] << 32 |
					rec->ttl << 16 | direction << 8 |
					item->interface);
	if (item->raw.linktype == LINKTYPE_LINUX_SLL2)
		place = hash_mix(place, linktype_ifindex(&item->raw));
	return hash_mix(place, item->flags & ITEM_TUNNEL);
}

static struct original *find(struct mirror *mirror, u64 key,
			     const struct original *now)
{
	struct original *first =
		(struct original *)pd_table_find(mirror->table, key);

	/* A hop limit that rises is traceroute's. */
	if (!first || pd_distance(first->time, now->time) > DISTINCT_WINDOW ||
	    (first->sum && now->sum && first->sum != now->sum) ||
	    first->ttl < now->ttl)
		return NULL;
	return first;
}

/* What came in, and goes out with one hop less, was forwarded, unless it is an echo. */
static struct original *find_forwarded(struct mirror *mirror, u64 key,
				       const struct original *now)
{
	struct original *first = find(mirror, key, now);

	if (!first || first->ttl != now->ttl + 1 || first->src == now->dst)
		return NULL;
	return first;
}

/* The same, where it takes an address that has stayed to be sure. */
static struct original *find_akin(struct mirror *mirror, u64 key,
				  const struct original *now)
{
	struct original *first = find_forwarded(mirror, key, now);

	return first && (first->src == now->src || first->dst == now->dst) ?
		       first :
		       NULL;
}

/* Leaves out the ID and sequence numbers, which a host may alter. */
static u64 loose_key(const struct pd_record *rec, u32 ttl)
{
	return hash_mix(hash_mix(pd_record_core(rec), ttl << 8 | rec->source),
			rec->flags & PD_REC_SUM ? rec->sum : 0);
}

static void forget(struct mirror *mirror, struct original *old)
{
	if (!old || !old->used)
		return;
	pd_table_remove(mirror->table, &old->slot);
	old->used = false;
}

static void remember(struct mirror *mirror, u64 key, const struct original *now)
{
	struct original *new = &mirror->ring[mirror->next++ % mirror->size];

	forget(mirror, new);
	forget(mirror, (struct original *)pd_table_find(mirror->table, key));
	*new = *now;
	new->slot.fp = key;
	pd_table_insert(mirror->table, &new->slot);
}

static bool is_identical(const struct mirror *mirror,
			 const struct pd_record *rec, u64 time)
{
	u64 window = rec->ipid ? NUMBERED_WINDOW : IDENTICAL_WINDOW;

	return mirror->identical & BIT(rec->source) &&
	       pd_distance(time, rec->time) <=
		       window << (mirror->slow >> rec->source & 1);
}

enum mirror_copy mirror_see(struct mirror *mirror, const struct item *item,
			    const struct pd_record *rec, u32 *tag)
{
	/* Whatever the fingerprint leaves out, copies on one source share it. */
	u64 bytes = hash_mix(hash_mix(rec->fp, (u64)rec->seq << 32 | rec->ack),
			     rec->ipid << 8 | rec->source);
	u64 key = hash_mix(bytes,
			   (u64)pd_record_icmp_id(rec) << 32 | rec->flow_hash);
	struct original now = { .time = rec->time,
				.flow_hash = rec->flow_hash,
				.src = hash_address(rec->flow.src),
				.dst = hash_address(rec->flow.dst),
				.sum = rec->flags & PD_REC_SUM ? rec->sum : 0,
				.tag = *tag,
				.ttl = rec->ttl,
				.used = true };
	struct original *first = find(mirror, key, &now);
	struct pd_frame frame;
	bool undirected;

	linktype_frame(&item->raw, &frame);
	now.place = place_of(item, rec, frame.direction);
	if (first && (first->place != now.place ||
		      is_identical(mirror, rec, first->time))) {
		*tag = first->tag;
		return first->place == now.place ? MIRROR_IDENTICAL :
						   MIRROR_DISTINCT;
	}

	/* Without a direction, only a number shows that equal bytes are one packet. */
	undirected = frame.direction == PD_FRAME_UNDIRECTED &&
		     (rec->ipid > 1 || rec->seq);
	first = undirected ? find_akin(mirror, bytes, &now) : NULL;
	if (frame.direction == PD_FRAME_OUTBOUND)
		first = find_forwarded(mirror, bytes, &now) ?:
				find_akin(mirror, loose_key(rec, now.ttl + 1),
					  &now);
	if (first) {
		*tag = first->tag;
		now = *first;
		remember(mirror, key, &now);
		return now.flow_hash == rec->flow_hash ? MIRROR_DISTINCT :
							 MIRROR_TRANSLATED;
	}
	remember(mirror, key, &now);
	if (undirected || frame.direction == PD_FRAME_INBOUND)
		remember(mirror, bytes, &now);
	if (frame.direction == PD_FRAME_INBOUND)
		remember(mirror, loose_key(rec, now.ttl), &now);
	return MIRROR_FIRST;
}
