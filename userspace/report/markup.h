/* SPDX-License-Identifier: GPL-2.0 */
/* Writing HTML in which no text can become markup. */
#ifndef _PD_MARKUP_H
#define _PD_MARKUP_H

#include <stdio.h>

#include "report/format.h"

/* @tags goes out as it is, but for each %s, whose argument is escaped. */
void markup(FILE *out, const char *tags, ...) __printf(2, 3);

/* All that comes before a page's body, and all that comes after. */
void markup_begin(FILE *out, const char *title);
void markup_end(FILE *out);

/* "1,207" */
struct word format_thousands(u64 count);

#endif
