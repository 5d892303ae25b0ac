/* SPDX-License-Identifier: GPL-2.0 */
/* The notes that report_finish() derives from a sorted report. */
#ifndef _PD_NOTES_H
#define _PD_NOTES_H

#include "report/report.h"

/* Add a hint if the result looks like a forgotten flag. */
void notes_add_hint(struct report *report);

void notes_add_remarks(struct report *report);
void notes_add_blind_spots(struct report *report);

#endif
