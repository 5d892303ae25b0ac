// SPDX-License-Identifier: GPL-2.0
#include <linux/time64.h>

#include "chunk.h"
#include "wlan.h"

#define RADIOTAP_TSFT BIT(0)
#define RADIOTAP_FLAGS BIT(1)
#define RADIOTAP_EXTENDED BIT(31)
#define RADIOTAP_FCS 0x10
#define RADIOTAP_PADDED 0x20
#define RADIOTAP_BAD_FCS 0x40
#define PPI_ALIGNED 1
#define PPI_COMMON 2
#define PPI_FCS 1
#define PPI_BAD_FCS 4

#define WLAN_HLEN 24
#define KIND 0x4f /* the version, the type, and the subtype's "no data" */
#define KIND_DATA 0x08
#define QOS 0x80
#define QOS_AMSDU 0x80
#define BOTH_DS 0x03
#define MORE_FRAGMENTS 0x04
#define RETRY 0x08
#define PROTECTED 0x40
#define HT_CONTROL 0x80

struct wlan {
	u8 flags; /* radiotap's */
	const u8 *header; /* of a frame with data in it, or NULL */
	u32 body; /* an offset */
	u8 qos;
};

static u8 radiotap_flags(const u8 *data, u32 len)
{
	u32 present = read_le32(data + 4), off = 8;

	while (off + 4 <= len && read_le32(data + off - 4) & RADIOTAP_EXTENDED)
		off += 4;
	if (present & RADIOTAP_TSFT)
		off = ALIGN(off, 8) + 8;
	return present & RADIOTAP_FLAGS && off < len ? data[off] : 0;
}

static u8 ppi_flags(const u8 *data, u32 len)
{
	for (u32 off = 8; off + 14 <= len;) {
		const u8 *field = data + off;

		if ((u16)read_le32(field) == PPI_COMMON)
			return (field[12] & PPI_FCS ? RADIOTAP_FCS : 0) |
			       (field[12] & PPI_BAD_FCS ? RADIOTAP_BAD_FCS : 0);
		off += 4 + (read_le32(field) >> 16);
		if (data[1] & PPI_ALIGNED)
			off = ALIGN(off, 4);
	}
	return 0;
}

static struct wlan parse(u16 linktype, const u8 *data, u32 kept)
{
	struct wlan wlan = {};
	u32 radio = 0, len = WLAN_HLEN;
	const u8 *p;

	if (linktype != LINKTYPE_IEEE802_11) {
		radio = kept < 8 ? 0 : read_le32(data) >> 16;
		if (radio < 8 || radio > kept ||
		    (linktype == LINKTYPE_PPI &&
		     read_le32(data + 4) != LINKTYPE_IEEE802_11))
			return wlan;
		wlan.flags = linktype == LINKTYPE_PPI ?
				     ppi_flags(data, radio) :
				     radiotap_flags(data, radio);
	}
	p = data + radio;
	if (radio + len > kept || (p[0] & KIND) != KIND_DATA)
		return wlan;
	len += (p[1] & BOTH_DS) == BOTH_DS ? ETH_ALEN : 0;
	if (p[0] & QOS) {
		wlan.qos = radio + len < kept ? p[len] : 0;
		len += p[1] & HT_CONTROL ? 6 : 2;
	}
	wlan.header = p;
	wlan.body =
		radio + (wlan.flags & RADIOTAP_PADDED ? ALIGN(len, 4) : len);
	return wlan;
}

u32 wlan_open(u16 linktype, struct pd_frame *frame)
{
	struct wlan wlan = parse(linktype, frame->data, frame->kept);

	if (wlan.flags & RADIOTAP_FCS) {
		frame->len -= FCS_SIZE;
		frame->kept = min(frame->kept, frame->len);
	}
	/* Beacons and acknowledgements stay on the link. */
	frame->type = wlan.header ? ETH_P_802_2 : ETH_P_SLOW;
	return wlan.body;
}

/* A retry counts if the capture missed the first try. */
static bool was_sent(struct wlan_history *history, const struct wlan *wlan,
		     u64 time)
{
	const u8 *p = wlan->header;
	u64 key = pd_hash_word(p + 4) * GOLDEN_RATIO + pd_be32(p + 12);
	u32 slot;
	bool sent;

	/* Each pair of stations numbers the frames of each priority. */
	key = key * GOLDEN_RATIO + (wlan->qos & 15);
	slot = ((key * GOLDEN_RATIO >> 32) + (p[23] << 4 | p[22] >> 4)) %
	       WLAN_HISTORY;
	key += (u64)pd_be16(p + 22) << 32;
	sent = history->sent[slot].key == key &&
	       time - history->sent[slot].time < NSEC_PER_SEC;
	history->sent[slot].key = key;
	history->sent[slot].time = time;
	return sent;
}

static bool set_subframe(struct captured *packet, u32 off)
{
	if (off > U16_MAX || off + ETH_HLEN + packet->fcs > packet->kept)
		return false;
	packet->subframe = off;
	return true;
}

enum wlan_verdict wlan_examine(struct wlan_history *history,
			       struct captured *packet, u64 time)
{
	struct wlan wlan = parse(packet->linktype, packet->data, packet->kept);
	const u8 *p = wlan.header;

	packet->damaged |= !!(wlan.flags & RADIOTAP_BAD_FCS);
	if (!p || packet->damaged)
		return WLAN_NEW;
	if (p[1] & (PROTECTED | MORE_FRAGMENTS) || p[22] & 15)
		return WLAN_UNREADABLE;
	if (was_sent(history, &wlan, time) && p[1] & RETRY)
		return WLAN_RETRY;
	if (wlan.qos & QOS_AMSDU)
		set_subframe(packet, wlan.body);
	return WLAN_NEW;
}

bool wlan_next_subframe(struct captured *packet)
{
	return packet->subframe &&
	       set_subframe(packet,
			    packet->subframe +
				    ALIGN(wlan_subframe_len(packet), 4));
}
