// SPDX-License-Identifier: GPL-2.0
#include <linux/glob.h>
#include <net/rtnetlink.h>

#include "members.h"
#include "stacking.h"

#define BOTH (PD_DIR_IN | PD_DIR_OUT)

void pd_request_expand(struct pd_request *request)
{
	struct pd_source_request *source = request->source;

	if (request->sources != 1 || source->members != 1 ||
	    source->directions != BOTH ||
	    strcmp(source->ifnames[0], PD_MACHINE))
		return;
	request->machine = true;
	request->sources = 2;
	source[PD_LEAVES] = *source;
	source[PD_ENTERS].directions = PD_DIR_IN;
	source[PD_LEAVES].directions = PD_DIR_OUT;
	strlcat(source[PD_ENTERS].label, ":in", PD_LABEL_SIZE);
	strlcat(source[PD_LEAVES].label, ":out", PD_LABEL_SIZE);
}

static struct net_device *member(const struct pd_source_request *source, u32 i)
{
	return __dev_get_by_name(source->net, source->ifnames[i]);
}

/* An interface of just that name comes first. */
static bool is_glob(const struct pd_source_request *source, u32 i)
{
	return strpbrk(source->ifnames[i], "*?[") && !member(source, i);
}

static bool is_same(const struct pd_source_request *a, u32 i,
		    const struct pd_source_request *b, u32 j)
{
	if (is_glob(a, i))
		return a->net == b->net &&
		       !strcmp(a->ifnames[i], b->ifnames[j]);
	return member(a, i) == member(b, j);
}

/* Does a member before member @i of source @s see the same packets? */
static bool is_repeat(const struct pd_request *request, u32 s, u32 i)
{
	const struct pd_source_request *source = &request->source[s];

	for (const struct pd_source_request *other = request->source;
	     other <= source; other++) {
		for (u32 j = 0; j < (other == source ? i : other->members);
		     j++) {
			if (other->directions & source->directions &&
			    is_same(source, i, other, j))
				return true;
		}
	}
	return false;
}

static int check_member(const struct pd_request *request, u32 s, u32 i,
			struct pd_refusal *why)
{
	const struct pd_source_request *source = &request->source[s];
	const char *name = source->ifnames[i];

	if (!member(source, i) && !strcmp(name, PD_MACHINE))
		return pd_refuse(
			why, -EINVAL,
			"%s is the whole namespace, with nothing left to compare it with; give it alone",
			name);
	if (!member(source, i) && !is_glob(source, i))
		return pd_refuse(
			why, -ENODEV,
			"no interface named %.64s; `ip link` lists them", name);
	if (is_repeat(request, s, i))
		return pd_refuse(
			why, -EINVAL,
			"%.64s is given twice; name different interfaces, or one as :in and as :out",
			name);
	return 0;
}

int pd_request_check(const struct pd_request *request, struct pd_refusal *why)
{
	int err = 0;

	if (request->machine && request->config.match == PD_MATCH_FRAME)
		return pd_refuse(
			why, -EINVAL,
			"--match frame compares frames, and sockets have none; name two interfaces");
	if (request->machine && request->key)
		return pd_refuse(
			why, -EINVAL,
			"a whole machine cannot be compared with another; name its interfaces");
	for (u32 s = 0; !request->machine && s < request->sources; s++) {
		for (u32 i = 0; !err && i < request->source[s].members; i++)
			err = check_member(request, s, i, why);
	}
	return err;
}

void pd_members_init(struct pd_tap_set *set, const struct pd_request *request)
{
	set->one_namespace = true;
	for (u32 s = 0; s < request->sources; s++) {
		const struct pd_source_request *source = &request->source[s];

		set->source[s] = *source;
		set->one_namespace &= source->net == request->source->net;
		for (u32 i = 0; i < source->members; i++)
			set->globs[s] |= is_glob(source, i) << i;
	}
}

static bool names(const struct pd_netns *netns, u32 s,
		  const struct net_device *dev)
{
	const struct pd_source_request *source = &netns->set->source[s];
	const struct pd_tap *tap;

	pd_for_each_tap(tap, dev) {
		if (tap->netns == netns && tap->source == s && tap->by_name)
			return true;
	}
	/* One that takes a member's place does not bring an ended source back. */
	if (netns->set->engine->source[s].coverage.until != U64_MAX)
		return false;
	for (u32 i = 0; i < source->members; i++) {
		if (!(netns->set->globs[s] & BIT(i)) &&
		    member(source, i) == dev)
			return true;
	}
	return false;
}

static bool globs(const struct pd_tap_set *set, u32 s,
		  const struct net_device *dev)
{
	pd_for_each_source(i, set->globs[s]) {
		if (glob_match(set->source[s].ifnames[i], dev->name))
			return true;
	}
	return false;
}

/* Each direction goes to one source: one that names it, or else the first. */
static u32 find_sources(const struct pd_netns *netns, struct net_device *dev,
			struct pd_membership *is)
{
	const struct pd_tap_set *set = netns->set;
	u32 here = set->engine->params.same_host[netns->source];
	u32 left = BOTH;

	pd_for_each_source(s, here) {
		if (!names(netns, s, dev))
			continue;
		is->by_name |= BIT(s);
		is->directions[s] = set->source[s].directions & left;
		left &= ~is->directions[s];
	}
	pd_for_each_source(s, here & ~is->by_name) {
		if (!globs(set, s, dev))
			continue;
		is->directions[s] = set->source[s].directions & left;
		left &= ~is->directions[s];
	}
	return left;
}

/* In its routed modes, ipvlan sends by way of the host's own output hook. */
static bool sends_as_host(const struct net_device *dev)
{
	return dev->flags & IFF_NOARP && dev->rtnl_link_ops &&
	       str_has_prefix(dev->rtnl_link_ops->kind, "ipv");
}

void pd_members_find(const struct pd_netns *netns, struct net_device *dev,
		     struct pd_membership *is)
{
	bool machine = pd_is_machine(netns->set);
	struct net_device *host = pd_dev_host(dev);
	u32 left = BOTH;

	*is = (struct pd_membership){};
	if (dev_net(dev) == netns->net && !machine)
		left = find_sources(netns, dev, is);
	if (netns->set->engine->exports)
		return;

	if (host && dev_net(host) == netns->net) {
		/* A source's own tap tells more, in whichever namespace. */
		if (!machine &&
		    (left != BOTH || pd_sources_on(netns->set, dev, BOTH)))
			return;
		is->host = host;
		is->directions[machine ? PD_LEAVES : PD_DETOUR] = PD_DIR_IN;
		if (machine && !sends_as_host(dev))
			is->directions[PD_ENTERS] = PD_DIR_OUT;
	} else if (dev_net(dev) == netns->net && pd_dev_is_edge(dev)) {
		is->directions[machine ? PD_LEAVES : PD_DETOUR] = left &
								  PD_DIR_OUT;
		if (machine)
			is->directions[PD_ENTERS] = PD_DIR_IN;
	}
}

struct link_walk {
	const struct pd_tap_set *set;
	u8 sources;
};

static u8 sources_beyond(const struct pd_tap_set *set, struct net_device *dev)
{
	struct net_device *peer = pd_dev_peer(dev);

	return peer ? pd_sources_on(set, peer, PD_DIR_IN) : 0;
}

static int add_lower(struct net_device *dev, struct netdev_nested_priv *priv)
{
	struct link_walk *walk = priv->data;

	walk->sources |= pd_sources_on(walk->set, dev, PD_DIR_OUT) |
			 sources_beyond(walk->set, dev);
	return 0;
}

static void link_one(const struct pd_tap_set *set, struct net_device *dev)
{
	struct link_walk walk = { set, sources_beyond(set, dev) };
	struct netdev_nested_priv lower = { .data = &walk };
	struct net_device *peer = pd_dev_peer(dev);
	struct pd_netns *netns;
	struct pd_tap *tap;

	pd_for_each_netns(netns, dev_net(dev)) {
		if (netns->set != set)
			continue;
		if (peer)
			WRITE_ONCE(netns->attached,
				   netns->attached |
					   pd_sources_on(set, peer, BOTH));
		if (!list_empty(&dev->adj_list.upper) &&
		    pd_sources_on(set, dev, PD_DIR_IN))
			WRITE_ONCE(netns->stacked, true);
	}
	if (pd_sources_on(set, dev, PD_DIR_OUT))
		netdev_walk_all_lower_dev(dev, add_lower, &lower);
	pd_for_each_tap(tap, dev) {
		if (tap->set == set && !tap->reversed)
			WRITE_ONCE(tap->leads, walk.sources);
	}
}

void pd_members_link(const struct pd_tap_set *set, struct net_device *dev)
{
	struct net_device *peer = pd_dev_peer(dev);

	if (pd_is_machine(set))
		return;
	link_one(set, dev);
	if (peer)
		link_one(set, peer);
}
