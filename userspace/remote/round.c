// SPDX-License-Identifier: GPL-2.0
#include <linux/log2.h>
#include <stdlib.h>

#include "core/match/sampler.h"
#include "round.h"
#include "verdicts.h"

/* How often one epoch may be sealed again for what has been learnt. */
#define MOST_ATTEMPTS 4

/* A round that has taken this long is given up, so that the next can catch up. */
#define OVERDUE (20 * (u64)NSEC_PER_SEC)

/* A time further out of its epoch than this is wrong. */
#define TIME_MARGIN (NSEC_PER_SEC / 4)

/* The shares of the table at which an epoch's differences change the sample. */
#define CROWDED 4
#define CALM 32

#define TAP_COUNTERS                                                           \
	(BIT(PD_CNT_UNVERIFIED) | BIT(PD_CNT_IGNORED) | BIT(PD_CNT_OVERFLOW) | \
	 BIT(PD_CNT_CONTROL) | BIT(PD_CNT_MALFORMED) | BIT(PD_CNT_TUNNELLED) | \
	 BIT(PD_CNT_AGGREGATED) | BIT(PD_CNT_OVERFLOW_WEIGHT))

/* The caller puts the rest of the message, and ends it. */
static struct buffer *ask(struct client *client, struct round *round, u32 s,
			  enum message type)
{
	struct buffer *out = channel_begin(&client->peers[s].channel, type);

	put_number(out, round->id);
	round->asked = type;
	round->waiting |= BIT(s);
	round->since = client->now;
	round->progress = client->now;
	return out;
}

static void seal(struct client *client, struct round *round)
{
	round->generation = client->route.generation;
	round->searched = false;
	for (u32 s = 0; s < client->sources; s++) {
		struct buffer *out = ask(client, round, s, MSG_SEAL);
		struct part *part = &round->parts[s];

		for (u32 list = 0; list < NUM_LISTS; list++)
			digests_clear(&part->lists[list]);
		for (u32 back = 0; back < 2; back++)
			put_number(out,
				   clamp_t(s64, part->cut[back] + part->offset,
					   0, MAX_TIME));
		put_number(out, round->level);
		put_number(out, round->counted);
		channel_end(&client->peers[s].channel);
	}
}

/* Each heading is cut where its packets from A's cut have got to. */
void round_begin(struct client *client, struct round *round)
{
	u32 snaplen = client->comparison.config.snaplen;

	round->level = client->level;
	for (u32 s = 0; s < client->sources; s++) {
		const struct peer *peer = &client->peers[s];
		struct part *part = &round->parts[s];

		/* One host has one clock. */
		part->offset = client->peers[__ffs(client->route.host[s])]
				       .clock.offset;
		for (u32 back = 0; back < 2; back++)
			part->cut[back] = round->to + peer->lag[back];
		for (u32 list = 0; list < NUM_LISTS; list++)
			part->lists[list] =
				digests_make(list < LIST_FETCHED ? 0 : snaplen);
	}
	seal(client, round);
}

void round_uninit(struct round *round)
{
	for (u32 s = 0; s < PD_MAX_SOURCES; s++) {
		for (u32 list = 0; list < NUM_LISTS; list++)
			digests_clear(&round->parts[s].lists[list]);
		free(round->parts[s].entries);
	}
	tree_uninit(&round->tree);
	leftovers_uninit(&round->leftovers);
	*round = (struct round){};
}

static u64 our_time(const struct round *round, const struct part *part,
		    u64 theirs, u64 earliest)
{
	s64 latest = (s64)max(part->cut[0], part->cut[1]);

	return clamp_t(s64, theirs - part->offset, earliest,
		       latest + TIME_MARGIN);
}

static void take_packets(struct client *client, struct round *round, u32 s,
			 struct reader *in)
{
	static const struct {
		enum message answer;
		size_t most;
	} lists[] = {
		[LIST_SAMPLE] = { MSG_SEAL, MAX_SAMPLE },
		[LIST_PROBES] = { MSG_SEAL, MAX_PROBES },
		[LIST_FETCHED] = { MSG_FETCH, MAX_FETCHED_BYTES },
		[LIST_FOUND] = { MSG_LOOKUP, MAX_FOUND },
	};
	struct digest_coder coder = { get_number(in, NUM_LISTS - 1) };
	struct part *part = &round->parts[s];
	struct digests *list = &part->lists[coder.list];
	u64 earliest = round->from -
		       (round->to - min(part->cut[0], round->to)) -
		       (round->to - min(part->cut[1], round->to)) - TIME_MARGIN;

	if (coder.list >= LIST_FETCHED)
		coder.snaplen = client->comparison.config.snaplen;
	/* What is found may be of the epoch before. */
	if (coder.list == LIST_FOUND)
		earliest -= NSEC_PER_SEC;
	in->bad |= lists[coder.list].answer != round->asked;
	while (has_more(in) && list->count < lists[coder.list].most &&
	       (list->count + 1) * list->stride <= MAX_FETCHED_BYTES) {
		struct digest *d = digests_add(list);

		get_digest(in, &coder, d, &client->peers[s].slots);
		d->time = our_time(round, part, d->time, earliest);
		list->count -= in->bad;
	}
}

static void take_blindness(struct client *client, struct round *round, u32 s,
			   struct reader *in)
{
	u64 from = get_number(in, MAX_TIME), to = get_number(in, MAX_TIME);
	const struct part *part = &round->parts[s];

	if (!to || round->attempts)
		return;
	from = our_time(round, part, from, round->from - NSEC_PER_SEC);
	to = clamp_t(s64, to - part->offset, from, client->now);
	comparison_blind(&client->comparison, from, to);
	if (to >= client->comparison.from && from < client->comparison.until)
		client->peers[s].blind_ns += max_t(s64, to - from, 1);
}

static void take_seal(struct client *client, struct round *round, u32 s,
		      struct reader *in)
{
	struct part *part = &round->parts[s];

	round->totals[s].count = get_number(in, U32_MAX);
	round->totals[s].sum = get_fixed(in, SUM_BYTES);
	part->heading[0] = get_number(in, U32_MAX);
	part->heading[1] = get_number(in, U32_MAX);
	part->others = get_bulk(in);
	part->skipped = get_number(in, U32_MAX);
	take_blindness(client, round, s, in);
	client->comparison.caveats[s] |= get_number(in, U32_MAX);
	while (has_more(in)) {
		u32 counter = get_number(in, PD_NUM_COUNTERS - 1);

		in->bad |= !(TAP_COUNTERS & BIT(counter));
		if (!in->bad)
			part->count[counter] += get_number(in, MAX_COUNT);
	}
}

void round_take(struct client *client, struct round *round, u32 s,
		enum message type, struct reader *in)
{
	in->bad |= !(round->waiting & BIT(s)) ||
		   (type != MSG_PACKETS && type != round->asked);
	if (in->bad)
		return;
	round->progress = client->now;
	if (type == MSG_PACKETS) {
		take_packets(client, round, s, in);
		return;
	}
	round->waiting &= ~BIT(s);
	if (type == MSG_SEAL) {
		take_seal(client, round, s, in);
	} else if (type == MSG_SPLIT) {
		tree_take(&round->tree, s, in);
	} else if (type == MSG_FETCH) {
		round->abandoned |= !get_number(in, 1);
		round->parts[s].settled = get_bulk(in);
	} else {
		round->doubtful |= !get_number(in, 1);
	}
}

static void time_samples(struct client *client, struct round *round)
{
	const struct peer *first = client->peers;

	for (u32 s = 1; s < client->sources; s++) {
		struct timing *timing = &round->parts[s].timing;
		struct peer *peer = &client->peers[s];
		s64 error = (s64)(peer_clock_error(&first->clock) +
				  peer_clock_error(&peer->clock));

		*timing = (struct timing){ .low = -error, .high = error };
		sample_time(timing, first, &round->parts->lists[LIST_SAMPLE],
			    peer, &round->parts[s].lists[LIST_SAMPLE]);
		if (client->route.host[s] & BIT(0))
			timing->low = timing->high = 0;
		for (u32 back = 0; back < 2; back++)
			if (timing->lags[back])
				peer->lag[back] = clamp_t(s64,
							  timing->lag[back],
							  -MAX_LAG, MAX_LAG);
		if (timing->translated)
			pd_set_recognise(client->comparison.set,
					 PD_RECOGNISED_NAT);
	}
}

/* At least so many packets. In a range's count, losses each way cancel out. */
static u64 differences(const struct client *client, const struct round *round)
{
	u64 sum = 0;

	for (u32 back = 0; back < 2; back++) {
		u64 least = U64_MAX, most = 0;

		for (u32 s = 0; s < client->sources; s++) {
			least = min(least, round->parts[s].heading[back]);
			most = max(most, round->parts[s].heading[back]);
		}
		sum += most - least;
	}
	return max(sum, round->tree.differences);
}

/* With more differences than the matcher has room for, compare a sample. */
static bool sheds(struct client *client, struct round *round)
{
	const struct pd_config *config = &client->comparison.config;
	u64 excess = differences(client, round) * CROWDED / config->table;

	if (!config->shed || !excess || round->level == PD_SHED_LEVELS - 1 ||
	    round->attempts >= 2 * MOST_ATTEMPTS)
		return false;
	round->level =
		min(round->level + ilog2(excess) + 1, PD_SHED_LEVELS - 1U);
	return true;
}

static void seal_again(struct client *client, struct round *round)
{
	round->attempts++;
	seal(client, round);
}

/* The differences that made it shed may have been for want of that. */
static bool has_learnt(struct client *client, struct round *round)
{
	if (round->generation == client->route.generation ||
	    round->attempts >= MOST_ATTEMPTS)
		return false;
	round->level = client->level;
	seal_again(client, round);
	return true;
}

static void put_actions(struct buffer *out, const struct tree *tree)
{
	put_bytes(out, tree->actions.data, tree->actions.len);
}

static void search(struct client *client, struct round *round)
{
	u32 bits = tree_judge(&round->tree, client->expected);

	if (sheds(client, round)) {
		seal_again(client, round);
		return;
	}
	round->searched = !bits;
	for (u32 s = 0; bits && s < client->sources; s++) {
		struct buffer *out = ask(client, round, s, MSG_SPLIT);

		put_number(out, bits);
		put_actions(out, &round->tree);
		channel_end(&client->peers[s].channel);
	}
}

static void fetch(struct client *client, struct round *round)
{
	struct prefixes carried = {};

	leftovers_carried(&client->leftovers, &carried);
	round->abandoned = carried.count > MAX_PREFIXES / 2;
	for (u32 s = 0; !round->abandoned && s < client->sources; s++) {
		struct buffer *out = ask(client, round, s, MSG_FETCH);

		put_actions(out, &round->tree);
		put_prefixes(out, &carried);
		channel_end(&client->peers[s].channel);
	}
	prefixes_free(&carried);
}

static bool has_others(const struct part *part)
{
	return part->others.packets || part->others.ignored;
}

static void look_up(struct client *client, struct round *round)
{
	round->asked = MSG_LOOKUP;
	round->doubtful = false;
	verdicts_gather(client, round);
	for (u32 s = 0; s < client->sources; s++) {
		struct prefixes wanted = {};

		if (has_others(&round->parts[s]) || client->peers[s].had_others)
			leftovers_wanted(&round->leftovers, s, &wanted);
		if (wanted.count > MAX_PREFIXES) {
			wanted.count = MAX_PREFIXES;
			round->doubtful = true;
		}
		if (wanted.count) {
			put_prefixes(ask(client, round, s, MSG_LOOKUP),
				     &wanted);
			channel_end(&client->peers[s].channel);
		}
		prefixes_free(&wanted);
	}
}

static void conclude(struct client *client, struct round *round)
{
	u64 table = client->comparison.config.table;

	if (!round->abandoned) {
		bool calm = differences(client, round) * CALM < table;

		client->level = round->level - (calm && round->level);
		client->expected = round->tree.fetched;
	}
	if (round->doubtful)
		comparison_blind(&client->comparison, round->from, round->to);
	for (u32 s = 0; s < client->sources; s++)
		client->peers[s].had_others = has_others(&round->parts[s]);
	verdicts_give(client, round);
	for (u32 s = 0; s < client->sources; s++) {
		struct channel *channel = &client->peers[s].channel;

		put_number(channel_begin(channel, MSG_RELEASE), round->id);
		channel_end(channel);
	}
}

/* Take one step, with every answer in. Returns false if it has to wait its turn. */
static bool step(struct client *client, struct round *round, bool oldest)
{
	if (!round->searched) {
		if (round->asked == MSG_SEAL) {
			time_samples(client, round);
			tree_start(&round->tree, client->sources,
				   round->totals);
		}
		search(client, round);
	} else if (round->asked == MSG_FETCH) {
		look_up(client, round);
	} else if (round->asked == MSG_LOOKUP) {
		verdicts_sift(client, round);
		round->done = !has_learnt(client, round);
	} else if (!oldest) {
		return false;
	} else if (!has_learnt(client, round)) {
		fetch(client, round);
	}
	return true;
}

bool round_advance(struct client *client, struct round *round, bool oldest)
{
	for (u32 s = 0; s < client->sources; s++) {
		if (!client->peers[s].gone)
			continue;
		round->waiting &= ~BIT(s);
		round->abandoned = true;
	}
	if (!round->waiting && client->now > round->to + OVERDUE)
		round->abandoned = true;
	while (!round->waiting && !round->abandoned && !round->done &&
	       step(client, round, oldest))
		;
	if (round->waiting || !oldest || !(round->done || round->abandoned))
		return false;
	conclude(client, round);
	return true;
}
