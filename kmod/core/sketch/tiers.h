/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Rings of periods, one ring for each length of period. Periods are numbered on
 * the grid: the records' clock plus a fixed epoch, which makes them whole
 * seconds, minutes, hours and days of UTC.
 */
#ifndef _PD_TIERS_H
#define _PD_TIERS_H

#include <linux/math64.h>
#include <linux/time64.h>

#include "arena.h"
#include "core/packet/hash.h"

enum pd_tier {
	PD_TIER_SECOND,
	PD_TIER_MINUTE,
	PD_TIER_HOUR,
	PD_TIER_DAY,
	PD_TIER_ALL, /* one period, since the start or the last reset */
	PD_TIERS
};

struct pd_tiers {
	struct {
		u8 *slots;
		u32 len; /* 0 if the tier is not kept */
		u32 stride;
	} tier[PD_TIERS];
};

/* What all parts of one history are made with. */
struct pd_history_params {
	const struct pd_hash_key *key;
	u64 epoch;
	u32 sources;
	u32 depth; /* it reaches back this many times as far as a monitor's */
	u32 groups; /* of each grouping, in a period's summary */
};

static inline u32 pd_tier_seconds(enum pd_tier tier)
{
	static const u32 seconds[PD_TIERS] = { 1, 60, 3600, 86400, U32_MAX };

	return seconds[tier];
}

static inline u64 pd_tier_ns(enum pd_tier tier)
{
	return (u64)pd_tier_seconds(tier) * NSEC_PER_SEC;
}

static inline u64 pd_grid_second(u64 time, u64 epoch)
{
	return div_u64(time + epoch, NSEC_PER_SEC);
}

/* The period that holds @second of the grid. */
static inline u64 pd_tier_number(enum pd_tier tier, u64 second)
{
	return tier == PD_TIER_ALL ? 0 : div_u64(second, pd_tier_seconds(tier));
}

/* Seconds for an hour, minutes for a day and hours for a month, times @depth. */
void pd_tiers_init_steps(struct pd_tiers *tiers, struct pd_arena *arena,
			 u32 depth, size_t size);

/* Minutes for an hour, hours for a day and days for a month, and then all. */
void pd_tiers_init_flows(struct pd_tiers *tiers, struct pd_arena *arena,
			 u32 depth, const size_t size[PD_TIERS]);

/* The first period that is sure to be held at @second. */
u64 pd_tiers_oldest(const struct pd_tiers *tiers, enum pd_tier tier,
		    u64 second);

/* The period that holds @second, zeroed if it is new; NULL if it is too old. */
void *pd_tiers_open(struct pd_tiers *tiers, enum pd_tier tier, u64 second);

/* NULL if nothing was put in that period, or it is no longer held. */
void *pd_tiers_find(const struct pd_tiers *tiers, enum pd_tier tier,
		    u64 number);

/* Empty PD_TIER_ALL. */
void pd_tiers_reset(struct pd_tiers *tiers);

#endif
