/* SPDX-License-Identifier: GPL-2.0 */
/* A monitor's figures, from netlink messages into the report model. */
#ifndef _PD_LIVE_MONITOR_H
#define _PD_LIVE_MONITOR_H

#include "host/legacy.h"
#include "live/genl.h"
#include "report/prometheus.h"

struct live_monitor {
	/* All but flows and packets. The caller destroys it. */
	struct report *report;
	u64 id;
	bool owned;
	struct pd_reach reach[PD_MAX_SOURCES]; /* of the sketches */
	struct legacy_baseline baseline;

	/* As in struct pd_loss_log: losses are numbered first, ..., next - 1. */
	u64 log_first;
	u64 log_since; /* the first that the report counts */
	u64 log_next;
	u64 log_forgotten;
};

/* -ENOENT if there is no such monitor. */
int live_get(struct live *live, const char *name, struct live_monitor *mon);

/* Fill @cause, which is zeroed, from a nest of a message about @report. */
void live_parse_cause(struct report_cause *cause, const struct report *report,
		      const struct nlattr *nest);

/* Add all monitors of this namespace, oldest first. Free them either way. */
int live_list(struct live *live, struct fleet *fleet);

#endif
