/* SPDX-License-Identifier: GPL-2.0 */
/* Why a packet was lost, and the table that gives each cause a 32-bit id. */
#ifndef _PD_CAUSE_H
#define _PD_CAUSE_H

#include <linux/compiler.h>
#include <linux/types.h>

#define PD_CAUSES 128

/* A reason is one of these, or PD_CAUSE_KERNEL plus an enum skb_drop_reason. */
enum pd_reason {
	PD_CAUSE_UNKNOWN,
	PD_CAUSE_DUPLICATE,
	PD_CAUSE_ELSEWHERE,
	PD_CAUSE_KERNEL,
};

/* The name of a reason below PD_CAUSE_KERNEL. */
static inline const char *pd_reason_name(u32 reason)
{
	if (reason == PD_CAUSE_ELSEWHERE)
		return "elsewhere";
	return reason == PD_CAUSE_DUPLICATE ? "duplicate" : "unknown";
}

/* Packed, as it is compared as bytes. Only a kernel drop has more than a reason. */
struct pd_cause {
	u64 location; /* a text address, never to be shown */
	u32 reason;
} __packed __aligned(4);

/*
 * An entry's cause never changes once its id has been handed out, so
 * pd_cause_lookup() needs no lock.
 */
struct pd_cause_table {
	u32 len;
	struct pd_cause_count {
		struct pd_cause cause;
		u64 count; /* packets, each once however many sources had it */
	} entry[PD_CAUSES];
};

/*
 * Count @packets under @cause and return its id. A reason is also an id: that
 * of the cause with no other field set, in any table. A cause that finds the
 * table full gets that id, and is counted as unknown.
 */
u32 pd_cause_intern(struct pd_cause_table *table, const struct pd_cause *cause,
		    u32 packets);
struct pd_cause pd_cause_lookup(const struct pd_cause_table *table, u32 id);

#endif
