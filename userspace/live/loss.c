// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "live/loss.h"

static int parse_flow(void *ctx, const struct nlmsghdr *nlh)
{
	struct attrs top = attrs_of(nlh);
	struct attrs a = attrs_in(top.at[PKTDIFF_A_LOSS_FLOW]);
	u32 source = attr_u32(a.at[PKTDIFF_A_LOSS_FLOW_SOURCE]);
	struct report *report = ctx;
	struct report_flow *flow;

	if (!top.at[PKTDIFF_A_LOSS_FLOW] || source >= report->sources)
		return 0;
	flow = APPEND(report->flows, report->num_flows);
	flow->flow = attr_flow(a.at[PKTDIFF_A_LOSS_FLOW_FLOW]);
	flow->source = source;
	flow->seen = attr_count(a.at[PKTDIFF_A_LOSS_FLOW_SEEN]);
	flow->unmatched = attr_u64(a.at[PKTDIFF_A_LOSS_FLOW_UNMATCHED]);
	flow->lost =
		flow->unmatched - attr_u64(a.at[PKTDIFF_A_LOSS_FLOW_ELSEWHERE]);
	attr_text(flow->interfaces.in, PD_IFNAME_SIZE,
		  a.at[PKTDIFF_A_LOSS_FLOW_IN]);
	attr_text(flow->interfaces.out, PD_IFNAME_SIZE,
		  a.at[PKTDIFF_A_LOSS_FLOW_OUT]);
	flow->last = attr_u64(a.at[PKTDIFF_A_LOSS_FLOW_LAST]);
	flow->lost_bytes = attr_u64(a.at[PKTDIFF_A_LOSS_FLOW_LOST_BYTES]);
	flow->when = attr_when(a.at[PKTDIFF_A_LOSS_FLOW_WHEN]);
	flow->mixed = a.at[PKTDIFF_A_LOSS_FLOW_MIXED];
	flow->inexact = a.at[PKTDIFF_A_LOSS_FLOW_INEXACT];
	attr_text(flow->cause, sizeof(flow->cause),
		  a.at[PKTDIFF_A_LOSS_FLOW_CAUSE]);
	return 0;
}

int live_flows(struct live *live, struct report *report)
{
	return genl_ask(live, PKTDIFF_CMD_FLOW_GET, report->name, parse_flow,
			report);
}

static struct pd_snap *parse_snap(const struct attrs *a)
{
	const struct nlattr *bytes = a->at[PKTDIFF_A_PACKET_BYTES];
	struct pd_snap *snap;
	size_t len;

	if (!bytes)
		return NULL;
	len = mnl_attr_get_payload_len(bytes);
	snap = xcalloc(1, sizeof(*snap) + len);
	snap->frame_len = attr_u32(a->at[PKTDIFF_A_PACKET_FRAME_LEN]);
	snap->link = attr_u32(a->at[PKTDIFF_A_PACKET_LINK]);
	snap->kept = attr_copy(snap->bytes, len, bytes);
	return snap;
}

static int deliver(const struct live_cursor *cursor, const struct nlattr *nest,
		   bool pending)
{
	struct attrs a = attrs_in(nest);
	struct pd_snap *snap = parse_snap(&a);
	struct pd_rule rule = attr_rule(a.at[PKTDIFF_A_PACKET_RULE]);
	struct report_packet packet = {
		.flow = attr_flow(a.at[PKTDIFF_A_PACKET_FLOW]),
		.time = attr_u64(a.at[PKTDIFF_A_PACKET_TIME]),
		.len = attr_u32(a.at[PKTDIFF_A_PACKET_LEN]),
		.source = attr_u32(a.at[PKTDIFF_A_PACKET_SOURCE]),
		.missing = attr_u32(a.at[PKTDIFF_A_PACKET_MISSING]),
		.elsewhere = attr_u32(a.at[PKTDIFF_A_PACKET_ELSEWHERE]),
		.last = a.at[PKTDIFF_A_PACKET_LAST],
		.pending = pending,
		.snap = snap,
		.rule = rule.family ? &rule : NULL,
	};
	int err;

	attr_text(packet.cause, sizeof(packet.cause),
		  a.at[PKTDIFF_A_PACKET_CAUSE]);
	attr_text(packet.location, sizeof(packet.location),
		  a.at[PKTDIFF_A_PACKET_LOCATION]);
	attr_text(packet.interface, sizeof(packet.interface),
		  a.at[PKTDIFF_A_PACKET_INTERFACE]);
	packet.kind = attr_kind(a.at[PKTDIFF_A_PACKET_KIND], packet.cause);
	err = cursor->fn(cursor->ctx, &packet);
	free(snap);
	return err;
}

static int parse_pending(void *ctx, const struct nlmsghdr *nlh)
{
	const struct nlattr *nest = attrs_of(nlh).at[PKTDIFF_A_PACKET];

	return nest ? deliver(ctx, nest, true) : 0;
}

int live_pending(struct live *live, const char *name, report_packet_fn fn,
		 void *ctx)
{
	struct live_cursor cursor = { .fn = fn, .ctx = ctx };

	return genl_ask(live, PKTDIFF_CMD_PENDING_GET, name, parse_pending,
			&cursor);
}

void log_skip(struct live_cursor *cursor, u64 seq)
{
	if ((s64)(seq - cursor->seq) > 0) {
		cursor->missed += seq - cursor->seq;
		cursor->seq = seq;
	}
}

int log_deliver(struct live_cursor *cursor, const struct attrs *attrs)
{
	u64 seq = attr_u64(attrs->at[PKTDIFF_A_SEQ]);

	log_skip(cursor, seq);
	if (seq != cursor->seq)
		return 0;
	cursor->seq++;
	return deliver(cursor, attrs->at[PKTDIFF_A_PACKET], false);
}

static int parse_log(void *ctx, const struct nlmsghdr *nlh)
{
	struct live_cursor *cursor = ctx;
	struct attrs a = attrs_of(nlh);

	if (a.at[PKTDIFF_A_PACKET])
		return log_deliver(cursor, &a);
	if (a.at[PKTDIFF_A_LOG_NEXT]) {
		log_skip(cursor, attr_u64(a.at[PKTDIFF_A_LOG_NEXT]));
		cursor->stopped = attr_u32(a.at[PKTDIFF_A_STATE]) ==
				  PKTDIFF_STATE_STOPPED;
	}
	return 0;
}

int live_log(struct live *live, const char *name, struct live_cursor *cursor)
{
	struct nlmsghdr *nlh;
	int err;

	err = genl_request(live, PKTDIFF_CMD_LOG_GET, NLM_F_DUMP, name, &nlh);
	if (err)
		return err;
	if (cursor->id)
		mnl_attr_put_u64(nlh, PKTDIFF_A_ID, cursor->id);
	mnl_attr_put_u64(nlh, PKTDIFF_A_SEQ, cursor->seq);
	if (cursor->bytes)
		mnl_attr_put(nlh, PKTDIFF_A_WITH_BYTES, 0, "");
	return genl_call(live, parse_log, cursor);
}
