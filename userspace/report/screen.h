/* SPDX-License-Identifier: GPL-2.0 */
/* The live screen: the text report, with graphs, and keys to look into it. */
#ifndef _PD_SCREEN_H
#define _PD_SCREEN_H

#include "report/report.h"

struct screen;

/* What the user wants to see. */
struct view {
	u64 last; /* the span, or 0 for all since the start */
	struct grouping by;
	bool packets;
	bool still; /* paused, or choosing: no new report unless a key asks */
};

/* What a key asks of the screen's owner. */
enum screen_request {
	SCREEN_NOTHING,
	SCREEN_QUIT,
	SCREEN_LOOK, /* the view has changed */
	SCREEN_SAVE,
	SCREEN_RESET,
};

/* NULL unless standard output is a capable terminal, and ours to draw on. */
struct screen *screen_open(const struct grouping *by);

/* Leaves the terminal as it was. Takes NULL. */
void screen_close(struct screen *screen);

const struct view *screen_view(const struct screen *screen);

/* Move the graphs on, by the totals since the start. */
void screen_record(struct screen *screen, const struct report *report);

/* Show a finished live report, which the screen keeps and frees. */
void screen_update(struct screen *screen, struct report *report);

/* The one that is shown, or NULL. */
const struct report *screen_report(const struct screen *screen);

/* Put @text on the last line, until the next key. */
void screen_say(struct screen *screen, const char *text);

/* Readable when there is a key for screen_poll(); may be -1. */
int screen_fd(const struct screen *screen);

/* Handle keys and resizing, up to the first request. */
enum screen_request screen_poll(struct screen *screen);

#endif
