/* SPDX-License-Identifier: GPL-2.0 */
/* The numbers and limits of the protocol that docs/hosts.md describes. */
#ifndef _PD_PROTOCOL_H
#define _PD_PROTOCOL_H

#include <linux/time64.h>

#define PROTOCOL_VERSION 1

/* Each answer has the number of its request. */
enum message {
	MSG_HELLO,
	MSG_PING,
	MSG_SEAL,
	MSG_SPLIT,
	MSG_FETCH,
	MSG_LOOKUP,
	MSG_COUNT,
	MSG_FINISH,

	/* From the client, with no answer. */
	MSG_HOST,
	MSG_ADDRESS,
	MSG_EXCLUDE,
	MSG_RELEASE,

	/* From the agent, unasked or ahead of an answer. */
	MSG_PACKETS,
	MSG_DROPS,
	MSG_ERROR,
};

/* What a MSG_PACKETS is a part of. */
enum list {
	LIST_SAMPLE,
	LIST_PROBES,
	LIST_FETCHED,
	LIST_FOUND,
	NUM_LISTS
};

/* What is to be done with a range of keys. */
enum action {
	ACTION_SETTLE,
	ACTION_SPLIT,
	ACTION_FETCH,
};

#define ACTION_BITS 2

enum backend {
	BACKEND_AUTO,
	BACKEND_MODULE,
	BACKEND_SOCKET,
};

/* The members of struct pd_config that a MSG_HELLO carries. */
/* clang-format off */
#define AGENT_OPTIONS(X)						\
	X(match) X(ignore_ipid) X(ignore_seq) X(egress) X(decap)	\
	X(control) X(verify) X(snaplen) X(promisc) X(sample) X(ring)
/* clang-format on */

#define MAX_MESSAGE (4U << 20)
#define MAX_TIME (1ULL << 62)
#define MAX_COUNT (1ULL << 40)
#define MAX_ADDRESSES 4096
#define MAX_EXCLUDED 64
#define MAX_FLOWS (1U << 18)
#define MAX_EPOCHS 8 /* sealed and not released */
#define MAX_RANGES (1U << 18)
#define MAX_SPLIT_BITS 12
#define MAX_DEPTH 40
#define MAX_PREFIXES (1U << 20)
#define MAX_SAMPLE 128
#define MAX_PROBES 64
#define MAX_FOUND 65536
#define MAX_FETCHED_BYTES (40U << 20) /* of packets, as they are in memory */
#define MAX_DROPS 64

#define SUM_BYTES 6
#define SUM_MASK ((1ULL << 8 * SUM_BYTES) - 1)
#define PREFIX_BITS 28

#endif
