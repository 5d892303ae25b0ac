/* SPDX-License-Identifier: GPL-2.0 */
/* The dump of a monitor's history. */
#ifndef _PD_NETLINK_HISTORY_H
#define _PD_NETLINK_HISTORY_H

#include "msg.h"

extern const struct nla_policy pd_query_policy[PKTDIFF_A_QUERY_MAX + 1];
extern const struct pd_dump_ops pd_history_dump_ops;

#endif
