// SPDX-License-Identifier: GPL-2.0
/*
 * A flood that a firewall drops takes two short cuts: amended records, and
 * repeated verdicts. Neither may change a figure.
 */
#include <stdio.h>

#include "core/account/history.h"
#include "core/match/sampler.h"
#include "kselftest_harness.h"
#include "trial.h"

#define SEEDS 12
#define PACKETS 6000
#define GAP (MS / 2)
#define HOP 20000
#define FLOWS 5
#define DELAY (200 * MS)

/* B is not observed for this moment. */
#define BLIND_AT (TRIAL_START + 1700 * MS)

static const struct pd_cause rules[] = {
	{ 0x1000, 1, PD_KIND_RULE, PD_CAUSE_KERNEL + 8 },
	{ 0x1000, 2, PD_KIND_RULE, PD_CAUSE_KERNEL + 8 },
	{ 0x2000, 3, PD_KIND_POLICY, PD_CAUSE_KERNEL + 8 },
};

struct flood {
	struct trial t;
	bool shortcuts;
	u32 questions; /* about coverage */
	u64 dropped[ARRAY_SIZE(rules)];
};

static bool covers(void *ctx, u32 source, u64 from, u64 to)
{
	((struct flood *)ctx)->questions++;
	return !source || to < BLIND_AT || from > BLIND_AT;
}

/* The high bits of an index only tell records apart. */
static void name(void *ctx, u32 source, u32 ifindex, char to[PD_IFNAME_SIZE])
{
	snprintf(to, PD_IFNAME_SIZE, "eth%u", ifindex % 16);
}

static struct pd_record *add(struct flood *f, u32 identity, u32 source,
			     u64 time, u32 in)
{
	struct pd_record *rec = trial_packet(&f->t, identity, source, time);

	rec->len = 60 + identity % 100;
	rec->flow.family = PD_FAMILY_IPV4;
	rec->flow.src[3] = identity % FLOWS;
	rec->flow_hash = pd_flow_hash(&rec->flow, &f->t.rules.key);
	rec->transit = (struct pd_transit){ in };
	/* No verdict is repeated for a packet that came in by another way. */
	if (!f->shortcuts)
		rec->transit.in += 16 * f->t.count;
	return rec;
}

static void add_dropped(struct flood *f, u32 identity, u64 time, u32 rule,
			u32 in, u32 out)
{
	struct pd_record *rec = add(f, identity, 0, time, in);

	f->dropped[rule]++;
	if (f->shortcuts) {
		pd_record_amend(rec, &rules[rule], out);
		return;
	}
	rec = add(f, identity, 0, time, in);
	pd_record_make_fate(rec, 0, rules[rule]);
	rec->packets = 0;
	rec->transit.out = out;
}

static void start(struct flood *f, u64 seed, bool shortcuts)
{
	*f = (struct flood){ .shortcuts = shortcuts };
	trial_init(&f->t, 2, seed);
	f->t.config.max_delay = DELAY;
	f->t.params.name = name;
	f->t.params.ctx = f;
}

/* Now and then the rule or a way changes, or a packet has another fate. */
static void play(struct flood *f, bool troubled)
{
	u32 rule = 0, in = 1, out = 2;

	for (u32 i = 0; i < PACKETS; i++) {
		u32 chance = trial_below(&f->t, 400);
		u64 time = (u64)GAP * i;

		rule = (rule + (chance < 4)) % ARRAY_SIZE(rules);
		in ^= 2 * (chance == 4);
		out ^= 6 * (chance == 5);
		if (chance >= 6 && chance < 16) {
			add(f, i, 0, time, in);
			if (chance < 14)
				add(f, i, 1, time + HOP, in);
			continue;
		}
		add_dropped(f, i, time, rule, in, out);
		if (chance != 16 && (chance != 17 || !troubled))
			continue;
		/* B has it after all, or would have but for a full ring. */
		add(f, i, 1, time + HOP, in);
		f->dropped[rule]--;
		if (chance == 17)
			pd_set_lose(f->t.set, &f->t.records[--f->t.count]);
	}
}

static void drain(struct trial *t, u32 first, u32 count)
{
	struct pd_record *batch[PD_BATCH];

	for (u32 i = 0; i < count; i++)
		batch[i] = &t->records[first + i];
	pd_matcher_add(t->matcher, batch, count);
}

static void finish(struct trial *t)
{
	while (pd_matcher_expire(t->matcher, PD_TIME_END))
		;
	pd_matcher_flush(t->matcher);
}

/* Nothing expires meanwhile, however many records there are for the packets. */
static void run(struct trial *t)
{
	for (u32 at = 0; at < t->count; at += PD_BATCH)
		drain(t, at, min_t(u32, t->count - at, PD_BATCH));
	finish(t);
}

static u64 blamed(const struct flood *f, u32 rule)
{
	const struct pd_cause_table *causes =
		&pd_set_loss_log(f->t.set)->causes;

	for (u32 i = 0; i < causes->len; i++) {
		if (causes->entry[i].cause.site == rules[rule].site)
			return causes->entry[i].count;
	}
	return 0;
}

/* Logs and tallies start as zeros, so their padding is equal too. */
static bool same_bytes(const void *a, const void *b, size_t size)
{
	return !memcmp(a, b, size);
}

static u32 losses_that_differ(const struct trial *a, const struct trial *b)
{
	u32 differ = pd_set_loss_log(a->set)->next !=
		     pd_set_loss_log(b->set)->next;

	for (u32 i = 0; trial_loss(a, i) && trial_loss(b, i); i++) {
		struct pd_loss one = *trial_loss(a, i);

		/* Of a loss with no drop, this is the way that it came in. */
		if (one.cause == PD_CAUSE_UNKNOWN)
			one.cookie = trial_loss(b, i)->cookie;
		differ += !same_bytes(&one, trial_loss(b, i), sizeof(one));
	}
	return differ;
}

/* Returns how many periods they have alike, or 0 if any differs. */
static u32 periods_alike(const struct trial *a, const struct trial *b)
{
	struct pd_history *histories[] = { pd_set_history(a->set),
					   pd_set_history(b->set) };
	size_t size = pd_history_item_size(histories[0]);
	struct pd_history_reader readers[2] = {};
	u32 alike = 0, differ = 0;

	for (u32 i = 0; i < 2; i++) {
		readers[i].query = (struct pd_history_query){
			.now = TRIAL_START + (u64)GAP * PACKETS,
			.to = 2 * TRIAL_START,
			.parts = BIT(PD_PARTS) - 1,
			.tiers = BIT(PD_TIERS) - 1,
			.streams = BIT(PD_STREAM_LOST),
			.groupings = BIT(PD_GROUPINGS) - 1,
		};
		readers[i].item.data = pd_alloc(size);
		pd_stream_flush(&histories[i]->losses.lost);
	}
	while (pd_history_seek(histories[0], &readers[0]) &&
	       pd_history_seek(histories[1], &readers[1])) {
		alike += pd_history_read(histories[0], &readers[0]);
		pd_history_read(histories[1], &readers[1]);
		differ += readers[0].size != readers[1].size ||
			  memcmp(readers[0].item.data, readers[1].item.data,
				 readers[0].size);
	}
	pd_free(readers[0].item.data);
	pd_free(readers[1].item.data);
	return differ ? 0 : alike;
}

TEST(each_rule_is_blamed_for_what_it_dropped)
{
	for (u64 seed = 0; seed < SEEDS; seed++) {
		struct flood f;

		start(&f, seed, true);
		trial_start(&f.t);
		play(&f, false);
		trial_run(&f.t, seed & 1 ? 30 * MS : 0);
		for (u32 rule = 0; rule < ARRAY_SIZE(rules); rule++)
			EXPECT_EQ(f.dropped[rule], blamed(&f, rule));
		EXPECT_EQ(0, trial_count(&f.t, 1, PD_CNT_UNMATCHED));
		trial_uninit(&f.t);
	}
}

TEST(the_short_cuts_change_no_figure_beside_gaps_traces_and_shedding)
{
	for (u64 seed = 0; seed < SEEDS; seed++) {
		const struct pd_loss_log *logs[2];
		struct flood f[2];

		for (u32 i = 0; i < 2; i++) {
			struct pd_sampler *sampler;

			start(&f[i], seed, i);
			f[i].t.params.covers = covers;
			f[i].t.params.machine = seed & 1;
			trial_start(&f[i].t);
			sampler = pd_set_sampler(f[i].t.set);
			pd_sampler_set_level(sampler, PD_CLASS_ALL, 1, 0);
			pd_sampler_set_level(sampler, PD_CLASS_ALL, 0,
					     TRIAL_START + 303 * MS);
			play(&f[i], true);
			run(&f[i].t);
			logs[i] = pd_set_loss_log(f[i].t.set);
		}
		EXPECT_LT(4 * f[1].questions, f[0].questions);
		EXPECT_LT(0, trial_count(&f[0].t, 0, PD_CNT_SKIPPED));
		EXPECT_LT(0, trial_count(&f[0].t, 0, PD_CNT_UNCOVERED));
		EXPECT_TRUE(same_bytes(f[0].t.tally, f[1].t.tally,
				       pd_tally_size(2)));
		EXPECT_EQ(0, losses_that_differ(&f[0].t, &f[1].t));
		EXPECT_TRUE(same_bytes(logs[0], logs[1], sizeof(*logs[0])));
		EXPECT_LT(10, periods_alike(&f[0].t, &f[1].t));
		trial_uninit(&f[0].t);
		trial_uninit(&f[1].t);
	}
}

/* As a worker drains them: some of A's, then as many of B's, then the events. */
static void drain_in_turns(struct trial *t, u32 turn)
{
	struct pd_record *batch[PD_BATCH];

	for (u32 at = 0; at < t->count; at += turn) {
		for (u32 ring = 0; ring < 3; ring++) {
			u32 n = 0;

			for (u32 i = at; i < min(at + turn, t->count); i++) {
				struct pd_record *rec = &t->records[i];

				if (ring == (rec->packets ? rec->source : 2))
					batch[n++] = rec;
			}
			pd_matcher_add(t->matcher, batch, n);
		}
	}
	finish(t);
}

TEST(identical_packets_are_blamed_on_the_rules_that_dropped_them)
{
	for (u64 seed = 0; seed < SEEDS; seed++) {
		struct flood f;

		start(&f, seed, seed & 1);
		trial_start(&f.t);
		for (u64 i = 0; i < PACKETS / 2; i++) {
			u32 rule = trial_below(&f.t, ARRAY_SIZE(rules) + 1);

			if (rule < ARRAY_SIZE(rules)) {
				add_dropped(&f, 1, 2 * i * HOP, rule, 1, 2);
				continue;
			}
			add(&f, 1, 0, 2 * i * HOP, 1);
			add(&f, 1, 1, (2 * i + 1) * HOP, 1);
		}
		drain_in_turns(&f.t, 1 + trial_below(&f.t, PD_BATCH));
		for (u32 rule = 0; rule < ARRAY_SIZE(rules); rule++)
			EXPECT_EQ(f.dropped[rule], blamed(&f, rule))
		TH_LOG("seed %llu", seed);
		trial_uninit(&f.t);
	}
}

static void add_delivery(struct flood *f, u64 time)
{
	struct pd_record *rec = add(f, 1, 0, time, 1);

	pd_record_make_fate(rec, PD_REC_LOCAL, (struct pd_cause){});
	rec->packets = 0;
}

TEST(a_drop_does_not_make_a_loss_of_a_later_twin_that_was_delivered)
{
	for (u64 seed = 0; seed < SEEDS; seed++) {
		struct flood f;

		start(&f, seed, seed & 1);
		f.t.params.same_host[0] = f.t.params.same_host[1] = 3;
		trial_start(&f.t);
		for (u64 time = 0; time < 100 * MS; time += 2ULL * HOP) {
			if (!trial_below(&f.t, 100)) {
				add_dropped(&f, 1, time, 0, 1, 0);
				continue;
			}
			add(&f, 1, 0, time, 1);
			add_delivery(&f, time);
		}
		drain_in_turns(&f.t, 2 + 2 * trial_below(&f.t, 32));
		EXPECT_EQ(f.dropped[0], trial_sum(&f.t, PD_CNT_UNMATCHED))
		TH_LOG("seed %llu", seed);
		trial_uninit(&f.t);
	}
}

TEST(nor_of_one_whose_delivery_overtakes_it_long_after)
{
	struct flood f;

	start(&f, 0, false);
	f.t.params.same_host[0] = f.t.params.same_host[1] = 3;
	trial_start(&f.t);
	add_dropped(&f, 1, 0, 0, 1, 0);
	add_delivery(&f, 9 * DELAY);
	add(&f, 1, 0, 9 * DELAY, 1);
	drain(&f.t, 0, 2);
	pd_matcher_expire(f.t.matcher, TRIAL_START + 2 * DELAY);
	drain(&f.t, 2, 2);
	finish(&f.t);
	EXPECT_EQ(1, trial_count(&f.t, 0, PD_CNT_UNMATCHED));
	EXPECT_EQ(1, trial_count(&f.t, 0, PD_CNT_LOCAL));
	trial_uninit(&f.t);
}

TEST(a_packet_that_is_dropped_after_both_sources_still_shows_its_rewrites)
{
	struct flood f;

	start(&f, 0, true);
	trial_start(&f.t);
	add_dropped(&f, 1, HOP, 0, 1, 0);
	add(&f, 1, 1, 0, 1)->mac[0] = 2;
	f.t.records[0].flags = f.t.records[1].flags = PD_REC_MAC;
	run(&f.t);
	EXPECT_EQ(1, f.t.tally->rewrites[PD_REWRITE_MAC].count);
	trial_uninit(&f.t);
}

/* Rings are drained apart, so B's copy of the second may meet the first. */
TEST(a_drop_that_matched_for_its_twin_gives_the_twin_its_cause)
{
	for (u32 i = 0; i < 4; i++) {
		struct flood f;
		u32 a, b;

		start(&f, 0, i & 1);
		trial_start(&f.t);
		add_dropped(&f, 1, 0, 0, 1, 2);
		a = f.t.count;
		b = add(&f, 1, 1, 2 * HOP, 1) - f.t.records;
		add(&f, 1, 0, HOP, 1);
		if (i & 2)
			drain(&f.t, b, 1);
		drain(&f.t, 0, a);
		if (!(i & 2))
			drain(&f.t, b, 1);
		drain(&f.t, b + 1, 1);
		finish(&f.t);
		EXPECT_EQ(1, trial_sum(&f.t, PD_CNT_UNMATCHED));
		EXPECT_EQ(1, blamed(&f, 0));
		EXPECT_STREQ("eth2",
			     pd_set_loss_log(f.t.set)->flows->interfaces.out);
		trial_uninit(&f.t);
	}
}

TEST_HARNESS_MAIN
