/* SPDX-License-Identifier: GPL-2.0 */
/* A SOURCE operand: [NETNS/]IFACE[+IFACE...][:in|:out]. IFACE may be a glob. */
#ifndef _LIVE_SOURCE_H
#define _LIVE_SOURCE_H

#include "core/account/status.h"

#define SOURCE_IFNAME_SIZE 128 /* that of an alternative name */

struct source {
	char netns[PD_LABEL_SIZE]; /* empty for our own */
	char ifnames[PD_MAX_MEMBERS][SOURCE_IFNAME_SIZE];
	u32 members;
	u32 directions; /* enum pd_direction */
};

#define SOURCE_SCHEME "ssh://"

static inline bool source_is_remote(const char *text)
{
	return !strncmp(text, SOURCE_SCHEME, strlen(SOURCE_SCHEME));
}

/* Has @netns an interface of exactly this name? */
typedef bool (*source_exists_fn)(const char *netns, const char *ifname);

/*
 * Split @text, except where what is left of it names an interface. Returns 0,
 * or -1 after fail().
 */
int source_parse(struct source *source, const char *text,
		 source_exists_fn exists);

/* The source_exists_fn that asks the kernel. */
bool netns_has_interface(const char *netns, const char *ifname);

#endif
