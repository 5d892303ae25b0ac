// SPDX-License-Identifier: GPL-2.0
/* libnftnl gives a rule's facts, and only libnftables can put it into words. */
#include <stdio.h>

/* These need stdio.h. */
#include <libnftnl/expr.h>
#include <libnftnl/rule.h>
#include <libnftnl/table.h>
#include <libnftnl/udata.h>
#include <linux/netfilter/nf_tables.h>
#include <nftables/libnftables.h>
#include <stdlib.h>
#include <string.h>

#include "host/nftables.h"
#include "host/rtnl.h"
#include "report/causes.h"
#include "report/format.h"

#define REQUEST_SIZE 512
#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_."

static void take_comment(struct report_rule *rule, const char *text, u32 len)
{
	snprintf(rule->comment, sizeof(rule->comment), "%.*s", (int)len, text);
}

static int parse_udata(const struct nftnl_udata *attr, void *rule)
{
	if (nftnl_udata_type(attr) == NFTNL_UDATA_RULE_COMMENT)
		take_comment(rule, nftnl_udata_get(attr),
			     nftnl_udata_len(attr));
	return 0;
}

/* iptables-nft keeps its comment in a match. */
static int parse_expr(struct nftnl_expr *expr, void *rule)
{
	const char *text;
	u32 len;

	if (strcmp(nftnl_expr_get_str(expr, NFTNL_EXPR_NAME), "match") ||
	    strcmp(nftnl_expr_get_str(expr, NFTNL_EXPR_MT_NAME), "comment"))
		return 0;
	text = nftnl_expr_get(expr, NFTNL_EXPR_MT_INFO, &len);
	if (text)
		take_comment(rule, text, len);
	return 0;
}

static int parse_rule(const struct nlmsghdr *nlh, void *rule)
{
	struct nftnl_rule *parsed = xcheck(nftnl_rule_alloc());
	const void *udata;
	u32 len;

	if (!nftnl_rule_nlmsg_parse(nlh, parsed)) {
		udata = nftnl_rule_get_data(parsed, NFTNL_RULE_USERDATA, &len);
		if (udata)
			nftnl_udata_parse(udata, len, parse_udata, rule);
		nftnl_expr_foreach(parsed, parse_expr, rule);
	}
	nftnl_rule_free(parsed);
	return MNL_CB_OK;
}

static bool read_comment(struct report_rule *rule)
{
	char buf[REQUEST_SIZE] __aligned(8) = {};
	struct nlmsghdr *nlh = nftnl_nlmsg_build_hdr(buf, NFT_MSG_GETRULE,
						     rule->id.family, 0, 0);

	mnl_attr_put_strz(nlh, NFTA_RULE_TABLE, rule->id.table);
	mnl_attr_put_strz(nlh, NFTA_RULE_CHAIN, rule->id.chain);
	mnl_attr_put_u64(nlh, NFTA_RULE_HANDLE, htobe64(rule->id.handle));
	return netlink_ask(NETLINK_NETFILTER, nlh, parse_rule, rule);
}

static int parse_table(const struct nlmsghdr *nlh, void *handle)
{
	struct nftnl_table *table = xcheck(nftnl_table_alloc());

	if (!nftnl_table_nlmsg_parse(nlh, table))
		*(u64 *)handle = nftnl_table_get_u64(table, NFTNL_TABLE_HANDLE);
	nftnl_table_free(table);
	return MNL_CB_OK;
}

/* A table that is made anew has another handle, and its rules the old ones. */
static bool is_same_table(const struct pd_rule *rule)
{
	char buf[REQUEST_SIZE] __aligned(8) = {};
	struct nlmsghdr *nlh = nftnl_nlmsg_build_hdr(buf, NFT_MSG_GETTABLE,
						     rule->family, 0, 0);
	u64 handle = 0;

	mnl_attr_put_strz(nlh, NFTA_TABLE_NAME, rule->table);
	netlink_ask(NETLINK_NETFILTER, nlh, parse_table, &handle);
	return handle == rule->table_handle;
}

/* Any other name could be read as more of the command. */
static bool is_identifier(const char *name)
{
	return strspn(name, LETTERS) &&
	       !name[strspn(name, LETTERS "0123456789/-")];
}

/* The chain as nft prints it, or NULL. Free it. */
static char *print_chain(const struct pd_rule *rule)
{
	struct nft_ctx *nft = NULL;
	char *command, *text = NULL;

	if (is_identifier(rule->table) && is_identifier(rule->chain))
		nft = nft_ctx_new(NFT_CTX_DEFAULT);
	if (!nft)
		return NULL;
	command = xasprintf("list chain %s %s %s", rule_family(rule),
			    rule->table, rule->chain);
	nft_ctx_output_set_flags(nft, NFT_CTX_OUTPUT_HANDLE |
					      NFT_CTX_OUTPUT_STATELESS);
	if (!nft_ctx_buffer_output(nft) && !nft_ctx_buffer_error(nft) &&
	    !nft_run_cmd_from_buffer(nft, command))
		text = xstrdup(nft_ctx_get_output_buffer(nft));
	nft_ctx_free(nft);
	free(command);
	return text;
}

/* The library prints no single rule. A comment could imitate a handle's mark. */
static void take_line(struct report_rule *rule, const char *chain)
{
	struct word mark = format_word(" # handle %llu\n", rule->id.handle);
	const char *end = strstr(chain, mark.s), *start = end;

	if (!end || strstr(end + 1, mark.s))
		return;
	while (start > chain && strncmp(start, "\n\t\t", 3))
		start--;
	start += strspn(start, "\n\t");
	if (snprintf(rule->text, sizeof(rule->text), "%.*s", (int)(end - start),
		     start) >= (int)sizeof(rule->text))
		memcpy(rule->text + sizeof(rule->text) - sizeof("..."), "...",
		       sizeof("..."));
}

static bool is_wanted(const struct report_cause *cause, u32 netns)
{
	return cause->netns == netns && cause->rule.id.handle &&
	       !cause->rule.id.legacy && !cause->rule.replaced;
}

static bool in_one_chain(const struct pd_rule *a, const struct pd_rule *b)
{
	return a->table_handle == b->table_handle &&
	       !strcmp(a->chain, b->chain);
}

/* Those of the chain of @first, which is printed once for them all. */
static void describe_chain(struct report *report, size_t first, bool *done)
{
	const struct report_cause *leader = &report->causes[first];
	const struct pd_rule *id = &leader->rule.id;
	char *chain = is_same_table(id) ? print_chain(id) : NULL;

	for (size_t i = first; i < report->num_causes; i++) {
		struct report_rule *rule = &report->causes[i].rule;

		if (!is_wanted(&report->causes[i], leader->netns) ||
		    !in_one_chain(&rule->id, id))
			continue;
		done[i] = true;
		if (!read_comment(rule) || !is_same_table(id))
			rule->comment[0] = '\0';
		else if (chain)
			take_line(rule, chain);
	}
	free(chain);
}

void nftables_describe(struct report *report, u32 netns)
{
	bool *done = xcalloc(report->num_causes, sizeof(*done));

	for (size_t i = 0; i < report->num_causes; i++)
		if (!done[i] && is_wanted(&report->causes[i], netns))
			describe_chain(report, i, done);
	free(done);
}
