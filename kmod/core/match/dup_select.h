/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Choosing which identical copies belong together. A match removes the oldest
 * entries in reach, which makes the count exact, but takes the records whose
 * delay is most like other packets', which makes the blame right. The record
 * of a removed entry that was not taken moves into the entry of the one that
 * was. With a usual delay of 5, and a limit of 150:
 *
 *   A sees a packet at 0 and again at 100; B sees it once, at 105.
 *   The match removes A's entry of slot_time 0, but takes the record of 100.
 *   The record of 0 stays, in the entry of slot_time 100. It expires at 250,
 *   and is reported as lost at 0.
 *
 * Had B seen another at 240, that would still have found a partner in reach.
 * All of this needs the shard's lock.
 */
#ifndef _PD_DUP_SELECT_H
#define _PD_DUP_SELECT_H

#include "shard.h"

/* For each source in @present, the entry to remove and the record to take. */
struct pd_dup_select {
	u32 present;
	struct pd_entry *entries[PD_MAX_SOURCES];
	struct pd_entry *records[PD_MAX_SOURCES];
	bool fits; /* every delay is like other packets' */
	bool guessed; /* too many copies to look through: the oldest was taken */
};

u64 pd_dup_select_cost(const struct pd_set *set, const struct pd_record *anchor,
		       const struct pd_record *rec, bool *fits);
void pd_dup_select_entries(const struct pd_set *set, struct pd_node *node,
			   struct pd_entry *entry, struct pd_dup_select *sel);
void pd_dup_select_records(const struct pd_set *set, const struct pd_node *node,
			   struct pd_entry *anchor, struct pd_dup_select *sel);
void pd_dup_select_older(const struct pd_set *set, struct pd_node *node,
			 struct pd_dup_select *sel);
void pd_dup_select_companions(const struct pd_set *set,
			      const struct pd_node *node,
			      struct pd_entry *entry,
			      struct pd_dup_select *sel);

#endif
