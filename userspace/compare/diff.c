// SPDX-License-Identifier: GPL-2.0
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "feed.h"
#include "notes.h"
#include "report/report.h"

/* Fixed, so that --sample picks the same packets on every run. */
#define HASH_SEED 0x706b7464696666ULL

/* Seconds for a day, minutes for 24 days, and hours for two years. */
#define HISTORY_DEPTH 24

static bool is_timed(const struct run *run)
{
	return run->config.max_delay != PD_DELAY_NONE;
}

static void settle_rules(struct run *run)
{
	struct captures *captures = run->captures;

	pd_config_rules(&run->config, &run->rules);
	pd_hash_key_from_seed(&run->rules.key, HASH_SEED);
	run->rules.filter = run->request->filter;
	survey_captures(captures, &run->rules, &run->survey);
	run->rules.depth = run->survey.depth;
	if (run->survey.untimed)
		run->config.max_delay = PD_DELAY_NONE;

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

static void create_stages(struct run *run)
{
	struct pd_set_params params = {
		.config = &run->config,
		.rules = &run->rules,
		.sources = run->captures->sources,
		.grow = true,
		.history_depth = run->request->deep ? HISTORY_DEPTH : 1,
		.covers = coverage_covers,
		.ctx = &run->coverage,
	};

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
	if (run->survey.untimed)
		history_forget_delays(report->history);
	report_add_loss_log(report, final_loss_log(run), run->sketches);
	notes_add(run, report);
	return 0;
}

static int compare(struct run *run)
{
	settle_rules(run);
	settle_clocks(run);
	if (READ_ONCE(run->captures->abort))
		return captures_finish(run->captures);
	if (run->request->write) {
		run->deferred.writer = writer_open(run->request->write);
		if (!run->deferred.writer)
			return -1;
		frame_cache_init(&run->deferred.cache);
	}
	create_stages(run);
	return feed_all(run);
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
	free(run->coverage.gaps.gaps);
	free(run->window.ring);
	pd_matcher_destroy(run->matcher);
	pd_set_destroy(run->set);
	free(run);
}

int diff_run(const struct diff_request *request, struct report **report,
	     struct diff_streams *streams)
{
	struct run *run = xcalloc(1, sizeof(*run));
	int ret;

#ifdef M_ARENA_MAX
	/* Threads share one memory budget, so they must share what is freed. */
	mallopt(M_ARENA_MAX, 1);
#endif
	run->request = request;
	run->captures = request->captures;
	run->config = *request->config;
	run->config.snaplen = 0; /* the frame cache keeps whole frames */

	*report = NULL;
	ret = compare(run);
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
