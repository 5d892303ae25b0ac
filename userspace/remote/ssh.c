// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ssh.h"
#include "util/error.h"

#define FORM "write ssh://[USER@]HOST[:PORT]/SOURCE"
#define DIGITS "0123456789"
#define NAME_CHARACTERS \
	DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ._-"

#define NOT_FOUND 127 /* a shell's status */
#define SSH_FAILED 255

/* How long an agent has to remove its monitors, and then to heed a SIGTERM. */
#define END_TICKS 300
#define TICK_MS 10

/* ssh may hand these to a shell, as for a ProxyCommand, so few characters pass. */
static size_t name_length(const char *text, const char *allowed)
{
	return *text == '-' ? 0 : strspn(text, allowed);
}

/* Returns what follows the host, or NULL. */
static const char *parse_host(struct ssh_target *target, const char *text)
{
	size_t user = name_length(text, NAME_CHARACTERS), len;
	const char *host;
	bool v6;

	user = user && text[user] == '@' ? user + 1 : 0;
	v6 = text[user] == '[';
	host = text + user + v6;
	len = name_length(host, v6 ? NAME_CHARACTERS ":%" : NAME_CHARACTERS);
	if (!len || (v6 && host[len] != ']'))
		return NULL;
	snprintf(target->host, sizeof(target->host), "%.*s%.*s", (int)user,
		 text, (int)len, host);
	return host + len + v6;
}

int ssh_parse(struct ssh_target *target, const char *text)
{
	const char *rest;
	size_t digits;

	*target = (struct ssh_target){ .source = text };
	if (strlen(text) >= PD_LABEL_SIZE)
		return fail(
			"source '%.32s...' is too long; write at most %d characters",
			text, PD_LABEL_SIZE - 1);
	if (!source_is_remote(text))
		return 0;
	rest = parse_host(target, text + strlen(SOURCE_SCHEME));
	if (!rest || !strchr(":/", *rest))
		return fail(
			"source '%s' has a bad user or host, which may hold only letters, digits and ._- and not start with -; " FORM,
			text);
	if (*rest == ':') {
		digits = strspn(++rest, DIGITS);
		if (digits >= sizeof(target->port) ||
		    strtoul(rest, NULL, 10) - 1 >= U16_MAX || !digits)
			return fail(
				"source '%s' has a bad port; give 1 to 65535",
				text);
		memcpy(target->port, rest, digits);
		rest += digits;
	}
	if (*rest != '/' || !rest[1])
		return fail("source '%s' names no interface; " FORM, text);
	target->source = rest + 1;
	return 0;
}

struct words {
	char **at;
	size_t count;
};

static void add(struct words *words, const char *word)
{
	*APPEND(words->at, words->count) = word ? xstrdup(word) : NULL;
}

/* --rsh is the user's own shell text. What follows it reaches that as arguments. */
static void build(struct words *words, const struct ssh_target *target,
		  const char *rsh, const char *command)
{
	char *copy = xstrdup(command ?: "pktdiff"), *rest = copy, *word;

	if (rsh) {
		add(words, "/bin/sh");
		add(words, "-c");
		*APPEND(words->at, words->count) =
			xasprintf("exec %s \"$@\"", rsh);
		add(words, "--rsh");
	} else {
		add(words, "ssh");
		add(words, "-T");
	}
	if (target->port[0]) {
		add(words, "-p");
		add(words, target->port);
	}
	add(words, target->host);
	while ((word = strsep(&rest, " ")))
		if (*word)
			add(words, word);
	free(copy);
}

/* Ctrl-C is for the client, which needs the agent to finish the report. */
static __attribute__((noreturn)) void become(const char *path, char **argv,
					     int fd, int errors)
{
	sigset_t none;

	signal(SIGINT, SIG_IGN);
	signal(SIGPIPE, SIG_DFL);
	signal(SIGTERM, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	dup2(fd, STDIN_FILENO);
	dup2(fd, STDOUT_FILENO);
	dup2(errors, STDERR_FILENO);
	execvp(path, argv);
	dprintf(STDERR_FILENO, "cannot run %s: %s", *argv, strerror(errno));
	_exit(SSH_FAILED);
}

int ssh_spawn(struct ssh_process *process, const struct ssh_target *target,
	      const char *rsh, const char *command)
{
	int data[2] = { -1, -1 }, errors[2] = { -1, -1 }, err;
	struct words words = {};
	pid_t pid = -1;

	if (target->host[0])
		build(&words, target, rsh, command);
	else
		add(&words, "pktdiff");
	add(&words, "agent");
	add(&words, NULL);
	if (!socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, data) &&
	    !pipe2(errors, O_CLOEXEC))
		pid = fork();
	if (!pid)
		become(target->host[0] ? *words.at : "/proc/self/exe", words.at,
		       data[1], errors[1]);
	err = errno;
	*process = (struct ssh_process){ max(pid, 0), data[0], errors[0] };
	close(data[1]);
	close(errors[1]);
	while (words.count)
		free(words.at[--words.count]);
	free(words.at);
	if (pid < 0)
		return fail("cannot start an agent: %s; try again",
			    strerror(err));
	fcntl(process->fd, F_SETFL, O_NONBLOCK);
	fcntl(process->errors, F_SETFL, O_NONBLOCK);
	return 0;
}

void ssh_listen(struct ssh_process *process)
{
	const size_t half = sizeof(process->said) / 2;
	char *said = process->said;

	for (u32 i = 0; process->errors >= 0 && i < 256; i++) {
		size_t len = strlen(said);
		ssize_t got;

		if (len >= half) {
			memmove(said, said + len - half + 1, half);
			len = half - 1;
		}
		got = read(process->errors, said + len, half);
		said[len + max_t(ssize_t, got, 0)] = '\0';
		if (got < 0)
			return;
		if (!got) {
			close(process->errors);
			process->errors = -1;
		}
	}
}

int ssh_end(struct ssh_process *process)
{
	int status = 0;

	if (process->fd >= 0)
		close(process->fd);
	process->fd = -1;
	for (u32 i = 1;
	     process->pid && !waitpid(process->pid, &status, WNOHANG); i++) {
		if (!(i % END_TICKS))
			kill(process->pid, i == END_TICKS ? SIGTERM : SIGKILL);
		ssh_listen(process);
		poll(NULL, 0, TICK_MS);
	}
	process->pid = 0;
	ssh_listen(process);
	if (process->errors >= 0)
		close(process->errors);
	process->errors = -1;
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

char *ssh_explain(struct ssh_process *process, int status, bool greeted)
{
	size_t len = strlen(process->said);
	char *said = process->said, *line;

	while (len && strchr("\r\n .", said[len - 1]))
		said[--len] = '\0';
	line = strrchr(said, '\n');
	line = line ? line + 1 : said;
	if (!*line)
		snprintf(line = said, sizeof(process->said), "exit status %d",
			 status);
	if (greeted)
		return xasprintf("the connection ended (%s); try again", line);
	/* These are become()'s words, and those of the shell that runs --rsh. */
	if (strstr(line, "cannot run ") == line ||
	    (strstr(line, "--rsh: ") == line && status == NOT_FOUND))
		return xasprintf(
			"%s; install that on this machine, or give another command with --rsh",
			line);
	if (status == NOT_FOUND || strstr(line, "No such file") ||
	    strstr(line, "not found"))
		return xasprintf(
			"pktdiff was not found (%s); install it there, or give its path with --remote-command",
			line);
	if (strstr(line, "unknown command 'agent'"))
		return xstrdup(
			"that pktdiff is too old to have an agent; install the same version on both hosts");
	return xasprintf(
		"%s (%s); check that you can run 'pktdiff --version' there, by ssh or --rsh",
		status == SSH_FAILED ? "cannot connect" :
				       "the agent did not start",
		line);
}
