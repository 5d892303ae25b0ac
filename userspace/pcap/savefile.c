// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include <stdlib.h>

#include "pcapng.h"
#include "savefile.h"
#include "util/error.h"
#include "util/quote.h"

#define MAGIC_SIZE 4
#define ERF_HEADER 16
#define HEADER_SIZE 24
#define VERSION_MAJOR 2

/* The upper bits of the link type may give the FCS, in 16-bit words. */
#define FCS_PRESENT BIT(26)
#define FCS_SHIFT 28

static const struct variant {
	u32 magic;
	u32 tick;
	u32 record_size;
} variants[] = {
	{ 0xa1b2c3d4, NSEC_PER_USEC, 16 },
	{ 0xa1b23c4d, 1, 16 },
	{ 0xa1b2cd34, NSEC_PER_USEC, 24 }, /* as some home routers write */
};

static const struct variant *find_variant(const u8 *data)
{
	u32 magic = pd_be32(data);

	for (size_t i = 0; i < ARRAY_SIZE(variants); i++)
		if (variants[i].magic == magic ||
		    variants[i].magic == __builtin_bswap32(magic))
			return &variants[i];
	return NULL;
}

/* Classic pcap has one header, then packets that each have a header. */
static size_t parse_packets(struct parser *parser, const u8 *data, size_t size,
			    struct chunk *chunk)
{
	struct interface *interface = parser->interfaces.list;
	size_t header = parser->record_size, at = 0;

	while (size - at >= header) {
		const u8 *record = data + at;
		struct captured packet = {
			.data = record + header,
			.kept = parser_u32(parser, record + 8),
			.len = parser_u32(parser, record + 12),
		};
		u64 time = parser_u32(parser, record) * NSEC_PER_SEC +
			   (u64)parser_u32(parser, record + 4) * parser->tick;

		/* Some writers leave the length 0, but zeros are no record. */
		if (packet.kept > PARSER_MAX_PACKET ||
		    !(packet.len | packet.kept)) {
			parser_corrupt(parser, at,
				       "a packet claims %u of %u bytes",
				       packet.kept, packet.len);
			return at;
		}
		parser->need = header + packet.kept;
		if (size - at < parser->need)
			return at;
		if (!parser_packet(parser, interface, &packet, time, chunk))
			return at;
		at += parser->need;
	}
	parser->need = header;
	return at;
}

static size_t parse_header(struct parser *parser, const u8 *data, size_t size,
			   struct chunk *chunk)
{
	const struct variant *variant = find_variant(data);
	struct interface *interface;
	u32 linktype;

	parser->need = HEADER_SIZE;
	if (size < HEADER_SIZE)
		return 0;
	parser->big_endian = pd_be32(data) == variant->magic;
	parser->tick = variant->tick;
	parser->record_size = variant->record_size;
	if (parser_u16(parser, data + 4) != VERSION_MAJOR) {
		parser_corrupt(parser, 0, "pcap version %u is unknown",
			       parser_u16(parser, data + 4));
		return 0;
	}

	linktype = parser_u32(parser, data + 20);
	interface = parser->interfaces.list ?:
			    parser_add_interface(parser, &parser->interfaces);
	interface->snaplen = parser_u32(parser, data + 16);
	interface->linktype = (u16)linktype;
	if (linktype & FCS_PRESENT)
		interface->ends.fcs = (linktype >> FCS_SHIFT) * 2;
	parser_select(parser, interface);

	parser->sections++;
	parser->parse = parse_packets;
	parser->need = 0;
	return HEADER_SIZE;
}

#define UNPACK \
	"unpack it first (gzip, zstd, xz, lz4 and bzip2 are read, one layer deep)"

static const struct {
	char magic[MAGIC_SIZE + 1];
	const char *what;
	const char *remedy; /* NULL if editcap converts it */
} strangers[] = {
	{ "snoo", "a Sun snoop capture" },
	{ "GMBU", "a Network Monitor (NetMon) capture" },
	{ "RTSS", "a Network Monitor (NetMon) capture" },
	{ "TRSN", "a Sniffer capture" },
	{ "XCP\0", "a NetXRay capture" },
	{ "\177ver", "an OmniPeek capture" },
	{ "iptr", "an AIX iptrace capture" },
	{ "btsn", "a Bluetooth snoop capture", "pktdiff compares IP links" },
	{ "\x02\x21\x4c\x18", "lz4 data in its legacy form", UNPACK },
	{ "PK\3\4", "a zip archive", UNPACK },
	{ "7z\xbc\xaf", "a 7-Zip archive", UNPACK },
};

static bool looks_like_text(const u8 *data)
{
	for (size_t i = 0; i < ERF_HEADER; i++)
		if (data[i] < ' ' && !isspace(data[i]))
			return false;
	return true;
}

/* It has no magic number: only a known type, no loss, and lengths that agree. */
static bool looks_like_erf(const u8 *data)
{
	u16 length = pd_be16(data + 10);
	u8 type = data[8] & ~ERF_EXTENDED;

	return type && type <= ERF_META && length >= ERF_HEADER &&
	       length <= pd_be16(data + 14) + 256 && !pd_be16(data + 12);
}

static char *name_stranger(struct parser *parser, const char *what,
			   const char *remedy)
{
	parser->foreign = !remedy;
	return xasprintf("this is %s, not pcap or pcapng; %s", what,
			 remedy ?: "convert it with");
}

static char *describe_stranger(struct parser *parser, const u8 *data)
{
	for (size_t i = 0; i < ARRAY_SIZE(strangers); i++)
		if (!memcmp(data, strangers[i].magic, MAGIC_SIZE))
			return name_stranger(parser, strangers[i].what,
					     strangers[i].remedy);
	if (codec_find(data))
		return name_stranger(parser, "compressed data", UNPACK);
	if (looks_like_text(data))
		return xstrdup(
			"this is text, not a pcap or pcapng capture; save the packets themselves, with tcpdump -w");
	if (looks_like_erf(data))
		return name_stranger(parser, "probably an Endace ERF capture",
				     NULL);
	parser->foreign = true;
	return xasprintf(
		"not a pcap or pcapng capture (it begins %08x); if Wireshark opens it, convert it with",
		pd_be32(data));
}

static size_t parse_magic(struct parser *parser, const u8 *data, size_t size,
			  struct chunk *chunk)
{
	bool pcapng;

	/* Every capture is longer, and a stranger may need this much. */
	parser->need = ERF_HEADER;
	if (size < ERF_HEADER)
		return 0;
	pcapng = pd_be32(data) == PCAPNG_SECTION;
	parser->state.has_statistics |= pcapng;
	if (!pcapng && !find_variant(data)) {
		parser->error = describe_stranger(parser, data);
		return 0;
	}
	parser->parse = pcapng ? pcapng_parse : parse_header;
	return parser->parse(parser, data, size, chunk);
}

void savefile_begin(struct parser *parser, const struct selector *selectors,
		    u32 count)
{
	*parser = (struct parser){
		.selectors = selectors,
		.num_selectors = count,
		.parse = parse_magic,
		.state.first = U64_MAX,
	};
}

void savefile_continue(struct parser *parser)
{
	parser->parse = parse_magic;
	parser->need = 0;
	parser->offset = 0;
}

int savefile_fail(const struct parser *parser, const struct input *input,
		  const char *path, bool regular)
{
	const char *codec = input->codec && !input->error ? input->codec->name :
							    NULL;
	char *quoted = shell_quote(regular && !codec ? path : "FILE");
	char *command = xasprintf(" editcap -F pcapng %s%s converted.pcapng",
				  *quoted == '-' ? "./" : "", quoted);

	fail_record("%s%s%s: %s%s", path, codec ? ", once unpacked from " : "",
		    codec ?: "", parser->error, parser->foreign ? command : "");
	free(command);
	free(quoted);
	return -1;
}
