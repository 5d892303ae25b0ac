/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PD_NETLINK_RECORD_H
#define _PD_NETLINK_RECORD_H

#include "msg.h"

extern const struct pd_dump_ops pd_record_dump_ops;

#endif
