/* SPDX-License-Identifier: GPL-2.0 */
/* The limits and the state of a live monitor, for the module and its client. */
#ifndef _PD_STATUS_H
#define _PD_STATUS_H

#include "core/packet/record.h"

#define PD_NAME_SIZE 32
#define PD_MAX_MONITORS 16
#define PD_MAX_MEMBERS 16 /* names and globs in one source */
#define PD_MAX_INTERFACES 4096 /* in all the sources of a monitor */
#define PD_MACHINE "any" /* the one source that stands for a whole namespace */
#define PD_LABEL_SIZE 256
#define PD_MAX_BASELINE 16384

#define PD_RULE_NAME_SIZE 64
#define PD_COUNTER_NAME_SIZE 40

/* A firewall rule, or with no handle a chain's policy. Long names are cut short. */
struct pd_rule {
	u64 table_handle;
	u64 handle;
	u8 family; /* NFPROTO_, or 0 if this is no rule */
	bool legacy; /* x_tables, where only the table and its hook are known */
	char table[PD_RULE_NAME_SIZE];
	char chain[PD_RULE_NAME_SIZE];
};

/* One of the kernel's own counters, and what it has risen by. */
struct pd_kernel_counter {
	char name[PD_COUNTER_NAME_SIZE];
	u64 rise;
};

enum pd_direction {
	PD_DIR_IN = BIT(0),
	PD_DIR_OUT = BIT(1),
};

enum pd_state {
	PD_STATE_STARTING,
	PD_STATE_RUNNING,
	PD_STATE_STOPPING,
	PD_STATE_STOPPED,
};

/* What the reader must know about a source. */
enum pd_caveat {
	PD_CAVEAT_GONE = BIT(0), /* its last interface went away */
	PD_CAVEAT_XDP = BIT(1),
	PD_CAVEAT_TC = BIT(2), /* tc ingress appeared, and made a gap */
	PD_CAVEAT_OFFLOAD = BIT(3), /* forwarding in hardware */
	PD_CAVEAT_MISSED =
		BIT(4), /* the interface had no room for some frames */
	PD_CAVEAT_UNSENT = BIT(5), /* it dropped frames that it had taken */
	PD_CAVEAT_UNTAPPED = BIT(6), /* a new interface could not be tapped */
};

/* What --match auto has found on the path. */
enum pd_recognised {
	PD_RECOGNISED_NAT = BIT(0),
	PD_RECOGNISED_TUNNEL = BIT(1),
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
	X(SHED_HEAVY_PEAK, shed_heavy_peak, "The highest shed_heavy so far")   \
	X(MACHINE, machine, "1 if A is all that enters, and B all that leaves")\
	X(RECOGNISED, recognised, "Mask of what was found: 1 NAT, 2 a tunnel")  \
	X(NAMES_RULES, names_rules, "1 if the kernel lets rules be named")    \
	X(FIRST_LOSS, first_loss_ns, "When the first packet was lost, or 0")   \
	X(LAST_LOSS, last_loss_ns, "When the latest was")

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

#endif
