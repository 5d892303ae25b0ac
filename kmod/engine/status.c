// SPDX-License-Identifier: GPL-2.0
#include "status.h"
#include "core/match/sampler.h"
#include "cpu_queue.h"
#include "worker_pool.h"

/*
 * Verdicts are read before the queues, which count a packet before any worker
 * can see it, so that pending is never negative.
 */
struct pd_tally *pd_engine_tally(struct pd_engine *engine)
{
	struct pd_tally *sum = pd_tally_create(engine->sources);

	if (!sum)
		return NULL;
	for (u32 i = 0; i < engine->pool->count; i++) {
		struct pd_worker *worker = &engine->pool->workers[i];

		mutex_lock(&worker->lock);
		pd_tally_add(sum, pd_matcher_tally(worker->matcher));
		mutex_unlock(&worker->lock);
	}
	for (u32 s = 0; s < engine->sources; s++)
		pd_queues_count(engine, s, sum->count[s]);
	/* Drops that stood for their packets, and met a full ring. */
	pd_queues_count(engine, engine->sources + PD_QUEUE_ENDS,
			sum->count[PD_ENTERS]);
	pd_tally_balance(sum);
	return sum;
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
