// SPDX-License-Identifier: GPL-2.0
/*
 * /proc/net/pktdiff/NAME/, and its stats file. An open file needs no reference
 * to its monitor: proc_remove() waits for reads and then cuts the file off.
 */
#include <linux/proc_fs.h>
#include <linux/seq_file.h>
#include <net/net_namespace.h>
#include <net/netns/generic.h>

#include "engine/status.h"
#include "engine/worker_pool.h"
#include "listing.h"
#include "proc.h"
#include "timeline.h"

static unsigned int pd_procfs_id __read_mostly;

static struct proc_dir_entry **pd_procfs_root(const struct net *net)
{
	return net_generic(net, pd_procfs_id);
}

static void pd_stats_source(struct seq_file *seq, char label,
			    const u64 *counters,
			    const struct pd_source_status *status)
{
#define PD_SHOW(NAME, name, ...) \
	seq_printf(seq, "%c.%s %llu\n", label, #name, counters[PD_CNT_##NAME]);
	PD_COUNTERS(PD_SHOW)
#undef PD_SHOW
#define PD_SHOW(NAME, name, ...) \
	seq_printf(seq, "%c.%s %llu\n", label, #name, status->name);
	PD_SOURCE_GAUGES(PD_SHOW)
#undef PD_SHOW
}

static void pd_stats_pair(struct seq_file *seq, char from, char to,
			  const struct pd_pair *pair)
{
	const struct {
		const char *name;
		u64 value;
	} lines[] = {
#define PD_LINE(NAME, name, ...) { #name, pair->name },
		PD_PAIR_FIELDS(PD_LINE)
#undef PD_LINE
			{ "delay_count", pair->count },
		{ "delay_min_ns", pair->min },
		{ "delay_p50_ns", pd_pair_quantile(pair, 50) },
		{ "delay_p99_ns", pd_pair_quantile(pair, 99) },
		{ "delay_max_ns", pair->max },
	};

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		seq_printf(seq, "%c.%c.%s %llu\n", from, to, lines[i].name,
			   lines[i].value);
}

/* Anyone may read this: so no address, no text of a user's, and no RTNL. */
static int pd_stats_show(struct seq_file *seq, void *unused)
{
	struct pd_monitor *mon = seq->private;
	struct pd_status status;
	struct pd_tally *tally;

	pd_workers_sync(&mon->engine);
	tally = pd_engine_tally(&mon->engine);
	if (!tally)
		return -ENOMEM;
	pd_monitor_status(mon, &status);

	for (u32 i = 0; i < mon->engine.sources; i++)
		pd_stats_source(seq, 'A' + i, tally->count[i],
				&status.source[i]);
	pd_for_each_pair(i, j, mon->engine.sources)
		pd_stats_pair(seq, 'A' + i, 'A' + j,
			      pd_tally_pair(tally, i, j));

#define PD_SHOW(NAME, name, ...)                    \
	seq_printf(seq, "rewrite.%s %llu\n", #name, \
		   tally->rewrites[PD_REWRITE_##NAME].count);
	PD_REWRITES(PD_SHOW)
#undef PD_SHOW
#define PD_SHOW(NAME, name, ...) \
	seq_printf(seq, "%s %llu\n", #name, status.name);
	PD_GAUGES(PD_SHOW)
#undef PD_SHOW
	seq_printf(seq, "state %u\n", status.state);
	seq_printf(seq, "missing %llu\nlost %llu\nelsewhere %llu\n",
		   pd_tally_missing(tally),
		   pd_tally_missing(tally) - tally->elsewhere,
		   tally->elsewhere);
	seq_printf(seq, "lost_bytes %llu\n", pd_tally_lost_bytes(tally));
	for (u32 i = 0; i < PD_NUM_KINDS; i++)
		seq_printf(seq, "kind.%s %llu\n", pd_kind_name(i),
			   tally->kinds[i]);

	pd_free(tally);
	return 0;
}

int pd_procfs_add(struct pd_monitor *mon)
{
	mon->proc = proc_mkdir_data(mon->name, 0555, *pd_procfs_root(mon->net),
				    mon);
	if (mon->proc &&
	    proc_create_single_data("stats", 0444, mon->proc, pd_stats_show,
				    mon) &&
	    pd_timeline_file_add(mon->proc, mon) && pd_listings_add(mon->proc))
		return 0;
	pd_procfs_del(mon);
	return -ENOMEM;
}

void pd_procfs_del(struct pd_monitor *mon)
{
	proc_remove(mon->proc);
	mon->proc = NULL;
}

static int __net_init pd_procfs_net_init(struct net *net)
{
	*pd_procfs_root(net) = proc_net_mkdir(net, "pktdiff", net->proc_net);
	return *pd_procfs_root(net) ? 0 : -ENOMEM;
}

static void __net_exit pd_procfs_net_exit(struct net *net)
{
	proc_remove(*pd_procfs_root(net));
}

static struct pernet_operations pd_procfs_net_ops = {
	.init = pd_procfs_net_init,
	.exit = pd_procfs_net_exit,
	.id = &pd_procfs_id,
	.size = sizeof(struct proc_dir_entry *),
};

int __init pd_procfs_init(void)
{
	return register_pernet_subsys(&pd_procfs_net_ops);
}

void pd_procfs_uninit(void)
{
	unregister_pernet_subsys(&pd_procfs_net_ops);
}
