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
	u32 index;

	struct pd_matcher *matcher;
	struct pd_tally *tally; /* readers exchange it, under count_lock */
	u32 sections; /* odd while the matcher may be using a tally */
	bool flush; /* a reader wants the timeline brought up to date */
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

/* Whatever may give a verdict goes between these. They never wait. */
void pd_worker_begin(struct pd_worker *worker);
void pd_worker_end(struct pd_worker *worker);

/* For a reader: give it @empty to count in, and return what it has counted. */
struct pd_tally *pd_worker_swap_tally(struct pd_worker *worker,
				      struct pd_tally *empty);

/* Visit every queue once. Returns true if there is more to do at once. */
bool pd_worker_run(struct pd_worker *worker, bool *busy);

/* Put in the timeline all that it has counted, for a reader that has asked. */
void pd_worker_flush(struct pd_worker *worker);

bool pd_worker_has_records(const struct pd_worker *worker);

#endif
