// SPDX-License-Identifier: GPL-2.0
#include <linux/rtnetlink.h>

#include "probe.h"

static bool ftrace_off;

void pd_probes_set_ftrace_off(bool off)
{
	WRITE_ONCE(ftrace_off, off);
}

static void match_tracepoint(struct tracepoint *point, void *data)
{
	struct pd_probe *probe = data;

	if (!strcmp(point->name, probe->name))
		probe->point = point;
}

static int probe_register(struct pd_probe *probe)
{
	if (probe->on_call) {
		if (!IS_ENABLED(CONFIG_HAVE_FUNCTION_ARG_ACCESS_API) ||
		    (IS_ENABLED(CONFIG_KPROBES_ON_FTRACE) &&
		     READ_ONCE(ftrace_off)))
			return -EOPNOTSUPP;
		probe->kprobe = (struct kprobe){
			.symbol_name = probe->name,
			.pre_handler = probe->on_call,
		};
		return register_kprobe(&probe->kprobe);
	}
	/* Few tracepoints are exported. */
	for_each_kernel_tracepoint(match_tracepoint, probe);
	if (!probe->point)
		return -EOPNOTSUPP;
	return tracepoint_probe_register(probe->point, probe->on_trace, NULL);
}

int pd_probe_get(struct pd_probe *probe)
{
	int err = probe->users ? 0 : probe_register(probe);

	ASSERT_RTNL();
	probe->users += !err;
	return err;
}

void pd_probe_put(struct pd_probe *probe)
{
	ASSERT_RTNL();
	if (--probe->users)
		return;
	if (probe->on_call)
		unregister_kprobe(&probe->kprobe);
	else
		tracepoint_probe_unregister(probe->point, probe->on_trace,
					    NULL);
}
