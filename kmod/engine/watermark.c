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

/* Grace periods cost every CPU something, so they do not follow without a pause. */
#define LONGEST_PAUSE (32 * NSEC_PER_MSEC)

static u64 pause_of(const struct pd_config *config)
{
	return min_t(u64, config->max_delay / 32, LONGEST_PAUSE);
}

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

/* Takes log_lock from its caller. Returns true if there is more to do. */
static bool expire_and_unlock(struct pd_engine *engine, u64 time)
{
	const struct pd_loss_log *loss_log = pd_set_loss_log(engine->set);
	struct pd_worker *first = engine->pool->workers;
	u64 logged = loss_log->next;
	bool more;

	pd_worker_begin(first);
	more = pd_matcher_expire(first->matcher, time);
	pd_engine_publish_lost(engine);
	pd_worker_end(first);
	mutex_unlock(&engine->log_lock);
	if (loss_log->next != logged)
		queue_work(system_dfl_wq, &engine->notify);
	return more;
}

void pd_watermark_finish(struct pd_engine *engine)
{
	do {
		cond_resched();
		mutex_lock(&engine->log_lock);
	} while (expire_and_unlock(engine, PD_TIME_END));
}

bool pd_watermark_expire_share(struct pd_worker *worker)
{
	struct pd_engine *engine = worker->engine;
	u64 time = READ_ONCE(engine->pool->watermark.time);
	bool more;

	/* Pairs with pd_watermark_advance(): see all from before that time. */
	smp_rmb();
	if (!pd_set_share_is_due(engine->set, time, worker->index))
		return false;
	pd_worker_begin(worker);
	more = pd_matcher_expire_share(worker->matcher, time, worker->index);
	pd_worker_end(worker);
	return more;
}

/*
 * A step at a time, as the rings fill meanwhile. The first worker does its own
 * share, and then logs the losses of all and does what the others have not.
 */
static long expire(struct pd_engine *engine)
{
	struct pd_worker_pool *pool = engine->pool;
	u64 time = pool->watermark.time;

	for (u32 i = 1; i < pool->count; i++) {
		if (pd_set_share_is_due(engine->set, time, i))
			pd_wake(&pool->workers[i].waker);
	}
	if (pool->count > 1 && pd_watermark_expire_share(pool->workers))
		return 0;
	/* Verdicts can wait for a reader, and the rings cannot. */
	if (!mutex_trylock(&engine->log_lock))
		return 1;
	if (expire_and_unlock(engine, time))
		return 0;
	pool->watermark.step = PD_WATERMARK_IDLE;
	return MAX_SCHEDULE_TIMEOUT;
}

long pd_watermark_advance(struct pd_engine *engine, u64 now, bool busy)
{
	struct pd_watermark *watermark = &engine->pool->watermark;
	bool timed = engine->config.max_delay != PD_DELAY_NONE;
	long sleep = MAX_SCHEDULE_TIMEOUT;

	if (watermark->step == PD_WATERMARK_GRACE &&
	    poll_state_synchronize_rcu(watermark->grace)) {
		set_marks(engine);
		watermark->step = PD_WATERMARK_DRAIN;
	}
	if (watermark->step == PD_WATERMARK_DRAIN && marks_reached(engine)) {
		smp_mb(); /* pairs with pd_watermark_expire_share() */
		WRITE_ONCE(watermark->time, watermark->candidate);
		watermark->step = PD_WATERMARK_EXPIRE;
	}
	if (watermark->step == PD_WATERMARK_EXPIRE)
		sleep = expire(engine);
	/* An idle engine leaves RCU idle too. */
	if (watermark->step == PD_WATERMARK_IDLE &&
	    now - watermark->candidate >= pause_of(&engine->config) &&
	    (busy || (timed && !pd_set_is_empty(engine->set)))) {
		watermark->candidate = now;
		watermark->grace = start_poll_synchronize_rcu();
		watermark->step = PD_WATERMARK_GRACE;
	}
	return sleep;
}
