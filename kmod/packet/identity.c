// SPDX-License-Identifier: GPL-2.0
/* A parsed packet, or one segment of it, to its fingerprint. */
#include "wire.h"

enum lane {
	LANE_HEAD = PD_FLOW_LANES,
	LANE_BODY,
	LANE_INNER = LANE_BODY + PD_IDENTITY_BYTES / 16,
	LANE_INNER_IP,
	LANE_CHAIN,
};

/* The part of a packet that differs from one segment to the next. */
struct segment {
	u32 from, to;
	u32 inner_len;
	u16 inner_id;
	u8 tcp_flags;
};

static __always_inline void add_body(struct pd_hash *h,
				     const struct pd_hash_key *key, const u8 *p)
{
#pragma GCC unroll 4
	for (size_t i = 0; i < PD_IDENTITY_BYTES / 16; i++)
		pd_hash_add(h, key, LANE_BODY + i, pd_hash_word(p + 16 * i),
			    pd_hash_word(p + 16 * i + 8));
}

/* PD_IDENTITY_BYTES from @off, in place or in @buf, with zeros past @end. */
static __always_inline const u8 *block_at(const struct pd_frame *frame, u32 off,
					  u32 end, u8 *buf)
{
	if (likely(off + PD_IDENTITY_BYTES <= min(end, frame->linear)))
		return frame->data + off;
	memset(buf, 0, PD_IDENTITY_BYTES);
	if (off < end)
		pd_frame_read(frame, off, buf,
			      min_t(u32, end - off, PD_IDENTITY_BYTES));
	return buf;
}

static u64 hash_range(const struct pd_packet *pkt, u32 off, u32 end, u64 seed)
{
	const struct pd_hash_key *key = &pkt->rules->key;
	u8 buf[PD_IDENTITY_BYTES] __pd_filled;

	/* Each block takes in the last one's sum, so that order counts. */
	struct pd_hash h = { .lo = seed };

	for (; off < end; off += PD_IDENTITY_BYTES) {
		struct pd_hash next = {};

		add_body(&next, key, block_at(pkt->frame, off, end, buf));
		pd_hash_add(&next, key, LANE_CHAIN, h.lo, h.hi);
		h = next;
	}
	return pd_hash_fold(h, key);
}

/* The identity has all but TCP's first bytes already, and leaves out padding. */
static noinline void sum_payload(const struct pd_packet *pkt,
				 struct pd_record *rec, u32 from, u32 to)
{
	if (to > pkt->frame->kept)
		return;
	if (pkt->proto != IPPROTO_TCP &&
	    pkt->payload + PD_IDENTITY_BYTES <= pkt->limit)
		from += PD_IDENTITY_BYTES;
	else if (rec->flow.family == PD_FAMILY_ETHER)
		return;
	rec->sum = (u32)hash_range(pkt, from, to, 0);
	rec->flags |= PD_REC_SUM;
}

static noinline void identify_frame(const struct pd_packet *pkt,
				    struct pd_record *rec)
{
	const struct pd_hash_key *key = &pkt->rules->key;
	const struct pd_frame *frame = pkt->frame;
	u32 end = min(min(frame->len, PD_MAX_FRAME), pkt->limit);
	u64 len = frame->len - pkt->l2_end;
	struct pd_hash h = {};

	if (frame->kept < end)
		rec->flags |= PD_REC_OPAQUE;
	pd_hash_add(&h, key, 0, pd_hash_word(rec->mac),
		    pd_be32(rec->mac + 8) | len << 32);
	pd_hash_add(&h, key, 1, rec->vlan[0] | (u32)rec->vlan[1] << 16,
		    pkt->type);
	rec->fp = hash_range(pkt, pkt->l2_end, end, pd_hash_fold(h, key));
}

static __always_inline void cut_segment(const struct pd_packet *pkt, u32 index,
					struct pd_record *rec,
					struct segment *seg)
{
	u32 skipped = index * pkt->seg_size;
	u32 step = pkt->fixed_id ? 0 : index;
	u32 shrink;

	seg->from += skipped;
	seg->to = min(seg->from + pkt->seg_size, pkt->end);
	seg->tcp_flags = pd_segment_tcp_flags(pkt, index);
	shrink = pkt->end - pkt->payload - (seg->to - seg->from) + pkt->jumbo;
	rec->len -= shrink;
	seg->inner_len -= shrink;
	if (pkt->splits == IPPROTO_TCP)
		rec->seq += skipped;
	if (pkt->inner_ipv4)
		seg->inner_id += step;
	/* Only the innermost ID can be fixed. */
	if (rec->flow.family == PD_FAMILY_IPV4)
		rec->ipid += pkt->wrapped ? index : step;
}

static __always_inline void add_tcp(struct pd_hash *h,
				    const struct pd_packet *pkt,
				    const struct pd_record *rec,
				    u64 id_and_flags)
{
	const struct pd_rules *rules = pkt->rules;

	pd_hash_add(h, &rules->key, LANE_HEAD, id_and_flags,
		    rules->ignore_seq ? 0 : (u64)rec->seq << 32 | rec->ack);
	pd_hash_add(h, &rules->key, LANE_BODY, pkt->stamp, 0);
}

static __always_inline u64 identify(const struct pd_packet *pkt,
				    struct pd_record *rec, struct pd_hash h,
				    const struct segment *seg)
{
	const struct pd_rules *rules = pkt->rules;
	const struct pd_hash_key *key = &rules->key;
	u64 id = rules->ignore_ipid ? 0 : rec->ipid;
	u32 need = min(seg->to, pkt->limit);
	u8 buf[PD_IDENTITY_BYTES] __pd_filled;

	if (pkt->proto == IPPROTO_TCP && pkt->payload >= pkt->inner_l4 + 20) {
		add_tcp(&h, pkt, rec, id | seg->tcp_flags << 16);
		need = min(need, pkt->payload);
	} else {
		pd_hash_add(&h, key, LANE_HEAD, id, pkt->head);
		add_body(&h, key, block_at(pkt->frame, seg->from, need, buf));
		need = min(need, seg->from + PD_IDENTITY_BYTES);
		/* What the depth hides of a later segment is seen of its twin. */
		if (unlikely(
			    seg->from != pkt->payload &&
			    need < min(seg->to, seg->from + PD_IDENTITY_BYTES)))
			rec->flags |= PD_REC_OPAQUE;
	}
	if (unlikely(need > pkt->frame->kept))
		rec->flags |= PD_REC_OPAQUE;
	if (unlikely(pkt->wrapped)) {
		pd_hash_add(&h, key, LANE_INNER, pkt->outer.lo, pkt->outer.hi);
		pd_hash_add(&h, key, LANE_INNER_IP, seg->inner_len,
			    seg->inner_id);
	}
	return pd_hash_fold(h, key);
}

static noinline void identify_any(const struct pd_packet *pkt, u32 index,
				  struct pd_record *rec)
{
	const struct pd_rules *rules = pkt->rules;
	struct pd_hash h = pd_flow_sum(&rec->flow, &rules->key);
	struct segment seg = { pkt->payload, pkt->end, pkt->inner_len,
			       pkt->inner_id, pkt->tcp_flags };
	bool ip = rec->flow.family != PD_FAMILY_ETHER;

	rec->flow_hash = (u32)pd_hash_fold(h, &rules->key);
	if (unlikely(rules->match != PD_MATCH_PACKET)) {
		if (rules->match == PD_MATCH_FRAME) {
			identify_frame(pkt, rec);
			return;
		}
		if (ip)
			h = (struct pd_hash){ rec->flow.proto,
					      rec->flow.family };
	}
	if (unlikely(pkt->seg_size)) {
		cut_segment(pkt, index, rec, &seg);
		if (unlikely(pkt->refilter))
			pd_filter_segment(pkt, index, rec);
	}
	rec->fp = identify(pkt, rec, h, &seg) ^ (ip ? rec->len : 0);

	if (rules->verify && !(rec->flags & PD_REC_FRAGMENT))
		sum_payload(pkt, rec, seg.from, seg.to);
}

/* A short cut, as in packet.c, for a whole TCP or UDP packet that is at hand. */
void pd_packet_identify(const struct pd_packet *pkt, u32 index,
			struct pd_record *rec)
{
	const struct pd_rules *rules = pkt->rules;
	const struct pd_hash_key *key = &rules->key;
	const struct pd_frame *frame = pkt->frame;
	bool tcp = pkt->splits == IPPROTO_TCP;
	u32 need = pkt->payload + (tcp ? 0 : PD_IDENTITY_BYTES);
	u64 id = rules->ignore_ipid ? 0 : rec->ipid;
	struct pd_hash h;

	if (unlikely(!pkt->splits || pkt->seg_size || pkt->wrapped ||
		     rules->match != PD_MATCH_PACKET || need > pkt->end ||
		     need > pkt->limit || need > frame->linear)) {
		identify_any(pkt, index, rec);
		return;
	}
	h = pd_flow_sum(&rec->flow, key);
	rec->flow_hash = (u32)pd_hash_fold(h, key);
	if (tcp) {
		add_tcp(&h, pkt, rec, id | pkt->tcp_flags << 16);
	} else {
		pd_hash_add(&h, key, LANE_HEAD, id, 0);
		add_body(&h, key, frame->data + pkt->payload);
	}
	rec->fp = pd_hash_fold(h, key) ^ rec->len;
	if (rules->verify)
		sum_payload(pkt, rec, pkt->payload, pkt->end);
}
