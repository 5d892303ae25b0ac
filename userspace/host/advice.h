/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PD_HOST_ADVICE_H
#define _PD_HOST_ADVICE_H

#include "report/report.h"

/* From inside @netns, say for each of its causes what to look at next. */
void advice_add(struct report *report, u32 netns);

#endif
