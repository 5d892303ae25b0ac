// SPDX-License-Identifier: GPL-2.0
#include <netinet/in.h>
#include <stdlib.h>

#include "core/packet/identity.h"
#include "core/packet/tunnel.h"
#include "excerpt.h"
#include "util/error.h"

#define LONGEST_HEADER 96 /* of a tunnel, with an Ethernet header */
#define LEAST_PAYLOAD 4

struct parsed {
	struct pd_packet pkt;
	struct pd_record rec;
};

void excerpt_init(struct excerpt *excerpt, const struct pd_rules *rules)
{
	*excerpt = (struct excerpt){
		.list = xcalloc(EXCERPT_PACKETS, sizeof(*excerpt->list)),
		.depth = rules->depth,
		.mirror.identical = U8_MAX,
	};
	for (u32 view = 0; view < VIEWS; view++)
		excerpt->rules[view] = (struct pd_rules){
			.key = rules->key,
			.covers.tunnels = view == CLOSED,
			.depth = rules->depth,
		};
	mirror_init(&excerpt->mirror, MIRROR_KEYS * EXCERPT_PACKETS);
}

void excerpt_uninit(struct excerpt *excerpt)
{
	mirror_uninit(&excerpt->mirror);
	free(excerpt->list);
}

/* Returns false for what says nothing about the path. */
static bool parse(struct parsed *out, const struct pd_frame *frame,
		  const struct pd_rules *rules)
{
	if (pd_packet_parse(&out->pkt, frame, rules, &out->rec) !=
	    PD_PARSE_COMPARE)
		return false;
	pd_packet_identify(&out->pkt, 0, &out->rec);
	return out->rec.flow.family != PD_FAMILY_ETHER &&
	       !(out->rec.flags & PD_REC_OPAQUE) && !out->rec.frag_off;
}

static struct fields fields_of(const struct parsed *parsed)
{
	const struct pd_packet *pkt = &parsed->pkt;
	const struct pd_record *rec = &parsed->rec;
	u32 end = min(pkt->end, pkt->limit);
	struct pd_hash h = { .lo = pd_record_core(rec) };

	/* With no sequence numbers, TCP too needs its payload. */
	if (pkt->proto == IPPROTO_TCP && end > pkt->payload)
		h = pd_add_short_body(h, pkt->frame, &pkt->rules->key,
				      pkt->payload, end);
	return (struct fields){
		.content = hash_mix(h.lo, h.hi),
		.numbers = (u64)rec->seq << 32 | rec->ack,
		.stamp = pkt->stamp,
		.flow_hash = rec->flow_hash,
		.ipid = rec->ipid,
		.payload = end >= pkt->payload + LEAST_PAYLOAD ||
			   pd_record_icmp_id(rec),
	};
}

/* Is there an IP header, early in the payload, whose packet ends with it? */
static bool holds_ip(const struct pd_packet *pkt, bool fragment)
{
	/* Of a datagram in fragments, only UDP's header has the length. */
	u32 end = fragment ? pkt->l4 + pd_be16(pkt->frame->data + pkt->l4 + 4) :
			     pkt->end;
	u32 last = min(pkt->payload + LONGEST_HEADER + PD_IPV4_HLEN,
		       min(pkt->end, pkt->frame->kept));

	for (u32 off = pkt->payload; off + PD_IPV4_HLEN <= last; off++) {
		const u8 *ip = pkt->frame->data + off;
		u32 len;

		if (likely((*ip >> 4 | 2) != 6))
			continue;
		len = *ip >> 4 == 6 ? PD_IPV6_HLEN + pd_be16(ip + 4) :
				      pd_be16(ip + 2);
		/* Ethernet may have padded it. */
		if (end - off - len < ETH_ZLEN && len >= PD_IPV4_HLEN)
			return true;
	}
	return false;
}

#define PORT_OF(proto, port, answers, open) port,

/* Try each kind of tunnel on @outer's port. Returns the one that fits, if any. */
static struct pd_alias open_on_any_port(struct excerpt *excerpt,
					struct parsed *inner,
					const struct parsed *outer)
{
	static const u16 ports[] = { PD_TUNNELS(PORT_OF) };
	const struct pd_frame *frame = outer->pkt.frame;
	struct pd_rules *rules = &excerpt->rules[OPENED];
	struct pd_alias *alias = rules->aliases;
	bool found = false;

	if (outer->rec.flow.proto != IPPROTO_UDP ||
	    !outer->rec.flow.has_ports ||
	    outer->pkt.l4 + PD_UDP_HLEN > frame->kept ||
	    !holds_ip(&outer->pkt, outer->rec.flags & PD_REC_MORE))
		return (struct pd_alias){};
	rules->num_aliases = 1;
	for (size_t i = 0; !found && i < ARRAY_SIZE(ports) && ports[i]; i++) {
		*alias = (struct pd_alias){ be16_to_cpu(outer->rec.flow.dport),
					    ports[i] };
		inner->pkt.traits = 0;
		found = parse(inner, frame, rules);
		if (inner->pkt.traits != PD_TRAIT_TUNNEL)
			found = false;
		else if (frame->kept < frame->len &&
			 inner->pkt.l3 + PD_IPV4_HLEN < frame->kept)
			excerpt->depth = min(excerpt->depth,
					     frame->kept - inner->pkt.l3);
	}
	rules->num_aliases = 0;
	return found ? *alias : (struct pd_alias){};
}

static u8 hosts_of(const struct pd_flow *flow)
{
	u64 src = hash_address(flow->src), dst = hash_address(flow->dst);

	return hash_mix(min(src, dst), max(src, dst)) << 1 | (src > dst);
}

static void add_copy(struct specimen *first, const struct specimen *copy,
		     enum mirror_copy kind, bool outbound)
{
	u8 *count = kind == MIRROR_IDENTICAL ? &first->identical :
					       &first->distinct;

	*count += *count < U8_MAX;
	first->translated_copy |= kind == MIRROR_TRANSLATED;
	first->forwarded_copy |= kind == MIRROR_TRANSLATED ||
				 (kind == MIRROR_DISTINCT && outbound);
	first->tunnel_copy |= first->tunnel != copy->tunnel;
	if (copy->alias.usual)
		first->alias = copy->alias;
}

void excerpt_add(struct excerpt *excerpt, const struct item *item)
{
	struct specimen *new = &excerpt->list[excerpt->count];
	struct parsed first, second, *opened = &first;
	struct item captured = *item;
	u32 index = excerpt->count;
	struct pd_frame frame;
	enum mirror_copy kind;

	excerpt->packets++;
	linktype_frame(&item->raw, &frame);
	if (!parse(&first, &frame, &excerpt->rules[OPENED]))
		return;
	*new = (struct specimen){ .time = item->rec.time };
	new->as[CLOSED] = fields_of(&first);
	new->as[OPENED] = new->as[CLOSED];
	if (first.pkt.traits & PD_TRAIT_TUNNEL) {
		parse(&second, &frame, &excerpt->rules[CLOSED]);
		new->as[CLOSED] = fields_of(&second);
	} else {
		new->alias = open_on_any_port(excerpt, &second, &first);
	}
	if (new->alias.usual) {
		opened = &second;
		new->as[OPENED] = fields_of(opened);
	}
	new->tunnel = opened->pkt.traits & PD_TRAIT_TUNNEL;
	new->hosts = hosts_of(&opened->rec.flow);

	captured.flags = new->tunnel ? ITEM_TUNNEL : 0;
	opened->rec.time = item->rec.time;
	kind = mirror_see(&excerpt->mirror, &captured, &opened->rec, &index);
	if (kind == MIRROR_FIRST)
		excerpt->count++;
	else
		add_copy(&excerpt->list[index], new, kind,
			 frame.direction == PD_FRAME_OUTBOUND);
}
