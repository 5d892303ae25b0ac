// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "notes.h"
#include "report/format.h"

void notes_no_module(struct report *report, u32 mask, const char *why,
		     const char *lacking)
{
	report_note(report,
		    "Packet sockets watched %s%s%s%s. The module would add %s.",
		    format_labels(mask).s, *why ? " (" : "", why,
		    *why ? ")" : "", lacking);
}

/* The matcher has seen only some of a flow, which is all that it can say. */
static void count_flows(struct report *report, const struct flow_count *counts)
{
	for (size_t i = 0; i < report->num_flows; i++) {
		struct report_flow *flow = &report->flows[i];
		const struct flow_count *count = &counts[i];
		bool known = count->known && count->source == flow->source &&
			     pd_flow_equal(&count->flow, &flow->flow);

		if (known)
			flow->seen = count->seen;
		if (!known || report->source[flow->source].blind)
			flow->seen.high =
				report->tally->count[flow->source][PD_CNT_SEEN];
	}
}

static char *blindness(const struct client *client, const struct peer *peer)
{
	if (peer->gone)
		return xasprintf(
			"was cut off, so the last moments are unverified: %s",
			peer->gone);
	if (peer->steps)
		return xstrdup(
			"has a clock that stepped, so the moments around that are unverified");
	if (peer->blind_ns)
		return xasprintf(
			"may have missed packets for %s, so the moments around that are unverified",
			format_duration(peer->blind_ns).s);
	if (client->abandoned_ns && peer == &client->peers[client->sources - 1])
		return xasprintf(
			"could not be compared for %s: the connection was too slow, or too much differed",
			format_duration(client->abandoned_ns).s);
	return NULL;
}

static void describe_source(struct report *report, const struct client *client,
			    u32 s, bool broken)
{
	const struct peer *peer = &client->peers[s];
	struct report_source *source = &report->source[s];

	source->remote = peer->where;
	source->exchanged = peer->channel.sent + peer->channel.received;
	source->heading[0] = peer->heading[0];
	source->heading[1] = peer->heading[1];
	if (peer->gone || !broken)
		source->blind = blindness(client, peer);
	source->packets.high = report->tally->count[s][PD_CNT_SEEN];
	if (peer->finished) {
		source->packets = (struct pd_count){ peer->packets,
						     peer->packets,
						     peer->packets };
		for (size_t i = 0; i < peer->num_flows; i++)
			*APPEND(source->flows, source->num_flows) =
				peer->flows[i];
	}
	report->status->source[s].rate_pps = peer->rate;
	for (size_t i = 0; i < peer->drops.count; i++) {
		struct report_cause *drop =
			APPEND(report->end_drops, report->num_end_drops);

		*drop = peer->drops.causes[i];
		drop->on = s;
		drop->when.first -= peer->clock.offset;
		drop->when.last -= peer->clock.offset;
	}
	if (peer->drops.partial)
		report_note(report,
			    "%c's host may have dropped more than is listed.",
			    report_label(s));
}

void notes_describe(struct report *report, struct client *client,
		    const struct flow_count *counts)
{
	const char *why = "";
	bool broken = false;
	u32 sockets = 0;

	report->reconciled = true;
	report->third_parties = client->comparison.third_parties;
	sample_report(&client->sample, report);
	for (u32 s = 0; s < client->sources; s++)
		broken |= !!client->peers[s].gone;
	for (u32 s = 0; s < client->sources; s++) {
		const struct peer *peer = &client->peers[s];

		describe_source(report, client, s, broken);
		if (peer->backend != BACKEND_SOCKET)
			continue;
		sockets |= BIT(s);
		why = *why ? why : peer->fallback;
	}
	count_flows(report, counts);
	if (sockets)
		notes_no_module(
			report, sockets, why,
			"what was dropped there, with causes and rules");
	if (client->sample.packets)
		report_note(
			report,
			"Delays and rewrites are of %llu sampled packet%s, and delays may be off by %s.",
			client->sample.packets, plural(client->sample.packets),
			format_duration(client->uncertainty).s);
	if (client->needs_decap)
		report_note(
			report,
			"One source has a tunnel's packets and another those inside them; give --decap to compare these.");
	if (client->route.addresses.count == MAX_ADDRESSES)
		report_note(
			report,
			"Only %u addresses can be followed; what is sent to others counts as elsewhere.",
			MAX_ADDRESSES);
}
