/* SPDX-License-Identifier: GPL-2.0 */
/* Why a packet was missing. */
#ifndef _PD_PACKET_CAUSE_H
#define _PD_PACKET_CAUSE_H

#include <linux/compiler.h>
#include <linux/types.h>

/* A reason is one of these, or PD_CAUSE_KERNEL plus an enum skb_drop_reason. */
enum pd_reason {
	PD_CAUSE_UNKNOWN,
	PD_CAUSE_DUPLICATE,
	PD_CAUSE_ELSEWHERE,
	PD_CAUSE_KERNEL,
};

/*
 * X(NAME, name, meaning). Unlike a reason, a kind is the same on every kernel.
 * Positions are netlink's values: add at the end only.
 */
/* clang-format off */
#define PD_KINDS(X)							       \
	X(UNKNOWN, unknown, "no drop was seen")				       \
	X(DUPLICATE, duplicate, "a surplus copy, not a loss")		       \
	X(ELSEWHERE, elsewhere, "another way in or out, not a loss")	       \
	X(OTHER, other, "dropped by the kernel")			       \
	X(RULE, rule, "a firewall rule")				       \
	X(POLICY, policy, "a firewall chain's policy")			       \
	X(CONNTRACK_FULL, conntrack_full, "the conntrack table was full")      \
	X(NAT_EXHAUSTED, nat_exhausted, "NAT had no free port")		       \
	X(NO_BACKEND, no_backend, "IPVS had no server")			       \
	X(NO_ROUTE, no_route, "no route")				       \
	X(BLACKHOLE, blackhole, "a blackhole route")			       \
	X(RP_FILTER, rp_filter, "no route back that way")		       \
	X(TTL, ttl, "an expired TTL")					       \
	X(MTU, mtu, "larger than the MTU")				       \
	X(NEIGHBOUR, neighbour, "the next hop did not answer ARP or ND")       \
	X(LINK_DOWN, link_down, "the link was down")			       \
	X(QDISC, qdisc, "a full queue, a shaper or netem")		       \
	X(TC, tc, "a tc filter or policer")				       \
	X(XFRM, xfrm, "an IPsec policy or state")			       \
	X(NO_PEER, no_peer, "WireGuard had no peer")			       \
	X(NO_SOCKET, no_socket, "nothing listens on the port")		       \
	X(SOCKET_BUFFER, socket_buffer, "the socket's buffer was full")	       \
	X(LISTEN_OVERFLOW, listen_overflow, "the accept queue was full")       \
	X(CHECKSUM, checksum, "a bad checksum")				       \
	X(BRIDGE, bridge, "the bridge: a port's state or VLANs")
/* clang-format on */

enum pd_kind {
#define PD_ENUM(NAME, ...) PD_KIND_##NAME,
	PD_KINDS(PD_ENUM)
#undef PD_ENUM
	PD_NUM_KINDS
};

/* Packed, as it is compared as bytes. Only a kernel drop has more than a reason. */
struct pd_cause {
	u64 location; /* a text address, never to be shown */
	u16 site; /* the module's number for all else that it knows, or 0 */
	u16 kind; /* see pd_cause_kind() */
	u32 reason;
} __packed __aligned(4);

static inline enum pd_kind pd_cause_kind(const struct pd_cause *cause)
{
	if (cause->reason < PD_CAUSE_KERNEL)
		return (enum pd_kind)cause->reason;
	return cause->kind ?: PD_KIND_OTHER;
}

static inline const char *pd_kind_name(enum pd_kind kind)
{
#define PD_NAME(NAME, name, ...) #name,
	static const char *const names[] = { PD_KINDS(PD_NAME) };
#undef PD_NAME

	return names[kind];
}

/* The name of a reason below PD_CAUSE_KERNEL, which is that of its kind. */
static inline const char *pd_reason_name(u32 reason)
{
	return pd_kind_name(reason < PD_CAUSE_KERNEL ? reason : 0);
}

#endif
