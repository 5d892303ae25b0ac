/* SPDX-License-Identifier: GPL-2.0 */
/* The live screen of watch: the text report, with its recent history. */
#ifndef _PD_SCREEN_H
#define _PD_SCREEN_H

#include "report/report.h"

struct screen;

/* NULL unless standard output is a capable terminal, and ours to draw on. */
struct screen *screen_open(void);

/* Leaves the terminal as it was. Takes NULL. */
void screen_close(struct screen *screen);

/* Show a finished live report, which the screen keeps and frees. */
void screen_update(struct screen *screen, struct report *report);

/* Readable when there is a key for screen_poll(); may be -1. */
int screen_fd(const struct screen *screen);

/* Handle keys and resizing. Returns false once the user has quit. */
bool screen_poll(struct screen *screen);

#endif
