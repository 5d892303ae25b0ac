/* SPDX-License-Identifier: GPL-2.0 */
/* A JSON report, of this release or an earlier one, back into the model. */
#ifndef _PD_SAVED_H
#define _PD_SAVED_H

#include "report/json.h"

/* The report in the file @path, or in standard input. NULL after fail(). */
json_t *saved_open(const char *path);

/* It is finished already. NULL after fail(), which names the file @path. */
struct report *saved_report(const json_t *document, const char *path);

#endif
