// SPDX-License-Identifier: GPL-2.0
/*
 * The watermark is a time before which every record is in the set. Verdicts wait
 * for it, so a slow worker delays them but cannot falsify them.
 *
 * It costs the taps nothing. A tap stamps and publishes a record within one RCU
 * read-side section. So: note the time, let a grace period pass, and mark the head
 * of every ring. Once all are drained to their marks, that time is the watermark.
 */
#include <linux/rcupdate.h>

#include "compat/kernel.h"
#include "cpu_queue.h"
#include "worker_pool.h"

static void set_marks(struct pd_engine *engine)
{
	struct pd_cpu_queue *queue;
	int cpu;

	for (u32 s = 0; s < pd_queue_count(engine); s++) {
		pd_for_each_queue(queue, engine, s, cpu)
			queue->mark = pd_ring_head(&queue->ring);
	}
}

static bool marks_reached(struct pd_engine *engine)
{
	struct pd_cpu_queue *queue;
	int cpu;

	for (u32 s = 0; s < pd_queue_count(engine); s++) {
		pd_for_each_queue(queue, engine, s, cpu) {
			u32 ahead = queue->mark - pd_ring_tail(&queue->ring);

			if (ahead && ahead <= queue->ring.size)
				return false;
		}
	}
	return true;
}

void pd_watermark_expire(struct pd_engine *engine, u64 time)
{
	const struct pd_loss_log *loss_log = pd_set_loss_log(engine->set);
	struct pd_worker *first = engine->pool->workers;
	bool more;

	do {
		u64 logged = loss_log->next;

		mutex_lock(&engine->expiry_lock);
		mutex_lock(&first->lock);
		mutex_lock(&engine->log_lock);
		more = pd_matcher_expire(first->matcher, time);
		mutex_unlock(&engine->log_lock);
		mutex_unlock(&first->lock);
		mutex_unlock(&engine->expiry_lock);
		if (loss_log->next != logged)
			queue_work(system_dfl_wq, &engine->notify);
		cond_resched();
	} while (more);
}

void pd_watermark_advance(struct pd_engine *engine, u64 now, bool busy)
{
	struct pd_watermark *watermark = &engine->pool->watermark;
	bool timed = engine->config.max_delay != PD_DELAY_NONE;

	if (watermark->step == PD_WATERMARK_GRACE &&
	    poll_state_synchronize_rcu(watermark->grace)) {
		set_marks(engine);
		watermark->step = PD_WATERMARK_DRAIN;
	}
	if (watermark->step == PD_WATERMARK_DRAIN && marks_reached(engine)) {
		pd_watermark_expire(engine, watermark->candidate);
		watermark->step = PD_WATERMARK_IDLE;
	}
	/* An idle engine leaves RCU idle too. */
	if (watermark->step == PD_WATERMARK_IDLE &&
	    (busy || (timed && !pd_set_is_empty(engine->set)))) {
		watermark->candidate = now;
		watermark->grace = start_poll_synchronize_rcu();
		watermark->step = PD_WATERMARK_GRACE;
	}
}
