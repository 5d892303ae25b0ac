// SPDX-License-Identifier: GPL-2.0
/* Comparing hosts, against the oracle of a simulated network. */
#include "kselftest_harness.h"

#include "network.h"
#include "report/finish.h"
#include "report/summary.h"

#define PATIENCE 300
#define PERCENT 10000

/* A bad path, far away, whose other end has a clock of its own. */
#define FAR                                                                  \
	.rate = 5000, .duration = 6000 * MS, .flows = 40, .delay = 100 * MS, \
	.jitter = 2 * MS, .round_trip = 200 * MS, .offset = 86400000 * MS,   \
	.drift = 400, .stragglers = PERCENT

struct result {
	struct truth truth;
	struct summary summary;
	u64 lost[2], unverified;
	u64 exchanged;
	struct report *report;
};

static struct result run(const struct network *net)
{
	u32 last = (net->hosts ?: 2) - 1;
	struct result r = {};

	r.report = network_run(net, &r.truth);
	if (!r.report)
		abort();
	report_finish(r.report);
	r.summary = summary_make(r.report);
	r.lost[0] = pd_tally_pair(r.report->tally, 0, last)->lost;
	r.lost[1] = pd_tally_pair(r.report->tally, last, 0)->lost;
	r.unverified = r.summary.sum[PD_CNT_UNVERIFIED];
	r.exchanged = r.report->source[last].exchanged;
	return r;
}

#define EXPECT_EXACT(r)                                                   \
	do {                                                              \
		EXPECT_EQ((r).truth.lost[0], (r).lost[0]);                \
		EXPECT_EQ((r).truth.lost[1], (r).lost[1]);                \
		EXPECT_EQ((r).lost[0] + (r).lost[1], (r).summary.lost);   \
		EXPECT_EQ((r).truth.packets - (r).summary.lost,           \
			  (r).summary.matched);                           \
		EXPECT_EQ((r).truth.duplicates + (r).truth.third_parties, \
			  (r).summary.elsewhere);                         \
		EXPECT_FALSE((r).summary.doubtful);                       \
		EXPECT_EQ(0, (r).summary.sum[PD_CNT_PENDING]);            \
	} while (0)

FIXTURE(hosts)
{
	bool unused;
};

FIXTURE_SETUP(hosts)
{
}

FIXTURE_TEARDOWN(hosts)
{
}

TEST_F_TIMEOUT(hosts, loss_reordering_and_duplicates, PATIENCE)
{
	for (u32 seed = 0; seed < 3; seed++) {
		struct result r = run(&(struct network){
			seed, FAR, .loss = PERCENT / 10 << 4 * seed,
			.duplicates = PERCENT });

		ASSERT_GT(r.truth.lost[0], 0);
		EXPECT_EXACT(r);
		EXPECT_LE(r.truth.latency, 5000 * MS);
		report_destroy(r.report);
	}
}

TEST_F_TIMEOUT(hosts, nat_and_third_parties, PATIENCE)
{
	for (u32 i = 0; i < 5; i++) {
		struct result r = run(&(struct network){
			i, FAR, .loss = PERCENT, .blocked = true,
			.nats = (i + 1) / 2, .no_ids = i && !(i % 2),
			.third_parties = 30 * PERCENT });

		EXPECT_EXACT(r);
		EXPECT_EQ(i ? PD_RECOGNISED_NAT : 0,
			  r.report->status->recognised);
		report_destroy(r.report);
	}
}

TEST_F_TIMEOUT(hosts, a_neighbour_behind_the_same_nat, PATIENCE)
{
	struct result r = run(&(struct network){
		FAR, .loss = PERCENT, .nats = 1, .third_parties = 30 * PERCENT,
		.neighbour = true });

	EXPECT_EXACT(r);
	report_destroy(r.report);
}

TEST_F_TIMEOUT(hosts, a_healthy_path_costs_little_and_loses_nothing, PATIENCE)
{
	struct result r = run(&(struct network){ .rate = 50000,
						 .duration = 2000 * MS,
						 .flows = 10,
						 .early = true,
						 .delay = 20 * MS,
						 .jitter = MS,
						 .round_trip = 40 * MS,
						 .offset = -500000 * MS,
						 .same_bytes = true });
	const struct pd_pair *pair = pd_tally_pair(r.report->tally, 0, 1);

	EXPECT_GT(r.summary.matched, 100000);
	EXPECT_EQ(OUTCOME_SAME, r.summary.outcome);
	EXPECT_LT(r.exchanged, r.summary.matched / 2);
	EXPECT_GE(pd_pair_quantile(pair, 50), 19 * MS);
	EXPECT_LE(pd_pair_quantile(pair, 99), 22 * MS);
	EXPECT_GT(r.report->tally->rewrites[PD_REWRITE_TTL].count, 0);
	report_destroy(r.report);
}

/* As many may be in flight at one cut as at the next, and must still pair. */
TEST_F_TIMEOUT(hosts, identical_packets, PATIENCE)
{
	for (u32 i = 0; i < 48; i++) {
		struct result r = run(&(struct network){
			i, .rate = 5 << i % 8, .duration = 20000 * MS,
			.flows = 1 + i % 3, .delay = 30 * MS << i % 4,
			.jitter = 5 * MS, .no_ids = true, .same_bytes = true,
			.no_tcp = true, .loss = i / 8 % 2 * PERCENT,
			.nats = i / 8 == 3 });

		EXPECT_EXACT(r);
		report_destroy(r.report);
	}
}

TEST_F_TIMEOUT(hosts, eight_hosts_tell_the_hop, PATIENCE)
{
	struct result r = run(&(struct network){ .hosts = 8,
						 .rate = 2000,
						 .duration = 3000 * MS,
						 .flows = 4,
						 .delay = 14 * MS,
						 .jitter = MS,
						 .loss = 2 * PERCENT });
	u64 hops = 0;

	EXPECT_EXACT(r);
	for (u32 i = 1; i < 8; i++) {
		EXPECT_GT(summary_hop(r.report, i - 1, i), 0);
		hops += summary_hop(r.report, i - 1, i);
	}
	EXPECT_EQ(r.truth.lost[0], hops);
	report_destroy(r.report);
}

/* A sampled packet that is lost on the way has only some of its copies. */
TEST_F_TIMEOUT(hosts, delays_reach_as_far_as_the_packets, PATIENCE)
{
	struct result r = run(&(struct network){ .hosts = 3,
						 .rate = 50,
						 .duration = 1000 * MS,
						 .flows = 1,
						 .blocked = true,
						 .one_way = true,
						 .delay = 10 * MS });
	const struct pd_tally *tally = r.report->tally;

	EXPECT_EQ(r.truth.lost[1], r.lost[1]);
	EXPECT_GT(pd_tally_pair(tally, 2, 1)->count, 0);
	EXPECT_EQ(0, pd_tally_pair(tally, 1, 0)->count);
	report_destroy(r.report);
}

static const struct network mishaps[] = {
	{ .step_at = 7300 * MS, .step = 3600000 * MS },
	{ .step_at = 7300 * MS, .step = -2500 * MS },
	{ .blind_at = 7300 * MS },
	{ .cut_at = 7300 * MS },
	{ .stall_at = 7300 * MS },
};

/* With no loss none is found. With some, what came well before is still told. */
TEST_F_TIMEOUT(hosts, what_is_doubtful_is_blindness, PATIENCE)
{
	for (u32 i = 0; i < 2 * ARRAY_SIZE(mishaps); i++) {
		const struct network *mishap = &mishaps[i / 2];
		struct network net = { i, FAR, .loss = i % 2 * PERCENT };
		struct result r;

		net.rate = 1000;
		net.duration = 16000 * MS;
		net.step_at = mishap->step_at;
		net.step = mishap->step;
		net.blind_at = mishap->blind_at;
		net.cut_at = mishap->cut_at;
		net.stall_at = mishap->stall_at;
		r = run(&net);
		EXPECT_LE(r.lost[0], r.truth.lost[0]);
		EXPECT_LE(r.lost[1], r.truth.lost[1]);
		EXPECT_EQ(i % 2 ? OUTCOME_DIFFERENT : OUTCOME_INCONCLUSIVE,
			  r.summary.outcome)
		TH_LOG("case %u", i);
		EXPECT_EQ(i % 2, r.summary.lost > 0);
		EXPECT_NE(NULL, r.report->source[1].blind);
		if (!net.cut_at)
			EXPECT_GE(r.summary.lost + r.unverified,
				  r.truth.lost[0] + r.truth.lost[1]);
		report_destroy(r.report);
	}
}

TEST_F_TIMEOUT(hosts, too_much_loss_is_sampled, PATIENCE)
{
	struct result r = run(&(struct network){ .rate = 20000,
						 .duration = 4000 * MS,
						 .flows = 10,
						 .delay = MS,
						 .loss = 40 * PERCENT,
						 .table = 8192 });

	EXPECT_TRUE(r.summary.shed);
	EXPECT_EQ(0, r.unverified);
	EXPECT_LT(r.summary.lost, r.truth.lost[0]);
	EXPECT_TRUE(r.summary.rate > 0.38 && r.summary.rate < 0.42);
	report_destroy(r.report);
}

TEST_HARNESS_MAIN
