/* SPDX-License-Identifier: GPL-2.0 */
/* The timeline as SVG. */
#ifndef _PD_CHART_H
#define _PD_CHART_H

#include <stdio.h>

#include "report/report.h"

void chart_loss(FILE *out, const struct report *report);

/* Nothing if no step has a delay. */
void chart_delay(FILE *out, const struct report *report);

#endif
