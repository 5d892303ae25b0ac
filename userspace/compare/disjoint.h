/* SPDX-License-Identifier: GPL-2.0 */
/* Sources that share no packets, and why. */
#ifndef _PD_DISJOINT_H
#define _PD_DISJOINT_H

#include "run.h"

/* Returns -1, after fail(), if some sources are the files of one series. */
int disjoint_check(const struct run *run);

/* Add a hint for the first source that shares nothing with any other. */
void disjoint_explain(const struct run *run, const struct pd_loss_log *losses,
		      struct report *report);

#endif
