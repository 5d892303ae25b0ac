// SPDX-License-Identifier: GPL-2.0
/* Checking settings, sizing a sketch and setting it up. */
#include "state.h"

/* More could not fit PD_SKETCH_MAX_SIZE, nor their keys a stamped word. */
#define PD_SKETCH_MAX_BLOCKS (1U << 22)

#define PD_SKETCH_K(id, name, k) k,
static const u8 pd_sketch_acc_k[] = { PD_SKETCH_KINDS(PD_SKETCH_K) };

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
	pd_totals_init(&sketch->totals, &arena, blocks);
	pd_times_init(&sketch->times, &arena, step, blocks);
	pd_latest_init(&sketch->latest, &arena);
	for (u32 i = 0; i < PD_SKETCH_FRAMES; i++)
		pd_reduction_init(&sketch->frames[i], &arena, step, blocks,
				  min_t(u32, sketch->frame_len,
					sketch->totals.capacity),
				  pd_sketch_acc_k[params->kind]);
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

	if ((u32)params->kind >= PD_SKETCH_KIND_COUNT)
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
