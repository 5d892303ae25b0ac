/* SPDX-License-Identifier: GPL-2.0 */
/* Copying a monitor's history. */
#ifndef _PD_LIVE_HISTORY_H
#define _PD_LIVE_HISTORY_H

#include "live/genl.h"

/*
 * Add what @query asks for to the history of @report. Steps of a tier that it
 * leaves out count as not kept. An older module leaves the history NULL.
 */
int live_history(struct live *live, struct report *report,
		 const struct pd_history_query *query);

/* As much as the report since the start or the last reset needs. */
int live_history_whole(struct live *live, struct report *report);

#endif
