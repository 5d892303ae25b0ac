// SPDX-License-Identifier: GPL-2.0
#include <linux/ethtool.h>
#include <linux/glob.h>
#include <linux/module.h>
#include <linux/pm_runtime.h>
#include <net/ip.h>
#include <net/netfilter/nf_conntrack.h>

#include "compat/kernel.h"
#include "counters.h"
#include "engine/engine.h"

/* From so many on, interfaces share their counters. */
#define CROWDED (PD_MAX_COUNTERS - PD_NET_COUNTERS)
#define UNREAD U64_MAX

enum family {
	IP,
	IP6,
	UDP,
	UDP6,
	TCP,
	TCP_EXT,
	XFRM,
	CONNTRACK,
	SOFTNET,
};

/* By the names that nstat gives them. */
static const struct net_counter {
	const char *name;
	enum family family;
	u32 field;
} net_counters[] = {
	{ "IpInHdrErrors", IP, IPSTATS_MIB_INHDRERRORS },
	{ "IpInAddrErrors", IP, IPSTATS_MIB_INADDRERRORS },
	{ "IpInDiscards", IP, IPSTATS_MIB_INDISCARDS },
	{ "IpOutDiscards", IP, IPSTATS_MIB_OUTDISCARDS },
	{ "IpOutNoRoutes", IP, IPSTATS_MIB_OUTNOROUTES },
	{ "IpReasmFails", IP, IPSTATS_MIB_REASMFAILS },
	{ "IpFragFails", IP, IPSTATS_MIB_FRAGFAILS },
	{ "IpExtInNoRoutes", IP, IPSTATS_MIB_INNOROUTES },
	{ "IpExtInTruncatedPkts", IP, IPSTATS_MIB_INTRUNCATEDPKTS },
	{ "IpExtInCsumErrors", IP, IPSTATS_MIB_CSUMERRORS },
	{ "Ip6InHdrErrors", IP6, IPSTATS_MIB_INHDRERRORS },
	{ "Ip6InTooBigErrors", IP6, IPSTATS_MIB_INTOOBIGERRORS },
	{ "Ip6InNoRoutes", IP6, IPSTATS_MIB_INNOROUTES },
	{ "Ip6InAddrErrors", IP6, IPSTATS_MIB_INADDRERRORS },
	{ "Ip6InDiscards", IP6, IPSTATS_MIB_INDISCARDS },
	{ "Ip6OutDiscards", IP6, IPSTATS_MIB_OUTDISCARDS },
	{ "Ip6OutNoRoutes", IP6, IPSTATS_MIB_OUTNOROUTES },
	{ "Ip6ReasmFails", IP6, IPSTATS_MIB_REASMFAILS },
	{ "Ip6FragFails", IP6, IPSTATS_MIB_FRAGFAILS },
	{ "UdpNoPorts", UDP, UDP_MIB_NOPORTS },
	{ "UdpInErrors", UDP, UDP_MIB_INERRORS },
	{ "UdpRcvbufErrors", UDP, UDP_MIB_RCVBUFERRORS },
	{ "UdpSndbufErrors", UDP, UDP_MIB_SNDBUFERRORS },
	{ "UdpInCsumErrors", UDP, UDP_MIB_CSUMERRORS },
	{ "Udp6NoPorts", UDP6, UDP_MIB_NOPORTS },
	{ "Udp6InErrors", UDP6, UDP_MIB_INERRORS },
	{ "Udp6RcvbufErrors", UDP6, UDP_MIB_RCVBUFERRORS },
	{ "Udp6SndbufErrors", UDP6, UDP_MIB_SNDBUFERRORS },
	{ "Udp6InCsumErrors", UDP6, UDP_MIB_CSUMERRORS },
	{ "TcpInErrs", TCP, TCP_MIB_INERRS },
	{ "TcpInCsumErrors", TCP, TCP_MIB_CSUMERRORS },
	{ "TcpExtListenOverflows", TCP_EXT, LINUX_MIB_LISTENOVERFLOWS },
	{ "TcpExtListenDrops", TCP_EXT, LINUX_MIB_LISTENDROPS },
	{ "TcpExtTCPReqQFullDrop", TCP_EXT, LINUX_MIB_TCPREQQFULLDROP },
	{ "TcpExtTCPBacklogDrop", TCP_EXT, LINUX_MIB_TCPBACKLOGDROP },
	{ "TcpExtTCPRcvQDrop", TCP_EXT, LINUX_MIB_TCPRCVQDROP },
	{ "TcpExtTCPOFODrop", TCP_EXT, LINUX_MIB_TCPOFODROP },
	{ "TcpExtTCPZeroWindowDrop", TCP_EXT, LINUX_MIB_TCPZEROWINDOWDROP },
	{ "TcpExtPFMemallocDrop", TCP_EXT, LINUX_MIB_PFMEMALLOCDROP },
	{ "TcpExtIPReversePathFilter", TCP_EXT, LINUX_MIB_IPRPFILTER },
	{ "XfrmInError", XFRM, LINUX_MIB_XFRMINERROR },
	{ "XfrmInHdrError", XFRM, LINUX_MIB_XFRMINHDRERROR },
	{ "XfrmInNoStates", XFRM, LINUX_MIB_XFRMINNOSTATES },
	{ "XfrmInStateProtoError", XFRM, LINUX_MIB_XFRMINSTATEPROTOERROR },
	{ "XfrmInStateSeqError", XFRM, LINUX_MIB_XFRMINSTATESEQERROR },
	{ "XfrmInStateExpired", XFRM, LINUX_MIB_XFRMINSTATEEXPIRED },
	{ "XfrmInTmplMismatch", XFRM, LINUX_MIB_XFRMINTMPLMISMATCH },
	{ "XfrmInNoPols", XFRM, LINUX_MIB_XFRMINNOPOLS },
	{ "XfrmInPolBlock", XFRM, LINUX_MIB_XFRMINPOLBLOCK },
	{ "XfrmOutError", XFRM, LINUX_MIB_XFRMOUTERROR },
	{ "XfrmOutNoStates", XFRM, LINUX_MIB_XFRMOUTNOSTATES },
	{ "XfrmOutStateExpired", XFRM, LINUX_MIB_XFRMOUTSTATEEXPIRED },
	{ "XfrmOutPolBlock", XFRM, LINUX_MIB_XFRMOUTPOLBLOCK },
	{ "ConntrackDrop", CONNTRACK,
	  offsetof(struct ip_conntrack_stat, drop) },
	{ "ConntrackEarlyDrop", CONNTRACK,
	  offsetof(struct ip_conntrack_stat, early_drop) },
	{ "ConntrackInsertFailed", CONNTRACK,
	  offsetof(struct ip_conntrack_stat, insert_failed) },
	{ "SoftnetDropped", SOFTNET },
};

static_assert(ARRAY_SIZE(net_counters) <= PD_NET_COUNTERS);

static const char *const device_counters[] = {
	"rx_errors",  "rx_dropped",  "rx_missed_errors", "tx_errors",
	"tx_dropped", "qdisc_drops", "xdp_drops",
};

#define XDP_DROPS (ARRAY_SIZE(device_counters) - 1)

struct device_readings {
	struct net_device *dev; /* no reference: this ends before it does */
	u64 last[ARRAY_SIZE(device_counters)];
};

/* Newer kernels keep snmp_fold_field() to themselves. IPv6's may be NULL. */
#define fold(mib, field)                                                     \
	({                                                                   \
		typeof(mib) __all = (mib);                                   \
		u64 __sum = 0;                                               \
		int __cpu;                                                   \
		if (__all)                                                   \
			for_each_possible_cpu(__cpu)                         \
				__sum += READ_ONCE(per_cpu_ptr(__all, __cpu) \
							   ->mibs[field]);   \
		__sum;                                                       \
	})

static u64 read_softnet(void)
{
	u64 sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += pd_softnet_dropped(&per_cpu(softnet_data, cpu));
	return sum;
}

/* The counters are valid only while their module is live, which this ensures. */
static u64 read_conntrack(const struct net *net, u32 offset)
{
	u64 sum = 0;

#if IS_ENABLED(CONFIG_NF_CONNTRACK)
	if (symbol_get(nf_conntrack_htable_size)) {
		int cpu;

		for_each_possible_cpu(cpu) {
			const void *stat = per_cpu_ptr(net->ct.stat, cpu);

			sum += READ_ONCE(*(const u32 *)(stat + offset));
		}
		symbol_put(nf_conntrack_htable_size);
	}
#endif
	return sum;
}

static u64 read_net(const struct net *net, const struct net_counter *counter)
{
	switch (counter->family) {
	case IP:
		return fold(net->mib.ip_statistics, counter->field);
	case UDP:
		return fold(net->mib.udp_statistics, counter->field);
#if IS_ENABLED(CONFIG_IPV6)
	case IP6:
		return fold(net->mib.ipv6_statistics, counter->field);
	case UDP6:
		return fold(net->mib.udp_stats_in6, counter->field);
#endif
	case TCP:
		return fold(net->mib.tcp_statistics, counter->field);
	case TCP_EXT:
		return fold(net->mib.net_statistics, counter->field);
#ifdef CONFIG_XFRM_STATISTICS
	case XFRM:
		return fold(net->mib.xfrm_statistics, counter->field);
#endif
	case CONNTRACK:
		return read_conntrack(net, counter->field);
	case SOFTNET:
		return read_softnet();
	default:
		return 0;
	}
}

static u32 drops_of(const struct netdev_queue *queue)
{
	const struct Qdisc *qdisc =
		queue ? rtnl_dereference(queue->qdisc_sleeping) : NULL;
	struct gnet_stats_queue stats = {};

	if (qdisc && !(qdisc->flags & TCQ_F_BUILTIN))
		gnet_stats_add_queue(&stats, qdisc->cpu_qstats, &qdisc->qstats);
	return stats.drops;
}

static u64 read_qdiscs(struct net_device *dev)
{
	const struct netdev_queue *first = netdev_get_tx_queue(dev, 0);
	u64 sum = drops_of(dev_ingress_queue(dev)) + (u64)drops_of(first);

	/* Unless it is mq, one qdisc serves every queue. */
	for (u32 i = 1; i < dev->num_tx_queues; i++) {
		const struct netdev_queue *queue = netdev_get_tx_queue(dev, i);

		if (rcu_access_pointer(queue->qdisc_sleeping) !=
		    rcu_access_pointer(first->qdisc_sleeping))
			sum += drops_of(queue);
	}
	return sum;
}

/* A driver counts by queue, with its number in the name, or in all, or both. */
static u64 sum_xdp_drops(struct net_device *dev)
{
	const struct ethtool_ops *ops = dev->ethtool_ops;
	int count = ops->get_sset_count(dev, ETH_SS_STATS);
	struct ethtool_stats request = { ETHTOOL_GSTATS, count };
	u64 *values, sums[2] = {};
	char *names;

	if (count <= 0)
		return UNREAD;
	values = kvcalloc(count, sizeof(u64) + ETH_GSTRING_LEN, PD_GFP);
	if (!values)
		return UNREAD;
	names = (char *)(values + count);
	ops->get_strings(dev, ETH_SS_STATS, names);
	ops->get_ethtool_stats(dev, &request, values);
	for (int i = 0; i < count; i++, names += ETH_GSTRING_LEN) {
		names[ETH_GSTRING_LEN - 1] = '\0';
		if (glob_match("*xdp_drop*", names))
			sums[!!strpbrk(names, "0123456789")] += values[i];
	}
	kvfree(values);
	return max(sums[0], sums[1]);
}

/* The same steps as the ethtool ioctl takes. */
static u64 read_xdp(struct net_device *dev)
{
	const struct ethtool_ops *ops = dev->ethtool_ops;
	u64 sum = UNREAD;

	if (!dev_xdp_prog_count(dev) || !ops->get_sset_count ||
	    !ops->get_strings || !ops->get_ethtool_stats)
		return UNREAD;
	netdev_lock_ops(dev);
	if (dev->dev.parent)
		pm_runtime_get_sync(dev->dev.parent);
	if (netif_device_present(dev) &&
	    (!ops->begin || ops->begin(dev) >= 0)) {
		sum = sum_xdp_drops(dev);
		if (ops->complete)
			ops->complete(dev);
	}
	if (dev->dev.parent)
		pm_runtime_put(dev->dev.parent);
	netdev_unlock_ops(dev);
	return sum;
}

static struct pd_kernel_counter *find(struct pd_counters *counters,
				      const char *name, u32 limit)
{
	for (u32 i = 0; i < counters->len; i++) {
		if (!strcmp(counters->table[i].name, name))
			return &counters->table[i];
	}
	if (counters->len >= limit)
		return NULL;
	counters->table[counters->len].rise = 0;
	strscpy(counters->table[counters->len].name, name,
		PD_COUNTER_NAME_SIZE);
	return &counters->table[counters->len++];
}

/* A counter that has fallen was reset, as when a qdisc is replaced. */
static void note(struct pd_readings *readings, const struct net_device *dev,
		 const char *what, u64 *last, u64 now)
{
	struct pd_counters *counters = readings->counters;
	u64 rise = now < *last ? now : now - *last;
	struct pd_kernel_counter *counter;
	char name[PD_COUNTER_NAME_SIZE];

	if (now == UNREAD)
		return;
	if (*last == UNREAD || !counters->counting)
		rise = 0;
	*last = now;
	if (!rise)
		return;
	snprintf(name, sizeof(name), "%s%s%s%s", readings->prefix,
		 dev ? dev->name : "", dev ? "." : "", what);
	mutex_lock(&counters->lock);
	counter = find(counters, name, dev ? CROWDED : PD_MAX_COUNTERS);
	if (!counter && dev) {
		snprintf(name, sizeof(name), "*.%s", what);
		counter = find(counters, name, PD_MAX_COUNTERS);
	}
	if (counter)
		counter->rise += rise;
	mutex_unlock(&counters->lock);
}

static void read_device(struct pd_readings *readings,
			struct device_readings *device)
{
	struct rtnl_link_stats64 stats;
	const u64 *const fields[] = { &stats.rx_errors, &stats.rx_dropped,
				      &stats.rx_missed_errors, &stats.tx_errors,
				      &stats.tx_dropped };

	dev_get_stats(device->dev, &stats);
	for (u32 i = 0; i < XDP_DROPS; i++)
		note(readings, device->dev, device_counters[i],
		     &device->last[i],
		     i < ARRAY_SIZE(fields) ? *fields[i] :
					      read_qdiscs(device->dev));
}

void pd_readings_take(struct pd_readings *readings)
{
	struct device_readings *device;
	unsigned long ifindex;

	for (u32 i = 0; i < ARRAY_SIZE(net_counters); i++) {
		/* That one is the whole machine's. */
		if (net_counters[i].family != SOFTNET || !readings->prefix[0])
			note(readings, NULL, net_counters[i].name,
			     &readings->last[i],
			     read_net(readings->net, &net_counters[i]));
	}
	xa_for_each(&readings->devices, ifindex, device)
	{
		read_device(readings, device);
		note(readings, device->dev, device_counters[XDP_DROPS],
		     &device->last[XDP_DROPS], read_xdp(device->dev));
	}
}

void pd_readings_add(struct pd_readings *readings, struct net_device *dev)
{
	struct device_readings *device;

	if (xa_load(&readings->devices, dev->ifindex))
		return;
	device = kmalloc(sizeof(*device), PD_GFP);
	if (!device ||
	    xa_insert(&readings->devices, dev->ifindex, device, PD_GFP)) {
		kfree(device);
		return;
	}
	device->dev = dev;
	memset64(device->last, UNREAD, ARRAY_SIZE(device->last));
	read_device(readings, device);
}

void pd_readings_del(struct pd_readings *readings, struct net_device *dev)
{
	struct device_readings *device =
		xa_load(&readings->devices, dev->ifindex);

	if (!device || device->dev != dev)
		return;
	read_device(readings, device);
	kfree(xa_erase(&readings->devices, dev->ifindex));
}

void pd_readings_init(struct pd_readings *readings,
		      struct pd_counters *counters, struct net *net, u32 source)
{
	readings->counters = counters;
	readings->net = net;
	if (source)
		snprintf(readings->prefix, sizeof(readings->prefix), "%c/",
			 'A' + source);
	xa_init(&readings->devices);
}

void pd_readings_uninit(struct pd_readings *readings)
{
	struct device_readings *device;
	unsigned long ifindex;

	xa_for_each(&readings->devices, ifindex, device) kfree(device);
	xa_destroy(&readings->devices);
}

void pd_counters_reset(struct pd_counters *counters)
{
	mutex_lock(&counters->lock);
	counters->len = 0;
	mutex_unlock(&counters->lock);
}

bool pd_counters_get(struct pd_counters *counters, u32 index,
		     struct pd_kernel_counter *counter)
{
	bool found;

	mutex_lock(&counters->lock);
	found = index < counters->len;
	if (found)
		*counter = counters->table[index];
	mutex_unlock(&counters->lock);
	return found;
}
