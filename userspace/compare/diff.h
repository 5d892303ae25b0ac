/* SPDX-License-Identifier: GPL-2.0 */
/* Captures to a report: the engine of diff, top -r and freq -r. */
#ifndef _PD_DIFF_H
#define _PD_DIFF_H

#include "capture/capture.h"
#include "core/host.h"
#include "core/match/expire.h"
#include "findings.h"

struct report;

struct diff_request {
	struct captures *captures; /* close them once diff_run() returns */

	/* Set table to PD_MAX_TABLE unless the user gave --table. */
	const struct pd_config *config;
	bool max_delay_given; /* so clock offsets are not estimated */
	const struct sock_filter *filter; /* as in struct pd_rules */

	/*
	 * A mask of enum finding: what may be found in the packets' bytes, and
	 * added to @config. FOUND_NAT stands for --match auto as a whole.
	 */
	u32 recognise;

	bool whole;
	u8 offsets_given; /* mask of sources */
	s64 offsets[PD_MAX_SOURCES]; /* ns that a clock is ahead of A's */

	bool deep; /* the history is to be asked about spans or groups */
	bool list;
	const char *write; /* a path, - or NULL */
	bool progress; /* draw a bar on stderr, which is a terminal */
};

/* What top and freq query. Times are on A's clock, in ns since 1970. */
struct diff_streams {
	const struct pd_hash_key *key; /* for pd_flow_hash() */
	struct pd_sketch **sketches; /* by source */
	struct pd_loss_log *loss_log; /* the unmatched stream */
	struct run *owner; /* of them all */
};

/*
 * Make *@report, and fill @streams unless that is NULL. Returns 0, or -1
 * after fail(). Warnings go to stderr as well as into the report's notes.
 */
int diff_run(const struct diff_request *request, struct report **report,
	     struct diff_streams *streams);
void diff_streams_free(struct diff_streams *streams);

#endif
