// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/parse.h"
#include "cli/saved.h"
#include "core/packet/frame.h"
#include "report/causes.h"
#include "report/summary.h"

#define MOST_MIB 256

#define for_each_item(item, object, key)                                   \
	for (size_t __i = 0;                                               \
	     ((item) = json_array_get(json_object_get(object, key), __i)); \
	     __i++)

#define COPY(to, object, key) snprintf(to, sizeof(to), "%s", text(object, key))

struct reading {
	struct report *report;
	const char *bad; /* the first key whose value made no sense */
};

/* What is absent or null is 0, or "". */
static u64 number(const json_t *object, const char *key)
{
	return max_t(s64, 0, json_integer_value(json_object_get(object, key)));
}

static const char *text(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "";
}

static bool flag(const json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}

static char *optional(const json_t *object, const char *key)
{
	return *text(object, key) ? xstrdup(text(object, key)) : NULL;
}

/* Version 1.0 called all that was missing lost. */
static u64 lost_of(const json_t *object, const char *whole)
{
	return number(object, json_object_get(object, "lost") ? "lost" : whole);
}

static void require(struct reading *r, bool holds, const char *key)
{
	if (!holds && !r->bad)
		r->bad = key;
}

static u8 source_of(struct reading *r, const char *label, const char *key)
{
	bool known = strlen(label) == 1 && *label >= 'A' &&
		     *label < report_label(r->report->sources);

	require(r, known, key);
	return known ? *label - 'A' : 0;
}

static u8 label(struct reading *r, const json_t *object, const char *key)
{
	return source_of(r, text(object, key), key);
}

static u64 moment(struct reading *r, const json_t *object, const char *key)
{
	struct moment moment = {};

	if (*text(object, key))
		require(r, !parse_moment(text(object, key), &moment), key);
	return moment.ns;
}

static struct pd_period when_of(struct reading *r, const json_t *object)
{
	return (struct pd_period){ moment(r, object, "first_loss"),
				   moment(r, object, "last_loss") };
}

static struct pd_flow flow_of(struct reading *r, const json_t *object)
{
	struct pd_flow flow;

	require(r, !parse_flow(text(object, "flow"), &flow), "flow");
	return flow;
}

/* The figure @key, with its bounds if it has any. */
static struct pd_count count_of(const json_t *object, const char *key)
{
	struct word high = format_word("%s_high", key);
	u64 estimate = number(object, key);

	if (!json_object_get(object, high.s))
		return (struct pd_count){ estimate, estimate, estimate };
	return (struct pd_count){ number(object, format_word("%s_low", key).s),
				  estimate, number(object, high.s) };
}

static struct report_delays delays_of(const json_t *object)
{
	const json_t *delay = json_object_get(object, "delay_ns");

	return (struct report_delays){
		number(delay, "count"), number(delay, "min"),
		number(delay, "p50"), number(delay, "p99"), number(delay, "max")
	};
}

/* Version 1.0 had no kinds, and a later one may have more. */
static enum pd_kind kind_of(const json_t *object)
{
	const char *name =
		text(object, *text(object, "kind") ? "kind" : "cause");

	for (u32 kind = 0; kind < PD_NUM_KINDS; kind++)
		if (!strcmp(pd_kind_name(kind), name))
			return kind;
	return PD_KIND_OTHER;
}

static struct pd_rule rule_of(const json_t *object)
{
	struct pd_rule rule = { .handle = number(object, "handle"),
				.legacy = flag(object, "legacy") };

	COPY(rule.table, object, "table");
	COPY(rule.chain, object, "chain");
	for (rule.family = U8_MAX; rule.family; rule.family--)
		if (!strcmp(rule_family(&rule), text(object, "family")))
			break;
	return rule;
}

static struct pd_interfaces interfaces_of(const json_t *object)
{
	struct pd_interfaces by = {};

	COPY(by.in, object, "in");
	COPY(by.out, object, "out");
	return by;
}

#define GET_GAUGE(NAME, name, meaning) to->name = number(object, #name);

static void read_source(struct report *report, u32 i, const json_t *object)
{
	struct report_source *source = &report->source[i];
	u64 *count = report->tally->count[i];

#define GET_COUNTER(NAME, name, meaning) \
	count[PD_CNT_##NAME] = number(object, #name);
	PD_COUNTERS(GET_COUNTER)
	count[PD_CNT_LOST] = lost_of(object, "unmatched");
	source->name = xstrdup(text(object, "name"));
	source->has_offset = json_object_get(object, "offset_ns");
	source->heading[0] = number(object, "onward");
	source->heading[1] = number(object, "back");
	if (flag(object, "interrupted"))
		source->blind = xstrdup("");
	if (report->status) {
		struct pd_source_status *to = &report->status->source[i];

		PD_SOURCE_GAUGES(GET_GAUGE)
	}
}

static void read_monitor(struct report *report, const json_t *object)
{
	struct pd_status *to = xcalloc(1, sizeof(*to));

	report->status = to;
	report->name = optional(object, "name");
	PD_GAUGES(GET_GAUGE)
	while (to->state < PD_STATE_STOPPED &&
	       strcmp(state_name(to->state), text(object, "state")))
		to->state++;
}

static void read_pair(struct reading *r, const json_t *object)
{
	struct pd_pair *pair = pd_tally_pair(r->report->tally,
					     label(r, object, "from"),
					     label(r, object, "to"));
	struct report_delays delays = delays_of(object);
	const json_t *bucket;

#define GET_FIELD(NAME, name, key, ...) pair->name = number(object, #key);
	PD_PAIR_FIELDS(GET_FIELD)
	pair->lost = lost_of(object, "missing");
	pair->count = delays.count;
	pair->min = delays.min;
	pair->max = delays.max;

	/* By its middle, since version 1.0 had the edges a nanosecond lower. */
	for_each_item(bucket, json_object_get(object, "delay_ns"),
		      "histogram") {
		u64 middle =
			(number(bucket, "low") + number(bucket, "high")) / 2;

		pair->buckets[pd_delay_bucket(middle)] +=
			number(bucket, "count");
	}
}

/* The inverse of summary_hop(). What fits no chain is put on B alone. */
static void read_hops(struct reading *r, const json_t *document)
{
	struct pd_tally *tally = r->report->tally;
	const json_t *hop;
	u64 missing = number(document, "missing");

	for_each_item(hop, document, "hops") {
		u32 from = label(r, hop, "from"), to = label(r, hop, "to");
		u32 left = BIT(max(from, to)) - 1;

		tally->seen_by[from < to ? left :
					   BIT(tally->sources) - 1 - left] =
			number(hop, "missing");
	}
	require(r, pd_tally_missing(tally) <= missing, "hops");
	tally->seen_by[BIT(1)] += missing - pd_tally_missing(tally);
	tally->elsewhere = number(document, "elsewhere");
}

static void read_flow(struct reading *r, const json_t *object)
{
	struct report_flow *flow =
		APPEND(r->report->flows, r->report->num_flows);

	flow->flow = flow_of(r, object);
	flow->source = label(r, object, "seen_on");
	flow->seen = count_of(object, "seen");
	flow->interfaces = interfaces_of(object);
	flow->unmatched = number(object, "unmatched");
	flow->lost = lost_of(object, "unmatched");
	flow->lost_bytes = number(object, "lost_bytes");
	flow->when = when_of(r, object);
	flow->mixed = flag(object, "other_causes");
	flow->guessed = flag(object, "unmatched_estimated");
	flow->inexact = flow->guessed || flag(object, "unmatched_at_least");
	COPY(flow->cause, object, "cause");
}

static void read_cause(struct reading *r, struct report_cause *cause,
		       const json_t *object)
{
	const json_t *rule = json_object_get(object, "rule");

	cause->count = number(object, "count");
	cause->kind = kind_of(object);
	cause->when = when_of(r, object);
	cause->rule.id = rule_of(rule);
	cause->rule.inferred = flag(rule, "inferred");
	cause->on = *text(object, "on") ? label(r, object, "on") : 0;
	COPY(cause->name, object, "cause");
	COPY(cause->location, object, "location");
	COPY(cause->interface, object, "interface");
	COPY(cause->advice, object, "advice");
	COPY(cause->rule.comment, rule, "comment");
	COPY(cause->rule.text, rule, "text");
}

static void read_group(struct reading *r, struct report_group *group,
		       const json_t *object)
{
	require(r, !parse_grouping(text(object, "by"), &r->report->grouping),
		"by");
	group->by = r->report->grouping.by;
	group->lost = count_of(object, "lost");
	group->seen = count_of(object, "seen");
	group->counted = json_is_integer(json_object_get(object, "seen"));
	COPY(group->key, object, "key");
}

static void read_step(struct reading *r, const json_t *object)
{
	struct report_step *step =
		APPEND(r->report->steps, r->report->num_steps);

	step->span = (struct pd_span){ PD_SPAN_TIME, moment(r, object, "from"),
				       moment(r, object, "to") };
	require(r,
		step->span.from <= step->span.to &&
			(step == r->report->steps ||
			 step[-1].span.to < step->span.from),
		"timeline");
	step->observed = json_number_value(json_object_get(object, "observed"));
	step->packets = number(object, "packets");
	step->delays = delays_of(object);
	step->totals.loss.lost = number(object, "lost");
}

static void read_packet(struct reading *r, const json_t *object)
{
	const json_t *rule = json_object_get(object, "rule"), *item;
	struct pd_rule id = rule_of(rule);
	struct report_packet packet = {
		.flow = flow_of(r, object),
		.time = moment(r, object, "time"),
		.frame = number(object, "frame"),
		.len = number(object, "length"),
		.source = label(r, object, "seen_on"),
		.kind = kind_of(object),
		.rule = rule ? &id : NULL,
	};

	for_each_item(item, object, "missing_on")
		packet.missing |= BIT(source_of(
			r, json_string_value(item) ?: "", "missing_on"));
	COPY(packet.cause, object, "cause");
	COPY(packet.location, object, "location");
	COPY(packet.interface, object, "interface");
	report_add_packet(r->report, &packet);
}

/* The inverse of format_value(), for the values that a report shows. */
static u8 read_value(enum pd_value_kind kind, const char *word, u8 value[16])
{
	char *rest;
	u32 first = strtoul(word, &rest, 10), bits = first;

	if (kind == PD_VALUE_ADDR && inet_pton(AF_INET, word, value) == 1)
		return PD_FAMILY_IPV4;
	if (kind == PD_VALUE_ADDR && inet_pton(AF_INET6, word, value) == 1)
		return PD_FAMILY_IPV6;
	if (kind == PD_VALUE_VLAN && rest > word)
		bits = (first | PD_VLAN_TAGGED) << 16 |
		       (*rest ? (u16)strtoul(rest + 1, NULL, 10) |
					PD_VLAN_TAGGED :
				0);
	bits = htonl(bits);
	memcpy(value, &bits, sizeof(bits));
	return 0;
}

static void read_rewrite(struct pd_rewrite *rewrite, const struct field *field,
			 const json_t *document)
{
	struct pd_change *change = rewrite->changes;
	const json_t *item;

	rewrite->count =
		number(json_object_get(document, "rewrites"), field->name);
	for_each_item(item, document, "changes") {
		if (strcmp(text(item, "field"), field->name) ||
		    change == rewrite->changes + PD_CHANGES)
			continue;
		change->family = read_value(field->kind, text(item, "from"),
					    change->from);
		read_value(field->kind, text(item, "to"), change->to);
		change++->count = number(item, "estimate");
	}
}

static void read_host(struct report *report, const json_t *document)
{
	const json_t *item;
	const char *name;

	json_object_foreach(json_object_get(document, "counters"), name, item) {
		struct pd_kernel_counter *counter =
			APPEND(report->counters, report->num_counters);

		snprintf(counter->name, sizeof(counter->name), "%s", name);
		counter->rise = json_integer_value(item);
	}
	json_object_foreach(json_object_get(document, "containers"), name,
			    item) {
		struct report_container *container =
			APPEND(report->containers, report->num_containers);

		snprintf(container->interface, sizeof(container->interface),
			 "%s", name);
		COPY(container->name, json_object_get(document, "containers"),
		     name);
	}
	for_each_item(item, document, "detours")
		*APPEND(report->detours, report->num_detours) =
			(struct pd_detour){ interfaces_of(item),
					    number(item, "count") };
	for_each_item(item, document, "recognised")
		for (u32 i = 0; recognised_names[i]; i++)
			if (!strcmp(recognised_names[i],
				    json_string_value(item) ?: ""))
				report->recognised |= BIT(i);
}

static void read_notes(struct reading *r, const json_t *document)
{
	const json_t *blind = json_object_get(document, "blind_spots"), *item;
	struct report *report = r->report;
	struct summary summary = summary_make(report);

	for_each_item(item, document, "notes")
		report_note(report, "%s", json_string_value(item) ?: "");
	report->num_hints = json_array_size(json_object_get(document, "hints"));
	report->num_blind = json_array_size(blind);

	/* Version 1.0 did not say which notes they were. */
	if (!blind && (summary.doubtful || summary.sum[PD_CNT_OPAQUE] ||
		       summary_caveat(report, (enum pd_caveat)U32_MAX)))
		report->num_blind = report->num_notes;
	require(r, report->num_hints + report->num_blind <= report->num_notes,
		"notes");
}

static void read_settings(struct reading *r, const json_t *document)
{
	const json_t *limits = json_object_get(document, "limits");
	const json_t *rows = json_object_get(document, "rows");
	const json_t *observed = json_object_get(document, "observed");
	struct report *report = r->report;

	report->release = optional(document, "pktdiff_version");
	report->host = optional(document, "host");
	report->kernel = optional(document, "kernel");
	report->command = optional(document, "command");
	report->filter = optional(document, "filter");
	report->config.sample = number(document, "sample") ?: 1;
	report->started_ns = moment(r, document, "started");
	report->duration_ns = number(document, "duration_ns");
	report->span.kind = observed ? PD_SPAN_TIME : PD_SPAN_ALL;
	report->observed = json_number_value(observed);
	report->has_command = json_object_get(document, "command_status");
	report->command_status = (u8)number(document, "command_status");
	report->grouped = json_object_get(document, "groups");
	report->most_rows = min_t(u64, number(rows, "limit"), PD_LOG_SIZE);
	report->cut_flows = number(rows, "more_flows");
	report->cut_groups = number(rows, "more_groups");
	report->disjoint = flag(document, "disjoint");
	report->reconciled = json_object_get(document, "end_drops");
	report->third_parties = number(document, "third_parties");
	report->limits = (struct report_limits){
		.has_loss = json_object_get(limits, "max_loss"),
		.is_share = json_object_get(limits, "loss_ppb"),
		.loss = number(limits, "loss") + number(limits, "loss_ppb"),
		.p99 = number(limits, "p99_ns"),
	};
}

static void read_lists(struct reading *r, const json_t *document)
{
	struct report *report = r->report;
	const json_t *item;

	for_each_item(item, document, "pairs")
		read_pair(r, item);
	for_each_item(item, document, "flows")
		read_flow(r, item);
	for_each_item(item, document, "cause_details")
		read_cause(r, APPEND(report->causes, report->num_causes), item);
	for_each_item(item, document, "end_drops")
		read_cause(r, APPEND(report->end_drops, report->num_end_drops),
			   item);
	for_each_item(item, document, "hotspots")
		read_group(r, APPEND(report->hotspots, report->num_hotspots),
			   item);
	for_each_item(item, document, "groups")
		read_group(r, APPEND(report->groups, report->num_groups), item);
	for_each_item(item, document, "slowest")
		*APPEND(report->slowest,
			report->num_slowest) = (struct report_slow){
			flow_of(r, item), label(r, item, "from"),
			label(r, item, "to"),
			number(json_object_get(item, "delay_ns"), "mean"),
			delays_of(item)
		};
	for_each_item(item, document, "timeline")
		read_step(r, item);
	for_each_item(item, document, "packets")
		read_packet(r, item);
}

struct report *saved_report(const json_t *document, const char *path)
{
	const json_t *sources = json_object_get(document, "sources");
	size_t count = json_array_size(sources);
	struct reading r = { report_create(
		clamp_t(size_t, count, 2, PD_MAX_SOURCES)) };

	require(&r, r.report->sources == count, "sources");
	require(&r,
		json_array_size(json_object_get(document, "pairs")) ==
			count * (count - 1),
		"pairs");
	read_settings(&r, document);
	if (json_object_get(document, "monitor"))
		read_monitor(r.report, json_object_get(document, "monitor"));
	for (u32 i = 0; i < r.report->sources; i++)
		read_source(r.report, i, json_array_get(sources, i));
	for (u32 i = 0; i < PD_NUM_REWRITES; i++)
		read_rewrite(&r.report->tally->rewrites[i], &rewrite_fields[i],
			     document);
	read_hops(&r, document);
	read_lists(&r, document);
	read_host(r.report, document);
	read_notes(&r, document);
	if (!r.bad)
		return r.report;
	fail_record("%s has a bad \"%s\"; give a report as --json wrote it",
		    path, r.bad);
	report_destroy(r.report);
	return NULL;
}

struct input {
	FILE *file;
	size_t size;
};

/* A report is ASCII, so this undoes a byte order mark, and UTF-16 too. */
static size_t read_byte(void *buffer, size_t room, void *data)
{
	struct input *input = data;
	int byte;

	do {
		byte = ++input->size > (size_t)MOST_MIB << 20 ?
			       EOF :
			       getc_unlocked(input->file);
	} while (!byte || (byte > 0x7f && input->size <= 3));
	*(char *)buffer = (char)byte;
	return byte != EOF;
}

/* After --interval, a line for each step comes first. */
static json_t *find_report(struct input *input, const char *path)
{
	json_t *document = NULL;
	json_error_t error;
	size_t skipped = 0;

	do {
		json_decref(document);
		document = json_load_callback(read_byte, input,
					      JSON_DISABLE_EOF_CHECK, &error);
	} while (document && !json_object_get(document, "result") && ++skipped);

	if (ferror(input->file))
		fail_record(
			"cannot read %s: %s; give a report that --json wrote",
			path, strerror(errno));
	else if (input->size > (size_t)MOST_MIB << 20)
		fail_record(
			"%s is over %d MiB; remove its list, as with jq 'del(.packets)'",
			path, MOST_MIB);
	else if (!document && skipped)
		fail_record(
			"%s has no report; give what watch, diff, show or stop wrote with --json",
			path);
	else if (!document)
		fail_record(
			"%s is not JSON: line %d: %s; give a report that --json wrote",
			path, error.line, error.text);
	else if (number(document, "version") != JSON_SCHEMA_VERSION)
		fail_record(
			"%s is a report of version %llu; use the pktdiff that wrote it",
			path, number(document, "version"));
	else
		return document;
	json_decref(document);
	return NULL;
}

json_t *saved_open(const char *path)
{
	struct input input = { strcmp(path, "-") ? fopen(path, "re") : stdin };
	json_t *document;

	if (!input.file) {
		fail_record(
			"cannot open %s: %s; give a report that --json wrote",
			path, strerror(errno));
		return NULL;
	}
	document = find_report(&input, path);
	fclose(input.file);
	return document;
}
