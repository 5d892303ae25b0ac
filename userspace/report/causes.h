/* SPDX-License-Identifier: GPL-2.0 */
/* Causes in words. Strings that these return are raw, and the caller's to free. */
#ifndef _PD_CAUSES_H
#define _PD_CAUSES_H

#include "report/page.h"
#include "report/summary.h"

/* In plain words. Not to be freed. */
const char *cause_gloss(const struct report_cause *cause);

/* As nft calls it. Not to be freed. */
const char *rule_family(const struct pd_rule *rule);

/* "veth7 (web)" */
char *format_interface(const struct report *report, const char *name);

/* "kind rule, inet fw forward, handle 14, on eth0", or "" for what was no drop. */
char *format_kind(const struct report_packet *packet);

/* rule "block guests": inet fw forward, handle 14 */
char *describe_rule(const struct report_cause *cause);

/* The verdict and the cause, for a pcapng comment. */
char *format_comment(const struct report_packet *packet);

/* That for a rule, or else its meaning, with the interface. */
char *describe_cause(const struct report *report,
		     const struct report_cause *cause);

void section_causes(struct page *page, const struct summary *summary);
void section_end_drops(struct page *page, const struct summary *summary);
void section_counters(struct page *page, const struct summary *summary);

#endif
