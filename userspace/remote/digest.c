// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "core/packet/identity.h"
#include "digest.h"
#include "util/error.h"

#define MAX_LEN ((1U << 17) - 1)
#define MAX_SHAPE ((1U << 28) - 1)
#define LEAST_CAPACITY 256

/* What differs from the last packet of the flow. */
enum {
	NEW_SHAPE = BIT(0),
	NEW_LEN = BIT(1),
	NEW_IPID = BIT(2),
	NEW_BITS = 3
};

/* clang-format off */
#define SAME_FLAGS(X)						\
	X(DF) X(SUM) X(FILTERED) X(WRAPPED) X(OPAQUE) X(FRAGMENT)	\
	X(MORE) X(FP_BASE) X(INNER)
/* clang-format on */

struct digest *digests_add(struct digests *list)
{
	if (unlikely(list->count == list->capacity)) {
		list->capacity = max_t(size_t, 2 * list->count, LEAST_CAPACITY);
		list->data = xcheck(
			realloc(list->data, list->capacity * list->stride));
	}
	return digest_at(list, list->count++);
}

void digests_clear(struct digests *list)
{
	free(list->data);
	*list = (struct digests){ .stride = list->stride };
}

/* A record has no TCP flags, but such a reset has only one of the numbers. */
static bool is_reset(const struct pd_record *rec)
{
	u32 ip = rec->flow.family == PD_FAMILY_IPV4 ? PD_IPV4_HLEN :
						      PD_IPV6_HLEN;

	return !(rec->seq && rec->ack) && rec->len <= ip + PD_TCP_HLEN;
}

void digest_from_record(struct digest *d, const struct pd_record *rec)
{
	u32 flags = rec->transit.out ? DIGEST_OUT : 0;

#define TAKE(NAME) flags |= rec->flags & PD_REC_##NAME ? DIGEST_##NAME : 0;
	SAME_FLAGS(TAKE)
#undef TAKE
	if (rec->seq || rec->ack)
		flags |= DIGEST_TCP | (is_reset(rec) ? DIGEST_RESET : 0);
	*d = (struct digest){
		.core = pd_record_core(rec),
		.ipid = rec->ipid,
		.time = rec->time,
		.len = min(rec->len, MAX_LEN),
		.flags = flags,
		.ttl = rec->ttl,
		.sum = rec->sum,
		.tos = rec->tos,
		.mss = pd_record_mss(rec),
	};
	if (likely(!(flags & DIGEST_FRAGMENT)))
		return;
	d->options = (rec->variant >> PD_OPTIONS_SHIFT) / 4;
	d->frag_off = rec->frag_off;
	d->frag_len = rec->frag_len;
}

static u64 hosts_hash(struct pd_flow flow, const struct pd_rules *rules)
{
	flow.sport = 0;
	flow.dport = 0;
	flow.proto = 0;
	flow.has_ports = 0;
	return pd_flow_hash(&flow, &rules->key);
}

void digest_to_record(const struct digest *d, const struct pd_flow *flow,
		      const struct pd_rules *rules, u32 name,
		      struct pd_record *rec)
{
	*rec = (struct pd_record){
		.time = d->time,
		.flow = *flow,
		.flow_hash = pd_flow_hash(flow, &rules->key),
		.len = d->len,
		.ipid = d->ipid,
		.ttl = d->ttl,
		.seq = !!(d->flags & DIGEST_TCP),
		.sum = d->sum,
	};
#define GIVE(NAME) rec->flags |= d->flags & DIGEST_##NAME ? PD_REC_##NAME : 0;
	SAME_FLAGS(GIVE)
#undef GIVE
	if (d->flags & DIGEST_FRAGMENT) {
		rec->frag_off = d->frag_off;
		rec->frag_len = d->frag_len;
		rec->frag_key = hosts_hash(*flow, rules) << 32 | d->datagram_id;
	} else {
		rec->tos = d->tos;
		rec->mss = d->mss;
	}
	rec->variant = pd_variant(rules, d->ipid, 0, name, 0, 4 * d->options);
	rec->fp = digest_core(d) ^ pd_variant_bits(rec->variant);
}

u64 digest_check(const struct pd_rules *rules)
{
	static const u8 protos[] = { IPPROTO_TCP, IPPROTO_UDP, IPPROTO_ICMP };
	u8 bytes[128];
	struct pd_frame frame = { bytes, sizeof(bytes), sizeof(bytes),
				  sizeof(bytes), PD_LINK_NONE };
	struct pd_packet pkt;
	struct pd_record rec;
	u64 check = 0;

	for (u32 i = 0; i < 2 * ARRAY_SIZE(protos); i++) {
		bool v6 = i % 2;

		for (u32 at = 0; at < sizeof(bytes); at++)
			bytes[at] = at < 8 ? 0 : 0x50 + at % 16;
		bytes[0] = v6 ? 0x60 : 0x45;
		bytes[v6 ? 5 : 3] = sizeof(bytes) - (v6 ? PD_IPV6_HLEN : 0);
		bytes[v6 ? 6 : 9] = protos[i / 2];
		if (pd_packet_parse(&pkt, &frame, rules, &rec) !=
		    PD_PARSE_COMPARE)
			continue;
		pd_packet_identify(&pkt, 0, &rec);
		check = mix64(check ^ pd_record_core(&rec));
	}
	return check;
}

void put_bulk(struct buffer *buf, const struct bulk *bulk)
{
	put_number(buf, bulk->packets);
	put_number(buf, bulk->bytes);
	put_number(buf, bulk->ignored);
}

struct bulk get_bulk(struct reader *in)
{
	struct bulk bulk = { get_number(in, U32_MAX) };

	bulk.bytes = get_number(in, MAX_COUNT);
	bulk.ignored = get_number(in, U32_MAX);
	return bulk;
}

/* Only the sample gives delays, so the other lists do with less. */
static u64 time_unit(const struct digest_coder *coder)
{
	return coder->list == LIST_SAMPLE ? 1 : NSEC_PER_USEC;
}

static u16 next_ipid(const struct slot *slot)
{
	return slot->ipid + !!slot->ipid;
}

static void put_details(struct buffer *buf, const struct digest_coder *coder,
			const struct digest *d, const struct slot *slot)
{
	const struct pd_snap *snap = digest_snap(d);

	if (d->flags & (DIGEST_FRAGMENT | DIGEST_SUM))
		put_fixed(buf, d->sum, sizeof(d->sum));
	if (d->flags & DIGEST_FRAGMENT || coder->list == LIST_SAMPLE) {
		put_number(buf, d->frag_off);
		put_number(buf, d->frag_len);
	}
	if (coder->list == LIST_SAMPLE) {
		put_number(buf, slot->has_mac);
		put_bytes(buf, slot->mac, sizeof(slot->mac));
		put_number(buf, slot->vlan[0]);
		put_number(buf, slot->vlan[1]);
	}
	if (coder->snaplen) {
		put_number(buf, snap->frame_len);
		put_number(buf, snap->link);
		put_number(buf, snap->kept);
		put_bytes(buf, snap->bytes, snap->kept);
	}
}

void put_digest(struct buffer *buf, struct digest_coder *coder,
		const struct digest *d, struct slot *slot)
{
	u32 flags = d->flags & ~DIGEST_PICKED;
	u32 shape = (u32)d->options << 24 | flags << 8 | d->ttl;
	u64 time = d->time / time_unit(coder);
	u32 changed = 0;

	if (!slot->defined || shape != slot->shape)
		changed |= NEW_SHAPE;
	if (!slot->defined || d->len != slot->len)
		changed |= NEW_LEN;
	if (!slot->defined || d->ipid != next_ipid(slot))
		changed |= NEW_IPID;
	if (!coder->time) {
		coder->time = time;
		put_number(buf, time);
	}
	put_number(buf, (time - coder->time) << NEW_BITS | changed);
	put_number(buf, (u32)d->flow << 1 | !slot->defined);
	if (!slot->defined)
		put_flow(buf, &slot->flow);
	put_fixed(buf, d->core, DIGEST_BITS / 8);
	if (changed & NEW_SHAPE)
		put_number(buf, shape);
	if (changed & NEW_LEN)
		put_number(buf, d->len);
	if (changed & NEW_IPID)
		put_fixed(buf, d->ipid, sizeof(slot->ipid));
	put_details(buf, coder, d, slot);

	coder->time = time;
	slot->defined = true;
	slot->shape = shape;
	slot->len = d->len;
	slot->ipid = d->ipid;
}

static void get_details(struct reader *in, const struct digest_coder *coder,
			struct digest *d, struct slot *slot)
{
	struct pd_snap *snap = digest_snap(d);

	if (d->flags & (DIGEST_FRAGMENT | DIGEST_SUM))
		d->sum = get_fixed(in, sizeof(d->sum));
	if (d->flags & DIGEST_FRAGMENT || coder->list == LIST_SAMPLE) {
		d->frag_off = get_number(in, U16_MAX);
		d->frag_len = get_number(in, U16_MAX);
	}
	if (coder->list == LIST_SAMPLE) {
		slot->has_mac = get_number(in, 1);
		get_bytes(in, slot->mac, sizeof(slot->mac));
		slot->vlan[0] = get_number(in, U16_MAX);
		slot->vlan[1] = get_number(in, U16_MAX);
	}
	if (coder->snaplen) {
		snap->frame_len = get_number(in, U32_MAX);
		snap->link = get_number(in, PD_LINK_NONE);
		snap->kept =
			get_number(in, min(coder->snaplen, snap->frame_len));
		get_bytes(in, snap->bytes, snap->kept);
	}
}

void get_digest(struct reader *in, struct digest_coder *coder, struct digest *d,
		struct slots *slots)
{
	u64 latest = MAX_TIME / time_unit(coder), head;
	struct slot *slot;
	u32 index;

	if (!coder->time)
		coder->time = get_number(in, latest);
	head = get_number(in, U64_MAX);
	coder->time = min(coder->time + (head >> NEW_BITS), latest);
	index = get_number(in, 2 * MAX_FLOWS - 1);
	while (slots->count <= index / 2)
		APPEND(slots->at, slots->count);
	slot = &slots->at[index / 2];
	if (index & 1)
		*slot = (struct slot){ .flow = get_flow(in), .defined = true };
	in->bad |= !slot->defined;

	*d = (struct digest){ .core = get_fixed(in, DIGEST_BITS / 8),
			      .time = coder->time * time_unit(coder),
			      .flow = index / 2 };
	if (head & NEW_SHAPE)
		slot->shape = get_number(in, MAX_SHAPE);
	if (head & NEW_LEN)
		slot->len = get_number(in, MAX_LEN);
	slot->ipid = head & NEW_IPID ? get_fixed(in, sizeof(slot->ipid)) :
				       next_ipid(slot);
	d->ttl = slot->shape;
	d->flags = (u16)(slot->shape >> 8);
	d->options = slot->shape >> 24;
	d->len = slot->len;
	d->ipid = slot->ipid;
	get_details(in, coder, d, slot);
}
