// SPDX-License-Identifier: GPL-2.0
/* What is, and is not, part of a packet's identity. */
#include <linux/if_ether.h>
#include <linux/in.h>
#include <linux/kernel.h>

#include "baselines/workload.h"
#include "craft.h"
#include "kselftest_harness.h"

#define UDP_TO(port) "c000 " port " 0000 0000 "
#define VXLAN UDP_TO("12b5") "08000000 00002a00"

static const struct recipe udp4 = { false, IPPROTO_UDP, 1, 0, 7, 53, 0, 70 };
static const struct recipe tcp4 = { false, IPPROTO_TCP, 1, 0x18, 7, 80, 9, 4 };
static const struct recipe udp6 = { true, IPPROTO_UDP, 1, 0, 0, 53, 0, 2 };
static const struct recipe ping4 = { false, IPPROTO_ICMP, 1, 0, 7, 1, 0, 2 };

static u64 fp_of(const struct crafted *frame, const struct pd_rules *rules)
{
	return craft_record(frame, rules).fp;
}

/* 'x' for another packet, 'v' for another variant of it, and '.' for the same. */
static char difference(const struct pd_record *a, const struct pd_record *b)
{
	if (a->fp == b->fp)
		return '.';
	return pd_record_core(a) == pd_record_core(b) ? 'v' : 'x';
}

/* Returns the first byte of the packet that does not do as @map says, or -1. */
static int wrong_byte(const struct recipe *recipe, const struct pd_rules *rules,
		      const char *map)
{
	struct crafted frame = craft_frame(recipe);
	struct pd_record was = craft_record(&frame, rules), now;
	int at = 0;

	for (; *map; map++) {
		if (*map == ' ')
			continue;
		frame.bytes[ETH_HLEN + at] ^= 1;
		now = craft_record(&frame, rules);
		if (*map != '?' && *map != difference(&was, &now))
			return at;
		frame.bytes[ETH_HLEN + at++] ^= 1;
	}
	return ETH_HLEN + at == frame.len ? -1 : at;
}

#define X16 "xxxxxxxxxxxxxxxx"
#define IPV4_MAP "x.xx vv?x .x.. xxxxxxxx "

TEST(identity_is_what_survives_the_path)
{
	struct pd_rules rules = craft_rules();

	EXPECT_EQ(-1,
		  wrong_byte(&udp4, &rules,
			     IPV4_MAP "xxxx.... " X16 X16 X16 X16 "......"));
	EXPECT_EQ(-1, wrong_byte(&tcp4, &rules,
				 IPV4_MAP "xxxxxxxx xxxx .x.. .... "
					  "??vv vvvvvvvv ...."));
	EXPECT_EQ(-1, wrong_byte(&udp6, &rules,
				 ".... xxx. " X16 X16 " xxxx.... xx"));
	EXPECT_EQ(-1, wrong_byte(&ping4, &rules, IPV4_MAP "xx.. xxxx xx"));
}

TEST(nat_and_ignore_leave_out_their_fields)
{
	struct pd_rules rules = craft_rules();

	rules.covers.addresses = false;
	EXPECT_EQ(-1, wrong_byte(&ping4, &rules,
				 "x.xx vv?x .x.. .... .... xx.. ..xx xx"));
	rules.covers.ipid = false;
	rules.covers.seq = false;
	EXPECT_EQ(-1, wrong_byte(&tcp4, &rules,
				 "x.xx ..?x .x.. .... .... .... .... .... "
				 ".x.. .... ??vv vvvvvvvv ...."));
}

TEST(frame_mode_takes_every_byte)
{
	struct crafted frame = craft_frame(&udp4);
	struct pd_rules rules = craft_rules();
	u64 fp;

	rules.covers.frame = true;
	fp = fp_of(&frame, &rules);
	for (u32 i = 0; i < frame.len; i++) {
		frame.bytes[i] ^= 1;
		EXPECT_NE(fp, fp_of(&frame, &rules));
		frame.bytes[i] ^= 1;
	}
}

TEST(link_headers_and_trailers_are_left_out)
{
	static const char *const links[] = {
		"8100 000a 0800",
		"88a8 0014 8100 000a 0800",
		"8847 00001040 00002140",
		"8847 00002140 00000000 040000000002 020000000001 0800",
		"8847 00002140 460000000002 020000000001 0800",
		"8864 1100 0001 0064 0021",
		"8926 00000e5c 8100 000a 0800",
		"d28b 0001 0010 0000000100000002 0800",
		"d28b 0001 0120 000100000002 0800",
		"88a8 0b03 88e7 0000e5c1 040000000002 020000000001 0800",
		"894f 0fc2 0201 00c4d4ff",
		"894f 0fc3 0203 00c4d4ff 00000000 040000000002 020000000001 0800",
		"006a aaaa03 000000 0800",
		"006a aaaa03 0000f8 0800",
	};
	struct crafted plain = craft_frame(&udp4);
	struct pd_rules rules = craft_rules();

	for (size_t i = 0; i < ARRAY_SIZE(links); i++) {
		struct crafted frame = {};

		craft_hex(&frame, "0a0000000002 0a0000000001");
		craft_hex(&frame, links[i]);
		craft_ip(&frame, &udp4);
		craft_hex(&frame, "deadbeef");
		EXPECT_EQ(fp_of(&plain, &rules), fp_of(&frame, &rules))
		TH_LOG("%s", links[i]);
	}
}

TEST(padding_of_other_protocols_is_left_out)
{
	struct pd_rules rules = craft_rules();
	struct crafted bare = {}, padded;

	craft_ether(&bare, 0x88b5);
	craft_hex(&bare, "0102030405");
	padded = bare;
	padded.len = ETH_ZLEN;
	EXPECT_EQ(fp_of(&bare, &rules), fp_of(&padded, &rules));
	padded.bytes[ETH_HLEN] ^= 1;
	EXPECT_NE(fp_of(&bare, &rules), fp_of(&padded, &rules));
}

TEST(options_and_extension_headers_are_stepped_over)
{
	struct pd_rules rules = craft_rules();
	struct crafted v4 = {}, v6 = {};

	craft_ether(&v4, ETH_P_IP);
	craft_hex(&v4, "46000020 00010000 40110000 c0000201 c6336402 94040000 "
		       "0fa00035 00080000");
	craft_ether(&v6, ETH_P_IPV6);
	craft_hex(&v6, "60000000 00180040 20010db8000000000000000000000001 "
		       "20010db8000000000000000000000002 3c000104 00000000 "
		       "11000104 00000000 0fa00035 00080000");
	EXPECT_EQ(cpu_to_be16(53), craft_record(&v4, &rules).flow.dport);
	EXPECT_EQ(cpu_to_be16(53), craft_record(&v6, &rules).flow.dport);
	EXPECT_EQ(IPPROTO_UDP, craft_record(&v6, &rules).flow.proto);
}

TEST(control_traffic_is_ignored_unless_asked_for)
{
	static const char *const frames[] = {
		"ffffffffffff 020000000001 0806 0001080006040001",
		"0180c2000000 020000000001 0026 424203000000",
		"0180c200000e 020000000001 88cc 020704",
		"01000ccccccc 020000000001 0040 aaaa0300000c2000",
		"09002b000005 020000000001 0040 fefe03830000",
		("01005e000005 020000000001 0800 45000018 00010000 01590000 "
		 "c0000201 e0000005 02010004"),
		("020000000002 020000000001 86dd 60000000 00083aff "
		 "fe800000000000000000000000000001 "
		 "fe800000000000000000000000000002 88000000 00000000"),
	};
	struct pd_rules rules = craft_rules();

	for (size_t i = 0; i < ARRAY_SIZE(frames); i++) {
		struct crafted frame = {};

		craft_hex(&frame, frames[i]);
		rules.control = false;
		EXPECT_EQ(0, craft_record(&frame, &rules).packets)
		TH_LOG("%s", frames[i]);
		rules.control = true;
		EXPECT_EQ(1, craft_record(&frame, &rules).packets);
	}
}

TEST(decap_finds_the_inner_packet)
{
	static const struct {
		u8 proto;
		u32 skip;
		const char *hex;
	} tunnels[] = {
		{ IPPROTO_UDP, 0, VXLAN },
		{ IPPROTO_UDP, 0, UDP_TO("12b5") "88400123 00002a00" },
		{ IPPROTO_UDP, 0,
		  "c000 17c1 0000 0000 01006558 00002a00 01020300" },
		{ IPPROTO_GRE, ETH_HLEN,
		  "b0000800 00000000 0000002a 00000001" },
		{ IPPROTO_GRE, 0, "100088be 00000001 10000001 00000000" },
		{ IPPROTO_GRE, 0,
		  "100022eb 00000001 20000001 00000000 00000001 0000000000000000" },
		{ IPPROTO_IPIP, ETH_HLEN, "" },
		{ IPPROTO_UDP, ETH_HLEN, UDP_TO("12b6") "0c000001 00002a00" },
		{ IPPROTO_UDP, 0, UDP_TO("12b6") "0c000003 00002a00" },
		{ IPPROTO_UDP, ETH_HLEN, UDP_TO("0868") "30ff0038 000092cc" },
		{ IPPROTO_UDP, ETH_HLEN,
		  UDP_TO("0868") "32ff0038 000092cc 00070085" },
		{ IPPROTO_UDP, ETH_HLEN,
		  UDP_TO("0868") "34ff0038 000092cc 00000085 01100940 01123400" },
		{ IPPROTO_UDP, 0, UDP_TO("9090") "01000001 00 0a01c8 01" },
		{ IPPROTO_UDP, ETH_HLEN, UDP_TO("1292") "20000800 00000afd" },
		{ IPPROTO_UDP, ETH_HLEN,
		  "c000 19eb 0048 0000 0000103f 059cd13f" },
		{ IPPROTO_UDP, ETH_HLEN, UDP_TO("06a5") "0002 0001 0002 21" },
		{ IPPROTO_UDP, ETH_HLEN,
		  "06a5 c000 0000 0000 4a02 0048 00010002 00030004 0001ee ff030021" },
		{ IPPROTO_UDP, 0, UDP_TO("06a5") "00030000 0000002a 00000000" },
		{ 115, 0, "0000002a 1111111122222222" },
		{ IPPROTO_UDP, 0, UDP_TO("147f") "00104200 00000000" },
		{ IPPROTO_UDP, 0,
		  "147f c000 0000 0000 00204210 00000000 06020000 00000100" },
		{ IPPROTO_GRE, ETH_HLEN,
		  "3081880b 00390614 00000001 00000002 21" },
		{ IPPROTO_GRE, ETH_HLEN,
		  "3001880b 00390614 00000001 ff030021" },
		{ 143, 0, "" },
	};
	struct crafted inner = craft_frame(&tcp4);
	struct pd_rules rules = craft_rules();

	for (size_t i = 0; i < ARRAY_SIZE(tunnels); i++) {
		u32 skip = tunnels[i].skip;
		struct crafted frame =
			craft_tunnel(tunnels[i].proto, 1, tunnels[i].hex,
				     inner.bytes + skip, inner.len - skip);

		rules.covers.tunnels = true;
		EXPECT_NE(fp_of(&inner, &rules), fp_of(&frame, &rules));
		rules.covers.tunnels = false;
		EXPECT_EQ(fp_of(&inner, &rules), fp_of(&frame, &rules))
		TH_LOG("%s", tunnels[i].hex);
	}
}

TEST(other_messages_on_a_tunnels_port_stay_closed)
{
	static const char *const headers[] = {
		UDP_TO("0868") "32010004 00000000 00070000", /* GTP's echo */
		UDP_TO("06a5") "c802 0048 00010002 00030004", /* L2TP's control */
		UDP_TO("06a5") "0002 0001 0002 00fd", /* encrypted PPP */
		UDP_TO("147f") "01000000", /* CAPWAP in DTLS */
		UDP_TO("9090") "01000012 01", /* 802.11 in TZSP */
		UDP_TO("19eb") "0000013f 77",
		"0868 c000 0000 0000 30ff0038 000092cc", /* only from the port */
	};
	struct crafted inner = craft_frame(&tcp4);
	struct pd_rules rules = craft_rules();

	rules.covers.tunnels = false;
	for (size_t i = 0; i < ARRAY_SIZE(headers); i++) {
		struct crafted frame = craft_tunnel(IPPROTO_UDP, 1, headers[i],
						    inner.bytes + ETH_HLEN,
						    inner.len - ETH_HLEN);

		EXPECT_EQ(IPPROTO_UDP, craft_record(&frame, &rules).flow.proto)
		TH_LOG("%s", headers[i]);
	}
}

/* A NAT may pick any port, and the copy before it is not opened. */
TEST(random_payloads_are_seldom_taken_for_tunnels)
{
	static const u16 ports[] = { 4789,  8472, 6081, 4790, 2152,
				     37008, 4754, 1701, 5247, 6635 };
	struct pd_rules rules = craft_rules();
	unsigned int seed = 1;
	u32 opened = 0;

	rules.covers.tunnels = false;
	for (u32 i = 0; i < 2000 * ARRAY_SIZE(ports); i++) {
		u16 port = ports[i % ARRAY_SIZE(ports)];
		u8 udp[200] = { 0xc0, 0, port >> 8, port, 0, sizeof(udp) };
		struct crafted frame;

		for (u32 at = 8; at < sizeof(udp); at++)
			udp[at] = rand_r(&seed) >> 8;
		frame = craft_tunnel(IPPROTO_UDP, 1, "", udp, sizeof(udp));
		opened += craft_record(&frame, &rules).flow.proto !=
			  IPPROTO_UDP;
	}
	EXPECT_LE(opened, 2);
}

TEST(macsec_is_opened_like_a_tunnel_unless_it_encrypts)
{
	static const struct {
		const char *hex;
		bool readable;
	} tags[] = {
		{ "0000 00000001 0800", true },
		{ "2000 00000001 0200000000010001 0800", true },
		{ "2c00 00000001 0200000000010001 0800", false },
	};
	struct crafted plain = craft_frame(&udp4);
	struct pd_rules rules = craft_rules();

	for (size_t i = 0; i < ARRAY_SIZE(tags); i++) {
		struct crafted frame = {};

		craft_ether(&frame, ETH_P_MACSEC);
		craft_hex(&frame, tags[i].hex);
		craft_ip(&frame, &udp4);
		craft_hex(&frame, "00112233445566778899aabbccddeeff");
		rules.covers.tunnels = true;
		EXPECT_NE(fp_of(&plain, &rules), fp_of(&frame, &rules));
		rules.covers.tunnels = false;
		EXPECT_EQ(tags[i].readable,
			  fp_of(&plain, &rules) == fp_of(&frame, &rules));
	}
}

TEST(the_interface_is_recorded_but_no_part_of_the_identity)
{
	struct crafted inner = craft_frame(&ping4);
	struct crafted frame =
		craft_tunnel(IPPROTO_UDP, 1, VXLAN, inner.bytes, inner.len);
	struct pd_frame view = craft_view(&frame);
	struct pd_rules rules = craft_rules();
	struct pd_packet pkt;
	struct pd_record rec;

	rules.covers.tunnels = false;
	view.transit.in = 4095;
	pd_packet_parse(&pkt, &view, &rules, &rec);
	pd_packet_identify(&pkt, 0, &rec);
	EXPECT_EQ(4095, rec.transit.in);
	EXPECT_EQ(fp_of(&inner, &rules), rec.fp);
}

TEST(tunnels_are_opened_to_the_stated_depth)
{
	struct crafted inner = craft_frame(&udp4), frame = inner;
	struct pd_rules rules = craft_rules();

	rules.covers.tunnels = false;
	for (u32 depth = 1; depth <= PD_MAX_TUNNELS + 1; depth++) {
		frame = craft_tunnel(IPPROTO_UDP, 1, VXLAN, frame.bytes,
				     frame.len);
		EXPECT_EQ(depth <= PD_MAX_TUNNELS,
			  fp_of(&frame, &rules) == fp_of(&inner, &rules));
	}
}

static struct crafted wrap_if(bool tunnel, u16 id, const struct recipe *recipe)
{
	struct crafted frame = craft_frame(recipe);

	if (!tunnel)
		return frame;
	return craft_tunnel(IPPROTO_UDP, id, VXLAN, frame.bytes, frame.len);
}

/* Each bit of the case number is one property of the aggregate. */
TEST(an_aggregate_stands_for_its_segments)
{
	static const u8 flags[] = { 0x90, 0x10, 0x10, 0x19 };

	for (u32 bits = 0; bits < 32; bits++) {
		struct recipe big = bits & 1 ? tcp4 : udp4;
		struct pd_rules rules = craft_rules();
		bool tunnel = bits & 4, fixed = bits & 16;
		struct crafted whole;
		struct pd_frame view;

		big.v6 = bits & 2;
		big.payload = 3 * 1000 + 17;
		big.tcp_flags = 0x99;
		rules.covers.tunnels = !(bits & 8);
		rules.verify = true;
		whole = wrap_if(tunnel, 100, &big);
		view = craft_view(&whole);
		view.seg_size = 1000;
		view.seg_proto = big.proto;
		view.seg_fixed_id = fixed;
		view.seg_tunnel = tunnel;
		for (u32 i = 0; i < 4; i++) {
			struct pd_record got = craft_segment(&view, &rules, i);
			struct recipe small = big;
			struct crafted segment;
			struct pd_record want;

			small.id += fixed ? 0 : i;
			small.seq += 1000 * i;
			small.payload = i < 3 ? 1000 : 17;
			small.tcp_flags = flags[i];
			segment = wrap_if(tunnel, 100 + i, &small);
			want = craft_record(&segment, &rules);
			EXPECT_EQ(0,
				  memcmp((u8 *)&want, (u8 *)&got, sizeof(want)))
			TH_LOG("case %u, segment %u", bits, i);
		}
		EXPECT_EQ(0, craft_segment(&view, &rules, 4).packets);
	}
}

/* Plain UDP GRO has merged three datagrams of a tunnel, each with its own flow. */
TEST(merged_tunnel_datagrams_keep_their_identities)
{
	for (u32 bits = 0; bits < 8; bits++) {
		struct pd_rules rules = craft_rules();
		struct crafted parts[3], body = {}, whole;
		const u32 headers = ETH_HLEN + 20 + 8;
		struct pd_frame view;

		rules.covers.tunnels = !(bits & 1);
		rules.verify = true;
		for (u32 i = 0; i < ARRAY_SIZE(parts); i++) {
			struct recipe inner = bits & 2 ? tcp4 : udp4;

			inner.v6 = bits & 4;
			inner.port += i;
			inner.id = 50 * i;
			inner.payload = i < 2 ? 500 : 30;
			parts[i] = wrap_if(true, 100 + i, &inner);
			craft_bytes(&body, parts[i].bytes + headers,
				    parts[i].len - headers);
		}
		whole = craft_tunnel(IPPROTO_UDP, 100, "c000 12b5 0000 0000",
				     body.bytes, body.len);
		view = craft_view(&whole);
		view.seg_size = parts[0].len - headers;
		view.seg_proto = IPPROTO_UDP;
		for (u32 i = 0; i < ARRAY_SIZE(parts); i++) {
			struct pd_record got = craft_segment(&view, &rules, i);
			struct pd_record want = craft_record(&parts[i], &rules);

			EXPECT_EQ(0,
				  memcmp((u8 *)&want, (u8 *)&got, sizeof(want)))
			TH_LOG("case %u, segment %u", bits, i);
		}
	}
}

TEST(an_aggregate_in_an_unknown_tunnel_is_opaque)
{
	struct recipe big = { .proto = IPPROTO_UDP,
			      .port = 9,
			      .payload = 3000 };
	struct crafted whole = craft_frame(&big);
	struct pd_frame view = craft_view(&whole);
	struct pd_rules rules = craft_rules();

	view.seg_size = 1000;
	view.seg_proto = IPPROTO_UDP;
	EXPECT_FALSE(craft_segment(&view, &rules, 0).flags & PD_REC_OPAQUE);
	view.seg_tunnel = true;
	EXPECT_TRUE(craft_segment(&view, &rules, 0).flags & PD_REC_OPAQUE);
}

static bool copy_rest(const struct pd_frame *frame, u32 off, void *to, u32 len)
{
	memcpy(to, (const u8 *)frame->owner + off, len);
	return true;
}

/* The copies are of the exact size, so that the sanitizer sees an overrun. */
TEST(a_frame_may_be_split_or_cut_anywhere)
{
	struct crafted frame = wrap_if(true, 1, &udp4);
	struct pd_rules rules = craft_rules();
	u64 fp = fp_of(&frame, &rules);

	for (u32 at = 1; at <= frame.len; at++) {
		struct pd_frame view = craft_view(&frame);
		u8 *head = memcpy(malloc(at), frame.bytes, at);
		struct pd_record rec;

		view.data = head;
		view.linear = at;
		view.copy = copy_rest;
		view.owner = frame.bytes;
		EXPECT_EQ(fp, craft_segment(&view, &rules, 0).fp);

		/* A cut that changes the identity must not go unnoticed. */
		view.kept = at;
		rec = craft_segment(&view, &rules, 0);
		EXPECT_TRUE(rec.fp == fp || rec.flags & PD_REC_OPAQUE)
		TH_LOG("cut at %u", at);
		view.len = at;
		EXPECT_EQ(1, craft_segment(&view, &rules, 0).packets);
		free(head);
	}
}

TEST(a_mirror_may_crop_the_frame_in_its_tunnel)
{
	struct pd_rules rules = craft_rules();

	rules.covers.tunnels = false;
	rules.verify = true;
	for (u32 bits = 0; bits < 8; bits++) {
		struct crafted inner = craft_frame(&(struct recipe){
			.v6 = bits & 1,
			.proto = bits & 2 ? IPPROTO_TCP : IPPROTO_UDP,
			.payload = 300 });
		u64 fp = fp_of(&inner, &rules);
		bool trailer = bits & 4;

		for (u32 at = ETH_HLEN + 40; at < inner.len; at++) {
			struct crafted frame = craft_tunnel(
				IPPROTO_GRE, 1, "0000 88be", inner.bytes, at);
			struct pd_record rec;

			if (trailer)
				craft_hex(&frame, "dead beef");
			rec = craft_record(&frame, &rules);
			if (at >= 128 && !trailer)
				ASSERT_FALSE(rec.flags & PD_REC_OPAQUE);
			if (rec.flags & PD_REC_OPAQUE)
				continue;
			ASSERT_EQ(fp, rec.fp) TH_LOG("%u at %u", bits, at);
			ASSERT_FALSE(rec.flags & PD_REC_SUM);
		}
	}
}

TEST(depth_makes_unequal_captures_alike)
{
	struct crafted frame = craft_frame(&udp4);
	struct pd_frame cut = craft_view(&frame);
	struct pd_rules rules = craft_rules();

	for (rules.depth = 20; rules.depth < frame.len - ETH_HLEN;
	     rules.depth++) {
		struct pd_record rec;

		cut.kept = ETH_HLEN + rules.depth;
		cut.linear = cut.kept;
		rec = craft_segment(&cut, &rules, 0);
		EXPECT_EQ(fp_of(&frame, &rules), rec.fp);
		EXPECT_FALSE(rec.flags & PD_REC_OPAQUE);
	}
}

TEST(the_short_cut_gives_the_parsers_record)
{
	struct pd_rules rules = craft_rules();
	u32 taken = 0, rounds = 20000;
	u64 seed = 1;

	for (u32 i = 0; i < rounds; i++) {
		u32 bits = workload_random(&seed, U32_MAX);
		struct crafted frame = craft_frame(&(struct recipe){
			.v6 = bits & 1,
			.proto = bits & 2 ? IPPROTO_TCP : IPPROTO_UDP,
			.id = i,
			.seq = bits,
			.payload = bits >> 24 });
		struct pd_frame view = craft_view(&frame);

		frame.bytes[workload_random(&seed, frame.len)] = bits >> 16;
		rules.covers.addresses = !(bits & 4);
		rules.covers.ipid = !(bits & 8);
		rules.covers.seq = !(bits & 16);
		rules.verify = bits & 32;
		rules.covers.tunnels = !(bits & 64);
		rules.depth = bits & 128 ? PD_DEPTH_ALL :
					   20 + workload_random(&seed, 200);
		view.vlan = bits & 256 ? PD_VLAN_TAGGED | 7 : 0;
		view.transit = (struct pd_transit){ i, ~i };
		view.excuses = i;
		view.len += bits & 512 ? 6 : 0;
		view.copy = copy_rest;
		view.owner = frame.bytes;
		if (bits & 1024)
			view.kept = workload_random(&seed, frame.len) + 1;
		view.linear = bits & 2048 ? view.kept : min(view.kept, 66U);
		taken += craft_check_plain(&view, &rules);
	}
	EXPECT_GT(taken, rounds / 4);
	EXPECT_LT(taken, rounds);
}

/* 32-bit machines multiply in pieces, and files must be sampled alike there. */
TEST(wide_multiplication_is_exact)
{
	struct pd_hash h = { .lo = U64_MAX, .hi = 1 };

	pd_hash_madd(&h, 0xfedcba9876543210, 0xffffffff00000003);
	EXPECT_EQ(0x8641fdb962fc962fULL, h.lo);
	EXPECT_EQ(0xfedcba977777777cULL, h.hi);
}

TEST_HARNESS_MAIN
