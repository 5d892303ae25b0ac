/* SPDX-License-Identifier: GPL-2.0 */
/* Bars, in block characters where the locale has them and else in ASCII. */
#ifndef _PD_SPARK_H
#define _PD_SPARK_H

#include <linux/types.h>

#define SPARK_MAX 256

struct spark {
	char s[3 * SPARK_MAX + 1];
};

/* One column for each of up to SPARK_MAX values. Only zero is blank. */
struct spark spark_line(const u64 *values, size_t count);

/* A horizontal bar that is @width columns long when @value is @most. */
struct spark spark_bar(u64 value, u64 most, size_t width);

#endif
