/* SPDX-License-Identifier: GPL-2.0 */
/* A live comparison that runs in this process, and not in the module. */
#ifndef _PD_OBSERVER_H
#define _PD_OBSERVER_H

#include "session.h"

struct observer_request {
	struct comparison_request comparison; /* whose names are the operands */
	enum backend backend;
	bool grouped; /* as in struct session_request */
	const char *fallback; /* why the module is not used, or "" */
	const char *rsh; /* or NULL */
	const char *remote_command; /* or NULL */
};

struct observer {
	/*
	 * Do what there is to do, waiting for some milliseconds at most. Returns an
	 * enum phase, or -1 after fail().
	 */
	int (*step)(struct observer *observer);
	void (*stop)(struct observer *observer);
	struct report *(*report)(struct observer *observer, bool list);
	void (*destroy)(struct observer *observer);
};

#endif
