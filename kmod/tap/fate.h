/* SPDX-License-Identifier: GPL-2.0 */
/* Telling the workers that a namespace has dropped or delivered a packet. */
#ifndef _PD_TAP_FATE_H
#define _PD_TAP_FATE_H

#include "reason.h"
#include "tap.h"

/* From any context, in an RCU read-side section. */
void pd_fate_dropped(const struct pd_netns *netns, const struct pd_drop *drop);
void pd_fate_delivered(const struct pd_netns *netns, const struct sk_buff *skb);

#endif
