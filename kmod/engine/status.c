// SPDX-License-Identifier: GPL-2.0
#include "status.h"
#include "core/match/sampler.h"
#include "core/sketch/feed.h"
#include "cpu_queue.h"
#include "worker_pool.h"

static void add_workers(struct pd_engine *engine, struct pd_tally *sum,
			bool take)
{
	for (u32 i = 0; i < engine->pool->count; i++) {
		struct pd_worker *worker = &engine->pool->workers[i];
		struct pd_tally *tally = pd_matcher_tally(worker->matcher);

		mutex_lock(&worker->lock);
		pd_tally_add(sum, tally);
		if (take) {
			memset(tally, 0, pd_tally_size(engine->sources));
			tally->sources = engine->sources;
		}
		mutex_unlock(&worker->lock);
	}
}

/*
 * Verdicts are read before the queues, which count a packet before any worker
 * can see it, so that pending is never negative.
 */
static void sum_tallies(struct pd_engine *engine, struct pd_tally *sum,
			bool reset)
{
	mutex_lock(&engine->count_lock);
	add_workers(engine, sum, reset);
	for (u32 s = 0; s < engine->sources; s++) {
		u64 queued[PD_NUM_COUNTERS] = {}, *carried = engine->carried[s];
		u64 *count = sum->count[s];

		pd_queues_count_all(engine, s, queued);
		for (u32 i = 0; i < PD_NUM_COUNTERS; i++) {
			count[i] += queued[i] + carried[i];
			if (reset)
				carried[i] = -queued[i];
		}
	}
	pd_tally_balance(sum);
	for (u32 s = 0; reset && s < engine->sources; s++)
		engine->carried[s][PD_CNT_SEEN] +=
			sum->count[s][PD_CNT_PENDING];
	mutex_unlock(&engine->count_lock);
}

struct pd_tally *pd_engine_tally(struct pd_engine *engine)
{
	struct pd_tally *sum = pd_tally_create(engine->sources);

	if (sum)
		sum_tallies(engine, sum, false);
	return sum;
}

int pd_engine_reset(struct pd_engine *engine)
{
	struct pd_history *history = pd_set_history(engine->set);
	struct pd_tally *gone = pd_tally_create(engine->sources);

	if (!gone)
		return -ENOMEM;
	pd_engine_flush(engine);

	/* With no loss in between, the tally and the loss log go on agreeing. */
	mutex_lock(&engine->expiry_lock);
	sum_tallies(engine, gone, true);
	mutex_lock(&engine->log_lock);
	pd_loss_log_reset(pd_set_loss_log(engine->set));
	pd_stream_reset(&history->losses.lost);
	pd_stream_reset(&history->losses.elsewhere);
	mutex_unlock(&engine->log_lock);
	mutex_unlock(&engine->expiry_lock);
	pd_free(gone);

	pd_timeline_reset(&history->timeline);
	for (u32 s = 0; s < engine->sources; s++) {
		mutex_lock(&engine->source[s].sketch_lock);
		pd_sketch_reset(engine->source[s].sketch);
		pd_stream_reset(&history->sources[s]);
		mutex_unlock(&engine->source[s].sketch_lock);
	}
	return 0;
}

struct mutex *pd_engine_stream_lock(struct pd_engine *engine, u32 stream)
{
	return stream < engine->sources ? &engine->source[stream].sketch_lock :
					  &engine->log_lock;
}

void pd_engine_flush(struct pd_engine *engine)
{
	for (u32 i = 0; i < engine->pool->count; i++) {
		struct pd_worker *worker = &engine->pool->workers[i];

		mutex_lock(&worker->lock);
		pd_matcher_flush(worker->matcher);
		mutex_unlock(&worker->lock);
	}
	pd_queues_record(engine, ktime_get_ns());
}

bool pd_engine_pending(struct pd_engine *engine)
{
	struct pd_tally *tally = pd_engine_tally(engine);
	bool pending = !tally;

	for (u32 s = 0; tally && s < engine->sources; s++)
		pending |= tally->count[s][PD_CNT_PENDING] != 0;
	pd_free(tally);
	return pending;
}

static void source_status(struct pd_engine *engine, u32 s,
			  struct pd_source_status *status)
{
	struct pd_cpu_queue *queue;
	int cpu;

	status->rate_pps = READ_ONCE(engine->pool->rate[s]);
	status->caveats = READ_ONCE(engine->source[s].caveats);
	pd_for_each_queue(queue, engine, s, cpu)
		status->ring_high_water = max_t(u64, status->ring_high_water,
						READ_ONCE(queue->peak));
}

void pd_engine_status(struct pd_engine *engine, struct pd_status *status)
{
	const struct pd_sampler *sampler = pd_set_sampler(engine->set);

	*status = (struct pd_status){
		.table_used = pd_set_used(engine->set, NULL),
		.table_size = engine->config.table,
		.ring_size = roundup_pow_of_two(engine->config.ring),
		.workers = engine->pool->count,
		.machine = engine->params.machine,
		.recognised = pd_set_recognised(engine->set),
		.shed_all = BIT(READ_ONCE(sampler->level[PD_CLASS_ALL])),
		.shed_heavy = BIT(READ_ONCE(sampler->level[PD_CLASS_HEAVY])),
		.shed_all_peak = BIT(READ_ONCE(sampler->peak[PD_CLASS_ALL])),
		.shed_heavy_peak =
			BIT(READ_ONCE(sampler->peak[PD_CLASS_HEAVY])),
	};
	for (u32 s = 0; s < engine->sources; s++)
		source_status(engine, s, &status->source[s]);
}
