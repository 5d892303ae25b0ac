// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "host/netns.h"
#include "host/rtnl.h"
#include "live/source.h"
#include "util/error.h"

#define FORM "write [NETNS/]IFACE[+IFACE...][:in|:out]"

static int source_add(struct source *source, const char *text, const char *name)
{
	size_t len = strlen(name);

	if (!len)
		return fail("source '%s' lacks an interface name; " FORM, text);
	if (len >= SOURCE_IFNAME_SIZE)
		return fail(
			"an interface name in source '%s' is too long; 'ip link' lists the interfaces",
			text);
	if (source->members == PD_MAX_MEMBERS)
		return fail(
			"source '%s' has too many interfaces; join at most %d",
			text, PD_MAX_MEMBERS);
	memcpy(source->ifnames[source->members++], name, len + 1);
	return 0;
}

/* Where @name would be split at @separator, or NULL if it is to stay whole. */
static char *source_split(const struct source *source, char *name,
			  char *separator, source_exists_fn exists)
{
	return separator && !exists(source->netns, name) ? separator : NULL;
}

static int source_direction(struct source *source, const char *text,
			    const char *word)
{
	if (!strcmp(word, "in"))
		source->directions = PD_DIR_IN;
	else if (!strcmp(word, "out"))
		source->directions = PD_DIR_OUT;
	else
		return fail(
			"source '%s' has the unknown direction '%s'; write :in or :out, or neither for both",
			text, word);
	return 0;
}

int source_parse(struct source *source, const char *text,
		 source_exists_fn exists)
{
	char copy[PD_LABEL_SIZE], *rest = copy, *cut;
	int err = 0;

	*source = (struct source){ .directions = PD_DIR_IN | PD_DIR_OUT };
	if (snprintf(copy, sizeof(copy), "%s", text) >= PD_LABEL_SIZE)
		return fail(
			"source '%.32s...' is too long; write at most %d characters",
			text, PD_LABEL_SIZE - 1);

	if (source_is_remote(text))
		return fail(
			"source '%s' is on another machine; only pktdiff watch takes those",
			text);
	cut = source_split(source, rest, strchr(rest, '/'), exists);
	if (cut == rest)
		return fail("source '%s' starts with '/'; " FORM
			    ", or use 'pktdiff diff' for files",
			    text);
	if (cut) {
		memcpy(source->netns, rest, cut - rest);
		rest = cut + 1;
	}

	cut = source_split(source, rest, strrchr(rest, ':'), exists);
	if (cut) {
		*cut = '\0';
		err = source_direction(source, text, cut + 1);
	}

	while (!err &&
	       (cut = source_split(source, rest, strchr(rest, '+'), exists))) {
		*cut = '\0';
		err = source_add(source, text, rest);
		rest = cut + 1;
	}
	return err ?: source_add(source, text, rest);
}

struct lookup {
	const char *ifname;
	bool found;
};

static void lookup_inside(void *ctx)
{
	struct lookup *lookup = ctx;

	lookup->found = rtnl_link(lookup->ifname).exists;
}

bool netns_has_interface(const char *netns, const char *ifname)
{
	struct lookup lookup = { .ifname = ifname };
	int fd;

	if (strlen(ifname) >= SOURCE_IFNAME_SIZE)
		return false;
	fd = netns[0] ? netns_open(netns) : -1;
	if (fd >= 0 || !netns[0])
		netns_run(fd, lookup_inside, &lookup);
	if (fd >= 0)
		close(fd);
	return lookup.found;
}
