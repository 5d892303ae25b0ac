// SPDX-License-Identifier: GPL-2.0
#include <poll.h>
#include <stdlib.h>

#include "local.h"
#include "notes.h"
#include "socket.h"
#include "util/ticks.h"

#define TICK_MS 10

struct local {
	struct observer observer;
	struct comparison comparison;
	struct tap *tap;
	const char *fallback;
	u64 epoch; /* how far the comparison's clock is ahead of the tap's */
	bool was_blind;
	u64 rated, seen[PD_MAX_SOURCES], rates[PD_MAX_SOURCES];
};

static u64 now_of(const struct local *local)
{
	return clock_ns(CLOCK_MONOTONIC) + local->epoch;
}

static void take_record(void *ctx, struct pd_record *rec)
{
	struct local *local = ctx;
	struct comparison *c = &local->comparison;

	rec->time += local->epoch;
	rec->packets = rec->time >= c->from && rec->time < c->until;
	memcpy(comparison_next(c), rec, c->stride);
	comparison_add(c);
}

static void take_counts(struct local *local, u64 now)
{
	struct comparison *c = &local->comparison;

	for (u32 s = 0; s < c->request.sources; s++) {
		u64 seen = c->tally->count[s][PD_CNT_SEEN];

		for (u32 i = 0; i < PD_NUM_COUNTERS; i++)
			if (local->tap->count[s][i] && now >= c->from &&
			    c->watermark < c->until)
				comparison_count(c, now, s, i,
						 local->tap->count[s][i], 0);
		c->caveats[s] = local->tap->caveats;
		if (now / NSEC_PER_SEC == local->rated)
			continue;
		local->rates[s] = seen - local->seen[s];
		local->seen[s] = seen;
	}
	local->rated = now / NSEC_PER_SEC;
	memset(local->tap->count, 0, sizeof(local->tap->count));
}

static int local_step(struct observer *observer)
{
	struct local *local = container_of(observer, struct local, observer);
	struct comparison *c = &local->comparison;
	struct tap *tap = local->tap;
	u64 before = tap->watermark + local->epoch, now = now_of(local);

	tap->read(tap, take_record, local);
	if (tap->blind)
		comparison_blind(c, before, now_of(local));
	local->was_blind |= tap->blind && now >= c->from;
	take_counts(local, now);
	comparison_advance(c, tap->watermark + local->epoch);
	if (c->watermark >= c->until && !comparison_is_open(c)) {
		comparison_end(c);
		return PHASE_OVER;
	}
	/* A read that took a while has left more to read. */
	if (now_of(local) - now < TICK_MS * NSEC_PER_MSEC)
		poll(NULL, 0, TICK_MS);
	if (now < c->from)
		return PHASE_STARTING;
	return c->until == U64_MAX && !c->failed ? PHASE_COUNTING :
						   PHASE_ENDING;
}

static void local_stop(struct observer *observer)
{
	struct local *local = container_of(observer, struct local, observer);
	struct comparison *c = &local->comparison;

	c->until = min(c->until, now_of(local));
}

static struct report *local_report(struct observer *observer, bool list)
{
	struct local *local = container_of(observer, struct local, observer);
	struct report *report =
		comparison_report(&local->comparison, now_of(local), list);

	for (u32 s = 0; s < report->sources; s++)
		report->status->source[s].rate_pps = local->rates[s];
	if (local->was_blind)
		report->source->blind = xstrdup(
			"and the other sources may have missed packets, so the moments around that are unverified");
	notes_no_module(
		report, BIT(report->sources) - 1, local->fallback,
		"causes and rules, and the loss of packets to or from this host's addresses");
	return report;
}

static void local_destroy(struct observer *observer)
{
	struct local *local = container_of(observer, struct local, observer);

	if (local->tap)
		local->tap->close(local->tap);
	comparison_uninit(&local->comparison);
	free(local);
}

struct observer *local_open(const struct observer_request *request,
			    const struct source *sources)
{
	struct local *local = xcalloc(1, sizeof(*local));
	struct comparison *c = &local->comparison;
	u64 lead_in = request->comparison.config.max_delay ?: NSEC_PER_SEC;

	local->observer = (struct observer){ local_step, local_stop,
					     local_report, local_destroy };
	local->fallback = request->fallback;
	local->epoch = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_MONOTONIC);
	comparison_init(c, &request->comparison, true);
	local->tap = socket_open(
		&(struct tap_request){ sources, request->comparison.sources,
				       &c->config, &c->rules, .fates = true });
	if (!local->tap) {
		local_destroy(&local->observer);
		return NULL;
	}
	c->observed_from = now_of(local);
	c->from = c->observed_from + min_t(u64, lead_in, NSEC_PER_SEC);
	return &local->observer;
}
