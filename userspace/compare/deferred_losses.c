// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "core/host.h"
#include "core/match/coverage.h"
#include "deferred_losses.h"
#include "report/causes.h"
#include "report/format.h"
#include "report/report.h"

#define RECENT_DROPS 256

/* In the spool, before the @raw.kept bytes of its frame. */
struct spooled {
	struct pd_loss loss;
	struct captured raw;
	bool has_frame;
};

/* The last frame read back for a source. An aggregate's losses share one. */
struct held_frame {
	struct captured raw;
	u8 *bytes;
	u64 frame;
	bool unwritten;
};

/* The first packet of a flow that was put down to a capture's drop. */
struct drop {
	u32 flow_hash;
	u32 ordinal;
	u8 source;
};

/* Sources whose lack of a packet is no proof of loss, by the reason. */
struct doubts {
	u8 uncovered, rejected, bypassed; /* masks */
};

struct replay {
	struct deferred_losses *deferred;
	struct report *report;
	struct pd_paths paths;
	struct held_frame held[PD_MAX_SOURCES];
	struct drop drops[PD_MAX_SOURCES][RECENT_DROPS];

	/* The copies of one packet. */
	struct pd_loss copies[PD_MAX_SOURCES];
	u32 count;
	u8 present;
};

static void follow_conversation(struct deferred_losses *deferred,
				const struct pd_loss *loss)
{
	struct conversations *conversations = deferred->conversations;

	if (!conversations->slots)
		return;
	/* The sources that had it may know its flow by other addresses. */
	conversations_add(conversations, loss->flow_hash, ~loss->missing, 0);
	if (!deferred->bypassed &&
	    loss->missing & conversations_bypassed(conversations, &loss->flow,
						   loss->source))
		deferred->bypassed = deferred->spool.required = true;
}

static int spool_loss(struct deferred_losses *deferred,
		      const struct pd_loss *loss)
{
	struct spooled spooled = { .loss = *loss };
	struct cached_frame *cached =
		deferred->writer ?
			frame_cache_find(&deferred->cache, loss->source,
					 cookie_frame(loss->cookie)) :
			NULL;

	deferred->count++;
	follow_conversation(deferred, loss);
	filters_count_loss(deferred->filters, loss);
	if (cached && !cached->spooled) {
		cached->spooled = true;
		spooled.raw = cached->raw;
		spooled.has_frame = true;
	}
	return spool_write(&deferred->spool, &spooled, sizeof(spooled)) ?:
		       spool_write(&deferred->spool, spooled.raw.data,
				   spooled.raw.kept);
}

int deferred_drain(struct deferred_losses *deferred,
		   const struct pd_loss_log *loss_log)
{
	const struct pd_loss *loss;

	for (; (loss = pd_loss_log_read(loss_log, &deferred->seq));
	     deferred->seq++)
		if (spool_loss(deferred, loss))
			return -1;
	return 0;
}

static void recall_paths(struct pd_paths *paths, const struct pd_tally *tally)
{
	pd_for_each_pair(from, to, tally->sources) {
		const struct pd_pair *pair = pd_tally_pair(tally, from, to);

		if (!pair->count)
			continue;
		pd_paths_paired(paths, from, to, pair->min);
		pd_paths_paired(paths, from, to, pair->max);
	}
}

/*
 * A capture drops frames, and one frame may be several packets elsewhere: the
 * fragments of a datagram, which share an ordinal, or an aggregate's segments.
 */
static bool was_dropped(struct replay *replay, const struct pd_loss *loss,
			u32 other, u64 from, u64 to)
{
	struct drop *drop =
		&replay->drops[other][loss->flow_hash % RECENT_DROPS];
	struct deferred_losses *deferred = replay->deferred;

	if (drop->ordinal && drop->flow_hash == loss->flow_hash &&
	    drop->source == loss->source &&
	    loss->ordinal - drop->ordinal < max(deferred->largest[other], 1U))
		return true;
	if (!coverage_claim_drop(deferred->coverage, other, loss->flow_hash,
				 from, to))
		return false;
	*drop = (struct drop){ loss->flow_hash, loss->ordinal, loss->source };
	return true;
}

/* Returns the sources that still provably lack the packet. */
static u8 retry(struct replay *replay, const struct pd_loss *loss,
		struct doubts *doubts)
{
	struct coverage *coverage = replay->deferred->coverage;
	s64 max_delay = replay->deferred->config->max_delay;
	u8 missing = loss->missing;

	if (replay->deferred->bypassed)
		doubts->bypassed =
			conversations_bypassed(replay->deferred->conversations,
					       &loss->flow, loss->source);
	pd_for_each_source(other, missing) {
		enum filter_answer answer =
			filters_ask(replay->deferred->filters, loss, other);
		u64 from = 0, to = U64_MAX, first, last;
		struct pd_due due;

		if (answer != FILTER_ACCEPTED) {
			if (answer == FILTER_REJECTED)
				doubts->rejected |= BIT(other);
			missing &= ~BIT(other);
			continue;
		}
		if (max_delay != PD_DELAY_NONE) {
			pd_coverage_due(&replay->paths, loss->source, other,
					max_delay, &due);
			from = pd_time_add(loss->time, due.early);
			to = pd_time_add(loss->time, due.late);
		}
		if (coverage->provisional[other] &&
		    coverage_span(coverage, other, &first, &last) &&
		    from < first)
			doubts->uncovered |= BIT(other);
		else if (!(doubts->bypassed & BIT(other)) &&
			 was_dropped(replay, loss, other, from, to))
			replay->deferred->explained[other]++;
		else
			continue;
		missing &= ~BIT(other);
	}
	return missing;
}

/* Put @loss in the tally's figures if @sign is 1, or take it out if -1. */
static void count_loss(struct replay *replay, const struct pd_loss *loss,
		       int sign)
{
	struct pd_tally *tally = replay->report->tally;
	u64 scale = replay->deferred->config->sample;
	u64 *count = tally->count[loss->source];
	u8 all = BIT(tally->sources) - 1;
	int last = loss->last ? sign : 0;

	pd_for_each_source(other, loss->missing) {
		struct pd_pair *pair =
			pd_tally_pair(tally, loss->source, other);

		pair->missing += sign;
		pair->elsewhere += loss->elsewhere & BIT(other) ? sign : 0;
	}
	count[PD_CNT_UNMATCHED] += sign;
	tally->seen_by[all & ~loss->missing] += last;
	tally->kinds[pd_cause_kind(
		&(struct pd_cause){ .reason = loss->cause })] += last;
	if (pd_loss_is_lost(loss)) {
		count[PD_CNT_LOST_BYTES] += (s64)last * loss->len;
		count[PD_CNT_LOST_WEIGHT] += sign * scale;
		count[PD_CNT_LOST_VARIANCE] += sign * scale * (scale - 1);
	} else {
		count[PD_CNT_ELSEWHERE] += sign;
		tally->elsewhere += last;
	}
}

static void amend(struct replay *replay, struct pd_loss *loss, u8 missing,
		  const struct doubts *doubts)
{
	u64 *count = replay->report->tally->count[loss->source];
	enum pd_counter verdict = loss->missing & ~doubts->rejected ?
					  PD_CNT_UNVERIFIED :
					  PD_CNT_IGNORED;
	bool was_lost = pd_loss_is_lost(loss);

	count_loss(replay, loss, -1);
	loss->missing = missing;
	loss->elsewhere = (loss->elsewhere | doubts->bypassed) & missing;
	if (was_lost && !pd_loss_is_lost(loss))
		loss->cause = PD_CAUSE_ELSEWHERE;
	if (missing) {
		count_loss(replay, loss, 1);
		return;
	}
	pd_timeline_count(&replay->deferred->history->timeline, loss->time,
			  loss->source, verdict, 1);
	count[verdict]++;
	if (verdict == PD_CNT_UNVERIFIED) {
		count[PD_CNT_UNCOVERED] += doubts->uncovered != 0;
		count[PD_CNT_BLIND_WEIGHT] += replay->deferred->config->sample;
	}
}

static void record(struct replay *replay, const struct pd_loss *loss)
{
	struct pd_cause cause = { .reason = loss->cause };
	u32 run = pd_loss_log_add(replay->deferred->amended, loss, 1, &cause,
				  NULL, NULL);

	pd_loss_history_add(&replay->deferred->history->losses, loss, 1,
			    pd_cause_kind(&cause), NULL,
			    replay->deferred->config->sample);
	pd_for_each_source(other, loss->missing) {
		struct pd_pair *pair = pd_tally_pair(replay->report->tally,
						     loss->source, other);

		pair->burst = max_t(u64, pair->burst, run);
	}
}

static int write_frame(struct replay *replay,
		       const struct report_packet *packet)
{
	struct held_frame *held = &replay->held[packet->source];
	struct writer_packet out = {
		.source = packet->source,
		.linktype = held->raw.linktype,
		.time = packet->time,
		.data = held->bytes,
		.len = held->raw.len - min_t(u32, held->raw.fcs, held->raw.len),
	};
	char *verdict, *comment;
	int ret;

	if (!held->unwritten || held->frame != packet->frame)
		return 0;
	held->unwritten = false;
	verdict = format_comment(packet);
	comment = xasprintf("%s; frame %llu", verdict, packet->frame);
	out.kept = min(held->raw.kept, out.len);
	out.comment = comment;
	ret = writer_add(replay->deferred->writer, &out);
	free(comment);
	free(verdict);
	return ret;
}

static int emit(struct replay *replay, const struct pd_loss *loss)
{
	struct report_packet packet;

	if (replay->deferred->amended)
		record(replay, loss);
	report_packet_from_loss(&packet, loss);
	if (replay->report->listed &&
	    report_add_packet(replay->report, &packet))
		return -1;
	return write_frame(replay, &packet);
}

static int close_packet(struct replay *replay)
{
	struct doubts doubts = {};
	u32 count = replay->count;
	u8 missing;

	replay->count = 0;
	replay->present = 0;
	if (!count)
		return 0;
	missing = retry(replay, &replay->copies[count - 1], &doubts);
	for (u32 i = 0; i < count; i++) {
		struct pd_loss *loss = &replay->copies[i];

		loss->cookie = cookie_frame(loss->cookie);
		amend(replay, loss, loss->missing & missing, &doubts);
		if (loss->missing && emit(replay, loss))
			return -1;
	}
	return 0;
}

static int replay_one(struct replay *replay)
{
	struct spool *spool = &replay->deferred->spool;
	struct spooled spooled;
	struct pd_loss *loss = &spooled.loss;

	if (spool_read(spool, &spooled, sizeof(spooled)))
		return -1;
	/* Fragments are logged source by source, so each is judged alone. */
	if (replay->count &&
	    (replay->present & BIT(loss->source) ||
	     replay->copies[0].missing != loss->missing) &&
	    close_packet(replay))
		return -1;
	if (spooled.has_frame) {
		struct held_frame *held = &replay->held[loss->source];

		held->raw = spooled.raw;
		held->bytes = xcheck(realloc(held->bytes, held->raw.kept + 1));
		held->frame = cookie_frame(loss->cookie);
		held->unwritten = true;
		if (spool_read(spool, held->bytes, held->raw.kept))
			return -1;
	}
	replay->copies[replay->count++] = *loss;
	replay->present |= BIT(loss->source);
	return loss->last ? close_packet(replay) : 0;
}

static bool in_doubt(const struct coverage *coverage)
{
	for (u32 source = 0; source < PD_MAX_SOURCES; source++)
		if (coverage->provisional[source])
			return true;
	return coverage->gaps.count;
}

int deferred_finish(struct deferred_losses *deferred, struct report *report)
{
	struct replay replay = { .deferred = deferred, .report = report };
	bool doubt = in_doubt(deferred->coverage) ||
		     deferred->filters->sources || deferred->bypassed;
	struct pd_tally *tally = report->tally;
	int ret;

	if (!doubt && !report->listed && !deferred->writer)
		return 0;
	ret = spool_rewind(&deferred->spool);
	if (ret || deferred->spool.abandoned)
		return ret;
	if (doubt) {
		deferred->amended =
			xcheck(pd_loss_log_create(0, deferred->config->origin));
		if (!pd_history_forget_losses(deferred->history))
			xcheck(NULL);
		for (u32 i = 0; i < tally->sources * tally->sources; i++)
			tally->pairs[i].burst = 0;
	}
	recall_paths(&replay.paths, tally);

	for (u64 i = 0; !ret && i < deferred->count; i++)
		ret = replay_one(&replay);
	ret = ret ?: close_packet(&replay);
	for (u32 source = 0; source < PD_MAX_SOURCES; source++)
		free(replay.held[source].bytes);
	return ret;
}

void deferred_uninit(struct deferred_losses *deferred)
{
	pd_free(deferred->amended);
	frame_cache_uninit(&deferred->cache);
	spool_uninit(&deferred->spool);
}
