/* SPDX-License-Identifier: GPL-2.0 */
/* A finished report as text. */
#ifndef _PD_TEXT_H
#define _PD_TEXT_H

#include "report/page.h"
#include "report/report.h"

/* Leaves a line of a 24-line terminal for the prompt. */
#define TEXT_ROWS 23

/* Append the report to @page, in at most @rows lines. */
void text_layout(struct page *page, const struct report *report, size_t rows);

/* One screen, and then the packets if they were listed. */
void text_report(FILE *out, const struct report *report);
void text_packets(FILE *out, const struct report *report);
void text_packet(FILE *out, const struct report_packet *packet);

#endif
