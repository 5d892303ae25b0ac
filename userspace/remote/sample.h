/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The few packets of each epoch that every agent sends unasked. The matcher gets
 * only packets that differ, whose delays are far from usual, so delays and
 * rewrites come from these.
 */
#ifndef _PD_SAMPLE_H
#define _PD_SAMPLE_H

#include "core/account/verdict.h"
#include "peer.h"

/* What one source's sample and A's show together. */
struct timing {
	bool lags[2]; /* by heading: @lag is known */
	s64 lag[2]; /* the median of its times less A's */
	bool translated;

	/* No packet arrives before it leaves, which narrows the clocks' error. */
	s64 low, high;
};

/* @timing starts with the bounds that the clocks give, and else zeroed. */
void sample_time(struct timing *timing, const struct peer *first,
		 const struct digests *firsts, const struct peer *peer,
		 const struct digests *sample);

struct sample {
	struct pd_account account;
	struct pd_history *history; /* for its timeline */
	struct pd_record *waiting; /* for their other copies; fp is the key */
	size_t count;
	u64 packets;
};

void sample_init(struct sample *sample, const struct comparison *comparison);
void sample_uninit(struct sample *sample);

void sample_add(struct sample *sample, const struct pd_rules *rules,
		const struct peer *peer, u32 source, const struct digest *d,
		bool counted);

/* Count those that every source has, and those from before @overdue. */
void sample_settle(struct sample *sample, u64 overdue);

/* Put its delays and rewrites in the place of the matcher's. */
void sample_report(struct sample *sample, struct report *report);

#endif
