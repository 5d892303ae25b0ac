/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Unmatched packets, from the set's log to --list and --write. A capture may
 * admit to drops only at its end, so they wait in a spool until then, and those
 * that the capture itself could have missed are amended to unverified. Only
 * then is it known, too, which conversations took another way.
 */
#ifndef _PD_DEFERRED_LOSSES_H
#define _PD_DEFERRED_LOSSES_H

#include "conversations.h"
#include "core/account/history.h"
#include "core/match/path.h"
#include "filters.h"
#include "frame_cache.h"
#include "pcap/writer.h"
#include "util/spool.h"

struct report;

struct deferred_losses {
	/* Set by the caller. */
	const struct pd_config *config;
	struct pd_history *history;
	struct coverage *coverage;
	struct filters *filters;
	struct conversations *conversations;
	struct writer *writer; /* or NULL */
	struct frame_cache cache; /* used only with @writer */
	struct spool spool;

	u32 largest[PD_MAX_SOURCES]; /* segments in each source's aggregates */

	u64 seq; /* in the log */
	u64 count;
	bool bypassed; /* some seemed to have taken another way */

	/* Set by deferred_finish(). */
	struct pd_loss_log *amended; /* to replace the set's, or NULL */
	u64 explained[PD_MAX_SOURCES]; /* by each source's drops */
};

/* These return 0, or -1 after fail(). */
int deferred_drain(struct deferred_losses *deferred,
		   const struct pd_loss_log *loss_log);

/* Amend the tally of @report, and add its packets if it is listed. */
int deferred_finish(struct deferred_losses *deferred, struct report *report);

void deferred_uninit(struct deferred_losses *deferred);

#endif
