// SPDX-License-Identifier: GPL-2.0
/*
 * ECM (Papapetrou, Garofalakis and Deligiannakis): Count-Min whose cells are
 * exponential histograms (Datar, Gionis, Indyk and Motwani). Half of epsilon
 * goes to each. A histogram keeps its buckets of each size in a ring, so that
 * an update takes amortised constant time and a query can bisect.
 */
#include <stdlib.h>

#include "count_min.h"

#define ECM_FIRST_RING 4

/* Level l: the position of the latest packet in each bucket of 2^l. */
struct ecm_level {
	u32 *ring;
	u32 capacity, oldest, len;
};

struct ecm_cell {
	struct ecm_level *levels;
	u32 depth; /* of the levels in use, none of them empty */
	u32 allocated;
};

struct ecm {
	struct grid grid;
	u32 window;
	u32 position; /* of the latest packet */
	u32 per_level; /* buckets of one size */
	u64 bytes;
	struct ecm_cell cells[];
};

static void *ecm_create(const struct pd_sketch_params *params)
{
	double half = params_epsilon(params) / 2;
	struct grid grid;
	struct ecm *ecm;
	u64 bytes;

	grid_init(&grid, half);
	bytes = sizeof(*ecm) + grid_cells(&grid) * sizeof(ecm->cells[0]);
	ecm = must_calloc(bytes, 1);
	ecm->grid = grid;
	ecm->window = params->window;
	ecm->position = params->origin;
	ecm->per_level = (u32)(1 / half / 2) + 2;
	ecm->bytes = bytes;
	return ecm;
}

static void ecm_destroy(void *self)
{
	struct ecm *ecm = self;

	for (u64 i = 0; i < grid_cells(&ecm->grid); i++) {
		for (u32 l = 0; l < ecm->cells[i].allocated; l++)
			free(ecm->cells[i].levels[l].ring);
		free(ecm->cells[i].levels);
	}
	free(ecm);
}

/* The place of the level's @i-th oldest bucket. */
static u32 ecm_place(const struct ecm_level *level, u32 i)
{
	i += level->oldest;
	return i < level->capacity ? i : i - level->capacity;
}

static u32 ecm_pop(struct ecm_level *level)
{
	u32 position = level->ring[level->oldest];

	level->oldest = ecm_place(level, 1);
	level->len--;
	return position;
}

static void ecm_grow_ring(struct ecm *ecm, struct ecm_level *level)
{
	u32 capacity = clamp_t(u32, 2 * level->capacity, ECM_FIRST_RING,
			       ecm->per_level);
	u32 *ring = must_calloc(capacity, sizeof(*ring));

	for (u32 i = 0; i < level->len; i++)
		ring[i] = level->ring[ecm_place(level, i)];
	free(level->ring);
	ecm->bytes += (capacity - level->capacity) * sizeof(*ring);
	level->ring = ring;
	level->capacity = capacity;
	level->oldest = 0;
}

static void ecm_deepen(struct ecm *ecm, struct ecm_cell *cell)
{
	struct ecm_level *levels;

	if (cell->depth++ < cell->allocated)
		return;
	levels = must_calloc(cell->depth, sizeof(*levels));
	for (u32 l = 0; l < cell->allocated; l++)
		levels[l] = cell->levels[l];
	free(cell->levels);
	cell->levels = levels;
	cell->allocated++;
	ecm->bytes += sizeof(*levels);
}

static void ecm_expire(const struct ecm *ecm, struct ecm_cell *cell)
{
	while (cell->depth) {
		struct ecm_level *level = &cell->levels[cell->depth - 1];

		if (ecm->position - level->ring[level->oldest] < ecm->window)
			return;
		ecm_pop(level);
		if (!level->len)
			cell->depth--;
	}
}

static void ecm_raise(struct ecm *ecm, struct ecm_cell *cell)
{
	u32 position = ecm->position;

	ecm_expire(ecm, cell);
	for (u32 l = 0;; l++) {
		struct ecm_level *level;

		if (l == cell->depth)
			ecm_deepen(ecm, cell);
		level = &cell->levels[l];
		if (level->len == level->capacity)
			ecm_grow_ring(ecm, level);
		level->ring[ecm_place(level, level->len++)] = position;
		if (level->len < ecm->per_level)
			return;
		/* The two oldest become one bucket of the next size. */
		ecm_pop(level);
		position = ecm_pop(level);
	}
}

static void ecm_add(void *self, const struct pd_record *const *records,
		    u32 count)
{
	struct ecm *ecm = self;

	for (u32 i = 0; i < count; i++) {
		u32 hash = records[i]->flow_hash;

		ecm->position++;
		for (u32 row = 0; row < GRID_ROWS; row++)
			ecm_raise(
				ecm,
				&ecm->cells[grid_cell(&ecm->grid, row, hash)]);
	}
}

/* How many of the level's buckets end within the latest @packets. */
static u32 ecm_within(const struct ecm *ecm, const struct ecm_level *level,
		      u32 packets)
{
	u32 low = 0, high = level->len;

	if (ecm->position - level->ring[level->oldest] < packets)
		return level->len;
	while (low < high) {
		u32 middle = (low + high) / 2;

		if (ecm->position - level->ring[ecm_place(level, middle)] <
		    packets)
			high = middle;
		else
			low = middle + 1;
	}
	return level->len - low;
}

/* The oldest bucket that counts may straddle the edge, so it counts half. */
static u64 ecm_latest(const struct ecm *ecm, const struct ecm_cell *cell,
		      u32 packets)
{
	u64 sum = 0, last = 0;

	for (u32 l = 0; l < cell->depth; l++) {
		u64 buckets = ecm_within(ecm, &cell->levels[l], packets);

		sum += buckets << l;
		if (buckets)
			last = 1ULL << l;
		if (buckets < cell->levels[l].len)
			break;
	}
	return sum - last / 2;
}

static int ecm_freq(const void *self, const struct pd_flow *flow, u32 hash,
		    const struct pd_span *span, struct pd_count *count)
{
	const struct ecm *ecm = self;
	int err = estimator_check_span(span, ecm->window);
	u64 least = U64_MAX;

	if (err)
		return err;
	for (u32 row = 0; row < GRID_ROWS; row++) {
		const struct ecm_cell *cell =
			&ecm->cells[grid_cell(&ecm->grid, row, hash)];

		least = min(least,
			    ecm_latest(ecm, cell, span->to) -
				    ecm_latest(ecm, cell, span->from - 1));
	}
	*count = (struct pd_count){ least, least, least };
	return 0;
}

static u64 ecm_bytes(const void *self)
{
	const struct ecm *ecm = self;

	return ecm->bytes;
}

const struct estimator ecm_estimator = {
	.scope = SCOPE_INTERVAL,
	.create = ecm_create,
	.destroy = ecm_destroy,
	.add = ecm_add,
	.freq = ecm_freq,
	.bytes = ecm_bytes,
};
