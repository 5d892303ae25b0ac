/* SPDX-License-Identifier: GPL-2.0 */
/* The get and report-get commands: a monitor's figures. */
#ifndef _PD_NETLINK_REPORT_H
#define _PD_NETLINK_REPORT_H

#include "msg.h"

extern const struct pd_dump_ops pd_report_dump_ops;

int pd_get_fill(struct pd_msg *msg, struct pd_monitor *mon,
		struct netlink_ext_ack *extack);

void pd_put_cause(struct pd_msg *msg, const struct pd_monitor *mon,
		  const struct pd_cause_table *causes, u32 index);

#endif
