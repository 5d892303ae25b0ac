// SPDX-License-Identifier: GPL-2.0
#include "verdict.h"

void pd_record_to_loss(const struct pd_record *rec, struct pd_loss *loss)
{
	loss->flow = rec->flow;
	loss->time = rec->time;
	loss->cookie = rec->cookie;
	loss->flow_hash = rec->flow_hash;
	loss->len = rec->len;
	loss->cause = rec->flags & PD_REC_FATE ? pd_record_cause(rec).reason :
						 PD_CAUSE_UNKNOWN;
	loss->ordinal = rec->ordinal;
	loss->source = rec->source;
	loss->missing = 0;
	loss->elsewhere = 0;
	loss->last = false;
}

void pd_account_init(struct pd_account *account, struct pd_history *history)
{
	account->loss_history = &history->losses;
	pd_recorder_init(&account->recorder, &history->timeline);
	for (u32 s = 0; s < ARRAY_SIZE(account->runs); s++) {
		account->runs[s].start = PD_NO_SECOND;
		account->runs[s].min = U64_MAX;
	}
}

static void end_run(struct pd_account *account, u32 from)
{
	struct pd_run *run = &account->runs[from];
	u32 last = pd_delay_bucket(run->max), to = !from, packets = 0;
	struct pd_pair *pair;
	struct pd_step *step;

	if (run->min > run->max)
		return;
	pair = pd_tally_pair(account->tally, from, to);
	step = pd_recorder_step(&account->recorder, run->time);
	for (u32 i = pd_delay_bucket(run->min); i <= last; i++) {
		packets += run->buckets[i];
		pair->buckets[i] += run->buckets[i];
		step->delays[from].buckets[pd_coarse_bucket(i)] +=
			run->buckets[i];
		run->buckets[i] = 0;
	}
	pair->min = pair->count ? min(pair->min, run->min) : run->min;
	pair->max = max(pair->max, run->max);
	pair->count += packets;
	step->delays[from].min = min(step->delays[from].min, run->min);
	step->delays[from].max = max(step->delays[from].max, run->max);
	step->bytes += run->bytes[0];
	for (u32 s = 0; s < 2; s++) {
		account->tally->count[s][PD_CNT_MATCHED] += packets;
		account->tally->count[s][PD_CNT_BYTES] += run->bytes[s != from];
		step->count[s][PD_CNT_MATCHED] += packets;
		step->count[s][PD_STEP_BYTES] += run->bytes[s != from];
	}
	memset(run->bytes, 0, sizeof(run->bytes));
	run->min = U64_MAX;
	run->max = 0;
}

void pd_account_flush(struct pd_account *account)
{
	for (u32 s = 0; s < ARRAY_SIZE(account->runs); s++)
		end_run(account, s);
}

void pd_account_start_run(struct pd_account *account,
			  const struct pd_record *from)
{
	struct pd_run *run = &account->runs[from->source];

	end_run(account, from->source);
	pd_recorder_seek(&account->recorder, from->time);
	run->start = account->recorder.start;
	run->time = from->time;
}

/* @step is NULL unless these are the two ends of a packet that matched. */
static bool add_delay(struct pd_account *account, struct pd_step *step,
		      const struct pd_record *from, const struct pd_record *to)
{
	struct pd_pair *pair =
		pd_tally_pair(account->tally, from->source, to->source);
	u64 delay = to->time - from->time;
	u32 packets = from->packets, bucket = pd_delay_bucket(delay);
	bool extreme = delay < pair->min || delay > pair->max || !pair->count;

	if (unlikely(!packets))
		return extreme;
	if (unlikely(extreme)) {
		pair->min = pair->count ? min(pair->min, delay) : delay;
		pair->max = max(pair->max, delay);
	}
	pair->count += packets;
	pair->buckets[bucket] += packets;
	if (!step)
		return extreme;
	pd_delays_count(
		&step->delays[account->tally->sources == 2 && from->source],
		delay, bucket, packets);
	pd_slow_count(&account->recorder.slow, from, to, delay, bucket,
		      packets);
	return extreme;
}

static void add_copy(struct pd_account *account, struct pd_step *step,
		     const struct pd_verdict *v, u32 i)
{
	const struct pd_record *rec = v->copies[i];
	u32 source = rec->source, packets = rec->packets, len = rec->len;
	u64 *count = account->tally->count[source];

	if (unlikely(!packets))
		return;
	count[v->kind] += packets;
	count[PD_CNT_BYTES] += len;
	if (v->detail)
		count[v->detail] += packets;
	step->count[source][v->kind] += packets;
	step->count[source][PD_STEP_BYTES] += len;
	if (!i && v->kind == PD_CNT_MATCHED)
		step->bytes += len;
}

bool pd_account_any(struct pd_account *account, struct pd_verdict verdict)
{
	const struct pd_verdict *v = &verdict;
	struct pd_record *const *copies = v->copies;
	struct pd_step *step =
		pd_recorder_step(&account->recorder, copies[0]->time);
	bool extreme = false;

	for (u32 i = 0; v->kind != PD_CNT_PENDING && i < v->count; i++)
		add_copy(account, step, v, i);
	for (u32 to = 1; to < v->count; to++) {
		for (u32 from = 0; from < to; from++) {
			bool ends = v->kind == PD_CNT_MATCHED && !from &&
				    to == v->count - 1;

			if (v->timed & PD_TIMED(from, to))
				extreme |= add_delay(account,
						     ends ? step : NULL,
						     copies[from], copies[to]);
		}
	}
	return extreme;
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

/* @losses are of one source, and have @bytes in all. */
static void add_losses(struct pd_account *account, const struct pd_verdict *v,
		       struct pd_loss *losses, u32 n, u64 bytes,
		       const struct pd_snap *snap)
{
	struct pd_tally *tally = account->tally;
	u64 *count = tally->count[losses->source];
	u64 weight = (u64)n * v->sample_scale;
	u32 packets = losses->last ? n : 0;
	u32 run;

	losses->missing = v->absent;
	losses->elsewhere = v->elsewhere;
	run = pd_loss_log_add(account->loss_log, losses, n, &v->cause,
			      v->interfaces, snap);
	losses->cause = pd_loss_log_latest(account->loss_log)->cause;
	pd_loss_history_add(account->loss_history, losses, n,
			    pd_cause_kind(&v->cause), v->interfaces,
			    v->sample_scale);
	account->losses += n;

	if (pd_loss_is_lost(losses)) {
		count[PD_CNT_LOST_BYTES] += packets ? bytes : 0;
		count[PD_CNT_LOST_WEIGHT] += weight;
		count[PD_CNT_LOST_VARIANCE] += weight * (v->sample_scale - 1);
	} else {
		count[PD_CNT_ELSEWHERE] += n;
		tally->elsewhere += packets;
	}
	for (u32 i = 0; v->cause.reason == PD_CAUSE_ELSEWHERE && i < packets;
	     i++)
		pd_loss_log_detour(account->loss_log, v->interfaces, v->inward);
	pd_for_each_source(s, v->absent) {
		struct pd_pair *pair = pd_tally_pair(tally, losses->source, s);

		pair->missing += n;
		pair->elsewhere += v->elsewhere & BIT(s) ? n : 0;
		pair->burst = max_t(u64, pair->burst, run);
	}
	tally->kinds[pd_cause_kind(&v->cause)] += packets;
	tally->seen_by[(BIT(tally->sources) - 1) & ~v->absent] += packets;
}

static void add_loss(struct pd_account *account, const struct pd_verdict *v,
		     const struct pd_record *rec, bool last)
{
	struct pd_loss loss = {};

	pd_record_to_loss(rec, &loss);
	loss.last = last;
	add_losses(account, v, &loss, 1, rec->len, pd_record_snap(rec));
}

void pd_account_repeats(struct pd_account *account, const struct pd_verdict *v,
			struct pd_loss *losses, u32 count)
{
	u32 source = losses->source;
	u64 bytes = 0;

	for (const struct pd_loss *loss = losses; loss < losses + count;
	     loss++) {
		struct pd_step *step =
			pd_recorder_step(&account->recorder, loss->time);

		step->count[source][PD_CNT_UNMATCHED]++;
		step->count[source][PD_STEP_BYTES] += loss->len;
		bytes += loss->len;
	}
	account->tally->count[source][PD_CNT_UNMATCHED] += count;
	account->tally->count[source][PD_CNT_BYTES] += bytes;
	losses->last = true;
	add_losses(account, v, losses, count, bytes, NULL);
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
