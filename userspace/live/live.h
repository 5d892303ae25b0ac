/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The module's client. A call returns 0 or a negative errno, after which
 * live_error() has one line with the cause and the remedy. All times are
 * nanoseconds since the epoch. A callback returns 0 to go on; anything else
 * ends the call and is its result. Callbacks must not use the same handle.
 */
#ifndef _LIVE_H
#define _LIVE_H

#include "match/config.h"
#include "match/ledger.h"
#include "match/status.h"
#include "match/tally.h"

#define LIVE_SYMBOL_SIZE 128

struct live;
struct live_events;

/* NULL without memory. The first call that needs the module loads it. */
struct live *live_open(void);
void live_close(struct live *live);
const char *live_error(const struct live *live);

struct live_request {
	const char *name;
	bool owned; /* remove it when the handle closes or the process dies */
	const char *const *sources; /* [NETNS/]IFACE[+IFACE...][:in|:out] */
	u32 num_sources;
	struct pd_config config;
	const struct sock_filter *filter; /* for DLT_EN10MB, or NULL */
	u32 filter_len;
	const char *filter_text;
};

/* Returns once the taps are live; -EEXIST if the name is in use. */
int live_start(struct live *live, const struct live_request *request);

/* Settle every verdict. The monitor stays readable until it is removed. */
int live_stop(struct live *live, const char *name);
int live_remove(struct live *live, const char *name);

struct live_cause {
	char name[LIVE_SYMBOL_SIZE];
	char location[LIVE_SYMBOL_SIZE]; /* a function, or empty */
	u64 count;
};

struct live_monitor {
	char name[PD_NAME_SIZE];
	u64 id;
	bool owned;
	u32 sources;
	char labels[PD_MAX_SOURCES][PD_LABEL_SIZE]; /* as the user wrote them */
	char *filter_text; /* or NULL */
	struct pd_config config;
	struct pd_status status;
	struct pd_tally *tally;
	struct pd_reach reach[PD_MAX_SOURCES]; /* of the sketches */

	/* One for each pair of cause and location, in no order. */
	u32 num_causes;
	struct live_cause causes[PD_CAUSES];

	/* As in struct pd_ledger: losses are numbered first, ..., next - 1. */
	u64 log_first;
	u64 log_next;
	u64 log_forgotten;
};

/* -ENOENT if there is no such monitor. */
int live_get(struct live *live, const char *name, struct live_monitor **mon);
void live_monitor_free(struct live_monitor *mon);

/*
 * All monitors of this namespace, oldest first; none if the module is installed
 * but not loaded. Free the array with live_list_free().
 */
int live_list(struct live *live, struct live_monitor ***mons, u32 *count);
void live_list_free(struct live_monitor **mons, u32 count);

/* In what callbacks are given, pointers last until the callback returns. */
struct live_flow {
	struct pd_flow flow;
	u32 source;
	u64 unmatched;
	u64 last; /* as in struct pd_loss_flow, like mixed and inexact */
	struct pd_count seen; /* on that source, since the start */
	const char *cause;
	bool mixed;
	bool inexact;
};

struct live_packet {
	struct pd_flow flow;
	u64 seq; /* its number in the log; 0 if it is pending */
	u64 time;
	u32 len;
	u8 source;
	u8 missing; /* mask of the sources that lack it */
	bool last; /* the packet's latest copy: the one to count it by */
	const char *cause; /* "unknown", "duplicate", "NETFILTER_DROP", ... */
	const char *location; /* or NULL */
	const struct pd_snap *snap; /* or NULL */
};

typedef int live_flow_fn(void *ctx, const struct live_flow *flow);
typedef int live_packet_fn(void *ctx, const struct live_packet *packet);

/* Flows with unmatched packets, in no order. */
int live_flows(struct live *live, const char *name, live_flow_fn *fn,
	       void *ctx);
int live_pending(struct live *live, const char *name, live_packet_fn *fn,
		 void *ctx);

/* Start with @seq = live_monitor.log_first; call again to go on from there. */
struct live_cursor {
	u64 seq;
	u64 missed; /* grows by the losses that had left the log */
	bool bytes; /* ask for live_packet.snap */
};

/* The losses from @cursor up to the latest at the time of the call. */
int live_log(struct live *live, const char *name, struct live_cursor *cursor,
	     live_packet_fn *fn, void *ctx);

/*
 * As pd_sketch_top() and pd_sketch_freq(). On -ERANGE, live_monitor.reach says
 * how far back a span can go. live_freq() fills counts[span][source].
 */
int live_top(struct live *live, const char *name, u32 source,
	     const struct pd_span *span, struct pd_top *top);
int live_freq(struct live *live, const char *name, const struct pd_flow *flow,
	      const struct pd_span *spans, u32 num_spans,
	      struct pd_count (*counts)[PD_MAX_SOURCES]);

/* Follow the losses of @mon from its log_next on. Errors go to @live. */
int live_events_open(struct live *live, const struct live_monitor *mon,
		     struct live_events **events);
void live_events_close(struct live_events *events);

/* Readable, for poll(), when live_events_read() has work. */
int live_events_fd(const struct live_events *events);

/*
 * Hand over some of the losses that have arrived, in order, without waiting.
 * What the socket dropped is fetched from the log; *@missed grows by the number
 * that had left that too, before @fn sees the loss that follows them.
 */
int live_events_read(struct live_events *events, live_packet_fn *fn, void *ctx,
		     u64 *missed);

/* The monitor has stopped, and every loss was handed over or counted missed. */
bool live_events_ended(const struct live_events *events);

#endif
