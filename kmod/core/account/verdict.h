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

	/* UNMATCHED, which only the thread that logs losses may give. */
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

/*
 * Plain matches of two sources, one way and in one second, which is what a healthy
 * link has. They reach the tally and the timeline together, a batch at a time.
 */
struct pd_run {
	u64 start, time; /* of the second, and one in it that a record had */
	u64 bytes[2]; /* of the earlier copies, and of the later */
	u64 min, max;
	u32 buckets[PD_DELAY_BUCKETS];
};

/* Where one thread's events go. */
struct pd_account {
	struct pd_tally *tally;
	struct pd_loss_log *loss_log; /* shared with the other threads */
	struct pd_loss_history *loss_history; /* likewise */
	u64 losses; /* that this thread has logged */
	struct pd_passage orders[PD_ORDERS]; /* the latest, by flow */
	struct pd_recorder recorder;
	struct pd_run runs[2]; /* by the earlier source */
};

/* @account is zeroed, but for its tally and its loss log. */
void pd_account_init(struct pd_account *account, struct pd_history *history);

/* Call it after some events, before the tally is read. */
void pd_account_flush(struct pd_account *account);
void pd_account_start_run(struct pd_account *account,
			  const struct pd_record *from);

/*
 * @count more packets, each with one copy and no bytes kept, have the unmatched
 * verdict @v. Its copies are not read. This changes @losses.
 */
void pd_account_repeats(struct pd_account *account, const struct pd_verdict *v,
			struct pd_loss *losses, u32 count);

void pd_record_to_loss(const struct pd_record *rec, struct pd_loss *loss);

/*
 * The parts of pd_account() that a healthy link does not need. They take the
 * event by value, or the compiler could not treat its fields as constants.
 */
bool pd_account_any(struct pd_account *account, struct pd_verdict verdict);
void pd_account_missing(struct pd_account *account, struct pd_verdict v);

static __always_inline bool pd_account_run(struct pd_account *account,
					   const struct pd_record *from,
					   const struct pd_record *to)
{
	struct pd_run *run = &account->runs[from->source];
	u64 delay = to->time - from->time;
	u32 bucket = pd_delay_bucket(delay);

	if (unlikely(from->time - run->start >= NSEC_PER_SEC))
		pd_account_start_run(account, from);
	run->bytes[0] += from->len;
	run->bytes[1] += to->len;
	run->buckets[bucket]++;
	pd_slow_count(&account->recorder.slow, from, to, delay, bucket, 1);
	if (likely(delay >= run->min && delay <= run->max))
		return false;
	run->min = min(run->min, delay);
	run->max = max(run->max, delay);
	return true;
}

/*
 * Inline, so that for a match of two copies the loops and tests fold away.
 * Returns true if a delay may be outside the range of those so far.
 */
static __always_inline bool pd_account(struct pd_account *account,
				       const struct pd_verdict *v)
{
	struct pd_tally *tally = account->tally;
	struct pd_record *const *copies = v->copies;
	u32 rewritten = 0; /* a field counts only at its first change */
	bool extreme;

	/* A match has a copy from every source, so these are sources 0 and 1. */
	if (v->kind == PD_CNT_MATCHED && v->count == 2 && v->timed &&
	    likely(copies[0]->packets == 1 && copies[1]->packets == 1))
		extreme = pd_account_run(account, copies[0], copies[1]);
	else
		extreme = pd_account_any(account, *v);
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
