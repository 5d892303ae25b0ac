/* SPDX-License-Identifier: GPL-2.0 */
/*
 * iptables-legacy, where the module can tell only the table. The rule follows
 * from which counters have risen since the start.
 */
#ifndef _PD_HOST_LEGACY_H
#define _PD_HOST_LEGACY_H

#include "report/report.h"

/* The rules that had dropped packets by then. The monitor keeps them. */
struct legacy_baseline {
	size_t len;
	struct legacy_count {
		u64 digest;
		u64 packets;
	} rule[PD_MAX_BASELINE / (2 * sizeof(u64))];
};

/* Add this thread's namespace to the struct legacy_baseline @ctx. */
void legacy_take_baseline(void *ctx);

/* From inside @netns, share its tables' drops among their rules. */
void legacy_infer(struct report *report, u32 netns,
		  const struct legacy_baseline *baseline);

#endif
