/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Kernel functions that have no tracepoint, traced through ftrace while any
 * monitor exists. They may be in modules that come and go. All of these sleep,
 * and none may be called under RTNL.
 */
#ifndef _PD_CALLS_H
#define _PD_CALLS_H

#include <linux/types.h>

int pd_calls_init(void);
void pd_calls_uninit(void);

/* This cannot fail: what is not traced is merely not known. */
void pd_calls_get(void);
void pd_calls_put(void);

#endif
