// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "report/counts.h"
#include "report/format.h"
#include "report/json.h"
#include "report/page.h"

#define ESTIMATE_NOTE \
	"Some packets were sampled, overflowed or forgotten, so these counts are estimates."

static struct word stream_name(u32 stream)
{
	return stream == STREAM_UNMATCHED ? format_word("unmatched") :
					    format_labels(BIT(stream));
}

static struct word format_range(const struct pd_count *count)
{
	if (count->low == count->high)
		return format_word("exact");
	return format_word("%llu..%llu", count->low, count->high);
}

static struct word format_estimate(const struct answer *answer, u32 stream,
				   const struct pd_count *count)
{
	return format_word("%s%llu", answer->estimated & BIT(stream) ? "~" : "",
			   count->estimate);
}

static struct word format_span(const struct pd_span *span)
{
	if (span->kind == PD_SPAN_RECENT)
		return format_word("in recent packets %llu to %llu", span->from,
				   span->to);
	if (span->kind == PD_SPAN_TIME)
		return format_word("%s (%s)",
				   format_dates(span->from, span->to).s,
				   format_duration(span->to - span->from).s);
	return format_word("since the start");
}

static struct word format_key(const struct answer *answer,
			      const struct pd_flow *key)
{
	return answer->grouping ? grouping_format(answer->grouping, key) :
				  format_flow(key);
}

/* Decimals enough to tell one step from the next. */
static struct word format_step(const struct answer *answer, size_t i)
{
	const struct pd_span *first = &answer->slices[1].span;
	u64 step = first->to - first->from + 1;

	return format_clock(answer->slices[i].span.from,
			    step < NSEC_PER_MSEC ? 6 : 3);
}

/* A step's figure for one stream: the flow's count, or for top all packets. */
static const struct pd_count *step_count(const struct answer *answer, size_t i,
					 u32 stream)
{
	const struct slice *slice = &answer->slices[i];

	return answer->flow ? &slice->counts[stream] : &slice->top.packets;
}

/* Sources share a scale, so that their bars compare. */
static u64 bar_scale(const struct answer *answer, u32 stream)
{
	u32 sources = answer->streams & ~BIT(STREAM_UNMATCHED);
	u64 most = 0;

	pd_for_each_source(s,
			   stream == STREAM_UNMATCHED ? BIT(stream) : sources)
		for (size_t i = 1; i < answer->num_slices; i++)
			most = max(most, step_count(answer, i, s)->estimate);
	return most;
}

static int columns(const char *text)
{
	return (int)mbstowcs(NULL, text, 0);
}

/* The range goes where the figure is not exact. */
static struct word step_figure(const struct answer *answer, size_t i,
			       u32 stream)
{
	const struct pd_count *count = step_count(answer, i, stream);

	if (answer->slices[i].observed <= 0)
		return format_word("unknown");
	if (count->low != count->high)
		return format_range(count);
	return format_estimate(answer, stream, count);
}

static void add_cell(char **line, const struct answer *answer, size_t i,
		     u32 stream, u64 scale, int figure, int bar_width)
{
	u64 count = step_count(answer, i, stream)->estimate;
	struct spark bar = spark_bar(count, scale, bar_width);

	list_add(line, "", " %*s %s%*s", figure,
		 step_figure(answer, i, stream).s, bar.s,
		 bar_width - columns(bar.s), "");
}

static int figure_width(const struct answer *answer)
{
	int width = 1;

	for (size_t i = 1; i < answer->num_slices; i++)
		pd_for_each_source(stream, answer->streams)
			width = max(width,
				    columns(step_figure(answer, i, stream).s));
	return width;
}

static void text_timeline(struct page *page, const struct answer *answer)
{
	int clock = columns(format_step(answer, 1).s);
	int room = answer->flow ? PAGE_COLUMNS - 3 - clock : 20;
	int figure = figure_width(answer);
	int bar =
		max(room / __builtin_popcount(answer->streams) - figure - 2, 1);
	u64 scales[NUM_STREAMS];
	struct word day = format_day(answer->slices[1].span.from);
	char *line = NULL;

	pd_for_each_source(stream, answer->streams) {
		scales[stream] = bar_scale(answer, stream);
		list_add(&line, "", " %-*s", figure + 1 + bar,
			 answer->flow ? stream_name(stream).s : "packets");
	}
	page_line(page, "%s", "");
	page_line(page, "  %-*s%s%s", clock, "from", line,
		  answer->flow ? "" : " heaviest");
	for (size_t i = 1; i < answer->num_slices; i++) {
		const struct pd_top *top = &answer->slices[i].top;
		struct word today = format_day(answer->slices[i].span.from);

		/* The heading has the first day. */
		if (strcmp(day.s, today.s))
			page_line(page, "%s", today.s);
		day = today;
		free(line);
		line = NULL;
		pd_for_each_source(stream, answer->streams)
			add_cell(&line, answer, i, stream, scales[stream],
				 figure, bar);
		page_line(page, "  %s%s %s", format_step(answer, i).s, line,
			  top->len ? format_key(answer, &top->items[0].flow).s :
				     "");
	}
	free(line);
}

static char *source_name(const struct answer *answer, u32 stream)
{
	if (stream == STREAM_UNMATCHED)
		return xstrdup("");
	return escape_terminal(answer->report->source[stream].name);
}

static void text_freq(struct page *page, const struct answer *answer)
{
	const struct slice *all = answer->slices;

	page_wrap(page, NULL, "%s", format_flow(answer->flow).s);
	page_line(page, "%s", format_span(&all->span).s);
	page_line(page, "%s", "");
	page_line(page, "  %-9s %12s  %s", "stream", "packets", "range");
	pd_for_each_source(stream, answer->streams) {
		const struct pd_count *count = &all->counts[stream];
		char *name = source_name(answer, stream);

		page_line(page, "  %-9s %12s  %-20s %s", stream_name(stream).s,
			  format_estimate(answer, stream, count).s,
			  format_range(count).s, name);
		free(name);
	}
}

static void text_top(struct page *page, const struct answer *answer)
{
	const struct pd_top *top = &answer->slices->top;
	u32 stream = __ffs(answer->streams);
	struct word total = format_estimate(answer, stream, &top->packets);
	const char *what =
		by_names[answer->grouping ? answer->grouping->by : BY_FLOW];
	char *name = source_name(answer, stream);
	int width = 5;

	if (stream == STREAM_UNMATCHED)
		page_wrap(page, NULL,
			  "Heaviest %ss among %s unmatched packets (%s)", what,
			  total.s, format_range(&top->packets).s);
	else
		page_wrap(page, NULL,
			  "Heaviest %ss among %s packets (%s) on %c = %s", what,
			  total.s, format_range(&top->packets).s,
			  report_label(stream), name);
	free(name);
	page_line(page, "%s", format_span(&answer->slices->span).s);
	for (u32 i = 0; i < top->len; i++)
		width = max(width,
			    columns(format_range(&top->items[i].count).s));
	if (top->len) {
		page_line(page, "%s", "");
		page_line(page, "%10s  %-*s  %s", "packets", width, "range",
			  what);
	}
	for (u32 i = 0; i < top->len; i++) {
		const struct pd_top_item *item = &top->items[i];

		page_line(page, "%10s  %-*s  %s",
			  format_estimate(answer, stream, &item->count).s,
			  width, format_range(&item->count).s,
			  format_key(answer, &item->flow).s);
	}
	if (top->floor)
		page_line(page,
			  "Every %s with more than %llu packet%s is listed.",
			  what, top->floor, plural(top->floor));
}

void answer_text(FILE *out, const struct answer *answer)
{
	struct page page = {};

	if (answer->slices->observed <= 0)
		page_line(&page, "Unknown: %s",
			  format_span(&answer->slices->span).s);
	else if (answer->flow)
		text_freq(&page, answer);
	else
		text_top(&page, answer);
	if (answer->num_slices > 1 && answer->slices->observed > 0)
		text_timeline(&page, answer);
	if (answer->estimated & answer->streams)
		page_wrap(&page, NULL, "~ " ESTIMATE_NOTE);
	for (size_t i = 0; i < answer->num_notes; i++)
		page_wrap(&page, NULL, "%s", answer->notes[i]);
	page_print(&page, out);
	page_free(&page);
}

static void put_count(json_t *object, const struct slice *slice,
		      const struct pd_count *count)
{
	json_put_known(object, "low", slice->observed > 0, count->low);
	json_put_known(object, "estimate", slice->observed > 0,
		       count->estimate);
	json_put_known(object, "high", slice->observed > 0, count->high);
}

static void put_counts(json_t *array, const struct answer *answer,
		       const struct slice *slice)
{
	pd_for_each_source(stream, answer->streams) {
		json_t *object = json_push_object(array);

		json_put_text(object, "of", stream_name(stream).s);
		put_count(object, slice, &slice->counts[stream]);
		if (answer->estimated & BIT(stream))
			json_put(object, "estimated", json_true());
	}
}

static void put_items(json_t *array, const struct answer *answer,
		      const struct slice *slice, const char *key)
{
	for (u32 i = 0; i < slice->top.len; i++) {
		const struct pd_top_item *item = &slice->top.items[i];
		json_t *object = json_push_object(array);

		json_put_text(object, key,
			      answer->grouping ?
				      format_key(answer, &item->flow).s :
				      format_flow_id(&item->flow).s);
		put_count(object, slice, &item->count);
	}
}

static void put_top(json_t *object, const struct answer *answer,
		    const struct slice *slice)
{
	const struct grouping *grouping = answer->grouping;

	json_put_known(object, "floor", slice->observed > 0, slice->top.floor);
	put_count(json_put_object(object, "total"), slice, &slice->top.packets);
	if (!grouping || grouping->by == BY_FLOW)
		put_items(json_put_array(object, "flows"), answer, slice,
			  "flow");
	if (grouping)
		put_items(json_put_array(object, "groups"), answer, slice,
			  "key");
}

static void put_slice(json_t *object, const struct answer *answer,
		      const struct slice *slice)
{
	if (slice->span.kind == PD_SPAN_TIME) {
		json_put_text(object, "from", format_time(slice->span.from).s);
		json_put_text(object, "to", format_time(slice->span.to).s);
		json_put(object, "observed", json_real(slice->observed));
	}
	if (answer->flow)
		put_counts(json_put_array(object, "counts"), answer, slice);
	else
		put_top(object, answer, slice);
}

void answer_json(FILE *out, const struct answer *answer)
{
	bool estimated = answer->estimated & answer->streams;
	json_t *document = json_object(), *array;

	if (answer->flow)
		json_put_text(document, "flow", format_flow_id(answer->flow).s);
	else
		json_put_text(document, "of",
			      stream_name(__ffs(answer->streams)).s);
	json_put(document, "estimated", json_boolean(estimated));
	put_slice(document, answer, answer->slices);
	if (answer->num_slices > 1) {
		array = json_put_array(document, "timeline");
		for (size_t i = 1; i < answer->num_slices; i++)
			put_slice(json_push_object(array), answer,
				  &answer->slices[i]);
	}
	array = json_put_array(document, "notes");
	if (estimated)
		json_push(array, json_text(ESTIMATE_NOTE));
	for (size_t i = 0; i < answer->num_notes; i++)
		json_push(array, json_text(answer->notes[i]));
	json_print(out, document, NULL);
}
