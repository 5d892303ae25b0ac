// SPDX-License-Identifier: GPL-2.0
/* Reports that only a live monitor could make, filled in by hand. */
#include <locale.h>
#include <math.h>
#include <stdlib.h>

#include "cli/parse.h"
#include "kselftest_harness.h"
#include "report/document.h"
#include "report/finish.h"
#include "report/format.h"
#include "report/json.h"
#include "report/prometheus.h"
#include "report/summary.h"
#include "report/text.h"

#define NASTY "a\"b\\c\nd\033[2J\xc2\x9b\xff\xe2\x80\xae"

FIXTURE(live)
{
	struct report *report;
	char *text;
};

FIXTURE_SETUP(live)
{
	self->report = NULL;
	self->text = NULL;
}

FIXTURE_TEARDOWN(live)
{
	report_destroy(self->report);
	free(self->text);
}

static struct report *make(u32 sources, u64 matched)
{
	struct report *report = report_create(sources);

	report->name = xstrdup("m");
	report->status = xcalloc(1, sizeof(*report->status));
	report->status->state = PD_STATE_RUNNING;
	for (u32 i = 0; i < sources; i++) {
		report->source[i].name = xasprintf("eth%u", i);
		report->tally->count[i][PD_CNT_SEEN] = matched;
		report->tally->count[i][PD_CNT_MATCHED] = matched;
	}
	return report;
}

static void add(struct report *report, u32 source, enum pd_counter verdict,
		u64 packets)
{
	report->tally->count[source][PD_CNT_SEEN] += packets;
	report->tally->count[source][verdict] += packets;
}

/* @packets, each one in @weight, were on the sources of @mask alone. */
static void lose(struct report *report, u32 mask, u64 packets, u64 weight)
{
	struct pd_tally *tally = report->tally;

	tally->seen_by[mask] += packets;
	for (u32 from = 0; from < report->sources; from++) {
		if (!(mask & BIT(from)))
			continue;
		add(report, from, PD_CNT_UNMATCHED, packets);
		tally->count[from][PD_CNT_LOST_WEIGHT] += packets * weight;
		tally->count[from][PD_CNT_LOST_VARIANCE] +=
			packets * weight * (weight - 1);
		for (u32 to = 0; to < report->sources; to++)
			if (!(mask & BIT(to)))
				pd_tally_pair(tally, from, to)->missing +=
					packets;
	}
	pd_tally_balance(tally);
}

static void print_metrics(FILE *out, const struct report *report)
{
	struct report copy = *report, *reports[] = { &copy };

	prometheus_print(out, &(struct fleet){ reports, 1 });
}

static const char *draw(FIXTURE_DATA(live) * self,
			void (*print)(FILE *, const struct report *))
{
	size_t size;
	FILE *out;

	free(self->text);
	out = open_memstream(&self->text, &size);
	print(out, self->report);
	fclose(out);
	return self->text;
}

static struct summary sum_up(const struct report *report)
{
	struct summary summary = summary_make(report);

	return summary;
}

#define EXPECT_HAS(text, part)              \
	EXPECT_NE(NULL, strstr(text, part)) \
	TH_LOG("no '%s' in\n%s", part, text)

TEST(exit_status_follows_the_verdicts)
{
	static const struct {
		enum pd_counter counter;
		u64 matched, sample, shed;
		int status;
	} cases[] = {
		{ PD_CNT_LOCAL, 5, 1, 1, 0 },
		{ PD_CNT_IGNORED, 5, 1, 1, 0 },
		{ PD_CNT_PENDING, 5, 1, 1, 0 },
		{ PD_CNT_SKIPPED, 5, 4, 1, 0 },
		{ PD_CNT_UNMATCHED, 0, 1, 1, 1 },
		{ PD_CNT_IGNORED, 0, 1, 1, 3 },
		{ PD_CNT_UNVERIFIED, 5, 1, 1, 3 },
		{ PD_CNT_OVERFLOW, 5, 1, 1, 3 },
		{ PD_CNT_SKIPPED, 5, 1, 2, 3 },
		{ PD_CNT_SKIPPED, 5, 4, 2, 3 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct report *report = make(2, cases[i].matched);

		add(report, 1, cases[i].counter, 1);
		report->config.sample = cases[i].sample;
		report->status->shed_heavy_peak = cases[i].shed;
		EXPECT_EQ(cases[i].status, sum_up(report).outcome)
		TH_LOG("case %zu", i);
		report_destroy(report);
	}
}

/* 20000 packets, of which 3% are lost, sampled at random one in 16. */
TEST(the_interval_holds_the_truth_95_times_in_100)
{
	unsigned int seed = 1, held = 0;
	double width = 0;

	for (int trial = 0; trial < 200; trial++) {
		u64 lost = 0, matched = 0;
		struct summary summary;
		struct report *report;

		for (int i = 0; i < 20000; i++)
			if ((rand_r(&seed) >> 8) % 16 == 0)
				++*(i < 600 ? &lost : &matched);
		report = make(2, matched);
		lose(report, 1, lost, 16);
		add(report, 0, PD_CNT_SKIPPED, 20000 - lost - matched);
		add(report, 1, PD_CNT_SKIPPED, 19400 - matched);
		summary = sum_up(report);
		held += summary.rate_low <= 0.03 && summary.rate_high >= 0.03;
		width += (summary.rate_high - summary.rate_low) / 200;
		report_destroy(report);
	}
	EXPECT_GE(held, 186);
	EXPECT_TRUE(width < 0.025);
}

TEST_F(live, a_dead_source_lacks_everything)
{
	self->report = make(2, 0);
	lose(self->report, 1, 1000, 64);
	add(self->report, 0, PD_CNT_UNVERIFIED, 30000);
	add(self->report, 0, PD_CNT_SKIPPED, 100000);
	report_finish(self->report);
	draw(self, text_report);
	EXPECT_HAS(self->text, "About 100% of packets were lost");
	EXPECT_HAS(self->text, "B saw no packets");
}

TEST_F(live, a_chain_names_the_hop)
{
	self->report = make(4, 100);
	lose(self->report, 0x1, 2, 1);
	lose(self->report, 0x7, 3, 1);
	lose(self->report, 0xc, 5, 1);
	lose(self->report, 0x5, 7, 1);
	report_finish(self->report);
	draw(self, text_report);
	EXPECT_HAS(self->text, "17 of 117 packets (14.5%)");
	EXPECT_HAS(self->text,
		   "A -> B 2, C -> D 3, C -> B 5, 7 not as on a chain");
}

TEST_F(live, blind_spots_name_their_remedy)
{
	self->report = make(2, 100);
	add(self->report, 0, PD_CNT_OVERFLOW, 3);
	add(self->report, 1, PD_CNT_UNVERIFIED, 9);
	self->report->tally->count[1][PD_CNT_EVICTED] = 4;
	self->report->status->source[1].caveats = PD_CAVEAT_XDP;
	report_finish(self->report);
	draw(self, text_report);
	EXPECT_HAS(self->text, "Inconclusive");
	EXPECT_HAS(self->text,
		   "3 on A met a full ring (overflow); raise --ring");
	EXPECT_HAS(self->text, "4 on B unverified: the table was full");
	EXPECT_HAS(self->text, "5 more unverified");
	EXPECT_HAS(self->text, "B has an XDP program");
}

static void crowd(struct report *report, u64 scale, const char *flow_text)
{
	for (u32 mask = 1; mask + 1 < BIT(report->sources); mask++)
		lose(report, mask, scale, 1);
	for (u32 i = 0; i < report->sources; i++) {
		free(report->source[i].name);
		report->source[i].name = xasprintf("%0200u", i);
		report->status->source[i].caveats = U32_MAX;
		for (u32 at = PD_CNT_UNVERIFIED; at <= PD_CNT_MALFORMED; at++)
			report->tally->count[i][at] = scale;
	}
	for (u32 i = 0; i < PD_NUM_REWRITES; i++)
		report->tally->rewrites[i] = (struct pd_rewrite){
			scale, { { .family = PD_FAMILY_IPV6, .count = 1 } }
		};
	for (int i = 0; i < 40; i++) {
		struct report_flow *flow =
			APPEND(report->flows, report->num_flows);
		struct report_cause *cause =
			APPEND(report->causes, report->num_causes);

		parse_flow(flow_text, &flow->flow);
		flow->unmatched = flow->lost = cause->count = scale;
		flow->mixed = true;
		flow->seen.high = 2 * scale;
		snprintf(flow->cause, sizeof(flow->cause), "%060d", i);
		snprintf(cause->name, sizeof(cause->name), "%060d", i);
		snprintf(cause->location, sizeof(cause->location), "%0120d", i);
		report_note(report, "%0100d and so on", i);
	}
}

TEST(the_worst_report_fits_one_screen)
{
	static const char *const flows[] = {
		"udp 192.0.2.2:4000 > 198.51.100.2:53",
		"tcp 198.151.100.200:40000 > 198.151.100.201:50000",
		"tcp [2001:db8:1111:2222:3333:4444:5555:6666]:40000 > [2001:db8:1111:2222:3333:4444:5555:7777]:50000",
	};

	for (u32 i = 0; i < 7 * 6; i++) {
		struct report *report = make(2 + i / 6, 1000);
		struct page page = {};

		report->status->machine = i < 3;
		crowd(report, i % 2 ? 7 : 1ULL << 45, flows[i % 3]);
		report_finish(report);
		text_layout(&page, report, TEXT_ROWS);
		EXPECT_LE(page.len, TEXT_ROWS);
		for (size_t line = 0; line < page.len; line++) {
			EXPECT_LE(strlen(page.lines[line]), PAGE_COLUMNS)
			TH_LOG("%s", page.lines[line]);
		}
		page_free(&page);

		/* The live screen can be of any height. */
		text_layout(&page, report, i % 8);
		EXPECT_LE(page.len, i % 8);
		page_free(&page);
		report_destroy(report);
	}
}

TEST_F(live, names_stay_text)
{
	json_t *document, *source;

	self->report = make(2, 1);
	free(self->report->source[0].name);
	self->report->source[0].name = xstrdup(NASTY);
	report_note(self->report, "note %s", NASTY);
	report_finish(self->report);

	EXPECT_HAS(draw(self, print_metrics),
		   "name=\"a\\\"b\\\\c\\nd\\\\x1b[2J\xc2\x9b\\\\xff");

	document = json_loads(draw(self, json_report), 0, NULL);
	source = json_array_get(json_object_get(document, "sources"), 0);
	ASSERT_NE(NULL, source);
	EXPECT_STREQ("a\"b\\c\nd\033[2J\xc2\x9b\\xff\xe2\x80\xae",
		     json_string_value(json_object_get(source, "name")));
	json_decref(document);

	ASSERT_NE(NULL, setlocale(LC_CTYPE, "C.UTF-8"));
	EXPECT_HAS(draw(self, text_report),
		   "note a\"b\\c\\x0ad\\x1b[2J\\xc2\\x9b\\xff\\xe2\\x80\\xae");
	EXPECT_EQ(NULL, strpbrk(self->text, "\033\x9b\xff"));
}

TEST_F(live, the_histogram_is_cumulative_and_in_seconds)
{
	struct pd_pair *pair;

	self->report = make(2, 5);
	pair = pd_tally_pair(self->report->tally, 0, 1);
	pair->buckets[pd_delay_bucket(4095)] = 2;
	pair->buckets[pd_delay_bucket(4097)] = 3;
	draw(self, print_metrics);
	EXPECT_HAS(self->text, "to=\"B\",le=\"1.024e-06\"} 0\n");
	EXPECT_HAS(self->text, "to=\"B\",le=\"4.096e-06\"} 2\n");
	EXPECT_HAS(self->text, "to=\"B\",le=\"17.179869184\"} 5\n");
	EXPECT_HAS(self->text, "to=\"B\"} 0.000020");
}

TEST_F(live, a_bound_of_the_histogram_includes_itself)
{
	struct pd_pair *pair;

	self->report = make(2, 100);
	pair = pd_tally_pair(self->report->tally, 0, 1);
	for (u32 power = 10; power <= 34; power += 2) {
		for (int step = -1; step <= 1; step++)
			pair->buckets[pd_delay_bucket(BIT_ULL(power) + step)]++;
	}
	draw(self, print_metrics);
	for (u32 i = 0; i <= 12; i++) {
		char line[64];

		snprintf(line, sizeof(line), "to=\"B\",le=\"%.11g\"} %u\n",
			 (double)(1024ULL << 2 * i) / 1e9, 3 * i + 2);
		EXPECT_HAS(self->text, line);
	}
}

TEST(a_delay_lies_within_its_bucket)
{
	for (u32 i = 0; i < PD_DELAY_BUCKETS; i++) {
		EXPECT_EQ(i, pd_delay_bucket(pd_delay_floor(i)));
		EXPECT_EQ(i, pd_delay_bucket(pd_delay_floor(i + 1) - 1));
	}
	EXPECT_EQ(0, pd_delay_floor(0));
}

TEST_F(live, a_table_at_its_largest_is_not_to_be_raised)
{
	self->report = make(2, 100);
	self->report->config.table = PD_MAX_TABLE;
	self->report->config.sample = 1;
	self->report->status->shed_heavy_peak = 2;
	add(self->report, 0, PD_CNT_SKIPPED, 50);
	add(self->report, 1, PD_CNT_UNVERIFIED, 4);
	self->report->tally->count[1][PD_CNT_EVICTED] = 4;
	report_finish(self->report);
	ASSERT_EQ(2, self->report->num_notes);
	for (size_t i = 0; i < 2; i++) {
		EXPECT_HAS(self->report->notes[i], "horten --max-delay");
		EXPECT_EQ(NULL, strstr(self->report->notes[i], "--table"));
	}
}

TEST_F(live, a_log_that_has_wrapped_does_not_promise_every_packet)
{
	self->report = make(2, 100);
	lose(self->report, BIT(0), PD_LOG_SIZE, 1);
	for (u32 i = 0; i < 100; i++)
		*APPEND(self->report->flows, self->report->num_flows) =
			(struct report_flow){ .unmatched = 1, .lost = 1 };
	EXPECT_HAS(draw(self, text_report), "--list every packet");
	lose(self->report, BIT(1), 1, 1);
	EXPECT_HAS(draw(self, text_report), "--list the latest packets");

	free(self->report->status);
	self->report->status = NULL;
	EXPECT_HAS(draw(self, text_report), "--list every packet");
}

TEST_F(live, a_small_screen_shows_a_flow_that_takes_two_lines)
{
	struct page page = {};
	bool shown = false;

	self->report = make(2, 100);
	self->report->status->machine = true;
	self->report->status->workers = 1;
	lose(self->report, BIT(0), 2, 1);
	for (u32 i = 0; i < 2; i++) {
		struct report_flow *flow =
			APPEND(self->report->flows, self->report->num_flows);

		*flow = (struct report_flow){ .unmatched = 1,
					      .lost = 1,
					      .interfaces = { "veth0123456",
							      "enp129s0f1" } };
		parse_flow("udp 192.0.2.2:4000 > 198.51.100.2:53", &flow->flow);
	}
	text_layout(&page, self->report, 9);
	for (size_t line = 0; line < page.len; line++)
		shown |= !!strstr(page.lines[line], "> 198.51.100.2:53");
	page_free(&page);
	EXPECT_TRUE(shown);
}

TEST_F(live, a_cause_adds_up_over_its_locations)
{
	self->report = make(2, 5);
	lose(self->report, 1, 6, 1);
	for (int i = 0; i < 3; i++)
		*APPEND(self->report->causes,
			self->report->num_causes) = (struct report_cause){
			"IP_INHDR", { 'f', i ? '1' : '2' }, 2, PD_KIND_TTL
		};
	report_finish(self->report);
	EXPECT_HAS(draw(self, text_report), "4  an expired TTL (IP_INHDR)");
	EXPECT_HAS(draw(self, json_report), "\"causes\": {\"IP_INHDR\": 6}");
	EXPECT_HAS(draw(self, print_metrics), "cause=\"IP_INHDR\"} 6\n# HELP");
	EXPECT_HAS(self->text, "kind=\"ttl\"} 6\n");
}

#define EXPECT_WORD(want, call)             \
	do {                                \
		struct word word = call;    \
		EXPECT_STREQ(want, word.s); \
	} while (0)

TEST(figures_round_honestly)
{
	EXPECT_WORD("<0.01%", format_percent(1e-9));
	EXPECT_WORD(">99.9%", format_percent(0.99999));
	EXPECT_WORD("3.2%", format_percent(24.0 / 761));
	EXPECT_WORD("999 ns", format_duration(999));
	EXPECT_WORD("1 ms", format_duration(999600));
	EXPECT_WORD("40.2 ms", format_duration(40210000));
	EXPECT_WORD("1h01m", format_duration(3660 * NSEC_PER_SEC));
	EXPECT_WORD("999999", format_count(999999, 6));
	EXPECT_WORD("1.23M", format_count(1234567, 6));
}

TEST_HARNESS_MAIN
