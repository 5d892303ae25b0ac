// SPDX-License-Identifier: GPL-2.0
/* The matcher's host in the kernel: memory, spinlocks and rhashtable. */
#include <linux/hash.h>
#include <linux/log2.h>
#include <linux/prefetch.h>
#include <linux/rhashtable.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "engine.h"

/* kmalloc() aligns a power of two to its size. */
void *pd_alloc(size_t size)
{
	if (size > PAGE_SIZE)
		return __vmalloc(size, PD_GFP | __GFP_ZERO);
	return kzalloc(roundup_pow_of_two(max_t(size_t, size, SMP_CACHE_BYTES)),
		       PD_GFP);
}

void pd_free(void *mem)
{
	kvfree(mem);
}

/* Taken in process context only: the taps never touch the set's locks. */
struct pd_lock {
	spinlock_t spin; /* guards what its creator says */
};

struct pd_lock *pd_lock_create(enum pd_lock_class lock_class)
{
	struct pd_lock *lock = pd_alloc(sizeof(*lock));

	if (!lock)
		return NULL;
	/* Each call is a class of its own to lockdep. */
	if (lock_class == PD_LOCK_SHARD)
		spin_lock_init(&lock->spin);
	else if (lock_class == PD_LOCK_SIDE)
		spin_lock_init(&lock->spin);
	else
		spin_lock_init(&lock->spin);
	return lock;
}

void pd_lock_destroy(struct pd_lock *lock)
{
	pd_free(lock);
}

void pd_lock_acquire(struct pd_lock *lock) __acquires(&lock->spin)
{
	spin_lock(&lock->spin);
}

void pd_lock_release(struct pd_lock *lock) __releases(&lock->spin)
{
	spin_unlock(&lock->spin);
}

/*
 * A slot is reused as soon as it is removed, with no grace period. That is safe
 * because every lookup holds the shard's lock, and because the table's own
 * worker, which does not, unlinks and moves entries under the bucket lock that
 * removal takes. The table has all its buckets from the start and never resizes.
 */
struct pd_table {
	struct rhashtable ht;
};

static_assert(sizeof(struct rhash_head) == sizeof_field(struct pd_slot, next));

/* A fingerprint is a keyed hash already. */
static u32 hash_fp(const void *key, u32 len, u32 seed)
{
	const u64 *fp = key;

	return (lower_32_bits(*fp) ^ seed) * GOLDEN_RATIO_32;
}

static int compare_fp(struct rhashtable_compare_arg *arg, const void *object)
{
	return ((const struct pd_slot *)object)->fp != *(const u64 *)arg->key;
}

static const struct rhashtable_params table_params = {
	.head_offset = offsetof(struct pd_slot, next),
	.key_offset = offsetof(struct pd_slot, fp),
	.key_len = sizeof_field(struct pd_slot, fp),
	.hashfn = hash_fp,
	.obj_cmpfn = compare_fp,
};

static u32 bucket_count(u32 slots)
{
	return roundup_pow_of_two(max(slots, 4U));
}

/* The buckets and their header are just over a power of two, and rounded up. */
u64 pd_table_size(u32 slots)
{
	return sizeof(struct pd_table) +
	       2 * bucket_count(slots) * sizeof(void *);
}

struct pd_table *pd_table_create(u32 slots)
{
	struct pd_table *table = pd_alloc(sizeof(*table));
	struct rhashtable_params params = table_params;

	/* The hint is a u16, and is scaled by 4/3. */
	static_assert(PD_TABLE_FIXED <= U16_MAX);
	params.max_size = bucket_count(slots);
	params.nelem_hint = params.max_size / 4 * 3;
	if (table && !rhashtable_init(&table->ht, &params))
		return table;
	pd_free(table);
	return NULL;
}

void pd_table_destroy(struct pd_table *table)
{
	if (table)
		rhashtable_destroy(&table->ht);
	pd_free(table);
}

struct pd_slot *pd_table_find(struct pd_table *table, u64 fp)
{
	return rhashtable_lookup_fast(&table->ht, &fp, table_params);
}

void pd_table_prefetch(struct pd_table *table, u64 fp)
{
	struct bucket_table *buckets;

	rcu_read_lock();
	buckets = rcu_dereference(table->ht.tbl);
	prefetch(rht_bucket(buckets, rht_key_hashfn(&table->ht, buckets, &fp,
						    table_params)));
	rcu_read_unlock();
}

/* It can fail, and the matcher then counts the packet as unverified. */
bool pd_table_insert(struct pd_table *table, struct pd_slot *slot)
{
	return !rhashtable_insert_fast(&table->ht, (struct rhash_head *)slot,
				       table_params);
}

void pd_table_remove(struct pd_table *table, struct pd_slot *slot)
{
	rhashtable_remove_fast(&table->ht, (struct rhash_head *)slot,
			       table_params);
}
