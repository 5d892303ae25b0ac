// SPDX-License-Identifier: GPL-2.0
#include <linux/hashtable.h>
#include <linux/slab.h>
#include <net/sch_generic.h>

#include "devices.h"
#include "engine/engine.h"

#define DEVICE_BITS 10

/* Twice as long as a packet waits by default. */
#define AFTERLIFE (120 * HZ)

static_assert(PD_IFNAME_SIZE == IFNAMSIZ);

struct known_device {
	struct hlist_node by_address; /* both RCU; written under RTNL */
	struct hlist_node by_index;
	const struct net_device *dev;
	const struct net *net;
	u32 ifindex;
	char name[IFNAMSIZ];
	atomic64_t emptied; /* when its qdiscs were last taken to be empty */
	atomic64_t drained; /* when they were first seen so; S64_MAX if not */
	struct list_head gone;
	unsigned long went;
	struct rcu_head rcu;
};

static DEFINE_READ_MOSTLY_HASHTABLE(addresses, DEVICE_BITS);
static DEFINE_READ_MOSTLY_HASHTABLE(indexes, DEVICE_BITS);
static LIST_HEAD(gone); /* oldest first; under RTNL */

static struct known_device *find(const struct net_device *dev)
{
	struct known_device *known;

	hash_for_each_possible_rcu(addresses, known, by_address,
				   (unsigned long)dev, lockdep_rtnl_is_held()) {
		if (known->dev == dev)
			return known;
	}
	return NULL;
}

bool pd_device_exists(const struct net_device *dev)
{
	return find(dev);
}

static void forget(unsigned long afterlife)
{
	struct known_device *known, *next;

	list_for_each_entry_safe(known, next, &gone, gone) {
		if (jiffies - known->went < afterlife)
			break;
		list_del(&known->gone);
		hash_del_rcu(&known->by_index);
		kfree_rcu(known, rcu);
	}
}

void pd_devices_add(const struct net_device *dev)
{
	struct known_device *known = kzalloc(sizeof(*known), PD_GFP);

	if (!known)
		return;
	known->dev = dev;
	known->net = dev_net(dev);
	known->ifindex = dev->ifindex;
	strscpy(known->name, dev->name, IFNAMSIZ);
	hash_add_rcu(addresses, &known->by_address, (unsigned long)dev);
	hash_add_rcu(indexes, &known->by_index,
		     (unsigned long)known->net + known->ifindex);
}

/* A reader may see a mix of the two names, but always the final NUL. */
void pd_devices_rename(const struct net_device *dev)
{
	struct known_device *known = find(dev);

	if (known)
		strscpy_pad(known->name, dev->name, IFNAMSIZ);
}

void pd_devices_del(const struct net_device *dev)
{
	struct known_device *known = find(dev);

	forget(AFTERLIFE);
	if (!known)
		return;
	hash_del_rcu(&known->by_address);
	known->went = jiffies;
	list_add_tail(&known->gone, &gone);
}

void pd_devices_uninit(void)
{
	forget(0);
}

/* The newest comes first, should an index have been used again. */
void pd_device_name(const struct net *net, u32 ifindex,
		    char name[PD_IFNAME_SIZE])
{
	const struct known_device *known;

	rcu_read_lock();
	hash_for_each_possible_rcu(indexes, known, by_index,
				   (unsigned long)net + ifindex) {
		if (known->net == net && known->ifindex == ifindex) {
			memcpy(name, known->name, IFNAMSIZ);
			break;
		}
	}
	rcu_read_unlock();
}

static bool holds_packets(const struct net_device *dev)
{
	for (u32 i = 0; i < READ_ONCE(dev->real_num_tx_queues); i++) {
		const struct Qdisc *qdisc =
			rcu_dereference(netdev_get_tx_queue(dev, i)->qdisc);

		/* A wrong length only makes a packet wait one look more or less. */
		if (qdisc && data_race(qdisc_qlen_sum(qdisc)) > 0)
			return true;
	}
	return false;
}

u64 pd_devices_queued_since(const struct net *net, u64 now, u64 settled)
{
	struct known_device *known;
	u64 since = U64_MAX;
	u32 bucket;

	rcu_read_lock();
	hash_for_each_rcu(addresses, bucket, known, by_address) {
		if (net && known->net != net)
			continue;
		if (holds_packets(known->dev))
			atomic64_set(&known->drained, S64_MAX);
		else if (atomic64_read(&known->drained) == S64_MAX)
			atomic64_set(&known->drained, now);
		if (atomic64_read(&known->drained) > settled)
			since = min_t(u64, since,
				      atomic64_read(&known->emptied));
		else
			atomic64_set(&known->emptied, now);
	}
	rcu_read_unlock();
	return since;
}
