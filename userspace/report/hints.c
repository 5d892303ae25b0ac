// SPDX-License-Identifier: GPL-2.0
/*
 * Real loss leaves a packet on one side. A forgotten flag leaves it on both, in
 * two forms, and how the forms differ tells which flag it was.
 */
#include <netinet/in.h>
#include <string.h>

#include "report/format.h"
#include "report/hints.h"

#define MAX_FLOWS 256 /* the search is quadratic */
#define MIN_PACKETS 3 /* fewer on each side could be chance */
#define MAX_DOUBLED_BURST 5 /* random loss of one half soon makes longer ones */

typedef bool (*likeness_fn)(const struct pd_flow *a, const struct pd_flow *b);

/* Pairs of flows, on different sources, that look like one flow. */
struct twins {
	const struct report_flow *a, *b; /* the heaviest pair */
	u64 packets;
	bool ipid, seq; /* some have an IPv4 ID; some are TCP */
	bool neither;
};

static bool within(u64 a, u64 b, double ratio)
{
	return (double)min(a, b) >= ratio * (double)max(a, b);
}

/* Then NAT and tunnels have been looked for already. */
static bool is_automatic(const struct report *report)
{
	return report->config.match == PD_MATCH_AUTO;
}

static bool unexplained(const struct report_flow *flow)
{
	return !strcmp(flow->cause, "unknown");
}

/* Most of the flow ends on this source, and the kernel does not say why. */
static bool mostly_lost(const struct report_flow *flow)
{
	return unexplained(flow) &&
	       (double)flow->last >= 0.6 * (double)flow->seen.low;
}

static bool identical(const struct pd_flow *a, const struct pd_flow *b)
{
	return pd_flow_equal(a, b);
}

static bool translated(const struct pd_flow *a, const struct pd_flow *b)
{
	if (a->family == PD_FAMILY_ETHER || a->family != b->family ||
	    a->proto != b->proto || pd_flow_equal(a, b))
		return false;
	return !memcmp(a->src, b->src, sizeof(a->src)) ||
	       !memcmp(a->dst, b->dst, sizeof(a->dst)) ||
	       (a->has_ports && (a->sport == b->sport || a->dport == b->dport));
}

static const struct report_flow *find_like(const struct report_flow *flow,
					   const struct report_flow *flows,
					   size_t count, likeness_fn like)
{
	for (const struct report_flow *at = flows; at < flows + count; at++)
		if (at->source != flow->source &&
		    (mostly_lost(at) || !strcmp(at->cause, "elsewhere")) &&
		    within(at->last, flow->last, 0.6) &&
		    like(&flow->flow, &at->flow))
			return at;
	return NULL;
}

/* Do such pairs account for a good part of the loss? */
static bool find_twins(const struct report *report, likeness_fn like,
		       struct twins *twins)
{
	size_t count = min_t(size_t, report->num_flows, MAX_FLOWS);
	u64 lost = 0;

	*twins = (struct twins){};
	for (size_t i = 0; i < count; i++) {
		const struct report_flow *flow = &report->flows[i], *other;
		bool ipid = flow->flow.family == PD_FAMILY_IPV4;
		bool seq = flow->flow.proto == IPPROTO_TCP;

		lost += flow->last;
		if (!mostly_lost(flow))
			continue;
		other = find_like(flow, report->flows, count, like);
		if (!other)
			continue;
		if (!twins->a) {
			twins->a = flow;
			twins->b = other;
		}
		twins->packets += flow->last;
		twins->ipid |= ipid && !report->config.ignore_ipid;
		twins->seq |= seq && !report->config.ignore_seq;
		twins->neither |= !ipid && !seq;
	}
	return twins->a && twins->packets >= 2ULL * MIN_PACKETS &&
	       twins->packets >= lost / 3;
}

/* Nearly everything is unmatched, and in both directions. */
static bool nothing_matches(const struct report *report,
			    const struct summary *summary)
{
	const struct pd_tally *tally = report->tally;

	pd_for_each_pair(a, b, report->sources) {
		u64 least = min(pd_tally_pair(tally, a, b)->lost,
				pd_tally_pair(tally, b, a)->lost);

		if (least >= MIN_PACKETS && least >= 3 * summary->matched)
			return true;
	}
	return false;
}

/* Does what @b alone has look like the contents of a tunnel on @a? */
static bool is_wrapped(const struct pd_tally *tally, u32 a, u32 b,
		       bool disjoint)
{
	u64 outer = pd_tally_pair(tally, a, b)->missing;
	u64 inner = pd_tally_pair(tally, b, a)->missing;
	u64 wrapped = tally->count[a][PD_CNT_TUNNELLED];

	/* Tunnels that both sources carry explain nothing. */
	if (!disjoint)
		wrapped -= min(wrapped, tally->count[b][PD_CNT_TUNNELLED]);

	/* Where the tunnel ends on this host, its packets are local. */
	outer = max(outer, min(wrapped, outer + tally->count[a][PD_CNT_LOCAL]));
	return inner >= MIN_PACKETS && wrapped >= MIN_PACKETS &&
	       wrapped >= outer / 2 && (disjoint || within(outer, inner, 0.5));
}

static bool hint_decap(struct report *report, bool disjoint)
{
	pd_for_each_pair(a, b, report->sources) {
		if (report->config.decap || is_automatic(report) ||
		    !is_wrapped(report->tally, a, b, disjoint))
			continue;
		report_hint(
			report,
			"Try --decap: %c carries a tunnel that could hold what it seems to lack, so this is probably not loss.",
			report_label(a));
		return true;
	}
	return false;
}

static bool hint_nat(struct report *report)
{
	struct twins twins;

	if (report->config.match == PD_MATCH_NAT || is_automatic(report) ||
	    !find_twins(report, translated, &twins))
		return false;
	report_hint(
		report,
		"Try --match nat: flows on %c reappear on %c with another address or port, so this is probably not loss.",
		report_label(min(twins.a->source, twins.b->source)),
		report_label(max(twins.a->source, twins.b->source)));
	return true;
}

static bool delays_near_limit(const struct report *report)
{
	for (u32 i = 0; i < report->sources * report->sources; i++)
		if (report->tally->pairs[i].max > report->config.max_delay / 2)
			return true;
	return false;
}

/* The same flows are unmatched on both sides: changed, or too far apart. */
static bool hint_same_flows(struct report *report)
{
	const char *seen = "the same flows are unmatched on both sides";
	u64 limit = report->config.max_delay;
	bool timed = limit != PD_DELAY_NONE;
	struct twins twins;

	if (!find_twins(report, identical, &twins))
		return false;
	if (timed && (twins.neither || !(twins.ipid || twins.seq) ||
		      delays_near_limit(report)))
		report_hint(
			report,
			"Try a longer --max-delay, or none: %s, as if their copies were over %s apart.",
			seen, format_duration(limit).s);
	else if (twins.ipid || twins.seq)
		report_hint(
			report,
			"Try --ignore ipid,seq: %s, as if a firewall changed those fields.%s",
			seen,
			timed ? " On a slow path, raise --max-delay." : "");
	else
		return false;
	return true;
}

/* Every flow of @source has two copies for each that matched. */
static bool is_doubled(const struct report *report, u32 source)
{
	const u64 *count = report->tally->count[source];
	u32 other = !source;
	bool regular = pd_tally_pair(report->tally, source, other)->burst <=
		       MAX_DOUBLED_BURST;
	u64 halved = 0, flows = 0;

	if (count[PD_CNT_UNMATCHED] < 2ULL * MIN_PACKETS ||
	    !within(count[PD_CNT_UNMATCHED], count[PD_CNT_MATCHED], 0.8))
		return false;
	for (size_t i = 0; i < report->num_flows; i++) {
		const struct report_flow *flow = &report->flows[i];

		if (flow->source != source)
			continue;
		if (!strcmp(flow->cause, "duplicate"))
			flows++;
		else if (!regular || !unexplained(flow) ||
			 !within(2 * flow->unmatched, flow->seen.estimate, 0.9))
			continue;
		halved += flow->unmatched;
		flows++;
	}

	/* One flow that loses every other packet is as likely to be real. */
	return flows > 1 && within(halved, count[PD_CNT_UNMATCHED], 0.8);
}

static bool hint_dedup(struct report *report)
{
	for (u32 i = 0; i < report->sources && !report->config.dedup; i++) {
		if (!is_doubled(report, i))
			continue;
		report_hint(
			report,
			"%c has two packets for each that matched. If it is a mirror port that copies packets twice, try --dedup 1ms.",
			report_label(i));
		return true;
	}
	return false;
}

/* Each frame that was rewritten is unmatched twice, once in each form. */
static bool hint_macs(struct report *report, const struct summary *summary)
{
	u64 frames = report->tally->rewrites[PD_REWRITE_MAC].count;

	if (report->config.match != PD_MATCH_FRAME || !frames ||
	    2 * frames < summary->missing / 3)
		return false;
	report_hint(
		report,
		"Try without --match frame: %llu frame%s differed only in a MAC address, which is not loss.",
		frames, plural(frames));
	return true;
}

void hints_add(struct report *report, const struct summary *summary)
{
	struct twins twins;
	u64 suspect = summary->lost + summary->duplicates;
	bool disjoint;

	/* What the kernel is known to have dropped needs no other explanation. */
	if (summary->machine || !suspect ||
	    summary_cause(report, "unknown") + summary->duplicates <
		    suspect / 2)
		return;
	if (hint_macs(report, summary))
		return;
	disjoint = nothing_matches(report, summary);
	if (report->config.match == PD_MATCH_FRAME &&
	    (disjoint || find_twins(report, identical, &twins))) {
		report_hint(
			report,
			"Try without --match frame: a router changes every frame's addresses and TTL, so this is probably not loss.");
		return;
	}
	if (hint_decap(report, disjoint) || hint_same_flows(report) ||
	    hint_nat(report) || hint_dedup(report))
		return;
	if (disjoint)
		report_hint(
			report,
			"Almost nothing matches in either direction. If the sources do carry the same traffic, try %s--ignore ipid,seq or --max-delay none.",
			is_automatic(report) ? "" : "--match nat, --decap, ");
}
