/* SPDX-License-Identifier: GPL-2.0 */
/* Reading attributes, from a module of any version. */
#ifndef _PD_LIVE_ATTR_H
#define _PD_LIVE_ATTR_H

#include <libmnl/libmnl.h>
#include <linux/genetlink.h>

#include "report/report.h"
#include "uapi/pktdiff.h"

/*
 * The attributes of a message or a nest, by type. Types that this version does
 * not know are left out. The getters take NULL, or a wrong length, as zero.
 */
struct attrs {
	const struct nlattr *at[64];
};

struct attrs attrs_of(const struct nlmsghdr *nlh);
struct attrs attrs_in(const struct nlattr *nest);
u32 attr_u32(const struct nlattr *attr);
u64 attr_u64(const struct nlattr *attr);
const char *attr_string(const struct nlattr *attr); /* never NULL */
void attr_text(char *buf, size_t size, const struct nlattr *attr);

/* Copy the payload if it fits, and return its length or else 0. */
size_t attr_copy(void *buf, size_t size, const struct nlattr *attr);

struct pd_flow attr_flow(const struct nlattr *nest);
struct pd_count attr_count(const struct nlattr *nest);
struct pd_rule attr_rule(const struct nlattr *nest);
struct pd_period attr_when(const struct nlattr *nest);

/* An older module gives only @reason, and a newer one may have more kinds. */
enum pd_kind attr_kind(const struct nlattr *attr, const char *reason);

#endif
