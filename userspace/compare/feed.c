// SPDX-License-Identifier: GPL-2.0
#include <linux/time64.h>
#include <stdlib.h>

#include "feed.h"
#include "report/format.h"
#include "util/error.h"
#include "util/ticks.h"

/* Bytes of chunks that the window may hold on to. */
#define WINDOW_MEMORY (40U << 20)

/* How far out of order a packet may be, over what the merge puts right. */
#define DISORDER NSEC_PER_SEC

/* Waiting that long doubles the set, so one this full waits less. */
#define CROWDED (1U << 17)
#define CROWDED_DISORDER (100 * NSEC_PER_MSEC)

#define PROGRESS_QUIET_MS 500
#define PROGRESS_PERIOD_MS 200
#define BAR "##############################"
#define BAR_WIDTH ((int)sizeof(BAR) - 1)
#define LINE_WIDTH 60

void feed_release(struct run *run, bool all)
{
	struct retired *retired;

	while ((retired = run->retired) &&
	       (all || (s32)(run->window.head - retired->tail) >= 0)) {
		run->retired = retired->next;
		run->retired_bytes -= retired->chunk->charge;
		retired->capture->ops->recycle(retired->capture,
					       retired->chunk);
		free(retired);
	}
	if (!run->retired)
		run->retired_tail = &run->retired;
}

static void expire(struct run *run, u64 watermark)
{
	bool more;

	do {
		more = pd_matcher_expire(run->matcher, watermark);
		if (deferred_drain(&run->deferred, pd_set_loss_log(run->set)))
			run->failed = true;
	} while (more && !run->failed);
}

static s64 disorder(const struct run *run)
{
	return pd_set_used(run->set, NULL) > CROWDED ? CROWDED_DISORDER :
						       DISORDER;
}

/* Entries still in the window are no earlier than its head. */
static void flush(struct run *run)
{
	const struct window *window = &run->window;
	u64 key = window_count(window) ? window_at(window, window->head)->key :
					 run->merge.key;

	pd_matcher_add(run->matcher, run->batch, run->batched);
	for (u32 source = 0; source < run->captures->sources; source++)
		pd_matcher_feed(run->matcher, source, run->sketches[source]);
	run->batched = 0;
	run->segments = 0;

	if (run->config.max_delay != PD_DELAY_NONE)
		run->watermark =
			max(run->watermark, clock_shift(key, disorder(run)));
	expire(run, run->watermark);
	feed_release(run, false);
}

/*
 * @rec is older than the watermark, so its partner may have been called lost
 * already. A gap in the coverage takes that loss back at the end.
 */
static noinline void set_aside_late(struct run *run,
				    const struct pd_record *rec)
{
	u64 *count = run->tally->count[rec->source];
	struct gap gap = { .from = rec->time,
			   .to = rec->time,
			   .count = 1,
			   .sources = BIT(rec->source) };

	if (run->rules.covers.addresses &&
	    !(rec->flags & (PD_REC_FRAGMENT | PD_REC_OPAQUE)))
		gap.flow_hash = rec->flow_hash;
	run->late[rec->source]++;
	count[PD_CNT_UNVERIFIED]++;
	count[PD_CNT_BLIND_WEIGHT]++;
	count[PD_CNT_BYTES] += rec->len;
	pd_timeline_count(&pd_set_history(run->set)->timeline, rec->time,
			  rec->source, PD_CNT_UNVERIFIED, 1);
	gaps_add(&run->coverage.gaps, &gap);
}

static __always_inline void submit(struct run *run, const struct item *item,
				   struct pd_record *rec)
{
	u64 *count = run->tally->count[rec->source];

	count[PD_CNT_SEEN]++;
	if (unlikely(item->flags & (ITEM_MALFORMED | ITEM_TUNNEL))) {
		count[PD_CNT_MALFORMED] += !!(item->flags & ITEM_MALFORMED);
		count[PD_CNT_TUNNELLED] += !!(item->flags & ITEM_TUNNEL);
	}
	if (unlikely(rec->time < run->watermark))
		set_aside_late(run, rec);
	else
		run->batch[run->batched++] = rec;
}

static noinline void submit_segments(struct run *run, const struct entry *entry)
{
	const struct item *item = entry->item;
	u32 *largest = &run->deferred.largest[item->rec.source];
	struct payload l4;
	u32 count;

	payload_open(&l4, item, &run->rules);
	l4.pkt.seg_size = entry->size;
	l4.pkt.fixed_id = entry->flags & ENTRY_FIXED_ID;
	l4.base.time = item->rec.time;
	l4.base.cookie = item->rec.cookie;
	l4.base.source = item->rec.source;
	l4.base.packets = 1;
	count = pd_packet_segments(&l4.pkt);
	run->tally->count[item->rec.source][PD_CNT_AGGREGATED] += count;
	*largest = max(*largest, count);

	for (u32 i = 0; i < count; i++) {
		struct pd_record *rec;

		if (run->batched == RUN_BATCH)
			flush(run);
		rec = &run->segment[run->segments++];
		*rec = l4.base;
		pd_packet_identify(&l4.pkt, i, rec);
		if (unlikely(run->filters.sources))
			filters_classify(&run->filters, item, entry->size, i,
					 rec);
		submit(run, item, rec);
		run->segments -= rec->time < run->watermark;
	}
}

/* A sweep frees frames with no pending record, so flush the batch first. */
static void flush_and_tidy(struct run *run)
{
	flush(run);
	if (frame_cache_is_full(&run->deferred.cache))
		frame_cache_sweep(&run->deferred.cache, run->set);
}

static __always_inline void pop(struct run *run)
{
	struct window *window = &run->window;
	struct entry *entry = window_at(window, window->head);
	struct item *item = entry->item;

	gso_infer(&run->gso, entry);
	if (unlikely(run->deferred.writer))
		frame_cache_add(&run->deferred.cache, item);
	if (unlikely(entry->size && entry->size < item->payload)) {
		submit_segments(run, entry);
	} else {
		if (unlikely(run->filters.sources))
			filters_classify(&run->filters, item, 0, 0, &item->rec);
		submit(run, item, &item->rec);
	}
	window_pop(window);
	if (unlikely(run->batched == RUN_BATCH ||
		     frame_cache_is_full(&run->deferred.cache)))
		flush_and_tidy(run);
}

static int check_directions(const struct run *run)
{
	if (!run->merge.undirected)
		return 0;
	return fail(
		"%s does not record which way its packets went, so --filter cannot test inbound or outbound; select by 'ether src', or capture with -i any",
		run->captures->name[__ffs(run->merge.undirected)]);
}

/* An offset that timesync leaves uncorrected must not use up --max-delay. */
static void widen(struct run *run)
{
	if (run->sync.residue == run->widened)
		return;
	run->config.max_delay += run->sync.residue - run->widened;
	run->widened = run->sync.residue;
	run->window.horizon = run->config.max_delay;
	pd_set_widen(run->set);
}

static struct word describe_progress(const struct merge *merge)
{
	u64 packets = 0, done = 0, total = 0;
	bool endless = false;
	struct word count;

	for (u32 i = 0; i < merge->count; i++) {
		const struct cursor *cursor = &merge->cursors[i];

		packets += cursor->taken;
		done += cursor->state.position;
		total += max(cursor->capture->size, cursor->state.position);
		endless |= !cursor->capture->recorded;
	}
	count = format_count(packets, 6);
	if (endless || !total)
		return format_word("%s packets read; Ctrl-C reports", count.s);
	return format_word("[%-*.*s] %3llu%%  %s packets", BAR_WIDTH,
			   (int)(done * BAR_WIDTH / total), BAR,
			   done * 100 / total, count.s);
}

static void show_progress(struct run *run)
{
	if (!run->request->progress || ticks_ms() < run->progress_due)
		return;
	run->progress_due = ticks_ms() + PROGRESS_PERIOD_MS;
	run->progress_drawn = true;
	fprintf(stderr, "\r%-*s\r", LINE_WIDTH,
		describe_progress(&run->merge).s);
}

static noinline void retire(struct run *run)
{
	struct retired *retired = xcalloc(1, sizeof(*retired));
	struct window *window = &run->window;

	retired->chunk = run->merge.spent;
	retired->capture = run->merge.cursor->capture;
	retired->tail = window->tail;
	*run->retired_tail = retired;
	run->retired_tail = &retired->next;
	run->retired_bytes += retired->chunk->charge;
	run->merge.spent = NULL;
	filters_update(&run->filters);
	widen(run);

	while (run->retired_bytes > WINDOW_MEMORY) {
		u32 tail = run->retired->tail;

		while ((s32)(tail - window->head) > 0)
			pop(run);
		flush_and_tidy(run);
	}
	run->failed |= READ_ONCE(run->captures->abort) || run->merge.undirected;
	show_progress(run);
}

int feed_all(struct run *run)
{
	struct window *window = &run->window;
	struct item *item;

	run->retired_tail = &run->retired;
	run->progress_due = ticks_ms() + PROGRESS_QUIET_MS;
	merge_init(&run->merge, run->captures);
	filters_update(&run->filters);
	widen(run);
	while (!run->failed && (item = merge_next(&run->merge))) {
		const struct cursor *cursor = run->merge.cursor;

		if (cursor->end - cursor->item > WINDOW_AHEAD)
			window_prefetch(window, cursor->item);
		window_push(window, item, run->merge.key);
		if (unlikely(run->merge.spent))
			retire(run);
		while (window_ready(window))
			pop(run);
	}
	if (run->progress_drawn)
		fprintf(stderr, "\r%-*s\r", LINE_WIDTH, "");
	if (check_directions(run) || captures_finish(run->captures) ||
	    run->failed)
		return -1;

	while (window_count(window))
		pop(run);
	flush(run);
	expire(run, PD_TIME_END);
	return run->failed ? -1 : 0;
}
