/* SPDX-License-Identifier: GPL-2.0 */
/* Where records come from, outside a monitor: the module, or a packet socket. */
#ifndef _PD_REMOTE_TAP_H
#define _PD_REMOTE_TAP_H

#include "address.h"
#include "core/account/tally.h"
#include "core/match/config.h"
#include "live/source.h"

struct tap_request {
	const struct source *sources; /* all in one network namespace */
	u32 count;
	const struct pd_config *config; /* it and the rules outlive the tap */
	const struct pd_rules *rules;
	u32 filter_len;
	bool fates; /* say what is this host's own, and what left by other ways */
};

/* @rec is followed by its bytes if those are kept. transit.out is set if it left. */
typedef void (*tap_record_fn)(void *ctx, struct pd_record *rec);

/* Times are CLOCK_MONOTONIC's. */
struct tap {
	/* Give @fn what has come. A failure is blindness. */
	void (*read)(struct tap *tap, tap_record_fn fn, void *ctx);
	void (*close)(struct tap *tap);
	enum backend backend;

	/* Bring @count and @caveats up to date. NULL if each read does. */
	void (*survey)(struct tap *tap);

	u64 watermark; /* every record before this has been given */
	bool blind; /* the last read may have missed some, since its watermark */
	u32 caveats; /* enum pd_caveat */

	/*
	 * What no record tells of, by source, for the reader to take and zero.
	 * Packets that got a verdict here are not in seen.
	 */
	u64 count[PD_MAX_SOURCES][PD_NUM_COUNTERS];
};

#endif
