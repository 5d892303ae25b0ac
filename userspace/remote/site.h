/* SPDX-License-Identifier: GPL-2.0 */
/* All that an agent has of its host: a tap on the source, and who it is. */
#ifndef _PD_REMOTE_SITE_H
#define _PD_REMOTE_SITE_H

#include "tap.h"

struct live;

struct site {
	/* What is asked for. */
	char label[PD_LABEL_SIZE];
	enum backend backend;
	struct tap_request request; /* but for its source */

	/* What a site_open_fn fills in. */
	struct source source;
	struct tap *tap;
	struct live *live; /* if the tap is the module's */
	char fallback[200]; /* why it is not, if that was wanted */
	u64 host;
	struct addresses addresses;
	struct pd_flow connection;
};

/* Returns 0, or -1 after fail(). */
typedef int (*site_open_fn)(struct site *site, void *ctx);

/* On a real host. Returns 0, or -1 after fail(). */
int site_open(struct site *site, struct live *live);

#endif
