// SPDX-License-Identifier: GPL-2.0
#include "fate.h"
#include "lookalike.h"

#define DOUBTS (PD_REC_CLONE | PD_REC_HARMLESS)

/* The drop of a clone says least, and a discard less than a loss. */
static u32 weight(u16 flags)
{
	return 2 * !(flags & PD_REC_CLONE) + !(flags & PD_REC_HARMLESS);
}

static bool annotate(struct pd_record *rec, struct pd_cause cause, u16 flags)
{
	if (rec->flags & PD_REC_FATE && weight(flags) <= weight(rec->flags))
		return false;
	rec->flags &= ~DOUBTS;
	rec->flags |= PD_REC_FATE | (flags & DOUBTS);
	pd_record_set_cause(rec, cause);
	return true;
}

/* Ranks copies for a drop at @time: nearest before, after, dropped already. */
static u64 unlikelihood(const struct pd_record *rec, u64 time)
{
	u64 apart = min(pd_distance(rec->time, time), U64_MAX >> 2);
	bool dropped = pd_record_is_dropped(rec);

	return (u64)dropped << 63 | (u64)(rec->time > time) << 62 | apart;
}

/*
 * The copy that was dropped at @time may have been matched in place of an
 * identical one, and then the one that is left takes the cause.
 */
static struct pd_record *find_dropped(struct pd_shard *shard,
				      const struct pd_node *node, u64 time)
{
	struct pd_record *best = NULL;

	pd_for_each_source(s, node->present) {
		struct pd_entry *entry = pd_shard_undropped(shard, node, s) ?:
						 pd_node_oldest(node, s);

		for (u32 i = 1; entry; i++) {
			if (!best || unlikelihood(&entry->rec, time) <
					     unlikelihood(best, time))
				best = &entry->rec;
			entry = pd_node_after(node, entry);
			if (entry && i == PD_MAX_CANDIDATES)
				entry = node->newest[s];
		}
	}
	return best;
}

/* Returns false if no copy could take the cause in @rec. */
static bool give_cause(struct pd_shard *shard, struct pd_node *node,
		       const struct pd_record *rec)
{
	struct pd_record *copy = find_dropped(shard, node, rec->time);

	if (!annotate(copy, pd_record_cause(rec), rec->flags))
		return false;
	/* A tunnel's loss is told as that of the flow inside. */
	if (copy->flags & ~rec->flags & PD_REC_WRAPPED) {
		copy->flow = rec->flow;
		copy->flow_hash = rec->flow_hash;
	}
	return true;
}

struct pd_fate_event pd_fate_event(const struct pd_record *rec)
{
	bool drop = !(rec->flags & PD_REC_LOCAL) && !rec->excuses;

	return (struct pd_fate_event){
		.fp = rec->fp,
		.time = rec->time,
		.cause = drop ? pd_record_cause(rec) : (struct pd_cause){},
		.flow_hash = rec->flow_hash,
		.transit = rec->transit,
		.flags = rec->flags & (PD_REC_LOCAL | DOUBTS),
		.ahead = drop ? rec->ahead : 0,
		.excuses = rec->excuses,
		.source = rec->source,
		.awaited = !drop,
	};
}

void pd_fate_mark(struct pd_marks *marks, const struct pd_fate_event *fate,
		  u64 time)
{
	marks->local |= !!(fate->flags & PD_REC_LOCAL);
	marks->excused |= fate->excuses;
	/* A drop on the way into a tunnel names the tunnel's way out. */
	if (!fate->transit.out || marks->came ||
	    (marks->via && fate->flags & DOUBTS))
		return;
	marks->came = fate->excuses && fate->time < time;
	marks->via = marks->came ? fate->transit.in : fate->transit.out;
	marks->via_source = fate->source;
}

static bool was_matched(const struct pd_set *set, u64 fp)
{
	return (READ_ONCE(set->recent[fp % PD_RECENT].tag) ^ fp) <= U8_MAX;
}

/*
 * Keep @fate for a packet that is yet to come. What it overwrites leaves a trace,
 * if that packet would otherwise look lost.
 */
static void keep(struct pd_set *set, struct pd_fate_event *slot,
		 const struct pd_fate_event *fate)
{
	struct pd_fate_event old = *slot;

	*slot = *fate;
	slot->awaited &= fate->flags & PD_REC_LOCAL ||
			 !was_matched(set, fate->fp);
	if (old.fp == fate->fp) {
		slot->flags |= old.flags & PD_REC_LOCAL;
		slot->excuses |= old.excuses;
		slot->awaited |= old.awaited;
		if (fate->cause.reason || old.given)
			return;
		slot->flags |= old.flags & DOUBTS;
		slot->ahead = old.ahead;
		slot->cause = old.cause;
	} else if (old.awaited && old.time >= READ_ONCE(set->watermark)) {
		/* Given no variant, it casts no doubt on its lookalikes. */
		struct pd_record lost = { .fp = old.fp,
					  .time = old.time,
					  .flow_hash = old.flow_hash };

		pd_blind_trace(set->blind, set->all, &lost);
	}
}

void pd_fate_pass_on(struct pd_set *set, struct pd_shard *shard,
		     struct pd_node *node, const struct pd_record *rec,
		     const struct pd_marks *marks)
{
	struct pd_fate_event *slot = pd_fate_slot(shard, rec->fp);
	struct pd_fate_event fate = { .fp = rec->fp,
				      .time = rec->time,
				      .cause = pd_record_cause(rec),
				      .flow_hash = rec->flow_hash,
				      .transit.out = marks->came ? 0 :
								   marks->via,
				      .source = marks->via_source };

	if (node && give_cause(shard, node, rec))
		return;
	if (rec->amended)
		keep(set, slot, &fate);
	else if (slot->fp == rec->fp)
		slot->given = false;
}

void pd_fate_add(struct pd_set *set, struct pd_shard *shard,
		 const struct pd_record *rec)
{
	struct pd_node *node = pd_shard_find(shard, rec->fp);
	struct pd_fate_event *slot = pd_fate_slot(shard, rec->fp);
	struct pd_fate_event fate = pd_fate_event(rec);

	if (!node || fate.cause.reason)
		keep(set, slot, &fate);
	if (!node)
		node = pd_lookalike_of_fate(set, shard, rec);
	if (!node || node->present & fate.ahead)
		return;
	pd_fate_mark(&node->marks, &fate,
		     pd_node_oldest(node, __ffs(node->present))->rec.time);
	if (fate.cause.reason)
		slot->given = give_cause(shard, node, rec);
}

void pd_fate_claim(const struct pd_set *set, struct pd_fate_event *fate,
		   struct pd_node *node, struct pd_record *rec)
{
	/* Only a transmission comes before the copy that it explains. */
	bool sent = !(fate->flags & PD_REC_LOCAL) && !fate->cause.reason;

	if (sent ? !pd_set_in_reach(set, fate->time, rec->time) :
		   fate->time + (fate->given ? 0 : PD_NEAR) < rec->time)
		return;
	pd_fate_mark(&node->marks, fate, rec->time);
	fate->flags &= ~PD_REC_LOCAL;
	fate->excuses = 0;
	fate->awaited = false;
	if (fate->cause.reason && !(node->present & fate->ahead) &&
	    pd_set_in_reach(set, fate->time, rec->time))
		fate->given |= annotate(rec, fate->cause, fate->flags);
}
