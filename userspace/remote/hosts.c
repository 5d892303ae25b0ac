// SPDX-License-Identifier: GPL-2.0
#include <poll.h>
#include <stdlib.h>

#include "hosts.h"
#include "ssh.h"
#include "util/ticks.h"

#define TICK_MS 10

/* Long enough to type a password. */
#define START_SECONDS 60

struct hosts {
	struct observer observer;
	struct observer_request request;
	struct ssh_target targets[PD_MAX_SOURCES];
	struct ssh_process processes[PD_MAX_SOURCES];
	u32 started;
	u64 deadline;
	u64 epoch;
	struct session *session;
	int phase;
};

static struct hosts *hosts_of(struct observer *observer)
{
	return container_of(observer, struct hosts, observer);
}

/* One after the other, as each may ask for a password. */
static int start_next(struct hosts *hosts)
{
	u32 s = hosts->started;

	if (s == hosts->request.comparison.sources ||
	    (s && !session_channel(hosts->session, s - 1)->greeted))
		return 0;
	hosts->started++;
	hosts->deadline =
		clock_ns(CLOCK_MONOTONIC) + START_SECONDS * NSEC_PER_SEC;
	return ssh_spawn(&hosts->processes[s], &hosts->targets[s],
			 hosts->request.rsh, hosts->request.remote_command);
}

/* Returns the mask of the sources whose processes have closed their output. */
static u32 exchange(struct hosts *hosts)
{
	struct pollfd fds[PD_MAX_SOURCES];
	u32 closed = 0;

	for (u32 s = 0; s < hosts->started; s++) {
		struct channel *channel = session_channel(hosts->session, s);
		int fd = hosts->processes[s].fd;

		/* If it has gone, what it wrote first will say why. */
		if (session_is_broken(hosts->session, s) ||
		    !channel_write(channel, fd))
			channel->out.len = 0;
		if (session_is_broken(hosts->session, s))
			fd = -1;
		fds[s] = (struct pollfd){ fd, channel->out.len ?
						      POLLIN | POLLOUT :
						      POLLIN };
	}
	poll(fds, hosts->started, TICK_MS);
	for (u32 s = 0; s < hosts->started; s++) {
		ssh_listen(&hosts->processes[s]);
		if (fds[s].revents & ~POLLOUT &&
		    !channel_read(session_channel(hosts->session, s),
				  fds[s].fd))
			closed |= BIT(s);
	}
	return closed;
}

static void take_closed(struct hosts *hosts, u32 s)
{
	struct ssh_process *process = &hosts->processes[s];
	int status = ssh_end(process);
	char *why = ssh_explain(process, status,
				session_channel(hosts->session, s)->greeted);

	session_break(hosts->session, s, why);
	free(why);
}

static int hosts_step(struct observer *observer)
{
	struct hosts *hosts = hosts_of(observer);
	u32 closed;
	u64 now;

	if (start_next(hosts))
		return -1;
	closed = exchange(hosts);
	now = clock_ns(CLOCK_MONOTONIC);
	hosts->phase = session_step(hosts->session, now + hosts->epoch);
	pd_for_each_source(s, hosts->phase < 0 ? 0 : closed)
		take_closed(hosts, s);
	if (hosts->phase == PHASE_STARTING && now > hosts->deadline)
		return fail(
			"%s did not start within %d s; check that you can run 'pktdiff --version' there",
			hosts->request.comparison.names[hosts->started - 1],
			START_SECONDS);
	return hosts->phase;
}

static void hosts_stop(struct observer *observer)
{
	struct hosts *hosts = hosts_of(observer);

	/* It must know the time. */
	session_step(hosts->session, clock_ns(CLOCK_MONOTONIC) + hosts->epoch);
	session_stop(hosts->session);
}

static struct report *hosts_report(struct observer *observer, bool list)
{
	return session_report(hosts_of(observer)->session, list);
}

static void hosts_destroy(struct observer *observer)
{
	struct hosts *hosts = hosts_of(observer);

	for (u32 s = 0; s < hosts->started; s++)
		ssh_end(&hosts->processes[s]);
	session_destroy(hosts->session);
	free(hosts);
}

struct observer *hosts_open(const struct observer_request *request)
{
	struct session_request wanted = { request->comparison,
					  .backend = request->backend,
					  .grouped = request->grouped };
	struct hosts *hosts = xcalloc(1, sizeof(*hosts));

	hosts->observer = (struct observer){ hosts_step, hosts_stop,
					     hosts_report, hosts_destroy };
	hosts->request = *request;
	for (u32 s = 0; s < request->comparison.sources; s++) {
		struct ssh_target *target = &hosts->targets[s];

		if (ssh_parse(target, request->comparison.names[s])) {
			free(hosts);
			return NULL;
		}
		wanted.hosts[s] = target->host[0] ? target->host : NULL;
		wanted.sources[s] = target->source;
	}
	hosts->epoch = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_MONOTONIC);
	wanted.epoch = hosts->epoch;
	hosts->session = session_create(&wanted);
	return &hosts->observer;
}
