// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "drops.h"
#include "live/control.h"
#include "live/explain.h"
#include "live/loss.h"
#include "util/ticks.h"

#define POLL_PERIOD (250 * NSEC_PER_MSEC)

/* In a flood of drops, reading them gets one part in so many of our time. */
#define DUTY 10

void drops_start(struct drops *drops, struct live *live,
		 const struct tap_request *request)
{
	const char *netns = request->sources->netns;
	char *source = xasprintf("%s%s" PD_MACHINE, netns, *netns ? "/" : "");
	struct live_request start = {
		.sources = (const char *const *)&source,
		.num_sources = 1,
		.filter = request->rules->filter,
		.filter_len = request->filter_len,
	};
	struct live_monitor mon = {};

	pd_config_automatic(&start.config);
	start.config.max_delay = 200 * NSEC_PER_MSEC;
	start.config.table = 65536;
	start.config.window = 4096;
	if (!live_start_owned(live, &start, "drops", drops->name) &&
	    !live_get(live, drops->name, &mon))
		drops->live = live;
	drops->list.partial = drops->changed = !drops->live;
	drops->seq = mon.log_first;
	report_destroy(mon.report);
	fail_clear();
	free(source);
}

static bool is_same_rule(const struct pd_rule *a, const struct pd_rule *b)
{
	return a->family == b->family && a->table_handle == b->table_handle &&
	       a->handle == b->handle && !strcmp(a->table, b->table) &&
	       !strcmp(a->chain, b->chain);
}

/* As in a report, a rule is one cause on all interfaces. */
static bool is_same(const struct report_cause *a, const struct report_cause *b)
{
	return a->kind == b->kind && !strcmp(a->name, b->name) &&
	       is_same_rule(&a->rule.id, &b->rule.id) &&
	       (a->rule.id.family || (!strcmp(a->interface, b->interface) &&
				      !strcmp(a->location, b->location)));
}

static struct report_cause *find(struct report_cause *causes, size_t count,
				 const struct report_cause *wanted)
{
	for (size_t i = 0; i < count; i++)
		if (is_same(&causes[i], wanted))
			return &causes[i];
	return NULL;
}

static int take_loss(void *ctx, const struct report_packet *packet)
{
	struct drops *drops = ctx;
	struct drop_list *list = &drops->list;
	u64 time = packet->time - drops->epoch;
	struct report_cause fresh, *cause;

	if (packet->kind < PD_KIND_OTHER || !packet->last ||
	    time < drops->from || time >= drops->until ||
	    !drops->wanted(drops->ctx, &packet->flow))
		return 0;
	fresh = (struct report_cause){ .kind = packet->kind,
				       .flow = packet->flow };
	memcpy(fresh.name, packet->cause, sizeof(fresh.name));
	memcpy(fresh.location, packet->location, sizeof(fresh.location));
	memcpy(fresh.interface, packet->interface, sizeof(fresh.interface));
	if (packet->rule)
		fresh.rule.id = *packet->rule;

	drops->changed = true;
	cause = find(list->causes, list->count, &fresh);
	if (!cause && list->count == MAX_DROPS) {
		list->partial = true;
		return 0;
	}
	if (!cause) {
		cause = APPEND(list->causes, list->count);
		*cause = fresh;
	}
	if (strcmp(cause->interface, fresh.interface))
		cause->interface[0] = '\0';
	cause->count++;
	report_widen(&cause->when, &(struct pd_period){ time, time });
	return 0;
}

static void read_log(struct drops *drops)
{
	struct live_cursor cursor = { drops->seq, take_loss, drops };

	drops->epoch = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_MONOTONIC);
	if (live_log(drops->live, drops->name, &cursor) || cursor.missed)
		drops->list.partial = true;
	drops->seq = cursor.seq;
	fail_clear();
}

void drops_poll(struct drops *drops)
{
	u64 began, took;

	if (!drops->live || drops->from == U64_MAX)
		return;
	began = clock_ns(CLOCK_MONOTONIC);
	if (began < drops->due)
		return;
	read_log(drops);
	took = clock_ns(CLOCK_MONOTONIC) - began;
	drops->due = began + max_t(u64, POLL_PERIOD, DUTY * took);
}

/* Put our causes in the place of the monitor's, which are of all traffic. */
static void explain(struct drops *drops, struct live_monitor *mon)
{
	struct drop_list *list = &drops->list;
	struct report *report = mon->report;

	for (size_t i = 0; i < list->count; i++) {
		struct report_cause *cause = &list->causes[i];
		const struct report_cause *known =
			find(report->causes, report->num_causes, cause);

		if (!known)
			continue;
		cause->site = known->site;
		cause->netns = known->netns;
		cause->rule.replaced = known->rule.replaced;
		memcpy(cause->qdisc, known->qdisc, sizeof(cause->qdisc));
	}
	swap(report->causes, list->causes);
	swap(report->num_causes, list->count);
	/* Nor are they all that the legacy rules have counted. */
	report->status->machine = false;
	live_explain(drops->live, mon);
	swap(report->causes, list->causes);
	swap(report->num_causes, list->count);
	list->count = min_t(size_t, list->count, MAX_DROPS);
}

void drops_finish(struct drops *drops)
{
	struct live_monitor mon;

	if (!drops->live)
		return;
	live_stop(drops->live, drops->name);
	read_log(drops);
	drops->changed = true;
	if (live_get(drops->live, drops->name, &mon)) {
		fail_clear();
		return;
	}
	for (u32 s = 0; s < mon.report->sources; s++) {
		const u64 *count = mon.report->tally->count[s];

		drops->list.partial |= count[PD_CNT_SKIPPED] ||
				       count[PD_CNT_OVERFLOW];
	}
	explain(drops, &mon);
	report_destroy(mon.report);
}

void drops_uninit(struct drops *drops)
{
	if (drops->live)
		live_remove(drops->live, drops->name);
	free(drops->list.causes);
}

/* clang-format off */
#define TEXTS(X)							\
	X(name) X(location) X(interface) X(advice) X(rule.id.table)	\
	X(rule.id.chain) X(rule.comment) X(rule.text)
#define NUMBERS(X)							\
	X(count, MAX_COUNT) X(kind, PD_NUM_KINDS - 1)			\
	X(when.first, MAX_TIME) X(when.last, MAX_TIME)			\
	X(rule.id.family, U8_MAX) X(rule.id.legacy, 1)			\
	X(rule.id.handle, S64_MAX) X(rule.inferred, 1)
/* clang-format on */

void put_drops(struct buffer *buf, const struct drop_list *list)
{
	put_number(buf, list->partial);
	for (size_t i = 0; i < list->count; i++) {
#define PUT_TEXT(member) put_text(buf, list->causes[i].member);
#define PUT_NUMBER(member, most) put_number(buf, list->causes[i].member);
		TEXTS(PUT_TEXT)
		NUMBERS(PUT_NUMBER)
	}
}

void get_drops(struct reader *in, struct drop_list *list)
{
	list->partial = get_number(in, 1);
	for (list->count = 0; has_more(in) && list->count < MAX_DROPS;) {
		struct report_cause *cause = APPEND(list->causes, list->count);

#define GET_TEXT(member) get_text(in, cause->member, sizeof(cause->member));
#define GET_NUMBER(member, most) cause->member = get_number(in, most);
		TEXTS(GET_TEXT)
		NUMBERS(GET_NUMBER)
		list->count -= in->bad;
	}
}
