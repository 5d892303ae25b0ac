// SPDX-License-Identifier: GPL-2.0
#include "times.h"

void pd_times_init(struct pd_times *times, struct pd_arena *arena, u32 step,
		   u32 blocks)
{
	times->open = PD_PERIOD_EMPTY;
	times->closed = PD_PERIOD_EMPTY;
	times->step = step;
	times->capacity = blocks;
	times->blocks = pd_arena_take(arena, blocks, sizeof(*times->blocks));
}

void pd_times_end_block(struct pd_times *times)
{
	struct pd_period *slot = &times->blocks[times->head];

	if (times->len < times->capacity) {
		times->len++;
	} else {
		times->forgot = true;
		times->forgotten = max(times->forgotten, slot->last);
	}
	if (++times->head == times->capacity)
		times->head = 0;

	*slot = times->open;
	pd_period_join(&times->closed, slot);
	times->open = PD_PERIOD_EMPTY;
	times->open_len = 0;
}

/* The inner extent is the longest run of blocks that lie wholly in the span. */
void pd_times_locate(const struct pd_times *times, u64 from, u64 to,
		     struct pd_extent *extent)
{
	const struct pd_period *period = &times->open;
	struct pd_ages block = { 0, times->open_len };
	u32 slot = times->head, run = 0;
	struct pd_extent found = {};

	for (u32 i = 0; i <= times->len; i++) {
		u32 len = block.old - block.young;

		if (period->last >= from && period->first <= to) {
			if (!found.most)
				found.outer.young = block.young;
			found.outer.old = block.old;
			found.most += len;
		}
		if (period->first >= from && period->last <= to) {
			found.least += len;
			run += len;
		} else {
			run = 0;
		}
		if (run > found.inner.old - found.inner.young)
			found.inner =
				(struct pd_ages){ block.old - run, block.old };

		slot = (slot ? slot : times->capacity) - 1;
		period = &times->blocks[slot];
		block = (struct pd_ages){ block.old, block.old + times->step };
	}
	*extent = found;
}
