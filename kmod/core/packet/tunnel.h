/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PD_TUNNEL_H
#define _PD_TUNNEL_H

#include "wire.h"

#define PD_IPPROTO_L2TP 115
#define PD_IPPROTO_ETHERNET 143

/*
 * X(IP protocol, UDP port or 0, whether answers come from that port rather than
 * go to it, the function in tunnel.c that opens it)
 */
#define PD_TUNNELS(X)                               \
	X(IPPROTO_UDP, 4789, false, open_vxlan)     \
	X(IPPROTO_UDP, 8472, false, open_vxlan)     \
	X(IPPROTO_UDP, 6081, false, open_geneve)    \
	X(IPPROTO_UDP, 4790, false, open_vxlan_gpe) \
	X(IPPROTO_UDP, 2152, false, open_gtp)       \
	X(IPPROTO_UDP, 37008, false, open_tzsp)     \
	X(IPPROTO_UDP, 4754, false, open_gre)       \
	X(IPPROTO_UDP, 1701, true, open_l2tp)       \
	X(IPPROTO_UDP, 5247, true, open_capwap)     \
	X(IPPROTO_UDP, 6635, false, open_mpls)      \
	X(IPPROTO_GRE, 0, false, open_gre)          \
	X(IPPROTO_IPIP, 0, false, open_ip)          \
	X(IPPROTO_IPV6, 0, false, open_ip)          \
	X(PD_IPPROTO_L2TP, 0, false, open_l2tp3)    \
	X(PD_IPPROTO_ETHERNET, 0, false, open_ethernet)

#define PD_PORT_FITS(port, answers) ((port) && ((answers) || !source))
#define PD_PORT_BIT(proto, port, answers, open) \
	| (PD_PORT_FITS(port, answers) ? BIT_ULL((port) / 256 % 64) : 0)
#define PD_PORT_IS(proto, port, answers, open) \
	|| (PD_PORT_FITS(port, answers) && number == (port))

/* One test of a constant mask rules out most ports, however long the table. */
static __always_inline bool pd_is_tunnel_port(u16 number, const bool source)
{
	const u64 mask = 0 PD_TUNNELS(PD_PORT_BIT);

	return unlikely(mask >> (number / 256 % 64) & 1) &&
	       (false PD_TUNNELS(PD_PORT_IS));
}

/* The port of the tunnel that was found on @dport, or 0. */
static inline u16 pd_aliased_port(const struct pd_rules *rules, u16 dport)
{
	for (u32 i = 0; i < rules->num_aliases; i++) {
		if (rules->aliases[i].port == dport)
			return rules->aliases[i].usual;
	}
	return 0;
}

#define PD_VXLAN_START 0x08000000

/* Could the first four bytes of a UDP payload be VXLAN's, or Geneve's? */
static __always_inline bool pd_starts_like_tunnel(const u8 *payload)
{
	return unlikely(pd_be32(payload) == PD_VXLAN_START ||
			pd_be16(payload + 2) == ETH_P_TEB);
}

/* Go on from pkt->payload through any tunnels, to the innermost payload. */
void pd_parse_tunnels(struct pd_packet *pkt, struct pd_record *rec);

#endif
