/* SPDX-License-Identifier: GPL-2.0 */
/* Values as words and bars, the same in every kind of output. */
#ifndef _PD_FORMAT_H
#define _PD_FORMAT_H

#include "core/account/status.h"
#include "core/account/tally.h"
#include "core/sketch/sketch.h"

/* Returned by value, so that format_x(...).s can be an argument of printf(). */
struct word {
	char s[128];
};

struct word format_word(const char *fmt, ...) __printf(1, 2);

/* The name that text gives a protocol, or NULL. */
const char *proto_name(u8 proto);

/* Text has names, as in "esp". The ids, for JSON, keep to "ip50". */
struct word format_proto(const struct pd_flow *flow);
struct word format_proto_id(const struct pd_flow *flow);
struct word format_flow(const struct pd_flow *flow);
struct word format_flow_id(const struct pd_flow *flow);

const char *state_name(enum pd_state state);
struct word format_address(u8 family, const u8 *address);

/* "A", "A,C" */
struct word format_labels(u32 mask);

/* "11 us", "1.25 ms", "3h05m" */
struct word format_duration(u64 ns);

/* RFC 3339 in UTC, to the nanosecond. */
struct word format_time(u64 ns);

/* The local time of day, with @digits of the second's fraction. */
struct word format_clock(u64 ns, int digits);

/* The local date and zone: "2025-03-01 CET". */
struct word format_day(u64 ns);

/* "2025-03-01 14:00:00 to 14:10:00 CET", with a second date or zone if need be. */
struct word format_dates(u64 from, u64 to);

/* In full if that fits @width, else as "12.3M". */
struct word format_count(u64 count, int width);

/* Never rounds to 0% or 100% what is neither. */
struct word format_percent(double share);

/* One end of a struct pd_change. */
struct word format_value(enum pd_value_kind kind, u8 family, const u8 *value);

/* Bars, in block characters where the locale has them and else in ASCII. */
#define SPARK_MAX 256

struct spark {
	char s[3 * SPARK_MAX + 1];
};

/* One column for each of up to SPARK_MAX values. Only zero is blank. */
struct spark spark_line(const u64 *values, size_t count);

/* A horizontal bar that is @width columns long when @value is @most. */
struct spark spark_bar(u64 value, u64 most, size_t width);

/*
 * Copies, to be freed, with \xNN for each byte that is not valid UTF-8, or for
 * each that a terminal in this locale would not show as itself.
 */
char *escape_utf8(const char *text);
char *escape_terminal(const char *text);

static inline const char *plural(u64 count)
{
	return count == 1 ? "" : "s";
}

#endif
