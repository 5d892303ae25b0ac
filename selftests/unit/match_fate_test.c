// SPDX-License-Identifier: GPL-2.0
/* Lost, elsewhere or only late, against a model that knows each packet's fate. */
#include <linux/in.h>

#include "craft.h"
#include "kselftest_harness.h"
#include "trial.h"

#define SEEDS 30
#define PACKETS 600
#define HOP 20000
#define A_DROP (PD_CAUSE_KERNEL + 8)

static void automatic(struct trial *t, u64 seed, bool machine)
{
	trial_init(t, 2, seed);
	pd_config_automatic(&t->config);
	t->params.grow = true;
	t->params.machine = machine;
	t->params.same_host[0] = t->params.same_host[1] = 3;
	trial_start(t);
}

static struct pd_record *add(struct trial *t, struct recipe what, u32 source,
			     u64 time)
{
	struct crafted frame = craft_frame(&what);
	struct pd_record rec = craft_record(&frame, &t->rules);
	struct pd_record *added = trial_add(t, &rec, source, time);

	added->transit = (struct pd_transit){};
	return added;
}

static void add_fate(struct trial *t, struct recipe what, u64 time, u32 cause,
		     u8 excuses)
{
	struct pd_record *rec = add(t, what, 0, time);

	pd_record_make_fate(rec, 0, (struct pd_cause){ .reason = cause });
	rec->ahead = 0;
	rec->packets = 0;
	rec->excuses = excuses;
}

static struct recipe packet(u32 i)
{
	return (struct recipe){ .v6 = i & 1,
				.proto = i & 2 ? IPPROTO_TCP : IPPROTO_UDP,
				.host = 1,
				.id = 1 + i,
				.port = 5000 + i % 7,
				.seq = 1 + 100 * i,
				.payload = 40 + i };
}

enum ending {
	SENT,
	TRANSLATED,
	LATE,
	DETOURED,
	DROPPED,
	VANISHED,
	FATES
};

static void play(struct trial *t, enum ending fate, u32 i)
{
	struct recipe recipe = packet(i);
	u64 time = 10 * MS * i;

	recipe.port += 100 * fate;
	add(t, recipe, 0, time);
	if (fate == TRANSLATED)
		recipe.host = 2;
	if (fate <= LATE)
		add(t, recipe, 1, time + (fate == LATE ? 3000 * MS : HOP));
	else if (fate == DETOURED)
		add_fate(t, recipe, time + HOP, PD_CAUSE_UNKNOWN, BIT(1));
	else if (fate == DROPPED)
		add_fate(t, recipe, time + HOP, A_DROP, 0);
}

/* As it does while a monitor stops. One batch is not enough to show it. */
static void let_time_pass(struct trial *t)
{
	for (u32 i = 0; i < 4 * PD_BATCH; i++)
		trial_packet(t, i / 2, i % 2, 30000 * MS + 10 * MS * i);
}

TEST(missing_is_lost_plus_elsewhere)
{
	for (u64 seed = 0; seed < SEEDS; seed++) {
		u32 count[FATES] = {}, fates = seed % 3 ? FATES : DROPPED;
		struct trial t;

		automatic(&t, seed, false);
		for (u32 i = 0; i < PACKETS; i++) {
			enum ending fate = trial_below(&t, fates);

			count[fate]++;
			play(&t, fate, i);
		}
		let_time_pass(&t);
		trial_run(&t, seed & 1 ? 30 * MS : 0);
		EXPECT_EQ(count[DROPPED] + count[VANISHED],
			  trial_sum(&t, PD_CNT_LOST))
		TH_LOG("seed %llu", seed);
		EXPECT_EQ(count[DETOURED], trial_sum(&t, PD_CNT_ELSEWHERE));
		EXPECT_EQ(2 * PD_BATCH + count[SENT] + count[TRANSLATED] +
				  count[LATE],
			  trial_count(&t, 1, PD_CNT_MATCHED));
		EXPECT_EQ(PD_RECOGNISED_NAT, pd_set_recognised(t.set));
		trial_uninit(&t);
	}
}

/* IPv6 has no ID, so the two differ in nothing but where they go. */
TEST(the_same_bytes_to_two_destinations_are_two_packets)
{
	for (u64 seed = 0; seed < SEEDS; seed++) {
		struct trial t;

		automatic(&t, seed, seed & 1);
		for (u32 i = 0; i < 100; i++) {
			struct recipe kept = packet(4 * i + 1), gone = kept;
			u64 time = 10 * MS * i;

			gone.port = 9;
			add(&t, gone, 0, time + trial_below(&t, HOP));
			add(&t, kept, 0, time + trial_below(&t, HOP));
			add(&t, kept, 1, time + 2 * HOP);
		}
		let_time_pass(&t);
		trial_run(&t, seed & 2 ? 30 * MS : 0);
		EXPECT_EQ(100, trial_sum(&t, PD_CNT_LOST));
		for (u32 i = 0; trial_loss(&t, i); i++)
			EXPECT_EQ(9,
				  be16_to_cpu(trial_loss(&t, i)->flow.dport));
		EXPECT_EQ(0, pd_set_recognised(t.set));
		trial_uninit(&t);
	}
}

/* As under IPVS, where nothing but their order tells which became which. */
TEST(the_same_bytes_in_many_translated_flows_all_match)
{
	for (u64 seed = 0; seed < SEEDS; seed++) {
		struct trial t;

		automatic(&t, seed, true);
		for (u32 i = 0; i < 10; i++) {
			struct recipe recipe = packet(1);

			recipe.port = 1 + i;
			add(&t, recipe, PD_ENTERS, MS * i);
			recipe.host = 2;
			add(&t, recipe, PD_LEAVES, MS * i + HOP);
		}
		let_time_pass(&t);
		trial_run(&t, 30 * MS);
		EXPECT_EQ(0, trial_sum(&t, PD_CNT_UNMATCHED));
		EXPECT_EQ(0, trial_sum(&t, PD_CNT_IGNORED));
		trial_uninit(&t);
	}
}

/* A bridge floods a packet, and then loses one that differs only in its port. */
TEST(a_surplus_copy_hides_no_later_loss)
{
	for (u64 seed = 0; seed < 4; seed++) {
		struct trial t;

		automatic(&t, seed, true);
		for (u32 i = 0; i < 100; i++) {
			struct recipe flooded = packet(4 * i + i % 2);
			struct recipe gone = flooded;
			u64 time = 10 * MS * i;

			gone.port = 9;
			add(&t, flooded, PD_ENTERS, time);
			add(&t, flooded, PD_LEAVES, time + HOP);
			add(&t, flooded, PD_LEAVES, time + 2 * HOP);
			add(&t, gone, PD_ENTERS, time + 5 * MS);
			if (seed & 1)
				add_fate(&t, gone, time + 6 * MS, A_DROP, 0);
		}
		let_time_pass(&t);
		trial_run(&t, seed & 2 ? 30 * MS : 0);
		EXPECT_EQ(100, trial_sum(&t, PD_CNT_LOST))
		TH_LOG("seed %llu", seed);
		EXPECT_EQ(0, pd_set_recognised(t.set));
		trial_uninit(&t);
	}
}

TEST(a_tunnel_on_any_port_holds_its_inner_packet)
{
	static const char *const headers[] = {
		"0fa0 1e61 0000 0000 08000000 00000100",
		"0fa0 1e61 0000 0000 00006558 00000100",
	};
	struct recipe recipe = packet(2);
	struct crafted inner = craft_frame(&recipe);
	struct trial t;

	automatic(&t, 0, false);
	for (u32 i = 0; i < 2 * ARRAY_SIZE(headers); i++) {
		struct crafted outer = craft_tunnel(
			IPPROTO_UDP, 7, headers[i / 2], inner.bytes, inner.len);
		struct pd_rules rules = t.rules;

		rules.covers.loosely = i & 1;
		EXPECT_EQ(i & 1, craft_record(&outer, &rules).fp ==
					 craft_record(&inner, &rules).fp);
	}
	trial_uninit(&t);
}

TEST(an_explicit_limit_makes_a_late_packet_missing)
{
	struct trial t;

	trial_init(&t, 2, 0);
	t.config.match = PD_MATCH_AUTO;
	trial_start(&t);
	play(&t, LATE, 0);
	trial_run(&t, 0);
	EXPECT_EQ(1, trial_count(&t, 0, PD_CNT_LOST));
	trial_uninit(&t);
}

TEST_HARNESS_MAIN
