// SPDX-License-Identifier: GPL-2.0
/* The inverse of format_flow(). */
#include <arpa/inet.h>
#include <linux/kernel.h>
#include <stdlib.h>
#include <string.h>

#include "cli/parse.h"
#include "report/format.h"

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
		if (pd_proto_name(*proto) &&
		    !strcmp(pd_proto_name(*proto), text))
			return NULL;
	}
	if (strncmp(text, "ip", 2) || parse_number(text + 2, &number) ||
	    number > U8_MAX)
		return "start with tcp, udp, sctp, icmp, icmp6, ether, or a number as in ip47";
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

	problem = parse_end(from, &src);
	if (!problem)
		problem = parse_end(to, &dst);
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
