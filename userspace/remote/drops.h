/* SPDX-License-Identifier: GPL-2.0 */
/* What a host drops outside its taps, as a whole-machine monitor sees it. */
#ifndef _PD_REMOTE_DROPS_H
#define _PD_REMOTE_DROPS_H

#include "report/report.h"
#include "tap.h"

struct live;

struct drop_list {
	struct report_cause *causes; /* at most MAX_DROPS */
	size_t count;
	bool partial; /* there were more, which could not be followed */
};

struct drops {
	struct drop_list list;
	bool changed;
	u64 from, until; /* the drops that count, by CLOCK_MONOTONIC */
	bool (*wanted)(void *ctx, const struct pd_flow *flow);
	void *ctx;

	struct live *live; /* NULL unless a monitor is running */
	char name[PD_NAME_SIZE];
	u64 seq;
	u64 due;
	u64 epoch; /* how far the log's times are ahead of ours */
};

/* All but this one do nothing unless it has succeeded. */
void drops_start(struct drops *drops, struct live *live,
		 const struct tap_request *request);
void drops_poll(struct drops *drops);

/* Take in the last of them, and add the rules' text and advice. */
void drops_finish(struct drops *drops);
void drops_uninit(struct drops *drops);

void put_drops(struct buffer *buf, const struct drop_list *list);
void get_drops(struct reader *in, struct drop_list *list);

#endif
