/* SPDX-License-Identifier: GPL-2.0 */
/* The options of a comparison, live or of files. */
#ifndef _PD_CONFIG_H
#define _PD_CONFIG_H

#include <linux/kernel.h>
#include <linux/time64.h>

#include "core/packet/packet.h"
#include "core/sketch/sketch.h"

#define PD_DELAY_NONE 0
#define PD_MAX_DELAY (3600 * (u64)NSEC_PER_SEC)
#define PD_MAX_TABLE (1U << 24)

enum pd_match_mode {
	PD_MATCH_PACKET,
	PD_MATCH_NAT,
	PD_MATCH_FRAME,
	PD_MATCH_AUTO,
};

enum pd_egress {
	PD_EGRESS_WIRE,
	PD_EGRESS_HOOK,
};

/*
 * X(member, NAME, flag, default, least, most). Times are in ns. workers 0 is
 * one for every four CPUs. error is the window times epsilon. origin is where
 * sequence numbers and positions start, so that tests can make them wrap.
 * max_wait is the longest that a packet with no known fate may wait in all.
 *
 * A request that leaves an option out gets these defaults, so they never change.
 * pd_config_automatic() has those of a user who gives no flag.
 */
/* clang-format off */
#define PD_OPTIONS(X)							       \
	X(max_delay, MAX_DELAY, "--max-delay", NSEC_PER_SEC, 0, PD_MAX_DELAY)  \
	X(match, MATCH, "--match", PD_MATCH_PACKET, 0, PD_MATCH_AUTO)	       \
	X(ignore_ipid, IGNORE_IPID, "--ignore", 0, 0, 1)		       \
	X(ignore_seq, IGNORE_SEQ, "--ignore", 0, 0, 1)			       \
	X(egress, EGRESS, "--egress", PD_EGRESS_WIRE, 0, PD_EGRESS_HOOK)       \
	X(decap, DECAP, "--decap", 0, 0, 1)				       \
	X(control, CONTROL, "--control", 0, 0, 1)			       \
	X(dedup, DEDUP, "--dedup", 0, 0, NSEC_PER_SEC)			       \
	X(verify, VERIFY, "--verify", 0, 0, 1)				       \
	X(snaplen, SNAPLEN, "--snaplen", 0, 0, 16384)			       \
	X(promisc, PROMISC, "--promisc", 0, 0, 1)			       \
	X(sample, SAMPLE, "--sample", 1, 1, 1U << 20)			       \
	X(shed, SHED, "--no-shed", 1, 0, 1)				       \
	X(table, TABLE, "--table", 262144, 1, PD_MAX_TABLE)		       \
	X(ring, RING, "--ring", 8192, 1, 1U << 22)			       \
	X(workers, WORKERS, "--workers", 0, 0, 64)			       \
	X(sketch, SKETCH, "--sketch", 0, 0, U8_MAX)			       \
	X(window, WINDOW, "--window", 1U << 20, 1, 1U << 30)		       \
	X(error, ERROR, "--epsilon", 1U << 8, 0, 1U << 30)		       \
	X(origin, ORIGIN, "origin", 0, 0, U64_MAX)			       \
	X(max_wait, MAX_WAIT, "max-wait", 0, 0, PD_MAX_DELAY)
/* clang-format on */

struct pd_config {
#define PD_MEMBER(member, ...) u64 member;
	PD_OPTIONS(PD_MEMBER)
#undef PD_MEMBER
};

void pd_config_defaults(struct pd_config *config);
void pd_config_automatic(struct pd_config *config);

/* Return NULL, or a message that names the option at fault and its range. */
const char *pd_config_check(const struct pd_config *config, char *buf,
			    size_t size);

/* Set all of @rules but the key and the filter, with PD_DEPTH_ALL. */
void pd_config_rules(const struct pd_config *config, struct pd_rules *rules);
void pd_config_sketch(const struct pd_config *config,
		      struct pd_sketch_params *params);

#endif
