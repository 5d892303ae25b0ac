/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PD_RECORD_H
#define _PD_RECORD_H

#include <linux/bitops.h>

#include "cause.h"
#include "flow.h"
#include "frame.h"

#define PD_MAX_SOURCES 8

#define pd_for_each_source(s, mask)                    \
	for (u32 __rest_##s = (mask), s;               \
	     __rest_##s && (s = __ffs(__rest_##s), 1); \
	     __rest_##s &= __rest_##s - 1)

enum pd_record_flag {
	PD_REC_MAC = BIT(0), /* mac and vlan are known */
	PD_REC_SUM = BIT(1), /* sum covers the whole payload */
	PD_REC_FILTERED = BIT(2), /* fails the filter; another copy may not */
	PD_REC_LOCAL = BIT(3), /* sent or received by this host */
	PD_REC_OPAQUE = BIT(4), /* its wire identity could not be worked out */
	PD_REC_FRAGMENT = BIT(5),
	PD_REC_MORE = BIT(6), /* a fragment other than the last */
	PD_REC_FP_BASE = BIT(7), /* a fragment with its datagram's fp base */
	PD_REC_INNER = BIT(8), /* a tunnel's fragment: len is the inner one */
	PD_REC_JOINED = BIT(9), /* a datagram joined from its fragments */
	PD_REC_DUPLICATE = BIT(10), /* a surplus copy downstream */
	PD_REC_FATE = BIT(11), /* a fate event, or a copy that has had a drop */
	PD_REC_CLONE = BIT(12), /* a drop that the packet may have survived */
	PD_REC_HARMLESS = BIT(13), /* a drop of what was not for this host */
	PD_REC_WRAPPED = BIT(14), /* a tunnel's, with its inner packet's fp */
	PD_REC_DF = BIT(15), /* IPv4 with "don't fragment" */
};

/* Why a drop has no copy to go with, and so stands for the packet itself. */
enum pd_unseen {
	PD_UNSEEN_ENTRY = 1, /* no tap saw the packet enter */
	PD_UNSEEN_REVOKED, /* it had been matched, as it seemed to have left */
};

struct pd_datagram;

/*
 * One wire packet on one source. Copies of a packet have the same fingerprint:
 *
 *	fp = base ^ IP length less TCP's options ^ pd_variant_bits(variant)
 *
 * The base is a keyed hash of the rest of the identity. The length is not hashed,
 * so a first fragment agrees with its datagram from PD_FP_BASE_SHIFT up. Bits
 * 0-19 choose the bucket, 20-31 the shard and 32-63 the sample.
 *
 * The variant hashes what tells packets apart although some paths alter it: IPv4
 * IDs, TCP's timestamps, the length of its options and, under --match auto, the
 * flow. It spares the shard's bits, and pd_record_core() takes it out, so that an
 * altered copy is sampled like its original and lands in the same shard.
 *
 * A fate event is a record too, which tells what became of a packet. It is a
 * delivery with PD_REC_LOCAL, else a transmission if it has @excuses, else a drop.
 *
 * Where a set keeps packet bytes, a struct pd_snap follows each record.
 */
struct pd_record {
	u64 fp;
	u64 time; /* ns, on the one clock of all sources */
	struct pd_flow flow;
	u32 flow_hash;
	u32 len; /* the IP length, or else the frame's */

	u16 flags; /* enum pd_record_flag */
	u8 source;
	u8 packets; /* to count: 0 in the lead-in and grace periods */

	/* What may differ from copy to copy. */
	union {
		u8 mac[12];
		u8 where[12]; /* drops: see pd_record_cause() */
	};
	u16 vlan[2]; /* outer and inner ID, each with PD_VLAN_TAGGED */
	u16 ipid;
	union {
		u16 mss; /* see pd_record_mss() */
		u16 icmp_id; /* see pd_record_icmp_id() */
	};
	u8 excuses; /* as in struct pd_frame */
	u8 unseen : 2; /* drops: enum pd_unseen, or 0 */
	u8 amended : 1; /* see pd_record_amend() */
	union {
		u8 ttl;
		u8 ahead; /* fates: void if one of these sources has a copy */
	};
	u8 tos;
	u32 seq;
	u32 ack;
	union {
		u32 sum;
		u32 datagram_id; /* fragments: the same for a datagram everywhere */
		u32 cause; /* fates */
	};

	union {
		u32 ordinal; /* position in its flow, set by the matcher */
		u32 drop_out; /* amended, until then */
		struct {
			u16 frag_off;
			u16 frag_len;
		};
	};
	u32 variant;
	union {
		u64 frag_key; /* fragments: tells datagrams of a source apart */
		struct pd_datagram *pieces; /* PD_REC_JOINED */
		const struct pd_cause *drop; /* amended */
	};
	union {
		u64 cookie; /* files: the frame number */
		struct pd_transit transit; /* live */
	};
};

static_assert(sizeof(struct pd_record) <= 128, "two cache lines");

/* The identifier of an ICMP query, such as an echo request, or 0. */
static inline u16 pd_record_icmp_id(const struct pd_record *rec)
{
	/* ICMP and ICMPv6. <linux/in.h> would clash with libc in the CLI. */
	return rec->flow.proto == 1 || rec->flow.proto == 58 ? rec->icmp_id : 0;
}

/* TCP's MSS option, even from inside a tunnel, or 0. */
static inline u16 pd_record_mss(const struct pd_record *rec)
{
	return pd_record_icmp_id(rec) ? 0 : rec->mss;
}

static inline struct pd_cause pd_record_cause(const struct pd_record *rec)
{
	struct pd_cause cause;

	static_assert(offsetof(struct pd_cause, reason) == sizeof(rec->where),
		      "all but the reason");
	if (rec->amended)
		return *rec->drop;
	memcpy(&cause, rec->where, sizeof(rec->where));
	cause.reason = rec->cause;
	return cause;
}

static inline void pd_record_set_cause(struct pd_record *rec,
				       struct pd_cause cause)
{
	rec->flags &= ~(PD_REC_MAC | PD_REC_SUM);
	rec->cause = cause.reason;
	memcpy(rec->where, &cause, sizeof(rec->where));
}

/* Is it certain that the kernel dropped it? */
static inline bool pd_record_is_dropped(const struct pd_record *rec)
{
	return (rec->flags & (PD_REC_FATE | PD_REC_CLONE)) == PD_REC_FATE;
}

/* @cause shares its bytes with datagram_id, so that moves to frag_key. */
static inline void pd_record_make_fate(struct pd_record *rec, u16 flags,
				       struct pd_cause cause)
{
	rec->flags |= PD_REC_FATE | flags;
	rec->frag_key = rec->datagram_id;
	pd_record_set_cause(rec, cause);
}

/*
 * In place of a fate event: the whole packet of @rec, which no matcher has had
 * yet, was dropped on its way to the interface @out, or 0. @cause must outlive it.
 * The record gets PD_REC_FATE when it enters the table.
 */
static inline void pd_record_amend(struct pd_record *rec,
				   const struct pd_cause *cause, u32 out)
{
	rec->amended = true;
	rec->drop = cause;
	rec->drop_out = out;
}

#define PD_VLAN_TAGGED 0x1000
#define PD_FP_BASE_SHIFT 20
#define PD_OPTIONS_SHIFT 24 /* the variant's top byte counts TCP's options */

static __always_inline u64 pd_variant_bits(u32 variant)
{
	return (u64)variant << 32 | (variant & ((1U << PD_FP_BASE_SHIFT) - 1));
}

#define PD_TIES ((1U << PD_OPTIONS_SHIFT) - 1) /* the rest of a variant */

/* Of copies that are otherwise equal, those with the same @tie pair first. */
static inline void pd_record_add_tie(struct pd_record *rec, u32 tie)
{
	u32 change = (rec->variant ^ (rec->variant + tie)) & PD_TIES;

	rec->variant ^= change;
	rec->fp ^= pd_variant_bits(change);
}

/* The part of the fingerprint that no path alters. */
static __always_inline u64 pd_record_core(const struct pd_record *rec)
{
	return rec->fp ^ pd_variant_bits(rec->variant);
}

/* The length that its fingerprint holds, unless it is PD_REC_WRAPPED. */
static inline u32 pd_record_bare_len(const struct pd_record *rec)
{
	return rec->len - (rec->variant >> PD_OPTIONS_SHIFT);
}

struct pd_snap {
	u32 frame_len;
	u16 kept;
	u8 link; /* enum pd_link */
	u8 zero;
	u8 bytes[];
};

static inline struct pd_snap *pd_record_snap(const struct pd_record *rec)
{
	return (struct pd_snap *)(rec + 1);
}

static inline size_t pd_snap_size(u32 snaplen)
{
	return snaplen ? (sizeof(struct pd_snap) + snaplen + 7) & ~7UL : 0;
}

#endif
