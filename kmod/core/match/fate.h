/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tying a fate event, the news of a drop, a delivery or a transmission, to the
 * packet that it is about. All of this needs the shard's lock.
 */
#ifndef _PD_FATE_H
#define _PD_FATE_H

#include "shard.h"

void pd_fate_add(struct pd_set *set, struct pd_shard *shard,
		 const struct pd_record *fate);

/*
 * @rec, a copy that was dropped, has matched, perhaps in place of an identical one.
 * Give its cause to one in @node, if that is not NULL, or to one that is yet to come.
 */
void pd_fate_pass_on(struct pd_set *set, struct pd_shard *shard,
		     struct pd_node *node, const struct pd_record *rec,
		     const struct pd_marks *marks);

/* Note in @marks what @rec, a new copy, tells of its packet's way. */
static inline void pd_fate_of_copy(struct pd_marks *marks,
				   const struct pd_record *rec)
{
	if (rec->amended && rec->drop_out && !marks->came) {
		marks->via = rec->drop_out;
		marks->via_source = rec->source;
	}
	if (!rec->excuses && !rec->unseen)
		return;
	/* Not its own source, which may yet lack an identical packet. */
	marks->excused |= rec->excuses & ~BIT(rec->source);
	marks->via = rec->transit.out;
	marks->via_source = rec->source;
	marks->came = false;
}

/* The event that @rec is, in the form in which it is kept. */
struct pd_fate_event pd_fate_event(const struct pd_record *rec);

/* Note in @marks what @fate tells of a packet that was seen at @time. */
void pd_fate_mark(struct pd_marks *marks, const struct pd_fate_event *fate,
		  u64 time);

/* Apply a kept event to @rec, a copy in @node that has its fingerprint. */
void pd_fate_claim(const struct pd_set *set, struct pd_fate_event *fate,
		   struct pd_node *node, struct pd_record *rec);

static __always_inline struct pd_fate_event *
pd_fate_slot(struct pd_shard *shard, u64 fp)
{
	return &shard->fates[fp % PD_FATES];
}

#endif
