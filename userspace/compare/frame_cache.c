// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "filters.h"
#include "frame_cache.h"
#include "util/error.h"

#define LEAST_SWEEP (4U << 20)
#define DUMP_BATCH 256

void frame_cache_init(struct frame_cache *cache)
{
	*cache = (struct frame_cache){
		.table = xcheck(pd_table_create(0)),
		.threshold = LEAST_SWEEP,
	};
}

/* Frame numbers count up, so they need no hashing. */
static u64 key_of(u64 source, u64 frame)
{
	return source << FILTERS_FRAME_BITS | frame;
}

void frame_cache_add(struct frame_cache *cache, const struct item *item)
{
	size_t size = sizeof(struct cached_frame) + item->raw.kept;
	struct cached_frame *cached;

	if (item->raw.subframe &&
	    frame_cache_find(cache, item->rec.source, item->rec.cookie))
		return;
	cached = xcheck(malloc(size));
	*cached = (struct cached_frame){
		.slot.fp = key_of(item->rec.source, item->rec.cookie),
		.next = cache->frames,
		.raw = item->raw,
	};
	cached->raw.data =
		memcpy(cached->bytes, item->raw.data, item->raw.kept);
	cache->frames = cached;
	cache->bytes += size;
	pd_table_insert(cache->table, &cached->slot);
}

struct cached_frame *frame_cache_find(const struct frame_cache *cache,
				      u32 source, u64 frame)
{
	return (struct cached_frame *)pd_table_find(cache->table,
						    key_of(source, frame));
}

static void mark_pending(struct frame_cache *cache, struct pd_set *set)
{
	struct pd_loss batch[DUMP_BATCH];

	for (u64 cursor = 0; cursor != U64_MAX;) {
		u32 count = pd_set_dump(set, &cursor, batch, DUMP_BATCH);

		for (u32 i = 0; i < count; i++) {
			struct cached_frame *cached =
				frame_cache_find(cache, batch[i].source,
						 cookie_frame(batch[i].cookie));

			if (cached)
				cached->pending = true;
		}
	}
}

static void drop_unmarked(struct frame_cache *cache)
{
	struct cached_frame **link = &cache->frames, *cached;

	while ((cached = *link)) {
		if (cached->pending) {
			cached->pending = false;
			link = &cached->next;
			continue;
		}
		*link = cached->next;
		pd_table_remove(cache->table, &cached->slot);
		cache->bytes -= sizeof(*cached) + cached->raw.kept;
		free(cached);
	}
}

void frame_cache_sweep(struct frame_cache *cache, struct pd_set *set)
{
	mark_pending(cache, set);
	drop_unmarked(cache);
	cache->threshold = cache->bytes + max(cache->bytes / 2, LEAST_SWEEP);
}

void frame_cache_uninit(struct frame_cache *cache)
{
	drop_unmarked(cache);
	pd_table_destroy(cache->table);
}
