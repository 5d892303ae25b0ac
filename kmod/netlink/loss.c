// SPDX-License-Identifier: GPL-2.0
#include <linux/rwsem.h>
#include <linux/user_namespace.h>

#include "engine/worker_pool.h"
#include "loss.h"
#include "tap/reason.h"

/* A loss message, but for the packet's bytes, is shorter than this. */
#define PD_LOSS_ROOM 768

/* Monitors outlive the family, whose group number may then go to another. */
static DECLARE_RWSEM(pd_events_lock);
static const struct genl_family *pd_events_family;

static void pd_put_copy(struct pd_msg *msg, const struct pd_loss *loss)
{
	pd_msg_flow(msg, PKTDIFF_A_PACKET_FLOW, &loss->flow);
	pd_msg_u64(msg, PKTDIFF_A_PACKET_TIME, pd_snapshot_time(loss->time));
	pd_msg_u32(msg, PKTDIFF_A_PACKET_LEN, loss->len);
	pd_msg_u32(msg, PKTDIFF_A_PACKET_SOURCE, loss->source);
	pd_msg_u32(msg, PKTDIFF_A_PACKET_MISSING, loss->missing);
	if (loss->elsewhere)
		pd_msg_u32(msg, PKTDIFF_A_PACKET_ELSEWHERE, loss->elsewhere);
	pd_msg_flag(msg, PKTDIFF_A_PACKET_LAST, loss->last);
}

/* @size is as pd_snapshot_loss() was given it. */
static void pd_put_loss(struct pd_msg *msg, struct pd_monitor *mon, u64 seq,
			const struct pd_loss *loss, size_t size)
{
	struct pd_cause cause =
		pd_loss_cause(pd_set_loss_log(mon->engine.set), loss);
	const struct pd_snap *snap = pd_loss_snap(loss);
	const struct pd_site *site = pd_site_of(&mon->taps.sites, cause.site);
	char buf[PD_SYMBOL_SIZE];
	struct nlattr *nest;

	pd_msg_u64(msg, PKTDIFF_A_SEQ, seq);
	nest = pd_msg_nest(msg, PKTDIFF_A_PACKET);
	pd_put_copy(msg, loss);
	pd_msg_string(msg, PKTDIFF_A_PACKET_CAUSE,
		      pd_cause_name(cause.reason, buf, sizeof(buf)));
	pd_msg_string(msg, PKTDIFF_A_PACKET_LOCATION,
		      pd_snapshot_location(cause.location, buf));
	pd_msg_u32(msg, PKTDIFF_A_PACKET_KIND, pd_cause_kind(&cause));
	if (site)
		pd_msg_site(msg, PKTDIFF_A_PACKET_INTERFACE,
			    PKTDIFF_A_PACKET_RULE, site);
	if (size > sizeof(*loss) && snap->kept) {
		pd_msg_u32(msg, PKTDIFF_A_PACKET_FRAME_LEN, snap->frame_len);
		pd_msg_u32(msg, PKTDIFF_A_PACKET_LINK, snap->link);
		pd_msg_put(msg, PKTDIFF_A_PACKET_BYTES, snap->bytes,
			   snap->kept);
	}
	pd_msg_nest_end(msg, nest);
}

static int pd_write_state(struct pd_msg *msg, const struct pd_monitor *mon,
			  enum pd_state state, u64 next)
{
	pd_msg_begin(msg);
	pd_msg_identity(msg, mon);
	pd_msg_u32(msg, PKTDIFF_A_STATE, state);
	pd_msg_u64(msg, PKTDIFF_A_LOG_NEXT, next);
	return pd_msg_end(msg);
}

static int pd_flows_step(struct pd_monitor *mon, struct pd_dump *dump,
			 struct pd_msg *msg)
{
	char buf[PD_SYMBOL_SIZE];
	struct pd_loss_flow flow;
	struct pd_count seen;
	struct nlattr *nest;

	dump->done = !pd_snapshot_flow(mon, dump->pos, &flow, &seen);
	if (dump->done)
		return 0;

	pd_msg_begin(msg);
	nest = pd_msg_nest(msg, PKTDIFF_A_LOSS_FLOW);
	pd_msg_flow(msg, PKTDIFF_A_LOSS_FLOW_FLOW, &flow.flow);
	pd_msg_u32(msg, PKTDIFF_A_LOSS_FLOW_SOURCE, flow.source);
	pd_msg_u64(msg, PKTDIFF_A_LOSS_FLOW_UNMATCHED, flow.unmatched);
	pd_msg_u64(msg, PKTDIFF_A_LOSS_FLOW_LAST, flow.last);
	pd_msg_count(msg, PKTDIFF_A_LOSS_FLOW_SEEN, &seen);
	pd_msg_string(msg, PKTDIFF_A_LOSS_FLOW_CAUSE,
		      pd_snapshot_reason(mon, flow.cause, buf));
	pd_msg_flag(msg, PKTDIFF_A_LOSS_FLOW_MIXED, flow.mixed);
	pd_msg_flag(msg, PKTDIFF_A_LOSS_FLOW_INEXACT, flow.inexact);
	pd_msg_u64(msg, PKTDIFF_A_LOSS_FLOW_ELSEWHERE, flow.elsewhere);
	pd_msg_u64(msg, PKTDIFF_A_LOSS_FLOW_LOST_BYTES, flow.lost_bytes);
	pd_msg_when(msg, PKTDIFF_A_LOSS_FLOW_WHEN, &flow.when,
		    pd_snapshot_time(0));
	pd_msg_interfaces(msg, PKTDIFF_A_LOSS_FLOW_IN, PKTDIFF_A_LOSS_FLOW_OUT,
			  &flow.interfaces);
	pd_msg_nest_end(msg, nest);
	return pd_dump_advance(dump, msg);
}

const struct pd_dump_ops pd_flows_dump_ops = { .step = pd_flows_step };

struct pd_log_dump {
	struct pd_log_range log;
	size_t size;
	struct pd_loss loss[]; /* one, of @size bytes */
};

static int pd_log_begin(struct pd_monitor *mon, struct pd_dump *dump,
			struct nlattr **attrs, struct netlink_ext_ack *extack)
{
	size_t size = pd_snapshot_loss_size(mon, attrs[PKTDIFF_A_WITH_BYTES]);
	struct nlattr *seq = attrs[PKTDIFF_A_SEQ];
	struct pd_log_dump *state;

	state = kvmalloc(sizeof(*state) + size, GFP_KERNEL);
	if (!state)
		return -ENOMEM;
	dump->state = state;
	state->size = size;
	pd_snapshot_log(mon, &state->log);

	dump->pos = seq ? nla_get_u64(seq) : state->log.first;
	if (dump->pos - state->log.first > state->log.next - state->log.first) {
		NL_SET_ERR_MSG(
			extack,
			"no loss has that number; give one from log-first to log-next");
		return -ERANGE;
	}
	return 0;
}

static int pd_log_step(struct pd_monitor *mon, struct pd_dump *dump,
		       struct pd_msg *msg)
{
	struct pd_log_dump *state = dump->state;
	int err;

	if (pd_snapshot_loss(mon, &dump->pos, state->log.next, state->loss,
			     state->size)) {
		pd_msg_begin(msg);
		pd_put_loss(msg, mon, dump->pos, state->loss, state->size);
		return pd_dump_advance(dump, msg);
	}

	/* Without this, a reader could not count what it missed at the end. */
	err = pd_write_state(msg, mon, state->log.state, state->log.next);
	dump->done = !err;
	return err;
}

const struct pd_dump_ops pd_log_dump_ops = {
	.begin = pd_log_begin,
	.step = pd_log_step,
};

static int pd_pending_begin(struct pd_monitor *mon, struct pd_dump *dump,
			    struct nlattr **attrs,
			    struct netlink_ext_ack *extack)
{
	pd_workers_sync(&mon->engine);
	dump->state = kvzalloc(sizeof(struct pd_pending_snapshot), GFP_KERNEL);
	return dump->state ? 0 : -ENOMEM;
}

static int pd_pending_step(struct pd_monitor *mon, struct pd_dump *dump,
			   struct pd_msg *msg)
{
	struct pd_pending_snapshot *pending = dump->state;
	const struct pd_loss *copy = pd_snapshot_pending(mon, pending);
	struct nlattr *nest;
	int err;

	dump->done = !copy;
	if (dump->done)
		return 0;

	pd_msg_begin(msg);
	nest = pd_msg_nest(msg, PKTDIFF_A_PACKET);
	pd_put_copy(msg, copy);
	pd_msg_nest_end(msg, nest);
	err = pd_msg_end(msg);
	if (!err)
		pending->at++;
	return err;
}

const struct pd_dump_ops pd_pending_dump_ops = {
	.begin = pd_pending_begin,
	.step = pd_pending_step,
};

/* A listener whose queue is full loses the buffer, and nobody waits for it. */
static void pd_events_send(const struct pd_monitor *mon, struct sk_buff *skb)
{
	if (skb->len)
		genlmsg_multicast_netns(pd_events_family, mon->net, skb, 0, 0,
					GFP_KERNEL);
	else
		nlmsg_free(skb);
}

/* Fill a buffer with losses and send it. False when there is no more to do. */
static bool pd_events_batch(struct pd_monitor *mon, u64 end,
			    struct pd_loss *loss, size_t size)
{
	struct pd_msg msg = { .family = pd_events_family,
			      .cmd = PKTDIFF_CMD_LOSS_NTF };
	bool more;

	msg.skb = alloc_skb(max_t(size_t, NLMSG_GOODSIZE, PD_LOSS_ROOM + size),
			    GFP_KERNEL | __GFP_NOWARN);
	if (!msg.skb)
		return false;

	while ((more = pd_snapshot_loss(mon, &mon->notified, end, loss,
					size))) {
		pd_msg_begin(&msg);
		pd_msg_identity(&msg, mon);
		pd_put_loss(&msg, mon, mon->notified, loss, size);
		if (pd_msg_end(&msg))
			break;
		mon->notified++;
	}
	more = more && msg.skb->len;
	pd_events_send(mon, msg.skb);
	return more;
}

static void pd_events_losses(struct pd_monitor *mon, u64 end)
{
	size_t size = pd_snapshot_loss_size(mon, true);
	struct pd_loss *loss = kvmalloc(size, GFP_KERNEL);

	while (loss && pd_events_batch(mon, end, loss, size))
		cond_resched();
	kvfree(loss);
}

static void pd_events_publish(struct pd_monitor *mon,
			      const struct pd_log_range *log)
{
	struct pd_msg msg = { .family = pd_events_family,
			      .cmd = PKTDIFF_CMD_STATE_NTF };

	/*
	 * The core lets whoever owns the network namespace join the group. If
	 * that is not the real root, say only that the log has grown: log-get
	 * has the stricter check.
	 */
	if (mon->net->user_ns == &init_user_ns)
		pd_events_losses(mon, log->next);
	if (mon->notified == log->next && log->state != PD_STATE_STOPPED)
		return;

	msg.skb = alloc_skb(PD_LOSS_ROOM, GFP_KERNEL);
	if (!msg.skb)
		return;
	pd_write_state(&msg, mon, log->state, log->next);
	pd_events_send(mon, msg.skb);
}

void pd_netlink_notify(struct work_struct *work)
{
	struct pd_monitor *mon =
		container_of(work, struct pd_monitor, engine.notify);
	struct pd_log_range log;

	pd_snapshot_log(mon, &log);
	down_read(&pd_events_lock);

	/* A namespace that is being dismantled has no listeners left. */
	if (pd_events_family && check_net(mon->net) &&
	    genl_has_listeners(pd_events_family, mon->net, 0))
		pd_events_publish(mon, &log);
	up_read(&pd_events_lock);
	mon->notified = log.next;
}

void pd_events_set_family(const struct genl_family *family)
{
	down_write(&pd_events_lock);
	pd_events_family = family;
	up_write(&pd_events_lock);
}
