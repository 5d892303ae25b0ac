// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>
#include <linux/time64.h>
#include <stdlib.h>

#include "prescan.h"
#include "util/error.h"

#define TABLE_SIZE (1U << 15)
#define WAYS 4
#define SAMPLE_ONE_IN 128
#define DENSE_FRAMES 4096
#define WARY_FRAMES (1U << 17)

/* The most that a jump adds to elapsed time. */
#define LONGEST_GAP NSEC_PER_SEC

/* Copies this close are one packet that was captured twice. */
#define ECHO NSEC_PER_MSEC

/* IPv4 IDs come round again, so a packet this old is no longer repeated. */
#define FORGET_FRAMES 8192
#define FORGET_TIME (10 * NSEC_PER_SEC)

void prescan_init(struct prescan *prescan, struct capture *capture,
		  struct skew *skew)
{
	*prescan = (struct prescan){
		.capture = capture,
		.skew = skew,
		.table = xcalloc(TABLE_SIZE, sizeof(*prescan->table)),
		.dense = DENSE_FRAMES,
	};
}

void prescan_uninit(struct prescan *prescan)
{
	while (prescan->head)
		chunk_destroy(prescan_release(prescan));
	free(prescan->table);
	free(prescan->queue);
}

/* The slot that has @fp_base, or else the one whose sample is the oldest. */
static struct sample *slot_of(const struct prescan *prescan, u64 fp_base)
{
	struct sample *slot = &prescan->table[fp_base / SAMPLE_ONE_IN %
					      (TABLE_SIZE / WAYS) * WAYS];
	struct sample *oldest = slot;

	for (u32 i = 0; i < WAYS; i++, slot++) {
		if (slot->fp_base == fp_base || !slot->frame)
			return slot;
		if (slot->frame < oldest->frame)
			oldest = slot;
	}
	return oldest;
}

const struct sample *prescan_find(const struct prescan *prescan, u64 fp_base)
{
	const struct sample *slot = slot_of(prescan, fp_base);

	return slot->frame && slot->fp_base == fp_base ? slot : NULL;
}

static u32 hash_hosts(const struct pd_flow *flow)
{
	u64 apart = (pd_flow_word(flow, 0) - pd_flow_word(flow, 2)) * 3 +
		    pd_flow_word(flow, 1) - pd_flow_word(flow, 3);

	/* The remainder keeps the sign. */
	return (s64)apart % INT32_MAX;
}

static void enqueue(struct prescan *prescan, const struct sample *sample)
{
	if (prescan->first > prescan->count / 2) {
		prescan->count -= prescan->first;
		memmove(prescan->queue, prescan->queue + prescan->first,
			prescan->count * sizeof(*sample));
		prescan->first = 0;
	}
	*APPEND(prescan->queue, prescan->count) = *sample;
}

static bool is_forgotten(const struct prescan *prescan,
			 const struct sample *old, const struct pd_record *rec)
{
	return old->frame <= prescan->released &&
	       rec->cookie > old->frame + FORGET_FRAMES &&
	       rec->time > old->time + FORGET_TIME;
}

static noinline void sample(struct prescan *prescan,
			    const struct pd_record *rec, u64 bias)
{
	u64 fp_base = captures_key(prescan->capture->set, rec);
	struct sample *slot = slot_of(prescan, fp_base);

	if (slot->frame && slot->fp_base == fp_base &&
	    !is_forgotten(prescan, slot, rec)) {
		slot->repeated |= llabs((s64)(rec->time - slot->time)) > ECHO;
		if (slot->repeated || slot->frame != rec->cookie)
			return;
	} else if (fp_base % SAMPLE_ONE_IN && rec->cookie > prescan->dense) {
		return;
	}
	*slot = (struct sample){
		.fp_base = fp_base,
		.frame = rec->cookie,
		.time = rec->time,
		.elapsed = rec->time - bias,
		.hosts = hash_hosts(&rec->flow),
		.ttl = rec->ttl,
	};
	if (prescan->queues)
		enqueue(prescan, slot);
}

/* Sample the packets after frame @from. Returns the bias after the chunk. */
static u64 scan(struct prescan *prescan, struct held *held, u64 from)
{
	const struct captures *set = prescan->capture->set;
	const struct item *item = held->chunk->items;
	u64 all = max(prescan->dense, prescan->wary);
	u64 time = held->before, bias = held->bias;
	bool sparse = !held->chunk->count || item->rec.cookie > all;

	for (u32 left = held->chunk->count; left; left--, item++) {
		const struct pd_record *rec = &item->rec;
		s64 gap = rec->time - time;

		time = rec->time;
		if (unlikely(llabs(gap) > CHUNK_JUMP)) {
			bias += gap - clamp_t(s64, gap, 0, LONGEST_GAP);
			held->jump = rec->cookie;
		}
		if (likely(sparse && captures_key(set, rec) % SAMPLE_ONE_IN))
			continue;
		if (rec->cookie > from && !item->retimed)
			sample(prescan, rec, bias);
	}
	return bias;
}

void prescan_read(struct prescan *prescan)
{
	struct chunk *chunk = prescan->capture->ops->take(prescan->capture);
	struct held *held;

	prescan->ended = !chunk;
	if (!chunk)
		return;
	chunk_digest(chunk, prescan->capture->set->rules);
	if (prescan->skew)
		skew_remove(prescan->skew, chunk);
	if (chunk->count && !prescan->frame) {
		prescan->time = chunk->items[0].rec.time;
		prescan->bias = prescan->time;
	}
	held = xcalloc(1, sizeof(*held));
	held->chunk = chunk;
	held->before = prescan->time;
	held->bias = prescan->bias;
	prescan->bias = scan(prescan, held, 0);
	if (chunk->count) {
		prescan->frame = chunk->items[chunk->count - 1].rec.cookie;
		prescan->time = chunk->items[chunk->count - 1].rec.time;
	}
	held->frame = prescan->frame;
	held->elapsed = prescan_elapsed(prescan);

	*(prescan->head ? &prescan->tail->next : &prescan->head) = held;
	prescan->tail = held;
	prescan->bytes += chunk->charge;
}

struct chunk *prescan_release(struct prescan *prescan)
{
	struct held *held = prescan->head;
	struct chunk *chunk = held->chunk;

	prescan->head = held->next;
	prescan->bytes -= chunk->charge;
	prescan->released = held->frame;
	free(held);
	return chunk;
}

void prescan_densify(struct prescan *prescan, u64 frame)
{
	frame = max(frame, prescan->released);
	prescan->dense = frame + DENSE_FRAMES;
	prescan->wary = frame + WARY_FRAMES;
	while (prescan->count > prescan->first &&
	       prescan->queue[prescan->count - 1].frame > frame)
		prescan->count--;
	for (struct held *held = prescan->head; held; held = held->next)
		scan(prescan, held, frame);
}

void prescan_jumps(const struct prescan *prescan, u64 from, u64 to,
		   struct jump *back, struct jump *forward)
{
	*back = (struct jump){ to, 0 };
	*forward = *back;
	for (const struct held *held = prescan->head; held; held = held->next) {
		u64 time = held->before;

		for (u32 i = 0; held->frame > from && i < held->chunk->count;
		     i++) {
			const struct pd_record *rec =
				&held->chunk->items[i].rec;
			struct jump jump = { rec->cookie, rec->time - time };

			time = rec->time;
			if (jump.frame <= from || jump.frame > to)
				continue;
			if (jump.size < back->size)
				*back = jump;
			if (jump.size > forward->size)
				*forward = jump;
		}
		if (held->frame >= to)
			break;
	}
}
