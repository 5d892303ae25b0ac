/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _COMPAT_LINUX_SORT_H
#define _COMPAT_LINUX_SORT_H

#include <stdlib.h>

#define sort(base, n, size, cmp, swap_fn) qsort(base, n, size, cmp)

#endif
