// SPDX-License-Identifier: GPL-2.0
/*
 * The timeline in /proc: a line for each second, then each minute and each hour,
 * that was observed and is remembered. Like stats, anyone may read it.
 */
#include <linux/seq_file.h>

#include "timeline.h"

struct pd_timeline_file {
	struct pd_history_reader reader;
	struct pd_history_reach reach;
	enum pd_tier tier;
	u64 start;
	struct pd_step step;
	struct pd_loss_step loss;
};

static u64 pd_first_start(const struct pd_history_reach *reach,
			  enum pd_tier tier)
{
	u64 from = max(reach->oldest[PD_PART_STEP][tier], reach->from);
	u64 into;

	div64_u64_rem(from + pd_tier_ns(PD_TIER_DAY) - reach->phase,
		      pd_tier_ns(tier), &into);
	return from - min(from, into);
}

static void *pd_timeline_start(struct seq_file *seq, loff_t *pos)
{
	struct pd_monitor *mon = pde_data(file_inode(seq->file));
	struct pd_timeline_file *file = seq->private;
	const struct pd_history_reach *reach = &file->reach;
	u64 line = *pos - 1;

	/* A first read need not be at the start. */
	if (!*pos || !reach->until)
		pd_snapshot_history(mon, &file->reader, &file->reach);
	if (!*pos)
		return SEQ_START_TOKEN;
	for (file->tier = 0; file->tier <= PD_TIER_HOUR; file->tier++) {
		u64 first = pd_first_start(reach, file->tier);
		u64 unit = pd_tier_ns(file->tier);
		u64 lines = div64_u64(
			max(reach->until, first) - first + unit - 1, unit);

		if (line < lines) {
			file->start = first + line * unit;
			return file;
		}
		line -= lines;
	}
	return NULL;
}

static void *pd_timeline_next(struct seq_file *seq, void *item, loff_t *pos)
{
	++*pos;
	return pd_timeline_start(seq, pos);
}

static void pd_timeline_stop(struct seq_file *seq, void *item)
{
}

static void pd_timeline_copy(struct pd_monitor *mon,
			     struct pd_timeline_file *file, enum pd_part part,
			     void *data, size_t size)
{
	struct pd_history_reader reader = { file->reader.query };

	reader.query.from = file->start;
	reader.query.to = file->start;
	reader.query.parts = BIT(part);
	reader.query.tiers = BIT(file->tier);
	reader.item.data = data;
	if (!pd_snapshot_period(mon, &reader))
		memset(data, 0, size);
}

static int pd_timeline_show(struct seq_file *seq, void *item)
{
	struct pd_monitor *mon = pde_data(file_inode(seq->file));
	struct pd_timeline_file *file = seq->private;
	const struct pd_loss_step *loss = &file->loss;
	struct pd_delays *delays = file->step.delays;
	const struct pd_step *step = &file->step;
	u64 blind = 0, skipped = 0;
	char separator = ' ';

	if (item == SEQ_START_TOKEN) {
		seq_puts(
			seq,
			"time seconds packets bytes lost lost_bytes elsewhere unverified skipped delay_p50_ns delay_p99_ns kinds\n");
		return 0;
	}
	pd_timeline_copy(mon, file, PD_PART_STEP, &file->step, sizeof(*step));
	pd_timeline_copy(mon, file, PD_PART_LOSS_STEP, &file->loss,
			 sizeof(*loss));
	pd_delays_add(&delays[0], &delays[1]);
	for (u32 s = 0; s < mon->engine.sources; s++) {
		blind += step->count[s][PD_CNT_UNVERIFIED] +
			 step->count[s][PD_CNT_OVERFLOW];
		skipped += step->count[s][PD_CNT_SKIPPED];
	}
	seq_printf(seq, "%llu %u %llu %llu %llu %llu %llu %llu %llu %llu %llu",
		   div_u64(file->start, NSEC_PER_SEC),
		   pd_tier_seconds(file->tier),
		   pd_step_matched(step) + loss->lost + loss->elsewhere,
		   max_t(s64, step->bytes + loss->bytes, 0), loss->lost,
		   loss->lost_bytes, loss->elsewhere, blind, skipped,
		   pd_delays_quantile(delays, 50),
		   pd_delays_quantile(delays, 99));
	for (u32 kind = 0; kind < PD_NUM_KINDS; kind++) {
		if (!loss->kinds[kind])
			continue;
		seq_printf(seq, "%c%s=%llu", separator, pd_kind_name(kind),
			   loss->kinds[kind]);
		separator = ',';
	}
	seq_puts(seq, loss->lost ? "\n" : " -\n");
	return 0;
}

static const struct seq_operations pd_timeline_ops = {
	.start = pd_timeline_start,
	.next = pd_timeline_next,
	.stop = pd_timeline_stop,
	.show = pd_timeline_show,
};

bool pd_timeline_file_add(struct proc_dir_entry *dir, struct pd_monitor *mon)
{
	return proc_create_seq_private("timeline", 0444, dir, &pd_timeline_ops,
				       sizeof(struct pd_timeline_file), mon);
}
