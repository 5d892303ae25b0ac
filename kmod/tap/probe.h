/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tracepoints and kprobes, which fire for every device and so are registered
 * only while somebody needs them. Get and put need RTNL.
 */
#ifndef _PD_PROBE_H
#define _PD_PROBE_H

#include <linux/kprobes.h>
#include <linux/tracepoint.h>

struct pd_probe {
	const char *name; /* of the tracepoint, or else of the function */
	void *on_trace;
	kprobe_pre_handler_t on_call;

	unsigned int users;
	struct tracepoint *point;
	struct kprobe kprobe;
};

int pd_probe_get(struct pd_probe *probe);
void pd_probe_put(struct pd_probe *probe);

/*
 * With kernel.ftrace_enabled=0 a kprobe on a function's entry would never run, and
 * would leave ftrace in a state that it later warns of. So then none is made.
 */
void pd_probes_set_ftrace_off(bool off);

/* How often a kprobe did not run, because it interrupted another. */
static inline unsigned long pd_probe_missed(const struct pd_probe *probe)
{
	return READ_ONCE(probe->kprobe.nmissed);
}

#endif
