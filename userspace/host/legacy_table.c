// SPDX-License-Identifier: GPL-2.0
/* The two families' tables differ only in an entry's first part. */
#include <net/if.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

/* After libc's, so that they leave out what it has defined. */
#include <linux/netfilter_ipv4/ip_tables.h>
#include <linux/netfilter_ipv6/ip6_tables.h>

#include "host/legacy_table.h"
#include "report/format.h"
#include "report/page.h"

struct entry {
	const u8 *start, *matches, *target, *end;
	size_t head; /* the bytes that select packets */
	const void *addresses[2], *masks[2];
	const char *interfaces[2];
	u16 proto;
	u8 inverted;
	u64 packets;
};

#define ENTRY(e, head_)                                                    \
	((struct entry){                                                   \
		.start = (const u8 *)(e),                                  \
		.matches = (e)->elems,                                     \
		.target = (const u8 *)(e) + (e)->target_offset,            \
		.end = (const u8 *)(e) + (e)->next_offset,                 \
		.head = sizeof((e)->head_),                                \
		.addresses = { &(e)->head_.src, &(e)->head_.dst },         \
		.masks = { &(e)->head_.smsk, &(e)->head_.dmsk },           \
		.interfaces = { (e)->head_.iniface, (e)->head_.outiface }, \
		.proto = (e)->head_.proto,                                 \
		.inverted = (e)->head_.invflags,                           \
		.packets = (e)->counters.pcnt,                             \
	})

static struct entry entry_at(u8 family, const void *at)
{
	const struct ip6t_entry *six = at;
	const struct ipt_entry *four = at;

	return family == AF_INET ? ENTRY(four, ip) : ENTRY(six, ipv6);
}

static const char *unless(const struct entry *entry, u8 flag)
{
	return entry->inverted & flag ? "! " : "";
}

static void print_head(char **text, u8 family, const struct entry *entry)
{
	struct pd_flow flow = { .proto = entry->proto,
				.family = family == AF_INET ? PD_FAMILY_IPV4 :
							      PD_FAMILY_IPV6 };

	for (u32 i = 0; i < 2; i++) {
		const u8 *mask = entry->masks[i];
		const char *interface = entry->interfaces[i];
		u32 bits = 0;

		for (u32 at = 0; at < (family == AF_INET ? 4 : 16); at++)
			bits += __builtin_popcount(mask[at]);
		if (bits)
			list_add(text, " ", "%s-%c %s/%u",
				 unless(entry, IPT_INV_SRCIP << i), "sd"[i],
				 format_address(flow.family,
						entry->addresses[i])
					 .s,
				 bits);
		if (*interface)
			list_add(text, " ", "%s-%c %.15s",
				 unless(entry, IPT_INV_VIA_IN << i), "io"[i],
				 interface);
	}
	if (entry->proto)
		list_add(text, " ", "%s-p %s", unless(entry, IPT_INV_PROTO),
			 format_proto(&flow).s);
}

/* TCP's match starts as UDP's does, but has its inversions further on. */
static void print_ports(char **text, const struct xt_entry_match *match)
{
	const struct xt_udp *udp = (const void *)match->data;
	const struct xt_tcp *tcp = (const void *)match->data;
	bool is_tcp = !strcmp(match->u.user.name, "tcp");
	u8 inverted = is_tcp ? tcp->invflags : udp->invflags;

	for (u32 i = 0; i < 2; i++) {
		const u16 *range = i ? udp->dpts : udp->spts;

		if (!range[0] && range[1] == U16_MAX)
			continue;
		list_add(text, " ", "%s--%cport %u",
			 inverted & BIT(i) ? "! " : "", "sd"[i], range[0]);
		if (range[1] != range[0])
			list_add(text, ":", "%u", range[1]);
	}
	if (is_tcp && (tcp->flg_mask || tcp->option))
		list_add(text, " ", "...");
}

/* Other matches' options are known only to iptables' own extensions. */
static void print_rule(struct report_rule *rule, const struct entry *entry,
		       const char *target)
{
	const struct xt_entry_match *match;
	char *text = NULL;

	print_head(&text, rule->id.family, entry);
	for (const u8 *at = entry->matches; at < entry->target;
	     at += match->u.match_size) {
		const char *name;

		match = (const void *)at;
		name = match->u.user.name;
		if (!strcmp(name, "comment"))
			snprintf(rule->comment, sizeof(rule->comment), "%.255s",
				 match->data);
		else if (!strcmp(name, "tcp") || !strcmp(name, "udp"))
			print_ports(&text, match);
		else
			list_add(&text, " ", "-m %s ...", name);
	}
	list_add(&text, " ", "-j %s", target);
	snprintf(rule->text, sizeof(rule->text), "%s", text);
	free(text);
}

/* "DROP", "REJECT", or NULL for a target that lets the packet be. */
static const char *dropping(const struct xt_standard_target *target)
{
	const char *name = target->target.u.user.name;

	if (!*name)
		return target->verdict == -NF_DROP - 1 ? "DROP" : NULL;
	return strcmp(name, "REJECT") ? NULL : name;
}

static u64 digest_of(const struct report_rule *rule, const struct entry *entry)
{
	u32 where =
		crc32(0, (const u8 *)rule->id.table, sizeof(rule->id.table));
	u32 what = crc32(0, entry->start, entry->head);

	where = crc32(where, (const u8 *)rule->id.chain,
		      strlen(rule->id.chain));
	what = crc32(what, entry->matches, entry->target - entry->matches);
	return (u64)where << 32 | what;
}

static size_t walk(const struct ipt_getinfo *info, const u8 *start,
		   struct pd_rule id, struct legacy_rule **rules)
{
	static const char *const hooks[] = { "PREROUTING", "INPUT", "FORWARD",
					     "OUTPUT", "POSTROUTING" };
	struct entry entry;
	size_t count = 0;

	for (const u8 *at = start; at < start + info->size; at = entry.end) {
		const struct xt_error_target *heading;
		struct legacy_rule *rule;
		const char *target;

		entry = entry_at(id.family, at);
		heading = (const void *)entry.target;
		id.handle++;
		for (u32 i = 0; i < ARRAY_SIZE(hooks); i++) {
			if (!(info->valid_hooks & BIT(i)))
				continue;
			if (at == start + info->hook_entry[i]) {
				snprintf(id.chain, sizeof(id.chain), "%s",
					 hooks[i]);
				id.handle = 1;
			}
			if (at == start + info->underflow[i])
				id.handle = 0;
		}
		if (!strcmp(heading->target.u.user.name, XT_ERROR_TARGET)) {
			snprintf(id.chain, sizeof(id.chain), "%.29s",
				 heading->errorname);
			id.handle = 0;
		}
		target = dropping((const void *)entry.target);
		if (!target || !entry.packets)
			continue;
		rule = APPEND(*rules, count);
		rule->rule = (struct report_rule){ id, .inferred = true };
		rule->packets = entry.packets;
		if (id.handle)
			print_rule(&rule->rule, &entry, target);
		rule->digest = digest_of(&rule->rule, &entry);
	}
	return count;
}

size_t legacy_table_read(u8 family, const char *table,
			 struct legacy_rule **rules)
{
	int level = family == AF_INET ? IPPROTO_IP : IPPROTO_IPV6;
	int fd = socket(family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct pd_rule id = { .family = family, .legacy = true };
	struct ipt_get_entries *entries = NULL;
	struct ipt_getinfo info = {};
	socklen_t len = sizeof(info);
	size_t count = 0;

	*rules = NULL;
	if (fd < 0)
		return 0;
	snprintf(info.name, sizeof(info.name), "%.31s", table);
	snprintf(id.table, sizeof(id.table), "%s", info.name);
	if (!getsockopt(fd, level, IPT_SO_GET_INFO, &info, &len)) {
		len = sizeof(*entries) + info.size;
		entries = xcalloc(1, len);
		memcpy(entries->name, info.name, sizeof(info.name));
		entries->size = info.size;
	}
	if (entries &&
	    !getsockopt(fd, level, IPT_SO_GET_ENTRIES, entries, &len))
		count = walk(&info, (const u8 *)entries->entrytable, id, rules);
	free(entries);
	close(fd);
	return count;
}
