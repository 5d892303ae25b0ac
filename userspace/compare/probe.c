// SPDX-License-Identifier: GPL-2.0
#include <linux/time64.h>

#include "core/host.h"
#include "offset.h"
#include "probe.h"
#include "util/error.h"
#include "util/sort.h"

/* Each source's first packets are remembered, and looked for in the others. */
#define HEAD_PACKETS 4096
#define MAX_SIGHTINGS (PD_MAX_SOURCES * HEAD_PACKETS)
#define ENOUGH_COMMON 256
#define OFFSET_COMMON 64
#define OFFSET_SPAN NSEC_PER_SEC
#define SPARSE_SPAN (10 * NSEC_PER_SEC)
#define OUTLIER_SHARE 20 /* one in this many, at each end */
#define PACE_PARTS 8

#define HOST_BUCKETS 4096
#define STEPS_PER_LOOK 32

/*
 * Traffic that repeats itself looks like an offset. So before one is believed,
 * this many more packets are read to see whether the clocks agree after all.
 */
#define DOUBT_PACKETS (1U << 20)

struct sighting {
	struct pd_slot slot; /* by fp_base */
	struct first_copy on[PD_MAX_SOURCES];
	u8 seen; /* masks of sources */
	u8 doubtful; /* retimed, or repeated in the head */
	u8 near; /* some copy lies close to one of A's */
};

struct scan {
	struct lookahead ahead;
	u64 packets;
	u64 time;
	bool done;
};

struct search {
	struct captures *captures;
	u64 max_delay;
	bool deep;
	u8 lacking; /* mask of the sources that share only one direction */
	struct scan scans[PD_MAX_SOURCES];
	u64 packets[PD_MAX_SOURCES];
	u64 head_end; /* the latest time in any head */
	u32 common[PD_MAX_SOURCES];
	u32 near[PD_MAX_SOURCES];
	struct pd_table *table; /* of @sightings */
	struct sighting *sightings;
	u32 count;
};

static struct sighting *find_sighting(struct search *search, u64 fp_base,
				      bool add)
{
	struct pd_slot *slot = pd_table_find(search->table, fp_base);

	if (!slot && add) {
		slot = &search->sightings[search->count++].slot;
		slot->fp = fp_base;
		pd_table_insert(search->table, slot);
	}
	return (struct sighting *)slot;
}

static void pair_sighting(struct search *search, struct sighting *sighting,
			  u32 source, s64 delta, bool first)
{
	search->common[source] += first;
	if ((u64)llabs(delta) > search->max_delay ||
	    sighting->near & BIT(source))
		return;
	sighting->near |= BIT(source);
	search->near[source]++;
}

static void sight(struct search *search, const struct item *item)
{
	const struct pd_record *rec = &item->rec;
	u32 source = rec->source;
	bool head = search->packets[source]++ < HEAD_PACKETS;
	struct sighting *sighting = find_sighting(
		search, captures_key(search->captures, rec), head);
	bool first;

	if (!sighting)
		return;
	first = !(sighting->seen & BIT(source));
	if (first) {
		sighting->doubtful |= item->retimed << source;
		sighting->on[source].time = rec->time;
		sighting->on[source].frame = rec->cookie;
		skew_keys(item, sighting->on[source].keys);
	} else if (head &&
		   rec->time - sighting->on[source].time > NSEC_PER_MSEC) {
		sighting->doubtful |= BIT(source);
	}
	sighting->seen |= BIT(source);
	if (head)
		search->head_end = max(search->head_end, rec->time);

	for (u32 other = 0; other < search->captures->sources; other++)
		if (!source != !other && sighting->seen & BIT(other))
			pair_sighting(search, sighting, source ?: other,
				      rec->time - sighting->on[other].time,
				      first);
}

static void scan_step(struct search *search, struct scan *scan)
{
	struct chunk *chunk = lookahead_next(&scan->ahead);

	scan->done = !chunk;
	if (!chunk)
		return;
	chunk_digest(chunk, search->captures->rules);
	for (u32 i = 0; i < chunk->count; i++)
		sight(search, &chunk->items[i]);
	scan->packets += chunk->count;
	scan->time = chunk->state.last;
}

static bool is_apart(const struct search *search, u32 source)
{
	return search->near[source] * 2 < search->common[source];
}

/*
 * A capture that is sorted by time may keep all packets of one direction for
 * much later, if they have a clock of their own.
 */
static bool lacks_answers(const struct search *search, u32 source)
{
	u8 both = BIT(0) | BIT(source);
	bool shared[HOST_BUCKETS] = {};
	u32 unanswered = 0;

	for (u32 pass = 0; pass < 2; pass++) {
		for (u32 i = 0; i < search->count; i++) {
			const struct sighting *s = &search->sightings[i];
			const u16 *keys = s->on[s->seen & 1 ? 0 : source].keys;
			u32 there = (keys[SKEW_SRC] * 31U + keys[SKEW_DST]) %
				    HOST_BUCKETS;
			u32 back = (keys[SKEW_DST] * 31U + keys[SKEW_SRC]) %
				   HOST_BUCKETS;

			if ((s->seen & both) == both)
				shared[there] = true;
			else if (pass && s->seen & both)
				unanswered += shared[back] && !shared[there];
		}
	}
	return unanswered > ENOUGH_COMMON;
}

static bool scan_wanted(const struct search *search, const struct scan *scan,
			u8 wanted)
{
	pd_for_each_source(source, scan->done ? 0 : wanted) {
		if (!(scan->ahead.capture->sources & (BIT(0) | BIT(source))))
			continue;
		if (search->common[source] < ENOUGH_COMMON)
			return true;
		if (is_apart(search, source) && scan->ahead.capture->recorded &&
		    scan->packets < DOUBT_PACKETS &&
		    scan->time <= search->head_end + search->max_delay)
			return true;
		if (scan->ahead.capture->recorded &&
		    scan->packets < DOUBT_PACKETS &&
		    search->lacking & BIT(source))
			return true;
	}
	return false;
}

static struct scan *next_scan(struct search *search, u8 wanted)
{
	struct scan *next = NULL;

	for (u32 i = 0; i < search->captures->count; i++) {
		struct scan *scan = &search->scans[i];

		if (scan_wanted(search, scan, wanted) &&
		    (!next || scan->packets < next->packets))
			next = scan;
	}
	return next;
}

static int compare_deltas(const void *left, const void *right)
{
	return COMPARE(*(const s64 *)left, *(const s64 *)right);
}

/* The first delta that one of the next few bears out. */
static s64 first_level(const struct copy *copies, u32 count, u64 limit)
{
	for (u32 i = 0; i < count; i++)
		for (u32 j = i + 1; j < min(count, i + 4); j++)
			if (is_within(copies[i].delta, copies[j].delta, limit))
				return copies[i].delta;
	return copies->delta;
}

/*
 * Traffic one way gives the offset plus a delay, and the other way minus one.
 * The median would jump between the two, and the middle of the range does not.
 */
static void judge_offset(const struct copy *copies, u32 count, u64 max_delay,
			 struct probe_clock *clock)
{
	s64 deltas[OFFSET_COMMON],
		usual = first_level(copies, count, max_delay);
	u32 n = 0, near = 0, outliers;

	/* Later ones have drifted, and those far off may follow a step. */
	for (u32 i = 0; i < count && n < OFFSET_COMMON; i++) {
		if (n >= 2 &&
		    copies[i].time - copies[0].time >
			    (n < OFFSET_COMMON / 8 ? SPARSE_SPAN : OFFSET_SPAN))
			break;
		if (!is_within(copies[i].delta, usual, 2 * max_delay))
			continue;
		deltas[n++] = copies[i].delta;
		near += copies[i].near;
	}
	qsort(deltas, n, sizeof(*deltas), compare_deltas);
	outliers = (n + OUTLIER_SHARE - 3) / OUTLIER_SHARE;
	clock->spread = (deltas[n - 1 - outliers] - deltas[outliers]) / 2;
	clock->offset = deltas[outliers] + clock->spread;
	clock->apart = near * 2 < n;

	/* Copies of traffic that repeats itself are not the same packet. */
	if (!clock->apart && !is_within(clock->offset, 0, 2 * max_delay)) {
		clock->offset = 0;
		clock->spread = 0;
	}
}

static bool is_paced_apart(const struct copy *early, const struct copy *late)
{
	double here = (s64)(late->time - early->time);
	double there = here + ((double)late->delta - early->delta);

	return here > 1.5 * there || there > 1.5 * here;
}

static void judge_pace(const struct copy *copies, u32 count, u64 max_delay,
		       struct probe_clock *clock)
{
	const struct copy *early = &copies[count / 10];
	const struct copy *late = &copies[count - 1 - count / 10];
	double here = (s64)(late->time - early->time);
	double there = here + ((double)late->delta - early->delta);
	double allowed = max_delay + here * OFFSET_MAX_PPM / 1e6;
	s64 usual = copies[count / 2].delta;
	u32 strays = 0, parts = 0;

	for (u32 i = 0; i < count; i++) {
		double stray = (double)copies[i].delta - (double)usual;

		strays += stray > allowed || stray < -allowed;
	}
	/* A step changes the pace of only one part. */
	for (u32 i = 0; i < PACE_PARTS; i++)
		parts += is_paced_apart(
			&copies[(count - 1) * i / PACE_PARTS],
			&copies[(count - 1) * (i + 1) / PACE_PARTS]);
	clock->paced_apart = count >= 10 && is_paced_apart(early, late) &&
			     parts > PACE_PARTS * 3 / 4;
	clock->unrelated = clock->paced_apart &&
			   (here - there > allowed || there - here > allowed ||
			    strays > count / 4);
}

static void judge(const struct search *search, u32 source,
		  struct probe_clock *clocks)
{
	struct copy *copies = xcalloc(search->count + 1, sizeof(*copies));
	struct probe_clock *clock = &clocks[source];
	struct skew **sides[] = { &clocks->skew, &clock->skew };
	u8 both = BIT(0) | BIT(source);
	u32 count = 0;

	for (u32 i = 0; i < search->count; i++) {
		const struct sighting *s = &search->sightings[i];

		if ((s->seen & both) != both || s->doubtful & both)
			continue;
		copies[count++] = (struct copy){
			.on = { s->on, &s->on[source] },
			.time = s->on[0].time,
			.delta = s->on[source].time - s->on[0].time,
			.near = s->near & BIT(source),
		};
	}
	clock->unshared = search->common[source] < ENOUGH_COMMON;
	sort_by_frame(copies, count, 0);
	if (search->deep)
		count = skew_find(copies, count, search->max_delay / 2, sides);
	if (count) {
		judge_offset(copies, count, search->max_delay, clock);
		judge_pace(copies, count, search->max_delay, clock);
	}
	free(copies);
}

void probe_clocks(struct captures *captures, u8 wanted, bool deep,
		  u64 max_delay, struct probe_clock *clocks)
{
	struct search search = {
		.captures = captures,
		.max_delay = max_delay,
		.deep = deep,
		.table = xcheck(pd_table_create(MAX_SIGHTINGS)),
		.sightings = xcalloc(MAX_SIGHTINGS, sizeof(struct sighting)),
	};
	struct scan *scan;

	for (u32 i = 0; i < captures->count; i++)
		search.scans[i].ahead =
			(struct lookahead){ captures->list[i], deep };
	do {
		for (u32 steps = 0; steps < STEPS_PER_LOOK &&
				    (scan = next_scan(&search, wanted));
		     steps++)
			scan_step(&search, scan);
		search.lacking = 0;
		pd_for_each_source(s, deep ? wanted : 0)
			search.lacking |= lacks_answers(&search, s) << s;
	} while (next_scan(&search, wanted));

	pd_for_each_source(source, wanted)
		judge(&search, source, clocks);
	for (u32 i = 0; i < captures->count; i++)
		lookahead_end(&search.scans[i].ahead);
	free(search.sightings);
	pd_table_destroy(search.table);
}
