// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>
#include <linux/prefetch.h>

#include "core/host.h"
#include "loss_log.h"

/* A full table evicts the flow with the fewest losses among this many. */
#define CANDIDATES 16
#define WINDOW 64 /* the bits of pd_loss_flow.window */

static size_t log_stride(u32 snaplen)
{
	return sizeof(struct pd_loss) + pd_snap_size(snaplen);
}

u64 pd_loss_log_size(u32 snaplen)
{
	return sizeof(struct pd_loss_log) +
	       (u64)log_stride(snaplen) * PD_LOG_SIZE;
}

struct pd_loss_log *pd_loss_log_create(u32 snaplen, u64 origin)
{
	struct pd_loss_log *loss_log = pd_alloc(pd_loss_log_size(snaplen));

	if (!loss_log)
		return NULL;
	loss_log->first = origin;
	loss_log->next = origin;
	loss_log->since = origin;
	loss_log->when = PD_PERIOD_EMPTY;
	loss_log->stride = log_stride(snaplen);
	return loss_log;
}

static struct pd_loss *log_at(const struct pd_loss_log *loss_log, u64 seq)
{
	return (void *)(loss_log->log +
			(u32)seq % PD_LOG_SIZE * loss_log->stride);
}

const struct pd_loss *pd_loss_log_read(const struct pd_loss_log *loss_log,
				       u64 *seq)
{
	u64 held = min_t(u64, loss_log->next - loss_log->first, PD_LOG_SIZE);
	u64 behind = loss_log->next - *seq;

	if (behind > held)
		*seq = loss_log->next - held;
	return *seq == loss_log->next ? NULL : log_at(loss_log, *seq);
}

const struct pd_loss *pd_loss_log_latest(const struct pd_loss_log *loss_log)
{
	return log_at(loss_log, loss_log->next - 1);
}

void pd_loss_log_reset(struct pd_loss_log *loss_log)
{
	loss_log->num_flows = 0;
	memset(loss_log->buckets, 0, sizeof(loss_log->buckets));
	memset(loss_log->detours, 0, sizeof(loss_log->detours));
	pd_cause_table_reset(&loss_log->causes);
	loss_log->when = PD_PERIOD_EMPTY;
	loss_log->since = loss_log->next;
}

/* Returns @loss as it is logged: with all that @like says of it. */
static const struct pd_loss *log_loss(struct pd_loss_log *loss_log,
				      const struct pd_loss *loss,
				      const struct pd_loss *like,
				      const struct pd_cause *cause, u32 id,
				      const struct pd_snap *snap)
{
	struct pd_loss *slot = log_at(loss_log, loss_log->next);

	if (loss_log->next++ - loss_log->first >= PD_LOG_SIZE)
		loss_log->forgotten = max(loss_log->forgotten, slot->time);
	prefetchw(log_at(loss_log, loss_log->next + 1));
	*slot = *loss;
	slot->missing = like->missing;
	slot->elsewhere = like->elsewhere;
	slot->last = like->last;
	slot->cause = id;
	if (cause->reason >= PD_CAUSE_KERNEL)
		slot->cookie = cause->location;
	if (loss_log->stride == sizeof(*slot))
		return slot;
	if (snap)
		memcpy(pd_loss_snap(slot), snap, sizeof(*snap) + snap->kept);
	else
		memset(pd_loss_snap(slot), 0, sizeof(*snap));
	return slot;
}

/* Chains hold an index plus one. */
static u16 *chain_of(struct pd_loss_log *loss_log, u32 flow_hash, u8 source)
{
	return &loss_log->buckets[(flow_hash + source) % PD_LOSS_FLOWS];
}

static u64 lost(const struct pd_loss_flow *flow)
{
	return flow->unmatched - flow->elsewhere;
}

/* A flow that lost packets makes room only for another that did. */
static struct pd_loss_flow *evict_flow(struct pd_loss_log *loss_log,
				       const struct pd_loss *loss)
{
	struct pd_loss_flow *least = NULL;
	u16 *prev;

	for (u32 i = 0; i < CANDIDATES; i++) {
		struct pd_loss_flow *flow =
			&loss_log->flows[loss_log->hand++ % PD_LOSS_FLOWS];

		if (!least || lost(flow) < lost(least) ||
		    (lost(flow) == lost(least) &&
		     flow->unmatched < least->unmatched))
			least = flow;
	}
	if (lost(least) && !pd_loss_is_lost(loss))
		return NULL;
	prev = chain_of(loss_log, least->flow_hash, least->source);
	while (&loss_log->flows[*prev - 1] != least)
		prev = &loss_log->flows[*prev - 1].next;
	*prev = least->next;
	return least;
}

static struct pd_loss_flow *find_flow(struct pd_loss_log *loss_log,
				      const struct pd_loss *loss)
{
	u16 *chain = chain_of(loss_log, loss->flow_hash, loss->source);
	bool full = loss_log->num_flows == PD_LOSS_FLOWS;
	struct pd_loss_flow *flow;

	for (u32 at = *chain; at; at = flow->next) {
		flow = &loss_log->flows[at - 1];
		if (flow->source == loss->source &&
		    pd_flow_is(&flow->flow, &loss->flow))
			return flow;
	}
	flow = full ? evict_flow(loss_log, loss) :
		      &loss_log->flows[loss_log->num_flows++];
	if (!flow)
		return NULL;
	*flow = (struct pd_loss_flow){
		.flow = loss->flow,
		.when = PD_PERIOD_EMPTY,
		.flow_hash = loss->flow_hash,
		.source = loss->source,
		.inexact = full,
		.next = *chain,
	};
	*chain = flow - loss_log->flows + 1;
	return flow;
}

/* Boyer and Moore's majority vote, among reasons. */
static void vote(struct pd_loss_flow *flow, u32 id, bool same_reason)
{
	if (same_reason) {
		flow->votes += flow->votes < U32_MAX;
		return;
	}
	flow->mixed = flow->unmatched;
	if (flow->votes) {
		flow->votes--;
	} else {
		flow->cause = id;
		flow->votes = 1;
	}
}

/*
 * Mark @ordinal as lost, and return the length of the run that it is in. GSO
 * segments share a time, so their verdicts come out of order: losing 5, 7 and
 * then 6 gives 1, 1 and 3.
 */
static u32 extend_run(struct pd_loss_flow *flow, u32 ordinal)
{
	u32 at = flow->ordinal - ordinal, newer, older;
	u64 arrived;

	if (!flow->window || (at >= WINDOW && -at >= WINDOW)) {
		flow->ordinal = ordinal;
		flow->window = 0;
		flow->carry = 0;
	}
	for (; (s32)(ordinal - flow->ordinal) > 0; flow->ordinal++) {
		flow->carry = flow->window >> (WINDOW - 1) ? flow->carry + 1 :
							     0;
		flow->window <<= 1;
	}
	at = flow->ordinal - ordinal;
	flow->window |= BIT_ULL(at);

	newer = fls64(~flow->window & (BIT_ULL(at) - 1));
	arrived = ~(flow->window >> at);
	older = arrived ? at + __ffs64(arrived) : WINDOW;
	return older - newer + (older == WINDOW ? flow->carry : 0);
}

void pd_loss_log_detour(struct pd_loss_log *loss_log,
			const struct pd_interfaces *interfaces, bool inward)
{
	struct pd_interfaces by = *interfaces;

	memset(inward ? by.out : by.in, 0, PD_IFNAME_SIZE);
	for (u32 i = 0; (by.in[0] || by.out[0]) && i < PD_DETOURS; i++) {
		struct pd_detour *detour = &loss_log->detours[i];

		if (detour->count && memcmp(&detour->by, &by, sizeof(by)))
			continue;
		detour->by = by;
		detour->count++;
		return;
	}
}

/* Returns the length of the run that @loss is in. */
static u32 add_to_flow(struct pd_loss_log *loss_log, const struct pd_loss *loss,
		       u32 reason, const struct pd_interfaces *interfaces)
{
	struct pd_loss_flow *flow = find_flow(loss_log, loss);
	bool is_lost = pd_loss_is_lost(loss);

	if (!flow)
		return 0;
	if (is_lost) {
		flow->lost_bytes += loss->len;
		pd_period_add(&flow->when, loss->time);
	}
	if (is_lost && !lost(flow))
		flow->votes = 0;
	if (is_lost || !lost(flow)) {
		vote(flow, loss->cause,
		     flow->cause == loss->cause ||
			     pd_cause_lookup(&loss_log->causes, flow->cause)
					     .reason == reason);
		if (interfaces)
			flow->interfaces = *interfaces;
	}
	flow->unmatched++;
	flow->elsewhere += !is_lost;
	flow->last += loss->last;
	return reason == PD_CAUSE_ELSEWHERE ? 0 :
					      extend_run(flow, loss->ordinal);
}

u32 pd_loss_log_add(struct pd_loss_log *loss_log, const struct pd_loss *losses,
		    u32 count, const struct pd_cause *cause,
		    const struct pd_interfaces *interfaces,
		    const struct pd_snap *snap)
{
	struct pd_period when = PD_PERIOD_EMPTY;
	struct pd_cause_count *counted;
	u32 id = pd_cause_intern(&loss_log->causes, cause, &counted);
	u32 longest = 0;

	for (u32 i = 0; i < count; i++) {
		const struct pd_loss *loss =
			log_loss(loss_log, &losses[i], losses, cause, id, snap);
		u32 run =
			add_to_flow(loss_log, loss, cause->reason, interfaces);

		longest = max(longest, run);
		pd_period_add(&when, loss->time);
	}
	if (!losses->last)
		return longest;
	counted->count += count;
	if (pd_loss_is_lost(losses)) {
		pd_period_join(&counted->when, &when);
		pd_period_join(&loss_log->when, &when);
	}
	return longest;
}

struct pd_cause pd_loss_cause(const struct pd_loss_log *loss_log,
			      const struct pd_loss *loss)
{
	struct pd_cause cause = pd_cause_lookup(&loss_log->causes, loss->cause);

	/* The location is known even if the table had no room for the cause. */
	if (cause.reason >= PD_CAUSE_KERNEL)
		cause.location = loss->cookie;
	return cause;
}
