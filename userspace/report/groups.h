/* SPDX-License-Identifier: GPL-2.0 */
/* Lost packets by host, port and the like: making the groups, and showing them. */
#ifndef _PD_GROUPS_H
#define _PD_GROUPS_H

#include "report/json.h"
#include "report/page.h"
#include "report/summary.h"

/* Those of --by if it was given, and else the hotspots. The report is sorted. */
void groups_make(struct report *report);

void groups_json(json_t *document, const struct report *report);
void section_groups(struct page *page, const struct summary *summary);
void section_hotspots(struct page *page, const struct summary *summary);

/* "net 10.9.0.0/24 (97%), port 53 (97%)", to be freed; or NULL. */
char *format_hotspots(const struct summary *summary);

#endif
