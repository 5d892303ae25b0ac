/* SPDX-License-Identifier: GPL-2.0 */
/* Putting taps on interfaces as they come, and taking them off before they go. */
#ifndef _PD_ATTACH_H
#define _PD_ATTACH_H

#include "tap.h"

/* These need RTNL. After detaching, wait for an RCU grace period. */
int pd_taps_attach(struct pd_tap_set *set, const struct pd_request *request,
		   struct pd_refusal *why);
void pd_taps_detach(struct pd_tap_set *set);

int pd_taps_init(void);
void pd_taps_uninit(void);

#endif
