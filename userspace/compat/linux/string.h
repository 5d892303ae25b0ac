/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _COMPAT_LINUX_STRING_H
#define _COMPAT_LINUX_STRING_H

#include <string.h>

#endif
