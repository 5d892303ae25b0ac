// SPDX-License-Identifier: GPL-2.0
#include <linux/cpu.h>
#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/sched/isolation.h>
#include <linux/sched/task.h>
#include <linux/topology.h>

#include "cpu_queue.h"
#include "worker_pool.h"

#define CPUS_PER_WORKER 4
#define BUSY_SLEEP msecs_to_jiffies(20)
#define IDLE_SLEEP msecs_to_jiffies(125)
#define BUSY_FOR (200 * NSEC_PER_MSEC)
#define RATE_PERIOD (500 * NSEC_PER_MSEC)
#define SYNC_TIMEOUT (HZ / 4)
#define SYNC_GAP_US 2000

/*
 * Each of a worker's rings must have a turn in every batch, and deal_cpus() may
 * give one nearly three times its share.
 */
u32 pd_workers_count(const struct pd_config *config, u32 sources)
{
	u32 cpus = num_possible_cpus();
	u32 wanted = config->workers ?:
			     DIV_ROUND_UP(num_online_cpus(), CPUS_PER_WORKER);

	return clamp_t(u32, wanted, DIV_ROUND_UP(3 * cpus * sources, PD_BATCH),
		       cpus);
}

u64 pd_workers_size(const struct pd_engine *engine)
{
	return engine->params.workers * (sizeof(struct pd_worker) +
					 pd_matcher_size(&engine->params)) +
	       PD_SHED_FLOWS * sizeof(struct pd_top_item);
}

static void measure_rates(struct pd_engine *engine, u64 now)
{
	struct pd_worker_pool *pool = engine->pool;
	u64 elapsed = now - pool->rated;

	if (elapsed < RATE_PERIOD)
		return;
	pool->rated = now;
	for (u32 s = 0; s < engine->sources; s++) {
		u64 count[PD_NUM_COUNTERS] = {};
		u64 fresh;

		pd_queues_count(engine, s, count);
		fresh = count[PD_CNT_SEEN] - pool->seen[s];
		pool->seen[s] = count[PD_CNT_SEEN];
		WRITE_ONCE(pool->rate[s],
			   mul_u64_u64_div_u64(fresh, NSEC_PER_SEC, elapsed));
	}
}

/* The first worker's extra duties. Returns how long it may sleep, in jiffies. */
static long keep_time(struct pd_engine *engine, bool busy)
{
	struct pd_worker_pool *pool = engine->pool;
	u64 now = ktime_get_ns();
	long sleep;

	for (u32 i = 1; i < pool->count; i++) {
		if (pd_worker_has_records(&pool->workers[i])) {
			pd_wake(&pool->workers[i].waker);
			busy = true;
		}
	}
	if (busy)
		pool->busy = now;
	busy = now - pool->busy < BUSY_FOR;

	sleep = busy ? BUSY_SLEEP : IDLE_SLEEP;
	if (engine->recheck(engine))
		sleep = min(sleep, pd_watermark_advance(engine, now, busy));
	measure_rates(engine, now);
	if (pd_grid_second(now, engine->params.epoch) !=
	    pd_grid_second(engine->recorded_at, engine->params.epoch))
		pd_queues_record(engine, now);
	if (engine->config.shed)
		pd_shed_adjust(engine, now);
	return sleep;
}

/* Not before the thread runs, when newer kernels would set the mask anew. */
static void move_to_node(int node)
{
	cpumask_var_t mask;

	if (node == NUMA_NO_NODE || num_online_nodes() == 1 ||
	    !alloc_cpumask_var(&mask, PD_GFP))
		return;
	cpumask_and(mask, cpumask_of_node(node), current->cpus_ptr);
	rcu_read_lock();
	cpumask_and(mask, mask, housekeeping_cpumask(HK_TYPE_DOMAIN));
	rcu_read_unlock();
	/* If all of the node is isolated, this fails and the worker stays. */
	set_cpus_allowed_ptr(current, mask);
	free_cpumask_var(mask);
}

static int worker_main(void *data)
{
	struct pd_worker *worker = data;
	struct pd_engine *engine = worker->engine;

	move_to_node(worker->node);
	while (!kthread_should_stop()) {
		long sleep = MAX_SCHEDULE_TIMEOUT;
		bool busy, more;

		/* Pairs with pd_wake(): see its records or its call. */
		smp_store_mb(worker->waker.called, false);
		more = pd_worker_run(worker, &busy);
		if (READ_ONCE(worker->flush))
			pd_worker_flush(worker);
		if (wq_has_sleeper(&engine->pool->caught_up))
			wake_up_all(&engine->pool->caught_up);
		if (worker->index)
			more |= pd_watermark_expire_share(worker);
		else
			sleep = keep_time(engine, busy);
		if (more || !sleep) {
			cond_resched();
			continue;
		}
		set_current_state(TASK_IDLE);
		if (!READ_ONCE(worker->waker.called) && !kthread_should_stop())
			schedule_timeout(sleep);
		__set_current_state(TASK_RUNNING);
		cond_resched();
	}
	return 0;
}

static void wake_from_irq_work(struct irq_work *work)
{
	pd_wake(container_of(work, struct pd_waker, work));
}

static bool is_running(const struct pd_worker_pool *pool)
{
	/* Pairs with pd_workers_stop(), which has done all that was asked. */
	return smp_load_acquire(&pool->running);
}

static bool has_caught_up(const struct pd_worker *worker, u64 time)
{
	/* Pairs with pd_worker_run(). */
	return smp_load_acquire(&worker->caught_up) >= time;
}

static bool has_flushed(const struct pd_worker *worker)
{
	/* Pairs with pd_worker_flush(). */
	return !smp_load_acquire(&worker->flush);
}

void pd_workers_sync(struct pd_engine *engine)
{
	struct pd_worker_pool *pool = engine->pool;
	u64 now = ktime_get_ns();
	long timeout = SYNC_TIMEOUT;

	/* Anyone may read /proc, and must not keep the batches small by that. */
	if (now < READ_ONCE(pool->synced) + SYNC_GAP_US * NSEC_PER_USEC)
		fsleep(SYNC_GAP_US);
	if (READ_ONCE(pool->synced) <= now) {
		WRITE_ONCE(pool->synced, ktime_get_ns());
		for (u32 i = 0; i < pool->count; i++)
			pd_wake(&pool->workers[i].waker);
	}
	for (u32 i = 0; i < pool->count && timeout; i++)
		timeout = wait_event_timeout(pool->caught_up,
					     has_caught_up(&pool->workers[i],
							   now) ||
						     !is_running(pool),
					     timeout);
}

void pd_workers_flush(struct pd_engine *engine)
{
	struct pd_worker_pool *pool = engine->pool;
	long timeout = SYNC_TIMEOUT;

	pd_workers_sync(engine);
	for (u32 i = 0; i < pool->count; i++) {
		WRITE_ONCE(pool->workers[i].flush, true);
		pd_wake(&pool->workers[i].waker);
	}
	for (u32 i = 0; i < pool->count && timeout; i++)
		timeout = wait_event_timeout(pool->caught_up,
					     has_flushed(&pool->workers[i]) ||
						     !is_running(pool),
					     timeout);
}

static void give_cpu(struct pd_worker *worker, int cpu)
{
	int node = cpu_to_node(cpu);
	bool alike = cpumask_empty(&worker->cpus) || worker->node == node;

	worker->node = alike ? node : NUMA_NO_NODE;
	cpumask_set_cpu(cpu, &worker->cpus);
}

/*
 * Each node has a share of the workers, or a part of one, by its online CPUs.
 * They take those in turn, since a NIC's interrupts tend to be on neighbours.
 */
static void deal_cpus(struct pd_worker_pool *pool)
{
	u32 online, counted = 0, turn = 0;
	int node, cpu;

	cpus_read_lock();
	online = num_online_cpus();
	for_each_node(node) {
		u32 first = counted * pool->count / online, share;

		for_each_online_cpu(cpu)
			counted += cpu_to_node(cpu) == node;
		share = max(counted * pool->count / online - first, 1U);
		for_each_online_cpu(cpu) {
			if (cpu_to_node(cpu) == node)
				give_cpu(&pool->workers[first + turn++ % share],
					 cpu);
		}
	}
	for_each_possible_cpu(cpu) {
		if (!cpu_online(cpu))
			cpumask_set_cpu(
				cpu, &pool->workers[turn++ % pool->count].cpus);
	}
	cpus_read_unlock();
}

static int start_worker(struct pd_worker *worker, const char *name)
{
	int err = pd_worker_init(worker);
	struct task_struct *task;

	if (err)
		return err;
	task = kthread_create(worker_main, worker, "pktdiff/%s/%u", name,
			      worker->index);
	if (IS_ERR(task))
		return PTR_ERR(task);
	worker->waker.task = get_task_struct(task);
	return 0;
}

int pd_workers_init(struct pd_engine *engine, const char *name)
{
	u32 count = engine->params.workers;
	struct pd_worker_pool *pool =
		pd_alloc(struct_size(pool, workers, count));

	if (!pool)
		return -ENOMEM;
	engine->pool = pool;
	pool->count = count;
	init_waitqueue_head(&pool->caught_up);
	for (u32 i = 0; i < count; i++) {
		pool->workers[i].engine = engine;
		pool->workers[i].node = NUMA_NO_NODE;
		pool->workers[i].index = i;
		init_irq_work(&pool->workers[i].waker.work, wake_from_irq_work);
	}
	deal_cpus(pool);
	for (u32 i = 0; i < count; i++) {
		int err = start_worker(&pool->workers[i], name);

		if (err)
			return err;
	}
	pool->running = true;
	for (u32 i = 0; i < count; i++)
		pd_wake(&pool->workers[i].waker);
	return 0;
}

void pd_workers_stop(struct pd_engine *engine)
{
	struct pd_worker_pool *pool = engine->pool;
	bool busy;

	for (u32 i = 0; pool && i < pool->count; i++) {
		irq_work_sync(&pool->workers[i].waker.work);
		if (pool->workers[i].waker.task)
			kthread_stop(pool->workers[i].waker.task);
	}
	if (!pool || !pool->running)
		return;
	for (u32 i = 0; i < pool->count; i++) {
		while (pd_worker_run(&pool->workers[i], &busy))
			cond_resched();
	}
	pd_watermark_finish(engine);
	for (u32 i = 0; i < pool->count; i++)
		pd_worker_flush(&pool->workers[i]);
	/* Pairs with is_running(). */
	smp_store_release(&pool->running, false);
	wake_up_all(&pool->caught_up);
}

void pd_workers_uninit(struct pd_engine *engine)
{
	struct pd_worker_pool *pool = engine->pool;

	if (!pool)
		return;
	for (u32 i = 0; i < pool->count; i++) {
		struct pd_worker *worker = &pool->workers[i];

		if (worker->waker.task)
			put_task_struct(worker->waker.task);
		pd_worker_uninit(worker);
	}
	pd_free(pool);
}
