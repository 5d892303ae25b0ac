/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Monitors, as netlink and /proc see them. Everything here may sleep.
 *
 * Lock order: pd_monitor.control, RTNL, the list of monitors. The locks that
 * workers take come last, and are never held across an allocation or a copy to
 * userspace.
 */
#ifndef _PD_MONITOR_H
#define _PD_MONITOR_H

#include <linux/if.h>
#include <linux/kref.h>
#include <linux/mutex.h>
#include <linux/netlink.h>
#include <linux/workqueue.h>

#include "match/match.h"

#define PD_NAME_SIZE 32
#define PD_MAX_MONITORS 16
#define PD_MAX_MEMBERS 16 /* interfaces in one source */
#define PD_LABEL_SIZE 256

enum pd_direction {
	PD_DIR_IN = BIT(0),
	PD_DIR_OUT = BIT(1),
};

struct pd_source_request {
	char label[PD_LABEL_SIZE]; /* as the user wrote it */
	struct net *net; /* the caller holds a reference */
	char ifnames[PD_MAX_MEMBERS][ALTIFNAMSIZ];
	u32 members;
	u32 directions; /* enum pd_direction */
};

/* Too large for the stack. */
struct pd_request {
	char name[PD_NAME_SIZE];
	u32 owner; /* the netlink port whose release removes it, or 0 */
	struct pd_config config;
	const struct sock_filter *filter;
	u32 filter_len;
	const char *filter_text; /* or NULL; copied, like the filter */
	u32 sources;
	struct pd_source_request source[PD_MAX_SOURCES];
};

/* Why a request was refused, in words for the user: cause, then remedy. */
struct pd_refusal {
	char text[200];
};

enum pd_state {
	PD_STATE_STARTING,
	PD_STATE_RUNNING,
	PD_STATE_STOPPING,
	PD_STATE_STOPPED,
};

/* What the reader must know about a source. */
enum pd_caveat {
	PD_CAVEAT_GONE = BIT(0), /* an interface went away */
	PD_CAVEAT_XDP = BIT(1),
	PD_CAVEAT_TC = BIT(2), /* a tc ingress filter */
	PD_CAVEAT_OFFLOAD = BIT(3), /* forwarding in hardware */
};

/* X(NAME, name, meaning). Positions are netlink attribute numbers. */
/* clang-format off */
#define PD_GAUGES(X)							       \
	X(STARTED, started_ns, "When counting began, since the epoch")	       \
	X(ELAPSED, elapsed_ns, "How long packets have been counted")	       \
	X(TABLE_USED, table_used, "Entries in the difference set")	       \
	X(TABLE_SIZE, table_size, "Entries that the set can hold")	       \
	X(RING_SIZE, ring_size, "Records that a ring can hold")		       \
	X(WORKERS, workers, "Worker threads")				       \
	X(MEMORY, memory_bytes, "Memory allocated")			       \
	X(SHED_ALL, shed_all, "All flows are shed to one packet in this many") \
	X(SHED_HEAVY, shed_heavy, "The same for heavy flows")		       \
	X(SHED_ALL_PEAK, shed_all_peak, "The highest shed_all so far")	       \
	X(SHED_HEAVY_PEAK, shed_heavy_peak, "The highest shed_heavy so far")

#define PD_SOURCE_GAUGES(X)						       \
	X(RATE, rate_pps, "Packets a second, of late")			       \
	X(RING_PEAK, ring_high_water, "Most records that a ring has held")     \
	X(CAVEATS, caveats, "Mask of reasons to distrust the source")
/* clang-format on */

struct pd_status {
#define PD_MEMBER(NAME, name, meaning) u64 name;
	PD_GAUGES(PD_MEMBER)
	struct pd_source_status {
		PD_SOURCE_GAUGES(PD_MEMBER)
	} source[PD_MAX_SOURCES];
#undef PD_MEMBER
	enum pd_state state;
};

struct pd_source {
	char label[PD_LABEL_SIZE];
	struct mutex sketch_lock; /* guards sketch */
	struct pd_sketch *sketch;
	u64 covered_until; /* U64_MAX while all its taps are live */
	u32 caveats; /* enum pd_caveat; under RTNL */
};

struct pd_monitor {
	/* Fixed once it is started. */
	char name[PD_NAME_SIZE];
	u64 id; /* never reused while the module is loaded */
	u32 owner;
	struct pd_config config;
	char *filter_text;
	u32 sources;
	struct pd_source source[PD_MAX_SOURCES];
	struct pd_rules rules;
	struct pd_set *set;

	/* Holds no reference: valid in the hooks below and in @notify only. */
	struct net *net;

	struct mutex ledger_lock; /* guards pd_set_ledger(set) */

	/* The owners of the hooks below may use these. */
	struct proc_dir_entry *proc;
	struct work_struct notify;
	u64 notified; /* starts as the ledger's first */

	/* Private. */
	struct kref ref;
	struct list_head list;
	struct mutex control; /* serialises start, stop and removal */
	enum pd_state state;
	bool removed;
	u64 covered_from;
	u64 started;
	u64 stopped;
	u64 memory;
	struct list_head taps; /* under RTNL */
	struct pd_rings *rings;
	struct pd_crew *crew;
};

/* Returns a reference once the lead-in is over, or an ERR_PTR. */
struct pd_monitor *pd_monitor_start(struct net *net,
				    const struct pd_request *request,
				    struct pd_refusal *why);

/* Settle every verdict. The monitor stays listed and readable. Idempotent. */
void pd_monitor_stop(struct pd_monitor *mon);

/* Stop at once and unlist. Whoever holds a reference can still read it. */
void pd_monitor_remove(struct pd_monitor *mon);

/* Return a reference or NULL. _next() gives the least id above @id. */
struct pd_monitor *pd_monitor_find(struct net *net, const char *name);
struct pd_monitor *pd_monitor_next(struct net *net, u64 id);
void pd_monitor_put(struct pd_monitor *mon);

/* Wait, briefly, for the workers to take in what the rings hold. */
void pd_monitor_sync(struct pd_monitor *mon);

/* A consistent sum of all counters, to pd_free(); NULL without memory. */
struct pd_tally *pd_monitor_tally(struct pd_monitor *mon);
void pd_monitor_status(struct pd_monitor *mon, struct pd_status *status);

/* Look again for XDP, tc and offloads. Takes RTNL. */
void pd_monitor_survey(struct pd_monitor *mon);

/* "unknown", "duplicate", "NETFILTER_DROP"; a number in @buf if it has none. */
const char *pd_cause_name(u32 cause, char *buf, size_t size);

int pd_monitor_init(void);
void pd_monitor_uninit(void);

/*
 * Hooks. Records carry ktime_get_ns(), which ktime_mono_to_real() converts.
 *
 * pd_procfs_init() runs before pd_monitor_init() and pd_netlink_init() after
 * it; they are undone in reverse. No lock that the functions above take is held
 * in pd_procfs_add() and pd_procfs_del(), apart from pd_monitor.control.
 */
int pd_procfs_init(void);
void pd_procfs_uninit(void);
int pd_procfs_add(struct pd_monitor *mon);
void pd_procfs_del(struct pd_monitor *mon);

int pd_netlink_init(void);
void pd_netlink_uninit(void);

/*
 * The function of pd_monitor.notify, which is queued when the log has grown and
 * when the state becomes PD_STATE_STOPPED, and flushed before removal ends.
 */
void pd_netlink_notify(struct work_struct *work);

#endif
