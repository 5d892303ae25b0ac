// SPDX-License-Identifier: GPL-2.0
#include "way.h"

bool pd_way_may_matter(const struct pd_netns *netns, const struct sk_buff *skb,
		       const struct net_device *dev, u8 excuses)
{
	const struct pd_tap_set *set = netns->set;
	const struct net_device *from;
	const struct pd_cpu_queue *offer;
	const struct pd_tap *upper;
	u8 sources;

	/* Its copy there says as much, unless a source was to see it next. */
	offer = dev && !list_empty(&dev->adj_list.upper) ?
			pd_way_offer(set->engine, set->engine->sources, skb) :
			NULL;
	upper = offer ? offer->staging.tap : NULL;
	if (upper)
		return READ_ONCE(upper->leads) & excuses;

	from = skb->skb_iif ? dev_get_by_index_rcu(netns->net, skb->skb_iif) :
			      NULL;
	sources = from ? pd_sources_on(set, from, PD_DIR_IN) : 0;
	if (sources || !set->one_namespace)
		return excuses & ~sources;

	/* A bridge or a VLAN device takes the place of the port that it came by. */
	return from && READ_ONCE(netns->stacked) &&
	       !list_empty(&from->adj_list.lower);
}
