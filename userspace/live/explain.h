/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PD_LIVE_EXPLAIN_H
#define _PD_LIVE_EXPLAIN_H

#include "live/monitor.h"

/*
 * Add what the host can tell of a monitor's causes: rules' text, advice and
 * containers. What cannot be found out is left out.
 */
void live_explain(struct live *live, struct live_monitor *mon);

#endif
