// SPDX-License-Identifier: GPL-2.0
/*
 * Classic BPF, run on a view of the packet: an Ethernet header with no tags,
 * then the network header that is compared.
 *
 * The kernel's own interpreter can show no such view without changing the skb,
 * and does not say which bytes it read. That matters: a rejection that rests
 * only on bytes of the identity holds for every copy of the packet, so the
 * packet can be dropped at once. After any other, the packet goes on to the
 * set, where it counts if some copy passed.
 */
#include <linux/filter.h>

#include "wire.h"

/* Of a segment, rebuilt for the filter: enough for TCP in VXLAN over IPv6. */
#define SEGMENT_HEAD 160

struct view {
	const struct pd_packet *pkt;
	const struct pd_record *rec;
	const struct pd_snap *segment; /* if one of an aggregate is shown */
	u32 skipped; /* the payload of the segments before it */
	u32 len;
	u32 hidden; /* bytes of an IPv6 fragment header that are left out */
	bool unstable; /* it read something that a path can rewrite */
	bool deep; /* it read something that a later fragment lacks */
};

/* Do the bytes from @off to @end of the network layer survive any path? */
static bool is_stable(const struct view *view, u32 off, u32 end)
{
	const struct pd_packet *pkt = view->pkt;
	const struct pd_flow *flow = &view->rec->flow;
	bool v4 = flow->family == PD_FAMILY_IPV4;
	u32 l4 = pkt->l4 - pkt->l3;

	if (flow->family == PD_FAMILY_ETHER)
		return false;
	if (end == off + 1 && (v4 ? off == 0 || off == 9 : off == 6))
		return true;
	if (pkt->rules->match == PD_MATCH_NAT)
		return false;
	if (v4 ? off >= 12 && end <= PD_IPV4_HLEN :
		 off >= 8 && end <= PD_IPV6_HLEN)
		return true;
	return off >= l4 && end <= l4 + (flow->has_ports ? 4 : 2);
}

static const u8 *peek(const struct view *view, u32 off, u32 size, u8 *buf)
{
	const struct pd_packet *pkt = view->pkt;

	if (unlikely(view->segment)) {
		if (off + size <= view->segment->kept)
			return view->segment->bytes + off;
		off += pkt->jumbo;
		if (off >= pkt->payload)
			off += view->skipped;
	}
	return pd_frame_peek(pkt->frame, off, size, buf);
}

static noinline const u8 *peek_link(struct view *view, u32 off, u32 size,
				    u8 *buf)
{
	const struct pd_packet *pkt = view->pkt;
	u32 part = min(size, ETH_HLEN - off);
	u8 head[ETH_HLEN];

	memcpy(head, view->rec->mac, sizeof(view->rec->mac));
	head[12] = pkt->type >> 8;
	head[13] = pkt->type;
	memcpy(buf, head + off, part);
	view->unstable |= off < 2 * ETH_ALEN || part < size;
	if (pd_frame_read(pkt->frame, pkt->l3, buf + part, size - part) !=
	    size - part)
		return NULL;
	return buf;
}

static bool load(struct view *view, u32 off, u32 size, u32 *value)
{
	const struct pd_packet *pkt = view->pkt;
	u32 own = view->rec->flow.family == PD_FAMILY_IPV4 ? PD_IPV4_HLEN :
							     PD_IPV6_HLEN;
	u8 buf[4];
	const u8 *p = NULL;

	if (off < ETH_HLEN) {
		p = peek_link(view, off, size, buf);
	} else if (off < view->len && off + size <= view->len) {
		off -= ETH_HLEN;
		view->deep |= off + size > own;
		view->unstable |= !is_stable(view, off, off + size);
		if (view->hidden && off == 6 && size == 1)
			off = PD_IPV6_HLEN;
		else if (off >= PD_IPV6_HLEN)
			off += view->hidden;
		p = peek(view, pkt->l3 + off, size, buf);
	}
	if (!p) {
		view->unstable = true;
		return false;
	}
	*value = size == 1 ? *p : size == 2 ? pd_be16(p) : pd_be32(p);
	return true;
}

/* libpcap's test for a later fragment, which comes before every port test. */
static bool is_offset_test(const struct sock_filter *insn)
{
	return insn->code == (BPF_LD | BPF_H | BPF_ABS) &&
	       insn->k == ETH_HLEN + 6 &&
	       insn[1].code == (BPF_JMP | BPF_JSET | BPF_K) &&
	       insn[1].k == PD_IPV4_OFFSET;
}

struct machine {
	u32 a, x;
	u32 stored; /* mask of the words of mem; the others read as 0 */
	u32 mem[BPF_MEMWORDS];
};

static bool run_load(struct view *view, struct machine *m,
		     const struct sock_filter *insn)
{
	u32 *to = BPF_CLASS(insn->code) == BPF_LD ? &m->a : &m->x;
	u32 size = 4 >> (BPF_SIZE(insn->code) >> 3);

	switch (BPF_MODE(insn->code)) {
	case BPF_ABS:
		/* Nearly every filter starts with the EtherType. */
		if (insn->k == 2 * ETH_ALEN && size == 2) {
			*to = view->pkt->type;
			return true;
		}
		if (!is_offset_test(insn) ||
		    view->rec->flow.family != PD_FAMILY_IPV4)
			return load(view, insn->k, size, to);
		view->deep = true;
		*to = view->rec->flags & PD_REC_FRAGMENT ?
			      view->rec->frag_off / 8 :
			      0;
		return true;
	case BPF_IND:
		return load(view, m->x + insn->k, size, to);
	case BPF_MSH:
		if (!load(view, insn->k, 1, to))
			return false;
		*to = (*to & 15) * 4;
		return true;
	case BPF_LEN:
		view->unstable = true;
		view->deep = true;
		*to = view->len;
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

static bool run(struct view *view, const struct sock_filter *insn)
{
	struct machine m __pd_filled;

	m.a = 0;
	m.x = 0;
	m.stored = 0;
	for (;; insn++) {
		u32 v = BPF_SRC(insn->code) == BPF_X ? m.x : insn->k;

		switch (BPF_CLASS(insn->code)) {
		case BPF_LD:
		case BPF_LDX:
			if (!run_load(view, &m, insn))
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

/*
 * The few instructions that tests of addresses, protocols and ports compile to,
 * on the first @len bytes of a plain packet. @stable has a bit for each byte
 * that no path rewrites.
 */
enum pd_filter_result pd_filter_headers(const struct sock_filter *insn,
					const u8 *headers, u32 len, u64 stable)
{
	u32 a = 0, x = 0;
	u64 read = 0;

	len = min(len, 64U);
	for (;; insn++) {
		u64 off = insn->k;
		u16 code = insn->code;

		if (code == (BPF_JMP | BPF_JEQ | BPF_K)) {
			insn += a == insn->k ? insn->jt : insn->jf;
			continue;
		}
		if (code == (BPF_RET | BPF_K))
			break;
		if (BPF_CLASS(code) == BPF_LD && BPF_MODE(code) == BPF_IND) {
			code ^= BPF_IND ^ BPF_ABS;
			off += x;
		}

		if (code == LOAD(BPF_H, BPF_ABS) && off + 2 <= len) {
			a = pd_be16(headers + off);
			if (is_offset_test(insn) &&
			    pd_be16(headers + 2 * ETH_ALEN) == ETH_P_IP)
				a = 0;
			else
				read |= 0x3ULL << off;
		} else if (code == LOAD(BPF_B, BPF_ABS) && off < len) {
			a = headers[off];
			read |= BIT_ULL(off);
		} else if (code == LOAD(BPF_W, BPF_ABS) && off + 4 <= len) {
			a = pd_be32(headers + off);
			read |= 0xfULL << off;
		} else if (code == (BPF_LDX | BPF_B | BPF_MSH) && off < len) {
			x = (headers[off] & 15) * 4;
			read |= BIT_ULL(off);
		} else if (code == (BPF_ALU | BPF_AND | BPF_K)) {
			a &= insn->k;
		} else if (BPF_CLASS(code) == BPF_JMP &&
			   BPF_SRC(code) == BPF_K) {
			insn += jump(insn, a, insn->k);
		} else {
			return PD_FILTER_UNDECIDED;
		}
	}
	if (insn->k)
		return PD_FILTER_PASSES;
	return read & ~stable ? PD_FILTER_FAILS_HERE :
				PD_FILTER_FAILS_EVERYWHERE;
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

enum pd_parse_result pd_filter_apply(struct pd_packet *pkt,
				     struct pd_record *rec)
{
	struct view view = {
		.pkt = pkt,
		.rec = rec,
		.len = ETH_HLEN + pkt->frame->len - pkt->l3,
		.hidden = pkt->jumbo && !pkt->wrapped ?
				  pkt->jumbo :
				  fragment_header(pkt, rec),
	};
	bool passed = run(&view, pkt->rules->filter);

	pkt->refilter = view.unstable;
	if (rec->flags & PD_REC_FRAGMENT) {
		/* The first decides. Without it, only a sure pass counts. */
		if (rec->frag_off && (view.deep || pkt->rules->decap))
			passed = false;
	} else if (!passed && !view.unstable && !view.hidden && !pkt->cut) {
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
	struct view view = {
		.pkt = pkt,
		.rec = rec,
		.segment = segment,
		.skipped = index * pkt->seg_size,
	};

	if (pd_packet_segments(pkt) == 1)
		return;
	pd_packet_snap(pkt, index, segment, SEGMENT_HEAD);
	view.len = ETH_HLEN + segment->frame_len - pkt->l3;
	rec->flags &= ~PD_REC_FILTERED;
	if (!run(&view, pkt->rules->filter))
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
	if (!count || count > PD_MAX_FILTER)
		return "a filter has 1 to 4096 instructions; simplify --filter";
	for (u32 i = 0; i < count; i++) {
		if (insns[i].code > U8_MAX ||
		    !is_valid(&insns[i], count - 1 - i))
			return "the filter has an invalid instruction; compile it with libpcap";
	}
	if (BPF_CLASS(insns[count - 1].code) != BPF_RET)
		return "the filter does not end with a return; compile it with libpcap";
	return NULL;
}
