// SPDX-License-Identifier: GPL-2.0
/*
 * Classic BPF, run on the packet as if it were an Ethernet header with no tags,
 * then the network header that is compared. Under PD_FILTER_LINK it sees what a
 * packet socket does: the frame, with its outer tag held apart.
 *
 * The kernel's own interpreter cannot do that without changing the skb,
 * and does not say which bytes it read. That matters: a rejection that rests
 * only on bytes of the identity holds for every copy of the packet, so the
 * packet can be dropped at once. After any other, the packet goes on to the
 * set, where it counts if some copy passed.
 */
#include <linux/if_packet.h>

#include "filter.h"
#include "segment.h"
#include "wire.h"

/* Of a segment, rebuilt for the filter: enough for TCP in VXLAN over IPv6. */
#define SEGMENT_HEAD 160

/* What the program sees, and what its result turns out to rest on. */
struct input {
	const struct pd_packet *pkt;
	const struct pd_record *rec;
	const struct pd_snap *segment; /* if one of an aggregate is shown */
	u32 skipped; /* the payload of the segments before it */
	u32 modes; /* enum pd_filter_mode */
	u8 head[ETH_HLEN];
	u16 vlan; /* the outer tag */
	u32 body; /* where in the frame the bytes after @head are */
	u32 net; /* where in the input the network header is */
	u32 len;
	u32 hidden; /* bytes of an IPv6 fragment header that are left out */
	bool unstable; /* it read something that a path can rewrite */
	bool deep; /* it read something that a later fragment lacks */
};

/* Do the bytes from @off to @end of the network layer survive any path? */
static bool is_stable(const struct input *in, u32 off, u32 end)
{
	const struct pd_packet *pkt = in->pkt;
	const struct pd_flow *flow = &in->rec->flow;
	bool v4 = flow->family == PD_FAMILY_IPV4;
	u32 l4 = pkt->l4 - pkt->l3;

	if (flow->family == PD_FAMILY_ETHER)
		return false;
	if (end == off + 1 && (v4 ? off == 0 || off == 9 : off == 6))
		return true;
	if (!pd_rules_filter_flow(pkt->rules))
		return false;
	if (v4 ? off >= 12 && end <= PD_IPV4_HLEN :
		 off >= 8 && end <= PD_IPV6_HLEN)
		return true;
	return off >= l4 && end <= l4 + (flow->has_ports ? 4 : 2);
}

static const u8 *peek(const struct input *in, u32 off, u32 size, u8 *buf)
{
	const struct pd_packet *pkt = in->pkt;

	if (unlikely(in->segment)) {
		if (off + size <= in->segment->kept)
			return in->segment->bytes + off;
		off += pkt->jumbo;
		if (off >= pkt->payload)
			off += in->skipped;
	}
	return pd_frame_peek(pkt->frame, off, size, buf);
}

static noinline const u8 *peek_link(struct input *in, u32 off, u32 size,
				    u8 *buf)
{
	u32 part = min(size, ETH_HLEN - off);

	memcpy(buf, in->head + off, part);
	in->unstable |= off < 2 * ETH_ALEN || part < size;
	if (pd_frame_read(in->pkt->frame, in->body, buf + part, size - part) !=
	    size - part)
		return NULL;
	return buf;
}

static bool load_ancillary(const struct pd_frame *frame, u16 vlan, u32 off,
			   u32 *value)
{
	if (off == PD_FILTER_TAG) {
		*value = vlan;
		return true;
	}
	*value = frame->direction == PD_FRAME_OUTBOUND ? PACKET_OUTGOING :
							 PACKET_HOST;
	return off == PD_FILTER_PKTTYPE && frame->direction;
}

static bool load(struct input *in, u32 off, u32 size, u32 *value)
{
	const struct pd_packet *pkt = in->pkt;
	u32 own = in->rec->flow.family == PD_FAMILY_IPV4 ? PD_IPV4_HLEN :
							   PD_IPV6_HLEN;
	u8 buf[4];
	const u8 *p = NULL;

	if (off < ETH_HLEN) {
		p = peek_link(in, off, size, buf);
	} else if (off >= in->len || off + size > in->len) {
		in->unstable = true;
		return load_ancillary(pkt->frame, in->vlan, off, value);
	} else if (off < in->net) {
		p = peek(in, in->body + off - ETH_HLEN, size, buf);
	} else {
		off -= in->net;
		in->deep |= off + size > own;
		in->unstable |= !is_stable(in, off, off + size);
		if (in->hidden && off == 6 && size == 1)
			off = PD_IPV6_HLEN;
		else if (off >= PD_IPV6_HLEN)
			off += in->hidden;
		p = peek(in, pkt->l3 + off, size, buf);
	}
	if (!p) {
		in->unstable = true;
		return false;
	}
	*value = size == 1 ? *p : size == 2 ? pd_be16(p) : pd_be32(p);
	return true;
}

/* libpcap's test for a later fragment, which comes before every port test. */
static bool is_offset_test(const struct sock_filter *insn, u32 net)
{
	return insn->code == (BPF_LD | BPF_H | BPF_ABS) && insn->k == net + 6 &&
	       insn[1].code == (BPF_JMP | BPF_JSET | BPF_K) &&
	       insn[1].k == PD_IPV4_OFFSET;
}

struct machine {
	u32 a, x;
	u32 stored; /* mask of the words of mem; the others read as 0 */
	u32 mem[BPF_MEMWORDS];
};

static bool run_load(struct input *in, struct machine *m,
		     const struct sock_filter *insn)
{
	u32 *to = BPF_CLASS(insn->code) == BPF_LD ? &m->a : &m->x;
	u32 size = 4 >> (BPF_SIZE(insn->code) >> 3);

	switch (BPF_MODE(insn->code)) {
	case BPF_ABS:
		/* Nearly every filter starts with the EtherType. */
		if (insn->k == 2 * ETH_ALEN && size == 2) {
			*to = pd_be16(in->head + 2 * ETH_ALEN);
			return true;
		}
		if (!is_offset_test(insn, in->net) ||
		    in->modes & PD_FILTER_FRAGMENTS ||
		    in->rec->flow.family != PD_FAMILY_IPV4)
			return load(in, insn->k, size, to);
		in->deep = true;
		*to = in->rec->flags & PD_REC_FRAGMENT ? in->rec->frag_off / 8 :
							 0;
		return true;
	case BPF_IND:
		return load(in, m->x + insn->k, size, to);
	case BPF_MSH:
		if (!load(in, insn->k, 1, to))
			return false;
		*to = (*to & 15) * 4;
		return true;
	case BPF_LEN:
		in->unstable = true;
		in->deep = true;
		*to = in->len;
		return true;
	case BPF_MEM:
		*to = m->stored & BIT(insn->k) ? m->mem[insn->k] : 0;
		return true;
	}
	*to = insn->k;
	return true;
}

static bool run_alu(u32 *a, u16 op, u32 v)
{
	switch (op) {
	case BPF_ADD:
		*a += v;
		break;
	case BPF_SUB:
		*a -= v;
		break;
	case BPF_MUL:
		*a *= v;
		break;
	case BPF_DIV:
	case BPF_MOD:
		if (!v)
			return false;
		*a = op == BPF_DIV ? *a / v : *a % v;
		break;
	case BPF_AND:
		*a &= v;
		break;
	case BPF_OR:
		*a |= v;
		break;
	case BPF_XOR:
		*a ^= v;
		break;
	case BPF_LSH:
		*a = v < 32 ? *a << v : 0;
		break;
	case BPF_RSH:
		*a = v < 32 ? *a >> v : 0;
		break;
	default:
		*a = -*a;
	}
	return true;
}

static u32 jump(const struct sock_filter *insn, u32 a, u32 v)
{
	switch (BPF_OP(insn->code)) {
	case BPF_JEQ:
		return a == v ? insn->jt : insn->jf;
	case BPF_JGT:
		return a > v ? insn->jt : insn->jf;
	case BPF_JGE:
		return a >= v ? insn->jt : insn->jf;
	case BPF_JSET:
		return a & v ? insn->jt : insn->jf;
	}
	return insn->k;
}

static bool run(struct input *in)
{
	const struct sock_filter *insn = in->pkt->rules->filter + !!in->modes;
	struct machine m __pd_filled;

	m.a = 0;
	m.x = 0;
	m.stored = 0;
	for (;; insn++) {
		u32 v = BPF_SRC(insn->code) == BPF_X ? m.x : insn->k;

		switch (BPF_CLASS(insn->code)) {
		case BPF_LD:
		case BPF_LDX:
			if (!run_load(in, &m, insn))
				return false;
			break;
		case BPF_ST:
		case BPF_STX:
			m.mem[insn->k] = BPF_CLASS(insn->code) == BPF_ST ? m.a :
									   m.x;
			m.stored |= BIT(insn->k);
			break;
		case BPF_ALU:
			if (!run_alu(&m.a, BPF_OP(insn->code), v))
				return false;
			break;
		case BPF_JMP:
			insn += jump(insn, m.a, v);
			break;
		case BPF_RET:
			return BPF_RVAL(insn->code) == BPF_A ? m.a : insn->k;
		default:
			if (BPF_MISCOP(insn->code) == BPF_TAX)
				m.x = m.a;
			else
				m.a = m.x;
		}
	}
}

#define LOAD(size, mode) (BPF_LD | (size) | (mode))

/* These show what differs from link to link, so no rejection is final. */
#define UNSTABLE_MODES (PD_FILTER_LINK | PD_FILTER_FRAGMENTS)

/* Stands for all that is not in the headers: no test of theirs gets so far. */
#define READ_OTHER BIT_ULL(63)

/*
 * The few instructions that tests of addresses, protocols and ports compile to.
 * Sets a bit in *@read for each byte that the result rests on.
 */
static __always_inline enum pd_filter_result
run_headers(const struct sock_filter *insn, const struct pd_frame *frame,
	    u32 len, u64 *read)
{
	const u8 *headers = frame->data;
	u32 a = 0, x = 0;

	for (;; insn++) {
		u64 off = insn->k;
		u16 code = insn->code;

		if (code == (BPF_JMP | BPF_JEQ | BPF_K)) {
			insn += a == insn->k ? insn->jt : insn->jf;
			continue;
		}
		if (code == (BPF_RET | BPF_K))
			return insn->k ? PD_FILTER_PASSES :
					 PD_FILTER_FAILS_HERE;
		if (BPF_CLASS(code) == BPF_LD && BPF_MODE(code) == BPF_IND) {
			code ^= BPF_IND ^ BPF_ABS;
			off += x;
		}

		if (code == LOAD(BPF_H, BPF_ABS) && off + 2 <= len) {
			a = pd_be16(headers + off);
			if (is_offset_test(insn, ETH_HLEN) &&
			    pd_be16(headers + 2 * ETH_ALEN) == ETH_P_IP)
				a = 0;
			else
				*read |= 0x3ULL << off;
		} else if (code == LOAD(BPF_B, BPF_ABS) && off < len) {
			a = headers[off];
			*read |= BIT_ULL(off);
		} else if (code == LOAD(BPF_W, BPF_ABS) && off + 4 <= len) {
			a = pd_be32(headers + off);
			*read |= 0xfULL << off;
		} else if (code == (BPF_LDX | BPF_B | BPF_MSH) && off < len) {
			x = (headers[off] & 15) * 4;
			*read |= BIT_ULL(off);
		} else if (code == (BPF_ALU | BPF_AND | BPF_K)) {
			a &= insn->k;
		} else if (BPF_CLASS(code) == BPF_JMP &&
			   BPF_SRC(code) == BPF_K) {
			insn += jump(insn, a, insn->k);
		} else if (code == LOAD(BPF_H, BPF_ABS) && off > U16_MAX) {
			u32 value;

			if (!load_ancillary(frame, frame->vlan, insn->k,
					    &value))
				return PD_FILTER_UNDECIDED;
			a = value;
			*read |= READ_OTHER;
		} else if (code == PD_FILTER_MODES) {
			*read |= insn->k & UNSTABLE_MODES ? READ_OTHER : 0;
		} else {
			return PD_FILTER_UNDECIDED;
		}
	}
}

enum pd_filter_result pd_filter_headers(const struct sock_filter *insn,
					const struct pd_frame *frame, u32 len,
					u64 stable)
{
	u64 read = 0;
	enum pd_filter_result result =
		run_headers(insn, frame, min(len, 63U), &read);

	if (result == PD_FILTER_FAILS_HERE && !(read & ~stable))
		return PD_FILTER_FAILS_EVERYWHERE;
	return result;
}

enum pd_filter_result pd_filter_flow(const struct sock_filter *insn,
				     const struct pd_flow *flow, u16 vlan)
{
	bool v6 = flow->family == PD_FAMILY_IPV6;
	u32 size = v6 ? 16 : 4, proto = ETH_HLEN + (v6 ? 6 : 9);
	u32 l4 = ETH_HLEN + (v6 ? PD_IPV6_HLEN : PD_IPV4_HLEN);
	u32 hosts = l4 - 2 * size, len = l4 + (flow->has_ports ? 4 : 0);
	__be16 type = cpu_to_be16(v6 ? ETH_P_IPV6 : ETH_P_IP);
	u8 bytes[ETH_HLEN + PD_IPV6_HLEN + 4] = {};
	struct pd_frame frame = { .data = bytes, .vlan = vlan };
	u64 known = READ_OTHER | GENMASK_ULL(ETH_HLEN, 2 * ETH_ALEN) |
		    BIT_ULL(proto) | GENMASK_ULL(len - 1, hosts);
	enum pd_filter_result result;
	u64 read = 0;

	memcpy(bytes + 2 * ETH_ALEN, &type, sizeof(type));
	bytes[ETH_HLEN] = v6 ? 0x60 : 0x45;
	bytes[proto] = flow->proto;
	memcpy(bytes + hosts, flow->src, size);
	memcpy(bytes + hosts + size, flow->dst, size);
	memcpy(bytes + l4, &flow->sport, sizeof(flow->sport));
	memcpy(bytes + l4 + 2, &flow->dport, sizeof(flow->dport));
	result = run_headers(insn, &frame, len, &read);
	return read & ~known ? PD_FILTER_UNDECIDED : result;
}

/* A first fragment is shown as its datagram would be, so that ports are found. */
static u32 fragment_header(const struct pd_packet *pkt,
			   const struct pd_record *rec)
{
	u8 next;

	return rec->flags & PD_REC_FRAGMENT &&
			       rec->flow.family == PD_FAMILY_IPV6 &&
			       pd_frame_read(pkt->frame, pkt->l3 + 6, &next,
					     1) &&
			       next == IPPROTO_FRAGMENT ?
		       PD_IPV6_EXT_UNIT :
		       0;
}

/* Start at the link header, which for an opened tunnel is the one inside. */
static noinline u16 show_link(struct input *in)
{
	const struct pd_packet *pkt = in->pkt;
	const struct pd_frame *frame = pkt->frame;
	u16 type = pkt->opened_type;
	u32 off = pkt->opened;
	u8 tag[PD_VLAN_HLEN];

	in->vlan = off ? 0 : frame->vlan;
	if (!off)
		type = frame->link == PD_LINK_ETHER ? ETH_P_TEB : frame->type;
	if (!type || off == pkt->l3)
		return pkt->type;
	if (type == ETH_P_TEB) {
		off += pd_frame_read(frame, off, in->head, ETH_HLEN);
		type = pd_be16(in->head + 2 * ETH_ALEN);
	}
	if (!in->vlan && pd_is_tag(type) && off + sizeof(tag) <= pkt->l3 &&
	    pd_frame_read(frame, off, tag, sizeof(tag)) == sizeof(tag)) {
		in->vlan = pd_vlan_of(tag);
		type = pd_be16(tag + 2);
		off += sizeof(tag);
	}
	in->body = min(off, pkt->l3);
	return type;
}

static void open_input(struct input *in, u32 frame_len)
{
	const struct pd_packet *pkt = in->pkt;
	u16 type = pkt->type;

	in->modes = pd_filter_modes(pkt->rules->filter);
	in->body = pkt->l3;
	in->vlan = in->rec->vlan[0];
	memcpy(in->head, in->rec->mac, sizeof(in->rec->mac));
	if (in->modes & PD_FILTER_LINK)
		type = show_link(in);
	in->head[2 * ETH_ALEN] = type >> 8;
	in->head[2 * ETH_ALEN + 1] = type;
	in->net = ETH_HLEN + pkt->l3 - in->body;
	in->len = ETH_HLEN + frame_len - in->body;
}

enum pd_parse_result pd_filter_apply(struct pd_packet *pkt,
				     struct pd_record *rec)
{
	struct input in = { .pkt = pkt, .rec = rec };
	bool passed;

	open_input(&in, pkt->frame->len);
	if (pkt->jumbo && !pkt->wrapped)
		in.hidden = pkt->jumbo;
	else if (!(in.modes & PD_FILTER_FRAGMENTS))
		in.hidden = fragment_header(pkt, rec);
	passed = run(&in);

	pkt->refilter = in.unstable;
	if (rec->flags & PD_REC_FRAGMENT) {
		/* The first decides. Without it, only a sure pass counts. */
		if (rec->frag_off && (in.deep || !pkt->rules->covers.tunnels) &&
		    !(in.modes & PD_FILTER_FRAGMENTS))
			passed = false;
	} else if (!passed && !in.unstable && !in.hidden && !pkt->cut &&
		   !(in.modes & UNSTABLE_MODES) &&
		   !(rec->flags & PD_REC_WRAPPED)) {
		return PD_PARSE_FILTERED;
	}
	if (!passed)
		rec->flags |= PD_REC_FILTERED;
	return PD_PARSE_COMPARE;
}

/* A segment has a length, flags and numbers that its aggregate has not. */
void pd_filter_segment(const struct pd_packet *pkt, u32 index,
		       struct pd_record *rec)
{
	u32 space[(sizeof(struct pd_snap) + SEGMENT_HEAD) / sizeof(u32)];
	struct pd_snap *segment = (struct pd_snap *)space;
	struct input in = {
		.pkt = pkt,
		.rec = rec,
		.segment = segment,
		.skipped = index * pkt->seg_size,
	};

	if (pd_packet_segments(pkt) == 1)
		return;
	pd_packet_snap(pkt, index, segment, SEGMENT_HEAD);
	open_input(&in, segment->frame_len);
	rec->flags &= ~PD_REC_FILTERED;
	if (!run(&in))
		rec->flags |= PD_REC_FILTERED;
}

static bool is_valid_load(const struct sock_filter *insn)
{
	switch (BPF_MODE(insn->code)) {
	case BPF_ABS:
	case BPF_IND:
		return BPF_SIZE(insn->code) <= BPF_B;
	case BPF_MEM:
		return insn->k < BPF_MEMWORDS;
	}
	return BPF_MODE(insn->code) <= BPF_MSH;
}

/* @rest is the number of instructions after this one. */
static bool is_valid(const struct sock_filter *insn, u32 rest)
{
	switch (BPF_CLASS(insn->code)) {
	case BPF_LD:
	case BPF_LDX:
		return is_valid_load(insn);
	case BPF_ST:
	case BPF_STX:
		return insn->k < BPF_MEMWORDS;
	case BPF_ALU:
		return BPF_OP(insn->code) <= BPF_XOR;
	case BPF_JMP:
		if (BPF_OP(insn->code) == BPF_JA)
			return insn->k < rest;
		return BPF_OP(insn->code) <= BPF_JSET && insn->jt < rest &&
		       insn->jf < rest;
	}
	return true;
}

const char *pd_filter_check(const struct sock_filter *insns, u32 count)
{
	u32 modes;

	if (!count || count > PD_MAX_FILTER)
		return "a filter has 1 to 4096 instructions; simplify --filter";
	modes = pd_filter_modes(insns);
	if (modes & ~(UNSTABLE_MODES | PD_FILTER_DIRECTION))
		return "the filter needs a newer module; load the one that came with the command";
	for (u32 i = !!modes; i < count; i++) {
		if (insns[i].code > U8_MAX ||
		    !is_valid(&insns[i], count - 1 - i))
			return "the filter has an invalid instruction; compile it with libpcap";
	}
	if (BPF_CLASS(insns[count - 1].code) != BPF_RET)
		return "the filter does not end with a return; compile it with libpcap";
	return NULL;
}
