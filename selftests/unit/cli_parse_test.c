// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "cli/options.h"
#include "util/error.h"
#include "report/format.h"

#include "kselftest_harness.h"

#define SECOND 1000000000ULL
#define EACH(item, ...)                                          \
	for (const char *const *item =                           \
		     (const char *const[]){ __VA_ARGS__, NULL }; \
	     *item; item++)

static u64 duration(const char *text)
{
	u64 ns;

	return parse_duration(text, &ns) ? U64_MAX : ns;
}

TEST(durations_are_exact)
{
	EXPECT_EQ(1, duration("1ns"));
	EXPECT_EQ(1500, duration("1.5us"));
	EXPECT_EQ(100000, duration("0.1ms"));
	EXPECT_EQ(SECOND / 2, duration(".5s"));
	EXPECT_EQ(2 * SECOND, duration("2"));
	EXPECT_EQ(90 * SECOND, duration("1.5m"));
	EXPECT_EQ(5400 * SECOND, duration("1h30min"));
	EXPECT_EQ(86400 * SECOND, duration("1d"));
	EXPECT_EQ(1700000000 * SECOND + 123456789,
		  duration("1700000000.123456789s"));
}

TEST(bad_durations_are_refused)
{
	EACH(text, "", "s", "-1s", "1 s", "1x", "1e3", "1.s", "1m30", "nan",
	     "0x10", "18446744073709551617ns", "106752d", "1s ")
	{
		EXPECT_EQ(U64_MAX, duration(*text))
		TH_LOG("'%s'", *text);
	}
}

TEST(a_huge_number_does_not_wrap)
{
	u64 number;

	EXPECT_EQ(NULL, parse_number("18446744073709551617", &number));
	EXPECT_EQ(U64_MAX, number);
	EACH(text, "", "-1", "+1", "1k", " 1", "1.0")
	EXPECT_NE(NULL, parse_number(*text, &number));
}

/* The seconds are from date -d 2025-03-01T14:02:00Z +%s. */
TEST(times_follow_rfc_3339)
{
	const u64 want = 1740837720 * SECOND + SECOND / 4;
	struct moment moment;

	EACH(text, "2025-03-01T14:02:00.25Z", "2025-03-01t14:02:00.250z",
	     "2025-03-01 16:32:00.25+02:30", "2025-02-28T23:02:00.25-15:00",
	     format_time(want).s)
	{
		ASSERT_EQ(NULL, parse_moment(*text, &moment));
		EXPECT_EQ(MOMENT_TIME, moment.kind);
		EXPECT_EQ(want, moment.ns);
	}
	EACH(text, "2025-02-29T00:00:00Z", "2025-00-10T00:00:00Z",
	     "2025-03-00T00:00:00Z", "2025-03-01T24:00:00Z",
	     "1969-12-31T23:59:59Z", "9999-01-01T00:00:00Z",
	     "2025-3-1T14:02:00Z")
	{
		EXPECT_NE(NULL, parse_moment(*text, &moment))
		TH_LOG("'%s'", *text);
	}
	ASSERT_EQ(NULL, parse_moment("30s", &moment));
	EXPECT_EQ(MOMENT_AGO, moment.kind);
	EXPECT_EQ(30 * SECOND, moment.ns);
}

TEST(ranges_count_from_one)
{
	u64 from, to;

	ASSERT_EQ(NULL, parse_span("3:7", &from, &to));
	EXPECT_EQ(3, from);
	EXPECT_EQ(7, to);
	EXPECT_EQ(NULL, parse_span("1:1", &from, &to));
	EACH(text, "0:5", "7:3", "5", ":5", "1:", "1:2:3")
	EXPECT_NE(NULL, parse_span(*text, &from, &to));
}

TEST(offsets_have_a_sign)
{
	u32 source;
	s64 ns;

	ASSERT_EQ(NULL, parse_offset("C=-20ms", &source, &ns));
	EXPECT_EQ(2, source);
	EXPECT_EQ(-20000000, ns);
	EACH(text, "", "B", "B=", "A=1s", "I=1s", "b=1s", "B=--1s")
	EXPECT_NE(NULL, parse_offset(*text, &source, &ns));
}

TEST(flows_read_as_they_are_printed)
{
	struct pd_flow flow;

	EACH(text, "udp 192.0.2.2:4000 > 198.51.100.2:53",
	     "tcp [2001:db8::1]:80 > [2001:db8::2]:65535",
	     "udp 192.0.2.2:0 > 198.51.100.2:0", "udp 192.0.2.2 > 198.51.100.2",
	     "icmp 192.0.2.2 > 198.51.100.2", "icmp6 2001:db8::1 > ff02::1",
	     "gre 192.0.2.2 > 198.51.100.2", "ip253 192.0.2.2 > 198.51.100.2",
	     "ether 0x88b5", "ether 0x0000")
	{
		struct word word;

		ASSERT_EQ(NULL, parse_flow(*text, &flow))
		TH_LOG("'%s'", *text);
		word = format_flow(&flow);
		EXPECT_STREQ(*text, word.s);
	}
	ASSERT_EQ(NULL, parse_flow(" ip17  1.2.3.4:258 > 5.6.7.8:1 ", &flow));
	EXPECT_EQ(17, flow.proto);
	EXPECT_EQ(0, memcmp(&flow.sport, "\1\2", 2));
	EXPECT_EQ(0, memcmp(flow.src, "\1\2\3\4\0\0\0", 8));
}

TEST(malformed_flows_are_refused)
{
	struct pd_flow flow;

	EACH(text, "", "udp", "udp 1.2.3.4:1 1.2.3.5:2",
	     "udp 1.2.3.4:1 < 1.2.3.5:2", "udp 1.2.3.4:65536 > 1.2.3.5:2",
	     "udp 1.2.3.4:1 > 1.2.3.5", "udp 1.2.3.4:1 > [::1]:2",
	     "udp 1.2.3:1 > 1.2.3.5:2", "udp [::1:1 > [::2]:2",
	     "icmp 1.2.3.4:1 > 1.2.3.5:2", "ip256 1.2.3.4 > 1.2.3.5",
	     "quic 1.2.3.4 > 1.2.3.5", "icmp 1.2.3.4 > 1.2.3.5 more",
	     "ether 88b5", "ether 0x", "ether 0x12345")
	{
		EXPECT_NE(NULL, parse_flow(*text, &flow))
		TH_LOG("'%s'", *text);
	}
}

#define PARSE(options, name, ...)                   \
	options_parse(options, command_find(#name), \
		      (char *[]){ __VA_ARGS__, NULL })

TEST(options_come_before_or_after_operands)
{
	char **words =
		(char *[]){ "--match=nat", "a",	 "--ignore", "seq",    "b",
			    "--no-shed",   "--", "ping",     "--json", NULL };
	struct options o;

	ASSERT_EQ(0, options_parse(&o, command_find("watch"), words));
	EXPECT_EQ(2, o.num_operands);
	EXPECT_STREQ("b", o.operands[1]);
	EXPECT_EQ(PD_MATCH_NAT, o.config.match);
	EXPECT_TRUE(o.config.ignore_seq && !o.config.ignore_ipid);
	EXPECT_FALSE(o.config.shed || o.json);
	EXPECT_STREQ("--json", o.program[1]);

	ASSERT_EQ(0, PARSE(&o, diff, "-", "--", "--json"));
	EXPECT_STREQ("--json", o.operands[1]);
}

TEST(defaults_depend_on_the_command)
{
	struct options o;

	ASSERT_EQ(0, PARSE(&o, diff, "a", "b"));
	EXPECT_TRUE(o.config.verify);
	ASSERT_EQ(0, PARSE(&o, watch, "a", "b"));
	EXPECT_FALSE(o.config.verify || o.config.snaplen);
	EXPECT_EQ(262144, o.config.table);
	ASSERT_EQ(0, PARSE(&o, watch, "a", "b", "--write", "f"));
	EXPECT_EQ(128, o.config.snaplen);
}

TEST(epsilon_is_a_share_of_the_window)
{
	struct fraction share;
	struct options o;

	ASSERT_EQ(0, PARSE(&o, diff, "a", "--epsilon", "1/256"));
	EXPECT_EQ(4096, o.config.error);
	ASSERT_EQ(0, PARSE(&o, diff, "a", "--epsilon", "0.0039", "--window",
			   "10000"));
	EXPECT_EQ(39, o.config.error);
	ASSERT_EQ(0, PARSE(&o, diff, "a", "--window", "65536"));
	EXPECT_EQ(16, o.config.error);
	EACH(text, "0", "1.5", "2/1", "1/0", "0/1", "-0.1", "1/2/3", "")
	EXPECT_NE(NULL, parse_epsilon(*text, &share));
}

#define SKETCH_WORD(id, name, k) name,

TEST(sketch_words_are_in_the_order_of_their_kinds)
{
	static char *const words[] = { PD_SKETCH_KINDS(SKETCH_WORD) };
	struct options o;

	for (u32 kind = 0; kind < PD_SKETCH_KIND_COUNT; kind++) {
		ASSERT_EQ(0, PARSE(&o, diff, "a", "--epsilon", "1/16",
				   "--sketch", words[kind]));
		EXPECT_EQ(kind, o.config.sketch);
	}
}

TEST_HARNESS_MAIN
