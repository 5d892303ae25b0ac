// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/filter.h>
#include <linux/if_packet.h>
#include <linux/virtio_net.h>
#include <net/if_arp.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "core/packet/wire.h"
#include "ring.h"
#include "util/ticks.h"

/* A block is handed over when it is full, or after this long. */
#define BLOCK_MS 10
#define BLOCK_SIZE (256U << 10)
#define BYTES_PER_FRAME 4096
#define LEAST_BLOCKS 4U
#define MOST_BLOCKS 4096U

/* A frame is stamped before it gets to the socket, perhaps on another CPU. */
#define SLACK (100 * NSEC_PER_MSEC)

#define TCP_HEADERS 160
#define GSO_UDP_L4 5 /* older headers lack VIRTIO_NET_HDR_GSO_UDP_L4 */

/* The end of an outer UDP header is never further into a frame than this. */
#define OUTER_L4 (ETH_HLEN + PD_IPV6_HLEN + PD_UDP_HLEN)

#define LOAD(size, at) BPF_STMT(BPF_LD | BPF_##size | BPF_ABS, at)
#define IF(value, yes, no) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, yes, no)
#define KEEP(bytes) BPF_STMT(BPF_RET | BPF_K, bytes)

/* Copy no more than the identity needs, and nothing of other interfaces. */
static int attach_filter(int fd, const struct ring_request *request)
{
	const struct sock_filter others[] = {
		LOAD(W, SKF_AD_OFF + SKF_AD_PKTTYPE),
		IF(PACKET_OUTGOING, request->all_outgoing, 0),
		KEEP(0),
	};
	const struct sock_filter snap[] = {
		LOAD(W, SKF_AD_OFF + SKF_AD_HATYPE),
		IF(ARPHRD_ETHER, 0, 8),
		LOAD(H, 2 * ETH_ALEN),
		IF(ETH_P_IP, 0, 2),
		LOAD(B, ETH_HLEN + 9),
		IF(IPPROTO_TCP, 3, 4),
		IF(ETH_P_IPV6, 0, 3),
		LOAD(B, ETH_HLEN + 6),
		IF(IPPROTO_TCP, 0, 1),
		KEEP(request->whole ? BLOCK_SIZE : TCP_HEADERS),
		KEEP(BLOCK_SIZE),
	};
	struct sock_filter code[1 + RING_MAX_INDEXES + ARRAY_SIZE(others) +
				ARRAY_SIZE(snap)] = {
		LOAD(W, SKF_AD_OFF + SKF_AD_IFINDEX)
	};
	struct sock_fprog program = { 1, code };

	for (u32 i = 0; i < request->count; i++)
		code[program.len++] = (struct sock_filter)IF(
			request->indexes[i],
			request->count - 1 - i + ARRAY_SIZE(others), 0);
	for (u32 i = 0; request->count && i < ARRAY_SIZE(others); i++)
		code[program.len++] = others[i];
	for (u32 i = 0; i < ARRAY_SIZE(snap); i++)
		code[program.len++] = snap[i];
	return setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &program,
			  sizeof(program));
}

static int set_option(int fd, int name, int value)
{
	return setsockopt(fd, SOL_PACKET, name, &value, sizeof(value));
}

static s64 read_epoch(void)
{
	return (s64)(clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_MONOTONIC));
}

int ring_open(struct ring *ring, const struct ring_request *request)
{
	u32 count = clamp_t(u64,
			    (u64)request->frames * BYTES_PER_FRAME / BLOCK_SIZE,
			    LEAST_BLOCKS, MOST_BLOCKS);
	struct tpacket_req3 layout = { BLOCK_SIZE, count, BLOCK_SIZE, count,
				       BLOCK_MS };
	struct sockaddr_ll where = { AF_PACKET, cpu_to_be16(ETH_P_ALL) };
	int fd = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0);
	void *blocks;

	*ring = (struct ring){ .fd = fd, .epoch = read_epoch() };
	ring->old_epoch = ring->epoch;
	if (fd < 0 || attach_filter(fd, request) ||
	    set_option(fd, PACKET_VERSION, TPACKET_V3) ||
	    set_option(fd, PACKET_VNET_HDR, 1) ||
	    setsockopt(fd, SOL_PACKET, PACKET_RX_RING, &layout, sizeof(layout)))
		return errno;
	blocks = mmap(NULL, (size_t)count * BLOCK_SIZE, PROT_READ | PROT_WRITE,
		      MAP_SHARED, fd, 0);
	if (blocks == MAP_FAILED)
		return errno;
	ring->blocks = blocks;
	ring->count = count;
	ring->watermark = clock_ns(CLOCK_MONOTONIC);
	if (request->count == 1 && !request->all_outgoing)
		where.sll_ifindex = (int)*request->indexes;
	return bind(fd, (void *)&where, sizeof(where)) ? errno : 0;
}

void ring_close(struct ring *ring)
{
	if (ring->blocks)
		munmap(ring->blocks, (size_t)ring->count * BLOCK_SIZE);
	if (ring->fd >= 0)
		close(ring->fd);
}

int ring_promisc(struct ring *ring, u32 ifindex)
{
	struct packet_mreq request = { (int)ifindex, PACKET_MR_PROMISC };

	return setsockopt(ring->fd, SOL_PACKET, PACKET_ADD_MEMBERSHIP, &request,
			  sizeof(request)) ?
		       errno :
		       0;
}

/*
 * The kernel stamps frames by the wall clock. Around a step of that, the ring
 * holds stamps of both kinds, and the reading that lies nearer to now is right.
 */
static u64 monotonic(const struct ring *ring, u32 sec, u32 nsec, u64 now)
{
	u64 stamp = sec * (u64)NSEC_PER_SEC + nsec;
	u64 time = stamp - ring->epoch, old = stamp - ring->old_epoch;

	if (llabs((s64)(old - now)) < llabs((s64)(time - now)))
		time = old;
	return clamp_t(s64, (s64)time, (s64)(ring->watermark - SLACK),
		       (s64)(now + SLACK));
}

static void describe_aggregate(struct pd_frame *frame, const u8 *mac)
{
	struct virtio_net_hdr vnet;

	memcpy(&vnet, mac - sizeof(vnet), sizeof(vnet));
	switch (vnet.gso_type & ~VIRTIO_NET_HDR_GSO_ECN) {
	case VIRTIO_NET_HDR_GSO_TCPV4:
	case VIRTIO_NET_HDR_GSO_TCPV6:
		frame->seg_proto = IPPROTO_TCP;
		break;
	case GSO_UDP_L4:
		frame->seg_proto = IPPROTO_UDP;
		frame->seg_tunnel = vnet.csum_start > OUTER_L4;
		break;
	default:
		return;
	}
	frame->seg_size = vnet.gso_size;
}

static void describe(struct ring_frame *out, const struct tpacket3_hdr *header)
{
	const struct sockaddr_ll *from =
		(const void *)header + TPACKET_ALIGN(sizeof(*header));
	bool ethernet = from->sll_hatype == ARPHRD_ETHER ||
			from->sll_hatype == ARPHRD_LOOPBACK;
	const u8 *mac = (const u8 *)header + header->tp_mac;
	u16 type = be16_to_cpu(from->sll_protocol);
	u32 skip = 0;

	if (!ethernet && header->tp_net > header->tp_mac)
		skip = min_t(u32, header->tp_net - header->tp_mac,
			     header->tp_snaplen);
	out->ifindex = from->sll_ifindex;
	out->type = from->sll_pkttype;
	out->frame = (struct pd_frame){
		.data = mac + skip,
		.linear = header->tp_snaplen - skip,
		.kept = header->tp_snaplen - skip,
		.len = max(header->tp_len, header->tp_snaplen) - skip,
		.link = ethernet ? PD_LINK_ETHER : PD_LINK_NONE,
		.type = ethernet || type < ETH_P_802_3_MIN ? 0 : type,
		.direction = out->type == PACKET_OUTGOING ? PD_FRAME_OUTBOUND :
							    PD_FRAME_INBOUND,
	};
	if (header->tp_status & TP_STATUS_VLAN_VALID)
		out->frame.vlan = (header->hv1.tp_vlan_tci & 0xfff) |
				  PD_VLAN_TAGGED;
	describe_aggregate(&out->frame, mac);
}

/*
 * An aggregate that the kernel cannot describe takes a place in the block, which
 * is left as it was, and counts as a drop. So a header may be any old bytes.
 */
static void read_block(struct ring *ring, struct tpacket_block_desc *block,
		       ring_frame_fn fn, void *ctx)
{
	const u32 least = TPACKET3_HDRLEN + sizeof(struct virtio_net_hdr);
	u64 at = block->hdr.bh1.offset_to_first_pkt;
	u64 now = clock_ns(CLOCK_MONOTONIC);

	for (u32 i = 0; i < block->hdr.bh1.num_pkts && at + least <= BLOCK_SIZE;
	     i++) {
		const struct tpacket3_hdr *header = (void *)block + at;
		struct ring_frame frame;

		if (header->tp_mac >= least &&
		    at + header->tp_mac + header->tp_snaplen <= BLOCK_SIZE) {
			describe(&frame, header);
			frame.time = monotonic(ring, header->tp_sec,
					       header->tp_nsec, now);
			fn(ctx, &frame);
		}
		at += header->tp_next_offset;
	}
}

/* Only a step moves it. A reading that was interrupted does not repeat. */
static void follow_clock(struct ring *ring)
{
	s64 epoch = read_epoch();

	if (llabs(epoch - ring->epoch) > 100 * NSEC_PER_USEC &&
	    llabs(epoch - read_epoch()) < 10 * NSEC_PER_USEC) {
		ring->old_epoch = ring->epoch;
		ring->epoch = epoch;
		ring->stepped = clock_ns(CLOCK_MONOTONIC);
	}
}

/* Returns false if the kernel is still filling the next block. */
static bool take_block(struct ring *ring, ring_frame_fn fn, void *ctx)
{
	struct tpacket_block_desc *block =
		(void *)ring->blocks + (size_t)ring->next * BLOCK_SIZE;
	u32 *status = &block->hdr.bh1.block_status;

	/* Pairs with the barrier before the kernel hands a block over. */
	if (!(__atomic_load_n(status, __ATOMIC_ACQUIRE) & TP_STATUS_USER))
		return false;
	follow_clock(ring);
	read_block(ring, block, fn, ctx);
	/* The kernel may write to it as soon as it sees this. */
	__atomic_store_n(status, TP_STATUS_KERNEL, __ATOMIC_RELEASE);
	ring->next = (ring->next + 1) % ring->count;
	return true;
}

/* One lap holds all that had come when it began. */
u32 ring_read(struct ring *ring, ring_frame_fn fn, void *ctx)
{
	u64 now = clock_ns(CLOCK_MONOTONIC);
	struct tpacket_stats_v3 stats = {};
	socklen_t len = sizeof(stats);

	for (u32 i = 0; i < ring->count && take_block(ring, fn, ctx); i++)
		;
	if (now > ring->watermark + SLACK)
		ring->watermark = now - SLACK;
	if (ring->watermark > ring->stepped)
		ring->old_epoch = ring->epoch;
	getsockopt(ring->fd, SOL_PACKET, PACKET_STATISTICS, &stats, &len);
	return stats.tp_drops;
}
