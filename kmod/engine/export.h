/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An engine that exports its records matches none: their partners are on another
 * machine. A reader drains the rings in the workers' place, so the taps do what
 * they always do, and the watermark tells the reader what it has had all of.
 */
#ifndef _PD_EXPORT_H
#define _PD_EXPORT_H

#include "cpu_queue.h"

/* Before the start. The reader chose @key, so it learns no secret. */
void pd_export_init(struct pd_engine *engine, const void *key);

/* The records that wait in @queue. */
static inline u32 pd_export_fill(const struct pd_cpu_queue *queue)
{
	return pd_ring_head(&queue->ring) - pd_ring_tail(&queue->ring);
}

/*
 * Move up to @most records from @queue to @to, which need not be aligned, and
 * return how many. They count as ignored.
 */
u32 pd_export_take(struct pd_cpu_queue *queue, void *to, u32 most);

/*
 * A time before which every record has been taken. *@blind is set if one may
 * have been missed between the time that the last call gave and now.
 */
u64 pd_export_watermark(struct pd_engine *engine, bool *blind);

#endif
