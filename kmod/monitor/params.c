// SPDX-License-Identifier: GPL-2.0
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/moduleparam.h>
#include <linux/nsproxy.h>
#include <linux/sched.h>

#include "monitor.h"
#include "params.h"

static char *sources[PD_MAX_SOURCES];
static unsigned int num_sources;
module_param_array(sources, charp, &num_sources, 0444);
MODULE_PARM_DESC(
	sources,
	"Start a monitor named default on any, or on IFACE[+IFACE...][:in|:out],...");

/* An interface's name cannot hold a colon. */
static int __init parse_source(const char *text,
			       struct pd_source_request *source)
{
	char copy[PD_LABEL_SIZE];
	char *rest = copy, *names;

	if (strscpy(copy, text, sizeof(copy)) < 0)
		return -EINVAL;
	strscpy(source->label, text, sizeof(source->label));
	names = strsep(&rest, ":");
	if (!rest || !strcmp(rest, "in"))
		source->directions |= PD_DIR_IN;
	if (!rest || !strcmp(rest, "out"))
		source->directions |= PD_DIR_OUT;
	while (names && source->members < PD_MAX_MEMBERS) {
		if (strscpy(source->ifnames[source->members++],
			    strsep(&names, "+"), ALTIFNAMSIZ) <= 0)
			return -EINVAL;
	}
	return names || !source->directions ? -EINVAL : 0;
}

static int __init start_default(struct pd_request *request,
				struct pd_refusal *why)
{
	struct net *net = current->nsproxy->net_ns;

	strscpy(request->name, "default", sizeof(request->name));
	pd_config_automatic(&request->config);
	request->sources = num_sources;
	for (u32 s = 0; s < num_sources; s++) {
		request->source[s].net = net;
		if (parse_source(sources[s], &request->source[s]))
			return pd_refuse(
				why, -EINVAL,
				"bad source %.64s; write IFACE[+IFACE...][:in|:out]",
				sources[s]);
	}
	return pd_monitor_start(net, request, why);
}

int __init pd_params_apply(void)
{
	struct pd_request *request;
	struct pd_refusal why;
	int err;

	if (!num_sources)
		return 0;
	request = pd_alloc(sizeof(*request));
	if (!request)
		return -ENOMEM;
	err = start_default(request, &why);
	if (err)
		pr_err("sources: %s\n", why.text);
	pd_free(request);
	return err;
}
