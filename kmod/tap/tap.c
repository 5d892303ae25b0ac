// SPDX-License-Identifier: GPL-2.0
#include "probe.h"
#include "tap.h"

DEFINE_READ_MOSTLY_HASHTABLE(pd_taps, PD_TAP_BITS);
LIST_HEAD(pd_namespaces);

static struct nf_hook_ops *ops_of(struct pd_tap *tap, enum pd_tap_part part)
{
	return part == PD_TAP_INGRESS_HOOK ? &tap->ingress : &tap->egress;
}

int pd_tap_hook(struct pd_tap *tap, enum pd_tap_part part, nf_hookfn fn)
{
	struct nf_hook_ops *ops = ops_of(tap, part);
	int err;

	*ops = (struct nf_hook_ops){
		.hook = fn,
		.dev = tap->dev,
		.priv = tap,
		.pf = NFPROTO_NETDEV,
		.hooknum = ops == &tap->ingress ? NF_NETDEV_INGRESS :
						  NF_NETDEV_EGRESS,
		.priority = INT_MIN,
	};
	err = nf_register_net_hook(dev_net(tap->dev), ops);
	pd_tap_set(tap, part, !err);
	return err;
}

void pd_tap_unhook(struct pd_tap *tap, enum pd_tap_part part)
{
	if (pd_tap_has(tap, part))
		nf_unregister_net_hook(dev_net(tap->dev), ops_of(tap, part));
	pd_tap_set(tap, part, false);
}

int pd_tap_probe(struct pd_tap *tap, enum pd_tap_part part,
		 struct pd_probe *probe)
{
	int err = pd_tap_has(tap, part) ? 0 : pd_probe_get(probe);

	pd_tap_set(tap, part, !err);
	return err;
}

void pd_tap_unprobe(struct pd_tap *tap, enum pd_tap_part part,
		    struct pd_probe *probe)
{
	if (pd_tap_has(tap, part))
		pd_probe_put(probe);
	pd_tap_set(tap, part, false);
}
