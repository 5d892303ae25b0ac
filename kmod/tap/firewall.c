// SPDX-License-Identifier: GPL-2.0
/*
 * nftables' own tracing costs every rule of every packet something, and its
 * users would see ours. So this follows a packet through its chains by the few
 * expressions that can give a verdict. A chain that is entered and left with no
 * verdict has applied its policy.
 *
 * Pointers into the ruleset are followed only within the call of nft_do_chain()
 * that they came from. What the drop itself needs is copied.
 */
#include <linux/jhash.h>
#include <linux/module.h>
#include <linux/netfilter/x_tables.h>
#include <net/netfilter/nf_conntrack.h>

#include "compat/nftables.h"
#include "firewall.h"

#define POLICIES 4

/* An skb is soon reused, and a task that is preempted may change CPUs. */
struct owner {
	const struct sk_buff *skb;
	const struct task_struct *task;
	u64 migrations;
};

struct trail {
	/* The chain or table that was entered last. */
	struct owner owner;
	const struct pd_blame *otherwise; /* if no verdict comes; or NULL */
	u32 depth; /* 0 outside nftables */
	bool generation;
	struct step {
		const struct nft_chain *chain;
		const struct nft_rule_blob *blob;
	} steps[NFT_JUMP_STACK_SIZE + 1];

	/* A reject sends its answer first, and that may be dropped too. */
	struct doom {
		struct owner owner;
		/* Of the rule in @blame, which a flood meets again and again. */
		const struct nft_expr *expr; /* only compared */
		u32 offset;
		struct pd_blame blame;
	} dooms[2];

	/* A new chain drops nothing before a commit, which forgets these. */
	struct policy {
		const struct nft_chain *chain; /* only compared */
		struct pd_blame blame;
	} policies[POLICIES];
	const struct policy *latest_policy;
	struct pd_blame table;
};

/* A softirq may come in the middle of a task's chain. */
struct trails {
	struct trail of[2];
};

static struct trails __percpu *trails __ro_after_init;
static bool traced __read_mostly, chains_traced __read_mostly;
static typeof(nft_set_catchall_lookup) *find_catchall; /* if exported */

#define for_each_trail(trail, cpu)                         \
	for_each_possible_cpu(cpu)                         \
		for (trail = per_cpu_ptr(trails, cpu)->of; \
		     trail < per_cpu_ptr(trails, cpu)->of + 2; trail++)

static const struct pd_blame some_rule = { .kind = PD_KIND_RULE };
static const struct pd_blame table_full = { .kind = PD_KIND_CONNTRACK_FULL };

static __always_inline struct trail *get_trail(void)
{
	struct trail *trail = get_cpu_ptr(trails)->of;

	return likely(in_serving_softirq()) ? trail + 1 : trail;
}

static __always_inline void put_trail(void)
{
	put_cpu_ptr(trails);
}

static __always_inline void set_otherwise(const struct pd_blame *blame)
{
	if (likely(in_serving_softirq()))
		this_cpu_write(trails->of[1].otherwise, blame);
	else
		this_cpu_write(trails->of[0].otherwise, blame);
}

static __always_inline struct owner owner_of(const struct sk_buff *skb)
{
	return (struct owner){ skb, current, current->se.nr_migrations };
}

static __always_inline bool is_owner(const struct owner *owner,
				     const struct sk_buff *skb)
{
	return owner->skb == skb && owner->task == current &&
	       owner->migrations == current->se.nr_migrations;
}

/* What has come this far was not dropped by anything before. */
static __always_inline void enter(struct trail *trail,
				  const struct sk_buff *skb)
{
	trail->owner = owner_of(skb);
	for (u32 i = 0; i < ARRAY_SIZE(trail->dooms); i++) {
		if (unlikely(trail->dooms[i].owner.skb == skb))
			trail->dooms[i].owner.skb = NULL;
	}
}

static __always_inline struct doom *doom_of(struct trail *trail,
					    const struct sk_buff *skb)
{
	const struct sk_buff *first = trail->dooms[0].owner.skb;
	struct doom *doom = trail->dooms;

	if (first && first != skb && is_owner(&doom->owner, first))
		doom++;
	doom->owner = owner_of(skb);
	return doom;
}

static noinline struct pd_blame *blame_anew(struct doom *doom,
					    enum pd_kind kind)
{
	WRITE_ONCE(doom->expr, NULL);
	doom->blame = (struct pd_blame){ .kind = kind };
	return &doom->blame;
}

static void name_chain(struct pd_rule *rule, const struct nft_chain *chain)
{
	rule->family = chain->table->family;
	rule->table_handle = chain->table->handle;
	strscpy(rule->table, chain->table->name, sizeof(rule->table));
	strscpy(rule->chain, READ_ONCE(chain->name), sizeof(rule->chain));
}

static noinline void note_policy(struct trail *trail,
				 const struct nft_chain *chain)
{
	u32 at = (u32)(chain->handle + chain->table->handle) % POLICIES;
	struct policy *policy = &trail->policies[at];
	struct pd_rule *rule = &policy->blame.rule;

	trail->latest_policy = policy;
	trail->otherwise = &policy->blame;
	if (READ_ONCE(policy->chain) == chain)
		return;
	policy->blame = (struct pd_blame){ .kind = PD_KIND_POLICY };
	name_chain(rule, chain);
	policy->blame.digest = jhash(rule, sizeof(*rule), 0);
	WRITE_ONCE(policy->chain, chain);
}

static __always_inline struct step step_into(const struct trail *trail,
					     const struct nft_chain *chain)
{
	return (struct step){ chain,
			      trail->generation ?
				      rcu_dereference(chain->blob_gen_1) :
				      rcu_dereference(chain->blob_gen_0) };
}

void notrace pd_firewall_chain(const struct nft_pktinfo *pkt,
			       const struct nft_chain *chain)
{
	struct trail *trail;

	if (unlikely(!READ_ONCE(chains_traced)))
		return;
	trail = get_trail();
	enter(trail, pkt->skb);
	trail->generation = READ_ONCE(nft_net(pkt)->nft.gencursor);
	trail->steps[0] = step_into(trail, chain);
	trail->depth = 1;
	if (READ_ONCE(nft_base_chain(chain)->policy) != NF_DROP)
		trail->otherwise = NULL;
	else if (likely(READ_ONCE(trail->latest_policy->chain) == chain))
		trail->otherwise = &trail->latest_policy->blame;
	else
		note_policy(trail, chain);
	put_trail();
}

/* Chains return without a word. NULL if a commit has come in between. */
static const struct step *return_to(struct trail *trail,
				    const struct nft_expr *expr)
{
	for (; trail->depth; trail->depth--) {
		const struct step *step = &trail->steps[trail->depth - 1];

		if ((unsigned long)expr - (unsigned long)step->blob->data <
		    step->blob->size)
			return step;
	}
	trail->otherwise = &some_rule;
	return NULL;
}

/* This passes only rules that nftables has just evaluated. */
static const struct nft_rule_dp *find_rule(const struct step *step,
					   const struct nft_expr *expr)
{
	const struct nft_rule_dp *rule = (const void *)step->blob->data;
	const void *end;

	while ((end = rule->data + rule->dlen) <= (const void *)expr)
		rule = end;

	/* A verdict map may serve as a mere set, earlier in a rule. */
	return end == (const void *)expr + expr->ops->size ? rule : NULL;
}

static bool is_named(const struct doom *doom, const struct step *step,
		     const struct nft_expr *expr)
{
	const struct nft_rule_dp *rule =
		(const void *)step->blob->data + doom->offset;

	return READ_ONCE(doom->expr) == expr &&
	       (const void *)rule < (const void *)expr &&
	       rule->handle == doom->blame.rule.handle &&
	       step->chain->table->handle == doom->blame.rule.table_handle;
}

static noinline void name_rule(struct doom *doom, const struct step *step,
			       const struct nft_expr *expr)
{
	const struct nft_rule_dp *rule = step ? find_rule(step, expr) : NULL;
	struct pd_blame *blame = blame_anew(doom, PD_KIND_RULE);

	if (!rule)
		return;
	name_chain(&blame->rule, step->chain);
	blame->rule.handle = rule->handle;
	blame->digest = jhash2((const u32 *)rule->data, rule->dlen / 4, 0);
	doom->offset = (const u8 *)rule - step->blob->data;
	WRITE_ONCE(doom->expr, expr);
}

static void follow(struct trail *trail, const struct nft_expr *expr,
		   const struct sk_buff *skb, const struct nft_verdict *verdict)
{
	const struct step *step = return_to(trail, expr);

	if (verdict->code == NF_DROP) {
		struct doom *doom = doom_of(trail, skb);

		if (unlikely(!step || !is_named(doom, step, expr)))
			name_rule(doom, step, expr);
		doom->blame.generation = trail->generation;
	} else if (step &&
		   (verdict->code == NFT_JUMP || verdict->code == NFT_GOTO)) {
		trail->depth += verdict->code == NFT_JUMP &&
				trail->depth < ARRAY_SIZE(trail->steps);
		trail->steps[trail->depth - 1] =
			step_into(trail, verdict->chain);
	}
}

/* @verdict is NULL if there is one, but no telling which. */
static noinline void judge_slowly(const struct nft_expr *expr,
				  const struct sk_buff *skb,
				  const struct nft_verdict *verdict)
{
	struct trail *trail = get_trail();

	if (!is_owner(&trail->owner, skb) || !READ_ONCE(chains_traced)) {
		if (verdict && verdict->code == NF_DROP)
			blame_anew(doom_of(trail, skb), PD_KIND_RULE);
	} else if (verdict) {
		follow(trail, expr, skb, verdict);
	} else {
		trail->otherwise = &some_rule;
	}
	put_trail();
}

/* If the trail is another packet's, that one may at worst lose its policy. */
static __always_inline void judge(const struct nft_expr *expr,
				  const struct sk_buff *skb,
				  const struct nft_verdict *verdict)
{
	if ((s32)verdict->code > NF_DROP)
		set_otherwise(NULL);
	else
		judge_slowly(expr, skb, verdict);
}

void notrace pd_firewall_immediate(const struct nft_expr *expr,
				   const struct nft_pktinfo *pkt)
{
	const struct nft_immediate_expr *immediate = nft_expr_priv(expr);

	if (immediate->dreg == NFT_REG_VERDICT)
		judge(expr, pkt->skb, &immediate->data.verdict);
}

/* An element's limit or quota may cancel its verdict. */
static bool is_certain(const struct nft_set_ext *ext)
{
	const struct nft_set_elem_expr *all;
	const struct nft_expr *expr;
	u32 size;

	if (!nft_set_ext_exists(ext, NFT_SET_EXT_EXPRESSIONS))
		return true;
	all = nft_set_ext_expr(ext);
	nft_setelem_expr_foreach(expr, all, size)
	{
		if (strcmp(expr->ops->type->name, "counter"))
			return false;
	}
	return true;
}

/* A map's verdict is known only on return, so look it up: that changes nothing. */
void pd_firewall_lookup(const struct nft_expr *expr,
			const struct nft_regs *regs,
			const struct nft_pktinfo *pkt)
{
	const struct pd_nft_lookup *lookup = pd_nft_lookup_of(expr);
	typeof(find_catchall) catchall = READ_ONCE(find_catchall);
	const struct nft_set_ext *ext;

	if ((lookup && lookup->set->dtype != NFT_DATA_VERDICT) ||
	    !READ_ONCE(chains_traced))
		return;
	/* Under PREEMPT_RT sets sleep, which another tracer may have ruled out. */
	if (!lookup || (IS_ENABLED(CONFIG_PREEMPT_RT) && !preemptible())) {
		judge_slowly(expr, pkt->skb, NULL);
		return;
	}
	ext = pd_nft_set_find(nft_net(pkt), lookup->set,
			      &regs->data[lookup->sreg]);
	if (!ext && catchall)
		ext = catchall(nft_net(pkt), lookup->set);
	if (ext && is_certain(ext))
		judge(expr, pkt->skb, &nft_set_ext_data(ext)->verdict);
	else if (ext || (!catchall && !list_empty(&lookup->set->catchall_list)))
		judge_slowly(expr, pkt->skb, NULL);
}

void pd_firewall_reject(const struct nft_expr *expr,
			const struct nft_pktinfo *pkt)
{
	static const struct nft_verdict drop = { .code = NF_DROP };

	judge(expr, pkt->skb, &drop);
}

void pd_firewall_target(const struct nft_expr *expr,
			const struct nft_pktinfo *pkt)
{
	const struct xt_target *target = expr->ops->data;

	if (!strcmp(target->name, "REJECT"))
		pd_firewall_reject(expr, pkt);
	else if (!strcmp(target->name, "NFQUEUE") ||
		 !strcmp(target->name, "SYNPROXY"))
		pd_firewall_other_verdict();
}

/* The packet may leave its chain here, and then the policy is not to blame. */
void pd_firewall_other_verdict(void)
{
	set_otherwise(&some_rule);
}

/* x_tables calls nothing for a verdict, so only its counters can say more. */
void pd_firewall_table(const struct xt_table *table, const struct sk_buff *skb,
		       const struct nf_hook_state *state)
{
	static const char hooks[NF_INET_NUMHOOKS][16] = { "PREROUTING", "INPUT",
							  "FORWARD", "OUTPUT",
							  "POSTROUTING" };
	struct trail *trail = get_trail();
	struct pd_rule *rule = &trail->table.rule;

	/* This packet may be REJECT's answer to the one before. */
	if (state->hook == NF_INET_LOCAL_OUT &&
	    trail->otherwise == &trail->table && trail->owner.skb != skb &&
	    rule->chain[0] != 'P' && is_owner(&trail->owner, trail->owner.skb))
		*blame_anew(doom_of(trail, trail->owner.skb), PD_KIND_RULE) =
			trail->table;
	enter(trail, skb);
	trail->depth = 0;
	trail->otherwise = &trail->table;
	trail->table.kind = PD_KIND_RULE;
	rule->family = table->af;
	rule->legacy = true;
	memcpy(rule->table, table->name, sizeof(table->name));
	memcpy(rule->chain, hooks[state->hook % NF_INET_NUMHOOKS],
	       sizeof(*hooks));
	put_trail();
}

void pd_firewall_threat(const struct sk_buff *skb, enum pd_kind kind)
{
	struct trail *trail = get_trail();

	if (skb) {
		blame_anew(doom_of(trail, skb), kind);
	} else {
		trail->owner = owner_of(NULL);
		trail->otherwise = &table_full;
		for (u32 i = 0; i < ARRAY_SIZE(trail->dooms); i++) {
			if (trail->dooms[i].blame.rule.legacy)
				trail->dooms[i].owner.skb = NULL;
		}
	}
	put_trail();
}

/* Two connections that clash without NAT are no fault of its. */
static bool is_translated(const struct sk_buff *skb)
{
#if IS_ENABLED(CONFIG_NF_CONNTRACK)
	enum ip_conntrack_info info;
	const struct nf_conn *ct = nf_ct_get(skb, &info);

	return ct && READ_ONCE(ct->status) & IPS_NAT_MASK;
#else
	return false;
#endif
}

/* Of netfilter's callers, only an older bridge gives its drops no reason. */
static bool is_verdict(const struct pd_blame *blame)
{
	return blame->rule.family == NFPROTO_BRIDGE ||
	       (blame->rule.handle && !blame->rule.legacy);
}

const struct pd_blame *pd_firewall_blame(const struct sk_buff *skb,
					 bool owns_up)
{
	struct trail *trail = &this_cpu_ptr(trails)->of[!!in_serving_softirq()];
	const struct pd_blame *blame = NULL;

	if (in_hardirq() || in_nmi())
		return NULL;
	if (is_owner(&trail->owner, skb) ||
	    (is_owner(&trail->owner, NULL) && owns_up && !skb_get_nfct(skb))) {
		blame = trail->otherwise;
		trail->otherwise = NULL;
	}
	for (u32 i = 0; i < ARRAY_SIZE(trail->dooms); i++) {
		if (!is_owner(&trail->dooms[i].owner, skb))
			continue;
		trail->dooms[i].owner.skb = NULL;
		blame = &trail->dooms[i].blame;
	}
	if (!blame || !(owns_up || is_verdict(blame)) ||
	    (blame->kind == PD_KIND_NAT_EXHAUSTED && !is_translated(skb)))
		return NULL;
	return blame;
}

/* Names may change, and memory go to other rules. */
void pd_firewall_commit(void)
{
	struct trail *trail;
	int cpu;

	for_each_trail(trail, cpu) {
		for (u32 i = 0; i < ARRAY_SIZE(trail->dooms); i++)
			WRITE_ONCE(trail->dooms[i].expr, NULL);
		for (u32 i = 0; i < POLICIES; i++)
			WRITE_ONCE(trail->policies[i].chain, NULL);
	}
}

/* No reference: the function is called only from within its own module. */
void pd_firewall_follow(bool all, bool nftables)
{
	typeof(find_catchall) catchall = symbol_get(nft_set_catchall_lookup);
	struct trail *trail;
	int cpu;

	/* Whatever was noted before may have been freed unseen. */
	if (!chains_traced) {
		pd_firewall_commit();
		for_each_trail(trail, cpu)
			WRITE_ONCE(trail->owner.task, NULL);
	}
	WRITE_ONCE(find_catchall, catchall);
	if (catchall)
		symbol_put(nft_set_catchall_lookup);
	WRITE_ONCE(traced, all);
	WRITE_ONCE(chains_traced, all && nftables);
}

bool pd_firewall_is_followed(void)
{
	return READ_ONCE(traced);
}

int __init pd_firewall_init(void)
{
	struct trail *trail;
	int cpu;

	trails = alloc_percpu(struct trails);
	if (!trails)
		return -ENOMEM;
	for_each_trail(trail, cpu)
		trail->latest_policy = trail->policies;
	return 0;
}

void pd_firewall_uninit(void)
{
	free_percpu(trails);
}
