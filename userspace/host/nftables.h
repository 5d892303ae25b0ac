/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PD_HOST_NFTABLES_H
#define _PD_HOST_NFTABLES_H

#include "report/report.h"

/* From inside @netns, give its rules that still exist their comment and text. */
void nftables_describe(struct report *report, u32 netns);

#endif
