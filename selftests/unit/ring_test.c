// SPDX-License-Identifier: GPL-2.0
/*
 * The ring on real threads. Its records are plain memory, so ThreadSanitizer
 * reports a missing barrier even where the processor would hide it.
 */
#include <linux/kernel.h>
#include <pthread.h>
#include <sched.h>

#include "kselftest_harness.h"
#include "core/match/schedule.h"
#include "core/packet/ring.h"

#define SIZE 256
#define RECORDS 50000

static struct pd_record slots[SIZE];

/* Like a tap: a few records at a time, some of which the driver refuses. */
static void *produce(void *data)
{
	struct pd_ring *ring = data;

	for (u64 sent = 0, round = 0; sent < RECORDS; round++) {
		bool refused = round % 7 == 0;
		u64 next = sent;

		while (next <= sent + round % 5 && next < RECORDS &&
		       pd_ring_below(ring, SIZE)) {
			*pd_ring_next(ring) = (struct pd_record){
				.fp = refused ? U64_MAX : next,
				.cookie = ~next,
			};
			pd_ring_stage(ring);
			next++;
		}
		if (next == sent)
			sched_yield();
		if (refused) {
			pd_ring_abandon(ring, ring->head, ring->staged);
		} else {
			pd_ring_publish(ring, ring->staged);
			sent = next;
		}
	}
	return NULL;
}

TEST(records_arrive_whole_and_in_order_across_the_wrap)
{
	u64 expected = 0, wrong = 0;
	struct pd_ring ring;
	pthread_t producer;

	pd_ring_init(&ring, slots, SIZE, sizeof(*slots), U32_MAX - RECORDS / 2);
	ASSERT_EQ(0, pthread_create(&producer, NULL, produce, &ring));
	while (expected < RECORDS) {
		u32 fill = pd_ring_head(&ring) - ring.tail;

		for (u32 i = 0; i < fill; i++, expected++) {
			struct pd_record *rec =
				pd_ring_at(&ring, ring.tail + i);

			wrong += rec->fp != expected ||
				 rec->cookie != ~expected;
			rec->fp = 0; /* the matcher writes to records too */
		}
		pd_ring_consume(&ring, fill);
		if (!fill)
			sched_yield();
	}
	pthread_join(producer, NULL);
	EXPECT_EQ(0, wrong);
	EXPECT_EQ(ring.tail, pd_ring_head(&ring));
}

static u64 amendments;

/* Like a tap whose packets are dropped, a little after they were published. */
static void *amend(void *data)
{
	static const struct pd_cause cause;
	struct pd_ring *ring = data;

	for (u32 sent = 0; sent < RECORDS; sent++) {
		u32 back = 1 + sent % 3;

		while (!pd_ring_below(ring, SIZE))
			sched_yield();
		*pd_ring_next(ring) = (struct pd_record){};
		pd_ring_stage(ring);
		pd_ring_publish(ring, ring->staged);
		if (pd_ring_begin_amending(ring) >= back) {
			struct pd_record *rec =
				pd_ring_at(ring, ring->head - back);

			pd_record_amend(rec, &cause, rec->drop_out + 1);
			amendments++;
		}
		pd_ring_end_amending(ring);
	}
	return NULL;
}

TEST(the_consumer_sees_every_amendment_that_was_allowed)
{
	struct pd_ring ring;
	pthread_t producer;
	u64 seen = 0;

	pd_ring_init(&ring, slots, SIZE, sizeof(*slots), U32_MAX - RECORDS / 2);
	ASSERT_EQ(0, pthread_create(&producer, NULL, amend, &ring));
	for (u32 taken = 0; taken < RECORDS;) {
		u32 fill = pd_ring_head(&ring) - ring.tail;

		pd_ring_claim(&ring, ring.tail + fill);
		for (u32 i = 0; i < fill; i++, taken++)
			seen += pd_ring_at(&ring, ring.tail + i)->drop_out;
		pd_ring_consume(&ring, fill);
		if (!fill)
			sched_yield();
	}
	pthread_join(producer, NULL);
	EXPECT_LT(0, amendments);
	EXPECT_EQ(amendments, seen);
}

TEST(the_most_urgent_ring_is_served_first_and_none_starves)
{
	struct pd_turn turns[] = {
		{ .ring = 0, .fill = 7000, .room = 1000, .rate = 10 },
		{ .ring = 1, .fill = 3000, .room = 5000, .rate = 1000000 },
		{ .ring = 2, .fill = 5, .room = 8000, .rate = 0 },
		{ .ring = 3, .fill = 4000, .room = 4000, .rate = 1000 },
	};

	pd_schedule(turns, ARRAY_SIZE(turns), 1024);
	EXPECT_EQ(1, turns[0].ring);
	EXPECT_EQ(512, turns[0].take);
	EXPECT_EQ(3, turns[1].ring);
	EXPECT_EQ(1024 - 512 - 16 - 5, turns[1].take);
	EXPECT_EQ(16, turns[2].take);
	EXPECT_EQ(5, turns[3].take);
}

TEST_HARNESS_MAIN
