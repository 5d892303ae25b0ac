/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _COMPAT_LINUX_CACHE_H
#define _COMPAT_LINUX_CACHE_H

#include <linux/compiler.h>

#define ____cacheline_aligned_in_smp __aligned(64)

#endif
