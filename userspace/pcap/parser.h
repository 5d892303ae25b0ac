/* SPDX-License-Identifier: GPL-2.0 */
/* What the file formats share: interfaces, filters, and packets into chunks. */
#ifndef _PD_PARSER_H
#define _PD_PARSER_H

#include "capture/capture.h"

#define PARSER_MAX_PACKET (PD_MAX_FRAME + (1U << 16))
#define PARSER_MAX_BLOCK (16U << 20)
#define PARSER_MAX_INTERFACES 4096

/* In 2116. Later times are cut to it, so that sums of times cannot wrap. */
#define PARSER_MAX_TIME (1ULL << 62)

/* Which packets of a file a source takes. */
struct selector {
	const char *text; /* a name or number; NULL takes all */
	bool by_index; /* instead: source 0 is the first choice, and so on */
	u8 source;
};

struct interface {
	char *name; /* or NULL */
	u32 number; /* its index in the file, or a cooked capture's ifindex */
	u32 index; /* in its section */
	u32 section; /* the last that described it */
	u16 linktype;
	struct frame_ends ends;
	bool supported;
	u8 sources; /* mask of those that take it */
	u32 snaplen;
	u64 packets;
	u64 latest; /* the time of its last packet */

	/* pcapng only. */
	u8 resolution;
	s64 offset; /* seconds */
	u64 drops; /* in this section, and already in a gap */
	u64 counted; /* the time of its last statistics */
};

struct interfaces {
	struct interface *list;
	u32 count;
};

struct parser {
	const struct selector *selectors;
	u32 num_selectors;

	/*
	 * Take whole blocks from @data into @chunk, and return their length.
	 * Then either @error is set, or @need is the next block's least length.
	 */
	size_t (*parse)(struct parser *parser, const u8 *data, size_t size,
			struct chunk *chunk);
	size_t need;
	char *error;
	bool foreign; /* a command that converts the file must complete @error */

	bool big_endian;
	u32 tick; /* pcap: ns in a unit of the fraction */
	u32 record_size; /* pcap: of a packet's header */
	u64 offset; /* of @data in the file */
	u64 frames;

	struct interfaces interfaces;
	struct interfaces cooked; /* the ifindexes of cooked v2 packets */
	u32 *section; /* pcapng: indexes into @interfaces */
	u32 section_size;
	u32 sections; /* 0 until the file's header has been read */
	u8 found; /* mask of the sources that have an interface */

	struct capture_state state;
	struct capture_summary summary;
	u64 previous, earlier; /* the times of the last two packets */
	u64 sure; /* the state's last time, were the last packet left out */
	u32 num_filters;
	struct wlan_history *wlan; /* made for the first 802.11 frame */
};

void parser_uninit(struct parser *parser);

/* The interfaces that PATH:INTERFACE chooses among. */
const struct interfaces *parser_choices(const struct parser *parser);

/* Such as "0 (eth0, 20 packets), 1 (7 packets)". The caller frees it. */
char *parser_list(const struct parser *parser);

/* The rest is for the formats themselves. */

/* Record that the block at @data + @at makes no sense. */
void parser_corrupt(struct parser *parser, size_t at, const char *fmt, ...)
	__printf(3, 4);

/* Returns NULL, with the error set, if the file has too many. */
struct interface *parser_add_interface(struct parser *parser,
				       struct interfaces *table);

/* Call once its name, number, link type and snap length are set. */
void parser_select(struct parser *parser, struct interface *interface);

/* Call after parser_select(). This takes over @filter's text. */
void parser_add_filter(struct parser *parser, const struct interface *interface,
		       struct recorded_filter *filter);

/* Returns false, with the error set, for a link type that cannot be read. */
bool parser_packet(struct parser *parser, struct interface *interface,
		   struct captured *packet, u64 time, struct chunk *chunk);

static inline u16 parser_u16(const struct parser *parser, const u8 *p)
{
	return parser->big_endian ? pd_be16(p) : p[0] | p[1] << 8;
}

static inline u32 parser_u32(const struct parser *parser, const u8 *p)
{
	u32 value = pd_be32(p);

	return parser->big_endian ? value : __builtin_bswap32(value);
}

#endif
