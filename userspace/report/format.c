// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <fnmatch.h>
#include <langinfo.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <wchar.h>

#include "core/packet/frame.h"
#include "report/format.h"
#include "report/report.h"

struct word format_word(const char *fmt, ...)
{
	struct word word;
	va_list args;

	va_start(args, fmt);
	vsnprintf(word.s, sizeof(word.s), fmt, args);
	va_end(args);
	return word;
}

struct word format_proto_id(const struct pd_flow *flow)
{
	if (flow->family == PD_FAMILY_ETHER)
		return format_word("ether");
	if (pd_proto_name(flow->proto))
		return format_word("%s", pd_proto_name(flow->proto));
	return format_word("ip%u", flow->proto);
}

const char *proto_name(u8 proto)
{
	static const char *const names[] = {
		[2] = "igmp",	[4] = "ipip",	   [33] = "dccp",
		[41] = "ipv6",	[46] = "rsvp",	   [47] = "gre",
		[50] = "esp",	[51] = "ah",	   [88] = "eigrp",
		[89] = "ospf",	[103] = "pim",	   [112] = "vrrp",
		[115] = "l2tp", [136] = "udplite",
	};

	return pd_proto_name(proto)		 ?:
		       proto < ARRAY_SIZE(names) ? names[proto] :
						   NULL;
}

struct word format_proto(const struct pd_flow *flow)
{
	if (flow->family != PD_FAMILY_ETHER && proto_name(flow->proto))
		return format_word("%s", proto_name(flow->proto));
	return format_proto_id(flow);
}

struct word format_address(u8 family, const u8 *address)
{
	struct word word = {};

	inet_ntop(family == PD_FAMILY_IPV6 ? AF_INET6 : AF_INET, address,
		  word.s, sizeof(word.s));
	return word;
}

static struct word format_end(const struct pd_flow *flow, const u8 *address,
			      __be16 port)
{
	struct word host = format_address(flow->family, address);

	if (!flow->has_ports)
		return host;
	if (flow->family == PD_FAMILY_IPV6)
		return format_word("[%s]:%u", host.s, ntohs(port));
	return format_word("%s:%u", host.s, ntohs(port));
}

static struct word format_ends(struct word proto, const struct pd_flow *flow)
{
	if (flow->family == PD_FAMILY_ETHER)
		return format_word("ether 0x%04x", ntohs(flow->dport));
	return format_word("%s %s > %s", proto.s,
			   format_end(flow, flow->src, flow->sport).s,
			   format_end(flow, flow->dst, flow->dport).s);
}

struct word format_flow(const struct pd_flow *flow)
{
	return format_ends(format_proto(flow), flow);
}

struct word format_flow_id(const struct pd_flow *flow)
{
	return format_ends(format_proto_id(flow), flow);
}

const char *state_name(enum pd_state state)
{
	static const char *const names[] = {
		[PD_STATE_STARTING] = "starting",
		[PD_STATE_RUNNING] = "running",
		[PD_STATE_STOPPING] = "stopping",
		[PD_STATE_STOPPED] = "stopped",
	};

	return state < ARRAY_SIZE(names) ? names[state] : "unknown";
}

struct word format_labels(u32 mask)
{
	struct word word = {};
	size_t len = 0;

	pd_for_each_source(i, mask) {
		if (len)
			word.s[len++] = ',';
		word.s[len++] = report_label(i);
	}
	return word;
}

/* Three significant digits, less the zeros that end a fraction. */
static struct word significant(double value)
{
	return format_word(value < 999.5 ? "%.3g" : "%.0f", value);
}

struct word format_duration(u64 ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	u64 seconds = ns / NSEC_PER_SEC;
	double value = (double)ns;
	size_t unit = 0;

	if (seconds >= 86400)
		return format_word("%llud%02lluh", seconds / 86400,
				   seconds / 3600 % 24);
	if (seconds >= 3600)
		return format_word("%lluh%02llum", seconds / 3600,
				   seconds / 60 % 60);
	if (seconds >= 120)
		return format_word("%llum%02llus", seconds / 60, seconds % 60);
	for (; value >= 999.5 && unit < ARRAY_SIZE(units) - 1; unit++)
		value /= 1000;
	return format_word("%s %s", significant(value).s, units[unit]);
}

struct word format_time(u64 ns)
{
	time_t seconds = (time_t)(ns / NSEC_PER_SEC);
	char date[32] = "";
	struct tm tm;

	if (gmtime_r(&seconds, &tm))
		strftime(date, sizeof(date), "%Y-%m-%dT%H:%M:%S", &tm);
	return format_word("%s.%09lluZ", date, ns % NSEC_PER_SEC);
}

struct word format_clock(u64 ns, int digits)
{
	struct word fraction = format_word(".%09llu", ns % NSEC_PER_SEC);
	time_t seconds = (time_t)(ns / NSEC_PER_SEC);
	struct tm tm = {};

	localtime_r(&seconds, &tm);
	return format_word("%02d:%02d:%02d%.*s", tm.tm_hour, tm.tm_min,
			   tm.tm_sec, digits ? digits + 1 : 0, fraction.s);
}

static struct word format_local(u64 ns, const char *form)
{
	time_t seconds = (time_t)(ns / NSEC_PER_SEC);
	struct word word = {};
	struct tm tm;

	if (localtime_r(&seconds, &tm))
		strftime(word.s, sizeof(word.s) / 2, form, &tm);
	return word;
}

struct word format_day(u64 ns)
{
	return format_local(ns, "%F %Z");
}

struct word format_dates(u64 from, u64 to)
{
	if (strcmp(format_day(from).s, format_day(to).s))
		return format_word("%s to %s", format_local(from, "%F %T %Z").s,
				   format_local(to, "%F %T %Z").s);
	if (from / NSEC_PER_SEC == to / NSEC_PER_SEC)
		return format_local(from, "%F %T %Z");
	return format_word("%s to %s", format_local(from, "%F %T").s,
			   format_local(to, "%T %Z").s);
}

struct word format_count(u64 count, int width)
{
	struct word word = format_word("%llu", count);
	double value = (double)count / 1000;
	const char *unit = "kMGTPE";

	if ((int)strlen(word.s) <= width)
		return word;
	for (; value >= 999.5; unit++)
		value /= 1000;
	return format_word("%s%c", significant(value).s, *unit);
}

struct word format_percent(double share)
{
	if (share <= 0)
		return format_word("0%%");
	if (share >= 1)
		return format_word("100%%");
	if (share < 0.0001)
		return format_word("<0.01%%");
	if (share > 0.999)
		return format_word(">99.9%%");
	return format_word(share < 0.001 ? "%.2f%%" : "%.1f%%", share * 100);
}

static struct word format_mac(const u8 *mac)
{
	return format_word("%02x:%02x:%02x:%02x:%02x:%02x", mac[0], mac[1],
			   mac[2], mac[3], mac[4], mac[5]);
}

static struct word format_vlan(u16 outer, u16 inner)
{
	const u16 id = PD_VLAN_TAGGED - 1;

	if (!(outer & PD_VLAN_TAGGED))
		return format_word("none");
	if (!(inner & PD_VLAN_TAGGED))
		return format_word("%u", outer & id);
	return format_word("%u.%u", outer & id, inner & id);
}

struct word format_value(enum pd_value_kind kind, u8 family, const u8 *value)
{
	switch (kind) {
	case PD_VALUE_NUMBER:
		return format_word("%u", pd_be32(value));
	case PD_VALUE_VLAN:
		return format_vlan(pd_be16(value), pd_be16(value + 2));
	case PD_VALUE_MAC:
		return format_word("%s > %s", format_mac(value + 6).s,
				   format_mac(value).s);
	case PD_VALUE_ADDR:
		return format_address(family, value);
	default:
		return (struct word){};
	}
}

/* These give the length of the character at @text, or 0 to escape its byte. */
static size_t utf8_char(const char *text)
{
	static const u32 least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const u8 *bytes = (const u8 *)text;
	size_t len = 8 - fls((u8)~bytes[0]);
	u32 code;

	if (!len)
		return 1;
	if (len == 1 || len > 4)
		return 0;
	code = bytes[0] & (0x7f >> len);
	for (size_t i = 1; i < len; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	if (code < least[len] || code > 0x10ffff || code >> 11 == 0xd800 >> 11)
		return 0;
	return len;
}

/* Characters of no width are out, as they include those that reorder text. */
static size_t terminal_char(const char *text)
{
	size_t left = strnlen(text, 8), len;
	mbstate_t state = {};
	wchar_t wide;

	len = mbrtowc(&wide, text, left, &state);
	return len <= left && wcwidth(wide) > 0 ? len : 0;
}

static char *escape(const char *text, size_t (*accept)(const char *))
{
	char *copy = xcalloc(strlen(text) + 1, 4), *to = copy;

	while (*text) {
		size_t len = accept(text);

		if (len) {
			to = mempcpy(to, text, len);
			text += len;
		} else {
			to += snprintf(to, 5, "\\x%02x", (u8)*text++);
		}
	}
	return copy;
}

char *escape_utf8(const char *text)
{
	return escape(text, utf8_char);
}

char *escape_terminal(const char *text)
{
	return escape(text, terminal_char);
}

#define LEVELS 8

static const char *glyph(size_t level)
{
	static const char *const glyphs[][LEVELS + 1] = {
		{ " ", "_", ".", ":", "-", "=", "+", "*", "#" },
		{ " ", "\u2581", "\u2582", "\u2583", "\u2584", "\u2585",
		  "\u2586", "\u2587", "\u2588" },
	};

	return glyphs[!strcmp(nl_langinfo(CODESET), "UTF-8")][level];
}

static size_t scale(u64 value, u64 most, size_t steps)
{
	if (value >= most)
		return value ? steps : 0;
	return (size_t)ceil((double)value / (double)most * (double)steps);
}

struct spark spark_line(const u64 *values, size_t count)
{
	struct spark spark = {};
	char *end = spark.s;
	u64 most = 0;

	for (size_t i = 0; i < count; i++)
		most = max(most, values[i]);
	for (size_t i = 0; i < count && i < SPARK_MAX; i++)
		end = stpcpy(end, glyph(scale(values[i], most, LEVELS)));
	return spark;
}

struct spark spark_bar(u64 value, u64 most, size_t width)
{
	size_t len = scale(value, most, min_t(size_t, width, SPARK_MAX));
	struct spark spark = {};
	char *end = spark.s;

	while (len--)
		end = stpcpy(end, glyph(LEVELS));
	return spark;
}
