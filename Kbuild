# SPDX-License-Identifier: GPL-2.0
obj-m := pktdiff.o
ccflags-y := -I$(src)/kmod

pktdiff-y += kmod/drops.o kmod/hook.o kmod/keeper.o kmod/lane.o kmod/main.o
pktdiff-y += kmod/monitor.o kmod/netlink.o kmod/netlink_loss.o
pktdiff-y += kmod/netlink_msg.o kmod/netlink_query.o kmod/netlink_report.o
pktdiff-y += kmod/netlink_start.o kmod/params.o kmod/procfs.o
pktdiff-y += kmod/procfs_list.o kmod/registry.o kmod/shed.o kmod/site.o
pktdiff-y += kmod/skb.o kmod/status.o kmod/table.o kmod/tap.o kmod/view.o
pktdiff-y += kmod/worker.o

# Portable: the CLI is built from these too.
pktdiff-y += kmod/packet/control.o kmod/packet/filter.o kmod/packet/frame.o
pktdiff-y += kmod/packet/identity.o kmod/packet/ip.o kmod/packet/layers.o
pktdiff-y += kmod/packet/link.o
pktdiff-y += kmod/packet/packet.o kmod/packet/transport.o kmod/packet/tunnel.o
pktdiff-y += kmod/match/blind.o kmod/match/config.o kmod/match/dedup.o
pktdiff-y += kmod/match/expire.o kmod/match/fragment.o kmod/match/ledger.o
pktdiff-y += kmod/match/matcher.o kmod/match/note.o kmod/match/pairing.o
pktdiff-y += kmod/match/path.o kmod/match/piecewise.o kmod/match/pool.o
pktdiff-y += kmod/match/rewrite.o kmod/match/sampler.o kmod/match/schedule.o
pktdiff-y += kmod/match/set.o kmod/match/shard.o kmod/match/tally.o
pktdiff-y += kmod/match/verdict.o
pktdiff-y += kmod/sketch/acc.o kmod/sketch/feed.o kmod/sketch/history.o
pktdiff-y += kmod/sketch/hit.o kmod/sketch/latest.o kmod/sketch/query.o
pktdiff-y += kmod/sketch/reduction.o kmod/sketch/saving.o kmod/sketch/sketch.o
pktdiff-y += kmod/sketch/top.o kmod/sketch/totals.o
