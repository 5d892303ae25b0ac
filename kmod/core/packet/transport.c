// SPDX-License-Identifier: GPL-2.0
/* TCP, UDP, ICMP and SCTP. Any other protocol is all payload. */
#include "transport.h"
#include "wire.h"

#define TCP_MAX_OPTIONS 40
#define TCP_CHECKSUM 16
#define OPTION_END 0
#define OPTION_NOP 1
#define OPTION_MSS 2
#define OPTION_STAMP 8
#define ICMP_HLEN 8
#define SCTP_HLEN 12
#define PORTS_LEN 4

static __always_inline void take_ports(struct pd_record *rec, const u8 *l4)
{
	memcpy(&rec->flow.sport, l4, sizeof(rec->flow.sport));
	memcpy(&rec->flow.dport, l4 + 2, sizeof(rec->flow.dport));
	rec->flow.has_ports = 1;
}

static void parse_tcp_options(struct pd_packet *pkt, struct pd_record *rec)
{
	u32 start = pkt->inner_l4 + PD_TCP_HLEN;
	u32 len = min(min(pkt->payload, pkt->limit), pkt->frame->kept) - start;
	u8 buf[TCP_MAX_OPTIONS] __pd_filled;
	const u8 *opt = pd_frame_peek(pkt->frame, start, len, buf);

	if (!opt)
		return;
	for (u32 i = 0; i + 1 < len && opt[i] != OPTION_END;) {
		u32 size = opt[i + 1];

		if (opt[i] == OPTION_NOP) {
			i++;
			continue;
		}
		if (size < 2 || i + size > len)
			break;
		if (opt[i] == OPTION_MSS && size == 4)
			rec->mss = pd_be16(opt + i + 2);
		else if (opt[i] == OPTION_STAMP && size == 10)
			pkt->stamp = pd_hash_word(opt + i + 2);
		i += size;
	}
}

static bool parse_tcp(struct pd_packet *pkt, struct pd_record *rec)
{
	u8 buf[PD_TCP_HLEN];
	const u8 *p = pd_peek(pkt, pkt->inner_l4, sizeof(buf), buf);
	u32 hlen;

	if (unlikely(!p))
		return false;
	hlen = (p[12] >> 4) * 4;
	if (unlikely(hlen < PD_TCP_HLEN || pkt->inner_l4 + hlen > pkt->end))
		return false;
	take_ports(rec, p);
	rec->seq = pd_be32(p + 4);
	rec->ack = pd_be32(p + 8);
	pkt->tcp_flags = p[13];
	pkt->payload = pkt->inner_l4 + hlen;
	parse_tcp_options(pkt, rec);
	return true;
}

static bool parse_udp(struct pd_packet *pkt, struct pd_record *rec)
{
	u8 buf[PD_UDP_HLEN];
	const u8 *p = pd_peek_outer(pkt, pkt->inner_l4, sizeof(buf), buf);

	if (unlikely(!p))
		return false;
	take_ports(rec, p);
	pkt->payload = pkt->inner_l4 + PD_UDP_HLEN;
	return true;
}

static bool icmp_is_query(bool v6, u8 type)
{
	if (v6)
		return type == 128 || type == 129;
	return type == 0 || type == 8 || (type >= 13 && type <= 18);
}

static bool icmp_is_error(bool v6, u8 type)
{
	if (v6)
		return type < 128;
	return (type >= 3 && type <= 5) || type == 11 || type == 12;
}

/*
 * A NAT rewrites the headers that an error quotes, as far as TCP's checksum.
 * The quoted IPv4 ID stays, and tells one probe's error from the next one's.
 */
static void skip_quoted_headers(struct pd_packet *pkt, bool v6)
{
	u8 buf[6];
	const u8 *ip = pd_peek(pkt, pkt->payload, sizeof(buf), buf);
	u32 hlen = PD_IPV6_HLEN;

	if (!ip)
		return;
	if (!v6) {
		hlen = (ip[0] & 15) * 4;
		if (pkt->rules->covers.ipid)
			pkt->head |= (u64)pd_be16(ip + 4) << 16;
	}
	pkt->payload = min(pkt->payload + hlen + PD_TCP_HLEN, pkt->end);
}

static bool parse_icmp(struct pd_packet *pkt, struct pd_record *rec)
{
	const struct pd_rules *rules = pkt->rules;
	bool v6 = pkt->proto == IPPROTO_ICMPV6;
	u8 buf[ICMP_HLEN];
	const u8 *p = pd_peek(pkt, pkt->inner_l4, sizeof(buf), buf);
	u32 rest;

	if (!p)
		return false;
	rest = pd_be32(p + 4);
	if (icmp_is_query(v6, p[0])) {
		rec->icmp_id = rest >> 16;
		if (!pd_rules_fix_flow(rules))
			rest &= U16_MAX;
	}
	pkt->head = (u64)rest << 32 | pd_be16(p);
	pkt->payload += ICMP_HLEN;
	if (icmp_is_error(v6, p[0]) &&
	    !(pd_rules_fix_flow(rules) && rules->covers.ipid &&
	      rules->covers.seq))
		skip_quoted_headers(pkt, v6);
	return true;
}

/* Returns false unless all @hlen bytes are there; takes the ports if it can. */
static bool parse_ports(struct pd_packet *pkt, struct pd_record *rec, u32 hlen)
{
	u8 buf[PD_TCP_HLEN];
	const u8 *p = pd_peek(pkt, pkt->inner_l4, PORTS_LEN, buf);

	if (!p)
		return false;
	take_ports(rec, p);
	pkt->payload += PORTS_LEN;

	p = pd_peek(pkt, pkt->inner_l4, hlen, buf);
	if (!p || pkt->proto == IPPROTO_TCP)
		return false;
	if (pkt->proto == IPPROTO_SCTP)
		pkt->head = pd_be32(p + 4);
	pkt->payload = pkt->inner_l4 + hlen;
	return true;
}

/* Also gets the TCP and UDP headers that could not be parsed as such. */
static noinline void parse_other(struct pd_packet *pkt, struct pd_record *rec)
{
	u32 l4 = pkt->inner_l4;
	u32 hlen = PD_UDP_HLEN;
	bool parsed = true;

	pkt->payload = l4;
	if (rec->frag_off) {
		pkt->head = (u64)rec->datagram_id << 32 | rec->frag_off;
		return;
	}
	switch (pkt->proto) {
	case IPPROTO_ICMP:
	case IPPROTO_ICMPV6:
		parsed = parse_icmp(pkt, rec);
		break;
	case IPPROTO_TCP:
		hlen = PD_TCP_HLEN;
		parsed = parse_ports(pkt, rec, hlen);
		if (pkt->limit < l4 + hlen)
			pkt->limit = min(pkt->limit, l4 + TCP_CHECKSUM);
		break;
	case IPPROTO_SCTP:
		hlen = SCTP_HLEN;
		fallthrough;
	case IPPROTO_UDP:
	case IPPROTO_UDPLITE:
		parsed = parse_ports(pkt, rec, hlen);
		break;
	}
	/* A header that only the capture cut short is not at fault. */
	if (!parsed && (l4 + hlen > pkt->end ||
			l4 + hlen <= min(pkt->limit, pkt->frame->kept)))
		pkt->traits |= PD_TRAIT_MALFORMED;
}

void pd_parse_transport(struct pd_packet *pkt, struct pd_record *rec)
{
	pkt->proto = rec->flow.proto;
	if (likely(!rec->frag_off) &&
	    ((pkt->proto == IPPROTO_TCP && parse_tcp(pkt, rec)) ||
	     (pkt->proto == IPPROTO_UDP && parse_udp(pkt, rec))))
		pkt->splits = pkt->proto;
	else
		parse_other(pkt, rec);
}
