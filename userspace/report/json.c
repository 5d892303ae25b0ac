// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "report/causes.h"
#include "report/format.h"
#include "report/json.h"

/* ASCII alone, so that no control character can reach a terminal. */
#define DUMP_FLAGS \
	(JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(6))

json_t *json_put(json_t *object, const char *key, json_t *value)
{
	return xcheck(json_object_set_new(object, key, value) ? NULL : value);
}

json_t *json_push(json_t *array, json_t *value)
{
	return xcheck(json_array_append_new(array, value) ? NULL : value);
}

json_t *json_put_array(json_t *object, const char *key)
{
	return json_put(object, key, json_array());
}

json_t *json_put_object(json_t *object, const char *key)
{
	return json_put(object, key, json_object());
}

json_t *json_push_object(json_t *array)
{
	return json_push(array, json_object());
}

json_t *json_text(const char *text)
{
	char *valid = escape_utf8(text);
	json_t *string = json_string(valid);

	free(valid);
	return string;
}

void json_put_u64(json_t *object, const char *key, u64 value)
{
	json_put(object, key,
		 json_integer((json_int_t)min_t(u64, value, S64_MAX)));
}

void json_put_known(json_t *object, const char *key, bool known, u64 value)
{
	if (known)
		json_put_u64(object, key, value);
	else
		json_put(object, key, json_null());
}

void json_put_text(json_t *object, const char *key, const char *text)
{
	json_put(object, key, json_text(text));
}

void json_put_label(json_t *object, const char *key, u32 source)
{
	json_put_text(object, key, format_labels(BIT(source)).s);
}

void json_put_optional(json_t *object, const char *key, const char *text)
{
	json_put(object, key, *text ? json_text(text) : json_null());
}

json_t *json_put_rule(json_t *parent, const struct pd_rule *rule)
{
	json_t *object = json_put_object(parent, "rule");

	json_put_optional(object, "family",
			  rule->family ? rule_family(rule) : "");
	json_put_optional(object, "table", rule->table);
	json_put_optional(object, "chain", rule->chain);
	json_put(object, "handle",
		 rule->handle ? json_integer((json_int_t)rule->handle) :
				json_null());
	if (rule->legacy)
		json_put(object, "legacy", json_true());
	return object;
}

void json_put_when(json_t *object, const struct pd_period *when)
{
	json_put_optional(object, "first_loss",
			  when->last ? format_time(when->first).s : "");
	json_put_optional(object, "last_loss",
			  when->last ? format_time(when->last).s : "");
}

json_t *json_delays(const struct report_delays *delays)
{
	json_t *object = json_object();

	json_put_u64(object, "count", delays->count);
	if (!delays->count)
		return object;
	json_put_u64(object, "min", delays->min);
	json_put_u64(object, "p50", delays->p50);
	json_put_u64(object, "p99", delays->p99);
	json_put_u64(object, "max", delays->max);
	return object;
}

json_t *json_packet(const struct report_packet *packet)
{
	json_t *object = json_object(), *missing;

	json_put_label(object, "seen_on", packet->source);
	json_put_text(object, "verdict",
		      packet->pending ? "pending" : "unmatched");
	json_put_text(object, "time", format_time(packet->time).s);
	json_put_text(object, "flow", format_flow_id(&packet->flow).s);
	json_put_u64(object, "length", packet->len);
	missing = json_put_array(object, "missing_on");
	pd_for_each_source(i, packet->missing)
		json_push(missing, json_text(format_labels(BIT(i)).s));
	if (!packet->pending)
		json_put(object, "lost",
			 json_boolean(packet->missing & ~packet->elsewhere));
	json_put_text(object, "cause",
		      packet->cause[0] ? packet->cause : "unknown");
	if (packet->location[0])
		json_put_text(object, "location", packet->location);
	if (!packet->pending)
		json_put_text(object, "kind", pd_kind_name(packet->kind));
	if (packet->interface[0])
		json_put_text(object, "interface", packet->interface);
	if (packet->rule)
		json_put_rule(object, packet->rule);
	if (packet->frame)
		json_put_u64(object, "frame", packet->frame);
	return object;
}

void json_print_line(FILE *out, json_t *value)
{
	json_dumpf(value, out, DUMP_FLAGS);
	fputc('\n', out);
	json_decref(value);
}

static void print_element(FILE *out, size_t index, const json_t *value)
{
	fputs(index ? ",\n    " : "\n    ", out);
	json_dumpf(value, out, DUMP_FLAGS);
}

static void print_member(FILE *out, const json_t *value)
{
	if (!json_array_size(value)) {
		json_dumpf(value, out, DUMP_FLAGS);
		return;
	}
	fputc('[', out);
	for (size_t i = 0; i < json_array_size(value); i++)
		print_element(out, i, json_array_get(value, i));
	fputs("\n  ]", out);
}

/* There can be millions, so they never form one tree. */
static void print_packets(FILE *out, const struct report *report)
{
	fputs("\n  \"packets\": [", out);
	for (size_t i = 0; i < report->num_packets; i++) {
		json_t *packet = json_packet(&report->packets[i]);

		print_element(out, i, packet);
		json_decref(packet);
	}
	fputs(report->num_packets ? "\n  ]" : "]", out);
}

/* A line for each member and for each element of one, to suit grep and eyes. */
void json_print(FILE *out, json_t *document, const struct report *listing)
{
	const char *comma = "";

	fputc('{', out);
	for (void *at = json_object_iter(document); at;
	     at = json_object_iter_next(document, at)) {
		fprintf(out, "%s\n  \"%s\": ", comma, json_object_iter_key(at));
		print_member(out, json_object_iter_value(at));
		comma = ",";
	}
	if (listing) {
		fputs(comma, out);
		print_packets(out, listing);
	}
	fputs("\n}\n", out);
	json_decref(document);
}
