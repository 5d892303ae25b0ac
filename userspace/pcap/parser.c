// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>
#include <linux/time64.h>
#include <pcap/pcap.h>
#include <stdio.h>
#include <stdlib.h>

#include "capture/wlan.h"
#include "parser.h"
#include "report/format.h"
#include "report/page.h"
#include "util/error.h"

#define MAX_LISTED 16
#define MAX_FILTERS 64

/* A step back in time that casts doubt, and a leap that cannot be true. */
#define STEP_BACK NSEC_PER_SEC
#define WILD_LEAP (60ULL * NSEC_PER_SEC)

void parser_uninit(struct parser *parser)
{
	for (u32 i = 0; i < parser->interfaces.count; i++)
		free(parser->interfaces.list[i].name);
	while (parser->state.filters) {
		struct recorded_filter *filter = parser->state.filters;

		parser->state.filters = filter->next;
		free(filter->text);
		free(filter);
	}
	free(parser->interfaces.list);
	free(parser->cooked.list);
	free(parser->section);
	free(parser->wlan);
	free(parser->summary.gaps.gaps);
	free(parser->summary.cut);
	free(parser->summary.mixed);
	free(parser->error);
}

void parser_corrupt(struct parser *parser, size_t at, const char *fmt, ...)
{
	char *problem = FORMAT_ARGS(fmt);

	parser->error = xasprintf(
		"corrupt at byte %llu, after frame %llu: %s; copy the file again, or keep the part before it with head -c %llu",
		parser->offset + at, parser->frames, problem,
		parser->offset + at);
	free(problem);
}

static bool is_cooked(const struct parser *parser)
{
	return parser->interfaces.count == 1 &&
	       parser->interfaces.list[0].linktype == LINKTYPE_LINUX_SLL2;
}

const struct interfaces *parser_choices(const struct parser *parser)
{
	return is_cooked(parser) && parser->cooked.count ? &parser->cooked :
							   &parser->interfaces;
}

char *parser_list(const struct parser *parser)
{
	const struct interfaces *choices = parser_choices(parser);
	char *text = NULL;

	for (u32 i = 0; i < min_t(u32, choices->count, MAX_LISTED); i++) {
		const struct interface *iface = &choices->list[i];

		list_add(&text, ", ", "%u (%.40s%s%llu packet%s)",
			 iface->number, iface->name ?: "",
			 iface->name ? ", " : "", iface->packets,
			 plural(iface->packets));
	}
	if (choices->count > MAX_LISTED)
		list_add(&text, " ", "and %u more",
			 choices->count - MAX_LISTED);
	return text ?: xstrdup("none");
}

struct interface *parser_add_interface(struct parser *parser,
				       struct interfaces *table)
{
	if (table->count == PARSER_MAX_INTERFACES) {
		parser->error = xasprintf(
			"more than %d interfaces; save the ones to compare with tshark -Y",
			PARSER_MAX_INTERFACES);
		return NULL;
	}
	table->list = xgrow(table->list, table->count, sizeof(*table->list));
	table->list[table->count].number = table->count;
	return &table->list[table->count++];
}

static bool selects(const struct selector *selector,
		    const struct interface *iface, u32 index)
{
	char number[16];

	if (selector->by_index)
		return selector->source == index;
	snprintf(number, sizeof(number), "%u", iface->number);
	return !selector->text || !strcmp(selector->text, number) ||
	       (iface->name && !strcmp(selector->text, iface->name));
}

static u8 takers(struct parser *parser, const struct interfaces *table,
		 const struct interface *iface)
{
	u8 sources = 0;

	for (u32 i = 0; i < parser->num_selectors; i++)
		if (selects(&parser->selectors[i], iface, iface - table->list))
			sources |= BIT(parser->selectors[i].source);
	parser->found |= sources;
	return sources;
}

void parser_select(struct parser *parser, struct interface *interface)
{
	interface->sources = takers(parser, &parser->interfaces, interface);
	interface->linktype = linktype_canonical(interface->linktype);
	interface->supported = linktype_supported(interface->linktype);
	if ((interface->sources || is_cooked(parser)) && interface->snaplen)
		parser->state.snaplen = min(parser->state.snaplen ?: U32_MAX,
					    interface->snaplen);
}

static bool is_recorded(const struct parser *parser,
			const struct recorded_filter *new)
{
	for (const struct recorded_filter *old = parser->state.filters; old;
	     old = old->next)
		if (old->sources == new->sources &&
		    old->present == new->present &&
		    !strcmp(old->text ?: "", new->text ?: "") &&
		    (!new->text || old->linktype == new->linktype))
			return true;
	return false;
}

void parser_add_filter(struct parser *parser, const struct interface *interface,
		       struct recorded_filter *filter)
{
	struct recorded_filter *new;

	filter->linktype = interface->linktype;
	filter->sources = interface->sources;
	for (new = parser->state.filters; new; new = new->next)
		filter->late |= new->sources & filter->sources &&
				parser->frames;
	/* The ifindexes that "any" holds are not known yet. */
	for (u32 i = 0; is_cooked(parser) && i < parser->num_selectors; i++)
		filter->sources |= BIT(parser->selectors[i].source);

	/* Each is run on every packet, so any more are taken as unknown. */
	if (parser->num_filters >= MAX_FILTERS &&
	    !is_recorded(parser, filter)) {
		free(filter->text);
		filter->text = NULL;
	}
	if (!filter->sources || is_recorded(parser, filter)) {
		free(filter->text);
		return;
	}
	new = xcalloc(1, sizeof(*new));
	*new = *filter;
	new->next = parser->state.filters;
	parser->state.filters = new;
	parser->num_filters++;
}

static struct interface *find_cooked(struct parser *parser, u32 ifindex)
{
	struct interface *iface;

	for (u32 i = 0; i < parser->cooked.count; i++)
		if (parser->cooked.list[i].number == ifindex)
			return &parser->cooked.list[i];
	iface = parser_add_interface(parser, &parser->cooked);
	if (iface) {
		iface->number = ifindex;
		iface->sources = takers(parser, &parser->cooked, iface);
	}
	return iface;
}

static void refuse_linktype(struct parser *parser,
			    const struct interface *interface)
{
	const char *name = pcap_datalink_val_to_name(interface->linktype);

	parser->error = xasprintf(
		"frame %llu has unsupported link type %u (%s); %s",
		parser->frames, interface->linktype, name ?: "unknown",
		parser->interfaces.count > 1 ?
			"choose another interface with PATH:INTERFACE" :
			"capture on an Ethernet, raw IP or PPP interface, or with tcpdump -i any");
}

/* Left alone, a packet from the future would hold up every later verdict. */
static void retime_previous(struct parser *parser, struct chunk *chunk,
			    u64 time)
{
	u32 i = chunk->count;

	while (i && chunk->items[i - 1].rec.cookie == parser->frames) {
		chunk->items[--i].rec.time = time;
		chunk->items[i].retimed = true;
	}
	if (!chunk->count)
		chunk->wild = parser->frames;
	parser->summary.retimed++;
}

/*
 * Where time steps back, either packet may be the wrong one, so neither extends
 * the capture's span.
 */
static void take_time(struct parser *parser, struct chunk *chunk, u64 time)
{
	if (likely(time + STEP_BACK >= parser->previous)) {
		parser->state.first = min(parser->state.first, time);
		parser->sure = parser->state.last;
	} else if (time + WILD_LEAP < parser->previous &&
		   time + STEP_BACK >= parser->earlier) {
		retime_previous(parser, chunk, time);
	}
	parser->state.last = max(parser->sure, time);
	parser->state.first = min(parser->state.first, parser->state.last);
	parser->earlier = parser->previous;
	parser->previous = time;
}

static void ignore_packet(u8 sources, struct chunk *chunk, u64 *counts)
{
	pd_for_each_source(source, sources) {
		counts[source]++;
		chunk->filtered[source]++;
	}
}

static __always_inline void add_packet(struct parser *parser,
				       struct interface *interface,
				       struct captured *packet, u8 sources,
				       struct chunk *chunk)
{
	/* The card rejected it, so it is not a packet that arrived. */
	if (unlikely(packet->damaged)) {
		ignore_packet(sources, chunk, parser->summary.damaged);
		return;
	}
	frame_measure(&interface->ends, packet);
	parser->summary.shortened += !packet->cropped &&
				     packet->kept + packet->fcs < packet->len;

	pd_for_each_source(source, sources) {
		struct item *item = chunk_add(chunk);

		parser->summary.cropped[source] += packet->cropped;
		parser->state.longest[source] =
			max(parser->state.longest[source], packet->kept);

		/* A wide copy of fields just stored would stall the CPU. */
		item->raw.data = packet->data;
		item->raw.kept = packet->kept;
		item->raw.len = packet->len;
		item->raw.linktype = interface->linktype;
		item->raw.fcs = packet->fcs;
		item->raw.cropped = packet->cropped;
		item->raw.direction = packet->direction;
		item->raw.subframe = packet->subframe;
		item->interface = interface->number;
		item->retimed = false;
		item->rec.time = interface->latest;
		item->rec.cookie = parser->frames;
		item->rec.source = source;
	}
}

static noinline void add_wireless(struct parser *parser,
				  struct interface *interface,
				  struct captured *packet, u8 sources,
				  struct chunk *chunk)
{
	parser->wlan = parser->wlan ?: xcalloc(1, sizeof(*parser->wlan));
	switch (wlan_examine(parser->wlan, packet, interface->latest)) {
	case WLAN_RETRY:
		ignore_packet(sources, chunk, parser->summary.retried);
		break;
	case WLAN_UNREADABLE:
		ignore_packet(sources, chunk, parser->summary.unreadable);
		break;
	default:
		do {
			struct captured part = *packet;

			add_packet(parser, interface, &part, sources, chunk);
		} while (wlan_next_subframe(packet));
	}
}

bool parser_packet(struct parser *parser, struct interface *interface,
		   struct captured *packet, u64 time, struct chunk *chunk)
{
	u8 sources = interface->sources;

	take_time(parser, chunk, time);
	parser->frames++;
	interface->packets++;
	interface->latest = time;
	packet->linktype = interface->linktype;
	packet->len = max(packet->len, packet->kept);

	if (unlikely(packet->linktype == LINKTYPE_LINUX_SLL2) &&
	    is_cooked(parser)) {
		struct interface *iface =
			find_cooked(parser, linktype_ifindex(packet));

		if (!iface)
			return false;
		iface->packets++;
		/* In a pair the sources are ifindexes, not "any". */
		if (parser->selectors[0].by_index)
			sources = 0;
		sources |= iface->sources;
	}
	if (!sources)
		return true;
	if (unlikely(!interface->supported)) {
		refuse_linktype(parser, interface);
		return false;
	}

	if (unlikely(wlan_is_linktype(packet->linktype)))
		add_wireless(parser, interface, packet, sources, chunk);
	else
		add_packet(parser, interface, packet, sources, chunk);
	return true;
}
