/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An engine takes records from taps and turns them into verdicts. It knows of no
 * interface. Its locks are never held across an allocation or a copy to userspace.
 */
#ifndef _PD_ENGINE_H
#define _PD_ENGINE_H

#include <linux/delay.h>
#include <linux/mutex.h>
#include <linux/workqueue.h>

#include "core/host.h"
#include "core/match/expire.h"
#include "core/match/fragment.h"
#include "coverage.h"

/* Fail rather than wake the OOM killer; the refusal says why. */
#define PD_GFP (GFP_KERNEL | __GFP_NOWARN | __GFP_RETRY_MAYFAIL)

#define PD_READER_POLL_US 50
#define PD_READER_POLLS 500

/* The queues that follow those of the sources. */
enum {
	PD_QUEUE_ENDS, /* drops and deliveries, from any context */
	PD_QUEUE_DETOURS, /* transmissions on interfaces of no source */
	PD_FATE_QUEUES,
};

struct pd_source {
	struct pd_engine *engine;
	struct pd_sketch *sketch;
	struct pd_coverage coverage;
	u32 caveats; /* enum pd_caveat; under RTNL */

	/* Guards sketch, and its stream of the history. See source.h. */
	struct mutex sketch_lock ____cacheline_aligned_in_smp;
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
	struct hlist_node hotplug; /* these two are queue_alloc.c's */
	u32 ring_cpus;

	/* Bring the coverage up to date. False if verdicts must wait for that. */
	bool (*recheck)(struct pd_engine *engine);

	/* What workers write. */
	struct mutex log_lock ____cacheline_aligned_in_smp; /* the loss log's */
	struct work_struct notify; /* queued when the loss log has grown */
	struct pd_period lost; /* the log's own, for readers with no lock */
	struct pd_source source[PD_MAX_SOURCES];

	/* The first worker's: how much of the queues' counters the timeline has. */
	u64 recorded[PD_MAX_SOURCES][PD_STEP_COUNTERS];
	u64 recorded_at;

	/* Guards the rest. No worker takes it. Comes before log_lock. */
	struct mutex count_lock;
	struct pd_tally *total; /* to be added to the queues' counters */
	struct pd_tally *spare; /* to give a worker in exchange for its own */
	u64 exported, overflowed; /* what a reader of records was last told */
};

/*
 * For a mutex that workers use. A task that waits in mutex_lock() may be handed
 * the mutex while it is off its CPU, and with a low priority stay there for long.
 * So it waits there only if the workers leave it no gap.
 */
static inline void pd_reader_lock(struct mutex *lock)
{
	for (u32 i = 0; i < PD_READER_POLLS; i++) {
		if (mutex_trylock(lock))
			return;
		fsleep(PD_READER_POLL_US);
	}
	mutex_lock(lock);
}

/* Under log_lock, after the log has changed. */
static inline void pd_engine_publish_lost(struct pd_engine *engine)
{
	const struct pd_period *when = &pd_set_loss_log(engine->set)->when;

	WRITE_ONCE(engine->lost.first, when->first);
	WRITE_ONCE(engine->lost.last, when->last);
}

/*
 * The caller then sets recheck, notify, what params say of the host, and
 * rules.filter, which the engine frees.
 */
void pd_engine_init(struct pd_engine *engine, const struct pd_config *config,
		    u32 sources);

/* The bytes that pd_engine_start() allocates, and new CPUs have since. */
u64 pd_engine_size(const struct pd_engine *engine);

/* After a failure, too, call pd_workers_stop() and pd_engine_uninit(). */
int pd_engine_start(struct pd_engine *engine, const char *name);
void pd_engine_uninit(struct pd_engine *engine);

#endif
