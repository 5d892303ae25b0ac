/* SPDX-License-Identifier: GPL-2.0 */
/* What a user asks to have compared, and the answer if it cannot be done. */
#ifndef _PD_REQUEST_H
#define _PD_REQUEST_H

#include <linux/netdevice.h>

#include "core/account/status.h"
#include "core/match/config.h"

struct pd_source_request {
	char label[PD_LABEL_SIZE]; /* as the user wrote it */
	struct net *net; /* the caller holds a reference */
	char ifnames[PD_MAX_MEMBERS][ALTIFNAMSIZ]; /* or globs */
	u32 members;
	u32 directions; /* enum pd_direction */
};

/* Too large for the stack. */
struct pd_request {
	char name[PD_NAME_SIZE];
	u32 owner; /* the netlink port whose release removes it, or 0 */
	struct pd_config config;
	const struct sock_filter *filter;
	u32 filter_len;
	const char *filter_text; /* or NULL; copied, like the filter */
	const void *baseline; /* or NULL; copied too */
	u32 baseline_len;
	const void *key; /* a struct pd_hash_key to export under, or NULL */
	u32 sources;
	struct pd_source_request source[PD_MAX_SOURCES];
	bool machine; /* see pd_request_expand() */
};

/* Why a request was refused, in words for the user: cause, then remedy. */
struct pd_refusal {
	char text[200];
};

#define pd_refuse(why, err, ...) \
	(scnprintf((why)->text, sizeof((why)->text), __VA_ARGS__), (err))

#endif
