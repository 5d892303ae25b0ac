/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Traces of the packets that pktdiff saw but lost track of, so that their
 * partners, and few others, come out unverified. Anyone may leave a trace, from
 * any context and with no lock. One thread rotates the generations.
 */
#ifndef _PD_BLIND_H
#define _PD_BLIND_H

#include <linux/atomic.h>

#include "core/packet/ip.h"
#include "core/packet/packet.h"

/* In place of a source: the packet was dropped, but that event was lost. */
#define PD_BLIND_DROP PD_MAX_SOURCES

#define PD_GENERATIONS 4
#define PD_PACKET_BITS (1U << 22)
#define PD_FLOW_BITS (1U << 16)

struct pd_generation {
	atomic64_t
		latest; /* no trace in it is later than this; 0 if it is empty */
	u64 retired; /* the watermark when it ceased to be the current one */
	unsigned long fragments; /* mask of sources that lost a fragment */
	unsigned long wholes; /* and of those that lost any other packet */
	unsigned long hosts; /* non-zero if it has a trace of hosts */
	unsigned long flows[PD_FLOW_BITS / BITS_PER_LONG];
	unsigned long packets[PD_PACKET_BITS / BITS_PER_LONG];
};

struct pd_blind {
	const struct pd_rules *rules;
	u64 max_delay;
	u64 rotated;
	u32 now; /* the generation that takes new traces */
	bool any_flow; /* a partner may have been in another flow */
	struct pd_generation generations[PD_GENERATIONS];
};

/* What a lost fragment can be found by. */
enum pd_clue {
	PD_CLUE_ID,
	PD_CLUE_HOSTS, /* if its ID may be another on other sources */
	PD_CLUE_HEAD, /* if it is a first fragment too short to have an fp_base */
	PD_CLUE_REST, /* if its whole packet has had its verdict */
	PD_CLUES,
};

/* What a whole packet has in common with fragments that lack their first. */
static inline u32 pd_hosts_key(const struct pd_rules *rules,
			       const struct pd_flow *flow)
{
	return rules->covers.tunnels ? pd_datagram_id(rules, flow, 0) : 0;
}

/* A whole IPv6 packet has no ID, and reassembly on the way gives it a new one. */
static inline bool pd_id_is_reliable(const struct pd_rules *rules,
				     const struct pd_flow *flow)
{
	return flow->family == PD_FAMILY_IPV4 && rules->covers.ipid &&
	       rules->covers.tunnels;
}

/* The sources in the mask may have had a copy of this packet. */
void pd_blind_trace(struct pd_blind *blind, u32 sources,
		    const struct pd_record *rec);

/* @source may have had more fragments of this fragment's datagram. */
void pd_blind_trace_fragment(struct pd_blind *blind, u32 source,
			     const struct pd_record *rec);

/* Any orphan between the same hosts may be part of this whole packet. */
void pd_blind_trace_rest(struct pd_blind *blind, const struct pd_record *rec);

/* Its source may have had any packet between the same hosts. */
void pd_blind_trace_hosts(struct pd_blind *blind, const struct pd_record *rec);

/* Which of @sources may have had this packet? */
u32 pd_blind_test(const struct pd_blind *blind, u32 sources,
		  const struct pd_record *rec);

/* Which sources lost a fragment with @id, of @rec's hosts and time? */
u32 pd_blind_test_fragment(const struct pd_blind *blind, enum pd_clue clue,
			   u32 id, const struct pd_record *rec);

/* Which sources lost track of a fragment, or of anything else, around @time? */
u32 pd_blind_sources(const struct pd_blind *blind, bool fragments, u64 time);

/* Everything that was due at @watermark has had its verdict. */
void pd_blind_rotate(struct pd_blind *blind, u64 watermark);

#endif
