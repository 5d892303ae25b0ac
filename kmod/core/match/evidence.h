/* SPDX-License-Identifier: GPL-2.0 */
/* Deciding on a packet that some source lacks. `unmatched` needs proof. */
#ifndef _PD_EVIDENCE_H
#define _PD_EVIDENCE_H

#include "shard.h"

struct pd_evidence {
	u32 blind; /* sources that may have missed it */
	u32 uncovered; /* sources that were not being observed */
	u32 local; /* sources on the host that sent or received it */
	u32 excused; /* sources that it had no cause to reach */
	u32 sample_scale;
	struct pd_cause cause;
	struct pd_interfaces interfaces;
	bool machine; /* as in struct pd_set_params */
	bool own; /* this host sent it */
	bool harmless; /* it ended as such packets do on a healthy network */
	bool inward; /* it was seen only as it left, so the detour was its way in */
	bool filtered;
	bool skipped;
};

void pd_evidence_gather(const struct pd_set *set, const struct pd_group *group,
			struct pd_evidence *ev);

/* Was every source that lacks @group observed for it, were it up to @span later? */
bool pd_evidence_is_covered(const struct pd_set *set,
			    const struct pd_group *group, u64 span);

/* Is @rec, a sole copy, in a sample of one in @scale, with no blindness to it? */
bool pd_evidence_is_clear(const struct pd_set *set, const struct pd_record *rec,
			  u32 scale);

/* Add what a fate event says that could not be tied to a copy. */
void pd_evidence_add_fate(const struct pd_set *set, struct pd_evidence *ev,
			  const struct pd_fate_event *fate);

/* Fill in @verdict for copies that the sources in @lacking do not have. */
void pd_evidence_judge(const struct pd_evidence *ev, u32 lacking,
		       struct pd_verdict *verdict);

#endif
