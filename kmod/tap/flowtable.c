// SPDX-License-Identifier: GPL-2.0
/*
 * A flowtable forwards from port to port, past the VLAN, bridge and PPP devices
 * above them. A tap on such a device therefore also looks at the ports, and asks
 * the kernel, as the flowtable did, which frames there belong to its device.
 *
 * Nobody can tell beforehand which packets a flowtable will take. So incoming
 * ones are all taken at the port, and passed over if they reach the device too.
 */
#include <linux/if_pppox.h>
#include <linux/ppp_defs.h>

#include "caveat.h"
#include "engine/cpu_queue.h"
#include "probe.h"
#include "skb.h"
#include "way.h"

/* Longer than a packet waits in a backlog; PPP takes longer to reconnect. */
#define RECENTLY HZ

/* A frame on a port with a flowtable is held against each of these taps. */
#define MAX_UPPERS 64

/* The packet that this CPU is receiving. Bottom halves are off. */
struct reception {
	const struct task_struct *task;
	unsigned long serial;
	const struct sk_buff *skb; /* only if its port has a flowtable */
	int port;
};

/* Under PREEMPT_RT receptions preempt each other, so the last few are kept. */
#define RECEPTIONS (IS_ENABLED(CONFIG_PREEMPT_RT) ? 8 : 1)

static DEFINE_PER_CPU(struct reception, receptions[RECEPTIONS]);
static DEFINE_PER_CPU(unsigned long, last_serial);
static const u8 nobody[ETH_ALEN];
static LIST_HEAD(uppers);
static u32 num_uppers; /* under RTNL */

#define for_each_upper(tap, device)                       \
	list_for_each_entry_rcu(tap, &uppers, upper.list, \
				rcu_read_lock_any_held()) \
		if ((tap)->dev != (device) &&             \
		    net_eq(dev_net((tap)->dev), dev_net(device)))

/* This task's, or else the oldest. */
static struct reception *reception(void)
{
	struct reception *all = this_cpu_ptr(receptions), *oldest = all;

	for (u32 i = 0; i < RECEPTIONS; i++) {
		if (all[i].task == current)
			return &all[i];
		if (all[i].serial < oldest->serial)
			oldest = &all[i];
	}
	return oldest;
}

/* Of ingress hooks, those that are neither nftables chains nor taps. */
static bool has_flowtable(const struct net_device *dev)
{
	const struct nf_hook_entries *hooks = rcu_dereference_check(
		dev->nf_hooks_ingress, rcu_read_lock_any_held());

	for (u32 i = 0; hooks && i < hooks->num_hook_entries; i++) {
		const struct nf_hook_ops *ops =
			READ_ONCE(nf_hook_entries_get_hook_ops(hooks)[i]);

		if (ops->hook_ops_type != NF_HOOK_OP_NF_TABLES &&
		    ops->priority != INT_MIN)
			return true;
	}
	return false;
}

static bool push_encap(struct pd_port_path *path, __be16 proto, u16 id)
{
	if (path->count == PD_MAX_ENCAPS)
		return false;
	path->encap[path->count].proto = proto;
	path->encap[path->count++].id = id;
	return true;
}

static bool step_down(struct pd_port_path *path,
		      const struct net_device_path *step)
{
	if (step->type == DEV_PATH_VLAN || step->type == DEV_PATH_PPPOE)
		return push_encap(path, step->encap.proto, step->encap.id);
	if (step->type != DEV_PATH_BRIDGE)
		return false;
	if (step->bridge.vlan_mode == DEV_PATH_BR_VLAN_TAG)
		return push_encap(path, step->bridge.vlan_proto,
				  step->bridge.vlan_id);
	if (step->bridge.vlan_mode != DEV_PATH_BR_VLAN_KEEP && path->count)
		path->count--;
	return true;
}

/* From @dev towards the host @peer, as far as @stop or else the port. */
static void find_path(const struct net_device *dev, const u8 *peer,
		      const struct net_device *stop, struct pd_port_path *path)
{
	struct net_device_path_stack stack;

	*path = (struct pd_port_path){};
	if (pd_forward_path(dev, peer, &stack))
		return;
	for (int i = 0; i < stack.num_paths; i++) {
		const struct net_device_path *step = &stack.path[i];

		if (step->dev == stop || !step_down(path, step)) {
			path->port = step->dev ? step->dev->ifindex : 0;
			return;
		}
	}
}

/* What a flowtable may take: IP, perhaps for a device that is higher still. */
static bool is_offloadable(__be16 type)
{
	return type == htons(ETH_P_IP) || type == htons(ETH_P_IPV6) ||
	       type == htons(ETH_P_PPP_SES) || eth_type_vlan(type);
}

/* Is this such a frame, inside the tags and the session of @path? */
static bool follows(const struct sk_buff *skb, const struct pd_port_path *path)
{
	int offset = skb_mac_offset(skb) + 2 * ETH_ALEN;
	u32 left = path->count;
	const __be16 *word;
	__be16 buf[5];

	if (skb_vlan_tag_present(skb)) {
		if (!left--)
			return true;
		if (path->encap[left].proto != skb->vlan_proto ||
		    path->encap[left].id != skb_vlan_tag_get_id(skb))
			return false;
	}
	while ((word = skb_header_pointer(skb, offset, sizeof(buf), buf))) {
		if (!left--)
			return is_offloadable(word[0]);
		if (word[0] != path->encap[left].proto)
			return false;
		if (word[0] == htons(ETH_P_PPP_SES))
			return ntohs(word[2]) == path->encap[left].id &&
			       (word[4] == htons(PPP_IP) ||
				word[4] == htons(PPP_IPV6));
		if ((ntohs(word[1]) & VLAN_VID_MASK) != path->encap[left].id)
			return false;
		offset += VLAN_HLEN;
	}
	return false;
}

static bool is_addressed_to(const struct pd_tap *tap, const u8 *mac)
{
	return tap->ethernet &&
	       ether_addr_equal_unaligned(mac, tap->dev->dev_addr);
}

/* Is this frame, on @port, one between the tap's device and @peer? */
static bool belongs(const struct pd_tap *tap, const struct sk_buff *skb,
		    const struct net_device *port, const u8 *own,
		    const u8 *peer)
{
	struct pd_port_path path;

	if (!tap->ethernet)
		path = data_race(tap->upper.ppp); /* a torn one fits no frame */
	else if (is_addressed_to(tap, own))
		find_path(tap->dev, peer, port, &path);
	else
		return false;
	return path.port == port->ifindex && follows(skb, &path);
}

static void take(const struct pd_tap *tap, struct pd_frame *frame, u16 flags)
{
	if (!netif_is_bridge_master(tap->dev))
		frame->vlan = 0;
	pd_queue_take(this_cpu_ptr(tap->queues), frame, flags);
}

static void receive_at_port(const struct sk_buff *skb,
			    const struct net_device *port, unsigned long serial)
{
	const struct ethhdr *eth = eth_hdr(skb);
	struct pd_frame frame;
	struct pd_tap *tap;

	for_each_upper(tap, port) {
		if (!(tap->directions & PD_DIR_IN))
			continue;
		if (!belongs(tap, skb, port, eth->h_dest, eth->h_source)) {
			if (is_addressed_to(tap, eth->h_dest))
				this_cpu_ptr(tap->queues)->left_at_port =
					serial;
			continue;
		}
		if (jiffies - READ_ONCE(tap->upper.taken) > 0)
			WRITE_ONCE(tap->upper.taken, jiffies);
		if (pd_skb_is_back_from_ifb(skb))
			continue;
		pd_skb_incoming(skb, true, &frame);
		pd_way_in(tap, &frame);
		take(tap, &frame, pd_skb_may_be_lro(skb) ? PD_REC_OPAQUE : 0);
	}
}

static void on_receive(void *unused, struct sk_buff *skb)
{
	struct net_device *port = skb->dev;
	struct reception *now;

	/* A bridge passes up the packet that is being received already. */
	if (netif_is_bridge_master(port))
		return;
	pd_queue_lock();
	now = reception();
	now->task = current;
	now->serial = __this_cpu_inc_return(last_serial);
	now->skb = NULL;
	pd_queue_unlock();
	if (netif_is_lag_port(port))
		port = netdev_master_upper_dev_get_rcu(port) ?: port;
	if (likely(!has_flowtable(port)) || port->type != ARPHRD_ETHER ||
	    !skb_mac_header_was_set(skb))
		return;
	now->skb = skb;
	now->port = port->ifindex;
	receive_at_port(skb, port, now->serial);
}

static bool port_has_flowtable(const struct pd_tap *tap, int ifindex)
{
	const struct net_device *port =
		dev_get_by_index_rcu(dev_net(tap->dev), ifindex);

	return port && has_flowtable(port);
}

/*
 * The packet is judged again as at the port, since it may have come by way of a
 * backlog, as under PPP or RPS. The one exception is a frame that was left at the
 * port just now: a bridge has learnt its sender since, and would say otherwise.
 */
bool pd_flowtable_took(struct pd_tap *tap, const struct sk_buff *skb)
{
	const struct reception *now = reception();
	bool recent = jiffies - READ_ONCE(tap->upper.taken) <= RECENTLY;
	struct pd_port_path path;

	if (!is_offloadable(skb->protocol))
		return false;
	if (!tap->ethernet) {
		if (!port_has_flowtable(tap, READ_ONCE(tap->upper.ppp.port)))
			return false;
		if (!recent)
			WRITE_ONCE(tap->upper.stale, true);
		return recent;
	}
	if (likely(!recent) || !is_addressed_to(tap, eth_hdr(skb)->h_dest))
		return false;
	if (now->skb == skb &&
	    this_cpu_ptr(tap->queues)->left_at_port == now->serial)
		return false;
	find_path(tap->dev, eth_hdr(skb)->h_source, NULL, &path);
	return port_has_flowtable(tap, path.port);
}

/* A newer flowtable does the work of an IPIP tunnel too, which blinds its tap. */
static bool is_bypassed_tunnel(const struct net_device *dev)
{
	struct net_device_path_stack stack;
	bool bypassed = false;

	if (dev->type != ARPHRD_TUNNEL && dev->type != ARPHRD_TUNNEL6)
		return false;
	rcu_read_lock();
	if (!pd_forward_path(dev, nobody, &stack)) {
		for (int i = 1; i < stack.num_paths && stack.path[i].dev; i++)
			bypassed |= has_flowtable(stack.path[i].dev);
	}
	rcu_read_unlock();
	return bypassed;
}

static int offloads(struct net_device *dev, struct netdev_nested_priv *unused)
{
	return has_flowtable(dev);
}

static bool is_bypassed(const struct pd_tap *tap)
{
	struct netdev_nested_priv walk = {};
	bool bypassed;

	if (!tap->upper.excess)
		return is_bypassed_tunnel(tap->dev);
	rcu_read_lock();
	bypassed = netdev_walk_all_lower_dev_rcu(tap->dev, offloads, &walk);
	rcu_read_unlock();
	return bypassed;
}

bool pd_flowtable_is_stale(const struct pd_tap *tap)
{
	return READ_ONCE(tap->upper.stale) || is_bypassed(tap);
}

/*
 * A packet that is routed is queued on the tap's device first. One that a
 * flowtable forwards may be queued on the port at once.
 */
static void on_queue(void *unused, struct sk_buff *skb)
{
	struct reception *now = reception();
	const struct pd_tap *tap;
	const struct ethhdr *eth;
	struct pd_frame frame;

	if (likely(now->skb != skb))
		return;
	now->skb = NULL;
	if (skb->skb_iif != now->port || skb->dev->type != ARPHRD_ETHER)
		return;
	eth = eth_hdr(skb);
	for_each_upper(tap, skb->dev) {
		if (!(tap->directions & PD_DIR_OUT) ||
		    !belongs(tap, skb, skb->dev, eth->h_source, eth->h_dest))
			continue;
		pd_skb_outgoing(skb, true, &frame);
		pd_way_out(tap, skb, &frame);
		take(tap, &frame, 0);
	}
}

static struct pd_probe receive = { "netif_receive_skb", on_receive };
static struct pd_probe dev_queue = { "net_dev_queue", on_queue };

/* Not for each packet: older kernels can crash if asked while PPP hangs up. */
void pd_flowtable_refresh(struct pd_tap *tap)
{
	struct pd_port_path path;

	if (tap->dev->type != ARPHRD_PPP || pd_tap_has(tap, PD_TAP_PPP)) {
		/* The gap must last until a look finds the flowtable gone. */
		WRITE_ONCE(tap->upper.stale, is_bypassed(tap));
		if (tap->upper.stale)
			pd_caveats_add(tap, PD_CAVEAT_OFFLOAD);
		return;
	}
	rcu_read_lock();
	find_path(tap->dev, nobody, NULL, &path);
	rcu_read_unlock();
	tap->upper.ppp = path;
	WRITE_ONCE(tap->upper.stale, false);
}

int pd_flowtable_attach(struct pd_tap *tap)
{
	const struct net_device *dev = tap->dev;
	int err;

	/* The port itself is tapped, unless the user has named the device. */
	if (pd_is_machine(tap->set) || tap->source == PD_DETOUR)
		return 0;
	if (!is_vlan_dev(dev) && !netif_is_bridge_master(dev) &&
	    dev->type != ARPHRD_PPP)
		return 0;
	tap->upper.excess = num_uppers >= MAX_UPPERS && tap->ethernet;
	if (tap->upper.excess)
		return 0;
	tap->upper.taken = jiffies - 2 * RECENTLY;
	pd_flowtable_refresh(tap);
	err = pd_probe_get(&dev_queue);
	if (err)
		return err;
	err = pd_tap_probe(tap, PD_TAP_PORTS, &receive);
	if (err) {
		pd_probe_put(&dev_queue);
		return err;
	}
	list_add_rcu(&tap->upper.list, &uppers);
	num_uppers++;
	return 0;
}

void pd_flowtable_detach(struct pd_tap *tap)
{
	if (!pd_tap_has(tap, PD_TAP_PORTS))
		return;
	list_del_rcu(&tap->upper.list);
	num_uppers--;
	pd_tap_unprobe(tap, PD_TAP_PORTS, &receive);
	pd_probe_put(&dev_queue);
}
