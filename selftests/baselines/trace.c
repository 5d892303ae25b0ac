// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "estimator.h"
#include "trace.h"

#define TRACE_GAP_NS 100

void trace_generate(struct trace *trace, const struct workload *workload,
		    u32 len)
{
	*trace = (struct trace){
		.len = len,
		.flows = workload->flows + len,
		.numbers = workload_generate(workload, len),
	};
	trace_index(trace);
}

void trace_index(struct trace *trace)
{
	trace->places = must_calloc(trace->len, sizeof(u32));
	trace->starts = must_calloc(trace->flows + 1ULL, sizeof(u32));
	for (u32 i = 0; i < trace->len; i++)
		trace->starts[trace->numbers[i]]++;
	for (u32 i = 0; i < trace->flows; i++)
		trace->starts[i + 1] += trace->starts[i];
	for (u32 i = trace->len; i--;)
		trace->places[--trace->starts[trace->numbers[i]]] = i;
}

void trace_uninit(struct trace *trace)
{
	free(trace->numbers);
	free(trace->keys);
	free(trace->places);
	free(trace->starts);
}

void trace_record(const struct trace *trace, u64 position,
		  struct pd_record *record)
{
	u32 number = trace->numbers[position % trace->len];

	record->time = position * TRACE_GAP_NS;
	if (trace->keys) {
		record->flow = trace->keys[number].flow;
		record->flow_hash = trace->keys[number].hash;
	} else {
		workload_flow(number, record);
	}
}

static u64 trace_before(const struct trace *trace, u32 number, u64 position)
{
	const u32 *places = &trace->places[trace->starts[number]];
	u32 each_lap = trace->starts[number + 1] - trace->starts[number];
	u32 low = 0, high = each_lap;

	while (low < high) {
		u32 middle = (low + high) / 2;

		if (places[middle] < position % trace->len)
			low = middle + 1;
		else
			high = middle;
	}
	return position / trace->len * each_lap + low;
}

u64 trace_count(const struct trace *trace, u64 like, u64 from, u64 to)
{
	u32 number = trace->numbers[like % trace->len];

	return trace_before(trace, number, to) -
	       trace_before(trace, number, from);
}
