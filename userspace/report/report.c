// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/host.h"
#include "core/sketch/query.h"
#include "report/report.h"
#include "util/sort.h"

struct report *report_create(u32 sources)
{
	struct report *report = xcalloc(1, sizeof(*report));

	report->sources = sources;
	report->tally = xcheck(pd_tally_create(sources));
	pd_config_defaults(&report->config);
	return report;
}

void report_destroy(struct report *report)
{
	if (!report)
		return;
	for (u32 i = 0; i < report->sources; i++) {
		free(report->source[i].name);
		free(report->source[i].blind);
		free(report->source[i].flows);
	}
	for (size_t i = 0; i < report->num_notes; i++)
		free(report->notes[i]);
	for (size_t i = 0; i < report->num_packets; i++)
		free(report->packets[i].rule);
	free(report->containers);
	history_destroy(report->history);
	free(report->steps);
	free(report->groups);
	free(report->hotspots);
	free(report->slowest);
	free(report->counters);
	free(report->notes);
	free(report->packets);
	free(report->host);
	free(report->kernel);
	free(report->command);
	free(report->release);
	free(report->causes);
	free(report->end_drops);
	free(report->detours);
	free(report->flows);
	free(report->status);
	pd_free(report->tally);
	free(report->filter);
	free(report->name);
	free(report);
}

int report_add_packet(void *ctx, const struct report_packet *packet)
{
	struct report *report = ctx;
	struct report_packet *copy =
		APPEND(report->packets, report->num_packets);

	*copy = *packet;
	copy->snap = NULL;
	if (packet->rule) {
		copy->rule = xcalloc(1, sizeof(*copy->rule));
		*copy->rule = *packet->rule;
	}
	return 0;
}

static void insert_note(struct report *report, size_t at, char *note)
{
	*APPEND(report->notes, report->num_notes) = note;
	for (size_t i = report->num_notes - 1; i > at; i--)
		swap(report->notes[i], report->notes[i - 1]);
}

void report_note(struct report *report, const char *fmt, ...)
{
	insert_note(report, report->num_notes, FORMAT_ARGS(fmt));
}

void report_hint(struct report *report, const char *fmt, ...)
{
	insert_note(report, report->num_hints++, FORMAT_ARGS(fmt));
}

struct report_delays report_delays(const struct pd_delays *delays)
{
	if (!delays->count)
		return (struct report_delays){};
	return (struct report_delays){ delays->count, delays->min,
				       pd_delays_quantile(delays, 50),
				       pd_delays_quantile(delays, 99),
				       delays->max };
}

void report_widen(struct pd_period *when, const struct pd_period *other)
{
	if (!other->last || other->first > other->last)
		return;
	when->first = when->last ? min(when->first, other->first) :
				   other->first;
	when->last = max(when->last, other->last);
}

/* A cause in a file has nothing but a reason, which is then its id. */
static void name_cause(char name[REPORT_CAUSE_SIZE], u32 cause)
{
	snprintf(name, REPORT_CAUSE_SIZE, "%s", pd_reason_name(cause));
}

void report_add_loss_log(struct report *report,
			 const struct pd_loss_log *loss_log,
			 struct pd_sketch *const *sketches)
{
	const struct pd_span all = { .kind = PD_SPAN_ALL };

	for (u32 i = 0; i < loss_log->num_flows; i++) {
		const struct pd_loss_flow *from = &loss_log->flows[i];
		struct report_flow *to =
			APPEND(report->flows, report->num_flows);

		to->flow = from->flow;
		to->unmatched = from->unmatched;
		to->lost = from->unmatched - from->elsewhere;
		to->last = from->last;
		to->lost_bytes = from->lost_bytes;
		report_widen(&to->when, &from->when);
		to->source = from->source;
		to->mixed = from->mixed;
		to->inexact = from->inexact;
		name_cause(to->cause, from->cause);
		pd_sketch_freq(sketches[from->source], &from->flow,
			       from->flow_hash, &all, &to->seen);
	}
	for (u32 i = 0; i < loss_log->causes.len; i++) {
		struct report_cause *cause =
			APPEND(report->causes, report->num_causes);

		name_cause(cause->name, loss_log->causes.entry[i].cause.reason);
		cause->count = loss_log->causes.entry[i].count;
		cause->kind = pd_cause_kind(&loss_log->causes.entry[i].cause);
		cause->id = pd_cause_id(&loss_log->causes, i);
		report_widen(&cause->when, &loss_log->causes.entry[i].when);
		if (report->history)
			*APPEND(report->history->causes,
				report->history->num_causes) = *cause;
	}
}

void report_packet_from_loss(struct report_packet *packet,
			     const struct pd_loss *loss)
{
	*packet = (struct report_packet){
		.flow = loss->flow,
		.time = loss->time,
		.frame = loss->cookie,
		.len = loss->len,
		.source = loss->source,
		.missing = loss->missing,
		.elsewhere = loss->elsewhere,
		.last = loss->last,
		.kind = pd_cause_kind(
			&(struct pd_cause){ .reason = loss->cause }),
	};
	name_cause(packet->cause, loss->cause);
}

static int flow_order(const void *left, const void *right)
{
	const struct report_flow *a = left, *b = right;

	if (a->lost != b->lost)
		return COMPARE(b->lost, a->lost);
	if (a->unmatched != b->unmatched)
		return COMPARE(b->unmatched, a->unmatched);
	return COMPARE(a->source, b->source) ?:
		       memcmp(&a->flow, &b->flow, sizeof(a->flow));
}

static int rule_order(const struct report_rule *a, const struct report_rule *b)
{
	return COMPARE(a->id.family, b->id.family)		       ?:
		       COMPARE(a->id.table_handle, b->id.table_handle) ?:
		       strcmp(a->id.table, b->id.table)		       ?:
		       strcmp(a->id.chain, b->id.chain)		       ?:
		       COMPARE(a->id.handle, b->id.handle)	       ?:
		       COMPARE(a->replaced, b->replaced);
}

/* A rule is one cause on all interfaces, and a full socket one of its own. */
static int place_order(const struct report_cause *a,
		       const struct report_cause *b)
{
	if (a->rule.id.family || b->rule.id.family)
		return rule_order(&a->rule, &b->rule);
	if (a->kind != PD_KIND_SOCKET_BUFFER &&
	    a->kind != PD_KIND_LISTEN_OVERFLOW)
		return strcmp(a->interface, b->interface);
	return strcmp(a->interface, b->interface) ?:
		       COMPARE(a->flow.dport, b->flow.dport);
}

static int cause_name_order(const void *left, const void *right)
{
	const struct report_cause *a = left, *b = right;
	int order = strcmp(a->name, b->name) ?: COMPARE(a->kind, b->kind);

	order = order ?: COMPARE(a->netns, b->netns) ?: place_order(a, b);
	return order || a->rule.id.family ? order :
					    strcmp(a->location, b->location);
}

static int cause_order(const void *left, const void *right)
{
	const struct report_cause *a = left, *b = right;

	return COMPARE(b->count, a->count) ?: cause_name_order(a, b);
}

static int detour_order(const void *left, const void *right)
{
	const struct pd_detour *a = left, *b = right;

	return COMPARE(b->count, a->count) ?:
		       memcmp(&a->by, &b->by, sizeof(a->by));
}

static int counter_order(const void *left, const void *right)
{
	const struct pd_kernel_counter *a = left, *b = right;

	return COMPARE(b->rise, a->rise) ?: strcmp(a->name, b->name);
}

static int packet_order(const void *left, const void *right)
{
	const struct report_packet *a = left, *b = right;

	if (a->time != b->time)
		return COMPARE(a->time, b->time);
	return COMPARE(a->source, b->source) ?: COMPARE(a->frame, b->frame);
}

/* The kernel tells drops apart by address, and one function can have several. */
static void merge_causes(struct report *report)
{
	struct report_cause *causes = report->causes;
	size_t kept = 0;

	SORT(causes, report->num_causes, cause_name_order);
	for (size_t i = 0; i < report->num_causes; i++) {
		struct report_cause *last = kept ? &causes[kept - 1] : NULL;

		if (last && !cause_name_order(last, &causes[i])) {
			last->count += causes[i].count;
			report_widen(&last->when, &causes[i].when);
			if (strcmp(last->interface, causes[i].interface))
				last->interface[0] = '\0';
		} else if (causes[i].count) {
			causes[kept++] = causes[i];
		}
	}
	report->num_causes = kept;
	SORT(causes, kept, cause_order);
}

/* Whatever a sketch says, a flow had at least the packets that it lost. */
static void tighten(struct report_flow *flow)
{
	flow->seen.low = max(flow->seen.low, flow->unmatched);
	flow->seen.estimate = max(flow->seen.estimate, flow->seen.low);
	flow->seen.high = max(flow->seen.high, flow->seen.estimate);
}

void report_sort(struct report *report)
{
	for (size_t i = 0; i < report->num_flows; i++)
		tighten(&report->flows[i]);
	SORT(report->flows, report->num_flows, flow_order);
	SORT(report->detours, report->num_detours, detour_order);
	SORT(report->counters, report->num_counters, counter_order);
	SORT(report->packets, report->num_packets, packet_order);
	SORT(report->end_drops, report->num_end_drops, cause_order);
	merge_causes(report);
}
