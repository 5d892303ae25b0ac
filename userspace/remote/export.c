// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <unistd.h>

#include "export.h"
#include "live/monitor.h"
#include "report/page.h"
#include "util/ticks.h"

/* The rings must outlast the agent's other work. This many are shared out. */
#define ALL_RINGS (1U << 17)

struct export_tap {
	struct tap tap;
	struct live *live;
	char name[PD_NAME_SIZE];
	u32 stride;
	s64 skew; /* how far our time namespace is ahead of the kernel */
	u64 taken; /* records that the module counts as ignored */
	u64 count[PD_NUM_COUNTERS];
	u8 wanted; /* mask of the monitor's sources, which are in and out */
	struct pd_record *rec;
	tap_record_fn fn;
	void *ctx;
};

int export_probe(struct live *live)
{
	/* No monitor has this name, and only the privileged are told so. */
	int err = genl_ask(live, PKTDIFF_CMD_REMOVE, "?", NULL, NULL);

	if (err != -ENOENT)
		return -1;
	fail_clear();
	return 0;
}

void export_excuse(char *why, size_t size)
{
	const char *message = fail_message() ?: "";

	snprintf(why, size, "%.*s", (int)strcspn(message, ";"), message);
	fail_clear();
}

static void take_records(struct export_tap *export, const struct nlattr *attr)
{
	const u8 *at = mnl_attr_get_payload(attr);
	struct pd_record *rec = export->rec;

	for (u32 left = mnl_attr_get_payload_len(attr); left >= export->stride;
	     left -= export->stride, at += export->stride) {
		memcpy(rec, at, export->stride);
		if (!(export->wanted & BIT(rec->source)))
			continue;
		export->taken += rec->packets;
		rec->time += export->skew;
		rec->transit.out = rec->source;
		rec->source = 0;
		export->fn(export->ctx, rec);
	}
}

static int parse_records(void *ctx, const struct nlmsghdr *nlh)
{
	struct export_tap *export = ctx;
	struct attrs a = attrs_of(nlh);
	u64 watermark = attr_u64(a.at[PKTDIFF_A_WATERMARK]);

	if (a.at[PKTDIFF_A_RECORDS])
		take_records(export, a.at[PKTDIFF_A_RECORDS]);
	if (watermark)
		export->tap.watermark = watermark + export->skew;
	export->tap.blind |= !!a.at[PKTDIFF_A_BLIND];
	return 0;
}

static void export_survey(struct tap *tap)
{
	struct export_tap *export = container_of(tap, struct export_tap, tap);
	static const u8 wanted[] = { PD_CNT_IGNORED,   PD_CNT_CONTROL,
				     PD_CNT_OVERFLOW,  PD_CNT_OVERFLOW_WEIGHT,
				     PD_CNT_MALFORMED, PD_CNT_TUNNELLED,
				     PD_CNT_AGGREGATED };
	struct live_monitor mon;

	if (live_get(export->live, export->name, &mon)) {
		fail_clear();
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
		u32 counter = wanted[i];
		u64 sum = counter == PD_CNT_IGNORED ? -export->taken : 0;

		pd_for_each_source(s, export->wanted)
			sum += mon.report->tally->count[s][counter];
		/* Somebody may have reset the monitor. */
		export->tap.count[0][counter] +=
			max_t(s64, sum - export->count[counter], 0);
		export->count[counter] = sum;
	}
	pd_for_each_source(s, export->wanted)
		export->tap.caveats |= mon.report->status->source[s].caveats;
	report_destroy(mon.report);
}

static void export_read(struct tap *tap, tap_record_fn fn, void *ctx)
{
	struct export_tap *export = container_of(tap, struct export_tap, tap);

	export->fn = fn;
	export->ctx = ctx;
	tap->blind = false;
	if (!genl_ask(export->live, PKTDIFF_CMD_RECORD_GET, export->name,
		      parse_records, export))
		return;
	/* Somebody has removed the monitor. */
	fail_clear();
	tap->blind = true;
	tap->watermark = clock_ns(CLOCK_MONOTONIC);
}

static void export_close(struct tap *tap)
{
	struct export_tap *export = container_of(tap, struct export_tap, tap);

	/* Closing the socket removes it too, but only after we have gone. */
	live_remove(export->live, export->name);
	free(export->rec);
	free(export);
}

static s64 time_namespace_offset(void)
{
	FILE *file = fopen("/proc/self/timens_offsets", "re");
	char line[128] = "", *at = line;
	s64 offset;

	if (!file)
		return 0;
	if (fgets(line, sizeof(line), file))
		at += strcspn(line, " ");
	fclose(file);
	offset = strtoll(at, &at, 10) * NSEC_PER_SEC;
	return offset + strtoll(at, NULL, 10);
}

static char *spell(const struct source *source, const char *direction)
{
	char *names = NULL, *text;

	for (u32 i = 0; i < source->members; i++)
		list_add(&names, "+", "%s", source->ifnames[i]);
	text = xasprintf("%s%s%s:%s", source->netns, *source->netns ? "/" : "",
			 names, direction);
	free(names);
	return text;
}

/* A monitor needs two sources, so each direction is one. */
struct tap *export_open(struct live *live, const struct tap_request *request)
{
	struct export_tap *export = xcalloc(1, sizeof(*export));
	char *in = spell(request->sources, "in");
	char *out = spell(request->sources, "out");
	const char *const sources[] = { in, out };
	struct live_request start = {
		.sources = sources,
		.num_sources = ARRAY_SIZE(sources),
		.config = *request->config,
		.filter = request->rules->filter,
		.filter_len = request->filter_len,
		.key = &request->rules->key,
	};
	u32 cpus = sysconf(_SC_NPROCESSORS_CONF);
	int err;

	/* It matches nothing, and so needs no room and no time to do that. */
	start.config.max_delay = NSEC_PER_MSEC;
	start.config.table = 1;
	start.config.window = 1;
	start.config.error = 0;
	start.config.sample = 1;
	start.config.workers = 1;
	start.config.ring =
		max_t(u64, start.config.ring, ALL_RINGS >> fls(cpus - 1));
	err = live_start_owned(live, &start, "agent", export->name);
	free(in);
	free(out);
	if (err) {
		free(export);
		return NULL;
	}
	export->tap = (struct tap){ export_read, export_close, BACKEND_MODULE,
				    export_survey, clock_ns(CLOCK_MONOTONIC) };
	export->live = live;
	export->wanted = request->sources->directions;
	export->skew = time_namespace_offset();
	export->stride =
		sizeof(*export->rec) + pd_snap_size(request->config->snaplen);
	export->rec = xcalloc(1, export->stride);
	return &export->tap;
}
