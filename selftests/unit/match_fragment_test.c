// SPDX-License-Identifier: GPL-2.0
/* Datagrams cut one way on one source and another way, or not, on the other. */
#include <linux/in.h>

#include "craft.h"
#include "kselftest_harness.h"
#include "trial.h"

#define DATAGRAMS 120
#define LENGTH 3000 /* of the IP payload */

static const u32 cuts[] = { LENGTH, 1480, 976, 552 };

/* Adds all pieces but the one at byte @lost. Returns how many there are. */
static u32 add_pieces(struct trial *t, const struct crafted *whole, u32 id,
		      u32 source, u32 cut, u32 lost)
{
	u32 added = 0;

	for (u32 from = 0; from < LENGTH; from += cut) {
		u32 to = min_t(u32, from + cut, LENGTH);
		struct crafted piece = craft_fragment(whole, id, from, to);
		struct pd_record rec =
			craft_record(cut == LENGTH ? whole : &piece, &t->rules);

		if (lost >= from && lost < to)
			continue;
		trial_add(t, &rec, source,
			  50 * MS * (id % DATAGRAMS) + 20000ULL * source +
				  from);
		added++;
	}
	return added;
}

/* How many pieces of size @cut have a byte in the piece of size @other at @at. */
static u32 overlapping(u32 cut, u32 other, u32 at)
{
	u32 from = at / other * other;
	u32 to = min_t(u32, from + other, LENGTH);

	return (to - 1) / cut - from / cut + 1;
}

static struct crafted datagram(bool v6, u32 number)
{
	return craft_frame(&(struct recipe){ .v6 = v6,
					     .proto = IPPROTO_UDP,
					     .id = number,
					     .port = 53,
					     .seq = number * LENGTH,
					     .payload = LENGTH - 8 });
}

TEST(a_lost_fragment_is_missed_in_one_direction_only)
{
	for (u64 seed = 0; seed < 64; seed++) {
		u32 cut_a = cuts[seed % 4], cut_b = cuts[seed / 4 % 4];
		u32 missing = 0, arrived = 0;
		bool v6 = seed & 16;
		struct trial t;

		trial_init(&t, 2, seed);
		trial_start(&t);
		for (u32 i = 0; i < DATAGRAMS; i++) {
			struct crafted whole = datagram(v6, i);
			u32 lost = trial_below(&t, 4 * LENGTH);

			/* IPv6 gets a new ID when it is cut again. */
			add_pieces(&t, &whole, i, 0, cut_a, U32_MAX);
			arrived += add_pieces(&t, &whole,
					      i + (cut_a != cut_b) * DATAGRAMS,
					      1, cut_b, lost);
			if (lost < LENGTH)
				missing += overlapping(cut_a, cut_b, lost);
		}
		trial_run(&t, seed & 32 ? 100 * MS : 0);
		EXPECT_EQ(missing, trial_pair(&t, 0, 1)->missing)
		TH_LOG("seed %llu", seed);
		EXPECT_EQ(arrived, trial_count(&t, 1, PD_CNT_MATCHED))
		TH_LOG("seed %llu", seed);
		trial_uninit(&t);
	}
}

TEST(what_was_lost_before_both_sources_is_not_missing)
{
	struct trial t;

	trial_init(&t, 2, 1);
	trial_start(&t);
	for (u32 i = 0; i < DATAGRAMS; i++) {
		struct crafted whole = datagram(i & 1, i);
		u32 lost = trial_below(&t, LENGTH);

		add_pieces(&t, &whole, i, 0, 976, lost);
		add_pieces(&t, &whole, i, 1, 976, lost);
	}
	trial_run(&t, 100 * MS);
	EXPECT_EQ(t.count, trial_sum(&t, PD_CNT_MATCHED));
	trial_uninit(&t);
}

TEST(sampling_takes_a_datagram_and_its_fragments_alike)
{
	struct trial t;

	trial_init(&t, 2, 1);
	t.config.sample = 3;
	trial_start(&t);
	for (u32 i = 0; i < DATAGRAMS; i++) {
		struct crafted whole = datagram(i & 1, i);

		add_pieces(&t, &whole, i, 0, LENGTH, U32_MAX);
		add_pieces(&t, &whole, i, 1, 1480, U32_MAX);
	}
	trial_run(&t, 100 * MS);
	EXPECT_EQ(0, trial_sum(&t, PD_CNT_UNMATCHED));
	EXPECT_LT(0, trial_count(&t, 0, PD_CNT_SKIPPED));
	EXPECT_EQ(3 * trial_count(&t, 0, PD_CNT_MATCHED),
		  trial_count(&t, 1, PD_CNT_MATCHED));
	trial_uninit(&t);
}

TEST(too_many_fragments_invent_no_loss)
{
	struct trial t;

	trial_init(&t, 2, 1);
	t.config.table = 1024;
	t.config.max_delay = 60 * NSEC_PER_SEC;
	trial_start(&t);
	for (u32 i = 0; i < 4 * DATAGRAMS; i++) {
		struct crafted whole = datagram(i & 1, i);

		add_pieces(&t, &whole, i, 0, cuts[i / 2 % 4], U32_MAX);
		add_pieces(&t, &whole, i, 1, 552, U32_MAX);
	}
	trial_run(&t, 20 * NSEC_PER_SEC);
	EXPECT_EQ(0, trial_sum(&t, PD_CNT_UNMATCHED));
	EXPECT_LT(0, trial_sum(&t, PD_CNT_EVICTED));
	trial_uninit(&t);
}

TEST_HARNESS_MAIN
