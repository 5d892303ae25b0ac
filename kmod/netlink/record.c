// SPDX-License-Identifier: GPL-2.0
/* record-get: the rings of a monitor that exports, and then its watermark. */
#include "engine/export.h"
#include "record.h"

/* A dump's position is a source, a CPU and the records taken from that ring. */
#define PD_POS_CPU BIT_ULL(32)
#define PD_POS_SOURCE BIT_ULL(56)

static int pd_record_begin(struct pd_monitor *mon, struct pd_dump *dump,
			   struct nlattr **attrs,
			   struct netlink_ext_ack *extack)
{
	if (mon->engine.exports)
		return 0;
	NL_SET_ERR_MSG(extack,
		       "the monitor keeps its records; start it with a key");
	return -EINVAL;
}

/* Records leave the ring for good, so they go only where they are sure to fit. */
static int pd_write_records(struct pd_msg *msg, struct pd_cpu_queue *queue,
			    u64 *pos)
{
	u32 stride = queue->ring.stride, room, count;
	struct nlattr *attr;

	pd_msg_begin(msg);
	room = min(skb_tailroom(msg->skb), PKTDIFF_MAX_MESSAGE);
	msg->full |= room < nla_total_size(stride);
	if (!msg->full) {
		attr = __nla_reserve(msg->skb, PKTDIFF_A_RECORDS, 0);
		count = pd_export_take(queue, nla_data(attr),
				       (room - NLA_HDRLEN) / stride);
		skb_put(msg->skb, count * stride);
		attr->nla_len = nla_attr_size(count * stride);
		*pos += count;
	}
	return pd_msg_end(msg);
}

/* Blindness is told once, so the room for it is taken first. */
static int pd_write_watermark(struct pd_msg *msg, struct pd_engine *engine)
{
	u64 watermark;
	bool blind;

	pd_msg_begin(msg);
	msg->full |= skb_tailroom(msg->skb) <
		     nla_total_size(sizeof(watermark)) + nla_total_size(0);
	if (!msg->full) {
		watermark = pd_export_watermark(engine, &blind);
		pd_msg_u64(msg, PKTDIFF_A_WATERMARK, watermark);
		pd_msg_flag(msg, PKTDIFF_A_BLIND, blind);
	}
	return pd_msg_end(msg);
}

static int pd_record_step(struct pd_monitor *mon, struct pd_dump *dump,
			  struct pd_msg *msg)
{
	u32 source = dump->pos / PD_POS_SOURCE;
	u32 cpu = dump->pos % PD_POS_SOURCE / PD_POS_CPU;
	struct pd_cpu_queue *queue = NULL;
	int err;

	if (source == mon->engine.sources) {
		err = pd_write_watermark(msg, &mon->engine);
		dump->done = !err;
		return err;
	}
	if (cpu == nr_cpu_ids) {
		dump->pos = (source + 1) * PD_POS_SOURCE;
		return 0;
	}
	if (cpu_possible(cpu))
		queue = per_cpu_ptr(mon->engine.queues[source], cpu);

	/* At most one lap, so that a flood on one CPU starves no other. */
	if (queue && pd_export_fill(queue) &&
	    lower_32_bits(dump->pos) < queue->ring.size)
		return pd_write_records(msg, queue, &dump->pos);
	dump->pos = round_down(dump->pos, PD_POS_CPU) + PD_POS_CPU;
	return 0;
}

const struct pd_dump_ops pd_record_dump_ops = {
	.begin = pd_record_begin,
	.step = pd_record_step,
};
