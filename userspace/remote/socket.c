// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/packet/plain.h"
#include "core/packet/segment.h"
#include "host/netns.h"
#include "host/rtnl.h"
#include "interfaces.h"
#include "ring.h"
#include "socket.h"
#include "util/ticks.h"

#define NO_SOURCE PD_MAX_SOURCES
#define CHECK_PERIOD NSEC_PER_SEC

/* An interface that has had a frame. */
struct port {
	u32 ifindex;
	u8 source[2]; /* of what comes in and what leaves, or NO_SOURCE */
	bool edge; /* what leaves by it has left the host */
	bool known; /* it had not gone by the time that it was asked for */
};

struct socket_tap {
	struct tap tap;
	struct tap_request request;
	struct source sources[PD_MAX_SOURCES];
	int netns;
	struct ring ring;
	int err;

	/* The members that are names, and what they stood for at the start. */
	u32 indexes[RING_MAX_INDEXES];
	u8 owners[RING_MAX_INDEXES];
	u32 named;
	u8 globbed; /* mask of sources */
	u64 checked;

	struct port ports[PD_MAX_INTERFACES], *port;
	struct addresses own;
	struct pd_record *rec;
	tap_record_fn fn;
	void *ctx;
};

/* Such a device hands its packets to another, which may still drop them. */
static bool is_stacked(const struct link *link)
{
	static const char *const kinds[] = { "bond",   "bridge",      "ifb",
					     "ipvlan", "macvlan",     "team",
					     "vlan",   "openvswitch", "vrf" };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (!strcmp(kinds[i], link->kind))
			return true;
	return false;
}

static void claim(struct socket_tap *sock, struct port *port, u32 s)
{
	u32 directions = sock->sources[s].directions;

	if (directions & PD_DIR_IN && port->source[0] == NO_SOURCE)
		port->source[0] = s;
	if (directions & PD_DIR_OUT && port->source[1] == NO_SOURCE)
		port->source[1] = s;
}

/* Each direction goes to one source: one that names it, or else the first. */
static void identify_port(void *ctx)
{
	struct socket_tap *sock = ctx;
	struct port *port = sock->port;
	struct link link = rtnl_link_at(port->ifindex);

	port->known = link.exists || !sock->globbed;
	port->edge = !is_stacked(&link);
	for (u32 i = 0; i < sock->named; i++)
		if (sock->indexes[i] == port->ifindex)
			claim(sock, port, sock->owners[i]);
	pd_for_each_source(s, sock->globbed)
		if (interfaces_fit(&sock->sources[s], link.name))
			claim(sock, port, s);
}

static const struct port *find_port(struct socket_tap *sock, u32 ifindex)
{
	struct port *port = &sock->ports[ifindex % ARRAY_SIZE(sock->ports)];

	if (unlikely(port->ifindex != ifindex)) {
		*port = (struct port){ ifindex, { NO_SOURCE, NO_SOURCE } };
		sock->port = port;
		netns_run(sock->netns, identify_port, sock);
	}
	return port;
}

/* With no fates to go by, a packet is the host's own by its address. */
static bool is_local(const struct socket_tap *sock,
		     const struct ring_frame *from, const struct pd_flow *flow)
{
	bool out = from->type == PACKET_OUTGOING;

	return address_sources(&sock->own, flow->family,
			       out ? flow->src : flow->dst) ||
	       ((from->type == PACKET_BROADCAST ||
		 from->type == PACKET_MULTICAST) &&
		sock->own.count && !sock->request.config->promisc);
}

static void give(struct socket_tap *sock, const struct ring_frame *from,
		 u32 source)
{
	struct pd_record *rec = sock->rec;

	rec->time = from->time;
	rec->packets = 1;
	rec->source = source == NO_SOURCE ? 0 : source;
	if (source == NO_SOURCE)
		rec->flags |= PD_REC_FATE;
	else if (sock->request.fates && is_local(sock, from, &rec->flow))
		rec->flags |= PD_REC_LOCAL;
	sock->fn(sock->ctx, rec);
}

static void take_any(struct socket_tap *sock, const struct ring_frame *from,
		     u32 source)
{
	u32 snaplen = sock->request.config->snaplen, segments;
	u64 detoured[PD_NUM_COUNTERS] = {};
	u64 *count = source == NO_SOURCE ? detoured : sock->tap.count[source];
	enum pd_parse_result result;
	struct pd_record base;
	struct pd_packet pkt;

	result =
		pd_packet_parse(&pkt, &from->frame, sock->request.rules, &base);
	segments = pd_packet_segments(&pkt);
	if (result != PD_PARSE_COMPARE) {
		count[PD_CNT_IGNORED] += segments;
		count[PD_CNT_CONTROL] += result == PD_PARSE_CONTROL ? segments :
								      0;
		return;
	}
	count[PD_CNT_MALFORMED] += pkt.traits & PD_TRAIT_MALFORMED ? segments :
								     0;
	count[PD_CNT_TUNNELLED] += pkt.traits & PD_TRAIT_TUNNEL ? segments : 0;
	count[PD_CNT_AGGREGATED] += segments > 1 ? segments : 0;
	for (u32 i = 0; i < segments; i++) {
		*sock->rec = base;
		pd_packet_identify(&pkt, i, sock->rec);
		if (snaplen)
			pd_packet_snap(&pkt, i, pd_record_snap(sock->rec),
				       snaplen);
		give(sock, from, source);
	}
}

static void take(void *ctx, struct ring_frame *from)
{
	struct socket_tap *sock = ctx;
	const struct port *port = find_port(sock, from->ifindex);
	bool out = from->type == PACKET_OUTGOING;
	u32 source = port->source[out];
	struct pd_plain plain;

	sock->tap.blind |= !port->known;
	if (source == NO_SOURCE && !(out && sock->request.fates && port->edge))
		return;
	from->frame.transit = (struct pd_transit){ out ? 0 : from->ifindex,
						   out ? from->ifindex : 0 };
	if (out && sock->request.fates)
		from->frame.excuses = BIT(sock->request.count) - 1;
	if (sock->request.config->snaplen ||
	    !pd_plain_find(&plain, &from->frame, sock->request.rules) ||
	    plain.filtered == PD_FILTER_FAILS_EVERYWHERE) {
		take_any(sock, from, source);
		return;
	}
	pd_plain_identify(&plain, sock->rec);
	pd_plain_complete(&plain, sock->rec);
	give(sock, from, source);
}

/* The socket would not see a new interface of the same name. */
static void check_members(void *ctx)
{
	struct socket_tap *sock = ctx;

	for (u32 i = 0; i < sock->named; i++)
		if (!rtnl_link_at(sock->indexes[i]).exists)
			sock->tap.caveats |= PD_CAVEAT_GONE;
}

static void socket_read(struct tap *tap, tap_record_fn fn, void *ctx)
{
	struct socket_tap *sock = container_of(tap, struct socket_tap, tap);
	u32 dropped;

	sock->fn = fn;
	sock->ctx = ctx;
	tap->blind = false;
	dropped = ring_read(&sock->ring, take, sock);
	tap->count[0][PD_CNT_OVERFLOW] += dropped;
	tap->count[0][PD_CNT_OVERFLOW_WEIGHT] += dropped;
	tap->watermark = sock->ring.watermark;
	if (tap->watermark > sock->checked + CHECK_PERIOD) {
		sock->checked = tap->watermark;
		netns_run(sock->netns, check_members, sock);
	}
	tap->blind |= dropped || tap->caveats & PD_CAVEAT_GONE;
}

static void socket_close(struct tap *tap)
{
	struct socket_tap *sock = container_of(tap, struct socket_tap, tap);

	ring_close(&sock->ring);
	if (sock->netns >= 0)
		close(sock->netns);
	free(sock->rec);
	free(sock);
}

static int add_member(struct socket_tap *sock, u32 s, const char *name)
{
	struct link link = rtnl_link(name);

	if (interfaces_is_glob(name)) {
		sock->globbed |= BIT(s);
		return 0;
	}
	if (!link.exists)
		return fail("no interface named %.64s; `ip link` lists them",
			    name);
	for (u32 i = 0; i < sock->named; i++)
		if (sock->indexes[i] == link.index &&
		    sock->sources[sock->owners[i]].directions &
			    sock->sources[s].directions)
			return fail(
				"%.64s is given twice; name different interfaces, or one as :in and as :out",
				name);
	sock->indexes[sock->named] = link.index;
	sock->owners[sock->named++] = s;
	return 0;
}

static int make_promiscuous(struct socket_tap *sock)
{
	struct if_nameindex *all = if_nameindex();
	int err = all ? 0 : errno;

	for (u32 i = 0; all && !err && all[i].if_index; i++) {
		const struct port *port = find_port(sock, all[i].if_index);

		if (min(port->source[0], port->source[1]) != NO_SOURCE)
			err = ring_promisc(&sock->ring, port->ifindex);
	}
	if (all)
		if_freenameindex(all);
	return err;
}

static int open_ring(struct socket_tap *sock)
{
	const struct pd_config *config = sock->request.config;
	struct ring_request request = {
		.frames = config->ring,
		.whole = config->verify || config->snaplen ||
			 sock->request.rules->filter ||
			 config->match == PD_MATCH_FRAME,
		.indexes = sock->indexes,
		.all_outgoing = sock->request.fates,
	};
	int err;

	for (u32 s = 0; s < sock->request.count; s++)
		for (u32 i = 0; i < sock->sources[s].members; i++)
			if (add_member(sock, s, sock->sources[s].ifnames[i]))
				return -1;
	request.count = sock->globbed ? 0 : sock->named;
	err = ring_open(&sock->ring, &request);
	if (!err && config->promisc)
		err = make_promiscuous(sock);
	if (err == EPERM || err == EACCES)
		return fail(
			"no permission: capturing needs CAP_NET_RAW; run it as root or with sudo");
	if (err)
		return fail(
			"cannot open a packet socket: %s; try a lower --ring",
			strerror(err));
	return 0;
}

static void open_inside(void *ctx)
{
	struct socket_tap *sock = ctx;

	sock->err = open_ring(sock);
}

struct tap *socket_open(const struct tap_request *request)
{
	struct socket_tap *sock = xcalloc(1, sizeof(*sock));

	sock->tap = (struct tap){ socket_read, socket_close, BACKEND_SOCKET };
	sock->request = *request;
	memcpy(sock->sources, request->sources,
	       request->count * sizeof(*request->sources));
	sock->rec = xcalloc(1, sizeof(*sock->rec) +
				       pd_snap_size(request->config->snaplen));
	sock->ring.fd = -1;
	sock->err = -1;
	if (!interfaces_open(request->sources, &sock->netns))
		netns_run(sock->netns, open_inside, sock);
	if (sock->err) {
		/* Unless there is a reason already, it could not get in. */
		fail_record(
			"no permission to enter network namespace '%s'; run it as root or with sudo",
			request->sources->netns);
		socket_close(&sock->tap);
		return NULL;
	}
	if (request->fates)
		interfaces_addresses(sock->netns, NULL, &sock->own);
	sock->tap.watermark = sock->ring.watermark;
	return &sock->tap;
}
