// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "connection.h"
#include "digest.h"
#include "host/netns.h"
#include "util/error.h"

#define VARIABLE "SSH_CONNECTION="
#define MOST_ANCESTORS 4

/* Returns the rest of the first item of /proc/@pid/@name to begin with @start. */
static char *find_item(pid_t pid, const char *name, int separator,
		       const char *start)
{
	char path[64], *item = NULL, *rest = NULL;
	size_t size = 0;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	file = fopen(path, "re");
	while (file && !rest && getdelim(&item, &size, separator, file) > 0)
		if (!strncmp(item, start, strlen(start)))
			rest = xstrdup(item + strlen(start));
	if (file)
		fclose(file);
	free(item);
	return rest;
}

static u8 parse_end(char **text, u8 *address, __be16 *port)
{
	char *host = strsep(text, " "), *number = strsep(text, " ");

	if (!host || !number)
		return 0;
	host[strcspn(host, "%")] = '\0';
	*port = htons(strtoul(number, NULL, 10));
	if (inet_pton(AF_INET, host, address) > 0)
		return PD_FAMILY_IPV4;
	return inet_pton(AF_INET6, host, address) > 0 ? PD_FAMILY_IPV6 : 0;
}

/* sudo clears the environment, but its own is still there to be read. */
struct pd_flow connection_find(void)
{
	struct pd_flow flow = { .proto = IPPROTO_TCP, .has_ports = 1 };
	char *value = NULL, *rest;
	pid_t pid = getpid();

	for (u32 i = 0; pid > 1 && !value && i <= MOST_ANCESTORS; i++) {
		char *parent = find_item(pid, "status", '\n', "PPid:");

		value = find_item(pid, "environ", '\0', VARIABLE);
		pid = parent ? (pid_t)strtol(parent, NULL, 10) : 0;
		free(parent);
	}
	rest = value;
	flow.family = parse_end(&rest, flow.src, &flow.sport);
	if (!flow.family ||
	    flow.family != parse_end(&rest, flow.dst, &flow.dport))
		flow = (struct pd_flow){};
	free(value);
	return flow;
}

u64 connection_host(int netns)
{
	FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
	struct stat st;
	u64 host = netns >= 0 && !fstat(netns, &st) ? st.st_ino : netns_inode();

	for (int c; file && (c = fgetc(file)) != EOF;)
		host = mix64(host + c);
	if (file)
		fclose(file);
	return host;
}
