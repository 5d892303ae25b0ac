/* SPDX-License-Identifier: GPL-2.0 */
/* Starting, stopping and removing monitors. */
#ifndef _PD_LIVE_CONTROL_H
#define _PD_LIVE_CONTROL_H

#include "live/genl.h"

struct live_request {
	const char *name;
	bool owned; /* remove it when the handle closes or the process dies */
	const char *const *sources; /* [NETNS/]IFACE[+IFACE...][:in|:out] */
	u32 num_sources; /* at most PD_MAX_SOURCES */
	struct pd_config config;
	bool may_shrink; /* the table, if memory is short */
	const struct sock_filter *filter; /* past pd_filter_check(), or NULL */
	u32 filter_len;
	const char *filter_text;
	const struct pd_hash_key *key; /* to export records under, or NULL */
};

/* Returns once the taps are live; -EEXIST if the name is in use. */
int live_start(struct live *live, const struct live_request *request);

/* The same for an owned monitor, which gets a @name that begins with @role. */
int live_start_owned(struct live *live, struct live_request *request,
		     const char *role, char name[PD_NAME_SIZE]);

/* Settle every verdict. The monitor stays readable until it is removed. */
int live_stop(struct live *live, const char *name);
int live_reset(struct live *live, const char *name);
int live_remove(struct live *live, const char *name);

#endif
