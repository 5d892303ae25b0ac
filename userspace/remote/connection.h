/* SPDX-License-Identifier: GPL-2.0 */
/* Where an agent is running, and how it was reached. */
#ifndef _PD_CONNECTION_H
#define _PD_CONNECTION_H

#include "core/packet/flow.h"

/* The ssh connection that this process runs under. Its family is 0 if none. */
struct pd_flow connection_find(void);

/* The same for all that are in the network namespace @netns, or with -1 in ours. */
u64 connection_host(int netns);

#endif
