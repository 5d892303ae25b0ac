// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "recognise.h"
#include "util/error.h"

#define ENOUGH_COMMON 16
#define PIPE_PACKETS 512 /* no more are waited for */
#define SHORT_SNAPLEN 512 /* a longer one cuts nothing that is compared */
#define MAX_EXCERPTS 256 /* of each capture, in the search for common packets */

/* So many packets with no partner, among so many, call for another look. */
#define LONELY 64
#define LONELY_AMONG 8192

/* Packets between looks. It doubles, so that true loss costs little. */
#define FIRST_PAUSE (1U << 14)
#define LONGEST_PAUSE (1U << 20)

/* Looks at new flows: so many, and then one more for so many packets. */
#define FLOW_LOOKS 32
#define FLOW_LOOK_PACKETS (1U << 18)

/* A place among the packets of one source. */
struct bookmark {
	struct lookahead ahead;
	u32 source, index;
};

static bool read_excerpt(struct excerpt *excerpt, struct bookmark *mark,
			 const struct pd_rules *rules)
{
	struct lookahead *ahead = &mark->ahead;
	u32 least = ahead->capture->recorded ? EXCERPT_PACKETS : PIPE_PACKETS;

	excerpt_init(excerpt, rules);
	while (excerpt->packets < EXCERPT_PACKETS) {
		const struct item *item;

		if (!ahead->chunk || mark->index == ahead->chunk->count) {
			if (excerpt->packets >= least || !lookahead_next(ahead))
				break;
			mark->index = 0;
			continue;
		}
		item = &ahead->chunk->items[mark->index++];
		if (item->rec.source == mark->source)
			excerpt_add(excerpt, item);
	}
	return excerpt->packets;
}

static struct bookmark bookmark_at_start(const struct recogniser *recogniser,
					 u32 source, bool deep)
{
	return (struct bookmark){
		.ahead = { recogniser->captures->of[source], .deep = deep },
		.source = source,
	};
}

static bool is_new(const struct recogniser *recogniser,
		   const struct findings *before)
{
	const struct findings *now = &recogniser->found;
	u32 wanted = recogniser->wanted & ~FOUND_STAMP;

	return (now->what ^ before->what) & wanted ||
	       (now->what & wanted & FOUND_TUNNEL &&
		now->num_aliases != before->num_aliases) ||
	       (wanted & FOUND_MIRROR && (now->mirrors != before->mirrors ||
					  now->identical != before->identical));
}

/*
 * One capture may start long after the other, by any clock. So each one's start
 * is sought in the other, excerpt by excerpt.
 */
static void seek_starts(struct recogniser *recogniser, struct bookmark *marks,
			const struct excerpt *starts[2],
			const struct pd_rules *rules)
{
	bool more[] = { true, true };

	for (u32 i = 0; i < 2 * MAX_EXCERPTS && (more[0] || more[1]); i++) {
		const struct excerpt *sides[] = { starts[0], starts[1] };
		struct findings found = recogniser->found;
		struct excerpt next;
		u32 s = i % 2, common;

		if (!more[s])
			continue;
		more[s] = read_excerpt(&next, &marks[s], rules);
		sides[s] = &next;
		common = findings_add(&found, sides[0], sides[1],
				      marks[1].source);
		excerpt_uninit(&next);
		if (common < ENOUGH_COMMON)
			continue;
		recogniser->found = found;
		if (4 * common >= starts[!s]->count)
			return;
	}
}

/* A tunnel that is not known yet leaves less of each packet that was cut short. */
static u32 depth_in_tunnels(const struct recogniser *recogniser, u32 source,
			    const struct pd_rules *rules)
{
	struct bookmark mark = bookmark_at_start(recogniser, source, false);
	struct excerpt start;

	read_excerpt(&start, &mark, rules);
	lookahead_end(&mark.ahead);
	excerpt_uninit(&start);
	return start.depth;
}

/* If @deep, recorded captures are read beyond what they can hold, and rewound. */
static void compare_starts(struct recogniser *recogniser, u32 source,
			   const struct pd_rules *rules, bool deep)
{
	struct bookmark marks[] = { bookmark_at_start(recogniser, 0, deep),
				    bookmark_at_start(recogniser, source,
						      deep) };
	struct excerpt a, other;

	read_excerpt(&a, &marks[0], rules);
	read_excerpt(&other, &marks[1], rules);
	recogniser->due = max(recogniser->due, a.packets + other.packets);
	recogniser->covered = recogniser->due;
	if (findings_add(&recogniser->found, &a, &other, source) >=
		    ENOUGH_COMMON ||
	    !a.count || !other.count) {
		/* They overlap, or there is nothing to seek. */
	} else if (deep || !captures_are_recorded(recogniser->captures)) {
		seek_starts(recogniser, marks,
			    (const struct excerpt *[]){ &a, &other }, rules);
	} else {
		recogniser->strangers |= BIT(source);
	}
	for (u32 s = 0; s < 2; s++)
		lookahead_end(&marks[s].ahead);
	excerpt_uninit(&other);
	excerpt_uninit(&a);
}

void recognise_starts(struct recogniser *recogniser,
		      const struct pd_rules *rules)
{
	struct pd_rules shallow = *rules;
	u32 sources = recogniser->captures->sources;

	for (u32 source = 0; rules->depth < SHORT_SNAPLEN && source < sources;
	     source++)
		shallow.depth =
			min(shallow.depth,
			    depth_in_tunnels(recogniser, source, rules));
	for (u32 source = 1; source < sources; source++)
		compare_starts(recogniser, source, &shallow, false);
}

bool recognise_further(struct recogniser *recogniser,
		       const struct pd_rules *rules, u8 sources)
{
	struct findings before = recogniser->found;

	pd_for_each_source(source, sources & recogniser->strangers)
		compare_starts(recogniser, source, rules, true);
	recogniser->strangers = 0;
	return recogniser->found.what != before.what ||
	       is_new(recogniser, &before);
}

static bool is_new_flow(struct recogniser *recogniser, u32 number,
			u32 flow_hash)
{
	/* The starts showed enough of a flow that began in their first half. */
	if (number < recogniser->covered / 2)
		recognise_flow(recogniser, flow_hash);
	if (test_bit(flow_hash % RECOGNISE_FLOW_BITS, recogniser->flows) ||
	    recogniser->flow_looks >= FLOW_LOOKS + number / FLOW_LOOK_PACKETS)
		return false;
	recogniser->flow_looks++;
	return true;
}

bool recognise_is_due(struct recogniser *recogniser, u32 number, u32 flow_hash)
{
	if (is_new_flow(recogniser, number, flow_hash))
		return true;
	if (number - recogniser->since > LONELY_AMONG) {
		recogniser->since = number;
		recogniser->lonely = 0;
	}
	if ((s32)(number - recogniser->due) < 0 ||
	    ++recogniser->lonely < LONELY)
		return false;
	recogniser->lonely = 0;
	recogniser->pause =
		clamp_t(u32, 2 * recogniser->pause, FIRST_PAUSE, LONGEST_PAUSE);
	recogniser->due = number + recogniser->pause;
	return true;
}

void recognise_begin(struct recogniser *recogniser,
		     const struct pd_rules *rules)
{
	u32 sources = recogniser->captures->sources;

	recogniser->excerpts = xcalloc(sources, sizeof(struct excerpt));
	for (u32 source = 0; source < sources; source++)
		excerpt_init(&recogniser->excerpts[source], rules);
}

bool recognise_add(struct recogniser *recogniser, const struct item *item)
{
	struct excerpt *excerpt = &recogniser->excerpts[item->rec.source];

	if (excerpt->packets < EXCERPT_PACKETS / 2 && item->flags & ITEM_SPLITS)
		recognise_flow(recogniser, item->rec.flow_hash);
	excerpt_add(excerpt, item);
	return excerpt->packets < EXCERPT_PACKETS;
}

bool recognise_end(struct recogniser *recogniser)
{
	struct excerpt *excerpts = recogniser->excerpts;
	struct findings before = recogniser->found;

	if (!excerpts)
		return false;
	for (u32 source = 1; source < recogniser->captures->sources; source++) {
		findings_add(&recogniser->found, excerpts, &excerpts[source],
			     source);
		excerpt_uninit(&excerpts[source]);
	}
	excerpt_uninit(excerpts);
	free(excerpts);
	recogniser->excerpts = NULL;
	return is_new(recogniser, &before);
}
