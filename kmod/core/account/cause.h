/* SPDX-License-Identifier: GPL-2.0 */
/* The table that gives each cause a 32-bit id. */
#ifndef _PD_CAUSE_H
#define _PD_CAUSE_H

#include "core/packet/cause.h"
#include "core/sketch/times.h"

#define PD_SITES 2048
#define PD_CAUSES (PD_SITES + 512)

/*
 * An entry's cause never changes once its id has been handed out, so
 * pd_cause_lookup() needs no lock.
 */
struct pd_cause_table {
	u32 len;
	u16 buckets[1024]; /* chains hold an index plus one */
	struct pd_cause_count {
		struct pd_cause cause;
		u16 next;
		u64 count; /* packets, each once however many sources had it */
		struct pd_period when; /* of those that were lost */
	} entry[PD_CAUSES];
};

/*
 * Return the id of @cause, and the entry to count it in. A reason is also an id: that
 * of the cause with no other field set, in any table. A cause that finds the
 * table full gets that id, and is counted as unknown.
 */
u32 pd_cause_intern(struct pd_cause_table *table, const struct pd_cause *cause,
		    struct pd_cause_count **entry);
struct pd_cause pd_cause_lookup(const struct pd_cause_table *table, u32 id);

/* The id of the entry at @index. */
u32 pd_cause_id(const struct pd_cause_table *table, u32 index);
void pd_cause_table_reset(struct pd_cause_table *table);

#endif
