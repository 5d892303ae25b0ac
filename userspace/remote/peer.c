// SPDX-License-Identifier: GPL-2.0
#include <linux/filter.h>
#include <stdlib.h>

#include "peer.h"

void peer_init(struct peer *peer, const struct comparison *comparison,
	       const char *where, const char *source, enum backend backend)
{
	const struct comparison_request *request = &comparison->request;
	const u64 *words = (const u64 *)&request->key;
	struct buffer *out;

	*peer = (struct peer){ .where = where };
	peer->addresses = xcalloc(1, sizeof(*peer->addresses));
	channel_init(&peer->channel, CLIENT_GREETING);
	out = channel_begin(&peer->channel, MSG_HELLO);
	put_text(out, source);
	put_number(out, backend);
#define PUT(member) put_number(out, request->config.member);
	AGENT_OPTIONS(PUT)
#undef PUT
	for (size_t i = 0; i < sizeof(request->key) / sizeof(*words); i++)
		put_fixed(out, words[i], sizeof(*words));
	put_number(out, request->filter_len);
	for (u32 i = 0; i < request->filter_len; i++) {
		const struct sock_filter *insn = &request->filter[i];

		put_fixed(out, insn->code, sizeof(insn->code));
		put_fixed(out, insn->jt, sizeof(insn->jt));
		put_fixed(out, insn->jf, sizeof(insn->jf));
		put_fixed(out, insn->k, sizeof(insn->k));
	}
	channel_end(&peer->channel);
}

void peer_uninit(struct peer *peer)
{
	channel_uninit(&peer->channel);
	free(peer->gone);
	free(peer->addresses);
	free(peer->slots.at);
	free(peer->drops.causes);
	free(peer->counting);
	free(peer->flows);
}

bool peer_take_hello(struct peer *peer, const struct pd_rules *rules,
		     struct reader *in)
{
	u64 check = get_fixed(in, sizeof(check));

	peer->host = get_fixed(in, sizeof(peer->host));
	peer->directions = get_number(in, PD_DIR_IN | PD_DIR_OUT);
	peer->backend = get_number(in, BACKEND_SOCKET);
	get_text(in, peer->fallback, sizeof(peer->fallback));
	peer->connection = get_flow(in);
	for (u32 i = 0; i < MAX_ADDRESSES && has_more(in); i++) {
		u8 family = get_family(in), bytes[16];

		get_address(in, family, bytes);
		address_add(peer->addresses, family, bytes, BIT(0));
	}
	peer->ready = was_sound(in);
	return !peer->ready || check == digest_check(rules);
}

void peer_take_finish(struct peer *peer, struct reader *in)
{
	peer->packets = get_number(in, MAX_TIME);
	for (u64 rest = peer->packets;
	     has_more(in) && peer->num_flows < PD_LOSS_FLOWS;) {
		struct rank *rank = APPEND(peer->flows, peer->num_flows);
		u64 count = get_number(in, rest);

		rank->key = get_flow(in);
		rank->count = (struct pd_count){ count, count, count };
		rest -= count;
	}
	peer->finished = was_sound(in);
}
