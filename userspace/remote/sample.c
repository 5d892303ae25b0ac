// SPDX-License-Identifier: GPL-2.0
#include "core/host.h"
#include "sample.h"
#include "util/sort.h"

/* Of identical packets, nobody can say which is which. */
static const struct digest *find_sole(const struct digests *list, u64 key)
{
	const struct digest *found = NULL;

	for (size_t i = 0; i < list->count; i++) {
		if (digest_key(digest_at(list, i)) != key)
			continue;
		if (found)
			return NULL;
		found = digest_at(list, i);
	}
	return found;
}

static int lag_order(const void *a, const void *b)
{
	return COMPARE(*(const s64 *)a, *(const s64 *)b);
}

void sample_time(struct timing *timing, const struct peer *first,
		 const struct digests *firsts, const struct peer *peer,
		 const struct digests *sample)
{
	s64 lags[2][MAX_SAMPLE];
	u32 count[2] = {};

	for (size_t i = 0; i < firsts->count; i++) {
		u64 key = digest_key(digest_at(firsts, i));
		const struct digest *a = find_sole(firsts, key);
		const struct digest *b = find_sole(sample, key);
		bool back;
		s64 lag;

		if (!a || !b)
			continue;
		back = a->flags & DIGEST_BACK;
		lag = (s64)(b->time - a->time);
		lags[back][count[back]++] = lag;
		if (a->flags & ~b->flags & DIGEST_OUT && a->ttl >= b->ttl)
			timing->high = min(timing->high, lag);
		if (b->flags & ~a->flags & DIGEST_OUT && b->ttl >= a->ttl)
			timing->low = max(timing->low, lag);
		/* With only their bytes in common, they may be two packets. */
		timing->translated |=
			(a->ipid || a->flags & DIGEST_TCP) &&
			!((a->flags ^ b->flags) & DIGEST_WRAPPED) &&
			!pd_flow_equal(peer_flow(first, a), peer_flow(peer, b));
	}
	for (u32 back = 0; back < 2; back++) {
		s64 *sorted = lags[back];

		if (!count[back])
			continue;
		SORT(sorted, count[back], lag_order);
		timing->lags[back] = true;
		timing->lag[back] = sorted[count[back] / 2];
	}
}

void sample_init(struct sample *sample, const struct comparison *comparison)
{
	u32 sources = comparison->request.sources;

	sample->account.tally = xcheck(pd_tally_create(sources));
	sample->history = xcheck(pd_history_create(&(struct pd_history_params){
		&comparison->rules.key, .sources = sources, .depth = 1 }));
	pd_account_init(&sample->account, sample->history);
}

void sample_uninit(struct sample *sample)
{
	pd_free(sample->account.tally);
	pd_history_destroy(sample->history);
	free(sample->waiting);
}

void sample_add(struct sample *sample, const struct pd_rules *rules,
		const struct peer *peer, u32 source, const struct digest *d,
		bool counted)
{
	const struct slot *slot = &peer->slots.at[d->flow];
	struct pd_record *rec = APPEND(sample->waiting, sample->count);

	digest_to_record(d, &slot->flow, rules, 0, rec);
	rec->fp = digest_key(d);
	rec->source = source;
	rec->packets = counted;
	rec->flags |= slot->has_mac ? PD_REC_MAC : 0;
	memcpy(rec->mac, slot->mac, sizeof(rec->mac));
	memcpy(rec->vlan, slot->vlan, sizeof(rec->vlan));
}

static int record_order(const void *left, const void *right)
{
	const struct pd_record *a = left, *b = right;

	return COMPARE(a->fp, b->fp) ?: COMPARE(a->time, b->time);
}

static void count_copies(struct sample *sample, struct pd_record *first,
			 u32 count)
{
	struct pd_record *copies[PD_MAX_SOURCES];
	const struct pd_verdict verdict = { PD_CNT_MATCHED, .copies = copies,
					    .count = count, .timed = U64_MAX };
	bool filtered = true;

	for (u32 i = 0; i < count; i++) {
		copies[i] = first + i;
		filtered &= !!(first[i].flags & PD_REC_FILTERED);
	}
	if (count < 2 || filtered)
		return;
	sample->packets += first->packets;
	/* The inline path takes a match to have a copy from every source. */
	if (count == sample->account.tally->sources)
		pd_account(&sample->account, &verdict);
	else
		pd_account_any(&sample->account, verdict);
}

/* Returns false if it may yet have more copies. */
static bool settle(struct sample *sample, struct pd_record *first, size_t count,
		   u64 overdue)
{
	u32 present = 0;

	for (size_t i = 0; i < count; i++) {
		if (present & BIT(first[i].source))
			return first[count - 1].time < overdue ||
			       count > MAX_SAMPLE;
		present |= BIT(first[i].source);
	}
	if (count < sample->account.tally->sources && first->time >= overdue)
		return false;
	count_copies(sample, first, count);
	return true;
}

void sample_settle(struct sample *sample, u64 overdue)
{
	struct pd_record *all = sample->waiting;
	size_t kept = 0;

	SORT(all, sample->count, record_order);
	for (size_t from = 0, to = 0; from < sample->count; from = to) {
		while (to < sample->count && all[to].fp == all[from].fp)
			to++;
		if (settle(sample, all + from, to - from, overdue))
			continue;
		memmove(all + kept, all + from, (to - from) * sizeof(*all));
		kept += to - from;
	}
	sample->count = kept;
}

/* Periods add up, so one history's counts can go with the other's delays. */
static void replace_timeline(struct sample *sample, struct history *history)
{
	struct history *ours;

	history_forget_delays(history);
	pd_recorder_flush(&sample->account.recorder);
	ours = history_copy(sample->history, history->reach.from,
			    history->reach.until - 1);
	for (size_t i = 0; i < ours->len; i++) {
		struct pd_history_item *item = &ours->items[i];

		if (item->part == PD_PART_STEP)
			memset(item->step, 0, offsetof(struct pd_step, delays));
		*APPEND(history->items, history->len) = *item;
	}
	ours->len = 0;
	history_destroy(ours);
}

/* Every packet whose payload changed differs, so the matcher has them all. */
void sample_report(struct sample *sample, struct report *report)
{
	const struct pd_tally *ours = sample->account.tally;
	struct pd_tally *tally = report->tally;

	pd_account_flush(&sample->account);
	replace_timeline(sample, report->history);
	for (u32 i = 0; i < PD_NUM_REWRITES; i++)
		if (i != PD_REWRITE_PAYLOAD)
			tally->rewrites[i] = ours->rewrites[i];
	pd_for_each_pair(from, to, tally->sources) {
		struct pd_pair *pair = pd_tally_pair(tally, from, to);
		struct pd_pair sampled = *pd_tally_pair(ours, from, to);

		sampled.missing = pair->missing;
		sampled.lost = pair->lost;
		sampled.elsewhere = pair->elsewhere;
		*pair = sampled;
	}
}
