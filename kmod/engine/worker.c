// SPDX-License-Identifier: GPL-2.0
#include "worker.h"
#include "cpu_queue.h"
#include "source.h"

#define RATE_PERIOD (50 * NSEC_PER_MSEC)

static void estimate_rates(struct pd_worker *worker, u64 now)
{
	u64 elapsed = now - worker->rated;

	if (elapsed < RATE_PERIOD)
		return;
	worker->rated = now;
	for (u32 i = 0; i < worker->num_queues; i++) {
		struct pd_cpu_queue *queue = worker->queues[i];
		u32 head = pd_ring_head(&queue->ring);
		u64 arrived = head - queue->rate_head;

		queue->rate_head = head;
		queue->rate = queue->rate / 2 +
			      div64_u64(arrived * NSEC_PER_SEC / 2, elapsed);
	}
}

/* Returns how many queues have a turn. */
static u32 plan_turns(struct pd_worker *worker)
{
	u32 count = 0, fullest = 0;

	for (u32 i = 0; i < worker->num_queues; i++) {
		struct pd_cpu_queue *queue = worker->queues[i];
		u32 fill = pd_ring_head(&queue->ring) - queue->ring.tail;

		if (!fill)
			continue;
		if (fill > queue->peak)
			WRITE_ONCE(queue->peak, fill);
		fullest = max_t(u32, fullest,
				div_u64(fill * 1000ULL, queue->ring.size));
		worker->turns[count++] = (struct pd_turn){
			.ring = i,
			.fill = fill,
			.room = queue->ring.size - fill,
			.rate = queue->rate,
		};
	}
	if (fullest > READ_ONCE(worker->pressure))
		WRITE_ONCE(worker->pressure, fullest);
	pd_schedule(worker->turns, count, PD_BATCH);
	return count;
}

void pd_worker_begin(struct pd_worker *worker)
{
	/* These three pair with pd_worker_swap_tally(). */
	smp_store_release(&worker->sections, worker->sections + 1);
	smp_mb(); /* either it sees this section, or this sees its tally */
	/* It has emptied the tally. */
	pd_matcher_set_tally(worker->matcher, smp_load_acquire(&worker->tally));
}

void pd_worker_end(struct pd_worker *worker)
{
	/* Pairs with pd_worker_swap_tally(), which then reads the tally. */
	smp_store_release(&worker->sections, worker->sections + 1);
}

struct pd_tally *pd_worker_swap_tally(struct pd_worker *worker,
				      struct pd_tally *empty)
{
	struct pd_tally *full = xchg(&worker->tally, empty);
	/* Pairs with pd_worker_begin() and pd_worker_end(). */
	u32 sections = smp_load_acquire(&worker->sections);

	/* Likewise. Only the section that has begun can have the old tally. */
	while (sections & 1 && smp_load_acquire(&worker->sections) == sections)
		fsleep(PD_READER_POLL_US);
	return full;
}

static void add_batch(struct pd_worker *worker, u32 count)
{
	pd_worker_begin(worker);
	pd_matcher_add(worker->matcher, worker->batch, count);
	pd_worker_end(worker);
}

/* Lowers *@horizon to the time of the earliest record that is left behind. */
static u32 drain_packets(struct pd_worker *worker, u64 *horizon)
{
	u32 turns = plan_turns(worker);
	u32 count = 0;

	for (u32 i = 0; i < turns; i++) {
		const struct pd_turn *turn = &worker->turns[i];
		struct pd_cpu_queue *queue = worker->queues[turn->ring];
		const struct pd_ring ring = { queue->ring.slots,
					      queue->ring.size,
					      queue->ring.stride };
		u32 at = queue->ring.tail;

		pd_ring_claim(&queue->ring, at + turn->take);
		for (u32 end = at + turn->take; at != end; at++)
			worker->batch[count++] = pd_ring_at(&ring, at);
		if (turn->take < turn->fill)
			*horizon = min(*horizon, pd_ring_at(&ring, at)->time);
	}
	add_batch(worker, count);
	pd_sources_feed(worker);
	for (u32 i = 0; i < turns; i++)
		pd_ring_consume(&worker->queues[worker->turns[i].ring]->ring,
				worker->turns[i].take);
	return count;
}

/* A fate event should not overtake its packet. Returns true if more may wait. */
static bool drain_fates(struct pd_worker *worker, struct pd_ring *ring,
			u64 horizon)
{
	u32 fill = pd_ring_head(ring) - ring->tail;
	u32 count = 0;

	for (; count < min_t(u32, fill, PD_BATCH); count++) {
		worker->batch[count] = pd_ring_at(ring, ring->tail + count);
		if (worker->batch[count]->time > horizon)
			break;
	}
	if (count) {
		add_batch(worker, count);
		pd_ring_consume(ring, count);
	}
	return count == PD_BATCH;
}

/* Another monitor's kprobes make fate events here too, which nobody reads. */
static void discard_fates(struct pd_worker *worker)
{
	for (u32 i = 0; i < worker->num_fates; i++) {
		struct pd_ring *ring =
			&worker->queues[worker->num_queues + i]->ring;

		pd_ring_consume(ring, pd_ring_head(ring) - ring->tail);
	}
}

bool pd_worker_run(struct pd_worker *worker, bool *busy)
{
	u64 now = ktime_get_ns();
	u64 horizon = now;
	bool more;
	u32 count;

	/* Its reader drains the rings, and needs the watermark to keep moving. */
	if (worker->engine->exports) {
		discard_fates(worker);
		*busy = true;
		WRITE_ONCE(worker->caught_up, now);
		return false;
	}
	estimate_rates(worker, now);
	count = drain_packets(worker, &horizon);
	*busy = count;
	more = count == PD_BATCH;
	for (u32 i = 0; i < worker->num_fates; i++)
		more |= drain_fates(
			worker, &worker->queues[worker->num_queues + i]->ring,
			horizon);
	if (horizon > worker->caught_up)
		/* Pairs with pd_workers_sync(), whose caller reads on. */
		smp_store_release(&worker->caught_up, horizon);
	return more;
}

void pd_worker_flush(struct pd_worker *worker)
{
	pd_matcher_flush(worker->matcher);
	if (!worker->index)
		pd_queues_record(worker->engine, ktime_get_ns());
	/* Pairs with pd_workers_flush(). */
	smp_store_release(&worker->flush, false);
}

bool pd_worker_has_records(const struct pd_worker *worker)
{
	for (u32 i = 0; i < worker->num_queues + worker->num_fates; i++) {
		const struct pd_ring *ring = &worker->queues[i]->ring;

		if (pd_ring_head(ring) != pd_ring_tail(ring))
			return true;
	}
	return pd_sources_have_backlog(worker);
}

static void adopt_queues(struct pd_worker *worker)
{
	struct pd_engine *engine = worker->engine;
	u32 count = 0;
	int cpu;

	for (u32 s = 0; s < pd_queue_count(engine); s++) {
		if (s == engine->sources)
			worker->num_queues = count;
		for_each_cpu(cpu, &worker->cpus) {
			struct pd_cpu_queue *queue =
				per_cpu_ptr(engine->queues[s], cpu);

			queue->waker = &worker->waker;
			worker->queues[count++] = queue;
		}
	}
	worker->num_fates = count - worker->num_queues;
}

int pd_worker_init(struct pd_worker *worker)
{
	u32 queues =
		cpumask_weight(&worker->cpus) * pd_queue_count(worker->engine);

	worker->matcher = pd_matcher_create(worker->engine->set);
	worker->queues = pd_alloc(queues * sizeof(*worker->queues));
	worker->turns = pd_alloc(queues * sizeof(*worker->turns));
	if (!worker->matcher)
		return -ENOMEM;
	worker->tally = pd_matcher_tally(worker->matcher);
	if (!worker->queues || !worker->turns)
		return -ENOMEM;
	adopt_queues(worker);
	return 0;
}

void pd_worker_uninit(struct pd_worker *worker)
{
	pd_free(worker->turns);
	pd_free(worker->queues);
	if (worker->matcher)
		pd_matcher_set_tally(worker->matcher, worker->tally);
	pd_matcher_destroy(worker->matcher);
}
