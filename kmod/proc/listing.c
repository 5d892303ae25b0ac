// SPDX-License-Identifier: GPL-2.0
/*
 * The listings in /proc: flows, losses, top, pending and counters. Each has a
 * heading, and then columns without spaces, up to any flow at the end of the line.
 */
#include <linux/capability.h>
#include <linux/math64.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>
#include <linux/string_helpers.h>

#include "engine/worker_pool.h"
#include "listing.h"

/* The private data of a listing, zeroed when it is opened. */
struct pd_listing {
	struct pd_monitor *mon;
	union {
		struct {
			struct pd_loss_flow flow;
			struct pd_count seen;
		};
		struct {
			struct pd_pending_snapshot pending;
			loff_t line; /* of the packet that @pending is at, less 1 */
		};
		struct pd_top_item top[64];
		struct pd_kernel_counter counter;
	};
};

static void pd_show_end(struct seq_file *seq, const struct pd_flow *flow,
			const u8 *addr, __be16 port)
{
	if (flow->family == PD_FAMILY_IPV4)
		seq_printf(seq, " %pI4", addr);
	else
		seq_printf(seq, flow->has_ports ? " [%pI6c]" : " %pI6c", addr);
	if (flow->has_ports)
		seq_printf(seq, ":%u", ntohs(port));
}

static void pd_show_flow(struct seq_file *seq, const struct pd_flow *flow)
{
	if (flow->family == PD_FAMILY_ETHER) {
		seq_printf(seq, "ether 0x%04x\n", ntohs(flow->dport));
		return;
	}
	if (pd_proto_name(flow->proto))
		seq_puts(seq, pd_proto_name(flow->proto));
	else
		seq_printf(seq, "ip%u", flow->proto);
	pd_show_end(seq, flow, flow->src, flow->sport);
	seq_puts(seq, " >");
	pd_show_end(seq, flow, flow->dst, flow->dport);
	seq_putc(seq, '\n');
}

/* A listing holds no lock between its lines. */
static void pd_listing_stop(struct seq_file *seq, void *item)
{
}

static void *pd_listing_next(struct seq_file *seq, void *item, loff_t *pos)
{
	++*pos;
	return seq->op->start(seq, pos);
}

static void *pd_flows_start(struct seq_file *seq, loff_t *pos)
{
	struct pd_listing *list = seq->private;

	if (!*pos)
		return SEQ_START_TOKEN;
	if (pd_snapshot_flow(list->mon, *pos - 1, &list->flow, &list->seen))
		return list;
	return NULL;
}

static int pd_flows_show(struct seq_file *seq, void *item)
{
	const struct pd_listing *list = seq->private;
	const struct pd_loss_flow *flow = &list->flow;
	char buf[PD_SYMBOL_SIZE];
	bool exact;

	if (item == SEQ_START_TOKEN) {
		seq_puts(
			seq,
			"source  unmatched       seen exact cause                flow\n");
		return 0;
	}
	exact = !flow->inexact && list->seen.low == list->seen.high;
	seq_printf(seq, "%-6c %10llu %10llu %-5s %-20s ", 'A' + flow->source,
		   flow->unmatched, list->seen.estimate, exact ? "yes" : "no",
		   pd_snapshot_reason(list->mon, flow->cause, buf));
	pd_show_flow(seq, &flow->flow);
	return 0;
}

#define pd_losses_start pd_flows_start

/* An interface's name has no white space, but may hold control characters. */
static void pd_show_interface(struct seq_file *seq, const char *name)
{
	seq_setwidth(seq, IFNAMSIZ - 1);
	seq_escape_str(seq, *name ? name : "-", ESCAPE_HEX | ESCAPE_NAP, NULL);
	seq_pad(seq, 0);
	seq_putc(seq, ' ');
}

static int pd_losses_show(struct seq_file *seq, void *item)
{
	const struct pd_listing *list = seq->private;
	const struct pd_loss_flow *flow = &list->flow;
	char buf[PD_SYMBOL_SIZE];

	if (item == SEQ_START_TOKEN) {
		seq_printf(seq, "source %10s %10s %-15s %-15s %-20s flow\n",
			   "lost", "elsewhere", "in", "out", "cause");
		return 0;
	}
	seq_printf(seq, "%-6c %10llu %10llu ", 'A' + flow->source,
		   flow->unmatched - flow->elsewhere, flow->elsewhere);
	pd_show_interface(seq, flow->interfaces.in);
	pd_show_interface(seq, flow->interfaces.out);
	seq_printf(seq, "%-20s ",
		   pd_snapshot_reason(list->mon, flow->cause, buf));
	pd_show_flow(seq, &flow->flow);
	return 0;
}

static void *pd_top_start(struct seq_file *seq, loff_t *pos)
{
	struct pd_listing *list = seq->private;

	if (!*pos)
		return SEQ_START_TOKEN;
	return *pos <= list->mon->engine.sources ?
		       &list->mon->engine.source[*pos - 1] :
		       NULL;
}

static int pd_top_show(struct seq_file *seq, void *item)
{
	static const struct pd_span all = { .kind = PD_SPAN_ALL };
	struct pd_listing *list = seq->private;
	struct pd_source *source = item;
	struct pd_top top = {
		.items = list->top,
		.capacity = ARRAY_SIZE(list->top),
	};
	int err;

	if (item == SEQ_START_TOKEN) {
		seq_puts(seq, "source        low   estimate       high flow\n");
		return 0;
	}
	err = pd_snapshot_top(source, &all, &top);
	for (u32 i = 0; !err && i < top.len; i++) {
		const struct pd_count *count = &top.items[i].count;

		seq_printf(seq, "%-6c %10llu %10llu %10llu ",
			   'A' + (int)(source - list->mon->engine.source),
			   count->low, count->estimate, count->high);
		pd_show_flow(seq, &top.items[i].flow);
	}
	return err;
}

static void *pd_pending_start(struct seq_file *seq, loff_t *pos)
{
	struct pd_listing *list = seq->private;
	const struct pd_loss *copy;

	/* The set's cursor only goes forward, so a seek back starts again. */
	if (*pos <= list->line) {
		memset(&list->pending, 0, sizeof(list->pending));
		list->line = 0;
	}
	if (!*pos)
		return SEQ_START_TOKEN;
	while ((copy = pd_snapshot_pending(list->mon, &list->pending)) &&
	       list->line + 1 < *pos) {
		list->pending.at++;
		list->line++;
	}
	return (void *)copy;
}

static int pd_pending_show(struct seq_file *seq, void *item)
{
	char missing[PD_MAX_SOURCES + 1] = {};
	const struct pd_loss *copy = item;
	u32 nsec, len = 0;
	u64 sec;

	if (item == SEQ_START_TOKEN) {
		seq_puts(seq,
			 "source missing time                 length flow\n");
		return 0;
	}
	pd_for_each_source(i, copy->missing)
		missing[len++] = 'A' + i;
	sec = div_u64_rem(pd_snapshot_time(copy->time), NSEC_PER_SEC, &nsec);
	seq_printf(seq, "%-6c %-7s %10llu.%09u %6u ", 'A' + copy->source,
		   len ? missing : "-", sec, nsec, copy->len);
	pd_show_flow(seq, &copy->flow);
	return 0;
}

static void *pd_counters_start(struct seq_file *seq, loff_t *pos)
{
	struct pd_listing *list = seq->private;

	if (!*pos) {
		pd_monitor_survey(list->mon);
		return SEQ_START_TOKEN;
	}
	if (*pos <= PD_MAX_COUNTERS &&
	    pd_counters_get(&list->mon->taps.counters, *pos - 1,
			    &list->counter))
		return list;
	return NULL;
}

static int pd_counters_show(struct seq_file *seq, void *item)
{
	const struct pd_listing *list = seq->private;

	if (item == SEQ_START_TOKEN) {
		seq_puts(seq, "counter rise\n");
		return 0;
	}
	seq_escape_str(seq, list->counter.name, ESCAPE_HEX | ESCAPE_NAP, NULL);
	seq_printf(seq, " %llu\n", list->counter.rise);
	return 0;
}

/* The mode is not enough: root of a user namespace owns its /proc/net. */
static int pd_listing_open(struct inode *inode, struct file *file)
{
	struct pd_listing *listing;

	if (!file_ns_capable(file, &init_user_ns, CAP_NET_ADMIN))
		return -EPERM;
	listing = __seq_open_private(file, pde_data(inode), sizeof(*listing));
	if (!listing)
		return -ENOMEM;
	listing->mon = proc_get_parent_data(inode);
	pd_workers_sync(&listing->mon->engine);
	return 0;
}

static const struct proc_ops pd_listing_ops = {
	.proc_open = pd_listing_open,
	.proc_read_iter = seq_read_iter,
	.proc_lseek = seq_lseek,
	.proc_release = seq_release_private,
};

#define PD_LISTING_ADD(dir, name)                                   \
	({                                                          \
		static const struct seq_operations ops = {          \
			.start = pd_##name##_start,                 \
			.next = pd_listing_next,                    \
			.stop = pd_listing_stop,                    \
			.show = pd_##name##_show,                   \
		};                                                  \
		proc_create_data(#name, 0400, dir, &pd_listing_ops, \
				 (void *)&ops);                     \
	})

bool pd_listings_add(struct proc_dir_entry *dir)
{
	return PD_LISTING_ADD(dir, flows) && PD_LISTING_ADD(dir, losses) &&
	       PD_LISTING_ADD(dir, top) && PD_LISTING_ADD(dir, pending) &&
	       PD_LISTING_ADD(dir, counters);
}
