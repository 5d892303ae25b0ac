// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "report/causes.h"
#include "report/subject.h"

#define GRAPH_COLUMNS 50
#define LATEST 200

static char *describe(const struct subject *subject,
		      const struct report *report)
{
	char *raw = subject->is_flow ? xstrdup(format_flow(&subject->flow).s) :
				       describe_cause(report, &subject->cause);
	char *text = escape_terminal(raw);

	free(raw);
	return text;
}

struct subject subject_at(const struct report *report, size_t index)
{
	if (index < report->num_causes)
		return (struct subject){ .cause = report->causes[index] };
	return (struct subject){
		true, report->flows[index - report->num_causes].flow
	};
}

void subjects_list(struct page *page, const struct report *report)
{
	for (size_t i = 0; i < report->num_causes + report->num_flows; i++) {
		struct subject subject = subject_at(report, i);
		char *text = describe(&subject, report);

		page_line(page, "%9s  %s",
			  format_count(
				  subject.is_flow ?
					  report->flows[i - report->num_causes]
						  .unmatched :
					  subject.cause.count,
				  9)
				  .s,
			  text);
		free(text);
	}
}

/* Of a packet's copies, one is the last. */
static bool has(const struct subject *subject,
		const struct report_packet *packet)
{
	const struct report_cause *cause = &subject->cause;
	const struct pd_rule *rule = packet->rule, *id = &cause->rule.id;

	if (subject->is_flow)
		return pd_flow_equal(&packet->flow, &subject->flow) &&
		       packet->last;
	if (!packet->last || strcmp(packet->cause, cause->name))
		return false;
	/* Only the CLI can tell which legacy rule it was. */
	if (id->family)
		return rule && rule->family == id->family &&
		       !strcmp(rule->table, id->table) &&
		       (id->legacy || (rule->handle == id->handle &&
				       !strcmp(rule->chain, id->chain)));
	return !strcmp(packet->location, cause->location) &&
	       !strcmp(packet->interface, cause->interface);
}

static void put_graph(struct page *page, const struct subject *subject,
		      const struct report *report)
{
	u64 from = report->started_ns,
	    step = report->duration_ns / GRAPH_COLUMNS + 1;
	u64 columns[GRAPH_COLUMNS] = {}, count = 0, most = 0;

	for (size_t i = 0; i < report->num_packets; i++) {
		const struct report_packet *packet = &report->packets[i];
		u64 column = (packet->time - min(packet->time, from)) / step;

		if (!has(subject, packet))
			continue;
		column = min_t(u64, column, GRAPH_COLUMNS - 1);
		columns[column]++;
		most = max(most, columns[column]);
		count++;
	}
	page_line(page, "%llu missing%s; the highest bar is %llu in %s", count,
		  report->unlisted ? " of those that are still logged" : "",
		  most, format_duration(step).s);
	page_line(page, "%s |%s| %s", format_clock(from, 0).s,
		  spark_line(columns, GRAPH_COLUMNS).s,
		  format_clock(from + report->duration_ns, 0).s);
}

void subject_show(struct page *page, const struct subject *subject,
		  const struct report *report)
{
	const struct report_cause *cause = &subject->cause;
	char *text = describe(subject, report);
	char *more = escape_terminal(cause->rule.text[0] ? cause->rule.text :
							   cause->advice);
	size_t shown = 0;

	page_wrap(page, NULL, "%s", text);
	page_wrap(page, NULL, "%s", more);
	free(more);
	free(text);
	page_line(page, "%s", "");
	put_graph(page, subject, report);
	page_line(page, "%s", "");
	page_line(page, "%-15s %-8s %6s  %s", "latest packets", "seen on",
		  "length", subject->is_flow ? "cause" : "flow");
	for (size_t i = report->num_packets; i-- && shown < LATEST;) {
		const struct report_packet *packet = &report->packets[i];
		char *kind;

		if (!has(subject, packet))
			continue;
		kind = format_kind(packet);
		text = escape_terminal(!subject->is_flow ?
					       format_flow(&packet->flow).s :
				       *kind ? kind :
					       packet->cause);
		page_line(page, "%s %-8c %6u  %s",
			  format_clock(packet->time, 6).s,
			  report_label(packet->source), packet->len, text);
		free(text);
		free(kind);
		shown++;
	}
}
