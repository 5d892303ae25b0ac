// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "core/match/sampler.h"
#include "epoch.h"
#include "util/error.h"

#define SAMPLE_EACH_WAY 32

/* A flow that is not compared gives so many probes in so many epochs. */
#define PROBES 4
#define PROBE_EPOCHS 8

static void exchange(const struct digests *list, u32 i, u32 j)
{
	u64 *a = (u64 *)digest_at(list, i), *b = (u64 *)digest_at(list, j);

	for (u32 word = 0; word < list->stride / sizeof(u64); word++)
		swap(a[word], b[word]);
}

static void pick(struct picks *picks, struct digest *d)
{
	*APPEND(picks->at, picks->count) = (struct pick){ d->time, d };
}

/* Few come after the cut, so they are the ones to be copied. */
void epoch_cut(struct epoch *epoch, struct digests *inbox, struct flows *flows,
	       const u64 cut[2])
{
	struct digests *packets = &epoch->packets;

	*packets = *inbox;
	*inbox = (struct digests){ .stride = packets->stride };
	for (size_t i = packets->count; i--;) {
		struct digest *d = digest_at(packets, i);

		if (d->time < min(cut[0], cut[1]))
			continue;
		flows_mark(flows, d);
		if (d->time < cut[!!(d->flags & DIGEST_BACK)])
			continue;
		memcpy(digests_add(inbox), d, packets->stride);
		exchange(packets, i, --packets->count);
	}
}

/* As pd_sampler_skips() will find for its record. */
static bool is_skipped(const struct digest *d, u32 scale)
{
	return unlikely(scale > 1) &&
	       !(d->flags & (DIGEST_FRAGMENT | DIGEST_OPAQUE)) &&
	       !pd_sample_holds_hash(digest_core(d) >> 32, scale);
}

/* Only a packet can show that its flow is shared after all, as through NAT. */
static void consider_probe(const struct epoch *epoch, struct flow *flow,
			   struct digest *d, struct picks *probes)
{
	u16 period = epoch->id / PROBE_EPOCHS;

	if (flow->probed != period)
		flow->probes = 0;
	if (flow->probes == PROBES || probes->count == MAX_PROBES ||
	    d->flags & (DIGEST_FILTERED | DIGEST_EXCLUDED))
		return;
	flow->probed = period;
	flow->probes++;
	pick(probes, d);
}

static void separate(struct epoch *epoch, struct flows *flows, u32 scale,
		     u32 headings[2])
{
	u32 compared = 0, end = epoch->packets.count;

	for (u32 i = 0; i < end;) {
		struct digest *d = digest_at(&epoch->packets, i);

		if (flows_mark(flows, d) != FLOW_COMPARED) {
			i++;
		} else if (is_skipped(d, scale)) {
			exchange(&epoch->packets, i, --end);
		} else {
			headings[!!(d->flags & DIGEST_BACK)]++;
			if (i != compared)
				exchange(&epoch->packets, i, compared);
			i++;
			compared++;
		}
	}
	epoch->compared = compared;
	epoch->others = end - compared;
}

/* The sample is the lowest keys, so that every source takes the same packets. */
u64 epoch_seal(struct epoch *epoch, struct flows *flows, u32 scale,
	       struct bulk *others, struct picks *sample, struct picks *probes)
{
	u32 headings[2] = {};
	u64 below[2], sum = 0;

	separate(epoch, flows, scale, headings);
	memset(epoch->heading, 0, sizeof(epoch->heading));
	for (u32 back = 0; back < 2; back++)
		below[back] = U64_MAX /
			      max_t(u32, headings[back], SAMPLE_EACH_WAY) *
			      SAMPLE_EACH_WAY;
	for (u32 i = 0; i < epoch->compared; i++) {
		struct digest *d = digest_at(&epoch->packets, i);
		bool back = d->flags & DIGEST_BACK;

		sum += digest_term(d, flows->source);
		epoch->heading[back] += !(d->flags & DIGEST_FILTERED);
		if (unlikely(digest_key(d) < below[back]) &&
		    sample->count < MAX_SAMPLE)
			pick(sample, d);
	}
	for (u32 i = 0; i < epoch->others; i++) {
		struct digest *d =
			digest_at(&epoch->packets, epoch->compared + i);

		bulk_add(others, d);
		consider_probe(epoch, &flows->at[d->flow], d, probes);
	}
	epoch->source = flows->source;
	epoch->depth = 0;
	epoch->num_open = 0;
	*APPEND(epoch->open, epoch->num_open) =
		(struct span){ 0, epoch->compared };
	return sum;
}

static u32 part_of(const struct epoch *epoch, u32 i, u32 bits)
{
	return digest_key(digest_at(&epoch->packets, i)) << epoch->depth >>
	       (64 - bits);
}

/*
 * One pass of an American flag sort. Each exchange puts a packet in its place, and
 * the one that comes back waits for the next sweep, so no load waits for another.
 */
static void distribute(struct epoch *epoch, const struct span *parts, u32 *next,
		       u32 bits)
{
	for (u32 p = 0; p + 1 < BIT(bits); p++) {
		while (next[p] < parts[p].to) {
			for (u32 i = next[p]; i < parts[p].to; i++)
				exchange(&epoch->packets, i,
					 next[part_of(epoch, i, bits)]++);
		}
	}
}

static void split(struct epoch *epoch, struct span whole, u32 bits,
		  struct span *parts, struct buffer *out)
{
	u32 next[BIT(MAX_SPLIT_BITS)] __pd_filled;
	u64 sums[BIT(MAX_SPLIT_BITS)] __pd_filled;
	u32 count = BIT(bits), from = whole.from;

	memset(next, 0, count * sizeof(*next));
	memset(sums, 0, count * sizeof(*sums));
	for (u32 i = whole.from; i < whole.to; i++) {
		u32 p = part_of(epoch, i, bits);

		next[p]++;
		sums[p] += digest_term(digest_at(&epoch->packets, i),
				       epoch->source);
	}
	for (u32 p = 0; p < count; from = parts[p++].to) {
		parts[p] = (struct span){ from, from + next[p] };
		if (p + 1 < count)
			put_number(out, next[p]);
		if (p + 1 < count && next[p])
			put_fixed(out, sums[p], SUM_BYTES);
		next[p] = from;
	}
	distribute(epoch, parts, next, bits);
}

void epoch_split(struct epoch *epoch, struct reader *in, u32 bits,
		 struct buffer *out)
{
	struct buffer parts = {};
	u32 actions = 0;

	in->bad |= epoch->depth + bits > MAX_DEPTH;
	for (size_t r = 0; r < epoch->num_open && !in->bad; r++) {
		struct span range = epoch->open[r];
		u32 action;

		if (!(r * ACTION_BITS % 8))
			actions = get_fixed(in, 1);
		action = actions % BIT(ACTION_BITS);
		actions >>= ACTION_BITS;
		if (action == ACTION_FETCH) {
			for (u32 i = range.from; i < range.to; i++)
				digest_at(&epoch->packets, i)->flags |=
					DIGEST_PICKED;
		} else if (action == ACTION_SPLIT && bits &&
			   parts.len / sizeof(range) + BIT(bits) <=
				   MAX_RANGES) {
			split(epoch, range, bits,
			      (void *)buffer_grow(&parts, sizeof(range)
								  << bits),
			      out);
		} else if (action != ACTION_SETTLE) {
			in->bad = true;
		}
	}
	free(epoch->open);
	epoch->open = (void *)parts.data;
	epoch->num_open = parts.len / sizeof(*epoch->open);
	epoch->depth += bits;
}

void epoch_fetch(struct epoch *epoch, struct flows *flows,
		 const struct prefixes *carried, struct bulk *settled,
		 struct picks *picks)
{
	for (u32 i = 0; i < epoch->compared; i++) {
		struct digest *d = digest_at(&epoch->packets, i);

		if (d->flags & DIGEST_PICKED ||
		    prefixes_have(carried, key_prefix(digest_key(d)))) {
			pick(picks, d);
		} else {
			bulk_add(settled, d);
			flows->at[d->flow].shared = true;
		}
	}
}

void epoch_look_up(struct epoch *epoch, const struct prefixes *wanted,
		   struct picks *picks)
{
	for (u32 i = 0; i < epoch->others; i++) {
		struct digest *d =
			digest_at(&epoch->packets, epoch->compared + i);

		d->flags &= ~DIGEST_PICKED;
		if (picks->count == MAX_FOUND ||
		    !prefixes_have(wanted, digest_prefix(d)))
			continue;
		d->flags |= DIGEST_PICKED;
		pick(picks, d);
	}
}

void epoch_release(struct epoch *epoch, struct flows *flows)
{
	struct digests kept = { .stride = epoch->packets.stride };

	for (u32 i = 0; i < epoch->packets.count; i++) {
		const struct digest *d = digest_at(&epoch->packets, i);
		struct flow *flow = &flows->at[d->flow];

		flow->packets += epoch->counted;
		if (i - epoch->compared < epoch->others &&
		    !(d->flags & DIGEST_PICKED))
			memcpy(digests_add(&kept), d, kept.stride);
		else
			flow->held--;
	}
	flows->packets += epoch->counted ? epoch->packets.count : 0;
	digests_clear(&epoch->packets);
	epoch->packets = kept;
	epoch->compared = 0;
	epoch->others = kept.count;
}

void epoch_uninit(struct epoch *epoch, struct flows *flows)
{
	for (u32 i = 0; i < epoch->packets.count; i++)
		flows->at[digest_at(&epoch->packets, i)->flow].held--;
	digests_clear(&epoch->packets);
	free(epoch->open);
	*epoch = (struct epoch){};
}
