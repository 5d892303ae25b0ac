/* SPDX-License-Identifier: GPL-2.0 */
/* What a report of agents has beyond the comparison's figures. */
#ifndef _PD_REMOTE_NOTES_H
#define _PD_REMOTE_NOTES_H

#include "client.h"

/* What an agent said of the flow that has the same place in the loss log. */
struct flow_count {
	struct pd_flow flow;
	u8 source;
	bool known;
	struct pd_count seen;
};

void notes_describe(struct report *report, struct client *client,
		    const struct flow_count *counts);

/* The sources in @mask had no module, perhaps for the reason @why. */
void notes_no_module(struct report *report, u32 mask, const char *why,
		     const char *lacking);

#endif
