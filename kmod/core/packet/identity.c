// SPDX-License-Identifier: GPL-2.0
/*
 * A parsed packet, or one segment of it, to its fingerprint. That covers the
 * flow, the IP length, and either TCP's flags and numbers or, for any other
 * protocol, pd_packet.head and the first PD_IDENTITY_BYTES of payload.
 */
#include "filter.h"
#include "identity.h"
#include "segment.h"

/* The part of a packet that differs from one segment to the next. */
struct segment {
	u32 from, to;
	u32 inner_len;
	u16 inner_id;
	u8 tcp_flags;
};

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

struct pd_hash pd_add_short_body(struct pd_hash h, const struct pd_frame *frame,
				 const struct pd_hash_key *key, u32 off,
				 u32 end)
{
	u8 buf[PD_IDENTITY_BYTES] __pd_filled;

	pd_add_body(&h, key, block_at(frame, off, end, buf));
	return h;
}

static u64 hash_range(const struct pd_frame *frame,
		      const struct pd_hash_key *key, u32 off, u32 end, u64 seed)
{
	u8 buf[PD_IDENTITY_BYTES] __pd_filled;

	/* Each block takes in the last one's sum, so that order counts. */
	struct pd_hash h = { .lo = seed };

	for (; off < end; off += PD_IDENTITY_BYTES) {
		struct pd_hash next = {};

		pd_add_body(&next, key, block_at(frame, off, end, buf));
		pd_hash_add(&next, key, PD_LANE_CHAIN, h.lo, h.hi);
		h = next;
	}
	return pd_hash_fold(h, key);
}

void pd_sum_payload(const struct pd_frame *frame, const struct pd_hash_key *key,
		    u32 from, u32 to, struct pd_record *rec)
{
	if (to > frame->kept)
		return;
	rec->sum = (u32)hash_range(frame, key, from, to, 0);
	rec->flags |= PD_REC_SUM;
}

/*
 * For --verify. Bytes that the fingerprint covers are skipped. A frame that is
 * not IP gets no sum if it would start among them, where there may be padding.
 */
static noinline void sum_payload(const struct pd_packet *pkt,
				 struct pd_record *rec, u32 from, u32 to)
{
	if (pkt->proto != IPPROTO_TCP &&
	    pkt->payload + PD_IDENTITY_BYTES <= pkt->limit)
		from += PD_IDENTITY_BYTES;
	else if (rec->flow.family == PD_FAMILY_ETHER)
		return;
	pd_sum_payload(pkt->frame, &pkt->rules->key, from, to, rec);
}

static noinline void identify_frame(const struct pd_packet *pkt,
				    struct pd_record *rec)
{
	const struct pd_hash_key *key = &pkt->rules->key;
	const struct pd_frame *frame = pkt->frame;
	u32 end = min(min(frame->len, PD_MAX_FRAME), pkt->limit);
	u64 len = frame->len - pkt->l2_end;
	struct pd_hash h = {};
	u64 body;

	if (frame->kept < end)
		rec->flags |= PD_REC_OPAQUE;
	body = hash_range(frame, key, pkt->l2_end, end,
			  (u64)pkt->type << 32 | (u32)rec->vlan[1] << 16 |
				  rec->vlan[0]);
	pd_hash_add(&h, key, 0, pd_hash_word(rec->mac),
		    pd_be32(rec->mac + 8) | len << 32);
	pd_hash_add(&h, key, 1, body, 0);
	rec->fp = pd_hash_fold(h, key);
	/* Lets the matcher find frames that differ only in their MAC addresses. */
	rec->sum = (u32)(body + len);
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
	if (pkt->wrapped)
		step = pkt->frame->seg_fixed_outer_id ? 0 : index;
	if (rec->flow.family == PD_FAMILY_IPV4)
		rec->ipid += step;
}

static __always_inline u64 identify(const struct pd_packet *pkt,
				    struct pd_record *rec, struct pd_hash h,
				    const struct segment *seg)
{
	const struct pd_rules *rules = pkt->rules;
	const struct pd_hash_key *key = &rules->key;
	u32 need = min(seg->to, pkt->limit);
	u8 buf[PD_IDENTITY_BYTES] __pd_filled;
	u32 flow_hash = pkt->frame->before_nat ?: rec->flow_hash;
	u32 len = rec->flow.family == PD_FAMILY_ETHER ? 0 : rec->len;
	u16 id = rec->ipid, inner_id = seg->inner_id;
	u8 options = 0;

	if (pkt->proto == IPPROTO_TCP &&
	    pkt->payload >= pkt->inner_l4 + PD_TCP_HLEN) {
		pd_add_tcp(&h, rules, seg->tcp_flags, rec->seq, rec->ack);
		options = pkt->payload - pkt->inner_l4 - PD_TCP_HLEN;
		need = min(need, pkt->payload);
	} else {
		pd_hash_add(&h, key, PD_LANE_HEAD, 0, pkt->head);
		pd_add_body(&h, key,
			    block_at(pkt->frame, seg->from, need, buf));
		need = min(need, seg->from + PD_IDENTITY_BYTES);
		/* The depth cuts this segment short, but not a copy sent alone. */
		if (unlikely(
			    seg->from != pkt->payload &&
			    need < min(seg->to, seg->from + PD_IDENTITY_BYTES)))
			rec->flags |= PD_REC_OPAQUE;
	}
	if (unlikely(need > pkt->frame->kept))
		rec->flags |= PD_REC_OPAQUE;
	if (unlikely(rec->flags & PD_REC_WRAPPED)) {
		flow_hash = (u32)pd_hash_fold(pkt->inner_flow, key);
		len = seg->inner_len;
		id = inner_id;
		inner_id = 0;
	} else if (unlikely(pkt->wrapped)) {
		pd_hash_add(&h, key, PD_LANE_INNER, pkt->inner_flow.lo,
			    pkt->inner_flow.hi);
		pd_hash_add(&h, key, PD_LANE_INNER_IP, seg->inner_len - options,
			    0);
	}
	rec->variant =
		pd_variant(rules, id, inner_id, flow_hash, pkt->stamp, options);
	return pd_hash_fold(h, key) ^ pd_variant_bits(rec->variant) ^
	       (len - options);
}

void pd_identify(const struct pd_packet *pkt, u32 index, struct pd_record *rec)
{
	const struct pd_rules *rules = pkt->rules;
	struct pd_hash h = pd_flow_sum(&rec->flow, &rules->key);
	struct segment seg = { pkt->payload, pkt->end, pkt->inner_len,
			       pkt->inner_id, pkt->tcp_flags };

	rec->flow_hash = (u32)pd_hash_fold(h, &rules->key);
	if (unlikely(rules->covers.frame)) {
		identify_frame(pkt, rec);
		return;
	}
	if (unlikely(rec->flags & PD_REC_WRAPPED))
		pd_keep_covered(&h, rules, pkt->proto,
				pkt->inner_ipv4 ? PD_FAMILY_IPV4 :
						  PD_FAMILY_IPV6);
	else if (rec->flow.family != PD_FAMILY_ETHER)
		pd_keep_covered(&h, rules, rec->flow.proto, rec->flow.family);
	if (unlikely(pkt->seg_size)) {
		cut_segment(pkt, index, rec, &seg);
		if (unlikely(pkt->refilter))
			pd_filter_segment(pkt, index, rec);
	}
	rec->fp = identify(pkt, rec, h, &seg);

	if (rules->verify && !(rec->flags & PD_REC_FRAGMENT))
		sum_payload(pkt, rec, seg.from, seg.to);
}
