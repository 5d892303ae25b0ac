// SPDX-License-Identifier: GPL-2.0
/* Count-Min (Cormode and Muthukrishnan). It has no window. */
#include <errno.h>
#include <stdlib.h>

#include "count_min.h"

#define EULER 2.718281828459045

struct count_min {
	struct grid grid;
	u64 cells[];
};

void grid_init(struct grid *grid, double epsilon)
{
	struct pd_hash_key random;

	static_assert(sizeof(grid->factors) <= sizeof(random.lane),
		      "too few lanes");
	pd_hash_key_from_seed(&random, GRID_ROWS);
	memcpy(grid->factors, random.lane, sizeof(grid->factors));
	grid->width = (u32)(EULER / epsilon) + 1;
}

static u64 count_min_size(const struct grid *grid)
{
	return sizeof(struct count_min) + grid_cells(grid) * sizeof(u64);
}

static void *count_min_create(const struct pd_sketch_params *params)
{
	struct count_min *sketch;
	struct grid grid;

	grid_init(&grid, params_epsilon(params));
	sketch = must_calloc(count_min_size(&grid), 1);
	sketch->grid = grid;
	return sketch;
}

static void count_min_add(void *self, const struct pd_record *const *records,
			  u32 count)
{
	struct count_min *sketch = self;
	const struct grid grid = sketch->grid;

	for (u32 i = 0; i < count; i++) {
		u32 hash = records[i]->flow_hash;

		for (u32 row = 0; row < GRID_ROWS; row++)
			sketch->cells[grid_cell(&grid, row, hash)]++;
	}
}

static int count_min_freq(const void *self, const struct pd_flow *flow,
			  u32 hash, const struct pd_span *span,
			  struct pd_count *count)
{
	const struct count_min *sketch = self;
	u64 least = U64_MAX;

	if (span->kind != PD_SPAN_ALL)
		return -EOPNOTSUPP;
	for (u32 row = 0; row < GRID_ROWS; row++)
		least = min(least,
			    sketch->cells[grid_cell(&sketch->grid, row, hash)]);
	*count = (struct pd_count){ least, least, least };
	return 0;
}

static u64 count_min_bytes(const void *self)
{
	const struct count_min *sketch = self;

	return count_min_size(&sketch->grid);
}

const struct estimator count_min_estimator = {
	.scope = SCOPE_STREAM,
	.create = count_min_create,
	.destroy = free,
	.add = count_min_add,
	.freq = count_min_freq,
	.bytes = count_min_bytes,
};
