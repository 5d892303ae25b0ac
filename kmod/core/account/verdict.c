// SPDX-License-Identifier: GPL-2.0
#include "verdict.h"

void pd_record_to_loss(const struct pd_record *rec, struct pd_loss *loss)
{
	*loss = (struct pd_loss){
		.flow = rec->flow,
		.time = rec->time,
		.cookie = rec->cookie,
		.flow_hash = rec->flow_hash,
		.len = rec->len,
		.cause = rec->flags & PD_REC_FATE ? rec->cause :
						    PD_CAUSE_UNKNOWN,
		.ordinal = rec->ordinal,
		.source = rec->source,
	};
}

void pd_account_unseen(struct pd_account *account, const struct pd_record *rec)
{
	u64 *count = account->tally->count[rec->source];
	struct pd_step *step;

	if (rec->unseen)
		count[PD_CNT_SEEN] += rec->packets;
	if (rec->unseen != PD_UNSEEN_REVOKED || rec->flags & PD_REC_FILTERED ||
	    !rec->packets)
		return;
	count[PD_CNT_REVOKED] += rec->packets;
	step = pd_recorder_step(&account->recorder, rec->time);
	step->revoked += rec->packets;
	step->bytes -= rec->len;
}

static void add_loss(struct pd_account *account, const struct pd_verdict *v,
		     const struct pd_record *rec, bool last)
{
	struct pd_tally *tally = account->tally;
	u64 *count = tally->count[rec->source];
	struct pd_loss loss;
	u32 run;

	pd_record_to_loss(rec, &loss);
	loss.missing = v->absent;
	loss.elsewhere = v->elsewhere;
	loss.last = last;
	run = pd_loss_log_add(account->loss_log, &loss, &v->cause,
			      v->interfaces, pd_record_snap(rec));
	pd_loss_history_add(account->loss_history,
			    pd_loss_log_latest(account->loss_log),
			    pd_cause_kind(&v->cause), v->interfaces,
			    v->sample_scale);
	account->losses++;

	if (pd_loss_is_lost(&loss)) {
		count[PD_CNT_LOST_BYTES] += last ? rec->len : 0;
		count[PD_CNT_LOST_WEIGHT] += v->sample_scale;
		count[PD_CNT_LOST_VARIANCE] +=
			(u64)v->sample_scale * (v->sample_scale - 1);
	} else {
		count[PD_CNT_ELSEWHERE]++;
		tally->elsewhere += last;
	}
	if (last && v->cause.reason == PD_CAUSE_ELSEWHERE)
		pd_loss_log_detour(account->loss_log, v->interfaces, v->inward);
	pd_for_each_source(s, v->absent) {
		struct pd_pair *pair = pd_tally_pair(tally, rec->source, s);

		pair->missing++;
		pair->elsewhere += v->elsewhere >> s & 1;
		pair->burst = max_t(u64, pair->burst, run);
	}
	tally->kinds[pd_cause_kind(&v->cause)] += last;
	if (last)
		tally->seen_by[(BIT(tally->sources) - 1) & ~v->absent]++;
}

void pd_account_missing(struct pd_account *account, struct pd_verdict v)
{
	struct pd_tally *tally = account->tally;

	for (u32 i = 0; i < v.count; i++) {
		const struct pd_record *rec = v.copies[i];

		if (v.kind == PD_CNT_UNVERIFIED)
			tally->count[rec->source][PD_CNT_BLIND_WEIGHT] +=
				(u64)v.sample_scale * rec->packets;
		if (v.kind == PD_CNT_UNMATCHED && rec->packets)
			add_loss(account, &v, rec, i == v.count - 1 && !v.more);
	}
	if (v.old_mac) {
		struct pd_record old = *v.copies[0];

		memcpy(old.mac, v.old_mac, sizeof(old.mac));
		pd_rewrite_count(tally, BIT(PD_REWRITE_MAC), &old, v.copies[0]);
	}
}
