/* SPDX-License-Identifier: GPL-2.0 */
/* The matcher, fed with live records in this process, and its report. */
#ifndef _PD_COMPARISON_H
#define _PD_COMPARISON_H

#include "core/match/expire.h"
#include "report/report.h"

#define COMPARISON_GAPS 64

struct comparison_request {
	const char *const *names;
	u32 sources;
	struct pd_config config;
	const struct sock_filter *filter; /* past pd_filter_check(), or NULL */
	u32 filter_len;
	const char *filter_text;
	struct pd_hash_key key;
	report_packet_fn on_loss; /* gets each unmatched packet; may be NULL */
	void *ctx;
};

/* Times are ns since the epoch, on a clock that never steps. */
struct comparison {
	struct comparison_request request;
	struct pd_config config;
	struct pd_rules rules;
	struct pd_set *set;
	struct pd_matcher *matcher;
	struct pd_tally *tally; /* the matcher's */
	struct pd_sketch *sketches[PD_MAX_SOURCES];
	struct pd_recorder recorder; /* for what the matcher is not given */
	u64 seq; /* the next loss for on_loss */
	bool failed; /* on_loss has */

	u64 from, until; /* when packets count; U64_MAX until that is known */
	u64 watermark;
	u64 observed_from, observed_until;
	u32 caveats[PD_MAX_SOURCES];
	u64 third_parties; /* packets that went elsewhere, and are in no log */

	/* When a source was blind. It casts doubt on all. */
	struct blind_span {
		u64 from, to;
	} gaps[COMPARISON_GAPS];
	u32 num_gaps;

	u8 *room;
	size_t stride;
	struct pd_record *batch[PD_BATCH];
	u32 batched;
};

/* With @one_host, the sources are in one network namespace. */
void comparison_init(struct comparison *c,
		     const struct comparison_request *request, bool one_host);
void comparison_uninit(struct comparison *c);

/* Fill the record that the first returns, and its bytes, and call the second. */
static inline struct pd_record *comparison_next(const struct comparison *c)
{
	return c->batch[c->batched];
}

void comparison_add(struct comparison *c);

/* Count packets that the matcher is not given. */
void comparison_count(struct comparison *c, u64 time, u32 source,
		      enum pd_counter counter, u64 packets, u64 bytes);
void comparison_elsewhere(struct comparison *c, u64 time, u32 source,
			  u64 packets, u64 bytes);

void comparison_blind(struct comparison *c, u64 from, u64 to);
bool comparison_is_blind(const struct comparison *c, u64 from, u64 to);

/* From @time on, one packet in 2^@level of those that --sample leaves. */
void comparison_shed(struct comparison *c, u32 level, u64 time);

/* Every record before @watermark has been added. */
void comparison_advance(struct comparison *c, u64 watermark);

/* Once @until has passed: could more time still change a verdict? */
bool comparison_is_open(struct comparison *c);

/* Give the last verdicts. */
void comparison_end(struct comparison *c);

/* With @list, it has the latest unmatched packets. */
struct report *comparison_report(struct comparison *c, u64 now, bool list);

#endif
