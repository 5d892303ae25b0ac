// SPDX-License-Identifier: GPL-2.0
/* record-get gives each packet once, or says that it was blind. */
#include <linux/kernel.h>
#include <time.h>

#include "core/packet/hash.h"
#include "core/packet/record.h"
#include "netlink.h"
#include "version.h"

#include "kselftest_harness.h"

#define PACKETS 3000 /* several buffers of records */

static struct client client;

static struct reading {
	u32 stride;
	u64 watermark;
	u32 records;
	u32 late; /* from before a watermark that had been given */
	bool blind;
	u32 copies[PACKETS]; /* by source port */
	u64 fp; /* of the last record */
	u8 udp_len; /* from its bytes, if those are kept */
} got;

static void take_record(const u8 *bytes)
{
	struct pd_record rec;

	memcpy(&rec, bytes, sizeof(rec));
	got.records++;
	got.late += rec.time < got.watermark;
	got.fp = rec.fp;
	if (!rec.source && ntohs(rec.flow.sport) < PACKETS)
		got.copies[ntohs(rec.flow.sport)]++;
	if (got.stride > sizeof(rec))
		got.udp_len = bytes[sizeof(rec) + sizeof(struct pd_snap) + 39];
}

static void take(struct client *from, const struct nlmsghdr *nlh)
{
	const struct nlattr *records = find(nlh, PKTDIFF_A_RECORDS);
	const struct nlattr *watermark = find(nlh, PKTDIFF_A_WATERMARK);

	for (u32 at = 0; records && at < mnl_attr_get_payload_len(records);
	     at += got.stride)
		take_record(mnl_attr_get_payload(records) + at);
	if (watermark)
		got.watermark = mnl_attr_get_u64(watermark);
	got.blind |= !!find(nlh, PKTDIFF_A_BLIND);
}

/* Read until the watermark has passed the time of the call. */
static bool read_all(const char *name, u32 snaplen)
{
	struct timespec now;
	int err = 0;

	clock_gettime(CLOCK_MONOTONIC, &now);
	got = (struct reading){ sizeof(struct pd_record) +
				pd_snap_size(snaplen) };
	client.reply = take;
	while (!err &&
	       got.watermark <= now.tv_sec * 1000000000ULL + now.tv_nsec) {
		err = command(&client, PKTDIFF_CMD_RECORD_GET, name);
		usleep(10000);
	}
	client.reply = NULL;
	return !err;
}

static struct nlmsghdr *put_key(struct nlmsghdr *nlh, u8 seed,
				const char *release)
{
	u8 key[sizeof(struct pd_hash_key)];

	for (size_t i = 0; i < sizeof(key); i++)
		key[i] = seed + 37 * i + i * i / 8;
	mnl_attr_put(nlh, PKTDIFF_A_KEY, sizeof(key), key);
	if (release)
		mnl_attr_put_strz(nlh, PKTDIFF_A_RELEASE, release);
	return nlh;
}

static struct nlmsghdr *begin_export(const char *name, u8 seed)
{
	return put_key(begin_start(&client, name), seed, PKTDIFF_VERSION);
}

static bool shell(const char *line)
{
	/* NOLINTNEXTLINE(cert-env33-c) */
	return !system(line);
}

FIXTURE(export)
{
	bool nfqueue;
};

FIXTURE_SETUP(export)
{
	if (geteuid() || access("/sys/module/pktdiff", F_OK))
		SKIP(return, "needs root, and the pktdiff module loaded");
	ASSERT_EQ(0, unshare(CLONE_NEWNET));
	ASSERT_TRUE(make_links() && client_open(&client));
}

FIXTURE_TEARDOWN(export)
{
	if (self->nfqueue)
		EXPECT_TRUE(
			shell("until rmmod nfnetlink_queue; do sleep 1; done"));
}

TEST_F_TIMEOUT(export, each_packet_is_given_once, PATIENCE)
{
	begin_export("m", 1);
	ASSERT_EQ(0, call(&client));
	ASSERT_TRUE(lose(0, PACKETS) && read_all("m", 0));
	EXPECT_EQ(PACKETS, got.records);
	for (u32 i = 0; i < PACKETS; i++)
		ASSERT_EQ(1, got.copies[i]);
	EXPECT_EQ(0, got.late);
	EXPECT_FALSE(got.blind);

	ASSERT_EQ(0, command(&client, PKTDIFF_CMD_STOP, "m"));
	ASSERT_TRUE(read_all("m", 0));
	EXPECT_EQ(0, got.records);
	EXPECT_TRUE(got.blind);
}

TEST_F_TIMEOUT(export, the_key_decides_the_fingerprint, PATIENCE)
{
	static const char *const names[] = { "a", "b", "c" };
	u64 fp[ARRAY_SIZE(names)];

	for (u32 i = 0; i < ARRAY_SIZE(names); i++) {
		begin_export(names[i], i / 2);
		ASSERT_EQ(0, call(&client));
	}
	ASSERT_TRUE(lose(0, 1));
	for (u32 i = 0; i < ARRAY_SIZE(names); i++) {
		ASSERT_TRUE(read_all(names[i], 0));
		ASSERT_EQ(1, got.records);
		fp[i] = got.fp;
	}
	EXPECT_EQ(fp[0], fp[1]);
	EXPECT_NE(fp[0], fp[2]);
}

/* The longest records, of which only one fits in a message. */
TEST_F_TIMEOUT(export, a_full_ring_is_blindness, PATIENCE)
{
	put_option(begin_export("m", 1), PKTDIFF_A_OPTION_RING, 16);
	put_option(client.nlh, PKTDIFF_A_OPTION_SNAPLEN, 16384);
	ASSERT_EQ(0, call(&client));
	ASSERT_TRUE(lose(0, PACKETS) && read_all("m", 16384));
	EXPECT_TRUE(got.blind);
	EXPECT_GE(got.records, 16);
	EXPECT_EQ(30, got.udp_len);

	ASSERT_TRUE(lose(0, 10) && read_all("m", 16384));
	EXPECT_FALSE(got.blind);
	EXPECT_EQ(10, got.records);
}

/* Beside NFQUEUE, deliveries come from kprobes that all monitors share. */
TEST_F_TIMEOUT(export, fate_events_do_not_hold_the_watermark, PATIENCE)
{
	struct sockaddr_in to = { AF_INET,
				  htons(9),
				  { htonl(INADDR_LOOPBACK) } };
	int fd = socket(AF_INET, SOCK_DGRAM, 0);

	self->nfqueue = access("/sys/module/nfnetlink_queue", F_OK);
	ASSERT_TRUE(shell("modprobe nfnetlink_queue && ip link set lo up"));
	begin_start(&client, "plain");
	ASSERT_EQ(0, call(&client));
	put_source(begin_export("m", 1), "lo");
	ASSERT_EQ(0, call(&client));
	ASSERT_EQ(0, bind(fd, (void *)&to, sizeof(to)));
	ASSERT_EQ(1, sendto(fd, "", 1, 0, (void *)&to, sizeof(to)));
	ASSERT_TRUE(read_all("m", 0));
	EXPECT_GE(got.records, 1);
}

TEST_F_TIMEOUT(export, refusals, PATIENCE)
{
	put_key(begin_start(&client, "m"), 1, NULL);
	EXPECT_EQ(-EPROTO, call(&client));
	put_key(begin_start(&client, "m"), 1, "0.9");
	EXPECT_EQ(-EPROTO, call(&client));
	mnl_attr_put(begin_export("m", 1), PKTDIFF_A_KEY, 4, "key");
	EXPECT_EQ(-ERANGE, call(&client));
	put_source(put_key(begin(&client, PKTDIFF_CMD_START, "m"), 1,
			   PKTDIFF_VERSION),
		   "any");
	EXPECT_EQ(-EINVAL, call(&client));
	EXPECT_NE(NULL, strstr(client.reason, "whole machine"));

	/* Its fingerprints are made under a secret. */
	begin_start(&client, "m");
	ASSERT_EQ(0, call(&client));
	EXPECT_EQ(-EINVAL, command(&client, PKTDIFF_CMD_RECORD_GET, "m"));
}

TEST_HARNESS_MAIN
