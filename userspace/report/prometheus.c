// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "report/format.h"
#include "report/prometheus.h"
#include "report/summary.h"

/* Bounds of the delay histogram, as powers of two ns: about 1 us to 17 s. */
#define LEAST_BOUND 10
#define MOST_BOUND 34
#define BOUND_STEP 2

/* A metric family, while one monitor's samples of it are printed. */
struct family {
	FILE *out;
	const struct report *report;
	struct word name;
	size_t key; /* which counter, or the offset of which member */
	bool ns; /* values are to be printed as seconds */
};

typedef void (*samples_fn)(const struct family *family);

static void put_label(FILE *out, const char *name, const char *value)
{
	char *valid = escape_utf8(value);

	fprintf(out, "%s=\"", name);
	for (const char *at = valid; *at; at++) {
		if (*at == '\n')
			fputs("\\n", out);
		else if (*at == '"' || *at == '\\')
			fprintf(out, "\\%c", *at);
		else if ((u8)*at < ' ' || *at == 0x7f)
			fprintf(out, "\\\\x%02x", *at);
		else
			fputc(*at, out);
	}
	fputc('"', out);
	free(valid);
}

/* @labels holds names and values in turn, and then NULL. */
static void put_sample(const struct family *family, const char *suffix,
		       const char *const *labels, u64 value, bool ns)
{
	FILE *out = family->out;

	fprintf(out, "pktdiff_%s%s{", family->name.s, suffix);
	put_label(out, "monitor", family->report->name);
	for (; *labels; labels += 2) {
		fputc(',', out);
		put_label(out, labels[0], labels[1]);
	}
	if (ns)
		fprintf(out, "} %llu.%09llu\n", value / NSEC_PER_SEC,
			value % NSEC_PER_SEC);
	else
		fprintf(out, "} %llu\n", value);
}

#define LABELS(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define LABEL(source) ((const char[]){ report_label(source), '\0' })
#define ENDS(from, to) "from", LABEL(from), "to", LABEL(to)

static u64 member(const struct family *family, const void *base)
{
	return *(const u64 *)((const char *)base + family->key);
}

static void put_source(const struct family *family, u32 source, u64 value)
{
	put_sample(family, "",
		   LABELS("source", LABEL(source), "name",
			  family->report->source[source].name),
		   value, family->ns);
}

static void counter_samples(const struct family *family)
{
	for (u32 i = 0; i < family->report->sources; i++)
		put_source(family, i,
			   family->report->tally->count[i][family->key]);
}

static void source_gauge_samples(const struct family *family)
{
	for (u32 i = 0; i < family->report->sources; i++)
		put_source(family, i,
			   member(family, &family->report->status->source[i]));
}

static void gauge_samples(const struct family *family)
{
	put_sample(family, "", LABELS(NULL),
		   member(family, family->report->status), family->ns);
}

static void put_bucket(const struct family *family, u32 from, u32 to,
		       const char *bound, u64 count)
{
	put_sample(family, "_bucket", LABELS(ENDS(from, to), "le", bound),
		   count, false);
}

static void put_histogram(const struct family *family, u32 from, u32 to)
{
	const struct pd_pair *pair =
		pd_tally_pair(family->report->tally, from, to);
	u64 count = 0, sum = 0;
	u32 power = LEAST_BOUND;

	for (u32 i = 0; i < PD_DELAY_BUCKETS; i++) {
		u64 high = pd_delay_floor(i + 1) - 1;

		count += pair->buckets[i];
		sum += pair->buckets[i] * ((pd_delay_floor(i) + high) / 2);
		if (power > MOST_BOUND || high != BIT_ULL(power))
			continue;
		put_bucket(family, from, to,
			   format_word("%.11g", (double)high / NSEC_PER_SEC).s,
			   count);
		power += BOUND_STEP;
	}
	put_bucket(family, from, to, "+Inf", count);
	put_sample(family, "_sum", LABELS(ENDS(from, to)), sum, true);
	put_sample(family, "_count", LABELS(ENDS(from, to)), count, false);
}

static void pair_samples(const struct family *family)
{
	const struct pd_tally *tally = family->report->tally;

	pd_for_each_pair(from, to, tally->sources)
		put_sample(family, "", LABELS(ENDS(from, to)),
			   member(family, pd_tally_pair(tally, from, to)),
			   family->ns);
}

static void delay_samples(const struct family *family)
{
	pd_for_each_pair(from, to, family->report->sources)
		put_histogram(family, from, to);
}

/* One series for a cause, however many locations it has. */
static void cause_samples(const struct family *family)
{
	const struct report *report = family->report;

	for (size_t i = 0; i < report->num_causes; i++) {
		const char *name = report->causes[i].name;
		size_t first = 0;

		while (strcmp(report->causes[first].name, name))
			first++;
		if (first == i)
			put_sample(family, "", LABELS("cause", name),
				   summary_cause(report, name), false);
	}
}

static void kind_samples(const struct family *family)
{
	for (u32 kind = 0; kind < PD_NUM_KINDS; kind++)
		put_sample(family, "", LABELS("kind", pd_kind_name(kind)),
			   summary_kind(family->report, kind), false);
}

static void kernel_samples(const struct family *family)
{
	const struct report *report = family->report;

	for (size_t i = 0; i < report->num_counters; i++)
		put_sample(family, "",
			   LABELS("counter", report->counters[i].name),
			   report->counters[i].rise, false);
}

static void rewrite_samples(const struct family *family)
{
	for (u32 i = 0; i < PD_NUM_REWRITES; i++)
		put_sample(family, "", LABELS("field", rewrite_fields[i].name),
			   family->report->tally->rewrites[i].count, false);
}

struct metric {
	const char *name;
	const char *type;
	const char *help;
	samples_fn samples;
	size_t key;
};

#define TYPE(counter) ((counter) == PD_CNT_PENDING ? "gauge" : "counter")
#define COUNTER(NAME, name, help) \
	{ #name, TYPE(PD_CNT_##NAME), help, counter_samples, PD_CNT_##NAME },
#define GAUGE(NAME, name, help)                \
	{ #name, "gauge", help, gauge_samples, \
	  offsetof(struct pd_status, name) },
#define SOURCE_GAUGE(NAME, name, help)                \
	{ #name, "gauge", help, source_gauge_samples, \
	  offsetof(struct pd_source_status, name) },
#define TYPE_SUM "counter"
#define TYPE_MAX "gauge"
#define PAIR(NAME, name, key, metric, how, help)   \
	{ #metric, TYPE_##how, help, pair_samples, \
	  offsetof(struct pd_pair, name) },

/* clang-format off */
static const struct metric metrics[] = {
	PD_COUNTERS(COUNTER)
	PD_PAIR_FIELDS(PAIR)
	{ "delay_ns", "histogram", "One-way delay", delay_samples },
	{ "causes", "counter", "Unmatched packets by cause", cause_samples },
	{ "kinds", "counter", "Unmatched packets by kind", kind_samples },
	{ "kernel_drops", "counter",
	  "What the kernel's own counters have risen by", kernel_samples },
	{ "rewrites", "counter",
	  "Matched packets by the field that changed", rewrite_samples },
	PD_GAUGES(GAUGE)
	PD_SOURCE_GAUGES(SOURCE_GAUGE)
};
/* clang-format on */

/* Prometheus wants seconds, and _total at the end of a counter. */
static void put_metric(FILE *out, const struct metric *metric,
		       const struct fleet *fleet)
{
	const char *unit = strrchr(metric->name, '_');
	struct family family = {
		.out = out,
		.key = metric->key,
		.ns = unit && !strcmp(unit, "_ns"),
	};

	if (family.ns)
		family.name = format_word("%.*s_seconds",
					  (int)(unit - metric->name),
					  metric->name);
	else
		family.name = format_word(
			"%s%s", metric->name,
			strcmp(metric->type, "counter") ? "" : "_total");
	fprintf(out, "# HELP pktdiff_%s %s.\n# TYPE pktdiff_%s %s\n",
		family.name.s, metric->help, family.name.s, metric->type);
	for (size_t i = 0; i < fleet->count; i++) {
		family.report = fleet->reports[i];
		metric->samples(&family);
	}
}

void prometheus_print(FILE *out, const struct fleet *fleet)
{
	fprintf(out,
		"# HELP pktdiff_monitors Monitors in this network namespace.\n"
		"# TYPE pktdiff_monitors gauge\npktdiff_monitors %zu\n",
		fleet->count);
	for (size_t i = 0; i < ARRAY_SIZE(metrics) && fleet->count; i++)
		put_metric(out, &metrics[i], fleet);
}
