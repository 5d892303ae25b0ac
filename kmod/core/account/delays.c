// SPDX-License-Identifier: GPL-2.0
#include <linux/math64.h>

#include "delays.h"

/* Between these, the buckets of a histogram that is not empty. */
static u32 bucket_of(u64 delay)
{
	return pd_coarse_bucket(pd_delay_bucket(delay));
}

u64 pd_coarse_floor(u32 bucket)
{
	if (bucket == PD_COARSE_BUCKETS)
		return U64_MAX;
	return bucket ? pd_delay_floor(PD_COARSE_FIRST +
				       (bucket << PD_COARSE_SHIFT)) :
			0;
}

void pd_delays_close(struct pd_delays *delays)
{
	u32 last = bucket_of(delays->max);

	for (u32 i = bucket_of(delays->min); i <= last; i++)
		delays->count += delays->buckets[i];
}

void pd_delays_add(struct pd_delays *sum, const struct pd_delays *part)
{
	u32 last = bucket_of(part->max);

	if (!part->count)
		return;
	sum->min = sum->count ? min(sum->min, part->min) : part->min;
	sum->max = max(sum->max, part->max);
	sum->count += part->count;

	/* Half of a bucket's range is left for what rounding adds. */
	while (sum->count >> sum->scale > U32_MAX / 2) {
		for (u32 i = 0; i < PD_COARSE_BUCKETS; i++)
			sum->buckets[i] = DIV_ROUND_UP(sum->buckets[i], 2);
		sum->scale++;
	}
	for (u32 i = bucket_of(part->min); i <= last; i++) {
		u64 count = (u64)part->buckets[i] << part->scale;

		sum->buckets[i] += (count + (BIT_ULL(sum->scale) >> 1)) >>
				   sum->scale;
	}
}

u64 pd_delays_quantile(const struct pd_delays *delays, u32 percent)
{
	u64 rank =
		div_u64((delays->count >> delays->scale) * percent + 99, 100);

	for (u32 i = 0; rank && i < PD_COARSE_BUCKETS; i++) {
		u64 low = max(pd_coarse_floor(i), delays->min);
		u64 high = min(pd_coarse_floor(i + 1) - 1, delays->max);
		u32 count = delays->buckets[i];

		if (rank <= count)
			return low + ((high - low) >>
				      8) * div_u64((2 * rank - 1) << 7, count);
		rank -= count;
	}
	return delays->count ? delays->max : 0;
}
