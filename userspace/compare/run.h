/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The state of one comparison:
 *
 *	captures -> timesync -> merge -> gso -> matcher -> deferred losses
 *
 * It all runs in one thread, but a capture may have its own.
 */
#ifndef _PD_RUN_H
#define _PD_RUN_H

#include "compare/gso/infer.h"
#include "deferred_losses.h"
#include "diff.h"
#include "probe.h"
#include "recognise.h"
#include "survey.h"

#define RUN_BATCH 512

/* A chunk whose packets have all entered the window. */
struct retired {
	struct retired *next;
	struct chunk *chunk;
	struct capture *capture;
	u32 tail; /* it is freed when the window's head has come this far */
};

struct run {
	const struct diff_request *request;
	struct pd_config config;
	struct pd_rules rules;
	struct pd_rules set_rules; /* under NAT, flows break ties only there */
	struct captures *captures;
	struct recogniser *recogniser; /* outlasts a repeated run */
	struct findings found; /* what this run goes by */
	struct mirror mirror;
	struct conversations conversations;
	struct survey survey;
	struct probe_clock probed[PD_MAX_SOURCES];
	struct timesync sync;
	struct merge merge;
	struct coverage coverage;
	struct filters filters;
	struct window window;
	struct gso gso;

	struct pd_set *set;
	struct pd_matcher *matcher;
	struct pd_tally *tally; /* the matcher's */
	struct pd_sketch *sketches[PD_MAX_SOURCES];
	struct deferred_losses deferred;

	struct retired *retired, **retired_tail;
	size_t retired_bytes;

	u64 widened; /* added to max_delay, for an offset left in the times */
	u64 watermark;
	u64 late[PD_MAX_SOURCES]; /* packets from before it */
	u64 progress_due; /* by ticks_ms() */
	bool progress_drawn, failed;
	bool again; /* more was found, so the run ends to be repeated */
	bool belated; /* the same, but the captures cannot be read again */

	u32 batched, segments;
	struct pd_record *batch[RUN_BATCH];
	struct pd_record segment[RUN_BATCH];
};

#endif
