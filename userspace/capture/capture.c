// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>
#include <stdlib.h>

#include "capture.h"
#include "util/error.h"

void captures_add(struct captures *set, struct capture *capture)
{
	capture->set = set;
	capture->index = set->count;
	capture->origin = set->count;
	set->list[set->count++] = capture;
}

u32 captures_add_source(struct capture *capture, const char *name)
{
	struct captures *set = capture->set;

	set->name[set->sources] = xstrdup(name);
	set->of[set->sources] = capture;
	capture->sources |= BIT(set->sources);
	return set->sources++;
}

/* A failure is reported first, since it is why the others ended early. */
int captures_finish(struct captures *set)
{
	for (u32 i = 0; i < set->count; i++)
		set->list[i]->ops->stop(set->list[i]);
	for (u32 i = 0; i < set->count; i++)
		if (set->list[i]->summary->end == CAPTURE_FAILED)
			return set->list[i]->ops->finish(set->list[i]);
	for (u32 i = 0; i < set->count; i++)
		if (set->list[i]->ops->finish(set->list[i]))
			return -1;
	return 0;
}

void captures_close(struct captures *set)
{
	WRITE_ONCE(set->abort, true);
	for (u32 i = 0; i < set->count; i++)
		set->list[i]->ops->destroy(set->list[i]);
	for (u32 i = 0; i < set->sources; i++)
		free(set->name[i]);
}

bool captures_are_recorded(const struct captures *set)
{
	for (u32 i = 0; i < set->count; i++)
		if (!set->list[i]->recorded)
			return false;
	return true;
}

struct chunk *lookahead_next(struct lookahead *ahead)
{
	struct capture *capture = ahead->capture;
	struct chunk *chunk = capture->ops->peek(capture, ahead->chunk);

	if (!chunk && ahead->deep && capture->recorded && ahead->chunk) {
		ahead->consumed = true;
		do {
			chunk = capture->ops->take(capture);
			capture->ops->recycle(capture, chunk);
		} while (chunk != ahead->chunk);
		ahead->chunk = NULL;
		chunk = capture->ops->peek(capture, NULL);
	}
	ahead->chunk = chunk ?: ahead->chunk;
	return chunk;
}

void lookahead_end(struct lookahead *ahead)
{
	if (ahead->consumed && !READ_ONCE(ahead->capture->set->abort))
		ahead->capture->ops->rewind(ahead->capture);
}

/* When there are too many, neighbours merge, which only widens them. */
void gaps_add(struct gaps *gaps, const struct gap *gap)
{
	for (size_t i = gaps->count; gaps->count >= MAX_GAPS && i--;) {
		struct gap *old = &gaps->gaps[i];

		if (old->sources != gap->sources ||
		    (old->count == GAP_ANY) != (gap->count == GAP_ANY))
			continue;
		old->from = min(old->from, gap->from);
		old->to = max(old->to, gap->to);
		if (old->flow_hash != gap->flow_hash)
			old->flow_hash = 0;
		old->count += min(gap->count, U64_MAX - old->count);
		return;
	}
	*APPEND(gaps->gaps, gaps->count) = *gap;
}
