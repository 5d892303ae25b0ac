/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PD_LINK_H
#define _PD_LINK_H

#include "packet.h"

/* Parse from @off up to the payload. @type is ETH_P_TEB for Ethernet. */
void pd_parse_link(struct pd_packet *pkt, struct pd_record *rec, u32 off,
		   u16 type);

/* Step *@off over the PPP header at @p. Returns an EtherType, or 0. */
u16 pd_ppp_open(const u8 *p, u32 *off);

/* The EtherType for the next protocol of NSH or VXLAN-GPE, or 0. */
u16 pd_nsh_type(u8 protocol);

/* Take all from pkt->inner_l3 on as payload, with @type for a flow. */
void pd_parse_non_ip(struct pd_packet *pkt, struct pd_record *rec, u16 type);

/* Is this link-local control traffic, which no router passes on? */
bool pd_is_control(const struct pd_packet *pkt, const struct pd_record *rec);

#endif
