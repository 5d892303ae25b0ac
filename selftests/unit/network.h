/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A session and its agents, in virtual time, on a chain of hosts. All that befalls
 * a packet follows from the seed and its number, so each host makes its own copies
 * and the oracle counts them with no help from the product.
 */
#ifndef _SELFTESTS_NETWORK_H
#define _SELFTESTS_NETWORK_H

#include "remote/agent.h"
#include "remote/session.h"

#define MS NSEC_PER_MSEC
#define NETWORK_FLOWS 1024

/* Traffic begins this long after the session, unless it is @early. */
#define NETWORK_START (6000 * MS)

/* A packet at one host's tap. Its time is since the session's start. */
struct sighting {
	u64 time;
	bool out, tcp;
	u8 hops;
	u32 src, dst;
	u16 sport, dport, id;
	u32 mark; /* its payload, and for TCP its sequence number */
};

struct script {
	struct sighting *at;
	size_t count;
};

#define NETWORK_ADDRESS(host) (0x0a000002 + ((host) << 8))

/* Shares are of a million. The first host is the client's own. */
struct network {
	u64 seed;
	u32 hosts; /* 2 if it is 0 */
	u64 rate, duration;
	u32 flows;
	bool early; /* the traffic runs from before the start to after the stop */
	bool one_way; /* from the last host to the first */
	bool no_ids, same_bytes; /* as IPv6; of all the packets of a length */
	bool no_tcp;

	u32 loss, duplicates, stragglers; /* the last come up to 400 ms late */
	bool blocked; /* flow 0 is lost whole, both ways */
	u64 delay, jitter;
	u32 nats; /* 1 hides the first host, and 2 both ends */
	u32 third_parties; /* the share that the ends exchange with others */
	bool neighbour; /* the last host's third party is behind the first's NAT */

	/* For each host, in the order of time, in place of all the above. */
	const struct script *scripts;

	/* Of the other hosts. Times are from the start of the traffic, or 0. */
	u64 login; /* but this is from the start of the session */
	u64 round_trip;
	s64 offset, drift;
	u64 step_at;
	s64 step; /* a clock cannot go back, so it stands still for that long */
	u64 cut_at, stall_at, blind_at;

	u64 table; /* and the sketches' window, or 0 */
	u32 snaplen;
	bool no_shed;

	/* Steps the agent in a process of its own, whose *@now it must set. */
	void (*step_apart)(struct agent *agent, u32 host, u64 *now);

	/* Gets the bytes that one tick sends to the last host, or @back from it. */
	void (*tamper)(struct buffer *bytes, bool back);
};

struct truth {
	u64 packets; /* between the ends */
	u64 lost[2]; /* on their way to the last host, and back */
	u64 duplicates, third_parties;
	u64 latency; /* the longest that a loss took to be told */
};

/* NULL if the session failed. */
struct report *network_run(const struct network *net, struct truth *truth);

#endif
