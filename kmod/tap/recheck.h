/* SPDX-License-Identifier: GPL-2.0 */
/* Changes that nothing announces, and mending the taps that they have blinded. */
#ifndef _PD_RECHECK_H
#define _PD_RECHECK_H

#include "tap.h"

/*
 * Look for taps that have been blind since the last call, mend them, and take
 * that time out of their coverage. Returns false if that has to wait for RTNL,
 * and then verdicts must wait too. One thread calls it, without RTNL.
 */
bool pd_taps_recheck(struct pd_tap_set *set);

/* The rest need RTNL. This mends the taps, and reads caveats and counters. */
void pd_taps_survey(struct pd_tap_set *set);

/* Every tap gives up its netfilter hooks. */
void pd_taps_leave_netfilter(void);

/* Attach by what suits the interface and the kernel now. A failure unhooks. */
int pd_tap_attach(struct pd_tap *tap);

/* The mask of @sources are observed no more, for the reason @caveat. */
void pd_taps_give_up(struct pd_tap_set *set, u32 sources, u32 caveat);

#endif
