// SPDX-License-Identifier: GPL-2.0
/* Comparing two hosts whose every packet is written out. */
#include "kselftest_harness.h"

#include "network.h"
#include "report/finish.h"
#include "report/summary.h"
#include "util/sort.h"

#define PATIENCE 300
#define START NETWORK_START
#define A NETWORK_ADDRESS(0)
#define B NETWORK_ADDRESS(1)
#define OTHER 0xc6336401

static struct script scripts[2];

static void note(u32 host, u64 time, bool out, struct sighting packet)
{
	packet.time = time;
	packet.out = out;
	packet.hops += !out;
	*APPEND(scripts[host].at, scripts[host].count) = packet;
}

static struct sighting request(bool tcp, u32 src, u16 sport, u32 dst, u32 n)
{
	return (struct sighting){ .tcp = tcp,
				  .src = src,
				  .sport = sport,
				  .dst = dst,
				  .dport = 443,
				  .id = n,
				  .mark = 2 * n + 1 };
}

static struct sighting reply(struct sighting packet)
{
	swap(packet.src, packet.dst);
	swap(packet.sport, packet.dport);
	packet.mark++;
	return packet;
}

static int time_order(const void *a, const void *b)
{
	return COMPARE(((const struct sighting *)a)->time,
		       ((const struct sighting *)b)->time);
}

/* The summary's report is gone. */
static struct summary play(struct network net)
{
	struct summary summary;
	struct report *report;
	struct truth truth;

	net.scripts = scripts;
	net.duration = net.duration ?: 10000 * MS;
	net.round_trip = 20 * MS;
	for (u32 host = 0; host < 2; host++)
		SORT(scripts[host].at, scripts[host].count, time_order);
	report = network_run(&net, &truth);
	if (!report)
		abort();
	report_finish(report);
	summary = summary_make(report);
	report_destroy(report);
	return summary;
}

FIXTURE(script)
{
	bool unused;
};

FIXTURE_SETUP(script)
{
}

FIXTURE_TEARDOWN(script)
{
	free(scripts[0].at);
	free(scripts[1].at);
}

TEST_F_TIMEOUT(script, a_slow_login_sheds_nothing, PATIENCE)
{
	struct summary summary;
	u64 lost = 0;

	for (u32 i = 0; i < 9000; i++) {
		struct sighting packet = request(false, A, 1000, B, i);
		bool is_lost = i * MS >= START && i % 100 == 7;

		note(0, i * MS, true, packet);
		if (!is_lost)
			note(1, i * MS + 10 * MS, false, packet);
		lost += is_lost;
	}
	summary = play((struct network){ .login = 4000 * MS, .table = 1024 });
	EXPECT_EQ(lost, summary.lost);
	EXPECT_FALSE(summary.doubtful);
}

TEST_F_TIMEOUT(script, identical_packets_from_before_the_login, PATIENCE)
{
	for (u64 time = 0; time < START + 5000 * MS; time += 10 * MS) {
		note(0, time, true, request(false, A, 1000, B, 0));
		note(1, time + 10 * MS, false, request(false, A, 1000, B, 0));
	}
	EXPECT_EQ(0, play((struct network){ .login = 200 * MS }).lost);
}

TEST_F_TIMEOUT(script, many_neighbours_behind_the_same_nat, PATIENCE)
{
	struct sighting own = request(true, A, 999, B, 0);
	struct summary summary;

	note(0, START - 10 * MS, true, own);
	note(0, START + 11 * MS, false, reply(own));
	for (u32 i = 0; i <= 5000; i++) {
		struct sighting packet = request(true, OTHER, 20000 + i, B, i);
		u64 time = START + (i ? 3300 * MS + i * MS / 20 : 0);

		note(1, time, false, packet);
		note(1, time + MS, true, reply(packet));
	}
	summary = play((struct network){});
	EXPECT_EQ(0, summary.lost);
	EXPECT_EQ(10000, summary.elsewhere);
}

/* Every other connection goes to another back end, which may answer an epoch later. */
TEST_F_TIMEOUT(script, a_load_balancer, PATIENCE)
{
	struct summary summary;

	for (u32 i = 0; i < 1000; i++) {
		struct sighting packet = request(true, A, 2000 + i, OTHER, i);
		u64 time = START + i * 9 * MS;

		note(0, time, true, packet);
		note(0, time + 100 * MS, false, reply(packet));
		if (i % 2)
			continue;
		packet.dst = B;
		note(1, time + 49 * MS, false, packet);
		note(1, time + 50 * MS, true, reply(packet));
	}
	summary = play((struct network){});
	EXPECT_EQ(0, summary.lost);
	EXPECT_EQ(1000, summary.matched);
}

TEST_F_TIMEOUT(script, every_reply_to_a_single_query_is_lost, PATIENCE)
{
	for (u32 i = 0; i < 9000; i++) {
		struct sighting query = request(false, A, 20000 + i, B, i + 1);
		u64 time = START + i * MS, delay = (10 + i * 7 % 40) * MS;

		note(0, time, true, query);
		note(1, time + delay, false, query);
		note(1, time + delay + 50 * MS, true, reply(query));
	}
	EXPECT_EQ(9000, play((struct network){}).lost);
}

TEST_F_TIMEOUT(script, a_third_party_sends_both_the_same, PATIENCE)
{
	struct summary summary;

	for (u32 i = 0; i < 200; i++) {
		u32 host = i % 2;
		struct sighting packet =
			request(false, OTHER, 9, NETWORK_ADDRESS(host), i / 2);
		u64 time = START + i * 40 * MS;

		packet.id = 0;
		packet.hops = 2 * host;
		note(host, time, false, packet);
		packet = reply(packet);
		packet.hops = 0;
		packet.mark += 1000 * (host + 1);
		note(host, time + 5 * MS, true, packet);
	}
	summary = play((struct network){});
	EXPECT_EQ(0, summary.lost);
	EXPECT_EQ(400, summary.elsewhere);
}

TEST_F_TIMEOUT(script, the_comparison_goes_on_after_a_huge_outage, PATIENCE)
{
	for (u32 i = 0; i < 540000; i++)
		note(0, START + 1000 * MS + i * 1000ULL, true,
		     request(false, A, 1000, B, i));
	for (u32 i = 0; i < 100; i++) {
		struct sighting packet = request(false, A, 2000, B, 600000 + i);

		note(0, START + (8000 + i) * MS, true, packet);
		note(1, START + (8010 + i) * MS, false, packet);
	}
	EXPECT_EQ(100, play((struct network){ .no_shed = true }).matched);
}

/* From the answer for epoch 8 on, an empty list of its packets with each pong. */
static void never_finish(struct buffer *bytes, bool back)
{
	static const u8 empty[] = { MSG_PACKETS, 2, 0, 0, 8, LIST_SAMPLE };
	struct buffer kept = {};
	static bool withheld;

	if (!back || *bytes->data == *AGENT_GREETING)
		return;
	for (size_t at = 0, len; at < bytes->len; at += len) {
		const u8 *message = bytes->data + at;

		len = 4 + (message[1] | message[2] << 8 | message[3] << 16);
		if (*message == MSG_SEAL && message[4] == 8)
			withheld = true;
		else
			put_bytes(&kept, message, len);
	}
	if (withheld)
		put_bytes(&kept, empty, sizeof(empty));
	free(bytes->data);
	*bytes = kept;
}

TEST_F_TIMEOUT(script, an_answer_that_never_ends, PATIENCE)
{
	EXPECT_TRUE(
		play((struct network){ .tamper = never_finish }).interrupted);
}

TEST_HARNESS_MAIN
