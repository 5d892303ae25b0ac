/* SPDX-License-Identifier: GPL-2.0 */
/* A first estimate of each clock's offset, from packets shared with A. */
#ifndef _PD_PROBE_H
#define _PD_PROBE_H

#include "capture/capture.h"
#include "skew.h"

/* How a source's times lie against A's, on the first packets they share. */
struct probe_clock {
	s64 offset;
	s64 spread; /* of their delays, to either side of @offset */
	bool unshared; /* there were too few to be sure */
	bool apart; /* most lie further apart than the delay allows */
	bool paced_apart; /* they took quite different times to pass */
	bool unrelated; /* and no one offset brings them together */
	struct skew *skew; /* its second clock, or NULL; the caller frees it */
};

/*
 * Fill @clocks for the sources in the mask @wanted. If @deep, read regular
 * captures for as long as it takes to find packets in common, and look for
 * second clocks, A's included.
 */
void probe_clocks(struct captures *captures, u8 wanted, bool deep,
		  u64 max_delay, struct probe_clock *clocks);

#endif
