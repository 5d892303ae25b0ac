/* SPDX-License-Identifier: GPL-2.0 */
/* A histogram of delays that is small enough to keep for each second and flow. */
#ifndef _PD_DELAYS_H
#define _PD_DELAYS_H

#include "tally.h"

/* Four buckets to an octave, from 1 us to 17 s. The outer two take the rest. */
#define PD_COARSE_SHIFT 2
#define PD_COARSE_BUCKETS 96
#define PD_COARSE_FIRST 113 /* pd_delay_bucket(1025) */

struct pd_delays {
	u64 count;
	u64 min, max;
	u32 scale; /* buckets count in units of two to the power of this */
	u32 buckets[PD_COARSE_BUCKETS];
};

/* From a pd_delay_bucket(). */
static __always_inline u32 pd_coarse_bucket(u32 bucket)
{
	u32 coarse = (bucket - PD_COARSE_FIRST) >> PD_COARSE_SHIFT;

	if (likely(coarse < PD_COARSE_BUCKETS))
		return coarse;
	return bucket < PD_COARSE_FIRST ? 0 : PD_COARSE_BUCKETS - 1;
}

/* The least delay in @bucket, which may be PD_COARSE_BUCKETS. */
u64 pd_coarse_floor(u32 bucket);

/* To fill one delay by delay: open it, count by pd_delay_bucket(), and close it. */
static inline void pd_delays_open(struct pd_delays *delays)
{
	*delays = (struct pd_delays){ .min = U64_MAX };
}

static __always_inline void pd_delays_count(struct pd_delays *delays, u64 delay,
					    u32 bucket, u32 packets)
{
	delays->buckets[pd_coarse_bucket(bucket)] += packets;
	if (unlikely(delay < delays->min))
		delays->min = delay;
	if (unlikely(delay > delays->max))
		delays->max = delay;
}

void pd_delays_close(struct pd_delays *delays);

/* @sum may be zeroed. */
void pd_delays_add(struct pd_delays *sum, const struct pd_delays *part);

/* Delays are taken to lie evenly within their bucket. 0 if there are none. */
u64 pd_delays_quantile(const struct pd_delays *delays, u32 percent);

#endif
