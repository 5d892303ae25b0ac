// SPDX-License-Identifier: GPL-2.0
/* Sizing, setting up and feeding a sketch. */
#include "packet/record.h"
#include "state.h"

/* More could not fit PD_SKETCH_MAX_SIZE, nor their keys a stamped word. */
#define PD_SKETCH_MAX_BLOCKS (1U << 22)

#define PD_SKETCH_ROW(id, name, k) [PD_SKETCH_##id] = { name, k },
static const struct {
	const char *name;
	u32 acc_k;
} pd_sketch_kinds[] = { PD_SKETCH_KINDS(PD_SKETCH_ROW) };

const char *pd_sketch_kind_name(enum pd_sketch_kind kind)
{
	return (u32)kind < PD_SKETCH_KIND_COUNT ? pd_sketch_kinds[kind].name :
						  NULL;
}

/* The longest block for which 3 * (step - 1) is within the error. */
static u32 pd_sketch_step(const struct pd_sketch_params *params)
{
	return params->error / 3 + 1;
}

static u32 pd_sketch_blocks(const struct pd_sketch_params *params)
{
	return DIV_ROUND_UP(params->window, pd_sketch_step(params));
}

/* Returns the size. @mem may be NULL, or else is where @sketch lies. */
static u64 pd_sketch_lay_out(struct pd_sketch *sketch, void *mem,
			     const struct pd_sketch_params *params)
{
	struct pd_arena arena = { .base = mem, .used = sizeof(*sketch) };
	u32 step = pd_sketch_step(params), blocks = pd_sketch_blocks(params);

	sketch->frame_len = step * blocks;
	pd_totals_init(&sketch->totals, &arena);
	pd_history_init(&sketch->history, &arena, step, blocks);
	pd_latest_init(&sketch->latest, &arena);
	for (u32 i = 0; i < PD_SKETCH_FRAMES; i++)
		pd_reduction_init(&sketch->frames[i], &arena, step, blocks,
				  pd_sketch_kinds[params->kind].acc_k);
	return ALIGN(arena.used, PD_ARENA_ALIGN);
}

u64 pd_sketch_size(const struct pd_sketch_params *params)
{
	struct pd_sketch sketch = {};

	return pd_sketch_lay_out(&sketch, NULL, params);
}

const char *pd_sketch_check(const struct pd_sketch_params *params)
{
	struct pd_sketch_params hit = *params;

	if (!pd_sketch_kind_name(params->kind))
		return "--sketch must be hit, acc1, acc2, acc4 or acc8";
	if (!params->window || params->window > PD_SKETCH_MAX_WINDOW)
		return "--window must be from 1 to 1073741824 packets";
	if (params->error > params->window)
		return "--epsilon must be at most 1";

	hit.kind = PD_SKETCH_HIT;
	if (pd_sketch_blocks(params) <= PD_SKETCH_MAX_BLOCKS) {
		if (pd_sketch_size(params) <= PD_SKETCH_MAX_SIZE)
			return NULL;
		if (pd_sketch_size(&hit) <= PD_SKETCH_MAX_SIZE)
			return "this --sketch needs over 1 GiB of memory; use hit or raise --epsilon";
	}
	return "sketch needs over 1 GiB of memory; raise --epsilon or lower --window";
}

struct pd_sketch *pd_sketch_init(void *mem,
				 const struct pd_sketch_params *params)
{
	struct pd_sketch *sketch = mem;

	pd_sketch_lay_out(sketch, mem, params);
	sketch->newer = &sketch->frames[0];
	sketch->older = &sketch->frames[1];
	sketch->frame_number = 1;
	sketch->origin = params->origin;
	sketch->position = params->origin;
	sketch->window = params->window;
	return sketch;
}

static void pd_sketch_end_block(struct pd_sketch *sketch)
{
	pd_totals_set_bar(&sketch->totals, pd_sketch_total(sketch));
	pd_history_end_block(&sketch->history);
	pd_reduction_end_block(sketch->newer);
	if (sketch->newer->len == sketch->frame_len) {
		swap(sketch->newer, sketch->older);
		pd_reduction_clear(sketch->newer);
		sketch->frame_number++;
	}
}

/* Moves past @count packets, which must not cross the end of a block. */
static __always_inline void pd_sketch_advance(struct pd_sketch *sketch,
					      u32 count)
{
	sketch->position += count;
	sketch->newer->len += count;
	sketch->history.open_len += count;
	if (sketch->history.open_len == sketch->history.step)
		pd_sketch_end_block(sketch);
}

/*
 * A flow's total remembers its pinned counter, so that a packet of a busy flow
 * takes one look-up for both.
 */
static __always_inline void pd_sketch_count(struct pd_sketch *sketch,
					    struct pd_reduction *frame,
					    const struct pd_flow *flow,
					    u32 hash, u32 offset)
{
	struct pd_total *total = pd_totals_find(&sketch->totals, flow, hash);
	struct pd_saving_counter *counter;

	if (!total) {
		pd_totals_miss(&sketch->totals, flow, hash);
		pd_reduction_add(frame, flow, hash, offset);
		return;
	}

	total->count++;
	if (total->frame == sketch->frame_number) {
		pd_reduction_tick(frame, &frame->saving.counters[total->key],
				  offset);
		return;
	}
	counter = pd_reduction_add(frame, flow, hash, offset);
	if (counter) {
		total->frame = sketch->frame_number;
		total->key = counter - frame->saving.counters;
	}
}

void pd_sketch_add(struct pd_sketch *sketch, const struct pd_flow *flow,
		   u32 hash, u64 time)
{
	struct pd_reduction *frame = sketch->newer;

	if (pd_latest_afford(&sketch->latest, 1, time))
		pd_latest_add(&sketch->latest, flow, hash, time,
			      pd_history_newest(&sketch->history));
	pd_period_add(&sketch->history.open, time);
	pd_sketch_count(sketch, frame, flow, hash, frame->len);
	pd_sketch_advance(sketch, 1);
}

static void pd_sketch_add_run(struct pd_sketch *sketch,
			      const struct pd_record *const *records, u32 count)
{
	struct pd_period period = sketch->history.open;
	struct pd_reduction *frame = sketch->newer;

	for (u32 i = 0; i < count; i++) {
		const struct pd_record *record = records[i];

		pd_period_add(&period, record->time);
		pd_sketch_count(sketch, frame, &record->flow, record->flow_hash,
				frame->len + i);
	}
	sketch->history.open = period;
	pd_sketch_advance(sketch, count);
}

void pd_sketch_add_batch(struct pd_sketch *sketch,
			 const struct pd_record *const *records,
			 unsigned int count)
{
	const struct pd_history *history = &sketch->history;

	if (count &&
	    pd_latest_afford(&sketch->latest, count, records[count - 1]->time))
		for (u32 i = 0; i < count; i++)
			pd_latest_add(&sketch->latest, &records[i]->flow,
				      records[i]->flow_hash, records[i]->time,
				      pd_history_newest(history));

	while (count) {
		u32 run = min(count, history->step - history->open_len);

		pd_sketch_add_run(sketch, records, run);
		records += run;
		count -= run;
	}
}
