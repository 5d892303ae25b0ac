// SPDX-License-Identifier: GPL-2.0
/* A month of verdicts on a simulated clock, against a list of every packet. */
#include <arpa/inet.h>
#include <stdlib.h>

#include "allocated.h"
#include "baselines/workload.h"
#include "core/account/verdict.h"
#include "report/span.h"
#include "report/timeline.h"

#include "kselftest_harness.h"

#define SECOND ((u64)NSEC_PER_SEC)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

/* The records' clock starts at boot, which is on no boundary. */
#define BOOT (1740837600 * SECOND + 1234567891234)
#define START (77 * SECOND)
#define END (START + 33 * DAY)
#define RESET (END - 5 * HOUR - 1234567)
#define SAMPLED_FROM (END - 40 * MINUTE)
#define SAMPLED_TO (END - 30 * MINUTE)
#define SCALE 4
#define CAUSES 3

enum fate {
	ARRIVED,
	LOST,
	SKIPPED,
};

struct packet {
	struct pd_flow flow;
	u64 time;
	u32 len;
	u8 fate, cause;
};

static struct month {
	struct pd_hash_key key;
	struct pd_history *history;
	struct pd_account account;
	struct packet packets[400000];
	size_t count;
	u64 random;
} month;

static const enum pd_kind kinds[CAUSES] = { PD_KIND_RULE, PD_KIND_QDISC,
					    PD_KIND_TTL };

static u32 below(u32 limit)
{
	return workload_random(&month.random, limit);
}

/* A few heavy flows, and a third that are never seen again. One may be IPv6. */
static struct pd_flow random_flow(void)
{
	u32 id = below(3) ? below(1 + below(300)) : 1000 + below(1 << 30);
	u32 mixed = id * 2654435761U;
	struct pd_flow flow = {
		.src = { 10, mixed >> 30, mixed >> 24 & 15, mixed >> 12 },
		.dst = { 10, id % 3, id % 7, id % 5 },
		.sport = htons(1024 + id % 5000),
		.dport = htons(id % 4 ? 53 : 443),
		.proto = 17,
		.family = id % 11 ? PD_FAMILY_IPV4 : PD_FAMILY_IPV6,
		.has_ports = 1,
	};

	if (id % 13 == 1)
		memcpy(flow.dst, flow.src, sizeof(flow.dst));
	return flow;
}

static void account(const struct packet *packet)
{
	bool sampled = packet->time >= SAMPLED_FROM &&
		       packet->time < SAMPLED_TO;
	struct pd_record a = { .time = packet->time,
			       .flow = packet->flow,
			       .flow_hash =
				       pd_flow_hash(&packet->flow, &month.key),
			       .len = packet->len,
			       .packets = 1 };
	struct pd_record b = a, *copies[] = { &a, &b };
	struct pd_verdict verdict = { PD_CNT_MATCHED, .copies = copies,
				      .count = 2, .timed = PD_TIMED(0, 1) };

	b.source = 1;
	b.time += 20000 + below(5000);
	if (packet->fate == SKIPPED) {
		pd_timeline_count(&month.history->timeline, a.time, 0,
				  PD_CNT_SKIPPED, 1);
		return;
	}
	if (packet->fate == LOST)
		verdict = (struct pd_verdict){
			PD_CNT_UNMATCHED,
			.copies = copies,
			.count = 1,
			.sample_scale = sampled ? SCALE : 1,
			.absent = 2,
			.cause = { 1, 0, kinds[packet->cause],
				   PD_CAUSE_KERNEL + packet->cause }
		};
	pd_stream_add_batch(month.history->sources,
			    (const struct pd_record *const *)copies, 1,
			    &(struct pd_period){ a.time, a.time });
	pd_account(&month.account, &verdict);
}

/* Packets come in bursts, which get closer as the end does. */
static u64 next_time(u64 time)
{
	u64 left = END - time;

	if (below(left < DAY ? 60 : 20))
		return time + below(20000000);
	if (left < HOUR)
		return time + below(3000) * (u64)NSEC_PER_MSEC;
	return time + below(left < DAY + HOUR ? 150 : 2000) * SECOND;
}

static void add_packet(u64 time)
{
	struct packet *packet = &month.packets[month.count++];

	assert(month.count < ARRAY_SIZE(month.packets));
	*packet = (struct packet){ random_flow(), time, 40 + below(1460),
				   below(8) ? ARRIVED : LOST, below(CAUSES) };
	if (time >= SAMPLED_FROM && time < SAMPLED_TO && below(SCALE))
		packet->fate = SKIPPED;
	account(packet);
}

static void live_a_month(void)
{
	struct pd_history_params params = { &month.key, BOOT, 2, 1 };
	bool reset = false;
	size_t memory;

	pd_hash_key_from_seed(&month.key, 1);
	month.history = pd_history_create(&params);
	month.account.tally = pd_tally_create(2);
	month.account.loss_log = pd_loss_log_create(0, 0);
	pd_account_init(&month.account, month.history);
	memory = __sanitizer_get_current_allocated_bytes();

	for (u64 time = START; time < END; time = next_time(time)) {
		if (!reset && time >= RESET) {
			pd_stream_reset(month.history->sources);
			pd_stream_reset(&month.history->losses.lost);
			pd_loss_log_reset(month.account.loss_log);
			reset = true;
		}
		/* Some verdicts are late, and some packets are on the minute. */
		if (!below(50) && time > START + 2 * MINUTE &&
		    (time < RESET || time > RESET + 2 * MINUTE))
			add_packet(below(2) ? time - below(90) * SECOND :
					      time - (time + BOOT) % MINUTE);
		add_packet(time);
	}
	assert(memory == __sanitizer_get_current_allocated_bytes());
	pd_account_flush(&month.account);
	pd_recorder_flush(&month.account.recorder);
	pd_stream_flush(month.history->sources);
	pd_stream_flush(&month.history->losses.lost);
}

/* As a monitor is read, when the wall clock is @wall ahead of the records'. */
static struct report *read_month(u64 wall)
{
	const struct pd_cause_table *causes = &month.account.loss_log->causes;
	struct history *history = history_create();
	struct report *report = report_create(2);
	struct pd_history_reader reader = {
		{ wall, END, 0, U64_MAX, U32_MAX, U32_MAX, U32_MAX, U32_MAX },
		.item.data = malloc(pd_history_item_size(month.history)),
	};

	history->reach.from = START + wall;
	history->reach.until = END + wall;
	pd_history_reach(month.history, &reader.query, &history->reach);
	while (pd_history_seek(month.history, &reader))
		if (pd_history_read(month.history, &reader))
			memcpy(history_add(history, &reader.item, reader.size)
				       ->data,
			       reader.item.data, reader.size);
	free(reader.item.data);
	for (u32 i = 0; i < causes->len; i++)
		*APPEND(history->causes, history->num_causes) =
			(struct report_cause){
				.id = pd_cause_id(causes, i),
				.kind = pd_cause_kind(&causes->entry[i].cause),
			};
	report->history = history;
	return report;
}

static bool is_in(const struct packet *packet, const struct pd_span *span,
		  u64 wall)
{
	if (span->kind == PD_SPAN_ALL)
		return packet->time >= RESET;
	return packet->time + wall >= span->from &&
	       packet->time + wall <= span->to;
}

struct truth {
	u64 packets, bytes, skipped;
	struct pd_loss_step loss;
	struct pd_period when;
};

static struct truth truth_of(const struct pd_span *span, u64 wall)
{
	struct truth truth = {};

	for (const struct packet *at = month.packets;
	     at < month.packets + month.count; at++) {
		u64 time = at->time + wall;

		if (!is_in(at, span, wall))
			continue;
		truth.skipped += at->fate == SKIPPED;
		truth.packets += at->fate != SKIPPED;
		truth.bytes += at->fate != SKIPPED ? at->len : 0;
		if (at->fate != LOST)
			continue;
		truth.loss.lost++;
		truth.loss.lost_bytes += at->len;
		truth.loss.kinds[kinds[at->cause]]++;
		truth.loss.weight += at->time >= SAMPLED_FROM &&
						     at->time < SAMPLED_TO ?
					     SCALE :
					     1;
		report_widen(&truth.when, &(struct pd_period){ time, time });
	}
	return truth;
}

/* It begins within about an hour, a day or a month of the end. */
static struct pd_span random_span(u64 wall)
{
	static const u64 reaches[] = { HOUR, DAY, 30 * DAY };
	u64 reach = reaches[below(3)] / 10 * 11 / 1000000;
	u64 from = END + wall - reach * below(1000000);

	return (struct pd_span){ PD_SPAN_TIME, from,
				 from + reach * below(1 + below(1000000)) };
}

/* Unchanged, set forward by an odd amount, and set back by a year. */
static const u64 walls[] = { BOOT, BOOT + 2 * HOUR + 17300 * (u64)NSEC_PER_MSEC,
			     BOOT - 365 * DAY - 123456789 };

static void check_report(struct __test_metadata *_metadata,
			 struct report *report, u64 wall)
{
	struct pd_span span = random_span(wall);
	struct summary summary;
	struct truth truth;

	span_narrow(report, &span);
	if (history_clip(report->history, &span) <= 0) {
		ASSERT_TRUE(report_is_unknown(report));
		return;
	}
	/* An end on a boundary may be left out. */
	ASSERT_LE(report->span.from, span.from);
	ASSERT_GE(report->span.to + 1, span.to);
	if (span.from >= END + wall - HOUR / 2)
		ASSERT_LT(span.from - report->span.from, SECOND);
	truth = truth_of(&report->span, wall);
	summary = summary_make(report);
	ASSERT_EQ(truth.packets, summary_compared(&summary));
	ASSERT_EQ(truth.loss.lost, summary.lost);
	ASSERT_EQ(truth.loss.lost, pd_tally_pair(report->tally, 0, 1)->lost);
	ASSERT_EQ(truth.loss.lost_bytes, pd_tally_lost_bytes(report->tally));
	ASSERT_EQ(truth.loss.weight, summary.sum[PD_CNT_LOST_WEIGHT]);
	ASSERT_EQ(truth.skipped, summary.sum[PD_CNT_SKIPPED]);
	ASSERT_EQ(truth.when.first, summary.when.first);
	ASSERT_EQ(truth.when.last, summary.when.last);
	for (u32 i = 0; i < CAUSES; i++)
		ASSERT_EQ(truth.loss.kinds[kinds[i]],
			  summary_kind(report, kinds[i]));
}

static void check_timeline(struct __test_metadata *_metadata,
			   struct report *report, u64 wall)
{
	struct pd_span span = random_span(wall);

	report->num_steps = 0;
	timeline_make(report, &span,
		      ((span.to - span.from) / SECOND / 5 + 1) * SECOND,
		      below(2));
	ASSERT_LE(report->steps->span.from, span.from);
	for (size_t i = 0; i < report->num_steps; i++) {
		const struct report_step *step = &report->steps[i];
		struct pd_span known = step->span;
		struct truth truth;

		if (i)
			ASSERT_EQ(step[-1].span.to + 1, step->span.from);
		if (history_clip(report->history, &known) <= 0)
			continue;
		truth = truth_of(&known, wall);
		ASSERT_EQ(truth.packets, pd_step_matched(&step->totals.step) +
						 step->totals.loss.lost);
		ASSERT_EQ(truth.bytes,
			  step->totals.step.bytes + step->totals.loss.bytes);
		ASSERT_EQ(0, memcmp(truth.loss.kinds, step->totals.loss.kinds,
				    sizeof(truth.loss.kinds)));
		ASSERT_EQ(truth.packets - truth.loss.lost,
			  step->totals.step.delays->count);
	}
}

static int key_order(const void *left, const void *right)
{
	return memcmp(left, right, sizeof(struct pd_flow));
}

/* Returns the widest range, as a share of the span's packets. */
static double check_ranking(struct __test_metadata *_metadata,
			    const struct history *history, u64 wall,
			    struct grouping grouping,
			    const struct pd_span *span)
{
	static struct pd_flow keys[2 * ARRAY_SIZE(month.packets)];
	struct ranking ranking = { grouping };
	u64 packets = 0, widest;
	bool lost = below(2);
	size_t len = 0;

	for (const struct packet *at = month.packets;
	     at < month.packets + month.count; at++) {
		if (!is_in(at, span, wall) || at->fate == SKIPPED ||
		    (lost && at->fate != LOST))
			continue;
		len += grouping_keys(&grouping, &at->flow, &keys[len]);
		packets++;
	}
	qsort(keys, len, sizeof(*keys), key_order);
	ranking_of_history(&ranking, history, BIT(lost ? PD_STREAM_LOST : 0),
			   span);
	EXPECT_LE(ranking.packets.low, packets);
	EXPECT_GE(ranking.packets.high, packets);
	widest = ranking.floor;
	for (size_t i = 0, first = 0; i < len; first = i) {
		struct pd_count count = ranking_count(&ranking, &keys[i]);

		while (i < len && !key_order(&keys[first], &keys[i]))
			i++;
		ASSERT_LE(count.low, i - first);
		ASSERT_GE(count.high, i - first);
		widest = max(widest, count.high - count.low);
	}
	for (size_t i = 0; i < ranking.len; i++)
		if (!bsearch(&ranking.ranks[i].key, keys, len, sizeof(*keys),
			     key_order))
			ASSERT_EQ(0, ranking.ranks[i].count.low);
	free(ranking.ranks);
	return (double)widest / (double)max(packets, 1ULL);
}

static const struct grouping groupings[] = {
	{ BY_SRC },	{ BY_DST },	{ BY_HOST },   { BY_NET },
	{ BY_PORT },	{ BY_NET, 16 }, { BY_NET, 9 }, { BY_NET, 29 },
	{ BY_NET, 40 }, { BY_NET, 96 }, { BY_FLOW },
};

FIXTURE(month)
{
	bool unused;
};

FIXTURE_SETUP(month)
{
	live_a_month();
}

FIXTURE_TEARDOWN(month)
{
}

TEST_F_TIMEOUT(month, totals_are_exact_whatever_the_wall_clock_does, 300)
{
	for (size_t i = 0; i < ARRAY_SIZE(walls); i++) {
		struct report *report = read_month(walls[i]);

		for (u32 round = 0; round < 30; round++)
			check_report(_metadata, report, walls[i]);
		for (u32 round = 0; round < 8; round++)
			check_timeline(_metadata, report, walls[i]);
		report_destroy(report);
	}
}

TEST_F_TIMEOUT(month, every_count_is_within_its_bounds, 300)
{
	const struct pd_span all = { PD_SPAN_ALL };

	for (size_t i = 0; i < ARRAY_SIZE(walls); i++) {
		struct report *report = read_month(walls[i]);

		for (size_t k = 0; k < 2 * ARRAY_SIZE(groupings); k++) {
			struct pd_span span = random_span(walls[i]);

			if (history_clip(report->history, &span) > 0)
				check_ranking(_metadata, report->history,
					      walls[i], groupings[k / 2],
					      &span);
		}
		/* Since the reset. Flows are then the sketch's to count. */
		for (size_t k = 0; !i && groupings[k].by != BY_FLOW; k++)
			check_ranking(_metadata, report->history, BOOT,
				      groupings[k], &all);
		report_destroy(report);
	}
}

TEST_F_TIMEOUT(month, whole_minutes_and_hours_are_within_one_percent, 300)
{
	struct report *report = read_month(BOOT);
	double worst = 0;

	for (u32 round = 0; round < 40; round++) {
		u64 unit = round % 2 ? HOUR : MINUTE;
		u32 back = 1 + below(round % 2 ? 24 : 60);
		u64 from = ((END + BOOT) / unit - back) * unit;
		struct pd_span span = { PD_SPAN_TIME, from,
					from + (1 + below(back)) * unit - 1 };

		worst = max(worst,
			    check_ranking(_metadata, report->history, BOOT,
					  (struct grouping){}, &span));

		/* The instant that ends the span is in it. */
		span.to++;
		check_ranking(_metadata, report->history, BOOT,
			      (struct grouping){}, &span);
	}
	EXPECT_TRUE(worst > 0 && worst <= 0.01);
	report_destroy(report);
}

TEST_F_TIMEOUT(month, what_is_forgotten_or_was_never_seen_is_unknown, 300)
{
	struct report *report = read_month(BOOT);
	struct pd_span span = { PD_SPAN_TIME, BOOT - DAY, BOOT + DAY };

	span_narrow(report, &span);
	EXPECT_TRUE(report_is_unknown(report));
	span = (struct pd_span){ PD_SPAN_TIME, BOOT + END - 62 * DAY,
				 BOOT + END };
	span_narrow(report, &span);
	EXPECT_TRUE(report->observed >= 0.5 && report->observed < 0.51);
	report_destroy(report);
}

TEST(it_fits_its_memory_with_any_number_of_sources)
{
	for (u32 sources = 1; sources <= PD_MAX_SOURCES; sources++) {
		struct pd_history_params params = { &month.key, 0, sources, 1 };
		size_t before = __sanitizer_get_current_allocated_bytes();
		struct pd_history *history = pd_history_create(&params);

		EXPECT_LE(__sanitizer_get_current_allocated_bytes() - before +
				  sizeof(struct pd_recorder),
			  16U << 20);
		TH_LOG("%u sources keep %u groups", sources,
		       history->params.groups);
		pd_history_destroy(history);
	}
}

TEST(a_histogram_holds_more_than_its_buckets_could)
{
	struct pd_delays second, sum = {};

	pd_delays_open(&second);
	pd_delays_count(&second, 50000, pd_delay_bucket(50000), 49000000);
	pd_delays_count(&second, 9000000, pd_delay_bucket(9000000), 1000000);
	pd_delays_close(&second);
	for (u32 i = 0; i < 3600; i++)
		pd_delays_add(&sum, &second);
	EXPECT_EQ(PD_COARSE_FIRST, pd_delay_bucket(1025));
	EXPECT_EQ(180000000000ULL, sum.count);
	EXPECT_TRUE(llabs((s64)pd_delays_quantile(&sum, 50) - 50000) < 5000);
	EXPECT_TRUE(llabs((s64)pd_delays_quantile(&sum, 99) - 9000000) <
		    900000);
}

TEST_HARNESS_MAIN
