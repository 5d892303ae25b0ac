// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fnmatch.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>

#include "host/netns.h"
#include "host/rtnl.h"
#include "interfaces.h"

struct survey {
	const struct source *source;
	struct addresses *table;
};

int interfaces_open(const struct source *source, int *fd)
{
	*fd = source->netns[0] ? netns_open(source->netns) : -1;
	if (*fd >= 0 || !source->netns[0])
		return 0;
	if (errno == EACCES || errno == EPERM)
		return fail(
			"no permission to enter network namespace '%s'; run it as root or with sudo",
			source->netns);
	return fail(
		"no network namespace '%s'; give a name from 'ip netns list' or the PID of a process",
		source->netns);
}

bool interfaces_is_glob(const char *member)
{
	return strpbrk(member, "*?[") && !rtnl_link(member).exists;
}

bool interfaces_fit(const struct source *source, const char *name)
{
	for (u32 i = 0; i < source->members; i++)
		if (!strcmp(source->ifnames[i], name) ||
		    !fnmatch(source->ifnames[i], name, 0))
			return true;
	return false;
}

/* Loopback and link-local addresses mean another host on every link. */
static void add(struct addresses *table, const struct sockaddr *any)
{
	const struct sockaddr_in6 *v6 = (const void *)any;
	const struct sockaddr_in *v4 = (const void *)any;
	u8 bytes[16] = {};

	if (any->sa_family == AF_INET) {
		memcpy(bytes, &v4->sin_addr, sizeof(v4->sin_addr));
		if (bytes[0] != IN_LOOPBACKNET)
			address_add(table, PD_FAMILY_IPV4, bytes, BIT(0));
	} else if (any->sa_family == AF_INET6 && !v6->sin6_scope_id &&
		   !IN6_IS_ADDR_LOOPBACK(&v6->sin6_addr)) {
		address_add(table, PD_FAMILY_IPV6, v6->sin6_addr.s6_addr,
			    BIT(0));
	}
}

static void survey_inside(void *ctx)
{
	const struct survey *survey = ctx;
	struct ifaddrs *all;

	if (getifaddrs(&all))
		return;
	for (const struct ifaddrs *at = all; at; at = at->ifa_next) {
		char name[IF_NAMESIZE];

		/* An address may have a label, as in eth0:1. */
		snprintf(name, sizeof(name), "%.*s",
			 (int)strcspn(at->ifa_name, ":"), at->ifa_name);
		if (at->ifa_addr &&
		    (!survey->source || interfaces_fit(survey->source, name)))
			add(survey->table, at->ifa_addr);
	}
	freeifaddrs(all);
}

void interfaces_addresses(int netns, const struct source *source,
			  struct addresses *table)
{
	netns_run(netns, survey_inside, &(struct survey){ source, table });
}
