// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <string.h>

#include "live/attr.h"

static int attrs_add(const struct nlattr *attr, void *ctx)
{
	struct attrs *attrs = ctx;

	if (mnl_attr_get_type(attr) < ARRAY_SIZE(attrs->at))
		attrs->at[mnl_attr_get_type(attr)] = attr;
	return MNL_CB_OK;
}

struct attrs attrs_of(const struct nlmsghdr *nlh)
{
	struct attrs attrs = {};

	mnl_attr_parse(nlh, GENL_HDRLEN, attrs_add, &attrs);
	return attrs;
}

struct attrs attrs_in(const struct nlattr *nest)
{
	struct attrs attrs = {};

	if (nest)
		mnl_attr_parse_nested(nest, attrs_add, &attrs);
	return attrs;
}

size_t attr_copy(void *buf, size_t size, const struct nlattr *attr)
{
	if (!attr || mnl_attr_get_payload_len(attr) > size)
		return 0;
	memcpy(buf, mnl_attr_get_payload(attr), mnl_attr_get_payload_len(attr));
	return mnl_attr_get_payload_len(attr);
}

u32 attr_u32(const struct nlattr *attr)
{
	return attr && !mnl_attr_validate(attr, MNL_TYPE_U32) ?
		       mnl_attr_get_u32(attr) :
		       0;
}

u64 attr_u64(const struct nlattr *attr)
{
	return attr && !mnl_attr_validate(attr, MNL_TYPE_U64) ?
		       mnl_attr_get_u64(attr) :
		       0;
}

const char *attr_string(const struct nlattr *attr)
{
	if (!attr || mnl_attr_validate(attr, MNL_TYPE_NUL_STRING))
		return "";
	return mnl_attr_get_str(attr);
}

void attr_text(char *buf, size_t size, const struct nlattr *attr)
{
	snprintf(buf, size, "%s", attr_string(attr));
}

struct pd_flow attr_flow(const struct nlattr *nest)
{
	struct attrs a = attrs_in(nest);
	struct pd_flow flow = {};
	size_t len;

	len = attr_copy(flow.src, sizeof(flow.src), a.at[PKTDIFF_A_FLOW_SRC]);
	if (!len) {
		attr_copy(&flow.dport, sizeof(flow.dport),
			  a.at[PKTDIFF_A_FLOW_ETHERTYPE]);
		return flow;
	}
	flow.family = len == 4 ? PD_FAMILY_IPV4 : PD_FAMILY_IPV6;
	flow.has_ports = !!a.at[PKTDIFF_A_FLOW_SPORT];
	attr_copy(flow.dst, sizeof(flow.dst), a.at[PKTDIFF_A_FLOW_DST]);
	attr_copy(&flow.proto, sizeof(flow.proto), a.at[PKTDIFF_A_FLOW_PROTO]);
	attr_copy(&flow.sport, sizeof(flow.sport), a.at[PKTDIFF_A_FLOW_SPORT]);
	attr_copy(&flow.dport, sizeof(flow.dport), a.at[PKTDIFF_A_FLOW_DPORT]);
	return flow;
}

struct pd_count attr_count(const struct nlattr *nest)
{
	struct attrs a = attrs_in(nest);

	return (struct pd_count){
		.low = attr_u64(a.at[PKTDIFF_A_COUNT_LOW]),
		.estimate = attr_u64(a.at[PKTDIFF_A_COUNT_ESTIMATE]),
		.high = attr_u64(a.at[PKTDIFF_A_COUNT_HIGH]),
	};
}

struct pd_period attr_when(const struct nlattr *nest)
{
	struct attrs a = attrs_in(nest);

	return (struct pd_period){ attr_u64(a.at[PKTDIFF_A_WHEN_FIRST]),
				   attr_u64(a.at[PKTDIFF_A_WHEN_LAST]) };
}

struct pd_rule attr_rule(const struct nlattr *nest)
{
	struct attrs a = attrs_in(nest);
	struct pd_rule rule = {
		.family = attr_u32(a.at[PKTDIFF_A_RULE_FAMILY]),
		.table_handle = attr_u64(a.at[PKTDIFF_A_RULE_TABLE_HANDLE]),
		.handle = attr_u64(a.at[PKTDIFF_A_RULE_HANDLE]),
		.legacy = a.at[PKTDIFF_A_RULE_LEGACY],
	};

	attr_text(rule.table, sizeof(rule.table), a.at[PKTDIFF_A_RULE_TABLE]);
	attr_text(rule.chain, sizeof(rule.chain), a.at[PKTDIFF_A_RULE_CHAIN]);
	return rule;
}

enum pd_kind attr_kind(const struct nlattr *attr, const char *reason)
{
	if (attr && attr_u32(attr) < PD_NUM_KINDS)
		return attr_u32(attr);
	for (u32 kind = 0; kind < PD_KIND_OTHER; kind++)
		if (!*reason || !strcmp(reason, pd_kind_name(kind)))
			return kind;
	return PD_KIND_OTHER;
}
