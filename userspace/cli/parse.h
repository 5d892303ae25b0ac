/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The words of the command line. Each function reads the whole of @text and
 * returns NULL, or says what was expected.
 */
#ifndef _PD_PARSE_H
#define _PD_PARSE_H

#include "report/report.h"

enum moment_kind {
	MOMENT_AGO,
	MOMENT_TIME, /* since the epoch */
	MOMENT_OF_DAY, /* since a local midnight, as the clock reads */
};

struct moment {
	u64 ns;
	enum moment_kind kind;
};

struct fraction {
	u64 above, below;
};

const char *parse_number(const char *text, u64 *number);
const char *parse_duration(const char *text, u64 *ns);
const char *parse_moment(const char *text, struct moment *moment);

/* A word of by_names, or net/N. */
const char *parse_grouping(const char *text, struct grouping *grouping);

/* N or P%. */
const char *parse_loss_limit(const char *text, struct report_limits *limits);

/* I:J, from 1. */
const char *parse_span(const char *text, u64 *from, u64 *to);

/* 1/256 or 0.0039: above 0 and at most 1. */
const char *parse_epsilon(const char *text, struct fraction *share);

/* LABEL=D, where D may have a sign. */
const char *parse_offset(const char *text, u32 *source, s64 *ns);

/* The inverse of format_flow(). */
const char *parse_flow(const char *text, struct pd_flow *flow);

#endif
