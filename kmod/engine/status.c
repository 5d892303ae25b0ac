// SPDX-License-Identifier: GPL-2.0
#include "status.h"
#include "core/match/sampler.h"
#include "core/sketch/feed.h"
#include "cpu_queue.h"
#include "source.h"
#include "worker_pool.h"

static void collect(struct pd_engine *engine, bool reset)
{
	for (u32 i = 0; i < engine->pool->count; i++) {
		pd_tally_clear(engine->spare, reset ? NULL : engine->total);
		engine->spare = pd_worker_swap_tally(&engine->pool->workers[i],
						     engine->spare);
		pd_tally_add(engine->total, engine->spare);
	}
}

/*
 * Verdicts are read before the queues, which count a packet before any worker
 * can see it, so that pending is never negative.
 */
static void sum_tallies(struct pd_engine *engine, struct pd_tally *sum,
			bool reset)
{
	struct pd_tally *total = engine->total;

	lockdep_assert_held(&engine->count_lock);
	collect(engine, reset);
	pd_tally_add(sum, total);
	if (reset)
		pd_tally_clear(total, NULL);
	for (u32 s = 0; s < engine->sources; s++) {
		u64 queued[PD_NUM_COUNTERS] = {};
		u64 *count = sum->count[s];

		pd_queues_count_all(engine, s, queued);
		for (u32 i = 0; i < PD_NUM_COUNTERS; i++) {
			count[i] += queued[i];
			if (reset)
				total->count[s][i] = -queued[i];
		}
	}
	pd_tally_balance(sum);
	for (u32 s = 0; reset && s < engine->sources; s++)
		total->count[s][PD_CNT_SEEN] += sum->count[s][PD_CNT_PENDING];
}

struct pd_tally *pd_engine_tally(struct pd_engine *engine)
{
	struct pd_tally *sum = pd_tally_create(engine->sources);

	if (!sum)
		return NULL;
	mutex_lock(&engine->count_lock);
	sum_tallies(engine, sum, false);
	mutex_unlock(&engine->count_lock);

	/* A drop that stands for its packet is seen by a worker, perhaps read too soon. */
	for (u32 s = 0; s < engine->sources; s++) {
		u64 *count = sum->count[s];

		if ((s64)count[PD_CNT_PENDING] < 0) {
			count[PD_CNT_SEEN] -= count[PD_CNT_PENDING];
			count[PD_CNT_PENDING] = 0;
		}
	}
	return sum;
}

int pd_engine_reset(struct pd_engine *engine)
{
	struct pd_history *history = pd_set_history(engine->set);
	struct pd_tally *gone = pd_tally_create(engine->sources);

	if (!gone)
		return -ENOMEM;
	pd_workers_flush(engine);

	/* With no loss in between, the tally and the loss log go on agreeing. */
	mutex_lock(&engine->count_lock);
	pd_reader_lock(&engine->log_lock);
	sum_tallies(engine, gone, true);
	mutex_unlock(&engine->count_lock);
	pd_loss_log_reset(pd_set_loss_log(engine->set));
	pd_engine_publish_lost(engine);
	pd_stream_reset(&history->losses.lost);
	pd_stream_reset(&history->losses.elsewhere);
	mutex_unlock(&engine->log_lock);
	pd_free(gone);

	pd_timeline_reset(&history->timeline);
	for (u32 s = 0; s < engine->sources; s++) {
		pd_source_lock(&engine->source[s]);
		pd_sketch_reset(engine->source[s].sketch);
		pd_stream_reset(&history->sources[s]);
		pd_source_unlock(&engine->source[s]);
	}
	return 0;
}

void pd_engine_lock_stream(struct pd_engine *engine, u32 stream)
{
	if (stream < engine->sources)
		pd_source_lock(&engine->source[stream]);
	else
		pd_reader_lock(&engine->log_lock);
}

void pd_engine_unlock_stream(struct pd_engine *engine, u32 stream)
{
	if (stream < engine->sources)
		pd_source_unlock(&engine->source[stream]);
	else
		mutex_unlock(&engine->log_lock);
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
