// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <stdlib.h>

#include "estimator.h"
#include "workload.h"

u32 workload_random(u64 *state, u32 bound)
{
	/* SplitMix64. */
	u64 z = *state += 0x9e3779b97f4a7c15ULL;

	z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9ULL;
	z = (z ^ z >> 27) * 0x94d049bb133111ebULL;
	return (z >> 32) * bound >> 32;
}

static void workload_zipf(u32 *numbers, u32 len, u32 flows, u64 *state)
{
	double *sums = must_calloc(flows, sizeof(*sums)), sum = 0;

	for (u32 i = 0; i < flows; i++) {
		sum += 1.0 / (i + 1);
		sums[i] = sum;
	}
	for (u32 i = 0; i < len; i++) {
		double target = sum * workload_random(state, ~0U) / ~0U;
		u32 low = 0, high = flows - 1;

		while (low < high) {
			u32 middle = (low + high) / 2;

			if (sums[middle] < target)
				low = middle + 1;
			else
				high = middle;
		}
		numbers[i] = low;
	}
	free(sums);
}

static u32 workload_next(const struct workload *workload, u32 i, u32 previous,
			 u64 *state)
{
	switch (workload->shape) {
	case WORKLOAD_UNIFORM:
		return workload_random(state, workload->flows);
	case WORKLOAD_ROUND_ROBIN:
		return i % workload->flows;
	case WORKLOAD_DISTINCT:
		return i;
	case WORKLOAD_BURSTS:
		if ((i + workload->burst) % workload->period <
		    2 * workload->burst)
			return workload_random(state, 2);
		return workload_random(state, workload->flows);
	case WORKLOAD_RUNS:
		return previous + !workload_random(state, workload->burst);
	default:
		return 0;
	}
}

u32 *workload_generate(const struct workload *workload, u32 len)
{
	u32 *numbers = must_calloc(len, sizeof(*numbers));
	u64 state = workload->seed;

	if (workload->shape == WORKLOAD_ZIPF)
		workload_zipf(numbers, len, workload->flows, &state);
	else
		for (u32 i = 0; i < len; i++)
			numbers[i] = workload_next(
				workload, i, i ? numbers[i - 1] : 0, &state);
	return numbers;
}

void workload_flow(u32 number, struct pd_record *record)
{
	static struct pd_hash_key key;

	if (!key.fold[0])
		pd_hash_key_from_seed(&key, 1);
	record->flow = (struct pd_flow){
		.src = { 10, number >> 16, number >> 8, number },
		.dst = { 192, 0, 2, number >> 24 },
		.sport = htons(4000),
		.dport = htons(443),
		.proto = IPPROTO_TCP,
		.family = PD_FAMILY_IPV4,
		.has_ports = true,
	};
	record->flow_hash = pd_flow_hash(&record->flow, &key);
}

u32 workload_number(const struct pd_flow *flow)
{
	return (u32)flow->dst[3] << 24 | flow->src[1] << 16 |
	       flow->src[2] << 8 | flow->src[3];
}
