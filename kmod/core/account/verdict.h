/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The matcher describes each verdict as an event, and pd_account() alone turns
 * that into figures. A new figure is one more consumer there.
 */
#ifndef _PD_ACCOUNT_VERDICT_H
#define _PD_ACCOUNT_VERDICT_H

#include "history.h"
#include "rewrite.h"

#define PD_ORDERS 8192
#define PD_TIMED(from, to) BIT_ULL((to) * PD_MAX_SOURCES + (from))

struct pd_verdict {
	/* A verdict's counter. PENDING if each fragment gets its own event. */
	enum pd_counter kind;
	enum pd_counter detail; /* a counter after the verdicts, or 0 */
	struct pd_record *const *copies; /* of one packet, earliest first */
	u32 count;
	u64 timed; /* PD_TIMED() of the copies whose delay can be trusted */
	const u8 *old_mac; /* --match frame: what another source had instead */
	u32 sample_scale; /* UNMATCHED, UNVERIFIED: 1 in so many was compared */

	/* UNMATCHED, which only the thread that expires packets may give. */
	u32 absent; /* mask of the sources that are proved to lack it */
	u32 elsewhere; /* those of them that it had no cause to reach */
	const struct pd_interfaces *interfaces; /* or NULL */
	bool inward; /* it came in by another way, rather than left by one */
	struct pd_cause cause;
	bool more; /* another event has the copy to count the packet by */
};

/* A packet's times on two sources. */
struct pd_passage {
	u64 from_time, to_time;
	u32 flow_hash;
	u8 from, to;
};

/* Where one thread's events go. */
struct pd_account {
	struct pd_tally *tally;
	struct pd_loss_log *loss_log; /* shared with the other threads */
	struct pd_loss_history *loss_history; /* likewise */
	u64 losses; /* that this thread has logged */
	struct pd_passage orders[PD_ORDERS]; /* the latest, by flow */
	struct pd_recorder recorder;
};

void pd_record_to_loss(const struct pd_record *rec, struct pd_loss *loss);

/*
 * The part of pd_account() that a healthy link does not need. It takes the
 * event by value, or the compiler could not treat its fields as constants.
 */
void pd_account_missing(struct pd_account *account, struct pd_verdict v);

/* @step is NULL unless these are the two ends of a packet that matched. */
static __always_inline bool pd_account_delay(struct pd_account *account,
					     struct pd_step *step,
					     const struct pd_record *from,
					     const struct pd_record *to)
{
	struct pd_pair *pair =
		pd_tally_pair(account->tally, from->source, to->source);
	u64 delay = to->time - from->time;
	u32 packets = from->packets, bucket = pd_delay_bucket(delay);
	bool extreme = delay < pair->min || delay > pair->max || !pair->count;

	if (unlikely(!packets))
		return extreme;
	if (unlikely(extreme)) {
		pair->min = pair->count ? min(pair->min, delay) : delay;
		pair->max = max(pair->max, delay);
	}
	pair->count += packets;
	pair->buckets[bucket] += packets;
	if (!step)
		return extreme;
	bucket = pd_coarse_bucket(bucket);
	pd_delays_count(&step->delays[from->source & account->recorder.back],
			delay, bucket, packets);
	pd_slow_count(&account->recorder.slow, from, to, delay, bucket,
		      packets);
	return extreme;
}

static __always_inline void pd_account_count(struct pd_account *account,
					     struct pd_step *step,
					     const struct pd_verdict *v, u32 i)
{
	const struct pd_record *rec = v->copies[i];
	u32 source = rec->source, packets = rec->packets, len = rec->len;
	u64 *count = account->tally->count[source];

	if (unlikely(!packets))
		return;
	count[v->kind] += packets;
	count[PD_CNT_BYTES] += len;
	if (v->detail)
		count[v->detail] += packets;
	step->count[source][v->kind] += packets;
	step->count[source][PD_STEP_BYTES] += len;
	if (!i && v->kind == PD_CNT_MATCHED)
		step->bytes += len;
}

/*
 * Inline, so that for a match of two copies the loops and tests fold away.
 * Returns true if a delay was outside the range that the tally had so far.
 */
static __always_inline bool pd_account(struct pd_account *account,
				       const struct pd_verdict *v)
{
	struct pd_tally *tally = account->tally;
	struct pd_record *const *copies = v->copies;
	struct pd_step *step =
		pd_recorder_step(&account->recorder, copies[0]->time);
	u32 rewritten = 0; /* a field counts only at its first change */
	bool extreme = false;

	for (u32 i = 0; v->kind != PD_CNT_PENDING && i < v->count; i++)
		pd_account_count(account, step, v, i);
	for (u32 to = 1; to < v->count; to++) {
		for (u32 from = 0; from < to; from++) {
			bool ends = v->kind == PD_CNT_MATCHED && !from &&
				    to == v->count - 1;

			if (v->timed & PD_TIMED(from, to))
				extreme |= pd_account_delay(account,
							    ends ? step : NULL,
							    copies[from],
							    copies[to]);
		}
	}
	for (u32 i = 1; v->kind == PD_CNT_MATCHED && i < v->count; i++) {
		u32 fields = pd_rewrite_fields(copies[i - 1], copies[i]);

		pd_rewrite_count(tally, fields & ~rewritten, copies[i - 1],
				 copies[i]);
		rewritten |= fields;
	}
	if (v->kind == PD_CNT_UNMATCHED || v->kind == PD_CNT_UNVERIFIED ||
	    v->old_mac)
		pd_account_missing(account, *v);
	return extreme;
}

/* A verdict on one copy that owes nothing to the others. */
#define pd_account_copy(account, rec, ...)                                   \
	pd_account(account, &(struct pd_verdict){                            \
				    .copies = (struct pd_record *[]){ rec }, \
				    .count = 1,                              \
				    __VA_ARGS__ })

/* What is counted of a record on its way in, whatever its verdict will be. */
static inline void pd_account_arrival(struct pd_account *account,
				      const struct pd_record *rec)
{
	u64 *count = account->tally->count[rec->source];

	if (rec->flags & PD_REC_OPAQUE)
		count[PD_CNT_OPAQUE] += rec->packets;
	if (rec->flags & PD_REC_FRAGMENT)
		count[PD_CNT_FRAGMENTS] += rec->packets;
}

/* A drop that stands for its packet has come by no source's queue. */
void pd_account_unseen(struct pd_account *account, const struct pd_record *rec);

/*
 * A packet is reordered if one that left after it has arrived before it.
 * Verdicts come in no useful order, so this is told in the order of arrival.
 */
static __always_inline void pd_account_passage(struct pd_account *account,
					       const struct pd_passage *now)
{
	u32 hash = now->flow_hash + now->from * PD_MAX_SOURCES + now->to;
	struct pd_passage *last = &account->orders[hash % PD_ORDERS];

	if (likely(last->flow_hash == now->flow_hash)) {
		bool left_before = now->from_time < last->from_time;

		/* Either of the two may be the one that came here first. */
		if (unlikely(left_before ?
				     now->to_time > last->to_time :
				     now->to_time < last->to_time &&
					     now->from_time > last->from_time))
			pd_tally_pair(account->tally, now->from, now->to)
				->reordered++;
		if (left_before)
			return;
	}
	last->from_time = now->from_time;
	last->to_time = now->to_time;
	last->flow_hash = now->flow_hash;
}

#endif
