/* SPDX-License-Identifier: GPL-2.0 */
/* What follows from a report's figures, for every kind of output to share. */
#ifndef _PD_SUMMARY_H
#define _PD_SUMMARY_H

#include "report/report.h"

/* The values are the exit statuses. */
enum outcome {
	OUTCOME_SAME = 0,
	OUTCOME_DIFFERENT = 1,
	OUTCOME_INCONCLUSIVE = 3,
};

struct summary {
	const struct report *report;
	enum outcome outcome;
	u64 sum[PD_NUM_COUNTERS]; /* over all sources */

	/* These count a packet once, however many sources had it. */
	u64 matched; /* the intersection */
	u64 missing; /* the union minus the intersection */
	u64 lost, elsewhere; /* its two parts */
	u64 duplicates; /* part of @elsewhere */
	u64 lost_scaled; /* what @lost stands for under sampling */
	u64 total; /* what a loss is a share of */

	struct pd_period when; /* of the losses; 0 if there were none */

	bool shed;
	bool machine; /* A is all that enters a host, and B all that leaves */
	bool doubtful; /* a loss could have gone unseen */
	bool unsent; /* a driver dropped packets that it had taken */
	bool interrupted; /* packets may have been missed, and not even counted */
	bool inexact; /* some flow's counts are lower bounds */
	bool sampled; /* by --sample or by shedding */

	/* The share of all packets that was lost, with its 95% interval. */
	double rate, rate_low, rate_high;
};

struct summary summary_make(const struct report *report);

static inline u64 summary_compared(const struct summary *summary)
{
	return summary->matched + summary->missing;
}

/* For its colour. Packets that went elsewhere make a difference, but no alarm. */
enum outcome summary_tone(const struct summary *summary);

/* The mask of the sources on which @counter is not zero. */
u32 summary_sources(const struct report *report, enum pd_counter counter);

/* The mask of the sources that have @caveat. */
u32 summary_caveat(const struct report *report, enum pd_caveat caveat);

/*
 * Taking the sources as a chain, the packets that got as far as @from and not
 * to its neighbour @to.
 */
u64 summary_hop(const struct report *report, u32 from, u32 to);

/* Copy out a rewrite's changes, commonest first, and return how many. */
u32 summary_changes(const struct pd_rewrite *rewrite,
		    struct pd_change changes[PD_CHANGES]);

/* The packets of cause @name, at all its locations. */
u64 summary_cause(const struct report *report, const char *name);
u64 summary_kind(const struct report *report, enum pd_kind kind);

/* PD_REWRITES, as an array. */
struct field {
	const char *name;
	enum pd_value_kind kind;
};

extern const struct field rewrite_fields[PD_NUM_REWRITES];

/* By the bits of enum pd_recognised, and then NULL. */
extern const char *const recognised_names[];

#endif
