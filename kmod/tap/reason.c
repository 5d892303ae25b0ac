// SPDX-License-Identifier: GPL-2.0
/* Reasons come and go between kernels, so they are known here by their names. */
#include <linux/glob.h>
#include <linux/hash.h>
#include <net/route.h>

#include "compat/kernel.h"
#include "core/account/cause.h"
#include "reason.h"

#define SITE_BITS 6
#define SITE_SHIFT 3

/* What a reason, or else the function that gives it, says of a drop. */
enum meaning {
	PLAIN,
	LATE,
	HARMLESS,
	EARLY, /* a function only: the packet was still being forwarded */
	SPLITS, /* a function only: it frees an aggregate that it has cut up */
	UNASKED, /* a reason only: harmless if it was sent to many */
};

struct pattern {
	const char *glob;
	enum meaning meaning;
};

/* The first that fits. Most of what TCP discards is routine. */
static const struct pattern by_reason[] __initconst = {
	{ "TCP_MD5*", LATE },
	{ "TCP_AO*", LATE },
	{ "TCP_CSUM", LATE },
	{ "TCP_LISTEN_OVERFLOW", LATE },
	{ "TCP_MINTTL", LATE },
	{ "TCP_OFO_DROP", LATE },
	{ "TCP_ZEROWINDOW", LATE },
	{ "TCP_*", HARMLESS },
	{ "SOCKET_CLOSE", HARMLESS },
	{ "SOCKET_*", LATE },
	{ "PROTO_MEM", LATE },
	{ "UDP_CSUM", LATE },
	{ "ICMP_CSUM", LATE },
	{ "VXLAN_INVALID_HDR", LATE },
	{ "VXLAN_VNI_NOT_FOUND", LATE },
	{ "OTHERHOST", HARMLESS },
	{ "UNHANDLED_PROTO", HARMLESS },
	{ "IP_NOPROTO", HARMLESS },
	{ "NOT_SPECIFIED", UNASKED },
	{ "NO_TX_TARGET", UNASKED },
	{ "BRIDGE_INGRESS_STP_STATE", UNASKED },
	{ "IP_INADDRERRORS", UNASKED },
	{ "IP_INNOROUTES", UNASKED },
	{ "IP_INVALID_*", UNASKED },
	{ "IP_RPFILTER", UNASKED },
	{ "IPV6DISABLED", UNASKED },
};

/* A raw socket gets a copy, and a bridge floods what is for nobody that it knows. */
static const struct pattern by_function[] = {
	{ "ip*_forward*", EARLY },
	{ "vti*", EARLY },
	{ "xfrmi_*", EARLY },
	{ "xfrm_input*", LATE },
	{ "xfrm_output_resume*", LATE },
	{ "xfrm_output*", SPLITS },
	{ "xfrm[46]_*rcv*", LATE },
	{ "esp*", LATE },
	{ "vxlan_rcv*", LATE },
	{ "geneve_udp_encap*", LATE },
	{ "geneve_rx*", LATE },
	{ "*gre_rcv*", LATE },
	{ "*tunnel*_rcv*", LATE },
	{ "*ip6_tnl_rcv*", LATE },
	{ "raw*", HARMLESS },
	{ "packet_rcv*", HARMLESS },
	{ "tpacket_rcv*", HARMLESS },
	{ "br_flood*", HARMLESS },
};

static const char *const reason_names[] = {
/* clang-format off */
#define PD_REASON(name)	\
	[SKB_DROP_REASON_##name] = #name,
	/* clang-format on */
	DEFINE_DROP_REASON(PD_REASON, PD_REASON)
#undef PD_REASON
};

static u8 meanings[ARRAY_SIZE(reason_names)] __ro_after_init;

/* Each is an address and its meaning, in one word so that it needs no lock. */
static unsigned long sites[1 << SITE_BITS];

static enum meaning look_up(const struct pattern *patterns, size_t count,
			    const char *name)
{
	for (size_t i = 0; name && i < count; i++) {
		if (glob_match(patterns[i].glob, name))
			return patterns[i].meaning;
	}
	return PLAIN;
}

void __init pd_reasons_init(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(reason_names); i++)
		meanings[i] = look_up(by_reason, ARRAY_SIZE(by_reason),
				      reason_names[i]);
}

static enum meaning meaning_of_site(void *location)
{
	unsigned long *site = &sites[hash_ptr(location, SITE_BITS)];
	unsigned long key = (unsigned long)location << SITE_SHIFT;
	unsigned long known = READ_ONCE(*site);
	char name[32];

	static_assert(SPLITS < 1 << SITE_SHIFT);
	if ((known ^ key) >> SITE_SHIFT) {
		snprintf(name, sizeof(name), "%ps", location);
		known = key |
			look_up(by_function, ARRAY_SIZE(by_function), name);
		WRITE_ONCE(*site, known);
	}
	return known ^ key;
}

static bool is_for_many(const struct sk_buff *skb)
{
	return skb->pkt_type == PACKET_BROADCAST ||
	       skb->pkt_type == PACKET_MULTICAST ||
	       skb->pkt_type == PACKET_LOOPBACK;
}

enum pd_drop_class pd_drop_classify(const struct sk_buff *skb, u32 reason,
				    void *location, u8 proto)
{
	enum meaning meaning =
		reason < ARRAY_SIZE(meanings) ? meanings[reason] : PLAIN;

	/* TCP answers with a reset, and that is all that the sender asked for. */
	if (reason == SKB_DROP_REASON_NO_SOCKET)
		meaning = proto == IPPROTO_UDP && !is_for_many(skb) ? LATE :
								      HARMLESS;
	else if (reason == SKB_DROP_REASON_XFRM_POLICY)
		meaning = meaning_of_site(location) == EARLY ? PLAIN : LATE;
	else if (meaning == UNASKED && is_for_many(skb))
		meaning = HARMLESS;
	else if (reason == SKB_DROP_REASON_NOT_SPECIFIED)
		meaning = meaning_of_site(location);
	if (meaning == SPLITS)
		meaning = skb_is_gso(skb) ? HARMLESS : LATE;
	if (meaning == LATE && meaning_of_site(location) == HARMLESS)
		meaning = HARMLESS;

	if (meaning == HARMLESS)
		return PD_DROP_HARMLESS;
	return meaning == LATE ? PD_DROP_LATE : PD_DROP_LOSS;
}

const char *pd_cause_name(u32 cause, char *buf, size_t size)
{
	u32 reason = cause - PD_CAUSE_KERNEL;
	const char *name;

	if (cause < PD_CAUSE_KERNEL)
		return pd_reason_name(cause);
	if (reason < ARRAY_SIZE(reason_names) && reason_names[reason])
		return reason_names[reason];
	rcu_read_lock();
	name = pd_subsystem_reason(reason);
	if (!name || strscpy(buf, name, size) <= 0)
		snprintf(buf, size, "REASON_%#x", reason);
	rcu_read_unlock();
	return buf;
}
