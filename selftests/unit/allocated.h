/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SELFTESTS_ALLOCATED_H
#define _SELFTESTS_ALLOCATED_H

#include <stddef.h>

/* Declared by the sanitizer's own headers, which gcc does not install. */
size_t __sanitizer_get_current_allocated_bytes(void);

#endif
