// SPDX-License-Identifier: GPL-2.0
/*
 * RAW: about 4/epsilon instances of WCSS, with windows a quarter of the error
 * apart and each within a quarter of it. An interval is the difference of two.
 */
#include <linux/kernel.h>
#include <stdlib.h>

#include "estimator.h"

struct raw {
	u32 window;
	u32 gap; /* instance i has a window of (i + 1) * gap */
	u32 len;
	void *instances[];
};

static void *raw_create(const struct pd_sketch_params *params)
{
	u32 gap = params->error / 4 + 1;
	u32 len = DIV_ROUND_UP(params->window, gap);
	struct raw *raw = must_calloc(sizeof(*raw) + len * sizeof(void *), 1);
	struct pd_sketch_params each = *params;

	raw->window = params->window;
	raw->gap = gap;
	raw->len = len;
	each.error = params->error / 4;
	for (u32 i = 0; i < len; i++) {
		each.window = (i + 1) * gap;
		raw->instances[i] = wcss_estimator.create(&each);
	}
	return raw;
}

static void raw_destroy(void *self)
{
	struct raw *raw = self;

	for (u32 i = 0; i < raw->len; i++)
		wcss_estimator.destroy(raw->instances[i]);
	free(raw);
}

/* Instance by instance, which keeps each in the cache for a whole batch. */
static void raw_add(void *self, const struct pd_record *const *records,
		    u32 count)
{
	struct raw *raw = self;

	for (u32 i = 0; i < raw->len; i++)
		wcss_estimator.add(raw->instances[i], records, count);
}

/* The count in the latest @gaps * gap packets. */
static struct pd_count raw_latest(const struct raw *raw, u32 gaps,
				  const struct pd_flow *flow, u32 hash)
{
	struct pd_span span = { PD_SPAN_RECENT, 1, (u64)gaps * raw->gap };
	struct pd_count count = {};

	if (gaps)
		wcss_estimator.freq(raw->instances[gaps - 1], flow, hash, &span,
				    &count);
	return count;
}

static u64 raw_minus(u64 a, u64 b)
{
	return a > b ? a - b : 0;
}

static int raw_freq(const void *self, const struct pd_flow *flow, u32 hash,
		    const struct pd_span *span, struct pd_count *count)
{
	const struct raw *raw = self;
	int err = estimator_check_span(span, raw->window);
	struct pd_count outer, inner;
	u32 young, old, surplus;

	if (err)
		return err;
	young = (u32)(span->from - 1) / raw->gap;
	old = DIV_ROUND_UP((u32)span->to, raw->gap);
	surplus = (old - young) * raw->gap - (span->to - span->from + 1);
	outer = raw_latest(raw, old, flow, hash);
	inner = raw_latest(raw, young, flow, hash);

	count->low = raw_minus(outer.low, inner.high + surplus);
	count->high = outer.high - inner.low;
	count->estimate = raw_minus(outer.estimate, inner.estimate);
	return 0;
}

static u64 raw_bytes(const void *self)
{
	const struct raw *raw = self;
	u64 bytes = sizeof(*raw) + raw->len * sizeof(void *);

	for (u32 i = 0; i < raw->len; i++)
		bytes += wcss_estimator.bytes(raw->instances[i]);
	return bytes;
}

const struct estimator raw_estimator = {
	.scope = SCOPE_INTERVAL,
	.bounded = true,
	.create = raw_create,
	.destroy = raw_destroy,
	.add = raw_add,
	.freq = raw_freq,
	.bytes = raw_bytes,
};
