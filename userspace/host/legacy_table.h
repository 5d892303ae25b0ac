/* SPDX-License-Identifier: GPL-2.0 */
/* Reading an iptables-legacy table of this thread's namespace. */
#ifndef _PD_HOST_LEGACY_TABLE_H
#define _PD_HOST_LEGACY_TABLE_H

#include "report/report.h"

/* A rule, or with no handle a policy, that drops or rejects. */
struct legacy_rule {
	struct report_rule rule;
	u64 digest; /* the same for as long as it is */
	u64 packets;
};

/* Returns how many, in *@rules to be freed. @family is AF_INET or AF_INET6. */
size_t legacy_table_read(u8 family, const char *table,
			 struct legacy_rule **rules);

#endif
