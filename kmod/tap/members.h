/* SPDX-License-Identifier: GPL-2.0 */
/* Which taps a monitor's sources call for. All of this needs RTNL. */
#ifndef _PD_MEMBERS_H
#define _PD_MEMBERS_H

#include "tap.h"

/* What one device is to one namespace of a monitor. */
struct pd_membership {
	u8 directions[PD_DETOUR + 1]; /* to tap, by source */
	u8 by_name; /* mask of the sources that name it */
	struct net_device *host; /* if it is reversed; see pd_dev_host() */
};

/* Turn the one source PD_MACHINE into the two that it stands for. */
void pd_request_expand(struct pd_request *request);
int pd_request_check(const struct pd_request *request, struct pd_refusal *why);

/* Copy the sources of a request that has been checked. */
void pd_members_init(struct pd_tap_set *set, const struct pd_request *request);
void pd_members_find(const struct pd_netns *netns, struct net_device *dev,
		     struct pd_membership *is);

/* Work out anew which sources see next what leaves by @dev, and by its peer. */
void pd_members_link(const struct pd_tap_set *set, struct net_device *dev);

#endif
