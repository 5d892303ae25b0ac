// SPDX-License-Identifier: GPL-2.0
#include <linux/string.h>

#include "tiers.h"

/* The period being filled, and one that may begin while a reader is at work. */
#define SPARE 2

/* Steps reach back to the start of a coarser one, which takes this many more. */
#define ALIGNMENT 60

struct slot {
	u64 stamp; /* the period's number plus one, or 0 */
	u8 data[];
};

static void init_tier(struct pd_tiers *tiers, struct pd_arena *arena,
		      enum pd_tier tier, u32 len, size_t size)
{
	tiers->tier[tier].len = size ? len : 0;
	tiers->tier[tier].stride = sizeof(struct slot) + ALIGN(size, 8);
	tiers->tier[tier].slots = pd_arena_take(arena, tiers->tier[tier].len,
						tiers->tier[tier].stride);
}

void pd_tiers_init_steps(struct pd_tiers *tiers, struct pd_arena *arena,
			 u32 depth, size_t size)
{
	init_tier(tiers, arena, PD_TIER_SECOND, 3600 * depth + 2 * ALIGNMENT,
		  size);
	init_tier(tiers, arena, PD_TIER_MINUTE,
		  1440 * depth + ALIGNMENT + SPARE, size);
	init_tier(tiers, arena, PD_TIER_HOUR, 744 * depth + SPARE, size);
}

void pd_tiers_init_flows(struct pd_tiers *tiers, struct pd_arena *arena,
			 u32 depth, const size_t size[PD_TIERS])
{
	static const u32 periods[] = { 0, 60, 24, 31 };

	for (u32 tier = PD_TIER_MINUTE; tier < PD_TIER_ALL; tier++)
		init_tier(tiers, arena, tier, periods[tier] * depth + SPARE,
			  size[tier]);
	init_tier(tiers, arena, PD_TIER_ALL, 1, size[PD_TIER_ALL]);
}

u64 pd_tiers_oldest(const struct pd_tiers *tiers, enum pd_tier tier, u64 second)
{
	bool aligned = tiers->tier[PD_TIER_SECOND].len && tier < PD_TIER_HOUR;
	u64 number = pd_tier_number(tier, second);
	u32 back = tiers->tier[tier].len - SPARE;

	if (!aligned)
		return number - min_t(u64, number, back);
	number = div_u64(number, ALIGNMENT);
	return (number - min_t(u64, number, back / ALIGNMENT - 1)) * ALIGNMENT;
}

static struct slot *slot_of(const struct pd_tiers *tiers, enum pd_tier tier,
			    u64 number)
{
	u32 len = tiers->tier[tier].len;

	if (!len)
		return NULL;
	return (void *)(tiers->tier[tier].slots +
			(size_t)((u32)number % len) * tiers->tier[tier].stride);
}

void *pd_tiers_open(struct pd_tiers *tiers, enum pd_tier tier, u64 second)
{
	u64 number = pd_tier_number(tier, second);
	struct slot *slot = slot_of(tiers, tier, number);

	if (!slot || slot->stamp > number + 1)
		return NULL;
	if (slot->stamp && slot->stamp <= number)
		memset(slot, 0, tiers->tier[tier].stride);
	slot->stamp = number + 1;
	return slot->data;
}

void *pd_tiers_find(const struct pd_tiers *tiers, enum pd_tier tier, u64 number)
{
	struct slot *slot = slot_of(tiers, tier, number);

	return slot && slot->stamp == number + 1 ? slot->data : NULL;
}

void pd_tiers_reset(struct pd_tiers *tiers)
{
	struct slot *slot = slot_of(tiers, PD_TIER_ALL, 0);

	if (slot)
		memset(slot, 0, tiers->tier[PD_TIER_ALL].stride);
}
