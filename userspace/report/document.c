// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <stdlib.h>

#include "report/causes.h"
#include "report/document.h"
#include "report/format.h"
#include "report/groups.h"
#include "report/slowest.h"
#include "report/summary.h"
#include "report/thresholds.h"
#include "report/timeline.h"

#define PUT_COUNTER(NAME, name, meaning)                              \
	json_put_known(object, #name, is_kept(report, PD_CNT_##NAME), \
		       report->tally->count[i][PD_CNT_##NAME]);
#define PUT_GAUGE(NAME, name, meaning) json_put_u64(object, #name, from->name);

/* The history has no counter from PD_CNT_CONTROL to PD_CNT_FRAGMENTS. */
static bool is_kept(const struct report *report, enum pd_counter counter)
{
	if (report_is_unknown(report))
		return false;
	return !report_is_narrowed(report) || counter <= PD_LAST_VERDICT ||
	       (counter > PD_CNT_FRAGMENTS && counter != PD_CNT_FOREIGN);
}

static void put_summary(json_t *document, const struct report *report)
{
	static const char *const outcomes[] = {
		[OUTCOME_SAME] = "same",
		[OUTCOME_DIFFERENT] = "different",
		[OUTCOME_INCONCLUSIVE] = "inconclusive",
	};
	struct summary summary = summary_make(report);
	bool known = !report_is_unknown(report);
	json_t *rate;

	json_put_text(document, "result", outcomes[summary.outcome]);
	json_put_known(document, "matched", known, summary.matched);
	json_put_known(document, "missing", known, summary.missing);
	json_put_known(document, "lost", known, summary.lost);
	json_put_known(document, "elsewhere", known, summary.elsewhere);
	json_put_known(document, "lost_bytes", known,
		       pd_tally_lost_bytes(report->tally));
	json_put_when(document, &summary.when);
	if (report_is_narrowed(report))
		json_put(document, "observed", json_real(report->observed));
	limits_json(document, &summary);
	if (report->disjoint)
		json_put(document, "disjoint", json_true());
	if (report->reconciled)
		json_put_u64(document, "third_parties", report->third_parties);
	json_put(document, "shed", json_boolean(summary.shed));
	json_put_u64(document, "sample", report->config.sample);
	rate = json_put_object(document, "loss_rate");
	json_put(rate, "low", json_real(summary.rate_low));
	json_put(rate, "estimate",
		 known ? json_real(summary.rate) : json_null());
	json_put(rate, "high", json_real(summary.rate_high));
	json_put(rate, "estimated", json_boolean(summary.sampled));
}

static void put_monitor(json_t *object, const struct report *report)
{
	const struct pd_status *from = report->status;

	if (report->name)
		json_put_text(object, "name", report->name);
	json_put_text(object, "state", state_name(from->state));
	PD_GAUGES(PUT_GAUGE)
}

static void put_sources(json_t *array, const struct report *report)
{
	for (u32 i = 0; i < report->sources; i++) {
		const struct report_source *source = &report->source[i];
		json_t *object = json_push_object(array);

		json_put_label(object, "label", i);
		json_put_text(object, "name", source->name);
		PD_COUNTERS(PUT_COUNTER)
		if (source->remote)
			json_put_u64(object, "exchanged_bytes",
				     source->exchanged);
		if (report->reconciled) {
			json_put_u64(object, "onward", source->heading[0]);
			json_put_u64(object, "back", source->heading[1]);
		}
		if (source->blind)
			json_put(object, "interrupted", json_true());
		if (source->has_offset)
			json_put(object, "offset_ns",
				 json_integer(source->offset_ns));
		if (source->has_range) {
			json_put(object, "offset_min_ns",
				 json_integer(source->offset_min_ns));
			json_put(object, "offset_max_ns",
				 json_integer(source->offset_max_ns));
		}
		if (report->status) {
			const struct pd_source_status *from =
				&report->status->source[i];

			PD_SOURCE_GAUGES(PUT_GAUGE)
		}
	}
}

static void put_delay(json_t *object, const struct pd_pair *pair)
{
	json_t *histogram;

	json_put_u64(object, "count", pair->count);
	if (!pair->count)
		return;
	json_put_u64(object, "min", pair->min);
	json_put_u64(object, "p50", pd_pair_quantile(pair, 50));
	json_put_u64(object, "p99", pd_pair_quantile(pair, 99));
	json_put_u64(object, "max", pair->max);
	histogram = json_put_array(object, "histogram");
	for (u32 i = 0; i < PD_DELAY_BUCKETS; i++) {
		json_t *bucket;

		if (!pair->buckets[i])
			continue;
		bucket = json_push_object(histogram);
		json_put_u64(bucket, "low", pd_delay_floor(i));
		json_put_u64(bucket, "high", pd_delay_floor(i + 1) - 1);
		json_put_u64(bucket, "count", pair->buckets[i]);
	}
}

static json_t *push_pair(json_t *array, u32 from, u32 to)
{
	json_t *object = json_push_object(array);

	json_put_label(object, "from", from);
	json_put_label(object, "to", to);
	return object;
}

static void put_pairs(json_t *array, const struct report *report)
{
	const struct pd_tally *tally = report->tally;

	pd_for_each_pair(from, to, tally->sources) {
		const struct pd_pair *pair = pd_tally_pair(tally, from, to);
		json_t *object = push_pair(array, from, to);

#define PUT(NAME, name, key, ...) \
	json_put_known(object, #key, !report_is_unknown(report), pair->name);
		PD_PAIR_FIELDS(PUT)
		if (report_is_narrowed(report)) {
			json_put(object, "reordered", json_null());
			json_put(object, "longest_burst", json_null());
		}
		put_delay(json_put_object(object, "delay_ns"), pair);
	}
}

static void put_hop(json_t *array, const struct report *report, u32 from,
		    u32 to)
{
	json_put_known(push_pair(array, from, to), "missing",
		       !report_is_unknown(report),
		       summary_hop(report, from, to));
}

static void put_hops(json_t *array, const struct report *report)
{
	for (u32 i = 1; i < report->sources; i++)
		put_hop(array, report, i - 1, i);
	for (u32 i = report->sources - 1; i > 0; i--)
		put_hop(array, report, i, i - 1);
}

static json_t *address(const struct pd_flow *flow, const u8 *bytes)
{
	if (flow->family == PD_FAMILY_ETHER)
		return json_null();
	return json_text(format_address(flow->family, bytes).s);
}

static json_t *port(const struct pd_flow *flow, __be16 number)
{
	if (flow->family == PD_FAMILY_ETHER || !flow->has_ports)
		return json_null();
	return json_integer(ntohs(number));
}

static void put_interfaces(json_t *object, const struct pd_interfaces *by)
{
	json_put_optional(object, "in", by->in);
	json_put_optional(object, "out", by->out);
}

static void put_detours(json_t *array, const struct report *report)
{
	for (size_t i = 0; i < report->num_detours; i++) {
		json_t *object = json_push_object(array);

		put_interfaces(object, &report->detours[i].by);
		json_put_u64(object, "count", report->detours[i].count);
	}
}

static void put_recognised(json_t *array, u32 recognised)
{
	for (u32 i = 0; recognised_names[i]; i++)
		if (recognised & BIT(i))
			json_push(array, json_text(recognised_names[i]));
}

static void put_flow(json_t *object, const struct report_flow *entry)
{
	const struct pd_flow *flow = &entry->flow;
	bool ranged = entry->seen.low != entry->seen.high;

	json_put_text(object, "flow", format_flow_id(flow).s);
	json_put_text(object, "proto", format_proto_id(flow).s);
	json_put(object, "src", address(flow, flow->src));
	json_put(object, "sport", port(flow, flow->sport));
	json_put(object, "dst", address(flow, flow->dst));
	json_put(object, "dport", port(flow, flow->dport));
	json_put_label(object, "seen_on", entry->source);
	json_put_u64(object, "seen", entry->seen.estimate);
	json_put_u64(object, "unmatched", entry->unmatched);
	json_put_u64(object, "lost", entry->lost);
	json_put_u64(object, "elsewhere", entry->unmatched - entry->lost);
	json_put_u64(object, "lost_bytes", entry->lost_bytes);
	json_put_when(object, &entry->when);
	put_interfaces(object, &entry->interfaces);
	json_put_text(object, "cause", entry->cause);
	if (entry->mixed)
		json_put(object, "other_causes", json_true());
	if (ranged || entry->inexact)
		json_put(object, "estimated", json_true());
	if (ranged) {
		json_put_u64(object, "seen_low", entry->seen.low);
		json_put_u64(object, "seen_high", entry->seen.high);
	}
	if (entry->inexact)
		json_put(object,
			 entry->guessed ? "unmatched_estimated" :
					  "unmatched_at_least",
			 json_true());
}

static void put_rule(json_t *cause, const struct report_rule *rule)
{
	json_t *object = json_put_rule(cause, &rule->id);

	json_put_optional(object, "comment", rule->comment);
	json_put_optional(object, "text", rule->text);
	if (rule->inferred)
		json_put(object, "inferred", json_true());
}

static json_t *push_cause(json_t *array, const struct report_cause *cause)
{
	json_t *object = json_push_object(array);

	json_put_text(object, "cause", cause->name);
	json_put_u64(object, "count", cause->count);
	json_put_when(object, &cause->when);
	if (cause->location[0])
		json_put_text(object, "location", cause->location);
	json_put_text(object, "meaning", cause_gloss(cause));
	json_put_text(object, "kind", pd_kind_name(cause->kind));
	json_put_optional(object, "interface", cause->interface);
	if (cause->kind == PD_KIND_RULE || cause->kind == PD_KIND_POLICY)
		put_rule(object, &cause->rule);
	if (cause->advice[0])
		json_put_text(object, "advice", cause->advice);
	return object;
}

static void put_causes(json_t *document, const struct report *report)
{
	json_t *totals = json_put_object(document, "causes");
	json_t *details = json_put_array(document, "cause_details");

	for (size_t i = 0; i < report->num_causes; i++) {
		const struct report_cause *cause = &report->causes[i];
		json_t *object = push_cause(details, cause);

		json_put_u64(
			totals,
			json_string_value(json_object_get(object, "cause")),
			summary_cause(report, cause->name));
	}
	if (!report->reconciled)
		return;
	details = json_put_array(document, "end_drops");
	for (size_t i = 0; i < report->num_end_drops; i++)
		json_put_label(push_cause(details, &report->end_drops[i]), "on",
			       report->end_drops[i].on);
}

/* A key, too, must be valid UTF-8. */
static void put_named(json_t *object, const char *name, json_t *value)
{
	char *key = escape_utf8(name);

	json_put(object, key, value);
	free(key);
}

static void put_host(json_t *document, const struct report *report)
{
	json_t *object = json_put_object(document, "counters");

	for (size_t i = 0; i < report->num_counters; i++)
		put_named(object, report->counters[i].name,
			  json_integer((json_int_t)report->counters[i].rise));
	object = json_put_object(document, "containers");
	for (size_t i = 0; i < report->num_containers; i++)
		put_named(object, report->containers[i].interface,
			  json_text(report->containers[i].name));
}

static void put_changes(json_t *array, const struct field *field,
			const struct pd_rewrite *rewrite)
{
	struct pd_change changes[PD_CHANGES];
	u32 count = summary_changes(rewrite, changes);

	for (const struct pd_change *at = changes; at < changes + count; at++) {
		json_t *object = json_push_object(array);

		json_put_text(object, "field", field->name);
		json_put_text(
			object, "from",
			format_value(field->kind, at->family, at->from).s);
		json_put_text(object, "to",
			      format_value(field->kind, at->family, at->to).s);
		json_put_u64(object, "estimate", at->count);
	}
}

static void put_rewrites(json_t *document, const struct pd_tally *tally)
{
	json_t *counts = json_put_object(document, "rewrites");
	json_t *changes = json_put_array(document, "changes");

	for (u32 i = 0; i < PD_NUM_REWRITES; i++) {
		const struct field *field = &rewrite_fields[i];

		if (tally->rewrites[i].count)
			json_put_u64(counts, field->name,
				     tally->rewrites[i].count);
		if (field->kind != PD_VALUE_NONE)
			put_changes(changes, field, &tally->rewrites[i]);
	}
}

static void put_notes(json_t *array, const struct report *report, size_t from,
		      size_t to)
{
	for (size_t i = from; i < to; i++)
		json_push(array, json_text(report->notes[i]));
}

static void put_rows(json_t *object, const struct report *report)
{
	size_t losing = 0;

	for (size_t i = report->most_rows; i < report->num_flows; i++)
		losing += !!report->flows[i].lost;
	json_put_u64(object, "limit", report->most_rows);
	json_put_u64(object, "more_flows", losing);
	json_put_u64(object, "more_groups",
		     report->num_groups -
			     report_rows(report, report->num_groups));
}

json_t *json_document(const struct report *report)
{
	json_t *document = json_object(), *array;

	json_put_u64(document, "version", JSON_SCHEMA_VERSION);
	json_put_optional(document, "pktdiff_version", report->release ?: "");
	json_put_optional(document, "host", report->host ?: "");
	json_put_optional(document, "kernel", report->kernel ?: "");
	json_put_optional(document, "command", report->command ?: "");
	put_summary(document, report);
	json_put_text(document, "started", format_time(report->started_ns).s);
	json_put_u64(document, "duration_ns", report->duration_ns);
	if (report->filter)
		json_put_text(document, "filter", report->filter);
	if (report->has_command)
		json_put_u64(document, "command_status",
			     report->command_status);
	if (report->status)
		put_monitor(json_put_object(document, "monitor"), report);
	put_sources(json_put_array(document, "sources"), report);
	put_pairs(json_put_array(document, "pairs"), report);
	put_hops(json_put_array(document, "hops"), report);
	array = json_put_array(document, "flows");
	for (size_t i = 0; i < report_rows(report, report->num_flows); i++)
		put_flow(json_push_object(array), &report->flows[i]);
	groups_json(document, report);
	if (report->most_rows)
		put_rows(json_put_object(document, "rows"), report);
	slowest_json(json_put_array(document, "slowest"), report);
	put_causes(document, report);
	put_host(document, report);
	put_detours(json_put_array(document, "detours"), report);
	put_recognised(json_put_array(document, "recognised"),
		       report_recognised(report));
	put_rewrites(document, report->tally);
	timeline_json(json_put_array(document, "timeline"), report);
	put_notes(json_put_array(document, "notes"), report, 0,
		  report->num_notes);
	put_notes(json_put_array(document, "hints"), report, 0,
		  report->num_hints);
	put_notes(json_put_array(document, "blind_spots"), report,
		  report->num_notes - report->num_blind, report->num_notes);
	if (report->listed)
		json_put_u64(document, "unlisted", report->unlisted);
	return document;
}

void json_report(FILE *out, const struct report *report)
{
	json_print(out, json_document(report), report->listed ? report : NULL);
}
