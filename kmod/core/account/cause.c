// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>
#include <linux/string.h>

#include "cause.h"

#define FIRST_ENTRY_ID (U32_MAX - PD_CAUSES) /* above every reason */

/* The index of @cause, which is added if there is room; else PD_CAUSES. */
static u32 find_entry(struct pd_cause_table *table,
		      const struct pd_cause *cause)
{
	u32 hash = (u32)cause->location + cause->reason + cause->site;
	u16 *chain = &table->buckets[hash % ARRAY_SIZE(table->buckets)];

	for (u32 at = *chain; at; at = table->entry[at - 1].next) {
		if (!memcmp(&table->entry[at - 1].cause, cause, sizeof(*cause)))
			return at - 1;
	}
	/* The last entry is kept for "unknown", which takes the rest. */
	if (table->len >= PD_CAUSES - (cause->reason != PD_CAUSE_UNKNOWN))
		return PD_CAUSES;
	table->entry[table->len].cause = *cause;
	table->entry[table->len].when = PD_PERIOD_EMPTY;
	table->entry[table->len].next = *chain;
	*chain = table->len + 1;
	return table->len++;
}

u32 pd_cause_id(const struct pd_cause_table *table, u32 index)
{
	const struct pd_cause *cause = &table->entry[index].cause;

	return cause->location || cause->site || cause->kind ?
		       FIRST_ENTRY_ID + index :
		       cause->reason;
}

u32 pd_cause_intern(struct pd_cause_table *table, const struct pd_cause *cause,
		    struct pd_cause_count **entry)
{
	const struct pd_cause bare = { .reason = cause->reason }, unknown = {};
	u32 i = find_entry(table,
			   cause->reason < PD_CAUSE_KERNEL ? &bare : cause);

	*entry = &table->entry[i < PD_CAUSES ? i : find_entry(table, &unknown)];
	return i < PD_CAUSES ? pd_cause_id(table, i) : cause->reason;
}

void pd_cause_table_reset(struct pd_cause_table *table)
{
	for (u32 i = 0; i < table->len; i++) {
		table->entry[i].count = 0;
		table->entry[i].when = PD_PERIOD_EMPTY;
	}
}

struct pd_cause pd_cause_lookup(const struct pd_cause_table *table, u32 id)
{
	if (id < FIRST_ENTRY_ID)
		return (struct pd_cause){ .reason = id };
	return table->entry[id - FIRST_ENTRY_ID].cause;
}
