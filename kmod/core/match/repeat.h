/* SPDX-License-Identifier: GPL-2.0 */
/*
 * In a flood that is dropped, one packet after another has the same evidence.
 * Those take the verdict of the first, and are counted and logged together. Only
 * the thread that logs losses calls these.
 */
#ifndef _PD_REPEAT_H
#define _PD_REPEAT_H

#include "evidence.h"

#define PD_REPEATS 64

struct pd_repeats {
	bool open; /* the rest is of the latest verdict */
	u32 count;
	struct pd_marks marks;
	struct pd_record first;
	struct pd_interfaces interfaces;
	struct pd_verdict verdict;
	struct pd_loss losses[PD_REPEATS];
};

/* @group has just had @verdict. Others may repeat that, if it is a drop's. */
void pd_repeats_open(struct pd_matcher *m, const struct pd_group *group,
		     const struct pd_verdict *verdict);

/* Returns false if @group needs a verdict of its own. */
bool pd_repeats_add(struct pd_matcher *m, const struct pd_group *group);

/* Call it before any other loss is logged, and before the log is read. */
void pd_repeats_close(struct pd_matcher *m);

#endif
