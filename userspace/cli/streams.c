// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/streams.h"
#include "core/sketch/query.h"
#include "live/history.h"
#include "live/loss.h"
#include "live/query.h"
#include "util/ticks.h"

static int open_files(struct streams *streams, const struct options *options)
{
	if (files_compare(options, &streams->report, &streams->files))
		return -1;
	streams->start = U64_MAX;
	for (u32 i = 0; i < streams->report->sources; i++) {
		struct pd_reach *reach = &streams->reach[i];

		pd_sketch_reach(streams->files.sketches[i], reach);
		if (reach->total)
			streams->start = min(
				streams->start,
				reach->complete ?
					reach->oldest :
					streams->report->history->reach.from);
		streams->now = max(streams->now, reach->newest);
	}
	streams->start = min(streams->start, streams->now);
	return 0;
}

int streams_open_monitor(struct streams *streams, struct live *live,
			 const char *name)
{
	*streams = (struct streams){ .live = live,
				     .now = clock_ns(CLOCK_REALTIME) };
	if (live_get(streams->live, name, &streams->mon))
		return -1;
	streams->report = streams->mon.report;
	streams->start = streams->report->started_ns;
	memcpy(streams->reach, streams->mon.reach, sizeof(streams->reach));
	return 0;
}

int streams_open(struct streams *streams, const struct options *options,
		 struct live *live)
{
	*streams = (struct streams){};
	if (options->num_files || command_bit(options->command) == CMD_DIFF)
		return open_files(streams, options);
	return streams_open_monitor(streams, live, options->operands[0]);
}

void streams_close(struct streams *streams)
{
	free(streams->losses.log);
	diff_streams_free(&streams->files);
	report_destroy(streams->report);
}

int streams_recall(struct streams *streams, const struct pd_span *span,
		   struct pd_history_query *query)
{
	/* A report's span may be widened to whole hours, and a count's a little. */
	u64 margin = query->parts & BIT(PD_PART_CAUSE_ROW) ?
			     pd_tier_ns(PD_TIER_HOUR) :
			     pd_tier_ns(PD_TIER_SECOND);

	if (!streams->live)
		return 0;
	query->from = span->from - min(span->from, margin);
	query->to = span->kind == PD_SPAN_TIME ? span->to + margin : U64_MAX;
	return live_history(streams->live, streams->report, query);
}

static void read_files_log(struct losses *losses,
			   const struct pd_loss_log *loss_log)
{
	const struct pd_loss *loss;
	struct report_packet packet;

	for (u64 seq = loss_log->first;
	     (loss = pd_loss_log_read(loss_log, &seq)); seq++) {
		report_packet_from_loss(&packet, loss);
		losses_add(losses, &packet);
	}
	losses->wrapped = loss_log->next - loss_log->first > PD_LOG_SIZE;
	losses->forgotten = loss_log->forgotten;
}

/* The log moves on while it is read, so its reach is asked for afterwards. */
static int read_monitor_log(struct streams *streams, u64 first)
{
	struct losses *losses = &streams->losses;
	const char *name = streams->report->name;
	struct live_cursor cursor = { first, losses_add, losses };
	struct live_monitor mon;

	if (live_log(streams->live, name, &cursor))
		return -1;
	losses->wrapped = cursor.missed;
	if (!losses->wrapped)
		return 0;
	if (live_get(streams->live, name, &mon))
		return -1;
	losses->forgotten = mon.log_forgotten;
	report_destroy(mon.report);
	return report_is_narrowed(streams->report) ?
		       0 :
		       live_flows(streams->live, streams->report);
}

int streams_read_losses(struct streams *streams, const struct pd_span *span)
{
	streams->losses.report = streams->report;
	if (!streams->live)
		read_files_log(&streams->losses, streams->files.loss_log);
	else if (read_monitor_log(streams, span->kind == PD_SPAN_ALL ?
						   streams->mon.log_since :
						   streams->mon.log_first))
		return -1;
	losses_sort(&streams->losses);
	return 0;
}

u32 streams_mask(u32 stream)
{
	if (stream == STREAM_UNMATCHED)
		return BIT(PD_STREAM_LOST) | BIT(PD_STREAM_ELSEWHERE);
	return BIT(stream);
}

static bool sketch_reaches(const struct streams *streams, u32 source,
			   const struct pd_span *span)
{
	const struct pd_reach *reach = &streams->reach[source];

	return span->kind != PD_SPAN_TIME || reach->complete ||
	       span->from >= reach->oldest || !streams->report->history;
}

/* The history counts time, and has no flows since the start. */
static bool history_reaches(const struct streams *streams,
			    const struct pd_span *span, enum by by)
{
	return streams->report->history && span->kind != PD_SPAN_RECENT &&
	       (span->kind == PD_SPAN_TIME || by != BY_FLOW);
}

/*
 * Files are not refused once they have been read: the packets of @span that are
 * past @reach are taken off it, and returned.
 */
static u64 cut_recent(const struct streams *streams, struct pd_span *span,
		      const struct pd_reach *reach)
{
	u64 to = min(span->to, reach->total), from = span->from;

	if (streams->live || span->kind != PD_SPAN_RECENT ||
	    to <= reach->packets || from > to)
		return 0;
	span->to = reach->packets;
	if (from > span->to)
		*span = (struct pd_span){ PD_SPAN_TIME, U64_MAX, U64_MAX };
	return to - max(from - 1, reach->packets);
}

static struct pd_reach reach_of(const struct streams *streams, u32 stream)
{
	if (stream != STREAM_UNMATCHED)
		return streams->reach[stream];
	return (struct pd_reach){
		.total = pd_tally_missing(streams->report->tally),
		.packets = streams->losses.len,
	};
}

static int exact_top(struct streams *streams, u32 stream, struct pd_span span,
		     struct pd_top *top)
{
	struct pd_reach reach = reach_of(streams, stream);
	u64 more = cut_recent(streams, &span, &reach);
	int err = 0;

	if (stream == STREAM_UNMATCHED &&
	    !losses_reach(&streams->losses, &span))
		return -ERANGE;
	if (stream == STREAM_UNMATCHED)
		losses_top(&streams->losses, &span, top);
	else if (!sketch_reaches(streams, stream, &span))
		return -ERANGE;
	else if (streams->live)
		err = live_top(streams->live, streams->report->name, stream,
			       &span, top);
	else
		err = pd_sketch_top(streams->files.sketches[stream], &span,
				    top);
	for (u32 i = 0; i < top->len; i++)
		top->items[i].count.high += more;
	top->floor += more;
	top->packets.low += more;
	top->packets.estimate += more;
	top->packets.high += more;
	return err;
}

int streams_rank(struct streams *streams, u32 stream,
		 const struct pd_span *span, u32 most, struct ranking *ranking)
{
	u32 flows = ranking->grouping.by == BY_FLOW ? most : PD_LOG_SIZE;
	struct pd_top top = { xcalloc(flows, sizeof(*top.items)), flows };
	struct ranking other = { ranking->grouping };
	int err = exact_top(streams, stream, *span, &top);

	if (!err)
		ranking_of_top(ranking, &top);
	free(top.items);
	if ((err && err != -ERANGE) ||
	    !history_reaches(streams, span, ranking->grouping.by))
		return err;
	fail_clear();
	ranking_of_history(err ? ranking : &other, streams->report->history,
			   streams_mask(stream), span);
	if (!err)
		ranking_narrow(ranking, &other);
	return 0;
}

/* Counts that the sketches cannot give are left as they are. */
static int sketch_freq(struct streams *streams, const struct pd_flow *flow,
		       struct slice *slices, size_t count)
{
	u32 sources = streams->report->sources;
	size_t first = count;
	int err = 0;

	if (!streams->live) {
		u32 hash = pd_flow_hash(flow, streams->files.key);

		for (size_t i = 0; i < count * sources; i++) {
			struct slice *slice = &slices[i / sources];
			struct pd_count *to = &slice->counts[i % sources];
			struct pd_span span = slice->span;
			u64 more = cut_recent(streams, &span,
					      &streams->reach[i % sources]);

			pd_sketch_freq(streams->files.sketches[i % sources],
				       flow, hash, &span, to);
			to->high += more;
		}
		return 0;
	}

	/* The first slice is the whole span, and the others follow in time. */
	for (bool reached = true; reached && first; first -= reached)
		for (u32 s = 0; s < sources; s++)
			reached &= sketch_reaches(streams, s,
						  &slices[first - 1].span);
	err = live_freq(streams->live, streams->report->name, flow,
			slices + first, count - first);
	if (err != -ERANGE || !history_reaches(streams, &slices->span, BY_FLOW))
		return err;
	fail_clear();
	return 0;
}

static void finish_count(struct streams *streams, u32 stream,
			 const struct pd_flow *flow, struct slice *slice)
{
	struct pd_count *count = &slice->counts[stream], other;
	struct ranking ranking = {};

	if (stream == STREAM_UNMATCHED)
		losses_freq(&streams->losses, flow, &slice->span, count);
	if (!history_reaches(streams, &slice->span, BY_FLOW))
		return;

	/* The log's totals are those since a reset, and so no bound. */
	if (stream == STREAM_UNMATCHED &&
	    !losses_reach(&streams->losses, &slice->span))
		count->high = U64_MAX;
	ranking_of_history(&ranking, streams->report->history,
			   streams_mask(stream), &slice->span);
	other = ranking_count(&ranking, flow);
	count_narrow(count, &other);
	free(ranking.ranks);
}

int streams_freq(struct streams *streams, u32 mask, const struct pd_flow *flow,
		 struct slice *slices, size_t count)
{
	int err = 0;

	for (size_t i = 0; i < count; i++)
		for (u32 s = 0; s < streams->report->sources; s++)
			slices[i].counts[s].high = U64_MAX;
	if (mask != BIT(STREAM_UNMATCHED))
		err = sketch_freq(streams, flow, slices, count);
	for (size_t i = 0; i < count && !err; i++)
		pd_for_each_source(stream, mask)
			finish_count(streams, stream, flow, &slices[i]);
	return err;
}
