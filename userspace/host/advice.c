// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "host/advice.h"
#include "host/netns.h"
#include "host/rtnl.h"
#include "report/format.h"

/* Finding a socket's process reads every process's files. */
#define MOST_SOCKETS 8
#define LISTENING 0x0a

#define SAY(...) snprintf(cause->advice, sizeof(cause->advice), __VA_ARGS__)

/* Its value, or "?". @name has slashes, since an interface's may have dots. */
static struct word sysctl(const char *name)
{
	FILE *file = fopen(format_word("/proc/sys/net/%s", name).s, "re");
	struct word value = { "?" };

	if (file && fgets(value.s, 24, file))
		value.s[strcspn(value.s, "\n")] = '\0';
	if (file)
		fclose(file);
	return value;
}

/* The inode of a socket that is bound to @flow's destination port, or "". */
static struct word find_socket(const struct pd_flow *flow, bool listening)
{
	struct word inode = {}, port = format_word(":%04X", ntohs(flow->dport));

	for (int v6 = 0; v6 < 2 && !inode.s[0]; v6++) {
		FILE *file =
			fopen(format_word("/proc/thread-self/net/%s%s",
					  format_proto(flow).s, v6 ? "6" : "")
				      .s,
			      "re");
		char line[256], local[64], state[4];
		struct word found;

		while (file && !inode.s[0] && fgets(line, sizeof(line), file)) {
			if (sscanf(line,
				   "%*s %63s %*s %3s %*s %*s %*s %*s %*s %20s",
				   local, state, found.s) == 3 &&
			    strstr(local, port.s) && strcmp(found.s, "0") &&
			    (!listening ||
			     strtoul(state, NULL, 16) == LISTENING))
				inode = found;
		}
		if (file)
			fclose(file);
	}
	return inode;
}

/* "nginx[812]", or else a stand-in. */
static struct word find_process(const struct pd_flow *flow, bool listening)
{
	struct word inode = find_socket(flow, listening), name = {};
	struct word wanted = format_word("socket:[%s]", inode.s);
	glob_t files = {};

	if (inode.s[0])
		glob("/proc/[0-9]*/fd/*", GLOB_NOSORT, NULL, &files);
	for (size_t i = 0; i < files.gl_pathc && !name.s[0]; i++) {
		char *pid = files.gl_pathv[i] + strlen("/proc/");
		struct word target = {};

		if (readlink(files.gl_pathv[i], target.s,
			     sizeof(target.s) - 1) < 0 ||
		    strcmp(target.s, wanted.s))
			continue;
		pid[strcspn(pid, "/")] = '\0';
		process_name(pid, name.s, sizeof(name.s));
	}
	globfree(&files);
	return name.s[0] ? name : format_word("The program");
}

static void advise_socket(struct report_cause *cause, bool search)
{
	bool listening = cause->kind == PD_KIND_LISTEN_OVERFLOW;
	struct word process = search ? find_process(&cause->flow, listening) :
				       format_word("The program");

	if (listening)
		SAY("%.60s on port %u accepts too slowly; see ss -ltn, and net.core.somaxconn = %.24s.",
		    process.s, ntohs(cause->flow.dport),
		    sysctl("core/somaxconn").s);
	else
		SAY("%.60s on port %u reads too slowly; see ss -nm, and net.core.rmem_max = %.24s.",
		    process.s, ntohs(cause->flow.dport),
		    sysctl("core/rmem_max").s);
}

static void advise_route(struct report_cause *cause, const char *to)
{
	bool v6 = cause->flow.family == PD_FAMILY_IPV6;
	struct word name = format_word("ipv%d/conf/%s/forwarding", v6 ? 6 : 4,
				       v6 ? "all" : cause->interface);

	if (!strcmp(sysctl(name.s).s, "0"))
		SAY("%.46s is not this host, and net.ipv%d.conf.%s.forwarding = 0.",
		    to, v6 ? 6 : 4, v6 ? "all" : cause->interface);
	else
		SAY("Nothing leads to %.46s; see ip route get %.46s.", to, to);
}

static void advise_neighbour(struct report_cause *cause)
{
	u8 address[16];

	rtnl_next_hop(&cause->flow, address);
	SAY("%.46s did not answer in time; see ip neighbour show dev %s.",
	    format_address(cause->flow.family, address).s, cause->interface);
}

/* Addresses are those of the first packet that was dropped there. */
static void advise(struct report_cause *cause, bool search)
{
	struct word dst = format_address(cause->flow.family, cause->flow.dst);
	struct word src = format_address(cause->flow.family, cause->flow.src);
	const char *dev = cause->interface;

	switch (cause->kind) {
	case PD_KIND_POLICY:
		SAY("No rule accepted them, such as those from %.46s to %.46s.",
		    src.s, dst.s);
		break;
	case PD_KIND_CONNTRACK_FULL:
		SAY("Raise net.netfilter.nf_conntrack_max = %.24s; %.24s entries are in use.",
		    sysctl("netfilter/nf_conntrack_max").s,
		    sysctl("netfilter/nf_conntrack_count").s);
		break;
	case PD_KIND_NAT_EXHAUSTED:
		SAY("Give the NAT rule more ports or addresses; see conntrack -L -d %.46s.",
		    dst.s);
		break;
	case PD_KIND_NO_BACKEND:
		SAY("The service at %.46s port %u has no server that is available; see ipvsadm -Ln.",
		    dst.s, ntohs(cause->flow.dport));
		break;
	case PD_KIND_NO_ROUTE:
		advise_route(cause, dst.s);
		break;
	case PD_KIND_BLACKHOLE:
		SAY("See ip route show table all match %.46s.", dst.s);
		break;
	case PD_KIND_RP_FILTER:
		SAY("The route to %.46s leaves by another interface; net.ipv4.conf.%s.rp_filter = %.24s, and all = %.24s.",
		    src.s, dev,
		    sysctl(format_word("ipv4/conf/%s/rp_filter", dev).s).s,
		    sysctl("ipv4/conf/all/rp_filter").s);
		break;
	case PD_KIND_TTL:
		SAY("Unless it is traceroute, look for a routing loop towards %.46s.",
		    dst.s);
		break;
	case PD_KIND_MTU:
		SAY("%s has an MTU of %u; check that ICMP errors reach %.46s.",
		    dev, rtnl_link(dev).mtu, src.s);
		break;
	case PD_KIND_NEIGHBOUR:
		advise_neighbour(cause);
		break;
	case PD_KIND_LINK_DOWN:
		SAY("Check the cable or the far end; see ip link show dev %s.",
		    dev);
		break;
	case PD_KIND_QDISC:
		SAY("Its qdisc is %s; see tc -s qdisc show dev %s.",
		    cause->qdisc[0] ? cause->qdisc : "unknown", dev);
		break;
	case PD_KIND_TC:
		SAY("See tc -s filter show dev %s %s.", dev,
		    strcmp(cause->name, "TC_EGRESS") ? "ingress" : "egress");
		break;
	case PD_KIND_XFRM:
		SAY("See ip xfrm policy and ip xfrm state for %.46s and %.46s.",
		    src.s, dst.s);
		break;
	case PD_KIND_NO_PEER:
		SAY("No peer that can be reached has %.46s among its allowed IPs; see wg show %s.",
		    dst.s, dev);
		break;
	case PD_KIND_NO_SOCKET:
		SAY("The first was for %.46s port %u; see ss -lnp.", dst.s,
		    ntohs(cause->flow.dport));
		break;
	case PD_KIND_SOCKET_BUFFER:
	case PD_KIND_LISTEN_OVERFLOW:
		advise_socket(cause, search);
		break;
	case PD_KIND_CHECKSUM:
		SAY("Look at the link and the offloads between %.46s and %s; see ethtool -S.",
		    src.s, dev);
		break;
	case PD_KIND_BRIDGE:
		SAY("See bridge -d link show dev %s, and bridge vlan.", dev);
		break;
	default:
		break;
	}
}

void advice_add(struct report *report, u32 netns)
{
	u32 sockets = 0;

	for (size_t i = 0; i < report->num_causes; i++) {
		struct report_cause *cause = &report->causes[i];

		if (cause->netns != netns)
			continue;
		sockets += cause->kind == PD_KIND_SOCKET_BUFFER ||
			   cause->kind == PD_KIND_LISTEN_OVERFLOW;
		advise(cause, sockets <= MOST_SOCKETS);
	}
}
