// SPDX-License-Identifier: GPL-2.0
/*
 * Not kprobes, which cost several times as much and take a grace period each to
 * remove. One ftrace_ops serves all the functions.
 */
#include <linux/kprobes.h>
#include <linux/module.h>
#include <net/inet_connection_sock.h>

#include "calls.h"
#include "compat/ftrace.h"
#include "compat/kernel.h"
#include "drops.h"
#include "egress.h"
#include "probe.h"
#include "site.h"

#ifdef PD_FTRACE_FLAGS

/* ftrace's call may follow a landing pad. */
#define PROLOGUE 16

/* Monitors that follow one another need not patch the kernel each time. */
#define LINGER (2 * HZ)

/* The first are called for packets that are accepted, and so are tested first. */
enum {
	CHAIN,
	IMMEDIATE,
	LOOKUP,
	REDIRECT,
	COMMIT,
};

struct call {
	const char *module; /* unless it is built in */
	const char *name;
	void (*handler)(struct ftrace_regs *regs, unsigned long caller);
};

#define ARG(n) pd_ftrace_argument(regs, n)
#define HANDLER(name, body)                                              \
	static void name(struct ftrace_regs *regs, unsigned long caller) \
	{                                                                \
		body;                                                    \
	}

HANDLER(on_chain, pd_firewall_chain(ARG(0), ARG(1)))
HANDLER(on_immediate, pd_firewall_immediate(ARG(0), ARG(2)))
HANDLER(on_lookup, pd_firewall_lookup(ARG(0), ARG(1), ARG(2)))
HANDLER(on_target, pd_firewall_target(ARG(0), ARG(2)))
HANDLER(on_reject, pd_firewall_reject(ARG(0), ARG(2)))
HANDLER(on_other_verdict, pd_firewall_other_verdict())
HANDLER(on_new_rule, pd_sites_new_rule(ARG(1), ARG(2)))
HANDLER(on_commit, pd_sites_commit(ARG(0)); pd_firewall_commit())
HANDLER(on_table, pd_firewall_table(ARG(0), ARG(1), ARG(2)))
HANDLER(on_early_drop, pd_firewall_threat(NULL, PD_KIND_CONNTRACK_FULL))
HANDLER(on_clash, pd_firewall_threat(ARG(0), PD_KIND_NAT_EXHAUSTED))
HANDLER(on_no_server, pd_firewall_threat(ARG(1), PD_KIND_NO_BACKEND))
HANDLER(on_syn, pd_drops_syn(ARG(2), ARG(3), caller))
HANDLER(on_ack4, pd_drops_handshake(ARG(0), ARG(1), ETH_P_IP, caller))
HANDLER(on_ack6, pd_drops_handshake(ARG(0), ARG(1), ETH_P_IPV6, caller))
HANDLER(on_redirect, pd_egress_redirecting(ARG(0)))
HANDLER(on_loop, pd_egress_looped(ARG(0), ARG(1)))

static void on_peer(struct ftrace_regs *regs, unsigned long caller);

static const struct call calls[] = {
	[CHAIN] = { "nf_tables", "nft_do_chain", on_chain },
	[IMMEDIATE] = { "nf_tables", "nft_immediate_eval", on_immediate },
	[LOOKUP] = { "nf_tables", "nft_lookup_eval", on_lookup },
	[REDIRECT] = { "", "skb_do_redirect", on_redirect },
	[COMMIT] = { "nf_tables", "nf_tables_commit", on_commit },
	{ "veth", "veth_peer_dev", on_peer },
	{ "netkit", "netkit_peer_dev", on_peer },
	{ "", "dev_forward_skb", on_loop },
	{ "ip_tables", "ipt_do_table", on_table },
	{ "ip6_tables", "ip6t_do_table", on_table },
	{ "nft_compat", "nft_target_eval_xt", on_target },
	{ "", "tcp_conn_request", on_syn },
	{ "", "tcp_v4_syn_recv_sock", on_ack4 },
	{ "ipv6", "tcp_v6_syn_recv_sock", on_ack6 },
	{ "nft_reject_inet", "nft_reject_inet_eval", on_reject },
	{ "nft_reject_ipv4", "nft_reject_ipv4_eval", on_reject },
	{ "nft_reject_ipv6", "nft_reject_ipv6_eval", on_reject },
	{ "nft_reject_bridge", "nft_reject_bridge_eval", on_reject },
	{ "nft_reject_netdev", "nft_reject_netdev_eval", on_reject },
	{ "nft_queue", "nft_queue_eval", on_other_verdict },
	{ "nft_queue", "nft_queue_sreg_eval", on_other_verdict },
	{ "nft_fwd_netdev", "nft_fwd_netdev_eval", on_other_verdict },
	{ "nft_fwd_netdev", "nft_fwd_neigh_eval", on_other_verdict },
	{ "nft_synproxy", "nft_synproxy_eval", on_other_verdict },
	{ "nft_synproxy", "nft_synproxy_obj_eval", on_other_verdict },
	{ "nf_conntrack", "early_drop", on_early_drop },
	{ "nf_conntrack", "nf_ct_resolve_clash", on_clash },
	{ "ip_vs", "ip_vs_leave", on_no_server },
	{ "nf_tables", "nf_tables_newrule", on_new_rule },
};

static DEFINE_MUTEX(lock); /* guards all below */
static unsigned long addresses[ARRAY_SIZE(calls)] __read_mostly; /* or 0 */
static bool searched, registered;
static u32 users, found;

/* Only a call from skb_do_redirect() comes with a packet. */
static void on_peer(struct ftrace_regs *regs, unsigned long caller)
{
	if (caller - READ_ONCE(addresses[REDIRECT]) < SZ_4K)
		pd_egress_redirected(ARG(0));
}

static noinline void dispatch_rest(unsigned long ip, unsigned long caller,
				   struct ftrace_regs *regs)
{
	for (u32 i = LOOKUP; i < ARRAY_SIZE(calls); i++) {
		if (ip - READ_ONCE(addresses[i]) <= PROLOGUE) {
			calls[i].handler(regs, caller);
			return;
		}
	}
}

/* Spelt out, so that the first two are direct calls. */
static void notrace dispatch(unsigned long ip, unsigned long caller,
			     struct ftrace_ops *ops, struct ftrace_regs *regs)
{
	if (ip - READ_ONCE(addresses[CHAIN]) <= PROLOGUE)
		on_chain(regs, caller);
	else if (ip - READ_ONCE(addresses[IMMEDIATE]) <= PROLOGUE)
		on_immediate(regs, caller);
	else
		dispatch_rest(ip, caller, regs);
}

/* Permanent, as a chain's verdict would be missed if ftrace were turned off. */
static struct ftrace_ops ops = {
	.func = dispatch,
	.flags = PD_FTRACE_FLAGS | FTRACE_OPS_FL_PERMANENT,
};

/* A kprobe that is never armed is a module's one way to a symbol's address. */
static unsigned long address_of(const char *name)
{
	struct kprobe kprobe = { .symbol_name = name,
				 .flags = KPROBE_FLAG_DISABLED };
	unsigned long address;

	if (register_kprobe(&kprobe))
		return 0;
	address = (unsigned long)kprobe.addr;
	unregister_kprobe(&kprobe);
	return address;
}

/* An ftrace_ops with no function in its filter would trace them all. */
static void settle(bool wanted)
{
	wanted = wanted && found;
	if (wanted && !registered) {
		int err = register_ftrace_function(&ops);

		registered = !err;
		pd_probes_set_ftrace_off(err == -EBUSY);
	}
	pd_firewall_follow(wanted && registered,
			   addresses[CHAIN] && addresses[IMMEDIATE] &&
				   addresses[LOOKUP] && addresses[COMMIT]);
	if (!wanted && registered) {
		/* ftrace does not wait for a handler that sleeps in a set. */
		if (IS_ENABLED(CONFIG_PREEMPT_RT))
			synchronize_rcu();
		unregister_ftrace_function(&ops);
		registered = false;
	}
}

/* The functions of @module, or with NULL all. */
static void add_calls(const char *module)
{
	for (u32 i = 0; i < ARRAY_SIZE(calls); i++) {
		unsigned long address;

		if (addresses[i] || (module && strcmp(module, calls[i].module)))
			continue;
		address = address_of(calls[i].name);
		if (!address || ftrace_set_filter_ip(&ops, address, 0, 0))
			continue;
		WRITE_ONCE(addresses[i], address);
		found++;
	}
}

static void remove_calls(const struct module *module)
{
	for (u32 i = 0; i < ARRAY_SIZE(calls); i++) {
		unsigned long address = addresses[i];

		if (!address || !within_module(address, module))
			continue;
		WRITE_ONCE(addresses[i], 0);
		found--;
		settle(registered);
		ftrace_set_filter_ip(&ops, address, 1, 0);
		if (i == CHAIN)
			pd_sites_forget();
	}
}

/* modprobe returns after LIVE, and ftrace forgets a module after GOING. */
static int module_event(struct notifier_block *block, unsigned long state,
			void *data)
{
	const struct module *module = data;

	mutex_lock(&lock);
	if (state == MODULE_STATE_GOING) {
		remove_calls(module);
	} else if (state == MODULE_STATE_LIVE && searched) {
		add_calls(module->name);
		settle(users || registered);
	}
	mutex_unlock(&lock);
	return NOTIFY_DONE;
}

static struct notifier_block module_notifier = {
	.notifier_call = module_event,
};

static void rest(struct work_struct *work)
{
	mutex_lock(&lock);
	settle(users);
	mutex_unlock(&lock);
}

static DECLARE_DELAYED_WORK(resting, rest);

void pd_calls_get(void)
{
	mutex_lock(&lock);
	if (!searched)
		add_calls(NULL);
	searched = found;
	users++;
	settle(true);
	mutex_unlock(&lock);
}

void pd_calls_put(void)
{
	mutex_lock(&lock);
	if (!--users)
		mod_delayed_work(system_dfl_wq, &resting, LINGER);
	mutex_unlock(&lock);
}

int __init pd_calls_init(void)
{
	return register_module_notifier(&module_notifier);
}

/* The notifier goes last, so that no module leaves while it is traced. */
void pd_calls_uninit(void)
{
	cancel_delayed_work_sync(&resting);
	rest(NULL);
	unregister_module_notifier(&module_notifier);
	ftrace_free_filter(&ops);
}

#else

void pd_calls_get(void)
{
}

void pd_calls_put(void)
{
}

int __init pd_calls_init(void)
{
	return 0;
}

void pd_calls_uninit(void)
{
}

#endif
