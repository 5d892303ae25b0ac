// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/signals.h"
#include "cli/watcher.h"
#include "pcap/writer.h"
#include "remote/hosts.h"
#include "remote/local.h"

struct watched {
	struct watcher watcher;
	struct observer *observer;
	int phase;
};

static struct watched *watched_of(struct watcher *watcher)
{
	return container_of(watcher, struct watched, watcher);
}

/* The observer does the sleeping, in ticks that are short enough for the keys. */
static int wait(struct watcher *watcher, int fd, u64 deadline)
{
	struct watched *watched = watched_of(watcher);

	watched->phase = watched->observer->step(watched->observer);
	watcher->stopped = watched->phase >= PHASE_ENDING;
	signals_wait(-1, 0);
	if (watched->phase < 0)
		return -1;
	return writer_flush(watcher->evidence.writer);
}

static int look(struct watcher *watcher, const struct view *view,
		struct report **report)
{
	struct observer *observer = watched_of(watcher)->observer;

	if (view && view->last)
		return fail(
			"only a monitor in the module has spans; press s to go on");
	*report = observer->report(observer, view && view->packets);
	return 0;
}

static int reset(struct watcher *watcher)
{
	return fail(
		"only a monitor in the module can count from 0 again; restart watch");
}

static int finish(struct watcher *watcher, struct report **report)
{
	struct watched *watched = watched_of(watcher);
	struct observer *observer = watched->observer;

	observer->stop(observer);
	while (watched->phase >= 0 && watched->phase != PHASE_OVER)
		watched->phase = observer->step(observer);
	*report = observer->report(observer, watcher->options->list);
	return evidence_close(&watcher->evidence) || fail_message() ? -1 : 0;
}

static void destroy(struct watcher *watcher)
{
	struct watched *watched = watched_of(watcher);

	evidence_close(&watcher->evidence);
	if (watched->observer)
		watched->observer->destroy(watched->observer);
	free(watched);
}

/* Sources in several network namespaces are several hosts. */
static struct observer *open_observer(const struct observer_request *request)
{
	const struct comparison_request *wanted = &request->comparison;
	struct source sources[PD_MAX_SOURCES];

	for (u32 s = 0; s < wanted->sources; s++) {
		if (source_is_remote(wanted->names[s]))
			return hosts_open(request);
		if (source_parse(&sources[s], wanted->names[s],
				 netns_has_interface))
			return NULL;
		if (strcmp(sources[s].netns, sources->netns))
			return hosts_open(request);
	}
	return local_open(request, sources);
}

static int on_loss(void *ctx, const struct report_packet *packet)
{
	struct watcher *watcher = ctx;

	watcher->news = true;
	return evidence_add(&watcher->evidence, packet);
}

static int start(struct watched *watched)
{
	struct watcher *watcher = &watched->watcher;
	struct report *report = NULL;
	int err;

	look(watcher, NULL, &report);
	err = evidence_open(&watcher->evidence, watcher->options, report, 0);
	report_destroy(report);
	while (!err && watched->phase == PHASE_STARTING)
		err = signals_stop ?
			      fail("interrupted before the sources were ready") :
			      wait(watcher, -1, 0);
	return err;
}

struct watcher *watch_observer(const struct options *options,
			       const char *fallback)
{
	struct watched *watched = xcalloc(1, sizeof(*watched));
	struct watcher *watcher = &watched->watcher;
	struct observer_request request = {
		.comparison = { options->operands, options->num_operands,
				options->config, options->filter,
				options->filter_len, options->filter_text,
				.on_loss = on_loss, .ctx = watcher },
		.backend = options->backend,
		.grouped = options_given(options, "--by"),
		.fallback = fallback,
		.rsh = options->rsh,
		.remote_command = options->remote_command,
	};
	struct pd_hash_key *key = &request.comparison.key;

	*watcher =
		(struct watcher){ wait, look, reset, finish, destroy, options };
	if (getentropy(key, sizeof(*key)))
		fail_record("cannot get a random key: %s; use a newer kernel",
			    strerror(errno));
	else
		watched->observer = open_observer(&request);
	if (watched->observer && !start(watched))
		return watcher;
	destroy(watcher);
	return NULL;
}
