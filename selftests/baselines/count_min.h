/* SPDX-License-Identifier: GPL-2.0 */
/* The grid that Count-Min and ECM share. */
#ifndef _COUNT_MIN_H
#define _COUNT_MIN_H

#include <linux/kernel.h>

#include "estimator.h"

/* ln(1/delta), rounded up, for the paper's delta of 0.01%. */
#define GRID_ROWS 10

struct grid {
	u32 width;
	u64 factors[GRID_ROWS][2];
};

/* Collisions then add at most @epsilon of all packets, but for delta. */
void grid_init(struct grid *grid, double epsilon);

static inline u64 grid_cells(const struct grid *grid)
{
	return (u64)GRID_ROWS * grid->width;
}

/* Multiply-add-shift, which is pairwise independent. */
static inline size_t grid_cell(const struct grid *grid, u32 row, u32 hash)
{
	u64 mixed = (grid->factors[row][0] * hash + grid->factors[row][1]) >>
		    32;

	return (size_t)row * grid->width + (mixed * grid->width >> 32);
}

static inline double params_epsilon(const struct pd_sketch_params *params)
{
	return (double)max(params->error, 1U) / params->window;
}

#endif
