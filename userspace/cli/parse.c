// SPDX-License-Identifier: GPL-2.0
/* Numbers and times are read as integers, so that nothing is rounded. */
#include <arpa/inet.h>
#include <ctype.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "cli/parse.h"
#include "core/packet/record.h"
#include "report/format.h"

#define BILLION 1000000000ULL
#define MINUTE (60 * NSEC_PER_SEC)

/* These advance *@at. A value too large becomes U64_MAX, to fail any limit. */
static bool take_number(const char **at, u64 *number)
{
	const char *start = *at;

	for (*number = 0; isdigit((u8)(*at)[0]); ++*at)
		if (__builtin_mul_overflow(*number, 10, number) ||
		    __builtin_add_overflow(*number, **at - '0', number))
			*number = U64_MAX;
	return *at != start;
}

static bool take_char(const char **at, const char *choices)
{
	if (!**at || !strchr(choices, **at))
		return false;
	++*at;
	return true;
}

/* The digits after a point, in billionths. */
static bool take_fraction(const char **at, u64 *billionths)
{
	u64 place = BILLION / 10;

	*billionths = 0;
	if (**at != '.' || !isdigit((u8)(*at)[1]))
		return false;
	for (++*at; isdigit((u8)(*at)[0]); ++*at, place /= 10)
		*billionths += place * (**at - '0');
	return true;
}

static bool take_decimal(const char **at, u64 *whole, u64 *billionths)
{
	bool digits = take_number(at, whole);

	return take_fraction(at, billionths) || digits;
}

static u64 take_unit(const char **at)
{
	static const struct {
		const char *name;
		u64 ns;
	} units[] = {
		{ "ns", 1 },
		{ "us", NSEC_PER_USEC },
		{ "ms", NSEC_PER_MSEC },
		{ "s", NSEC_PER_SEC },
		{ "min", MINUTE },
		{ "m", MINUTE },
		{ "h", 60 * MINUTE },
		{ "d", 24 * 60 * MINUTE },
	};

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		size_t len = strlen(units[i].name);

		if (!strncmp(*at, units[i].name, len)) {
			*at += len;
			return units[i].ns;
		}
	}
	return 0;
}

const char *parse_number(const char *text, u64 *number)
{
	if (!take_number(&text, number) || *text)
		return "give a whole number";
	return NULL;
}

const char *parse_duration(const char *text, u64 *ns)
{
	const char *at = text;

	*ns = 0;
	do {
		bool first = at == text;
		u64 whole, part, unit;

		if (!take_decimal(&at, &whole, &part))
			return "give a duration such as 500ms, 30s or 1h30m";

		/* A bare number is seconds, as it is for sleep(1). */
		unit = first && !*at ? NSEC_PER_SEC : take_unit(&at);
		if (!unit)
			return "give a duration in ns, us, ms, s, m, h or d";
		part = unit < BILLION ? part * unit / BILLION :
					part * (unit / BILLION);
		if (__builtin_mul_overflow(whole, unit, &whole) ||
		    __builtin_add_overflow(*ns, whole, ns) ||
		    __builtin_add_overflow(*ns, part, ns) || *ns > S64_MAX)
			return "give a duration under 292 years";
	} while (*at);
	return NULL;
}

/* Exactly @digits, at most @most, and then one of @next if there are any. */
static bool take_field(const char **at, int digits, int most, const char *next,
		       int *field)
{
	const char *start = *at;
	u64 number;

	if (!take_number(at, &number) || *at - start != digits ||
	    number > (u64)most)
		return false;
	*field = (int)number;
	return !*next || take_char(at, next);
}

static bool take_zone(const char **at, int *seconds)
{
	int sign = **at == '-' ? -1 : 1, hours = 0, minutes = 0;

	if (!take_char(at, "Zz") &&
	    !(take_char(at, "+-") && take_field(at, 2, 23, ":", &hours) &&
	      take_field(at, 2, 59, "", &minutes)))
		return false;
	*seconds = sign * (hours * 60 + minutes) * 60;
	return true;
}

#define TIME_USAGE \
	"give a duration ago, as in 30s, or a time, as in 04:00, '2025-03-01 04:00' or 2025-03-01T04:00:00Z"

/* H:MM, with perhaps seconds and their fraction. */
static bool take_clock(const char **at, struct tm *tm, u64 *fraction)
{
	if (!take_field(at, (*at)[0] && (*at)[1] == ':' ? 1 : 2, 23, ":",
			&tm->tm_hour) ||
	    !take_field(at, 2, 59, "", &tm->tm_min))
		return false;
	if (!take_char(at, ":"))
		return true;
	if (!take_field(at, 2, 60, "", &tm->tm_sec))
		return false;
	take_fraction(at, fraction);
	return true;
}

/* Local, unless it ends with a zone. */
static const char *parse_time(const char *at, u64 *ns)
{
	struct tm tm = { .tm_isdst = -1 }, day;
	int zone = 0, month;
	u64 fraction = 0;
	s64 seconds;
	bool local;

	if (!take_field(&at, 4, 9999, "-", &tm.tm_year) ||
	    !take_field(&at, 2, 12, "-", &month) ||
	    !take_field(&at, 2, 31, "", &tm.tm_mday))
		return TIME_USAGE;
	tm.tm_year -= 1900;
	tm.tm_mon = month - 1;
	day = tm;
	if (*at && !(take_char(&at, "Tt ") && take_clock(&at, &tm, &fraction)))
		return TIME_USAGE;
	local = !*at;
	take_char(&at, " ");
	if (!strcmp(at, "UTC"))
		at = "Z";
	if (!local && (!take_zone(&at, &zone) || *at))
		return "end the time with nothing, Z, UTC or a zone such as +02:00";

	timegm(&day);
	if (day.tm_mon != month - 1)
		return "give a date that exists";
	seconds = local ? (s64)mktime(&tm) : (s64)timegm(&tm) - zone;
	if (seconds < 0 || seconds >= S64_MAX / NSEC_PER_SEC)
		return "give a time from 1970 to 2261";
	*ns = seconds * BILLION + fraction;
	return NULL;
}

const char *parse_moment(const char *text, struct moment *moment)
{
	const char *at = text;
	struct tm tm = {};

	*moment = (struct moment){ 0, MOMENT_AGO };
	if (!strcmp(text, "now") || !parse_duration(text, &moment->ns))
		return NULL;
	*moment = (struct moment){ 0, MOMENT_OF_DAY };
	if (take_clock(&at, &tm, &moment->ns) && !*at) {
		moment->ns += ((tm.tm_hour * 60 + tm.tm_min) * 60 + tm.tm_sec) *
			      BILLION;
		return NULL;
	}
	moment->kind = MOMENT_TIME;
	return parse_time(text, &moment->ns);
}

const char *parse_grouping(const char *text, struct grouping *grouping)
{
	u64 bits;

	*grouping = (struct grouping){ BY_NET };
	if (!strncmp(text, "net/", 4)) {
		if (parse_number(text + 4, &bits) ||
		    bits < PD_SHORTEST_PREFIX || bits > 128)
			return "give a length from 8 to 32 for IPv4, or from 33 to 128 for IPv6";
		grouping->bits = bits;
		return NULL;
	}
	for (grouping->by = 0; grouping->by < NUM_BYS; grouping->by++)
		if (!strcmp(text, by_names[grouping->by]))
			return NULL;
	return "give flow, src, dst, host, net, net/N, port, cause or interface";
}

const char *parse_loss_limit(const char *text, struct report_limits *limits)
{
	u64 whole, part;

	limits->has_loss = true;
	limits->is_share = parse_number(text, &limits->loss);
	if (!limits->is_share)
		return NULL;
	if (!take_decimal(&text, &whole, &part) || strcmp(text, "%") ||
	    whole > 100 || whole * BILLION + part > 100 * BILLION)
		return "give a number of packets, or a share up to 100%, as in 0.1%";
	limits->loss = (whole * BILLION + part) / 100;
	return NULL;
}

const char *parse_span(const char *text, u64 *from, u64 *to)
{
	if (!take_number(&text, from) || !take_char(&text, ":") ||
	    !take_number(&text, to) || *text)
		return "give I:J, as in 1:1000 for the latest 1000 packets";
	if (!*from)
		return "packets count from 1, the most recent";
	if (*from > *to)
		return "the span is reversed, so put the lesser number first";
	return NULL;
}

const char *parse_epsilon(const char *text, struct fraction *share)
{
	const char *usage =
		"give a share above 0 and up to 1, as in 1/256 or 0.0039";
	u64 whole, part;

	if (strchr(text, '/')) {
		if (!take_number(&text, &share->above) ||
		    !take_char(&text, "/") ||
		    !take_number(&text, &share->below))
			return usage;
	} else {
		if (!take_decimal(&text, &whole, &part) || whole > 1)
			return usage;
		*share = (struct fraction){ whole * BILLION + part, BILLION };
	}
	if (*text || !share->above || share->above > share->below ||
	    share->above > U32_MAX)
		return usage;
	return NULL;
}

const char *parse_offset(const char *text, u32 *source, s64 *ns)
{
	const char *problem;
	bool behind;
	u64 size;

	if (text[0] < 'A' || text[0] >= 'A' + PD_MAX_SOURCES || text[1] != '=')
		return "give LABEL=D, as in B=1.5s or B=-20ms";
	if (text[0] == 'A')
		return "clocks are measured against A's, so name another source";
	*source = text[0] - 'A';
	text += 2;
	behind = *text == '-';
	take_char(&text, "+-");
	problem = parse_duration(text, &size);
	if (!problem)
		*ns = behind ? -(s64)size : (s64)size;
	return problem;
}

#define FLOW_USAGE \
	"write it as reports do: 'udp 192.0.2.2:4000 > 198.51.100.2:53'"

struct end {
	u8 address[16];
	u8 family;
	bool has_port;
	__be16 port;
};

static const char *parse_ether(const char *text, struct pd_flow *flow)
{
	size_t digits;

	if (strncmp(text, "0x", 2))
		return "write an EtherType as in 'ether 0x88b5'";
	digits = strspn(text + 2, "0123456789abcdefABCDEF");
	if (!digits || digits > 4 || text[2 + digits])
		return "an EtherType has up to four hexadecimal digits";
	flow->dport = htons((u16)strtoul(text, NULL, 16));
	return NULL;
}

static const char *parse_proto(const char *text, u8 *proto)
{
	u64 number;

	for (number = 0; number <= U8_MAX; number++) {
		*proto = (u8)number;
		if (proto_name(*proto) && !strcmp(proto_name(*proto), text))
			return NULL;
	}
	if (strncmp(text, "ip", 2) || parse_number(text + 2, &number) ||
	    number > U8_MAX)
		return "start with a protocol such as tcp, udp, icmp6, gre or ether, or a number as in ip47";
	*proto = (u8)number;
	return NULL;
}

static const char *parse_end(char *text, struct end *end)
{
	char *port = strchr(text, ':'), *close = strchr(text, ']');
	u64 number = 0;

	*end = (struct end){ .family = PD_FAMILY_IPV6 };
	if (*text == '[' && close && (!close[1] || close[1] == ':')) {
		text++;
		*close = '\0';
		port = close[1] ? close + 1 : NULL;
	} else if (port && strchr(port + 1, ':')) {
		port = NULL;
	} else {
		end->family = PD_FAMILY_IPV4;
	}
	if (port) {
		*port++ = '\0';
		if (parse_number(port, &number) || number > U16_MAX)
			return "a port is a number up to 65535";
	}
	end->has_port = port;
	end->port = htons((u16)number);
	if (inet_pton(end->family == PD_FAMILY_IPV6 ? AF_INET6 : AF_INET, text,
		      end->address) != 1)
		return "give numeric addresses, as in 192.0.2.2:80 or [2001:db8::1]:80";
	return NULL;
}

static const char *parse_ends(char *from, char *to, struct pd_flow *flow)
{
	const char *problem;
	struct end src, dst;

	problem = parse_end(from, &src) ?: parse_end(to, &dst);
	if (problem)
		return problem;
	if (src.family != dst.family)
		return "give two addresses of the same IP version";
	if (src.has_port != dst.has_port)
		return "give both ports or neither";
	if (src.has_port &&
	    (flow->proto == IPPROTO_ICMP || flow->proto == IPPROTO_ICMPV6))
		return "leave out the ports, since ICMP has none";
	memcpy(flow->src, src.address, sizeof(flow->src));
	memcpy(flow->dst, dst.address, sizeof(flow->dst));
	flow->sport = src.port;
	flow->dport = dst.port;
	flow->family = src.family;
	flow->has_ports = src.has_port;
	return NULL;
}

const char *parse_flow(const char *text, struct pd_flow *flow)
{
	struct word copy = format_word("%s", text);
	char *words[5], *rest = copy.s;
	const char *problem;
	size_t count = 0;

	*flow = (struct pd_flow){};
	if (strcmp(copy.s, text))
		return FLOW_USAGE;
	for (; count < ARRAY_SIZE(words); count++) {
		words[count] = strtok_r(count ? NULL : copy.s, " \t", &rest);
		if (!words[count])
			break;
	}
	if (count == 2 && !strcmp(words[0], "ether"))
		return parse_ether(words[1], flow);
	if (count != 4 || strcmp(words[2], ">"))
		return FLOW_USAGE;
	problem = parse_proto(words[0], &flow->proto);
	return problem ? problem : parse_ends(words[1], words[3], flow);
}
