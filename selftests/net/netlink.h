/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A bare netlink client, for the tests that must not go through the real one.
 * Frames written to a0 arrive on source A and never on B:
 *
 *	a0 ---> a1 (A)		b0 ---> b1 (B)
 */
#ifndef _SELFTESTS_NETLINK_H
#define _SELFTESTS_NETLINK_H

#include <arpa/inet.h>
#include <errno.h>
#include <libmnl/libmnl.h>
#include <linux/genetlink.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "uapi/pktdiff.h"

#define PATIENCE 300 /* seconds for a test, on an emulated debug kernel */

struct client {
	struct mnl_socket *socket;
	__u16 family;
	__u32 group;
	struct nlmsghdr *nlh; /* the request being built */
	char reason[256]; /* the last extack */

	/* Called for each reply, if set. */
	void (*reply)(struct client *client, const struct nlmsghdr *nlh);
	void *ctx;

	__u64 request[16384];
	__u64 replies[8192];
};

/* The first attribute of @type from @start on, or NULL. */
static inline const struct nlattr *find_from(const void *start, size_t len,
					     int type)
{
	const struct nlattr *attr;

	mnl_attr_for_each_payload((void *)start, len)
		if (mnl_attr_get_type(attr) == type)
			return attr;
	return NULL;
}

static inline const struct nlattr *find(const struct nlmsghdr *nlh, int type)
{
	return find_from(mnl_nlmsg_get_payload_offset(nlh, GENL_HDRLEN),
			 mnl_nlmsg_get_payload_len(nlh) - GENL_HDRLEN, type);
}

static inline const struct nlattr *find_in(const struct nlattr *nest, int type)
{
	return find_from(mnl_attr_get_payload(nest),
			 mnl_attr_get_payload_len(nest), type);
}

/* Begin a request about the monitor @name, which may be NULL. */
static inline struct nlmsghdr *begin(struct client *client, int cmd,
				     const char *name)
{
	bool dump =
		cmd == PKTDIFF_CMD_HISTORY_GET ||
		cmd == PKTDIFF_CMD_RECORD_GET ||
		(cmd >= PKTDIFF_CMD_REPORT_GET && cmd <= PKTDIFF_CMD_TOP_GET);
	struct nlmsghdr *nlh = mnl_nlmsg_put_header(client->request);
	struct genlmsghdr *genl = mnl_nlmsg_put_extra_header(nlh, GENL_HDRLEN);

	nlh->nlmsg_type = client->family;
	nlh->nlmsg_flags = NLM_F_REQUEST | (dump ? NLM_F_DUMP : NLM_F_ACK);
	genl->cmd = cmd;
	if (name)
		mnl_attr_put_strz(nlh, PKTDIFF_A_NAME, name);
	client->nlh = nlh;
	return nlh;
}

static inline int outcome(struct client *client, const struct nlmsghdr *nlh)
{
	size_t head = nlh->nlmsg_type == NLMSG_DONE ? sizeof(int) :
						      sizeof(struct nlmsgerr);
	const struct nlattr *text = find_from(
		mnl_nlmsg_get_payload_offset(nlh, head),
		mnl_nlmsg_get_payload_len(nlh) - head, NLMSGERR_ATTR_MSG);

	snprintf(client->reason, sizeof(client->reason), "%s",
		 text ? mnl_attr_get_str(text) : "");
	return *(const int *)mnl_nlmsg_get_payload(nlh);
}

/* Read one buffer. Returns 1 if more is to come, else the outcome. */
static inline int receive(struct client *client, int flags)
{
	const struct nlmsghdr *nlh = (void *)client->replies;
	int len = (int)recv(mnl_socket_get_fd(client->socket), client->replies,
			    sizeof(client->replies), flags);

	if (len < 0)
		return -errno;
	for (; mnl_nlmsg_ok(nlh, len); nlh = mnl_nlmsg_next(nlh, &len)) {
		if (nlh->nlmsg_type < NLMSG_MIN_TYPE)
			return outcome(client, nlh);
		if (client->reply)
			client->reply(client, nlh);
	}
	return 1;
}

static inline int submit(struct client *client)
{
	if (mnl_socket_sendto(client->socket, client->nlh,
			      client->nlh->nlmsg_len) < 0)
		return -errno;
	return 0;
}

static inline int finish(struct client *client)
{
	int ret;

	do {
		ret = receive(client, 0);
	} while (ret > 0);
	return ret;
}

static inline int call(struct client *client)
{
	return submit(client) ?: finish(client);
}

static inline int command(struct client *client, int cmd, const char *name)
{
	begin(client, cmd, name);
	return call(client);
}

static inline void take_family(struct client *client,
			       const struct nlmsghdr *nlh)
{
	const struct nlattr *group =
		find_in(find(nlh, CTRL_ATTR_MCAST_GROUPS), 1);

	client->family = mnl_attr_get_u16(find(nlh, CTRL_ATTR_FAMILY_ID));
	client->group =
		mnl_attr_get_u32(find_in(group, CTRL_ATTR_MCAST_GRP_ID));
}

/* A socket in the present namespace. False if there is no module. */
static inline bool client_open(struct client *client)
{
	int on = 1, err;

	*client = (struct client){
		.socket = mnl_socket_open2(NETLINK_GENERIC, SOCK_CLOEXEC),
		.family = GENL_ID_CTRL,
		.reply = take_family,
	};
	if (!client->socket || mnl_socket_bind(client->socket, 0, 0))
		return false;
	mnl_socket_setsockopt(client->socket, NETLINK_CAP_ACK, &on, sizeof(on));
	mnl_socket_setsockopt(client->socket, NETLINK_EXT_ACK, &on, sizeof(on));
	mnl_attr_put_strz(begin(client, CTRL_CMD_GETFAMILY, NULL),
			  CTRL_ATTR_FAMILY_NAME, PKTDIFF_FAMILY_NAME);
	err = call(client);
	client->reply = NULL;
	return !err;
}

static inline int join(struct client *client)
{
	if (mnl_socket_setsockopt(client->socket, NETLINK_ADD_MEMBERSHIP,
				  &client->group, sizeof(client->group)))
		return -errno;
	return 0;
}

static inline bool make_links(void)
{
	/* NOLINTNEXTLINE(cert-env33-c) */
	FILE *ip = popen("ip -batch -", "w");

	if (!ip)
		return false;
	for (int c = 'a'; c <= 'b'; c++) {
		fprintf(ip, "link add %c0 type veth peer %c1\n", c, c);
		for (int end = 0; end < 2; end++)
			fprintf(ip,
				"link set %c%d addrgenmode none\n"
				"link set %c%d up\n",
				c, end, c, end);
	}
	return !pclose(ip);
}

static inline void put_source(struct nlmsghdr *nlh, const char *ifname)
{
	struct nlattr *nest = mnl_attr_nest_start(nlh, PKTDIFF_A_SOURCE);

	mnl_attr_put_strz(nlh, PKTDIFF_A_SOURCE_IFNAME, ifname);
	mnl_attr_nest_end(nlh, nest);
}

static inline void put_option(struct nlmsghdr *nlh, int type, __u64 value)
{
	struct nlattr *nest = mnl_attr_nest_start(nlh, PKTDIFF_A_OPTIONS);

	mnl_attr_put_u64(nlh, type, value);
	mnl_attr_nest_end(nlh, nest);
}

/* A valid request for a small monitor, which goes with the socket. */
static inline struct nlmsghdr *begin_start(struct client *client,
					   const char *name)
{
	struct nlmsghdr *nlh = begin(client, PKTDIFF_CMD_START, name);

	mnl_attr_put(nlh, PKTDIFF_A_OWNED, 0, "");
	put_option(nlh, PKTDIFF_A_OPTION_MAX_DELAY, 1000000);
	put_option(nlh, PKTDIFF_A_OPTION_TABLE, 8192);
	put_option(nlh, PKTDIFF_A_OPTION_WINDOW, 4096);
	put_option(nlh, PKTDIFF_A_OPTION_SHED, 0);
	put_source(nlh, "a1");
	put_source(nlh, "b1");
	return nlh;
}

/* Send UDP packets with the ports @first onwards to source A. */
static inline bool lose(unsigned int first, unsigned int count)
{
	unsigned char frame[64] = {
		2,    0,  0, 0,	 0,   1,  2,   0, 0,  0,  0, 2,
		8,    0, /* Ethernet */
		0x45, 0,  0, 50, 0,   0,  0,   0, 64, 17, 0, 0, /* IPv4 */
		192,  0,  2, 2,	 198, 51, 100, 2, 0,  0,  0, 9,
		0,    30, /* UDP */
	};
	struct sockaddr_ll to = {
		.sll_family = AF_PACKET,
		.sll_ifindex = (int)if_nametoindex("a0"),
	};
	int fd = socket(AF_PACKET, SOCK_RAW, 0), on = 1;
	bool ok = fd >= 0;

	/* A link that has just come up may have no qdisc yet. */
	ok = ok &&
	     !setsockopt(fd, SOL_PACKET, PACKET_QDISC_BYPASS, &on, sizeof(on));
	for (unsigned int i = 0; ok && i < count; i++) {
		__u16 port = htons(first + i);

		memcpy(&frame[34], &port, sizeof(port));
		ok = sendto(fd, frame, sizeof(frame), 0, (void *)&to,
			    sizeof(to)) > 0;
	}
	close(fd);
	return ok;
}

#endif
