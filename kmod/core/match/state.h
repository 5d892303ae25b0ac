/* SPDX-License-Identifier: GPL-2.0 */
/* The inside of a set and of a matcher, for the files of this folder only. */
#ifndef _PD_MATCH_STATE_H
#define _PD_MATCH_STATE_H

#include <linux/cache.h>

#include "blind.h"
#include "core/account/verdict.h"
#include "core/host.h"
#include "core/packet/ring.h"
#include "matcher.h"
#include "path.h"
#include "sampler.h"

#define PD_RECENT 8192
#define PD_LONE_FRAMES 1024
#define PD_ALTERED_BITS 4096
#define PD_ORDINALS 32768
#define PD_WAITERS 512
#define PD_TRANSLATIONS 16384
#define PD_AMBIGUOUS 1024
#define PD_MAX_SHARDS (PD_MAX_TABLE / PD_TABLE_FIXED)
#define PD_LATECOMERS (PD_BATCH + PD_WAITERS)

/* What is known of all of a node's copies, whichever of them is left over. */
struct pd_marks {
	u8 blind; /* mask of the sources that may have missed a copy */
	u8 excused; /* and of those that a copy had no cause to reach */
	u8 via_source; /* the source in whose namespace @via is */
	bool skipped : 1; /* sampling may have left a copy out */
	bool guessed : 1; /* there were too many copies to pair them by delay */
	bool local : 1; /* a copy was delivered to this host */
	bool edge_credit : 1; /* in a group: its absence proves nothing */
	bool came : 1; /* @via is the way that it came, not the one that it took */
	u32 via; /* the ifindex that it left by, or was about to; or 0 */
};

static inline bool pd_marks_equal(const struct pd_marks *a,
				  const struct pd_marks *b)
{
	return a->blind == b->blind && a->excused == b->excused &&
	       a->via_source == b->via_source && a->skipped == b->skipped &&
	       a->guessed == b->guessed && a->local == b->local &&
	       a->edge_credit == b->edge_credit && a->came == b->came &&
	       a->via == b->via;
}

/* A flow's form on another source; see translation.c. */
struct pd_translation {
	u32 flow_hash, other;
	u16 learnt; /* a time, in units of 2^32 ns; it wraps */
	u8 source; /* that has @other */
};

/* A recent match, by which a late surplus copy is known for a duplicate. */
struct pd_recent {
	u64 tag; /* fp, its low byte the mask of sources that were not first */
	u64 time;
};

/* Under --match frame, one that expired lately. */
struct pd_lone_frame {
	u64 time;
	u32 sum;
	u8 mac[12];
	u8 present; /* mask of sources; 0 in a free slot */
};

struct pd_set {
	struct pd_set_params params;
	const struct pd_config *config;
	u32 sources;
	u32 all; /* mask of every source */
	u64 max_delay; /* U64_MAX for none */
	size_t record_size; /* with its struct pd_snap */
	u32 num_shards;
	u32 num_chains; /* for each source in each shard; a power of two */
	u32 max_unlogged; /* in each shard; a power of two, or 0 */
	struct pd_shard *shards;
	struct pd_fragments *fragments;
	struct pd_dedup *dedup;
	struct pd_nat *nat; /* if pd_nat_is_needed() */
	struct pd_loss_log *loss_log;
	struct pd_history *history;
	struct pd_blind *blind;
	unsigned long recognised; /* enum pd_recognised */

	/* For each source, those that packets have reached after leaving by it. */
	u8 onward[PD_MAX_SOURCES];
	bool translating; /* @translations is not empty */
	struct pd_sampler sampler;
	unsigned long altered[PD_ALTERED_BITS / BITS_PER_LONG]; /* by flow */

	/* Taps and workers read the above for each packet. The rest changes often. */
	u64 watermark ____cacheline_aligned_in_smp;
	u64 settled; /* the last watermark that expiry has caught up with */
	u64 queued_since; /* see pd_set_queued_since() */
	struct pd_paths paths;
	struct pd_recent recent[PD_RECENT];
	struct pd_translation translations[PD_TRANSLATIONS];
	u32 ambiguous[PD_AMBIGUOUS]; /* cores that several flows had at once */
	struct pd_lone_frame lone[PD_LONE_FRAMES]; /* pd_matcher_expire()'s */
};

/* Copies of one packet, at most one a source, on their way to a verdict. */
struct pd_group {
	u32 present;
	bool timed; /* the copies were paired by their delay */
	u64 slot_time; /* of the entries that they were taken from */
	struct pd_marks marks;
	struct pd_record *copies[PD_MAX_SOURCES];
};

/* What the matcher knows of each record of a batch. */
struct pd_item {
	u16 mate; /* the index of its copy in the batch, or an ITEM_ state */
	u16 next; /* in the list of its shard */
	u8 passages;
	u32 ordinal; /* not in the record, whose cache line is the tap's */
} __aligned(16);

/*
 * A copy that failed the filter and turned out to count, or the fragments that
 * overtook their first.
 */
struct pd_latecomer {
	struct pd_flow flow;
	u64 time;
	u32 flow_hash;
	u8 packets;
};

struct pd_matcher {
	struct pd_set *set;
	struct pd_ring backlogs[PD_MAX_SOURCES];
	u8 *spare; /* room for a record of each source, and one more */

	/* Where pd_pairing_add() lists the passages of the record in hand. */
	struct pd_passage *passage;
	struct pd_passage *passages;
	u32 ordinal; /* of that record */

	struct pd_repeats *repeats;
	u32 searches; /* among identical copies, since a lock was let go */

	/* What the batch has for each source's sketch, in PD_BATCH places each. */
	const struct pd_record **feeds;
	const struct pd_record **feed_ends[PD_MAX_SOURCES];
	struct pd_latecomer *latecomers; /* for each source's next feed */
	u32 num_latecomers[PD_MAX_SOURCES];
	u16 shard_lists[PD_MAX_SHARDS];
	struct pd_item items[PD_BATCH];
	u16 buckets[4 * PD_BATCH];

	/* By flow. Flows that collide spoil each other's bursts. */
	u32 ordinals[PD_ORDINALS];
	u32 strays; /* ordinals for fragments that never joined */
	struct pd_account account;
};

static inline void pd_matcher_count_late(struct pd_matcher *m,
					 const struct pd_record *rec,
					 u8 packets)
{
	u32 *count = &m->num_latecomers[rec->source];

	if (*count < PD_LATECOMERS)
		m->latecomers[rec->source * PD_LATECOMERS + (*count)++] =
			(struct pd_latecomer){ rec->flow, rec->time,
					       rec->flow_hash, packets };
}

static inline struct pd_record *pd_matcher_spare(struct pd_matcher *m, u32 i)
{
	return (struct pd_record *)(m->spare + i * m->set->record_size);
}

static inline bool pd_group_is_filtered(const struct pd_group *group)
{
	pd_for_each_source(s, group->present) {
		if (!(group->copies[s]->flags & PD_REC_FILTERED))
			return false;
	}
	return true;
}

static __always_inline u32 pd_set_shard_of(const struct pd_set *set, u64 fp)
{
	return (u32)(fp >> PD_FP_BASE_SHIFT) & (set->num_shards - 1);
}

static __always_inline bool pd_set_in_reach(const struct pd_set *set, u64 a,
					    u64 b)
{
	return pd_distance(a, b) <= set->max_delay;
}

/* Is it from before or after the time when every source was counting? */
static inline bool pd_set_at_edge(const struct pd_set *set,
				  const struct pd_record *rec)
{
	const struct pd_set_params *params = &set->params;

	pd_for_each_source(s, params->covers ? set->all : 0) {
		if (!params->covers(params->ctx, s, rec->time, rec->time))
			return true;
	}
	return !rec->packets;
}

static __always_inline void pd_set_copy_record(const struct pd_set *set,
					       struct pd_record *to,
					       const struct pd_record *from)
{
	*to = *from;
	if (unlikely(set->record_size > sizeof(*to)))
		memcpy(pd_record_snap(to), pd_record_snap(from),
		       sizeof(struct pd_snap) + pd_record_snap(from)->kept);
}

#endif
