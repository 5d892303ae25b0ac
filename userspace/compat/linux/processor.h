/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _COMPAT_LINUX_PROCESSOR_H
#define _COMPAT_LINUX_PROCESSOR_H

#include <sched.h>

/* Unlike a tap, the thread that is waited for can be preempted. */
#define cpu_relax() sched_yield()

#endif
