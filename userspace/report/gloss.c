// SPDX-License-Identifier: GPL-2.0
/* The kernel's drop reasons, in plain words. */
#include <fnmatch.h>

#include "report/summary.h"

/* Patterns of the name and of the location. The first that fits wins. */
static const struct {
	const char *name, *location, *gloss;
} glosses[] = {
	{ "unknown", "*", "no drop was seen" },
	{ "duplicate", "*", "a surplus copy, not a loss" },
	{ "NETFILTER_DROP", "*", "a firewall rule" },
	{ "IP_INHDR", "*", "often an expired TTL" },
	{ "IP_INNOROUTES", "*", "no route" },
	{ "IP_OUTNOROUTES", "*", "no route" },
	{ "IP_INADDRERRORS", "*", "forwarding is off, or a bad address" },
	{ "IP_RPFILTER", "*", "rp_filter: no route back that way" },
	{ "IP_CSUM", "*", "a bad IP header checksum" },
	{ "*_CSUM", "*", "a bad checksum" },
	{ "IP_NOPROTO", "*", "no handler for the protocol" },
	{ "IPV6DISABLED", "*", "IPv6 is off on the interface" },
	{ "IPV6_BAD_EXTHDR", "*", "a bad extension header" },
	{ "PKT_TOO_BIG", "*", "larger than the MTU" },
	{ "PKT_TOO_SMALL", "*", "shorter than its headers say" },
	{ "QDISC_*", "*", "a full queue, a shaper or netem" },
	{ "TC_INGRESS", "*", "a tc ingress filter or policer" },
	{ "TC_EGRESS", "*", "a tc egress filter or policer" },
	{ "XDP", "*", "an XDP program" },
	{ "XFRM_POLICY", "*", "an IPsec policy" },
	{ "CPU_BACKLOG", "*", "netdev_max_backlog was reached" },
	{ "FULL_RING", "*", "the device's ring was full" },
	{ "DEV_READY", "*", "the device was not ready" },
	{ "NEIGH_QUEUEFULL", "*", "too many awaited ARP or ND" },
	{ "NEIGH_*", "*", "the next hop did not answer ARP or ND" },
	{ "OTHERHOST", "*", "addressed to another MAC address" },
	{ "UNICAST_IN_L2_MULTICAST", "*", "unicast IP in a multicast frame" },
	{ "UNHANDLED_PROTO", "*", "no handler for the EtherType" },
	{ "NO_SOCKET", "*", "nothing listens on the port" },
	{ "SOCKET_FILTER", "*", "a socket's filter" },
	{ "SOCKET_*", "*", "the socket's buffer was full" },
	{ "FRAG_REASM_TIMEOUT", "*", "other fragments never came" },
	{ "DUP_FRAG", "*", "a repeated fragment" },
	{ "NOMEM", "*", "out of memory" },
	{ "NOT_SPECIFIED", "*codel*", "queue management: a standing queue" },
	{ "NOT_SPECIFIED", "*cake*", "queue management: a standing queue" },
	{ "NOT_SPECIFIED", "*queue*", "probably a qdisc" },
	{ "NOT_SPECIFIED", "br_*", "the bridge: port state, VLAN or MTU" },
	{ "NOT_SPECIFIED", "*", "the kernel gave no reason" },
};

const char *cause_gloss(const char *name, const char *location)
{
	for (size_t i = 0; i < ARRAY_SIZE(glosses); i++)
		if (!fnmatch(glosses[i].name, name, 0) &&
		    !fnmatch(glosses[i].location, location, 0))
			return glosses[i].gloss;
	return NULL;
}
