/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An engine takes records from taps and turns them into verdicts. It knows of no
 * interface. Its locks are never held across an allocation or a copy to userspace.
 */
#ifndef _PD_ENGINE_H
#define _PD_ENGINE_H

#include <linux/mutex.h>
#include <linux/workqueue.h>

#include "core/host.h"
#include "core/match/expire.h"
#include "core/match/fragment.h"
#include "coverage.h"

/* Fail rather than wake the OOM killer; the refusal says why. */
#define PD_GFP (GFP_KERNEL | __GFP_NOWARN | __GFP_RETRY_MAYFAIL)

/* The queues that follow those of the sources. */
enum {
	PD_QUEUE_ENDS, /* drops and deliveries, from any context */
	PD_QUEUE_DETOURS, /* transmissions on interfaces of no source */
	PD_FATE_QUEUES,
};

struct pd_source {
	struct mutex
		sketch_lock; /* guards sketch, and its stream of the history */
	struct pd_sketch *sketch;
	struct pd_coverage coverage;
	u32 caveats; /* enum pd_caveat; under RTNL */
};

struct pd_engine {
	/* What taps read. Fixed once it is started, but for counting. */
	struct pd_rules rules;
	struct pd_config config;
	struct pd_set_params params;
	struct pd_set *set;
	u32 sources;
	bool counting; /* not in the lead-in or the grace period */
	bool exports; /* see export.h */
	struct pd_cpu_queue __percpu *queues[PD_MAX_SOURCES + PD_FATE_QUEUES];
	struct pd_worker_pool *pool;
	struct hlist_node hotplug; /* see queue_alloc.c */

	/* Bring the coverage up to date. False if verdicts must wait for that. */
	bool (*recheck)(struct pd_engine *engine);

	/* What workers write. */
	struct mutex log_lock ____cacheline_aligned_in_smp; /* the loss log's */
	struct work_struct notify; /* queued when the loss log has grown */
	struct pd_source source[PD_MAX_SOURCES];

	/* These are taken in this order, and before a worker's lock. */
	struct mutex expiry_lock; /* keeps expiry out of a reset */
	struct mutex count_lock; /* guards carried */

	/* Added to the queues' counters, which a reset cannot clear. */
	u64 carried[PD_MAX_SOURCES][PD_NUM_COUNTERS];

	/* How much of those counters the timeline has, as of when. */
	struct mutex record_lock;
	u64 recorded[PD_MAX_SOURCES][PD_STEP_COUNTERS];
	u64 recorded_at;

	/* What a reader of records was last told; under the first worker's lock. */
	u64 exported, overflowed;
};

/*
 * The caller then sets recheck, notify, what params say of the host, and
 * rules.filter, which the engine frees.
 */
void pd_engine_init(struct pd_engine *engine, const struct pd_config *config,
		    u32 sources);

/* The bytes that pd_engine_start() allocates. Only a new CPU needs more. */
u64 pd_engine_size(const struct pd_engine *engine);

/* After a failure, too, call pd_workers_stop() and pd_engine_uninit(). */
int pd_engine_start(struct pd_engine *engine, const char *name);
void pd_engine_uninit(struct pd_engine *engine);

#endif
