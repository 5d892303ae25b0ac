// SPDX-License-Identifier: GPL-2.0
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "disjoint.h"
#include "feed.h"
#include "notes.h"
#include "report/report.h"

/* Fixed, so that --sample picks the same packets on every run. */
#define HASH_SEED 0x706b7464696666ULL

/* Seconds for a day, minutes for 24 days, and hours for two years. */
#define HISTORY_DEPTH 24

#define MIRROR_PACKETS (1U << 18)

static bool is_timed(const struct run *run)
{
	return run->config.max_delay != PD_DELAY_NONE;
}

/* Excerpts go only as deep as every source does, with any tunnel opened. */
static void look_at_starts(struct run *run)
{
	struct pd_rules rules = { .key = run->rules.key,
				  .covers.loosely = true,
				  .depth = PD_DEPTH_ALL };
	struct survey survey;

	survey_captures(run->captures, &rules, &survey);
	rules.depth = survey.depth;
	recognise_starts(run->recogniser, &rules);
}

/* Turn what has been found, and what no option has decided, into options. */
static void adopt_findings(struct run *run)
{
	const struct findings *found = &run->recogniser->found;
	u32 what = found->what & run->request->recognise & ~FOUND_STAMP;
	struct pd_config *config = &run->config;

	run->found = *found;
	run->found.what = what;
	if (what & FOUND_NAT)
		config->match = PD_MATCH_NAT;
	config->decap |= !!(what & FOUND_TUNNEL);
	config->ignore_seq |= !!(what & FOUND_SEQ);
	config->ignore_ipid |= !!(what & FOUND_IPID);
	if (what & FOUND_TUNNEL) {
		run->rules.num_aliases = found->num_aliases;
		memcpy(run->rules.aliases, found->aliases,
		       sizeof(found->aliases));
	}
	if (what & FOUND_MIRROR) {
		mirror_init(&run->mirror, MIRROR_KEYS * MIRROR_PACKETS);
		run->mirror.identical = found->identical ? U8_MAX : 0;
		run->mirror.slow = ~found->identical;
	} else {
		run->found.mirrors = 0;
	}
	run->captures->altered =
		found->what & FOUND_STAMP ||
		(found->what & FOUND_IPID && !config->ignore_ipid);
}

static void settle_rules(struct run *run, bool first)
{
	struct captures *captures = run->captures;

	pd_hash_key_from_seed(&run->rules.key, HASH_SEED);
	if (first && run->request->recognise && captures->sources > 1)
		look_at_starts(run);
	adopt_findings(run);
	pd_config_rules(&run->config, &run->rules);
	run->rules.filter = run->request->filter;
	survey_captures(captures, &run->rules, &run->survey);
	run->rules.depth = run->survey.depth;
	if (run->survey.untimed)
		run->config.max_delay = PD_DELAY_NONE;

	run->set_rules = run->rules;
	run->set_rules.covers.loosely |= !!(run->found.what & FOUND_NAT);
	__atomic_store_n(&captures->rules, &run->rules, __ATOMIC_RELEASE);
}

/* Returns the sources, of those @wanted, whose offsets are to be tracked. */
static u8 believe_probe(struct run *run, u8 wanted)
{
	const struct captures *captures = run->captures;

	pd_for_each_source(source, wanted) {
		struct probe_clock *probed = &run->probed[source];

		/* Sources from one file share a clock, unless far apart. */
		if (!captures->of[source]->origin &&
		    llabs(probed->offset) < SKEW_LEAST) {
			free(probed->skew);
			*probed = (struct probe_clock){};
		} else if (!probed->unrelated) {
			continue;
		}
		/* With such a clock, no absence proves a loss. */
		if (probed->unrelated)
			run->coverage.unrelated = U8_MAX;
		wanted &= ~BIT(source);
	}
	return wanted;
}

static void settle_clocks(struct run *run)
{
	const struct diff_request *request = run->request;
	bool estimate = is_timed(run) && !request->max_delay_given;
	struct captures *captures = run->captures;
	u8 wanted = 0;

	for (u32 source = 1; source < captures->sources; source++) {
		if (request->offsets_given & BIT(source))
			clock_set(&run->sync.clocks[source],
				  request->offsets[source]);
		else if (estimate ? captures->of[0] != captures->of[source] :
				    captures->of[source]->origin)
			wanted |= BIT(source);
	}
	probe_clocks(captures, wanted, estimate,
		     run->config.max_delay ?: NSEC_PER_SEC, run->probed);

	run->sync.captures = captures;
	if (estimate)
		timesync_start(&run->sync, believe_probe(run, wanted),
			       run->probed, run->config.max_delay);
	run->merge.by_count = run->survey.untimed;
	for (u32 source = 1; !is_timed(run) && source < captures->sources;
	     source++)
		run->merge.by_count |= run->probed[source].apart ||
				       run->probed[source].unrelated;
}

static void create_sketches(struct run *run)
{
	struct pd_sketch_params params;

	pd_config_sketch(&run->config, &params);
	for (u32 source = 0; source < run->captures->sources; source++)
		run->sketches[source] = pd_sketch_init(
			xcalloc(1, pd_sketch_size(&params)), &params);
}

static bool covers(void *ctx, u32 source, u64 from, u64 to)
{
	return coverage_covers(&((struct run *)ctx)->coverage, source, from,
			       to);
}

/* Under NAT a source shows a conversation by another name. */
static void show_everywhere(void *ctx, const struct pd_record *rec)
{
	struct run *run = ctx;

	conversations_add(&run->conversations, rec->flow_hash, U8_MAX, 0);
}

static void create_stages(struct run *run)
{
	struct pd_set_params params = {
		.config = &run->config,
		.rules = &run->set_rules,
		.sources = run->captures->sources,
		.grow = true,
		.history_depth = run->request->deep ? HISTORY_DEPTH : 1,
		.no_fates = run->found.what & FOUND_NAT,
		.usual_delay = run->found.delay,
		.covers = covers,
		.matched = run->found.what & FOUND_NAT ? show_everywhere : NULL,
		.ctx = run,
	};

	if (run->request->recognise & FOUND_NAT && params.sources > 1)
		conversations_init(&run->conversations, &run->rules.key);
	run->deferred.conversations = &run->conversations;
	run->set = xcheck(pd_set_create(&params));
	run->matcher = xcheck(pd_matcher_create(run->set));
	run->tally = pd_matcher_tally(run->matcher);
	create_sketches(run);
	window_init(&run->window, params.sources,
		    run->config.max_delay ?: U64_MAX);
	run->gso.rules = &run->rules;
	run->gso.window = &run->window;
	run->gso.least = U32_MAX;

	run->merge.sync = &run->sync;
	run->merge.tally = run->tally;
	run->coverage.merge = &run->merge;
	run->coverage.whole = run->request->whole || !is_timed(run);
	run->filters.coverage = &run->coverage;
	run->filters.rules = &run->rules;
	run->filters.tally = run->tally;
	run->filters.sample = run->config.sample;
	run->deferred.filters = &run->filters;
	run->deferred.config = &run->config;
	run->deferred.history = pd_set_history(run->set);
	run->deferred.coverage = &run->coverage;
	run->deferred.seq = pd_set_loss_log(run->set)->next;
	run->deferred.spool.required = run->request->list ||
				       run->request->write ||
				       run->survey.has_statistics;
}

static struct pd_loss_log *final_loss_log(const struct run *run)
{
	return run->deferred.amended ?: pd_set_loss_log(run->set);
}

static void describe_sources(const struct run *run, struct report *report)
{
	u64 start = U64_MAX, end = 0, first, last;

	for (u32 source = 0; source < run->captures->sources; source++) {
		struct report_source *out = &report->source[source];

		out->name = xstrdup(run->captures->name[source]);
		if (source)
			timesync_describe(&run->sync, source, out);
		if (run->survey.untimed & BIT(source) ||
		    !coverage_span(&run->coverage, source, &first, &last))
			continue;
		start = min(start, first);
		end = max(end, last);
	}
	if (start <= end) {
		report->started_ns = start;
		report->duration_ns = end - start;
	}
}

/* Against a source that has no times, a delay means nothing. */
static void forget_delays(struct pd_tally *tally, u8 untimed)
{
	pd_for_each_pair(from, to, tally->sources) {
		struct pd_pair *pair = pd_tally_pair(tally, from, to);

		if (!(untimed & (BIT(from) | BIT(to))))
			continue;
		pair->reordered = pair->count = pair->min = pair->max = 0;
		memset(pair->buckets, 0, sizeof(pair->buckets));
	}
}

static int fill_report(struct run *run, struct report *report)
{
	int ret;

	/* What was not recognised in time is no evidence of another way. */
	run->deferred.bypassed &= !run->belated;
	report->recognised = run->found.what | pd_set_recognised(run->set);
	report->config = run->config;
	report->config.max_delay -= run->widened;
	report->listed = run->request->list;
	describe_sources(run, report);
	pd_tally_add(report->tally, run->tally);
	forget_delays(report->tally, run->survey.untimed);

	for (u32 source = 0; source < run->captures->sources; source++) {
		coverage_finish(&run->coverage, source);
		if (run->deferred.writer)
			writer_name(run->deferred.writer,
				    run->captures->name[source],
				    run->survey.linktype[source]);
	}
	ret = deferred_finish(&run->deferred, report);
	ret |= writer_close(run->deferred.writer);
	run->deferred.writer = NULL;
	if (ret)
		return -1;
	pd_tally_balance(report->tally);
	pd_matcher_flush(run->matcher);
	report->history = history_copy(
		pd_set_history(run->set), report->started_ns ?: U64_MAX,
		report->started_ns + report->duration_ns);
	report->history->gaps = coverage_pauses(&run->coverage,
						run->captures->sources,
						&report->history->num_gaps);
	if (run->survey.untimed)
		history_forget_delays(report->history);
	report_add_loss_log(report, final_loss_log(run), run->sketches);
	notes_add(run, final_loss_log(run), report);
	return 0;
}

/* The sources in which the probe found next to nothing of A's. */
static u8 unshared(const struct run *run)
{
	u8 sources = 0;

	for (u32 source = 1; source < run->captures->sources; source++)
		sources |= run->probed[source].unshared << source;
	return sources;
}

static int compare(struct run *run, bool first)
{
	settle_rules(run, first);
	settle_clocks(run);
	run->again =
		recognise_further(run->recogniser, &run->rules, unshared(run));
	if (READ_ONCE(run->captures->abort))
		return captures_finish(run->captures);
	if (run->again)
		return 0;
	if (run->request->write) {
		run->deferred.writer = run->deferred.writer ?:
					       writer_open(run->request->write);
		if (!run->deferred.writer)
			return -1;
		frame_cache_init(&run->deferred.cache);
	}
	create_stages(run);
	if (feed_all(run))
		return -1;
	return run->again || !run->request->recognise ? 0 : disjoint_check(run);
}

static void run_destroy(struct run *run)
{
	timesync_uninit(&run->sync);
	for (u32 source = 0; source < PD_MAX_SOURCES; source++) {
		free(run->probed[source].skew);
		free(run->sketches[source]);
	}
	writer_close(run->deferred.writer);
	deferred_uninit(&run->deferred);
	filters_uninit(&run->filters);
	conversations_uninit(&run->conversations);
	mirror_uninit(&run->mirror);
	free(run->coverage.gaps.gaps);
	free(run->window.ring);
	pd_matcher_destroy(run->matcher);
	pd_set_destroy(run->set);
	free(run);
}

static struct run *run_create(const struct diff_request *request,
			      struct recogniser *recogniser)
{
	struct run *run = xcalloc(1, sizeof(*run));

	run->request = request;
	run->captures = request->captures;
	run->recogniser = recogniser;
	run->config = *request->config;
	run->config.snaplen = 0; /* the frame cache keeps whole frames */
	return run;
}

/* Nothing has been reported yet, and --write's file has only its header. */
static struct run *run_restart(struct run *old)
{
	struct run *run = run_create(old->request, old->recogniser);
	struct captures *captures = run->captures;

	for (u32 i = 0; i < captures->count; i++)
		captures->list[i]->ops->stop(captures->list[i]);
	captures->rules = NULL;
	swap(run->deferred.writer, old->deferred.writer);
	feed_release(old, true);
	merge_uninit(&old->merge);
	run_destroy(old);
	for (u32 i = 0; i < captures->count; i++)
		captures->list[i]->ops->rewind(captures->list[i]);
	return run;
}

int diff_run(const struct diff_request *request, struct report **report,
	     struct diff_streams *streams)
{
	struct recogniser recogniser = { request->captures,
					 request->recognise };
	struct run *run = run_create(request, &recogniser);
	int ret;

#ifdef M_ARENA_MAX
	/* Threads share one memory budget, so they must share what is freed. */
	mallopt(M_ARENA_MAX, 1);
#endif
	*report = NULL;
	ret = compare(run, true);
	while (!ret && run->again) {
		run = run_restart(run);
		ret = compare(run, false);
	}
	if (!ret) {
		*report = report_create(run->captures->sources);
		ret = fill_report(run, *report);
	}
	feed_release(run, true);
	merge_uninit(&run->merge);
	if (ret || !streams) {
		run_destroy(run);
		return ret;
	}
	*streams = (struct diff_streams){ &run->rules.key, run->sketches,
					  final_loss_log(run), run };
	return 0;
}

void diff_streams_free(struct diff_streams *streams)
{
	if (streams->owner)
		run_destroy(streams->owner);
}
