// SPDX-License-Identifier: GPL-2.0
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/stringhash.h>
#include <net/sch_generic.h>

#include "site.h"

#define MAX_PROBES 32
#define REPLACEMENTS 256
#define LONGEST_TRANSACTION (10 * HZ)

/* The latest rules to be replaced, in any namespace and table. */
static struct replacement {
	const struct net *net; /* only compared */
	u64 handle;
	u32 table; /* a hash of its name */
	u32 commits; /* that have begun since, while it was the latest */
	unsigned long time;
	u32 first; /* of its transaction */
	bool generation;
} replacements[REPLACEMENTS];
static u32 num_replacements, unloads;
static DEFINE_RAW_SPINLOCK(replacement_lock);

static bool generation_of(const struct net *net)
{
#if IS_ENABLED(CONFIG_NF_TABLES)
	return READ_ONCE(net->nft.gencursor);
#else
	return false;
#endif
}

static u32 hash_name(const char *name)
{
	return full_name_hash(NULL, name, strlen(name));
}

/* In @net, if its transaction could still be under way. Under the lock. */
static struct replacement *latest(const struct net *net)
{
	for (u32 i = 1; i <= REPLACEMENTS; i++) {
		struct replacement *one =
			&replacements[(num_replacements - i) % REPLACEMENTS];

		if (!one->net || jiffies - one->time > LONGEST_TRANSACTION)
			break;
		if (one->net == net)
			return one;
	}
	return NULL;
}

/* The first replacement that @generation of @net's ruleset does not have. */
static u32 first_uncommitted(const struct net *net, bool generation)
{
	const struct replacement *last = latest(net);

	/* The generation is one bit, which the second commit turns back. */
	if (last && last->commits < 2 && last->generation == generation)
		return last->first;
	return num_replacements;
}

void pd_sites_new_rule(const struct nfnl_info *info,
		       const struct nlattr *const attrs[])
{
	char table[PD_RULE_NAME_SIZE];
	unsigned long irqs;

	if (!(info->nlh->nlmsg_flags & NLM_F_REPLACE) ||
	    !attrs[NFTA_RULE_HANDLE] || !attrs[NFTA_RULE_TABLE])
		return;
	nla_strscpy(table, attrs[NFTA_RULE_TABLE], sizeof(table));
	raw_spin_lock_irqsave(&replacement_lock, irqs);
	replacements[num_replacements % REPLACEMENTS] = (struct replacement){
		.net = info->net,
		.handle = be64_to_cpu(nla_get_be64(attrs[NFTA_RULE_HANDLE])),
		.time = jiffies,
		.table = hash_name(table),
		.first = first_uncommitted(info->net, generation_of(info->net)),
		.generation = generation_of(info->net),
	};
	num_replacements++;
	raw_spin_unlock_irqrestore(&replacement_lock, irqs);
}

void pd_sites_commit(const struct net *net)
{
	struct replacement *last;
	unsigned long irqs;

	raw_spin_lock_irqsave(&replacement_lock, irqs);
	last = latest(net);
	if (last)
		last->commits++;
	raw_spin_unlock_irqrestore(&replacement_lock, irqs);
}

void pd_sites_forget(void)
{
	raw_spin_lock_irq(&replacement_lock);
	memset(replacements, 0, sizeof(replacements));
	num_replacements += REPLACEMENTS + 1;
	WRITE_ONCE(unloads, unloads + 1);
	raw_spin_unlock_irq(&replacement_lock);
}

bool pd_site_is_replaced(const struct pd_site *site)
{
	u32 table = hash_name(site->rule.table);
	bool replaced;

	raw_spin_lock_irq(&replacement_lock);
	replaced = num_replacements - site->replacements > REPLACEMENTS;
	for (u32 i = site->replacements; !replaced && i != num_replacements;
	     i++) {
		const struct replacement *one = &replacements[i % REPLACEMENTS];

		replaced = one->net == site->net && one->table == table &&
			   one->handle == site->rule.handle;
	}
	raw_spin_unlock_irq(&replacement_lock);
	return replaced && site->rule.handle;
}

static bool has_rule(const struct pd_site_facts *facts)
{
	return facts->blame && facts->blame->rule.family;
}

static u64 mix(u64 hash, u64 word)
{
	hash = (hash ^ word) * GOLDEN_RATIO_64;
	return hash ^ hash >> 32;
}

/* A rule is one site for all interfaces, and a full socket one of its own. */
static unsigned long key_of(const struct pd_site_facts *facts)
{
	const struct pd_cause *cause = &facts->cause;
	u64 key =
		mix(cause->location, (u64)cause->reason << 32 |
					     cause->kind << 8 | facts->source);

	if (has_rule(facts)) {
		const struct pd_rule *rule = &facts->blame->rule;

		key = mix(key, rule->table_handle << 8 | rule->family);
		key = mix(key, rule->handle);
		key = mix(key,
			  (u64)READ_ONCE(unloads) << 32 | facts->blame->digest);
		if (rule->legacy)
			key = mix(key, (u64)hash_name(rule->table) << 32 |
					       hash_name(rule->chain));
	} else if (facts->dev) {
		key = mix(key, facts->dev->ifindex);
	}
	if (cause->kind == PD_KIND_SOCKET_BUFFER ||
	    cause->kind == PD_KIND_LISTEN_OVERFLOW)
		key = mix(key, ntohs(facts->flow->dport));
	return (unsigned long)key ?: 1;
}

static noinline void fill(struct pd_site *site, u16 number,
			  const struct pd_site_facts *facts)
{
	const struct net_device *dev = facts->dev;
	unsigned long irqs;

	site->cause = facts->cause;
	site->cause.site = number;
	site->source = facts->source;
	site->net = facts->net;
	site->flow = *facts->flow;
	if (dev) {
		const struct Qdisc *qdisc =
			rcu_dereference(netdev_get_tx_queue(dev, 0)->qdisc);

		site->ifindex = dev->ifindex;
		strscpy(site->interface, dev->name, IFNAMSIZ);
		if (qdisc && facts->cause.kind == PD_KIND_QDISC)
			strscpy(site->qdisc, qdisc->ops->id, IFNAMSIZ);
	}
	if (has_rule(facts)) {
		site->rule = facts->blame->rule;
		raw_spin_lock_irqsave(&replacement_lock, irqs);
		site->replacements =
			first_uncommitted(facts->net, facts->blame->generation);
		raw_spin_unlock_irqrestore(&replacement_lock, irqs);
	}
	/* Pairs with the acquires below. */
	smp_store_release(&site->ready, true);
}

u16 pd_site_number(struct pd_sites *sites, const struct pd_site_facts *facts)
{
	u32 ifindex = facts->dev ? facts->dev->ifindex : 0;
	unsigned long key = key_of(facts);

	for (u32 i = 0; i < MAX_PROBES; i++) {
		u32 at = (key + i) % PD_SITES;
		struct pd_site *site = &sites->slot[at];
		unsigned long old = READ_ONCE(site->key) ?:
					    cmpxchg(&site->key, 0, key);

		if (old && old != key)
			continue;
		if (!old)
			fill(site, at + 1, facts);
		/* Pairs with fill(). */
		else if (smp_load_acquire(&site->ready) &&
			 site->ifindex != ifindex && !READ_ONCE(site->several))
			WRITE_ONCE(site->several, true);
		return at + 1;
	}
	return 0;
}

const struct pd_site *pd_site_of(const struct pd_sites *sites, u16 number)
{
	const struct pd_site *site = number ? &sites->slot[number - 1] : NULL;

	/* Pairs with fill(). */
	return site && smp_load_acquire(&site->ready) ? site : NULL;
}
