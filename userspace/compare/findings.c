// SPDX-License-Identifier: GPL-2.0
/*
 * Equal packets are paired first. What is left is paired again and again, each
 * time leaving out more of what a path may rewrite. A pair is evidence only if
 * no other packet could take the place of either copy, and if the rest of their
 * flows do not contradict it.
 */
#include <linux/log2.h>
#include <stdlib.h>

#include "findings.h"
#include "skew.h"
#include "util/error.h"
#include "util/sort.h"

#define FINDINGS 6
#define REWRITES (FOUND_NAT | FOUND_SEQ | FOUND_IPID | FOUND_STAMP)

/*
 * A pair scores 2 if it has a number in common, such as an ID, and 1 if only
 * its bytes. It takes more where the times do not bear the pairs out.
 */
#define TUNNEL_SCORE 2
#define REWRITE_SCORE 4
#define APART_SCORE 12
#define SURE_PAIRS 8 /* so many show what the delay is */

#define MIRROR_PAIRS 4
#define MIRROR_HOSTS_PAIRS 8

/* The packets of both sides that have one key. */
struct cell {
	u64 key;
	u16 count[2];
	u16 single[2]; /* 1 + the index of one that is not yet paired */
};

/* The same for a flow. */
struct flow {
	u8 sides; /* mask of those that have it */
	u8 kept; /* what is known not to be rewritten in it */
	u32 other; /* the flow that it turns into, or 0 */
};

struct couple {
	const struct specimen *of[2];
	s64 delta;
	u8 view;
};

struct inquiry {
	const struct excerpt *side[2];
	u32 single[2], paired;
	bool is_paired[2][EXCERPT_PACKETS];
	u8 kept[2][EXCERPT_PACKETS];
	u8 view[2][EXCERPT_PACKETS];
	bool rewritten; /* some couple is not of equal packets */

	u32 num_couples;
	struct couple couples[EXCERPT_PACKETS];
	u32 mask;
	struct cell cells[4 * EXCERPT_PACKETS];
	struct flow flows[4 * EXCERPT_PACKETS]; /* parallel to @cells */
};

#define for_each_specimen(inquiry, s, i) \
	for (u32 s = 0; s < 2; s++)      \
		for (u32 i = 0; i < (inquiry)->side[s]->count; i++)

static const struct fields *fields_at(const struct inquiry *inquiry, u32 side,
				      u32 index, u32 view)
{
	return &inquiry->side[side]->list[index].as[view];
}

static u64 key_of(const struct fields *fields, u32 without)
{
	u64 flow = without & FOUND_NAT ? 0 : fields->flow_hash;
	u64 key = hash_mix(fields->content,
			   flow << 16 |
				   (without & FOUND_IPID ? 0 : fields->ipid));

	key = hash_mix(key, without & FOUND_SEQ ? 0 : fields->numbers);
	return hash_mix(key, without & FOUND_STAMP ? 0 : fields->stamp);
}

static void clear_cells(struct inquiry *inquiry, u32 keys)
{
	inquiry->mask = roundup_pow_of_two(2 * keys + !keys) - 1;
	memset(inquiry->cells, 0, (inquiry->mask + 1) * sizeof(struct cell));
}

/* The cell that has @key, or else the free one that would. */
static struct cell *find_cell(struct inquiry *inquiry, u64 key)
{
	struct cell *cell = &inquiry->cells[key & inquiry->mask];

	while (cell->key != key && (cell->count[0] || cell->count[1]))
		cell = &inquiry->cells[(cell - inquiry->cells + 1) &
				       inquiry->mask];
	return cell;
}

static struct cell *add_to_cell(struct inquiry *inquiry, u64 key, u32 side)
{
	struct cell *cell = find_cell(inquiry, key);

	cell->key = key;
	cell->count[side]++;
	return cell;
}

/* The fields whose being equal means something. */
static u32 telling(const struct fields *fields)
{
	return FOUND_NAT | (fields->ipid > 1 ? FOUND_IPID : 0) |
	       ((u32)fields->numbers ? FOUND_SEQ : 0) |
	       (fields->stamp ? FOUND_STAMP : 0);
}

static void add_couple(struct inquiry *inquiry, const struct cell *cell,
		       u32 view)
{
	struct couple *couple = &inquiry->couples[inquiry->num_couples++];

	for (u32 s = 0; s < 2; s++)
		couple->of[s] = &inquiry->side[s]->list[cell->single[s] - 1];
	couple->delta = couple->of[1]->time - couple->of[0]->time;
	couple->view = view;
}

static bool has_both(const struct cell *cell)
{
	return cell->single[0] && cell->single[1];
}

/* Sort the packets into cells. Returns false if no two can be paired. */
static bool fill_cells(struct inquiry *inquiry, u32 view, u32 without)
{
	bool any = false;

	clear_cells(inquiry, inquiry->single[0] + inquiry->single[1]);
	for_each_specimen(inquiry, s, i) {
		struct cell *cell;

		if (inquiry->is_paired[s][i])
			continue;
		cell = add_to_cell(
			inquiry,
			key_of(fields_at(inquiry, s, i, view), without), s);
		cell->single[s] = i + 1;
		any |= has_both(cell);
	}
	/* A packet that is paired already could still have been the one. */
	for_each_specimen(inquiry, s, i) {
		struct cell *cell;

		if (!any || !inquiry->is_paired[s][i])
			continue;
		cell = find_cell(inquiry, key_of(fields_at(inquiry, s, i, view),
						 without));
		cell->count[s] += has_both(cell);
	}
	return any;
}

static void pair_up(struct inquiry *inquiry, u32 view, u32 without)
{
	if (!inquiry->single[0] || !inquiry->single[1] ||
	    !fill_cells(inquiry, view, without))
		return;
	inquiry->rewritten |= view || without;
	for_each_specimen(inquiry, s, i) {
		const struct fields *fields = fields_at(inquiry, s, i, view);
		struct cell *cell;

		if (inquiry->is_paired[s][i])
			continue;
		cell = find_cell(inquiry, key_of(fields, without));
		if (!has_both(cell))
			continue;
		inquiry->is_paired[s][i] = true;
		inquiry->kept[s][i] = telling(fields) & ~without;
		inquiry->view[s][i] = view;
		inquiry->single[s]--;
		if (s && cell->count[0] + cell->count[1] == 2)
			add_couple(inquiry, cell, view);
	}
}

static bool has_tunnels(const struct inquiry *inquiry)
{
	for_each_specimen(inquiry, s, i) {
		if (inquiry->side[s]->list[i].tunnel)
			return true;
	}
	return false;
}

/* A tunnel stays closed where both sides have its packets. */
static void pair_all(struct inquiry *inquiry)
{
	u32 views = has_tunnels(inquiry) ? VIEWS : 1;

	for (u32 view = 0; view < views; view++)
		for (u32 size = 0; size <= __builtin_popcount(REWRITES); size++)
			for (u32 without = 0; without <= REWRITES; without++)
				if (!(without & ~REWRITES) &&
				    __builtin_popcount(without) == size)
					pair_up(inquiry, view, without);
	inquiry->paired = min(inquiry->side[0]->count - inquiry->single[0],
			      inquiry->side[1]->count - inquiry->single[1]);
}

static u32 differences(const struct couple *couple)
{
	const struct fields *a = &couple->of[0]->as[couple->view];
	const struct fields *b = &couple->of[1]->as[couple->view];

	return (a->flow_hash != b->flow_hash ? FOUND_NAT : 0) |
	       (a->numbers != b->numbers ? FOUND_SEQ : 0) |
	       (a->ipid != b->ipid ? FOUND_IPID : 0) |
	       (a->stamp != b->stamp ? FOUND_STAMP : 0);
}

/* Have its copies more in common than their bytes and their flow? */
static bool is_numbered(const struct couple *couple)
{
	return !differences(couple) ||
	       telling(&couple->of[0]->as[couple->view]) &
		       ~(differences(couple) | FOUND_NAT);
}

static struct flow *flow_of(struct inquiry *inquiry,
			    const struct fields *fields, u32 side)
{
	struct cell *cell = find_cell(inquiry, fields->flow_hash);

	cell->key = fields->flow_hash;
	cell->count[side] = 1;
	return &inquiry->flows[cell - inquiry->cells];
}

/* A flow is not translated if both sides have it, or if it turns into two. */
static void study_flows(struct inquiry *inquiry)
{
	clear_cells(inquiry, inquiry->side[0]->count + inquiry->side[1]->count);
	for_each_specimen(inquiry, s, i) {
		struct flow *flow = flow_of(
			inquiry, fields_at(inquiry, s, i, inquiry->view[s][i]),
			s);

		flow->kept |= inquiry->kept[s][i];
		flow->sides |= BIT(s);
		if (flow->sides != BIT(s))
			flow->kept |= FOUND_NAT;
	}
	for (u32 i = 0; i < 2 * inquiry->num_couples; i++) {
		const struct couple *couple = &inquiry->couples[i / 2];
		u32 s = i % 2,
		    other = couple->of[!s]->as[couple->view].flow_hash;
		struct flow *flow =
			flow_of(inquiry, &couple->of[s]->as[couple->view], s);

		if (!is_numbered(couple) &&
		    !couple->of[s]->as[couple->view].payload)
			continue;
		if (flow->other && flow->other != other)
			flow->kept |= FOUND_NAT;
		flow->other = other;
	}
}

static int compare_couples(const void *left, const void *right)
{
	return COMPARE(((const struct couple *)left)->delta,
		       ((const struct couple *)right)->delta);
}

/* The deltas of the couples that can be believed. */
struct deltas {
	s64 median;
	s64 low, high; /* for one that has only its bytes in common */
};

static struct deltas study_deltas(struct inquiry *inquiry)
{
	struct couple *couples = inquiry->couples;
	s64 median, low = 0, high = 0, margin;
	u32 sure = 0;

	qsort(couples, inquiry->num_couples, sizeof(*couples), compare_couples);
	median = couples[inquiry->num_couples / 2].delta;
	for (u32 i = 0; i < inquiry->num_couples; i++) {
		if (!is_numbered(&couples[i]) ||
		    !is_within(couples[i].delta, median, NSEC_PER_SEC))
			continue;
		low = sure++ ? low : couples[i].delta;
		high = couples[i].delta;
	}
	margin = sure < SURE_PAIRS ? NSEC_PER_SEC : high - low + NSEC_PER_MSEC;
	return (struct deltas){ median, (sure ? low : median) - margin,
				(sure ? high : median) + margin };
}

/* Bytes alone may be equal by chance, unless a good part of them all are. */
static bool shares_much(const struct inquiry *inquiry)
{
	return 4 * inquiry->paired >=
	       min(inquiry->side[0]->count, inquiry->side[1]->count);
}

static u32 score_of(const struct inquiry *inquiry, const struct couple *couple,
		    const struct deltas *deltas)
{
	u32 differs = differences(couple);

	if (!is_within(couple->delta, deltas->median, NSEC_PER_SEC))
		return 0;
	if (is_numbered(couple))
		return 2;
	/* The same request, made again on another day, looks just like that. */
	if (differs == REWRITES && !is_within(deltas->median, 0, NSEC_PER_SEC))
		return 0;
	return shares_much(inquiry) && couple->delta >= deltas->low &&
	       couple->delta <= deltas->high &&
	       (couple->of[0]->as[couple->view].payload ||
		!(differs & FOUND_NAT));
}

/* What @couple is evidence of. */
static u32 testimony(struct inquiry *inquiry, const struct couple *couple)
{
	u32 differs = differences(couple), kept = 0;

	for (u32 s = 0; s < 2; s++)
		kept |= flow_of(inquiry, &couple->of[s]->as[couple->view], s)
				->kept;
	if (differs & kept & FOUND_NAT)
		return 0;
	/* A retransmission has another ID too. */
	if (!shares_much(inquiry))
		kept |= FOUND_IPID | FOUND_STAMP;
	return (differs & ~kept) | (couple->view == OPENED ? FOUND_TUNNEL : 0);
}

static void add_alias(struct findings *found, struct pd_alias alias)
{
	for (u32 i = 0; i < found->num_aliases; i++)
		if (found->aliases[i].port == alias.port)
			return;
	if (alias.usual && found->num_aliases < PD_MAX_ALIASES)
		found->aliases[found->num_aliases++] = alias;
}

static void find_rewrites(struct inquiry *inquiry, struct findings *found)
{
	struct deltas deltas = study_deltas(inquiry);
	u32 needed = is_within(deltas.median, 0, NSEC_PER_SEC) ? REWRITE_SCORE :
								 APART_SCORE;
	u32 scores[FINDINGS] = {};

	/* A larger offset is corrected, and a smaller one looks like delay. */
	if (is_within(deltas.median, 0, NSEC_PER_SEC))
		found->delay = max_t(u64, found->delay, llabs(deltas.median));
	study_flows(inquiry);
	for (u32 i = 0; i < inquiry->num_couples; i++) {
		const struct couple *couple = &inquiry->couples[i];
		u32 score = score_of(inquiry, couple, &deltas);
		u32 what = score ? testimony(inquiry, couple) : 0;

		for (u32 s = 0; s < 2 && what & FOUND_TUNNEL; s++)
			add_alias(found, couple->of[s]->alias);
		for (; what; what &= what - 1) {
			u32 bit = __ffs(what);

			scores[bit] += score;
			if (scores[bit] >=
			    (BIT(bit) == FOUND_TUNNEL ? TUNNEL_SCORE : needed))
				found->what |= BIT(bit);
		}
	}
}

/* Do two flows of one side have packets that only the flow tells apart? */
static bool has_repeats(struct inquiry *inquiry, u32 what)
{
	u32 view = what & FOUND_TUNNEL ? OPENED : CLOSED;

	clear_cells(inquiry, inquiry->side[0]->count + inquiry->side[1]->count);
	for_each_specimen(inquiry, s, i) {
		const struct fields *fields = fields_at(inquiry, s, i, view);
		struct cell *cell;

		if (!fields->payload && what & FOUND_SEQ)
			continue;
		if (!fields->numbers && (!fields->ipid || what & FOUND_IPID))
			continue;
		cell = add_to_cell(inquiry, key_of(fields, what), s);
		if (cell->single[s] &&
		    fields_at(inquiry, s, cell->single[s] - 1, view)
				    ->flow_hash != fields->flow_hash)
			return true;
		cell->single[s] = i + 1;
	}
	return false;
}

/*
 * A network duplicates some packets. A mirror copies nearly all, or at least
 * nearly all between the hosts whose traffic crosses it twice: a good part of
 * all packets, or else those of both directions.
 */
static bool copies_all(const struct inquiry *inquiry, u32 side, bool identical,
		       bool distinct)
{
	u16 seen[U8_MAX + 1] = {}, copied[U8_MAX + 1] = {};
	u32 total = inquiry->num_couples, all = 0, of_hosts = 0;
	bool both_ways = false;

	for (u32 i = 0; i < total; i++) {
		const struct specimen *packet = inquiry->couples[i].of[side];

		seen[packet->hosts]++;
		copied[packet->hosts] += (identical && packet->identical) ||
					 (distinct && packet->distinct);
	}
	for (u32 hosts = 0; hosts <= U8_MAX; hosts++) {
		all += copied[hosts];
		if (seen[hosts] < MIRROR_HOSTS_PAIRS ||
		    8 * copied[hosts] < 7 * seen[hosts])
			seen[hosts] = 0;
		of_hosts += seen[hosts];
		both_ways |= hosts % 2 && seen[hosts] && seen[hosts - 1];
	}
	return total >= MIRROR_PAIRS &&
	       (8 * all >= 7 * total || 4 * of_hosts >= total || both_ways);
}

/*
 * If both sides have as many copies, they were on the wire, and each counts. But
 * if no copy is ever missing alone, both sides may be mirrors.
 */
static bool were_sent(const struct inquiry *inquiry, u32 side)
{
	u32 copied = 0, alike = 0, unlike = 0;

	for (u32 i = 0; i < inquiry->num_couples; i++) {
		const struct couple *couple = &inquiry->couples[i];
		u8 copies = couple->of[side]->identical;

		copied += copies != 0;
		alike += copies && copies == couple->of[!side]->identical;
		unlike += copies != couple->of[!side]->identical;
	}
	return 2 * alike >= copied &&
	       (unlike || 8 * alike < 7 * inquiry->num_couples);
}

/* A router's capture shows no second copy of the many that it may have dropped. */
static bool forwards_some(const struct excerpt *excerpt)
{
	u32 count = 0;

	for (u32 i = 0; i < excerpt->count; i++)
		count += excerpt->list[i].forwarded_copy;
	return count >= MIRROR_HOSTS_PAIRS;
}

static void find_mirror(const struct inquiry *inquiry, u32 side, u32 source,
			struct findings *found)
{
	const struct excerpt *excerpt = inquiry->side[side];
	bool identical = !were_sent(inquiry, side);
	bool all = copies_all(inquiry, side, identical, true);

	if (!all && !forwards_some(excerpt))
		return;
	found->what |= FOUND_MIRROR;
	found->mirrors |= BIT(source);
	if (all && identical &&
	    (copies_all(inquiry, side, true, false) ||
	     !copies_all(inquiry, side, false, true)))
		found->identical |= BIT(source);
	for (u32 i = 0; i < excerpt->count; i++) {
		const struct specimen *packet = &excerpt->list[i];

		found->what |= packet->translated_copy ? FOUND_NAT : 0;
		if (!packet->tunnel_copy)
			continue;
		found->what |= FOUND_TUNNEL;
		add_alias(found, packet->alias);
	}
}

u32 findings_add(struct findings *found, const struct excerpt *a,
		 const struct excerpt *other, u32 source)
{
	struct inquiry *inquiry = xcalloc(1, sizeof(*inquiry));
	u32 paired;

	inquiry->side[0] = a;
	inquiry->side[1] = other;
	inquiry->single[0] = a->count;
	inquiry->single[1] = other->count;
	pair_all(inquiry);
	if (inquiry->rewritten && inquiry->num_couples)
		find_rewrites(inquiry, found);
	find_mirror(inquiry, 0, 0, found);
	find_mirror(inquiry, 1, source, found);
	if (found->what & FOUND_NAT)
		found->repeats |= has_repeats(inquiry, found->what);
	paired = inquiry->num_couples;
	free(inquiry);
	return paired;
}
