// SPDX-License-Identifier: GPL-2.0
/* Reasons come and go between kernels, so they are known here by their names. */
#include <linux/glob.h>
#include <linux/hash.h>
#include <linux/if_vlan.h>
#include <net/dst_metadata.h>

#include "compat/kernel.h"
#include "reason.h"

#define FUNCTION_BITS 6
#define INDEX_BITS 6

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
	enum pd_kind kind; /* or 0 */
};

/* The first that fits. Most of what TCP discards is routine. */
static const struct pattern by_reason[] = {
	{ "TCP_MD5*", LATE },
	{ "TCP_AO*", LATE },
	{ "TCP_MINTTL", LATE },
	{ "TCP_CSUM", LATE, PD_KIND_CHECKSUM },
	{ "TCP_OFO_DROP", LATE, PD_KIND_SOCKET_BUFFER },
	{ "TCP_ZEROWINDOW", LATE, PD_KIND_SOCKET_BUFFER },
	{ "TCP_*", HARMLESS },
	{ "SOCKET_CLOSE", HARMLESS },
	{ "SOCKET_FILTER", LATE },
	{ "SOCKET_*", LATE, PD_KIND_SOCKET_BUFFER },
	{ "PROTO_MEM", LATE, PD_KIND_SOCKET_BUFFER },
	{ "NO_SOCKET", PLAIN, PD_KIND_NO_SOCKET },
	{ "UDP_CSUM", LATE, PD_KIND_CHECKSUM },
	{ "ICMP_CSUM", LATE, PD_KIND_CHECKSUM },
	{ "*_CSUM", PLAIN, PD_KIND_CHECKSUM },
	{ "VXLAN_INVALID_HDR", LATE },
	{ "VXLAN_VNI_NOT_FOUND", LATE },
	{ "OTHERHOST", HARMLESS },
	{ "UNHANDLED_PROTO", HARMLESS },
	{ "IP_NOPROTO", HARMLESS },
	{ "NOT_SPECIFIED", UNASKED },
	{ "NO_TX_TARGET", UNASKED },
	{ "BRIDGE_*", UNASKED, PD_KIND_BRIDGE },
	{ "IP_INADDRERRORS", UNASKED, PD_KIND_NO_ROUTE },
	{ "IP_INNOROUTES", UNASKED, PD_KIND_NO_ROUTE },
	{ "IP_OUTNOROUTES", PLAIN, PD_KIND_NO_ROUTE },
	{ "IP_INVALID_*", UNASKED },
	{ "IP_RPFILTER", UNASKED, PD_KIND_RP_FILTER },
	{ "IPV6DISABLED", UNASKED },
	{ "PKT_TOO_BIG", PLAIN, PD_KIND_MTU },
	{ "NEIGH_*", PLAIN, PD_KIND_NEIGHBOUR },
	{ "DEV_READY", PLAIN, PD_KIND_LINK_DOWN },
	{ "QDISC_*", PLAIN, PD_KIND_QDISC },
	{ "FQ_*", PLAIN, PD_KIND_QDISC },
	{ "CAKE_*", PLAIN, PD_KIND_QDISC },
	{ "TC_*", PLAIN, PD_KIND_TC },
	{ "XFRM_*", PLAIN, PD_KIND_XFRM },
	{ "*" },
};

/* A raw socket gets a copy, and a bridge floods what is for nobody that it knows. */
static const struct pattern by_function[] = {
	{ "ip*_forward*", EARLY },
	{ "vti*", EARLY, PD_KIND_XFRM },
	{ "xfrmi_*", EARLY, PD_KIND_XFRM },
	{ "xfrm_input*", LATE, PD_KIND_XFRM },
	{ "xfrm_output_resume*", LATE, PD_KIND_XFRM },
	{ "xfrm_output*", SPLITS, PD_KIND_XFRM },
	{ "xfrm[46]_*rcv*", LATE, PD_KIND_XFRM },
	{ "esp*", LATE, PD_KIND_XFRM },
	{ "*xfrm*", PLAIN, PD_KIND_XFRM },
	{ "vxlan_rcv*", LATE },
	{ "geneve_udp_encap*", LATE },
	{ "geneve_rx*", LATE },
	{ "*gre_rcv*", LATE },
	{ "*tunnel*_rcv*", LATE },
	{ "*ip6_tnl_rcv*", LATE },
	{ "raw*", HARMLESS },
	{ "packet_rcv*", HARMLESS },
	{ "tpacket_rcv*", HARMLESS },
	{ "br_flood*", HARMLESS, PD_KIND_BRIDGE },
	{ "br_*", PLAIN, PD_KIND_BRIDGE },
	{ "__allowed_ingress*", PLAIN, PD_KIND_BRIDGE },
	{ "nft_do_chain*", PLAIN, PD_KIND_RULE },
	{ "ip_error*", PLAIN, PD_KIND_NO_ROUTE },
	{ "ip6_pkt_*", PLAIN, PD_KIND_NO_ROUTE },
	{ "dst_discard*", PLAIN, PD_KIND_BLACKHOLE },
	{ "ip*_fragment*", PLAIN, PD_KIND_MTU },
	{ "*neigh*", PLAIN, PD_KIND_NEIGHBOUR },
	{ "*_error_report*", PLAIN, PD_KIND_NEIGHBOUR },
	{ "wg_*", PLAIN, PD_KIND_NO_PEER },
	{ "tcf_*", PLAIN, PD_KIND_TC },
	{ "*codel*", PLAIN, PD_KIND_QDISC },
	{ "drop_func*", PLAIN, PD_KIND_QDISC },
	{ "cake_*", PLAIN, PD_KIND_QDISC },
	{ "netem_*", PLAIN, PD_KIND_QDISC },
	{ "*qdisc*", PLAIN, PD_KIND_QDISC },
	{ "*_dequeue*", PLAIN, PD_KIND_QDISC },
	{ "*" },
};

static const char *const reason_names[] = {
/* clang-format off */
#define PD_REASON(name)	\
	[SKB_DROP_REASON_##name] = #name,
	/* clang-format on */
	DEFINE_DROP_REASON(PD_REASON, PD_REASON)
#undef PD_REASON
};

static u8 reason_patterns[ARRAY_SIZE(reason_names)] __ro_after_init;

/* Each is an address and its pattern, in one word so that it needs no lock. */
static unsigned long functions[1 << FUNCTION_BITS];

static u8 look_up(const struct pattern *patterns, const char *name)
{
	u8 i = 0;

	while (!glob_match(patterns[i].glob, name ?: ""))
		i++;
	return i;
}

void __init pd_reasons_init(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(reason_names); i++)
		reason_patterns[i] = look_up(by_reason, reason_names[i]);
}

static struct pattern of_reason(u32 reason)
{
	if (reason < ARRAY_SIZE(reason_names))
		return by_reason[reason_patterns[reason]];
	if (reason == PD_REASON_LISTEN_OVERFLOW)
		return (struct pattern){ NULL, LATE, PD_KIND_LISTEN_OVERFLOW };
	return (struct pattern){ .kind = pd_is_qdisc_reason(reason) ?
						 PD_KIND_QDISC :
						 0 };
}

static struct pattern of_function(void *location)
{
	unsigned long *slot = &functions[hash_ptr(location, FUNCTION_BITS)];
	unsigned long key = (unsigned long)location << INDEX_BITS;
	unsigned long known = READ_ONCE(*slot);
	char name[32];

	static_assert(ARRAY_SIZE(by_function) <= 1 << INDEX_BITS);
	if ((known ^ key) >> INDEX_BITS) {
		snprintf(name, sizeof(name), "%ps", location);
		known = key | look_up(by_function, name);
		WRITE_ONCE(*slot, known);
	}
	return by_function[known ^ key];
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
	enum meaning meaning = of_reason(reason).meaning;

	/* TCP answers with a reset, and that is all that the sender asked for. */
	if (reason == SKB_DROP_REASON_NO_SOCKET)
		meaning = proto == IPPROTO_UDP && !is_for_many(skb) ? LATE :
								      HARMLESS;
	else if (reason == SKB_DROP_REASON_XFRM_POLICY)
		meaning = of_function(location).meaning == EARLY ? PLAIN : LATE;
	else if (meaning == UNASKED && is_for_many(skb))
		meaning = HARMLESS;
	else if (reason == SKB_DROP_REASON_NOT_SPECIFIED)
		meaning = of_function(location).meaning;
	if (meaning == SPLITS)
		meaning = skb_is_gso(skb) ? HARMLESS : LATE;
	if (meaning == LATE && of_function(location).meaning == HARMLESS)
		meaning = HARMLESS;

	if (meaning == HARMLESS)
		return PD_DROP_HARMLESS;
	return meaning == LATE ? PD_DROP_LATE : PD_DROP_LOSS;
}

static bool is_too_big(const struct sk_buff *skb, const struct net_device *dev)
{
	return !skb_is_gso(skb) && skb->len > READ_ONCE(dev->mtu) +
						      dev->hard_header_len +
						      VLAN_HLEN;
}

/* ip_error() refuses packets for any route that leads nowhere, and has it still. */
static bool is_blackhole(const struct pd_drop *drop)
{
	return drop->reason == SKB_DROP_REASON_NOT_SPECIFIED &&
	       skb_valid_dst(drop->skb) &&
	       abs(skb_dst(drop->skb)->error) == EINVAL;
}

enum pd_kind pd_drop_kind(const struct pd_drop *drop)
{
	struct pattern function = of_function(drop->location);
	enum pd_kind kind = of_reason(drop->reason).kind;
	const struct net_device *dev = drop->dev;

	if (drop->reason == SKB_DROP_REASON_NETFILTER_DROP)
		return function.kind == PD_KIND_RULE ||
				       !pd_firewall_is_followed() ?
			       PD_KIND_RULE :
			       PD_KIND_OTHER;
	if (drop->reason == SKB_DROP_REASON_IP_INHDR &&
	    function.meaning == EARLY)
		return PD_KIND_TTL;
	if (function.kind == PD_KIND_NO_ROUTE && is_blackhole(drop))
		return PD_KIND_BLACKHOLE;
	kind = kind ?: function.kind;

	/* A link with no carrier has a qdisc that drops everything. */
	if (dev &&
	    (!kind || kind == PD_KIND_QDISC || kind == PD_KIND_NEIGHBOUR) &&
	    !(netif_running(dev) && netif_carrier_ok(dev)))
		return PD_KIND_LINK_DOWN;
	if (dev && drop->reason == SKB_DROP_REASON_NOT_SPECIFIED &&
	    (!kind || kind == PD_KIND_BRIDGE) && is_too_big(drop->skb, dev))
		return PD_KIND_MTU;
	return kind ?: PD_KIND_OTHER;
}

const char *pd_cause_name(u32 cause, char *buf, size_t size)
{
	u32 reason = cause - PD_CAUSE_KERNEL;
	const char *name;

	if (cause < PD_CAUSE_KERNEL)
		return pd_reason_name(cause);
	if (reason < ARRAY_SIZE(reason_names) && reason_names[reason])
		return reason_names[reason];
	if (reason == PD_REASON_LISTEN_OVERFLOW)
		return "TCP_LISTEN_OVERFLOW";
	rcu_read_lock();
	name = pd_subsystem_reason(reason);
	if (!name || strscpy(buf, name, size) <= 0)
		snprintf(buf, size, "REASON_%#x", reason);
	rcu_read_unlock();
	return buf;
}
