/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The report model. A live monitor and a comparison of files each fill one in,
 * and text, JSON, metrics and the live screen are all drawn from it.
 *
 * Strings are raw: whatever prints them escapes them. Times are ns since the
 * epoch, on A's clock.
 */
#ifndef _PD_REPORT_H
#define _PD_REPORT_H

#include "core/account/status.h"
#include "core/account/tally.h"
#include "core/match/config.h"
#include "report/ranking.h"
#include "util/error.h"

#define REPORT_CAUSE_SIZE 64
#define REPORT_LOCATION_SIZE 128

struct report_source {
	char *name; /* as the user wrote it; freed with the report */
	u32 netns; /* live: its inode */
	bool has_offset; /* its clock was corrected */
	s64 offset_ns; /* how far it was ahead of A's */
	bool has_range; /* of that, corrected or not */
	s64 offset_min_ns, offset_max_ns;
	char *blind; /* what else it missed, to follow its label; freed too */

	/* Only where agents compared the sources. */
	bool remote;
	u64 exchanged; /* bytes, in both directions */
	u64 heading[2]; /* packets bound for later sources, and earlier */
	struct rank *flows; /* its heaviest, for --by; freed too */
	size_t num_flows;
	struct pd_count packets; /* of all its flows */
};

/* A flow with unmatched packets on one source; see struct pd_loss_flow. */
struct report_flow {
	struct pd_flow flow;
	struct pd_count seen; /* its packets on @source since the start */
	struct pd_interfaces interfaces;
	u64 unmatched;
	u64 lost;
	u64 last;
	u64 lost_bytes;
	struct pd_period when; /* of its losses; 0 if there were none */
	char cause[REPORT_CAUSE_SIZE];
	u8 source;
	bool mixed;
	bool inexact;
	bool guessed; /* in a span: inexact, and not even a lower bound */
};

struct report_rule {
	struct pd_rule
		id; /* for iptables-legacy, the handle is the rule's number */
	bool replaced; /* another rule may have its handle now */
	bool inferred; /* from counters */
	char comment[256];
	char text[1024];
};

struct report_cause {
	char name[REPORT_CAUSE_SIZE];
	char location[REPORT_LOCATION_SIZE]; /* a kernel function, or "" */
	u64 count;
	enum pd_kind kind;
	u32 id; /* as the history knows it */
	struct pd_period when; /* as in struct report_flow */

	/* Only for the drops of a monitor that had room to note their site. */
	u32 site;
	u32 netns; /* an inode */
	char interface[PD_IFNAME_SIZE];
	char qdisc[PD_IFNAME_SIZE];
	struct pd_flow flow; /* of the first packet */
	struct report_rule rule;
	char advice[256]; /* what to look at next, or "" */
	u8 on; /* for an end's drop: a source of that host */
};

/* The lost packets of a host, a port or the like. */
struct report_group {
	enum by by;
	char key[256];
	struct pd_count lost;
	struct pd_count seen; /* on the source that had most */
	bool counted; /* @seen is known */
	bool preferred; /* among equals: an address that sent, a port sent to */
};

/* What is told of a histogram of delays; all 0 if it is empty. */
struct report_delays {
	u64 count, min, p50, p99, max;
};

struct report_slow {
	struct pd_flow flow;
	u8 from, to; /* sources */
	u64 mean;
	struct report_delays delays;
};

/* A step of the timeline. */
struct report_step {
	struct pd_span span;
	double observed;
	struct totals totals;
	u64 packets; /* these two follow from @totals */
	struct report_delays delays;
};

/* --max-loss and --max-p99. */
struct report_limits {
	bool has_loss, is_share;
	u64 loss; /* packets, or billionths of all */
	u64 p99; /* 0 if there is no such limit */
};

/* The namespace, or its first process, at the far end of an interface. */
struct report_container {
	char interface[PD_IFNAME_SIZE];
	char name[64];
};

/* One source's copy of an unmatched or pending packet; see struct pd_loss. */
struct report_packet {
	struct pd_flow flow;
	u64 time;
	u64 frame; /* Wireshark's number; 0 if live */
	u32 len;
	u8 source;
	u8 missing; /* mask of the sources that lack it */
	u8 elsewhere; /* those of them that it had no cause to reach */
	bool last;
	bool pending;
	char cause[REPORT_CAUSE_SIZE];
	char location[REPORT_LOCATION_SIZE];
	enum pd_kind kind;
	char interface[PD_IFNAME_SIZE];
	struct pd_rule *rule; /* or NULL; a report has a copy of its own */
	const struct pd_snap *snap; /* or NULL; valid during a callback only */
};

/* Returns 0 to go on, or a negative number, after fail(), to stop. */
typedef int (*report_packet_fn)(void *ctx, const struct report_packet *packet);

struct report {
	char *name; /* of the monitor, or NULL; freed with the report */
	char *filter; /* or NULL; likewise */
	struct pd_config config;
	u64 started_ns;
	u64 duration_ns;

	u32 sources;
	struct report_source source[PD_MAX_SOURCES];
	struct pd_tally *tally; /* made by report_create(), zeroed */
	struct pd_status *status; /* live only, else NULL; from xcalloc() */
	u32 recognised; /* without @status: a mask, by recognised_names */

	/* Grown by APPEND() and the functions below, in any order. */
	struct report_flow *flows;
	size_t num_flows;
	struct report_cause *causes;
	size_t num_causes;
	struct pd_detour *detours;
	size_t num_detours;
	struct pd_kernel_counter *counters;
	size_t num_counters;
	struct report_container *containers;
	size_t num_containers;
	struct report_packet *packets;
	size_t num_packets;
	char **notes;
	size_t num_notes;
	size_t num_hints; /* this many notes, the first, are hints */
	size_t num_blind; /* and this many, the last, are blind spots */

	/* NULL if the module keeps none. The rest is made from it. */
	struct history *history;
	struct report_step *steps;
	size_t num_steps;
	struct report_group *groups;
	size_t num_groups;
	struct report_group *hotspots; /* those that have most of the loss */
	size_t num_hotspots;
	struct report_slow *slowest;
	size_t num_slowest;

	/* PD_SPAN_TIME once the figures are only those of a span. */
	struct pd_span span;
	double observed; /* the share of the span asked for that is known */

	bool disjoint; /* two captures share no packets; a hint says why */

	/* Agents compared the sources, and the matcher saw only what differed. */
	bool reconciled;
	u64 third_parties; /* packets that went elsewhere, and are in no list */
	struct report_cause *end_drops; /* outside the taps */
	size_t num_end_drops;

	bool listed; /* @packets was asked for */
	u64 unlisted; /* unmatched packets that had left the log by then */

	/* Set by the CLI. */
	char *host, *kernel, *command, *release; /* or NULL; freed too */
	bool has_command;
	int command_status;
	bool grouped;
	struct grouping grouping;
	struct report_limits limits;
	size_t most_rows; /* --limit, or 0 */
	size_t cut_flows,
		cut_groups; /* losing ones that a saved report left out */
};

/* These exit with status 2 if memory runs out, so they cannot fail. */
struct report *report_create(u32 sources);
void report_destroy(struct report *report);

/* A report_packet_fn that appends to the packets of the report @ctx. */
int report_add_packet(void *ctx, const struct report_packet *packet);

/*
 * Add a sentence that the reader needs in order to trust the figures. Whatever
 * follows from the tally, the config, the offsets and the status (caveats,
 * shedding, blind spots, hints) is left to report_finish().
 */
void report_note(struct report *report, const char *fmt, ...) __printf(2, 3);

/* A note that names a missing flag, and so goes next to the verdict. */
void report_hint(struct report *report, const char *fmt, ...) __printf(2, 3);

/* For files: take flows and causes from @loss_log, and seen from @sketches. */
void report_add_loss_log(struct report *report,
			 const struct pd_loss_log *loss_log,
			 struct pd_sketch *const *sketches);

/* For files: fill @packet from @loss, whose cookie is its frame number. */
void report_packet_from_loss(struct report_packet *packet,
			     const struct pd_loss *loss);

/* Sort all that is listed, and merge the causes that read the same. */
void report_sort(struct report *report);

static inline bool report_is_narrowed(const struct report *report)
{
	return report->span.kind == PD_SPAN_TIME;
}

static inline bool report_is_unknown(const struct report *report)
{
	return report_is_narrowed(report) && report->observed <= 0;
}

/* How many of @count flows or groups to show. */
static inline size_t report_rows(const struct report *report, size_t count)
{
	return min(count, report->most_rows ?: count);
}

struct report_delays report_delays(const struct pd_delays *delays);

/* Widen @when, which is 0 while it is empty, to take in @other. */
void report_widen(struct pd_period *when, const struct pd_period *other);

static inline u32 report_recognised(const struct report *report)
{
	return report->status ? report->status->recognised : report->recognised;
}

static inline char report_label(u32 source)
{
	return (char)('A' + source);
}

#endif
