/* SPDX-License-Identifier: GPL-2.0 */
/* A worker drains the queues of some CPUs into the set and the sketches. */
#ifndef _PD_WORKER_H
#define _PD_WORKER_H

#include <linux/cpumask.h>

#include "core/match/schedule.h"
#include "engine.h"
#include "waker.h"

struct pd_worker {
	struct pd_engine *engine;
	struct pd_waker waker;
	struct cpumask cpus; /* whose queues it drains */
	int node; /* of those that were online, or NUMA_NO_NODE if of several */

	struct mutex lock; /* guards the matcher's tally */
	struct pd_matcher *matcher;
	u64 caught_up; /* when its queues last held nothing older */
	u32 pressure; /* its fullest ring of late, in thousandths */

	/* Its own. The queues of fate events come after those of the sources. */
	u32 num_queues;
	u32 num_fates;
	struct pd_cpu_queue **queues;
	struct pd_turn *turns;
	u64 rated;
	struct pd_record *batch[PD_BATCH];
} ____cacheline_aligned_in_smp;

/* The caller has set engine and cpus. */
int pd_worker_init(struct pd_worker *worker);
void pd_worker_uninit(struct pd_worker *worker);

/* Visit every queue once. Returns true if there is more to do at once. */
bool pd_worker_run(struct pd_worker *worker, bool *busy);
bool pd_worker_has_records(const struct pd_worker *worker);

#endif
