// SPDX-License-Identifier: GPL-2.0
#include "caveat.h"
#include "conntrack.h"
#include "devices.h"
#include "egress.h"
#include "ingress.h"
#include "netns_hooks.h"
#include "recheck.h"

#define POLL_PERIOD (100 * NSEC_PER_MSEC)

#define for_each_netns_of(netns, of_set)                     \
	list_for_each_entry_rcu(netns, &pd_namespaces, list, \
				lockdep_rtnl_is_held())      \
		if ((netns)->set == (of_set))

static u32 all_sources(const struct pd_tap_set *set)
{
	return BIT(set->engine->sources) - 1;
}

/* Without a detour's tap, any source may seem to have lost a packet. */
static u32 sources_of(const struct pd_tap *tap)
{
	return tap->source == PD_DETOUR ? all_sources(tap->set) :
					  BIT(tap->source);
}

void pd_taps_give_up(struct pd_tap_set *set, u32 sources, u32 caveat)
{
	pd_for_each_source(s, sources & all_sources(set)) {
		struct pd_source *source = &set->engine->source[s];

		WRITE_ONCE(source->caveats, source->caveats | caveat);
		pd_coverage_end(&source->coverage);
	}
}

/* @sources have been blind from @since, or may be until resume(). */
static void pause(struct pd_tap_set *set, u32 sources, u64 since)
{
	u64 delay = set->engine->config.max_delay;

	/* A fragment's verdict comes two delays on, and looks one back. */
	pd_for_each_source(s, sources)
		pd_coverage_pause(&set->engine->source[s].coverage, since,
				  delay == PD_DELAY_NONE ?
					  U64_MAX :
					  3 * delay + NSEC_PER_SEC);
}

static void resume(struct pd_tap_set *set, u32 sources)
{
	pd_for_each_source(s, sources)
		pd_coverage_resume(&set->engine->source[s].coverage);
}

int pd_tap_attach(struct pd_tap *tap)
{
	int in = tap->directions & PD_DIR_IN ? pd_ingress_attach(tap) : 0;
	int out = tap->directions & PD_DIR_OUT ? pd_egress_attach(tap) : 0;

	return in ?: out;
}

static void reattach(struct pd_tap *tap, u64 since)
{
	pause(tap->set, sources_of(tap), since);
	if (pd_tap_attach(tap))
		pd_taps_give_up(tap->set, sources_of(tap), PD_CAVEAT_GONE);
	resume(tap->set, sources_of(tap));
}

/* A notifier may run under the device's own lock, which this takes. */
static bool lacks_promisc(const struct pd_tap *tap)
{
	return tap->set->engine->config.promisc && tap->source != PD_DETOUR &&
	       !tap->reversed && !pd_tap_has(tap, PD_TAP_PROMISC);
}

static bool was_blind(const struct pd_tap *tap)
{
	return pd_ingress_is_bypassed(tap) || pd_flowtable_is_stale(tap) ||
	       lacks_promisc(tap);
}

/* Has a filter been leaving out packets that NAT might have made it pass? */
static bool has_new_nat(const struct pd_netns *netns)
{
	const struct pd_rules *rules = &netns->set->engine->rules;
	bool found;

	if (!rules->filter || !rules->covers.loosely ||
	    READ_ONCE(rules->translated))
		return false;
	rcu_read_lock();
	found = pd_net_may_translate(netns->net);
	rcu_read_unlock();
	return found;
}

static void mend_netns(struct pd_netns *netns)
{
	struct pd_tap_set *set = netns->set;
	bool translates = has_new_nat(netns);

	/* A packet that went unheard may have come from any tap. */
	if (!translates && !pd_netns_hooks_has_missed(netns))
		return;
	pause(set, all_sources(set), READ_ONCE(set->rechecked));
	if (translates)
		WRITE_ONCE(set->engine->rules.translated, true);
	if (pd_netns_hooks_attach(netns))
		pd_taps_give_up(set, all_sources(set), PD_CAVEAT_GONE);
	resume(set, all_sources(set));
}

static void mend_tap(struct pd_tap *tap)
{
	if (pd_flowtable_is_stale(tap))
		pd_flowtable_refresh(tap);
	if (pd_ingress_is_bypassed(tap))
		pd_caveats_add(tap, PD_CAVEAT_TC);
	if (lacks_promisc(tap))
		pd_tap_set(tap, PD_TAP_PROMISC,
			   !dev_set_promiscuity(tap->dev, 1));
	reattach(tap, READ_ONCE(tap->set->rechecked));
}

static void mend(struct pd_tap_set *set)
{
	struct pd_netns *netns;
	struct pd_tap *tap;

	for_each_netns_of(netns, set)
		mend_netns(netns);
	list_for_each_entry(tap, &set->taps, list) {
		if (was_blind(tap))
			mend_tap(tap);
	}
}

static void poll_qdiscs(struct pd_tap_set *set, u64 now)
{
	const struct net *net = set->one_namespace ? set->source->net : NULL;
	struct pd_set *packets = set->engine->set;

	if (now - set->polled < POLL_PERIOD ||
	    pd_set_waiting_until(packets) < pd_set_settled(packets))
		return;
	set->polled = now;
	pd_set_queued_since(packets,
			    pd_devices_queued_since(net, now,
						    pd_set_settled(packets)));
}

/* Nothing announces a tc qdisc or program, so this has to look. */
bool pd_taps_recheck(struct pd_tap_set *set)
{
	u64 now = ktime_get_ns();
	struct pd_netns *netns;
	struct pd_tap *tap;
	bool blind = false;

	rcu_read_lock();
	for_each_netns_of(netns, set)
		blind |= pd_netns_hooks_has_missed(netns) || has_new_nat(netns);
	list_for_each_entry_rcu(tap, &set->taps, list)
		blind |= was_blind(tap);
	rcu_read_unlock();
	if (blind) {
		if (!rtnl_trylock())
			return false;
		mend(set);
		rtnl_unlock();
	}
	WRITE_ONCE(set->rechecked, now);
	poll_qdiscs(set, now);
	return true;
}

void pd_taps_survey(struct pd_tap_set *set)
{
	struct pd_netns *netns;
	struct pd_tap *tap;

	mend(set);
	for_each_netns_of(netns, set)
		pd_readings_take(&netns->readings);
	list_for_each_entry(tap, &set->taps, list) {
		if (tap->source != PD_DETOUR)
			pd_caveats_survey(tap);
	}
}

void pd_taps_leave_netfilter(void)
{
	struct pd_netns *netns;
	struct pd_tap *tap;
	u32 bucket;

	list_for_each_entry(netns, &pd_namespaces, list) {
		mend(netns->set);
		if (pd_netns_hooks_attach(netns))
			pd_taps_give_up(netns->set, U32_MAX, PD_CAVEAT_GONE);
	}
	hash_for_each(pd_taps, bucket, tap, by_device) {
		if (pd_tap_has(tap, PD_TAP_INGRESS_HOOK | PD_TAP_EGRESS_HOOK))
			reattach(tap, ktime_get_ns());
	}
}
