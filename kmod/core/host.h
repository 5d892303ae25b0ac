/* SPDX-License-Identifier: GPL-2.0 */
/* What match/ is given at link time: memory, locks and a hash table. */
#ifndef _PD_HOST_H
#define _PD_HOST_H

#include <linux/types.h>

/* Zeroed and aligned to a cache line, or NULL. May sleep. */
void *pd_alloc(size_t size);
void pd_free(void *mem);

/* A lock of a later class may be taken under one of an earlier class. */
enum pd_lock_class {
	PD_LOCK_SHARD,
	PD_LOCK_SIDE,
	PD_LOCK_TIMELINE,
};

struct pd_lock;

struct pd_lock *pd_lock_create(enum pd_lock_class lock_class);
void pd_lock_destroy(struct pd_lock *lock);
void pd_lock_acquire(struct pd_lock *lock);
void pd_lock_release(struct pd_lock *lock);

/* Embedded in whatever a table holds. @next is the table's own. */
struct pd_slot {
	void *next;
	u64 fp;
};

/* The most slots in a table that must not allocate once it is made. */
#define PD_TABLE_FIXED 32768

struct pd_table;

/* The caller serialises all use of a table, and inserts no fp twice. */
u64 pd_table_size(u32 slots);
struct pd_table *pd_table_create(u32 slots);
void pd_table_destroy(struct pd_table *table);
struct pd_slot *pd_table_find(struct pd_table *table, u64 fp);
bool pd_table_insert(struct pd_table *table, struct pd_slot *slot);
void pd_table_remove(struct pd_table *table, struct pd_slot *slot);

/* Start loading the bucket of @fp. This one needs no lock. */
void pd_table_prefetch(struct pd_table *table, u64 fp);

#endif
