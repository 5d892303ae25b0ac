// SPDX-License-Identifier: GPL-2.0
#include <linux/time64.h>
#include <stdlib.h>

#include "clock.h"

#define EPOCH NSEC_PER_SEC
#define SLOT_LIFE (2 * NSEC_PER_SEC)
#define OUTLIER_SHARE 20 /* one in this many, at each end */

static int compare_deltas(const void *left, const void *right)
{
	s64 a = *(const s64 *)left, b = *(const s64 *)right;

	return (a > b) - (a < b);
}

/*
 * Traffic one way gives the offset plus a delay, and the other way minus one.
 * The median would jump between the two, and the middle does not.
 */
s64 clock_middle(s64 *deltas, size_t count)
{
	size_t outliers = (count + OUTLIER_SHARE - 3) / OUTLIER_SHARE;

	qsort(deltas, count, sizeof(*deltas), compare_deltas);
	return deltas[outliers] / 2 + deltas[count - 1 - outliers] / 2;
}

/* Take only half of each gap between packets, so that they stay in order. */
void clock_slew(struct clock *clock, u64 time)
{
	s64 room = (time - clock->previous) / 2;
	s64 step = clamp_t(s64, clock->owed, -room, room);

	clock->offset += step;
	clock->owed -= step;
	clock->previous = time;
}

/* The limit keeps a queue that fills from passing for drift. */
static void adjust(struct clock *clock, u64 now)
{
	s64 error = clock_middle(clock->samples, clock->num_samples);
	s64 limit = (now - clock->adjusted) / 1000000 * CLOCK_MAX_PPM;

	error -= clamp_t(s64, error, -clock->tolerance, clock->tolerance);
	clock->owed = clamp_t(s64, error, -limit, limit);
	clock->corrected |= clock->owed != 0;
	clock->adjusted = now;
	clock->num_samples = 0;
}

static void begin_epoch(struct clocks *clocks, u64 now)
{
	for (u32 source = 0; source < PD_MAX_SOURCES; source++) {
		struct clock *clock = &clocks->clock[source];

		if (!clock->follow)
			continue;
		clock->adjusted = clock->adjusted ?: now;
		if (clock->num_samples)
			adjust(clock, now);
		clocks->hungry |= BIT(source);
	}
	clocks->due = now + EPOCH;
}

static void add_sample(struct clocks *clocks, u32 source, s64 delta)
{
	struct clock *clock = &clocks->clock[source];

	if (!(clocks->hungry & BIT(source)))
		return;
	clock->samples[clock->num_samples++] = delta;
	if (clock->num_samples == CLOCK_SAMPLES)
		clocks->hungry &= ~BIT(source);
}

void clocks_sample(struct clocks *clocks, const struct pd_record *rec, u64 now)
{
	u64 stem = rec->fp >> PD_STEM_SHIFT;
	typeof(clocks->slots[0]) *slot = &clocks->slots[stem % CLOCK_SLOTS];
	s64 age = rec->time - slot->time;
	bool waiting = slot->stem && llabs(age) <= SLOT_LIFE;

	if (now >= clocks->due)
		begin_epoch(clocks, now);
	if (waiting && slot->stem != stem)
		return;
	if (!waiting || slot->source == rec->source) {
		slot->stem = stem;
		slot->time = rec->time;
		slot->source = rec->source;
	} else if (!slot->source) {
		add_sample(clocks, rec->source, age);
	} else if (!rec->source) {
		add_sample(clocks, slot->source, -age);
		slot->time = rec->time;
		slot->source = 0;
	}
}
