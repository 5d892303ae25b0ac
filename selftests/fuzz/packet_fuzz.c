// SPDX-License-Identifier: GPL-2.0
/*
 * Frames through the parser and the matcher. The input is a byte of options and
 * then frames, each after a byte of its own options and two of its length. A
 * frame must give the same records whether it is in one piece or not, and by
 * the short cut or not, and every packet must get exactly one verdict.
 */
#include <linux/filter.h>
#include <linux/in.h>
#include <stdlib.h>

#include "core/match/expire.h"
#include "core/packet/segment.h"
#include "unit/craft.h"

#define SNAPLEN 96
#define MAX_SEGMENTS 8

struct slot {
	struct pd_record rec;
	u8 snap[sizeof(struct pd_snap) + SNAPLEN];
};

/* Reads at an offset that the packet chooses. */
static const struct sock_filter filter[] = {
	BPF_STMT(BPF_LDX | BPF_B | BPF_MSH, 14),
	BPF_STMT(BPF_LD | BPF_B | BPF_IND, 14),
	BPF_STMT(BPF_MISC | BPF_TAX, 0),
	BPF_STMT(BPF_LD | BPF_W | BPF_IND, 0),
	BPF_STMT(BPF_ALU | BPF_AND | BPF_K, 1),
	BPF_STMT(BPF_RET | BPF_A, 0),
};

/* The same with only the instructions of the short cut. */
static const struct sock_filter port_filter[] = {
	BPF_STMT(BPF_LD | BPF_H | BPF_ABS, 20),
	BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, 0x1fff, 3, 0),
	BPF_STMT(BPF_LDX | BPF_B | BPF_MSH, 14),
	BPF_STMT(BPF_LD | BPF_H | BPF_IND, 16),
	BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, 1, 1, 0),
	BPF_STMT(BPF_RET | BPF_K, 0),
	BPF_STMT(BPF_RET | BPF_K, 1),
};

static bool copy_rest(const struct pd_frame *frame, u32 off, void *to, u32 len)
{
	memcpy(to, (const u8 *)frame->owner + off, len);
	return true;
}

static u32 records_of(const struct pd_frame *frame,
		      const struct pd_rules *rules, struct slot *slots)
{
	struct pd_record base;
	struct pd_packet pkt;
	u32 count;

	craft_check_plain(frame, rules);
	if (pd_packet_parse(&pkt, frame, rules, &base) != PD_PARSE_COMPARE)
		return 0;
	count = min_t(u32, pd_packet_segments(&pkt), MAX_SEGMENTS);
	for (u32 i = 0; i < count; i++) {
		slots[i] = (struct slot){ .rec = base };
		pd_packet_identify(&pkt, i, &slots[i].rec);
		pd_packet_snap(&pkt, i, pd_record_snap(&slots[i].rec), SNAPLEN);
	}
	return count;
}

static u32 parse_both_ways(const u8 *bytes, u32 len, u8 options,
			   const struct pd_rules *rules, struct slot *slots)
{
	u8 proto = options & 32 ? IPPROTO_TCP : IPPROTO_UDP;
	u8 *exact = memcpy(malloc(len + 1), bytes, len);
	struct pd_frame frame = {
		.data = memmove(exact + 1, exact, len),
		.linear = len,
		.kept = len,
		.len = len + (options & 4 ? 1000 : 0),
		.link = options & 8 ? PD_LINK_NONE : PD_LINK_ETHER,
		.seg_size = options & 16 ? 40 : 0,
		.seg_proto = options & 16 ? proto : 0,
		.copy = copy_rest,
		.owner = exact + 1,
	};
	struct slot again[MAX_SEGMENTS];
	u32 count = records_of(&frame, rules, slots);

	frame.linear = 0;
	if (records_of(&frame, rules, again) != count ||
	    memcmp(slots, again, count * sizeof(*slots)) != 0)
		abort();
	free(exact);
	return count;
}

static void configure(u8 options, struct pd_config *config,
		      struct pd_rules *rules)
{
	pd_config_defaults(config);
	config->table = 16;
	config->snaplen = SNAPLEN;
	config->match = options & 3;
	config->decap = options & 4 && config->match != PD_MATCH_FRAME;
	config->verify = !!(options & 8);
	config->dedup = options & 16 ? NSEC_PER_MSEC : 0;
	pd_hash_key_from_seed(&rules->key, 1);
	pd_config_rules(config, rules);
	if (options & 32)
		rules->filter = options & 8 ? filter : port_filter;
	if (options & 64)
		rules->depth = 37;
}

static void run(struct pd_matcher *matcher, const struct pd_rules *rules,
		const u8 *data, size_t size)
{
	struct pd_tally *tally = pd_matcher_tally(matcher);
	u64 now = NSEC_PER_SEC;

	while (size >= 3) {
		u32 len = min_t(size_t, pd_be16(data + 1), size - 3);
		struct slot slots[MAX_SEGMENTS];
		struct pd_record *batch[MAX_SEGMENTS];
		u32 count =
			parse_both_ways(data + 3, len, data[0], rules, slots);

		now += (data[0] >> 6) * 300 * NSEC_PER_MSEC;
		for (u32 i = 0; i < count; i++) {
			batch[i] = &slots[i].rec;
			batch[i]->source = (data[0] & 3) % tally->sources;
			batch[i]->time = now;
			batch[i]->packets = 1;
			tally->count[batch[i]->source][PD_CNT_SEEN]++;
		}
		pd_matcher_add(matcher, batch, count);
		pd_matcher_expire(matcher, now);
		data += 3 + len;
		size -= 3 + len;
	}
	while (pd_matcher_expire(matcher, PD_TIME_END))
		;
	pd_tally_balance(tally);
	for (u32 s = 0; s < tally->sources; s++) {
		if (tally->count[s][PD_CNT_PENDING])
			abort();
	}
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct pd_rules rules = {};
	struct pd_config config;
	struct pd_set_params params = { .config = &config, .rules = &rules };
	struct pd_matcher *matcher;
	struct pd_set *set;

	if (!size)
		return 0;
	configure(data[0], &config, &rules);
	params.sources = data[0] & 128 ? 3 : 2;
	set = pd_set_create(&params);
	matcher = pd_matcher_create(set);
	run(matcher, &rules, data + 1, size - 1);
	if (!pd_set_is_empty(set))
		abort();
	pd_matcher_destroy(matcher);
	pd_set_destroy(set);
	return 0;
}
