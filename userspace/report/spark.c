// SPDX-License-Identifier: GPL-2.0
#include <langinfo.h>
#include <linux/kernel.h>
#include <math.h>
#include <string.h>

#include "report/spark.h"

#define LEVELS 8

static const char *glyph(size_t level)
{
	static const char *const glyphs[][LEVELS + 1] = {
		{ " ", "_", ".", ":", "-", "=", "+", "*", "#" },
		{ " ", "\u2581", "\u2582", "\u2583", "\u2584", "\u2585",
		  "\u2586", "\u2587", "\u2588" },
	};

	return glyphs[!strcmp(nl_langinfo(CODESET), "UTF-8")][level];
}

static size_t scale(u64 value, u64 most, size_t steps)
{
	if (value >= most)
		return value ? steps : 0;
	return (size_t)ceil((double)value / (double)most * (double)steps);
}

struct spark spark_line(const u64 *values, size_t count)
{
	struct spark spark = {};
	char *end = spark.s;
	u64 most = 0;

	for (size_t i = 0; i < count; i++)
		most = max(most, values[i]);
	for (size_t i = 0; i < count && i < SPARK_MAX; i++)
		end = stpcpy(end, glyph(scale(values[i], most, LEVELS)));
	return spark;
}

struct spark spark_bar(u64 value, u64 most, size_t width)
{
	size_t len = scale(value, most, min_t(size_t, width, SPARK_MAX));
	struct spark spark = {};
	char *end = spark.s;

	while (len--)
		end = stpcpy(end, glyph(LEVELS));
	return spark;
}
