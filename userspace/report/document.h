/* SPDX-License-Identifier: GPL-2.0 */
/* The report's JSON document, which docs/json.md describes. */
#ifndef _PD_REPORT_DOCUMENT_H
#define _PD_REPORT_DOCUMENT_H

#include "report/json.h"

/* All but its packets. */
json_t *json_document(const struct report *report);
void json_report(FILE *out, const struct report *report);

#endif
