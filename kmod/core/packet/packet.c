// SPDX-License-Identifier: GPL-2.0
#include "filter.h"
#include "identity.h"
#include "link.h"
#include "segment.h"
#include "tunnel.h"

/* Of a tunnel's segment, so much is rebuilt. It must hold the outer headers. */
#define NESTED_HEAD 192

static u16 parse_ethernet(struct pd_packet *pkt, struct pd_record *rec)
{
	const struct pd_frame *frame = pkt->frame;
	u8 buf[ETH_HLEN];
	const u8 *p;

	rec->vlan[0] = frame->vlan;
	if (unlikely(frame->link != PD_LINK_ETHER)) {
		if (frame->type)
			return frame->type;
		p = pd_frame_peek(frame, 0, 1, buf);
		return p && p[0] >> 4 == 6 ? ETH_P_IPV6 : ETH_P_IP;
	}
	p = pd_frame_peek(frame, 0, ETH_HLEN, buf);
	if (unlikely(!p || pkt->end < ETH_HLEN)) {
		pkt->traits |= PD_TRAIT_MALFORMED;
		return 0;
	}
	memcpy(rec->mac, p, sizeof(rec->mac));
	rec->flags = PD_REC_MAC;
	pkt->l2_end = ETH_HLEN;
	return pd_be16(p + 12);
}

static void take_aggregate(struct pd_packet *pkt, struct pd_record *rec)
{
	const struct pd_frame *frame = pkt->frame;

	if (!pkt->splits || pkt->splits != frame->seg_proto ||
	    (frame->seg_tunnel && pkt->splits == IPPROTO_UDP &&
	     !(pkt->traits & PD_TRAIT_TUNNEL)) ||
	    (pkt->nested && pkt->payload > NESTED_HEAD) ||
	    (pkt->end - pkt->payload) / frame->seg_size > PD_MAX_SEGMENTS) {
		rec->flags |= PD_REC_OPAQUE;
		return;
	}
	pkt->seg_size = frame->seg_size;
	pkt->fixed_id = frame->seg_fixed_id;
}

/* A header is missing. If it may hide a tunnel, not even the hosts are known. */
static void take_cut(struct pd_packet *pkt, struct pd_record *rec)
{
	pkt->traits &= ~PD_TRAIT_MALFORMED;
	if (pkt->rules->covers.frame)
		return;
	rec->flags |= PD_REC_OPAQUE;
	if (pkt->rules->covers.tunnels)
		return;
	rec->flags &= ~(PD_REC_FRAGMENT | PD_REC_MORE | PD_REC_INNER);
	pkt->splits = 0;
	pd_parse_non_ip(pkt, rec, pkt->type);
}

/* A first fragment identifies its datagram if it holds all that is hashed. */
static void mark_fp_base(const struct pd_packet *pkt, struct pd_record *rec)
{
	u32 need = pkt->payload;

	if (rec->frag_off || rec->flags & PD_REC_OPAQUE)
		return;
	if (pkt->splits != IPPROTO_TCP)
		need += PD_IDENTITY_BYTES;
	if (min(need, pkt->limit) <= pkt->end)
		rec->flags |= PD_REC_FP_BASE;
}

enum pd_parse_result pd_packet_parse(struct pd_packet *pkt,
				     const struct pd_frame *frame,
				     const struct pd_rules *rules,
				     struct pd_record *rec)
{
	enum pd_parse_result result = PD_PARSE_COMPARE;
	u16 type;

	pd_clear_words(pkt, 0, offsetof(struct pd_packet, inner_flow));
	pd_clear_words(rec, 0, sizeof(*rec));
	pkt->frame = frame;
	pkt->rules = rules;
	pkt->end = min(frame->len, PD_MAX_FRAME);
	type = parse_ethernet(pkt, rec);
	pd_parse_link(pkt, rec, pkt->l2_end, type);
	pkt->l4 = pkt->inner_l4;
	if (pkt->proto != IPPROTO_TCP)
		pd_parse_tunnels(pkt, rec);
	rec->excuses = frame->excuses;
	rec->transit = frame->transit;
	if (unlikely(pkt->cut))
		take_cut(pkt, rec);

	/* Each segment holds a packet of its own: see identify_nested(). */
	if (unlikely(pkt->nested)) {
		take_aggregate(pkt, rec);
		return PD_PARSE_COMPARE;
	}
	if (!rules->control && pd_is_control(pkt, rec))
		return PD_PARSE_CONTROL;
	if (rules->filter)
		result = pd_filter_apply(pkt, rec);

	if (rules->covers.frame) {
		rec->flags &= ~PD_REC_FRAGMENT;
		pkt->splits = 0;
	} else if (rec->flags & PD_REC_FRAGMENT) {
		mark_fp_base(pkt, rec);
		pkt->splits = 0;
	}
	if (frame->seg_size)
		take_aggregate(pkt, rec);
	return result;
}

/* One segment as a frame: its first bytes rebuilt, the rest in the aggregate. */
struct nested {
	struct pd_frame frame;
	const struct pd_frame *whole;
	u32 skipped;
	u32 space[(sizeof(struct pd_snap) + NESTED_HEAD) / sizeof(u32)];
};

static bool copy_nested(const struct pd_frame *frame, u32 off, void *to,
			u32 len)
{
	const struct nested *nested = frame->owner;
	u32 head = min(len, frame->linear - min(off, frame->linear));

	if (head)
		memcpy(to, frame->data + off, head);
	return pd_frame_read(nested->whole, nested->skipped + off + head,
			     (u8 *)to + head, len - head) == len - head;
}

static void open_nested(struct nested *nested, const struct pd_packet *pkt,
			u32 index)
{
	struct pd_snap *snap = (struct pd_snap *)nested->space;
	const struct pd_frame *whole = pkt->frame;
	struct pd_frame *frame = &nested->frame;

	pd_packet_snap(pkt, index, snap, NESTED_HEAD);
	nested->whole = whole;
	nested->skipped = index * pkt->seg_size;
	*frame = *whole;
	frame->data = snap->bytes;
	frame->linear = snap->kept;
	frame->len = snap->frame_len;
	frame->kept = clamp_t(u32,
			      whole->kept - min(whole->kept, nested->skipped),
			      frame->linear, frame->len);
	frame->seg_proto = 0;
	frame->seg_size = 0;
	frame->copy = copy_nested;
	frame->owner = nested;
}

/* Parse the segment afresh, and keep what the caller has put in @rec. */
static noinline void identify_nested(const struct pd_packet *outer, u32 index,
				     struct pd_record *rec)
{
	const struct pd_record base = *rec;
	struct nested nested __pd_filled;
	struct pd_packet pkt __pd_filled;

	open_nested(&nested, outer, index);
	if (pd_packet_parse(&pkt, &nested.frame, outer->rules, rec) !=
	    PD_PARSE_COMPARE)
		rec->flags |= PD_REC_FILTERED;
	if (pkt.wrapped)
		rec->flow = base.flow;
	pd_identify(&pkt, 0, rec);
	rec->flags |= base.flags & ~(PD_REC_MAC | PD_REC_DF);
	rec->time = base.time;
	rec->source = base.source;
	rec->packets = base.packets;
	rec->cookie = base.cookie;
	if (!(base.flags & PD_REC_FATE))
		return;
	pd_record_make_fate(rec, 0, pd_record_cause(&base));
	rec->ahead = base.ahead;
	rec->excuses = base.excuses;
	rec->unseen = base.unseen;
}

void pd_packet_identify(const struct pd_packet *pkt, u32 index,
			struct pd_record *rec)
{
	if (unlikely(pkt->nested) && pkt->seg_size)
		identify_nested(pkt, index, rec);
	else
		pd_identify(pkt, index, rec);
}
