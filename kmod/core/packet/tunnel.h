/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PD_TUNNEL_H
#define _PD_TUNNEL_H

#include "wire.h"

/* X(IP protocol, UDP port or 0, the function in tunnel.c that opens it) */
#define PD_TUNNELS(X)                     \
	X(IPPROTO_UDP, 4789, open_vxlan)  \
	X(IPPROTO_UDP, 8472, open_vxlan)  \
	X(IPPROTO_UDP, 6081, open_geneve) \
	X(IPPROTO_GRE, 0, open_gre)       \
	X(IPPROTO_IPIP, 0, open_ip)       \
	X(IPPROTO_IPV6, 0, open_ip)

#define PD_PORT_BIT(proto, port, open) \
	| ((port) ? BIT_ULL((port) / 256 % 64) : 0)
#define PD_PORT_IS(proto, port, open) || ((port) && dport == (port))

/* One test of a constant mask rules out most ports, however long the table. */
static __always_inline bool pd_is_tunnel_port(u16 dport)
{
	const u64 mask = 0 PD_TUNNELS(PD_PORT_BIT);

	return unlikely(mask >> (dport / 256 % 64) & 1) &&
	       (false PD_TUNNELS(PD_PORT_IS));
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
