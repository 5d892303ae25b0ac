// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>

#include "host.h"
#include "ledger.h"

/* Flows looked at for one to give up when the table is full. */
#define CANDIDATES 16
#define WINDOW 64 /* the bits of pd_loss_flow.window */

static size_t log_stride(u32 snaplen)
{
	return sizeof(struct pd_loss) + pd_snap_size(snaplen);
}

u64 pd_ledger_size(u32 snaplen)
{
	return sizeof(struct pd_ledger) +
	       (u64)log_stride(snaplen) * PD_LOG_SIZE;
}

struct pd_ledger *pd_ledger_create(u32 snaplen, u64 origin)
{
	struct pd_ledger *ledger = pd_alloc(pd_ledger_size(snaplen));

	if (!ledger)
		return NULL;
	ledger->first = origin;
	ledger->next = origin;
	ledger->stride = log_stride(snaplen);
	ledger->log = (u8 *)(ledger + 1);
	return ledger;
}

void pd_ledger_destroy(struct pd_ledger *ledger)
{
	pd_free(ledger);
}

static struct pd_loss *log_at(const struct pd_ledger *ledger, u64 seq)
{
	return (void *)(ledger->log + (u32)seq % PD_LOG_SIZE * ledger->stride);
}

const struct pd_loss *pd_ledger_read(const struct pd_ledger *ledger, u64 *seq)
{
	u64 held = min_t(u64, ledger->next - ledger->first, PD_LOG_SIZE);
	u64 behind = ledger->next - *seq;

	if (behind > held)
		*seq = ledger->next - held;
	return *seq == ledger->next ? NULL : log_at(ledger, *seq);
}

static void log_loss(struct pd_ledger *ledger, const struct pd_loss *loss,
		     const struct pd_snap *snap)
{
	struct pd_loss *slot = log_at(ledger, ledger->next);

	if (ledger->next++ - ledger->first >= PD_LOG_SIZE)
		ledger->forgotten = max(ledger->forgotten, slot->time);
	*slot = *loss;
	if (ledger->stride == sizeof(*slot))
		return;
	if (snap)
		memcpy(pd_loss_snap(slot), snap, sizeof(*snap) + snap->kept);
	else
		memset(pd_loss_snap(slot), 0, sizeof(*snap));
}

/* Chains hold an index plus one. */
static u16 *chain_of(struct pd_ledger *ledger, u32 flow_hash, u8 source)
{
	return &ledger->buckets[(flow_hash + source) % PD_LOSS_FLOWS];
}

static struct pd_loss_flow *give_up_flow(struct pd_ledger *ledger)
{
	struct pd_loss_flow *least = NULL;
	u16 *link;

	for (u32 i = 0; i < CANDIDATES; i++) {
		struct pd_loss_flow *flow =
			&ledger->flows[ledger->hand++ % PD_LOSS_FLOWS];

		if (!least || flow->unmatched < least->unmatched)
			least = flow;
	}
	link = chain_of(ledger, least->flow_hash, least->source);
	while (&ledger->flows[*link - 1] != least)
		link = &ledger->flows[*link - 1].next;
	*link = least->next;
	return least;
}

static struct pd_loss_flow *find_flow(struct pd_ledger *ledger,
				      const struct pd_loss *loss)
{
	u16 *chain = chain_of(ledger, loss->flow_hash, loss->source);
	bool full = ledger->num_flows == PD_LOSS_FLOWS;
	struct pd_loss_flow *flow;

	for (u32 at = *chain; at; at = flow->next) {
		flow = &ledger->flows[at - 1];
		if (flow->source == loss->source &&
		    pd_flow_equal(&flow->flow, &loss->flow))
			return flow;
	}
	flow = full ? give_up_flow(ledger) :
		      &ledger->flows[ledger->num_flows++];
	*flow = (struct pd_loss_flow){
		.flow = loss->flow,
		.flow_hash = loss->flow_hash,
		.cause = loss->cause,
		.source = loss->source,
		.inexact = full,
		.next = *chain,
	};
	*chain = flow - ledger->flows + 1;
	return flow;
}

/* Boyer and Moore's majority vote. */
static void vote(struct pd_loss_flow *flow, u32 cause)
{
	if (cause == flow->cause) {
		flow->votes += flow->votes < U32_MAX;
		return;
	}
	flow->mixed = true;
	if (flow->votes) {
		flow->votes--;
	} else {
		flow->cause = cause;
		flow->votes = 1;
	}
}

static void count_cause(struct pd_ledger *ledger, u32 cause, u64 location)
{
	u32 i;

	for (;;) {
		for (i = 0; i < ledger->num_causes; i++) {
			if (ledger->causes[i].cause == cause &&
			    ledger->causes[i].location == location)
				break;
		}
		/* The last slot is kept for "unknown", which takes the rest. */
		if (i < ledger->num_causes || i < PD_CAUSES - 1 ||
		    cause == PD_CAUSE_UNKNOWN)
			break;
		cause = PD_CAUSE_UNKNOWN;
		location = 0;
	}
	if (i == ledger->num_causes)
		ledger->causes[ledger->num_causes++] = (struct pd_cause_count){
			.cause = cause,
			.location = location,
		};
	ledger->causes[i].count++;
}

/* Verdicts come a little out of order, as an aggregate's segments share a time. */
static u32 extend_run(struct pd_loss_flow *flow, u32 ordinal)
{
	u32 at = flow->ordinal - ordinal, newer, older;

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
	for (older = at; older < WINDOW && flow->window & BIT_ULL(older);)
		older++;
	return older - newer + (older == WINDOW ? flow->carry : 0);
}

u32 pd_ledger_add(struct pd_ledger *ledger, const struct pd_loss *loss,
		  const struct pd_snap *snap)
{
	struct pd_loss_flow *flow = find_flow(ledger, loss);

	log_loss(ledger, loss, snap);
	if (loss->last)
		count_cause(ledger, loss->cause,
			    loss->cause >= PD_CAUSE_KERNEL ? loss->cookie : 0);
	vote(flow, loss->cause);
	flow->unmatched++;
	flow->last += loss->last;
	return extend_run(flow, loss->ordinal);
}
