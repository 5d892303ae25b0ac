/* SPDX-License-Identifier: GPL-2.0 */
/* A stream for the benchmark, repeated without end, with its exact counts. */
#ifndef _TRACE_H
#define _TRACE_H

#include "workload.h"

struct trace_key {
	struct pd_flow flow;
	u32 hash;
};

struct trace {
	u32 len, flows;
	u32 *numbers; /* of each packet's flow */
	struct trace_key *keys; /* of each flow; NULL for workload_flow() */
	u32 *places; /* of all packets, sorted by flow and then by place */
	u32 *starts; /* of each flow in @places */
};

void trace_generate(struct trace *trace, const struct workload *workload,
		    u32 len);
/* Takes up to @most packets. Ends the program if there are none to read. */
void trace_read(struct trace *trace, const char *path, u32 most);
/* Fills @places and @starts. */
void trace_index(struct trace *trace);
void trace_uninit(struct trace *trace);

/* Sets the flow, hash and time of the packet at @position. */
void trace_record(const struct trace *trace, u64 position,
		  struct pd_record *record);

/* The packets from @from up to @to that share a flow with the one @like. */
u64 trace_count(const struct trace *trace, u64 like, u64 from, u64 to);

#endif
