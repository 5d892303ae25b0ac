// SPDX-License-Identifier: GPL-2.0
#include <linux/bitops.h>

#include "group.h"

static __always_inline void mask_word(u8 *to, const u8 *from, u32 bits)
{
	__be64 word;

	memcpy(&word, from, sizeof(word));
	if (bits < 64)
		word &= cpu_to_be64(~(U64_MAX >> bits));
	memcpy(to, &word, sizeof(word));
}

void pd_group_prefix(struct pd_flow *key, u8 family, const u8 *address,
		     u32 bits)
{
	*key = (struct pd_flow){ .family = family, .proto = bits };
	mask_word(key->src, address, bits);
	if (bits > 64)
		mask_word(key->src + 8, address + 8, bits - 64);
}

static u32 shared_bits(const struct pd_flow *flow)
{
	for (u32 i = 0; i < sizeof(flow->src); i++) {
		if (flow->src[i] != flow->dst[i])
			return 8 * i + 8 - fls(flow->src[i] ^ flow->dst[i]);
	}
	return 8 * sizeof(flow->src);
}

static u32 port_keys(const struct pd_flow *flow, struct pd_flow keys[2])
{
	if (!flow->has_ports) {
		keys[0] = (struct pd_flow){
			.family = flow->family ? PD_FAMILY_IPV4 : 0,
			.proto = flow->proto,
		};
		return 1;
	}
	keys[0] = (struct pd_flow){ .has_ports = 1, .dport = flow->dport };
	keys[1] = (struct pd_flow){ .has_ports = 1, .dport = flow->sport };
	return 1 + (flow->sport != flow->dport);
}

u32 pd_group_keys(const struct pd_flow *flow, enum pd_grouping by,
		  struct pd_flow keys[2])
{
	u8 family = flow->family;
	u32 bits = pd_address_bits(family);

	switch (by) {
	case PD_BY_SRC:
		pd_group_prefix(keys, family, flow->src, bits);
		return 1;
	case PD_BY_DST:
		pd_group_prefix(keys, family, flow->dst, bits);
		keys->has_ports = shared_bits(flow) >= bits;
		return 1;
	case PD_BY_NET:
		bits = pd_network_bits(family);
		pd_group_prefix(&keys[0], family, flow->src, bits);
		pd_group_prefix(&keys[1], family, flow->dst, bits);
		return 1 +
		       (pd_flow_word(&keys[0], 0) != pd_flow_word(&keys[1], 0));
	case PD_BY_PORT:
		return port_keys(flow, keys);
	case PD_BY_SHARED:
		if (flow->src[0] != flow->dst[0] || shared_bits(flow) >= bits)
			return 0;
		pd_group_prefix(keys, family, flow->src, shared_bits(flow));
		return 1;
	default:
		keys[0] = *flow;
		return 1;
	}
}
