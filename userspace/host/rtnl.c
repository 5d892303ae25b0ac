// SPDX-License-Identifier: GPL-2.0
#include <linux/net_namespace.h>
#include <linux/rtnetlink.h>
#include <stdlib.h>
#include <string.h>

#include "host/rtnl.h"
#include "util/error.h"

#define REQUEST_SIZE 512
#define REPLY_SIZE 65536

bool netlink_ask(int bus, const struct nlmsghdr *request, mnl_cb_t fn,
		 void *ctx)
{
	struct mnl_socket *nl = mnl_socket_open2(bus, SOCK_CLOEXEC);
	struct nlmsghdr *reply = xcalloc(1, REPLY_SIZE);
	ssize_t len = -1;
	bool answered;

	if (nl && mnl_socket_sendto(nl, request, request->nlmsg_len) > 0)
		len = mnl_socket_recvfrom(nl, reply, REPLY_SIZE);
	answered = len > 0 && mnl_cb_run(reply, len, 0, 0, fn, ctx) > 0;
	if (nl)
		mnl_socket_close(nl);
	free(reply);
	return answered;
}

/* Every header of rtnetlink's starts with the family. */
static struct nlmsghdr *begin(char *buf, u16 type, size_t header, u8 family)
{
	struct nlmsghdr *nlh = mnl_nlmsg_put_header(buf);

	nlh->nlmsg_type = type;
	nlh->nlmsg_flags = NLM_F_REQUEST;
	*(u8 *)mnl_nlmsg_put_extra_header(nlh, header) = family;
	return nlh;
}

static void take(const struct nlmsghdr *nlh, size_t header, u16 type, void *to,
		 size_t size)
{
	const struct nlattr *attr;

	mnl_attr_for_each(attr, nlh, header)
		if (mnl_attr_get_type(attr) == type &&
		    mnl_attr_get_payload_len(attr) <= size)
			memcpy(to, mnl_attr_get_payload(attr),
			       mnl_attr_get_payload_len(attr));
}

static int parse_link(const struct nlmsghdr *nlh, void *ctx)
{
	const struct ifinfomsg *info = mnl_nlmsg_get_payload(nlh);
	const struct nlattr *attr, *inner;
	struct link *link = ctx;

	link->index = info->ifi_index;
	mnl_attr_for_each(attr, nlh, sizeof(*info)) {
		if (mnl_attr_get_type(attr) != IFLA_LINKINFO)
			continue;
		mnl_attr_for_each_nested(inner, attr)
			if (mnl_attr_get_type(inner) == IFLA_INFO_KIND)
				snprintf(link->kind, sizeof(link->kind), "%s",
					 mnl_attr_get_str(inner));
	}
	take(nlh, sizeof(*info), IFLA_IFNAME, link->name, sizeof(link->name));
	take(nlh, sizeof(struct ifinfomsg), IFLA_MTU, &link->mtu,
	     sizeof(link->mtu));
	take(nlh, sizeof(struct ifinfomsg), IFLA_LINK_NETNSID,
	     &link->peer_netns, sizeof(link->peer_netns));
	return MNL_CB_OK;
}

static struct link find_link(const char *name, u32 index)
{
	char buf[REQUEST_SIZE] __aligned(8) = {};
	struct nlmsghdr *nlh =
		begin(buf, RTM_GETLINK, sizeof(struct ifinfomsg), AF_UNSPEC);
	struct link link = { .peer_netns = RTNL_NO_ID };
	struct ifinfomsg *info = mnl_nlmsg_get_payload(nlh);

	info->ifi_index = (int)index;
	if (name)
		mnl_attr_put_strz(nlh, IFLA_ALT_IFNAME, name);
	link.exists = netlink_ask(NETLINK_ROUTE, nlh, parse_link, &link);
	return link;
}

struct link rtnl_link(const char *name)
{
	return find_link(name, 0);
}

struct link rtnl_link_at(u32 index)
{
	return find_link(NULL, index);
}

static int parse_id(const struct nlmsghdr *nlh, void *id)
{
	take(nlh, sizeof(struct rtgenmsg), NETNSA_NSID, id, sizeof(s32));
	return MNL_CB_OK;
}

s32 rtnl_netns_id(int fd)
{
	char buf[REQUEST_SIZE] __aligned(8) = {};
	struct nlmsghdr *nlh =
		begin(buf, RTM_GETNSID, sizeof(struct rtgenmsg), AF_UNSPEC);
	s32 id = RTNL_NO_ID;

	mnl_attr_put_u32(nlh, NETNSA_FD, fd);
	netlink_ask(NETLINK_ROUTE, nlh, parse_id, &id);
	return id;
}

static int parse_route(const struct nlmsghdr *nlh, void *address)
{
	take(nlh, sizeof(struct rtmsg), RTA_GATEWAY, address, 16);
	return MNL_CB_OK;
}

void rtnl_next_hop(const struct pd_flow *flow, u8 address[16])
{
	bool v6 = flow->family == PD_FAMILY_IPV6;
	char buf[REQUEST_SIZE] __aligned(8) = {};
	struct nlmsghdr *nlh = begin(buf, RTM_GETROUTE, sizeof(struct rtmsg),
				     v6 ? AF_INET6 : AF_INET);

	memcpy(address, flow->dst, sizeof(flow->dst));
	mnl_attr_put(nlh, RTA_DST, v6 ? 16 : 4, flow->dst);
	netlink_ask(NETLINK_ROUTE, nlh, parse_route, address);
}
