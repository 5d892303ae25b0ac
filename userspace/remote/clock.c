// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>
#include <linux/time64.h>

#include "clock.h"

/* Old bounds loosen by one part in this many. A faster drift drags them along. */
#define DRIFT 10000
#define STEP (20 * NSEC_PER_MSEC)

bool peer_clock_update(struct peer_clock *clock, u64 asked, u64 theirs,
		       u64 answered)
{
	s64 low = (s64)(theirs - answered), high = (s64)(theirs - asked);
	s64 drift = (s64)(answered - clock->when) / DRIFT;
	bool known = clock->when, stepped = false;

	clock->low -= drift;
	clock->high += drift;
	if (known && low <= clock->high && high >= clock->low) {
		low = max(low, clock->low);
		high = min(high, clock->high);
	} else if (known) {
		stepped = low > clock->high + STEP || high < clock->low - STEP;
	}
	clock->low = low;
	clock->high = high;
	if (!known || clock->offset < low || clock->offset > high)
		clock->offset = low + (high - low) / 2;
	if (!known || answered - asked < clock->round_trip)
		clock->round_trip = answered - asked;
	clock->when = answered;
	return stepped;
}

u64 peer_clock_error(const struct peer_clock *clock)
{
	return max(clock->high - clock->offset, clock->offset - clock->low);
}
