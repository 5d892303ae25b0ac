// SPDX-License-Identifier: GPL-2.0
#include <asm/barrier.h>
#include <linux/kernel.h>
#include <linux/time64.h>

#include "blind.h"

#define GOLDEN 0x9e3779b97f4a7c15ULL
#define GOLDEN_32 0x9e3779b1U
#define SLACK (100 * NSEC_PER_MSEC)

/*
 * A packet leaves two bits for itself and one for its flow, so that a flood
 * that fills the first bitmap casts no doubt on the flows beside it. The bits
 * come from the fp_base, which a datagram shares with its first fragment.
 */
struct bits {
	u32 packet[2];
	u32 flow;
};

static u32 flow_bit(u32 hash, u32 source)
{
	return (hash + source * GOLDEN_32) % PD_FLOW_BITS;
}

static struct bits make_bits(u64 packet, u32 flow, u32 source)
{
	u64 key = (packet * (PD_BLIND_DROP + 1) + source) * GOLDEN;

	return (struct bits){
		.packet = { (key >> 42) % PD_PACKET_BITS,
			    (key >> 20) % PD_PACKET_BITS },
		.flow = flow_bit(flow, source),
	};
}

static struct bits bits_of(const struct pd_blind *blind, u32 source,
			   const struct pd_record *rec)
{
	return make_bits(pd_record_core(rec) >> PD_FP_BASE_SHIFT,
			 blind->rules->covers.addresses ? rec->flow_hash : 0,
			 source);
}

/* Most fragments have no ports, so their hosts stand in for the flow. */
static struct bits clue_bits(const struct pd_blind *blind, u32 source,
			     enum pd_clue clue, u32 id,
			     const struct pd_flow *flow)
{
	u32 hosts = pd_hosts_key(blind->rules, flow);

	if (clue != PD_CLUE_ID && !pd_id_is_reliable(blind->rules, flow))
		id = hosts;
	return make_bits((u64)id * PD_CLUES + clue, hosts, source);
}

/* Stands for every packet between two hosts, or with NULL for every packet. */
static u32 hosts_hash(const struct pd_blind *blind, const struct pd_flow *flow)
{
	if (!flow || flow->family == PD_FAMILY_ETHER)
		return 1;
	return pd_datagram_id(blind->rules, flow, 0);
}

static bool test_hosts(const struct pd_generation *gen, u32 hash, u32 source)
{
	return test_bit(flow_bit(hash, source), gen->flows) &&
	       test_bit(flow_bit(hash * GOLDEN_32 >> 8, source), gen->flows);
}

/* In a flood most bits are set already, and the line can stay shared. */
static void mark(u32 bit, unsigned long *map)
{
	if (!test_bit(bit, map))
		set_bit(bit, map);
}

static void mark_bits(struct pd_generation *gen, struct bits bits)
{
	mark(bits.packet[0], gen->packets);
	mark(bits.packet[1], gen->packets);
	mark(bits.flow, gen->flows);
}

static bool test_bits(const struct pd_blind *blind,
		      const struct pd_generation *gen, struct bits bits)
{
	return (READ_ONCE(blind->any_flow) ||
		test_bit(bits.flow, gen->flows)) &&
	       test_bit(bits.packet[0], gen->packets) &&
	       test_bit(bits.packet[1], gen->packets);
}

/*
 * The bits need no barrier. A verdict reads a trace only after the
 * watermark has passed it, and the watermark waits for taps and workers.
 */
static struct pd_generation *generation_for(struct pd_blind *blind, u64 time)
{
	/* Pairs with the release in pd_blind_rotate(). */
	u32 now = smp_load_acquire(&blind->now);
	struct pd_generation *gen = &blind->generations[now];
	s64 latest = atomic64_read(&gen->latest);

	/* Rounded up, so that writers seldom write. */
	while ((u64)latest <= time &&
	       !atomic64_try_cmpxchg(&gen->latest, &latest, time + SLACK))
		;
	return gen;
}

void pd_blind_trace(struct pd_blind *blind, u32 sources,
		    const struct pd_record *rec)
{
	struct pd_generation *gen = generation_for(blind, rec->time);

	pd_for_each_source(s, sources) {
		mark_bits(gen, bits_of(blind, s, rec));
		if (rec->flags & PD_REC_FRAGMENT)
			pd_blind_trace_fragment(blind, s, rec);
		else
			mark(s, &gen->wholes);
	}
	if (rec->flags & PD_REC_OPAQUE)
		pd_blind_trace_hosts(blind, rec);
}

void pd_blind_trace_fragment(struct pd_blind *blind, u32 source,
			     const struct pd_record *rec)
{
	struct pd_generation *gen = generation_for(blind, rec->time);
	u32 id = rec->flags & PD_REC_FATE ? rec->frag_key : rec->datagram_id;
	const struct pd_flow *flow = &rec->flow;

	mark(source, &gen->fragments);
	mark_bits(gen, clue_bits(blind, source, PD_CLUE_ID, id, flow));
	if (!pd_id_is_reliable(blind->rules, flow))
		mark_bits(gen,
			  clue_bits(blind, source, PD_CLUE_HOSTS, id, flow));
	if (!rec->frag_off && !(rec->flags & PD_REC_FP_BASE))
		mark_bits(gen,
			  clue_bits(blind, source, PD_CLUE_HEAD, id, flow));
}

void pd_blind_trace_rest(struct pd_blind *blind, const struct pd_record *rec)
{
	struct pd_generation *gen = generation_for(blind, rec->time);

	mark(rec->source, &gen->fragments);
	mark_bits(gen,
		  clue_bits(blind, rec->source, PD_CLUE_REST, 0, &rec->flow));
}

void pd_blind_trace_hosts(struct pd_blind *blind, const struct pd_record *rec)
{
	struct pd_generation *gen = generation_for(blind, rec->time);
	u32 hash = hosts_hash(blind, &rec->flow);

	mark(0, &gen->hosts);
	mark(rec->source, &gen->wholes);
	mark(flow_bit(hash, rec->source), gen->flows);
	mark(flow_bit(hash * GOLDEN_32 >> 8, rec->source), gen->flows);
}

static bool reaches(const struct pd_blind *blind,
		    const struct pd_generation *gen, u64 time)
{
	u64 latest = atomic64_read(&gen->latest);

	return latest && (latest >= time || time - latest <= blind->max_delay);
}

static bool test_source(const struct pd_blind *blind,
			const struct pd_generation *gen, u32 source,
			const struct pd_record *rec)
{
	struct pd_record exact = { .fp = rec->fp, .flow_hash = rec->flow_hash };

	/* A trace is of all variants of a packet, or of just one. */
	if (test_bits(blind, gen, bits_of(blind, source, rec)) ||
	    test_bits(blind, gen, bits_of(blind, source, &exact)))
		return true;
	return READ_ONCE(gen->hosts) &&
	       (test_hosts(gen, hosts_hash(blind, &rec->flow), source) ||
		test_hosts(gen, hosts_hash(blind, NULL), source));
}

u32 pd_blind_test(const struct pd_blind *blind, u32 sources,
		  const struct pd_record *rec)
{
	u32 found = 0;

	for (u32 i = 0; i < PD_GENERATIONS; i++) {
		const struct pd_generation *gen = &blind->generations[i];

		if (!reaches(blind, gen, rec->time))
			continue;
		pd_for_each_source(s, sources & ~found)
			found |= (u32)test_source(blind, gen, s, rec) << s;
	}
	return found;
}

u32 pd_blind_test_fragment(const struct pd_blind *blind, enum pd_clue clue,
			   u32 id, const struct pd_record *rec)
{
	u32 found = 0;

	for (u32 i = 0; i < PD_GENERATIONS; i++) {
		const struct pd_generation *gen = &blind->generations[i];

		pd_for_each_source(s, READ_ONCE(gen->fragments)) {
			if (reaches(blind, gen, rec->time) &&
			    test_bits(blind, gen,
				      clue_bits(blind, s, clue, id,
						&rec->flow)))
				found |= BIT(s);
		}
	}
	return found;
}

u32 pd_blind_sources(const struct pd_blind *blind, bool fragments, u64 time)
{
	u32 found = 0;

	for (u32 i = 0; i < PD_GENERATIONS; i++) {
		const struct pd_generation *gen = &blind->generations[i];

		if (reaches(blind, gen, time))
			found |= fragments ? READ_ONCE(gen->fragments) :
					     READ_ONCE(gen->wholes);
	}
	return found;
}

/* Not memset(): other workers may be testing the generation meanwhile. */
static void clear(struct pd_generation *gen)
{
	unsigned long *words = (unsigned long *)gen;
	size_t i = offsetof(struct pd_generation, fragments) / sizeof(*words);

	atomic64_set(&gen->latest, 0);
	for (; i < sizeof(*gen) / sizeof(*words); i++)
		WRITE_ONCE(words[i], 0);
}

/*
 * A trace matters to a partner up to one delay later, whose verdict takes one
 * delay more, or two if it is a fragment.
 */
void pd_blind_rotate(struct pd_blind *blind, u64 watermark)
{
	u32 next = (blind->now + 1) % PD_GENERATIONS;
	struct pd_generation *old = &blind->generations[next];
	u64 latest = atomic64_read(&old->latest);
	u64 life = 3 * blind->max_delay + SLACK;

	if (!atomic64_read(&blind->generations[blind->now].latest) ||
	    watermark < blind->rotated + blind->max_delay + SLACK)
		return;
	if (latest) {
		if (watermark < max(latest, old->retired) + life)
			return;
		clear(old);
	}
	blind->generations[blind->now].retired = watermark;
	blind->rotated = watermark;
	/* Whoever sees the new index writes after the clearing, not under it. */
	smp_store_release(&blind->now, next);
}
