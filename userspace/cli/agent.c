// SPDX-License-Identifier: GPL-2.0
/* The far end of an ssh:// source, on standard input and output. */
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "cli/agent.h"
#include "remote/agent.h"
#include "util/error.h"
#include "util/ticks.h"

#define LAST_WORDS_MS 10000

struct here {
	const struct options *options;
	struct live *live;
};

/* An agent that is run with --backend has the last word. */
static int open_site(struct site *site, void *ctx)
{
	const struct here *here = ctx;

	if (here->options->backend != BACKEND_AUTO)
		site->backend = here->options->backend;
	return site_open(site, here->live);
}

static enum agent_state serve(struct agent *agent)
{
	struct channel *channel = agent_channel(agent);
	struct pollfd fds[] = { { STDIN_FILENO, POLLIN }, { STDOUT_FILENO } };
	enum agent_state state = AGENT_RUNNING;

	while (state == AGENT_RUNNING) {
		if (!channel_write(channel, STDOUT_FILENO))
			return AGENT_DONE;
		fds[1].events = channel->out.len ? POLLOUT : 0;
		poll(fds, ARRAY_SIZE(fds), AGENT_TICK_MS);
		if (!channel_read(channel, STDIN_FILENO))
			return AGENT_DONE;
		state = agent_step(agent, clock_ns(CLOCK_MONOTONIC));
	}
	fds[1].events = POLLOUT;
	while (channel->out.len && poll(&fds[1], 1, LAST_WORDS_MS) > 0 &&
	       channel_write(channel, STDOUT_FILENO))
		;
	return state;
}

int run_agent(const struct options *options, struct live *live)
{
	int in = fcntl(STDIN_FILENO, F_GETFL),
	    out = fcntl(STDOUT_FILENO, F_GETFL);
	struct here here = { options, live };
	enum agent_state state;
	struct agent *agent;

	if (isatty(STDIN_FILENO))
		return fail(
			"the agent is not for a terminal; run pktdiff watch eth0 ssh://HOST/eth0 on the other host");
	fcntl(STDIN_FILENO, F_SETFL, in | O_NONBLOCK);
	fcntl(STDOUT_FILENO, F_SETFL, out | O_NONBLOCK);
	agent = agent_create(open_site, &here);
	state = serve(agent);
	agent_destroy(agent);
	fcntl(STDOUT_FILENO, F_SETFL, out);
	fcntl(STDIN_FILENO, F_SETFL, in);
	return state == AGENT_DONE ? 0 : -1;
}
