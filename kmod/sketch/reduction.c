// SPDX-License-Identifier: GPL-2.0
#include "reduction.h"

void pd_reduction_init(struct pd_reduction *frame, struct pd_arena *arena,
		       u32 step, u32 blocks, u32 acc_k)
{
	struct pd_index *index = &frame->index;
	u64 size;

	frame->step = step;
	frame->acc_k = acc_k;
	pd_saving_init(&frame->saving, arena, step, blocks);
	frame->keys = pd_arena_take(arena, blocks, sizeof(u32));
	frame->offsets = pd_arena_take(arena, blocks, sizeof(u32));
	frame->before = pd_arena_take(arena, blocks + 1, sizeof(u32));
	frame->tally =
		pd_arena_take(arena, frame->saving.capacity, sizeof(u32));

	index->groups = blocks / PD_GROUP_KEYS;
	size = acc_k ? pd_acc_plan(index, acc_k) : pd_hit_plan(index);
	pd_stamped_init(&index->slots, arena,
			size * PD_GROUP_SLOTS * PD_SLOT_WORDS, blocks);
}

void pd_reduction_clear(struct pd_reduction *frame)
{
	pd_saving_clear(&frame->saving);
	pd_stamped_clear(&frame->index.slots);
	frame->len = 0;
	frame->overflows = 0;
}

void pd_reduction_end_block(struct pd_reduction *frame)
{
	frame->before[frame->len / frame->step] = frame->overflows;
	pd_saving_scrub(&frame->saving);
	pd_stamped_scrub(&frame->index.slots);
}

void pd_reduction_overflow(struct pd_reduction *frame,
			   struct pd_saving_counter *counter, u32 offset)
{
	u32 key = counter - frame->saving.counters;
	u32 n = frame->overflows++;

	counter->left = frame->step;
	frame->keys[n] = key;
	frame->offsets[n] = offset;
	if (frame->acc_k)
		pd_acc_add(&frame->index, n / PD_GROUP_KEYS, key);
	else
		pd_hit_add(&frame->index, n / PD_GROUP_KEYS, key);
}

/* How many listed overflows lie before @offset. */
static u32 pd_reduction_rank(const struct pd_reduction *frame, u32 offset)
{
	u32 block = offset / frame->step;
	u32 low = frame->before[block], high = frame->overflows;

	if ((block + 1) * frame->step <= frame->len)
		high = frame->before[block + 1];
	while (low < high) {
		u32 middle = (low + high) / 2;

		if (frame->offsets[middle] < offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static u32 pd_reduction_scan(const struct pd_reduction *frame, u32 from, u32 to,
			     u32 key)
{
	u32 count = 0;

	for (u32 i = from; i < to; i++)
		count += frame->keys[i] == key;
	return count;
}

/* The index counts whole groups, and the list the rest at either end. */
static u32 pd_part_overflows(const struct pd_part *part, u32 key)
{
	const struct pd_reduction *frame = part->frame;
	u32 from = pd_reduction_rank(frame, part->from);
	u32 to = pd_reduction_rank(frame, part->to);
	u32 first = DIV_ROUND_UP(from, PD_GROUP_KEYS);
	u32 end = to / PD_GROUP_KEYS;
	u32 count;

	if (first >= end)
		return pd_reduction_scan(frame, from, to, key);
	count = pd_reduction_scan(frame, from, first * PD_GROUP_KEYS, key) +
		pd_reduction_scan(frame, end * PD_GROUP_KEYS, to, key);
	if (frame->acc_k)
		return count + pd_acc_count(&frame->index, first, end, key);
	return count + pd_hit_count(&frame->index, first, end, key);
}

/*
 * Where the part runs to the end of the frame, the counter still holds the
 * packets after the last overflow. Of a span's two parts the older always does,
 * which is why no range is wider than 3 * (step - 1).
 */
static void pd_part_bound(const struct pd_part *part,
			  const struct pd_saving_counter *counter,
			  u32 overflows, struct pd_count *count)
{
	u32 step = part->frame->step, slack = step - 1, sure;
	bool to_end = part->to == part->frame->len;
	u32 tail = to_end ? step - counter->left : slack;

	overflows += counter->first >= part->from && counter->first < part->to;
	if (!overflows) {
		count->high += tail;
		return;
	}

	sure = (overflows - 1) * step + 1;
	count->low += sure + (to_end ? tail : 0);
	count->high += sure + slack + tail;
	/* Pinning takes a flow a whole step, unless others help. */
	count->estimate += sure + (part->from ? slack - slack / 2 : slack) +
			   (to_end ? tail : slack / 2);
}

void pd_part_count(const struct pd_part *part, const struct pd_flow *flow,
		   u32 hash, struct pd_count *count)
{
	const struct pd_saving *saving = &part->frame->saving;
	const struct pd_saving_counter *counter;
	u32 most;

	counter = pd_saving_find(saving, flow, hash, &most);
	if (counter)
		pd_part_bound(part, counter,
			      pd_part_overflows(part,
						counter - saving->counters),
			      count);
	else
		count->high += most;
}

void pd_part_tally(const struct pd_part *part)
{
	const struct pd_reduction *frame = part->frame;
	u32 to = pd_reduction_rank(frame, part->to);

	for (u32 i = pd_reduction_rank(frame, part->from); i < to; i++)
		frame->tally[frame->keys[i]]++;
}

void pd_part_collect(const struct pd_part *part,
		     const struct pd_saving_counter *counter,
		     struct pd_count *count)
{
	const struct pd_reduction *frame = part->frame;
	u32 *tally = &frame->tally[counter - frame->saving.counters];

	pd_part_bound(part, counter, *tally, count);
	*tally = 0;
}
