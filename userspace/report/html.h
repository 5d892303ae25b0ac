/* SPDX-License-Identifier: GPL-2.0 */
/* The report as one page, for a reader who has never heard of pktdiff. */
#ifndef _PD_HTML_H
#define _PD_HTML_H

#include <stdio.h>

#include "report/report.h"

void html_report(FILE *out, const struct report *report);

#endif
