// SPDX-License-Identifier: GPL-2.0
/* The set as a multiset, against brute force; and which copy it blames. */
#include <linux/in.h>

#include "craft.h"
#include "kselftest_harness.h"
#include "trial.h"

#define SEEDS 60
#define IDENTITIES 200

/* Returns how many cells differ from a separate multiset for each pair. */
static u32 wrong_cells(const struct trial *trial)
{
	static u32 copies[IDENTITIES][PD_MAX_SOURCES];
	u32 n = trial->params.sources, wrong = 0;

	memset(copies, 0, sizeof(copies));
	for (u32 i = 0; i < trial->count; i++)
		copies[trial->records[i].len][trial->records[i].source]++;
	for (u32 cell = 0; cell < n * n; cell++) {
		u32 from = cell / n, to = cell % n;
		u64 missing = 0;

		for (u32 id = 0; id < IDENTITIES; id++)
			missing += copies[id][from] -
				   min(copies[id][from], copies[id][to]);
		wrong += missing != trial_pair(trial, from, to)->missing;
	}
	return wrong;
}

TEST(one_table_equals_a_multiset_for_each_pair)
{
	for (u64 seed = 0; seed < SEEDS; seed++) {
		u32 sources = 2 + seed % 7;
		struct trial t;

		trial_init(&t, sources, seed);
		if (seed & 1)
			t.config.max_delay = PD_DELAY_NONE;
		trial_start(&t);
		for (u32 i = 0, ids = 1 + trial_below(&t, IDENTITIES); i < 1500;
		     i++)
			trial_packet(&t, trial_below(&t, ids),
				     trial_below(&t, sources),
				     trial_below(&t, 900) *
					     (seed & 1 ? NSEC_PER_SEC : MS));
		trial_run(&t, 1000 * NSEC_PER_SEC);
		EXPECT_EQ(0, wrong_cells(&t))
		TH_LOG("seed %llu", seed);
		EXPECT_EQ(0, trial_sum(&t, PD_CNT_UNVERIFIED));
		trial_uninit(&t);
	}
}

/* Packets cross a chain either way for many delays, and each hop loses some. */
/* About one seed in 50 needs align_leftovers(), or wait_for_better(). */
TEST(a_lossy_chain_is_exact_in_any_drain_order)
{
	for (u64 seed = 0; seed < 3 * SEEDS; seed++) {
		u32 sources = 2 + seed % 3, ids = seed % 5 ? IDENTITIES : 4;
		struct trial t;
		u64 hop;

		trial_init(&t, sources, seed);
		trial_start(&t);
		hop = 10000ULL << trial_below(&t, 14);
		for (u32 i = 0; i < 2000; i++) {
			u32 id = trial_below(&t, ids);
			u64 time = 5 * MS * i;

			for (u32 k = 0; k < sources; k++) {
				trial_packet(&t, id,
					     id & 1 ? sources - 1 - k : k,
					     time);
				if (!trial_below(&t, 20))
					break;
				time += hop + trial_below(&t, hop / 4);
			}
		}
		trial_run(&t, seed & 1 ? 300 * MS : 0);
		EXPECT_EQ(0, wrong_cells(&t))
		TH_LOG("seed %llu", seed);
		trial_uninit(&t);
	}
}

/* On a line, pairing the oldest with the oldest in reach pairs the most. */
static u32 most_pairs(const struct trial *trial)
{
	const struct pd_record *a = trial->records, *b = a;
	const struct pd_record *end = a + trial->count;
	u32 pairs = 0;

	while (a < end && b < end) {
		if (a->source != 0 || a->time + NSEC_PER_SEC < b->time) {
			a++;
		} else if (b->source != 1 || b->time + NSEC_PER_SEC < a->time) {
			b++;
		} else {
			pairs++;
			a++;
			b++;
		}
	}
	return pairs;
}

TEST(identical_copies_at_any_times_make_the_most_pairs)
{
	for (u64 seed = 0; seed < SEEDS; seed++) {
		struct trial t;
		u64 time = 0;

		trial_init(&t, 2, seed);
		t.params.grow = true;
		trial_start(&t);
		for (u32 i = 0; i < 300; i++) {
			time += 1 + trial_below(&t, (1 + seed % 8) * 150 * MS);
			trial_packet(&t, 0, trial_below(&t, 2), time);
		}
		trial_run(&t, 0);
		EXPECT_EQ(most_pairs(&t), trial_count(&t, 0, PD_CNT_MATCHED))
		TH_LOG("seed %llu", seed);
		trial_uninit(&t);
	}
}

/* One packet repeats every 100 ms among others, and loses its tenth copy. */
TEST(the_lost_copy_is_blamed_whatever_the_delay)
{
	static const u64 delays[] = { 20000, 40 * MS, 150 * MS, 420 * MS };

	for (u64 seed = 0; seed < SEEDS; seed++) {
		u64 delay = delays[seed % ARRAY_SIZE(delays)];
		struct trial t;

		trial_init(&t, 2, seed);
		trial_start(&t);
		for (u32 i = 0; i < 400; i++) {
			u32 id = i >= 100 && i % 10 == 0 ? 0 : i + 1;

			trial_packet(&t, id, 0, 10 * MS * i);
			if (i != 200)
				trial_packet(&t, id, 1, 10 * MS * i + delay);
		}
		trial_run(&t, seed & 4 ? 30 * MS : 0);
		ASSERT_EQ(1, trial_sum(&t, PD_CNT_UNMATCHED));
		EXPECT_EQ(2000 * MS, trial_loss(&t, 0)->cookie)
		TH_LOG("seed %llu", seed);
		EXPECT_EQ(delay, trial_pair(&t, 0, 1)->min);
		EXPECT_EQ(delay, trial_pair(&t, 0, 1)->max);
		trial_uninit(&t);
	}
}

/* Twenty packets, 10 ms apart, that each take @delay from A to B. */
static void teach_delay(struct trial *t, u32 first_id, u64 time, u64 delay)
{
	for (u32 i = 0; i < 20; i++) {
		trial_packet(t, first_id + i, 0, time + 10 * MS * i);
		trial_packet(t, first_id + i, 1, time + 10 * MS * i + delay);
	}
}

/*
 * After a delay of 20 us come @strays chance pairings of one packet, 300 ms apart,
 * and if @rerouted, other packets that take 300 ms. Then A sees a packet at 0 and
 * at 300 ms, and B sees it just after that. Returns which of the two is blamed.
 */
static u64 blamed_after(u64 seed, u32 strays, bool rerouted)
{
	const u64 start = 20000 * MS;
	struct trial t;
	u64 blamed;

	trial_init(&t, 2, seed);
	t.params.grow = true;
	trial_start(&t);
	teach_delay(&t, 100, 0, 20000);
	for (u32 i = 1; i <= strays; i++) {
		trial_packet(&t, 1, 0, 3000 * MS * i);
		trial_packet(&t, 1, 1, 3000 * MS * i + 300 * MS);
	}
	if (rerouted)
		teach_delay(&t, 200, start - 2000 * MS, 300 * MS);
	trial_packet(&t, 0, 0, start);
	trial_packet(&t, 0, 0, start + 300 * MS);
	trial_packet(&t, 0, 1, start + 300 * MS + 20000);
	trial_run(&t, 0);
	assert(trial_sum(&t, PD_CNT_UNMATCHED) == 1);
	blamed = trial_loss(&t, 0)->cookie - start;
	trial_uninit(&t);
	return blamed;
}

TEST(a_stray_pairing_does_not_move_the_usual_delay)
{
	for (u64 seed = 0; seed < 20; seed++)
		EXPECT_EQ(0, blamed_after(seed, 1, false));
}

TEST(repeats_of_one_packet_do_not_move_the_usual_delay)
{
	for (u64 seed = 0; seed < 20; seed++)
		EXPECT_EQ(0, blamed_after(seed, 4, false));
}

TEST(a_new_route_moves_the_usual_delay)
{
	for (u64 seed = 0; seed < 20; seed++)
		EXPECT_EQ(300 * MS, blamed_after(seed, 0, true));
}

/* The second try is slow, so it still waits for a better partner at 2 s. */
TEST(a_lost_copy_that_expires_does_not_take_a_waiting_partner)
{
	for (u64 seed = 0; seed < 20; seed++) {
		struct trial t;

		trial_init(&t, 2, seed);
		t.params.grow = true;
		trial_start(&t);
		for (u32 i = 0; i < 20; i++)
			teach_delay(&t, 1 + 20 * i, 200 * MS * i, 300 * MS);
		trial_packet(&t, 0, 0, 1000 * MS);
		trial_packet(&t, 0, 0, 1600 * MS);
		trial_packet(&t, 0, 1, 1980 * MS);
		trial_run(&t, 0);
		ASSERT_EQ(1, trial_sum(&t, PD_CNT_UNMATCHED));
		EXPECT_EQ(1000 * MS, trial_loss(&t, 0)->cookie);
		trial_uninit(&t);
	}
}

/* A standing queue must not pass for loss, nor its draining for duplicates. */
TEST(a_flood_of_one_packet_is_counted_exactly)
{
	for (u64 seed = 0; seed < 6; seed++) {
		struct trial t;
		u32 lost = 0;

		trial_init(&t, 2, seed);
		trial_start(&t);
		for (u32 i = 0; i < 20000; i++) {
			u64 time = 200000ULL * i;
			u64 queue = min(min(i, 20000 - i), 2000U) * 100000ULL;

			trial_packet(&t, 0, 0, time);
			if (seed & 1 && trial_below(&t, 2))
				lost++;
			else
				trial_packet(&t, 0, 1, time + 10000 + queue);
		}
		trial_run(&t, seed & 2 ? 50 * MS : 0);
		EXPECT_EQ(lost, trial_pair(&t, 0, 1)->missing);
		EXPECT_EQ(0, trial_pair(&t, 1, 0)->missing);
		trial_uninit(&t);
	}
}

TEST(a_surplus_copy_is_a_duplicate_only_downstream)
{
	for (u64 seed = 0; seed < SEEDS; seed++) {
		u32 surplus = seed & 1;
		struct trial t;

		trial_init(&t, 2, seed);
		trial_start(&t);
		trial_packet(&t, 0, 0, 0);
		trial_packet(&t, 0, 1, 20000);
		trial_packet(&t, 0, surplus, 20000 * surplus + 1000);
		trial_run(&t, surplus ? MS : 0);
		ASSERT_EQ(1, trial_count(&t, surplus, PD_CNT_UNMATCHED));
		EXPECT_EQ(surplus ? PD_CAUSE_DUPLICATE : PD_CAUSE_UNKNOWN,
			  trial_loss(&t, 0)->cause);
		trial_uninit(&t);
	}
}

TEST(order_bursts_and_quantiles_are_measured)
{
	const struct pd_pair *pair;
	struct trial t;

	trial_init(&t, 2, 1);
	trial_start(&t);
	for (u32 i = 0; i < 1000; i++) {
		trial_packet(&t, i, 0, MS * i);
		if ((i < 501 || i > 507) && i != 601)
			trial_packet(&t, i, 1,
				     MS * i + (i % 20 == 10 ? 45 : 40) * MS);
	}
	trial_run(&t, 0);
	pair = trial_pair(&t, 0, 1);
	EXPECT_EQ(8, pair->missing);
	EXPECT_EQ(7, pair->burst);
	EXPECT_EQ(50, pair->reordered);
	EXPECT_EQ(992, pair->count);
	EXPECT_LE(llabs((s64)pd_pair_quantile(pair, 50) - 40 * MS), 2 * MS);
	EXPECT_LE(llabs((s64)pd_pair_quantile(pair, 99) - 45 * MS), 2 * MS);
	trial_uninit(&t);
}

TEST(a_burst_is_whole_when_its_packets_share_their_times)
{
	struct trial t;

	trial_init(&t, 2, 1);
	trial_start(&t);
	for (u32 i = 0; i < 900; i++) {
		trial_packet(&t, i, 0, MS * (i / 45));
		if (i == 100 || i == 700)
			trial_packet(&t, i, 1, MS * (i / 45) + 1000);
	}
	trial_run(&t, 0);
	EXPECT_EQ(599, trial_pair(&t, 0, 1)->burst);
	trial_uninit(&t);
}

TEST(a_repeat_within_dedup_is_ignored)
{
	struct trial t;

	trial_init(&t, 2, 1);
	t.config.dedup = MS;
	trial_start(&t);
	for (u32 i = 0; i < 100; i++) {
		trial_packet(&t, i, 0, MS * i);
		trial_packet(&t, i, 0, MS * i + (i < 97 ? MS : 2 * MS));
		trial_packet(&t, i, 1, MS * i + 5000);
	}
	trial_run(&t, 0);
	EXPECT_EQ(97, trial_count(&t, 0, PD_CNT_DEDUPED));
	EXPECT_EQ(3, trial_count(&t, 0, PD_CNT_UNMATCHED));
	trial_uninit(&t);
}

TEST(notes_find_their_packets_in_either_order)
{
	struct pd_cause cause;

	for (u64 seed = 0; seed < 10; seed++) {
		struct pd_record *drop, *local;
		struct trial t;

		trial_init(&t, 2, seed);
		t.params.same_host[0] = 3;
		trial_start(&t);
		trial_packet(&t, 1, 0, 0);
		trial_packet(&t, 2, 0, 0);
		drop = trial_packet(&t, 1, 0, 1000);
		local = trial_packet(&t, 2, 0, 1000);
		drop->packets = 0;
		local->packets = 0;
		pd_record_make_fate(drop, 0,
				    (struct pd_cause){ 77, 3, PD_KIND_TTL,
						       PD_CAUSE_KERNEL + 5 });
		pd_record_make_fate(local, PD_REC_LOCAL, (struct pd_cause){});
		trial_run(&t, MS);
		EXPECT_EQ(1, trial_count(&t, 0, PD_CNT_LOCAL));
		ASSERT_EQ(1, trial_count(&t, 0, PD_CNT_UNMATCHED));
		cause = pd_cause_lookup(&pd_set_loss_log(t.set)->causes,
					trial_loss(&t, 0)->cause);
		EXPECT_EQ(PD_CAUSE_KERNEL + 5, cause.reason);
		EXPECT_EQ(77, cause.location);
		EXPECT_EQ(3, cause.site);
		EXPECT_EQ(1, t.tally->kinds[PD_KIND_TTL]);
		trial_uninit(&t);
	}
}

/* Two acknowledgements alike, too close to tell which of them got through. */
TEST(a_cause_stays_with_the_copy_that_is_left)
{
	for (u64 seed = 0; seed < SEEDS; seed++) {
		struct pd_record *drop;
		struct trial t;

		trial_init(&t, 2, seed);
		trial_start(&t);
		trial_packet(&t, 1, 0, 0);
		trial_packet(&t, 1, 1, 30000);
		trial_packet(&t, 0, 0, MS);
		trial_packet(&t, 0, 0, MS + 20000);
		trial_packet(&t, 0, 1, MS + 30000);
		drop = trial_packet(&t, 0, 0, MS + 5000);
		drop->packets = 0;
		pd_record_make_fate(
			drop, 0,
			(struct pd_cause){ .reason = PD_CAUSE_KERNEL });
		trial_run(&t, 100000);
		ASSERT_EQ(1, trial_sum(&t, PD_CNT_UNMATCHED));
		EXPECT_EQ(PD_CAUSE_KERNEL, trial_loss(&t, 0)->cause)
		TH_LOG("seed %llu", seed);
		trial_uninit(&t);
	}
}

/* Traffic both ways makes it plausible that the second copy came from B. */
TEST(a_dropped_copy_is_no_duplicate)
{
	for (u64 seed = 0; seed < SEEDS; seed++) {
		struct pd_record *drop;
		struct trial t;

		trial_init(&t, 2, seed);
		trial_start(&t);
		for (u32 i = 1; i < 20; i++) {
			trial_packet(&t, i, i % 2, MS * i);
			trial_packet(&t, i, !(i % 2), MS * i + 10000);
		}
		trial_packet(&t, 0, 0, 30 * MS);
		trial_packet(&t, 0, 1, 30 * MS + 90000);
		trial_packet(&t, 0, 0, 30 * MS + 100000);
		trial_packet(&t, 0, 0, 30 * MS + 200000);
		trial_packet(&t, 0, 1, 30 * MS + 500000);
		drop = trial_packet(&t, 0, 0, 30 * MS + 205000);
		drop->packets = 0;
		pd_record_make_fate(
			drop, 0,
			(struct pd_cause){ .reason = PD_CAUSE_KERNEL });
		trial_run(&t, 300000);
		ASSERT_EQ(1, trial_sum(&t, PD_CNT_UNMATCHED));
		EXPECT_EQ(PD_CAUSE_KERNEL, trial_loss(&t, 0)->cause)
		TH_LOG("seed %llu", seed);
		trial_uninit(&t);
	}
}

/* A datagram with DF. Its payload follows from @content. */
static struct pd_record *datagram(struct trial *t, u32 content, u16 id,
				  u32 source, u64 time)
{
	struct crafted frame = craft_frame(&(struct recipe){
		.proto = IPPROTO_UDP, .id = id, .seq = content, .payload = 8 });
	struct pd_record rec;

	frame.bytes[20] = 0x40;
	rec = craft_record(&frame, &t->rules);
	return trial_add(t, &rec, source, time);
}

/* GRO and GSO, at one hop of a lossy chain, number each burst's IDs afresh. */
TEST(renumbered_packets_match_and_the_lost_are_counted)
{
	for (u64 seed = 0; seed < 48; seed++) {
		u32 sources = 2 + seed % 3, hop = 1 + seed / 3 % (sources - 1);
		bool constant = seed & 4 && sources == 2;
		u64 reached[PD_MAX_SOURCES] = {};
		u64 delay = seed & 8 ? 30 * MS : 20000;
		struct trial t;

		trial_init(&t, sources, seed);
		trial_start(&t);
		for (u32 i = 0; i < 1500; i++) {
			for (u32 k = 0; k < sources; k++) {
				datagram(&t, constant ? 0 : 8 * i,
					 k < hop ? 0 : i % 7, k,
					 2 * MS * i + k * delay);
				reached[k]++;
				if (!trial_below(&t, 20))
					break;
			}
		}
		trial_run(&t, seed & 1 ? 50 * MS : 0);
		for (u32 k = 1; k < sources; k++) {
			EXPECT_EQ(reached[0] - reached[k],
				  trial_pair(&t, 0, k)->missing)
			TH_LOG("seed %llu", seed);
			EXPECT_EQ(0, trial_pair(&t, k, k - 1)->missing);
		}
		EXPECT_EQ(0, trial_sum(&t, PD_CNT_UNVERIFIED));
		trial_uninit(&t);
	}
}

TEST(with_no_delay_known_the_nearer_lookalike_is_the_partner)
{
	struct trial t;

	trial_init(&t, 2, 1);
	trial_start(&t);
	datagram(&t, 0, 1, 0, 0);
	datagram(&t, 0, 2, 0, 300 * MS);
	datagram(&t, 0, 7, 1, 330 * MS);
	trial_run(&t, 0);
	ASSERT_EQ(1, trial_sum(&t, PD_CNT_UNMATCHED));
	EXPECT_EQ(0, trial_loss(&t, 0)->cookie);
	EXPECT_EQ(30 * MS, trial_pair(&t, 0, 1)->max);
	trial_uninit(&t);
}

TEST(a_sample_holds_a_packet_however_it_is_altered)
{
	struct trial t;

	trial_init(&t, 2, 1);
	t.config.sample = 4;
	trial_start(&t);
	for (u32 i = 0; i < 2000; i++) {
		datagram(&t, 8 * i, 0, 0, MS * i);
		datagram(&t, 8 * i, i, 1, MS * i + 20000);
	}
	trial_run(&t, 0);
	EXPECT_EQ(0, trial_sum(&t, PD_CNT_UNMATCHED));
	EXPECT_GT(trial_count(&t, 0, PD_CNT_MATCHED), 400);
	trial_uninit(&t);
}

static void expect_verdict_in_time(struct trial *t, u64 now)
{
	assert(now < TRIAL_START + 1600 * MS || trial_loss(t, 0));
}

/* One payload, with a duplicate and a copy from the lead-in left over nearby. */
TEST(ids_that_the_path_keeps_tell_packets_apart)
{
	for (u64 seed = 0; seed < 20; seed++) {
		u64 delay = seed & 1 ? 30 * MS : 20000;
		struct trial t;

		trial_init(&t, 2, seed);
		t.before_batch = expect_verdict_in_time;
		trial_start(&t);
		datagram(&t, 0, 9999, 1, 0)->packets = 0;
		datagram(&t, 0, 510, 1, 510 * MS + delay + 1000);
		for (u32 i = 1; i < 4000; i++) {
			datagram(&t, 0, i, 0, MS * i);
			if (i != 500)
				datagram(&t, 0, i, 1, MS * i + delay);
		}
		trial_run(&t, seed & 2 ? 20 * MS : 0);
		ASSERT_EQ(1, trial_pair(&t, 0, 1)->missing);
		EXPECT_EQ(1, trial_pair(&t, 1, 0)->missing);
		EXPECT_EQ(500 * MS, trial_loss(&t, 0)->cookie);
		trial_uninit(&t);
	}
}

TEST_HARNESS_MAIN
