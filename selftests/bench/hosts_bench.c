// SPDX-License-Identifier: GPL-2.0
/*
 * What comparing two hosts costs at a million packets a second, on a simulated
 * network in virtual time. Each agent has a process of its own, whose time
 * includes making and hashing the packets. It fails if the bytes, the memory
 * or a count miss their targets; cores depend on the machine.
 */
#include <err.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "report/finish.h"
#include "report/summary.h"
#include "unit/network.h"

#define PERCENT 10000

static const struct trial {
	u32 loss, seconds;
	double most_bytes;
} trials[] = {
	{ 0, 4, 0.5 },
	{ PERCENT / 10, 4, 0.5 },
	{ PERCENT / 10, 40, 0.5 },
	{ PERCENT, 4, 12 },
	{ 6 * PERCENT, 4, 12 }, /* about the most that is not sampled */
	{ 10 * PERCENT, 4, 12 },
	{ 50 * PERCENT, 4, 12 },
	{ 100 * PERCENT, 4, 12 },
};

static struct process {
	pid_t pid;
	int fd;
} agents[2];

static void pass(int fd, u64 now, struct buffer *bytes)
{
	u64 head[] = { now, bytes->len };

	if (write(fd, head, sizeof(head)) < 0 ||
	    write(fd, bytes->data, bytes->len) != (ssize_t)bytes->len)
		err(1, "write");
	bytes->len = 0;
}

/* Returns false once the other side has finished. */
static bool take(int fd, u64 *now, struct buffer *bytes)
{
	u64 head[2];

	if (recv(fd, head, sizeof(head), MSG_WAITALL) != sizeof(head))
		return false;
	*now = head[0];
	return !head[1] || recv(fd, buffer_grow(bytes, head[1]), head[1],
				MSG_WAITALL) == (ssize_t)head[1];
}

static void step_apart(struct agent *agent, u32 host, u64 *now)
{
	struct channel *channel = agent_channel(agent);
	struct process *process = &agents[host];
	int fds[2];

	if (!process->pid) {
		if (socketpair(AF_UNIX, SOCK_STREAM, 0, fds))
			err(1, "socketpair");
		process->pid = fork();
		process->fd = fds[!process->pid];
		close(fds[!!process->pid]);
		/* It is passed those bytes again. */
		if (!process->pid)
			channel->in.len = channel->out.len = 0;
	}
	while (!process->pid && take(process->fd, now, &channel->in)) {
		agent_step(agent, *now);
		pass(process->fd, *now, &channel->out);
	}
	if (!process->pid)
		_exit(0);
	pass(process->fd, *now, &channel->in);
	if (!take(process->fd, now, &channel->out))
		errx(1, "an agent has died");
}

static double seconds_of(const struct rusage *usage)
{
	return (double)(usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) +
	       (double)(usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) /
		       1e6;
}

/* The near end is the client and its own agent. Returns true if all is met. */
static bool measure(const struct trial *trial)
{
	const struct network net = {
		.rate = 1000000,
		.duration = trial->seconds * 1000 * MS,
		.flows = 1000,
		.loss = trial->loss,
		.delay = 5 * MS,
		.jitter = MS,
		.third_parties = PERCENT / 10,
		.step_apart = step_apart,
	};
	struct truth truth;
	struct report *report = network_run(&net, &truth);
	double bytes, cores[2], mib[2];
	struct summary summary;
	struct rusage usage;
	bool exact;

	if (!report)
		errx(1, "%s", fail_message());
	for (u32 i = 0; i < 2; i++) {
		shutdown(agents[i].fd, SHUT_RDWR);
		wait4(agents[i].pid, NULL, 0, &usage);
		cores[i] = seconds_of(&usage) / trial->seconds;
		mib[i] = (double)usage.ru_maxrss / 1024;
	}
	getrusage(RUSAGE_SELF, &usage);
	cores[0] += seconds_of(&usage) / trial->seconds;
	mib[0] += (double)usage.ru_maxrss / 1024;

	report_finish(report);
	summary = summary_make(report);
	bytes = (double)report->source[1].exchanged / (double)truth.packets;
	exact = summary.lost == truth.lost[0] + truth.lost[1];
	printf("%5.1f%% %7u %7.3f %9.2f %6.2f %8.0f %6.0f %7.1f  %.3f%%%s\n",
	       (double)trial->loss / PERCENT, trial->seconds, bytes, cores[0],
	       cores[1], mib[0], mib[1], (double)truth.latency / 1e9,
	       100 * summary.rate,
	       summary.shed ? ", from a sample" :
	       exact	    ? ", exactly" :
			      ", wrongly");
	return (exact || summary.shed) && bytes <= trial->most_bytes &&
	       max(mib[0], mib[1]) <= 256;
}

int main(void)
{
	int failed = 0, status;

	puts("                 bytes a       cores            MiB      told");
	puts("  loss seconds  packet      near    far     near    far  within  found");
	for (size_t i = 0; i < ARRAY_SIZE(trials); i++) {
		fflush(stdout);
		if (!fork())
			exit(!measure(&trials[i]));
		failed |= wait(&status) < 0 || status;
	}
	return failed;
}
