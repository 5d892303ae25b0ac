// SPDX-License-Identifier: GPL-2.0
/*
 * Counted, bounded traffic between named network namespaces.
 *
 *	traffic udp FROM TO ADDRESS [OPTION=VALUE...]
 *	traffic tcp FROM TO ADDRESS [OPTION=VALUE...]
 *	traffic ping FROM ADDRESS [OPTION=VALUE...]
 *	traffic frames FROM DEVICE [OPTION=VALUE...]
 *
 * A sink in TO checks every byte that arrives; for UDP, TO may be "-" for no
 * sink. Jobs joined by "+" run one after the other, and each prints "sent N
 * received N", in packets or, for TCP, in bytes. SIGTERM ends the sending.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/icmp6.h>
#include <netinet/ip.h>
#include <netinet/ip_icmp.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* clang-format off */
#define NUMBERS(X)							       \
	X(count, 100)	/* packets, aggregates or writes */		       \
	X(size, 200)	/* bytes of UDP payload */			       \
	X(chunk, 2000)	/* bytes in a TCP write */			       \
	X(sport, 4000)							       \
	X(dport, 5001)							       \
	X(listen, 0)	/* the sink's port, if not dport */		       \
	X(first, 0)	/* the number of the first packet */		       \
	X(segs, 1)	/* datagrams in each UDP GSO aggregate */	       \
	X(same, 0)	/* make all the packets identical */		       \
	X(cpu, -1)	/* where to run */				       \
	X(ttl, 64)							       \
	X(tos, 0)							       \
	X(df, 0)	/* forbid fragmenting, and ignore the path's MTU */    \
	X(gap, 0)	/* microseconds between packets */		       \
	X(wait, 0)	/* stay until the sink has this many, or "all" */       \
	X(seconds, 100)	/* fail if it all takes longer */		       \
	X(lossy, 0)	/* wait only for an empty packet, first and last */    \
	X(answer, 0)	/* UDP: the sink returns each datagram */	       \
	X(buffer, 0)	/* UDP: the sink has this room, and reads last */      \
	X(single, 0)	/* TCP: each write is a packet of its own */	       \
	X(reset, 0)	/* TCP: end with a reset, and data unread */	       \
	/* Frames only. */						       \
	X(stride, 1)	/* reorder: prime to count */			       \
	X(omit, 0)	/* withhold the multiples of this */		       \
	X(copies, 1)							       \
	X(bypass, 0)	/* PACKET_QDISC_BYPASS */			       \
	X(cut, 0)	/* send every prefix of the frame too */
/* clang-format on */

static struct options {
#define MEMBER(name, value) long name;
	NUMBERS(MEMBER)
	const char *ready; /* a file to make once packets are flowing */
	const char *vrf; /* for the sockets of the namespace that has it */
	const char *head; /* frames: the bytes before IPv4, in hex */
	const char *raw; /* frames: all the bytes but a trailing number */
} opt = { .head = "020000000002 020000000001 0800",
#define DEFAULT(name, value) .name = (value),
	  NUMBERS(DEFAULT) };

static uint8_t out[1 << 20], in[1 << 20];
static long sent, received;
static volatile sig_atomic_t ending;

static long must(long result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
	return result;
}

static void set_option(int fd, int level, int name, int value)
{
	must(setsockopt(fd, level, name, &value, sizeof(value)), "setsockopt");
}

static void enter(const char *netns)
{
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "/run/netns/%s", netns);
	fd = must(open(path, O_RDONLY), path);
	must(setns(fd, CLONE_NEWNET), path);
	close(fd);
}

static struct addrinfo *resolve(const char *host, int family, long port)
{
	struct addrinfo *result, hints = {
		.ai_family = family,
		.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV | AI_PASSIVE,
	};
	char service[24];

	snprintf(service, sizeof(service), "%ld", port);
	if (getaddrinfo(host, service, &hints, &result))
		errx(2, "bad address or port");
	return result;
}

static int open_socket(const char *netns, int family, int type, long port)
{
	struct addrinfo *any = resolve(NULL, family, port);
	int fd, pmtu = opt.df ? IP_PMTUDISC_PROBE : IP_PMTUDISC_DONT;
	int icmp = family == AF_INET ? IPPROTO_ICMP : IPPROTO_ICMPV6;

	enter(netns);
	fd = must(socket(family, type, type == SOCK_RAW ? icmp : 0), "socket");
	if (opt.vrf)
		set_option(fd, SOL_SOCKET, SO_BINDTOIFINDEX,
			   if_nametoindex(opt.vrf));
	set_option(fd, SOL_SOCKET, SO_BROADCAST, 1);
	set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
	set_option(fd, SOL_SOCKET, SO_RCVBUFFORCE, 16 << 20);
	set_option(fd, SOL_SOCKET, SO_SNDBUFFORCE, 16 << 20);
	if (family == AF_INET) {
		set_option(fd, SOL_IP, IP_TTL, opt.ttl);
		set_option(fd, SOL_IP, IP_TOS, opt.tos);
		if (type == SOCK_DGRAM)
			set_option(fd, SOL_IP, IP_MTU_DISCOVER, pmtu);
	} else {
		set_option(fd, SOL_IPV6, IPV6_UNICAST_HOPS, opt.ttl);
		set_option(fd, SOL_IPV6, IPV6_TCLASS, opt.tos);
		if (opt.df)
			set_option(fd, SOL_IPV6, IPV6_MTU_DISCOVER, pmtu);
	}
	must(bind(fd, any->ai_addr, any->ai_addrlen), "bind");
	freeaddrinfo(any);
	return fd;
}

/* A payload is its number, then bytes that follow from the number. */
static void fill(uint8_t *payload, uint32_t number)
{
	uint32_t word = htonl(number);

	for (long i = 0; i < opt.size; i += sizeof(word)) {
		memcpy(payload + i, &word, sizeof(word));
		word = word * 1664525 + 1013904223;
	}
}

static uint32_t number_of(long index)
{
	return opt.first + (opt.same ? 0 : index);
}

static void after_packet(void)
{
	if (opt.ready)
		close(must(creat(opt.ready, 0600), opt.ready));
	opt.ready = NULL;
	if (opt.gap)
		usleep(opt.gap);
}

/* A sender is told of some of its own machine's drops. */
static void send_to(int fd, size_t len, const struct addrinfo *peer)
{
	if (sendto(fd, out, len, 0, peer->ai_addr, peer->ai_addrlen) < 0 &&
	    !(opt.lossy && (errno == EPERM || errno == ENOBUFS)))
		err(1, "sendto");
}

/* Returns false if there is none, or at a lossy job's empty one. */
static bool sink_datagram(int sink, int flags)
{
	static uint8_t wanted[(1 << 16) + sizeof(uint32_t)];
	ssize_t len = recv(sink, in, sizeof(in), flags);
	uint32_t number;

	if (len < 0 || (!len && opt.lossy))
		return false;
	memcpy(&number, in, sizeof(number));
	fill(wanted, ntohl(number));
	received++;
	if (len != opt.size || memcmp(in, wanted, len) != 0)
		errx(1, "a datagram was damaged");
	return true;
}

static void mark_datagrams(int fd, int sink, const struct addrinfo *peer)
{
	send_to(fd, 0, peer);
	while (sink_datagram(sink, 0))
		;
}

static void answer(int sink)
{
	struct sockaddr_storage asker;
	struct sockaddr *address = (struct sockaddr *)&asker;
	socklen_t size = sizeof(asker);
	long len = must(recvfrom(sink, in, sizeof(in), 0, address, &size),
			"recvfrom");

	must(sendto(sink, in, len, 0, address, size), "sendto");
}

static void run_udp(const char *from, const char *to, struct addrinfo *peer)
{
	int fd = open_socket(from, peer->ai_family, SOCK_DGRAM, opt.sport);
	int sink = -1;

	if (strcmp(to, "-"))
		sink = open_socket(to, peer->ai_family, SOCK_DGRAM, opt.listen);
	if (opt.segs > 1)
		set_option(fd, SOL_UDP, UDP_SEGMENT, opt.size);
	if (opt.buffer)
		set_option(sink, SOL_SOCKET, SO_RCVBUFFORCE, opt.buffer);
	if (sink >= 0 && opt.lossy)
		mark_datagrams(fd, sink, peer);

	for (long i = 0; i < opt.count && !ending; i++) {
		for (long seg = 0; seg < opt.segs; seg++)
			fill(out + seg * opt.size, number_of(sent++));
		send_to(fd, opt.segs * opt.size, peer);
		if (opt.answer) {
			answer(sink);
			sink_datagram(fd, 0);
		}
		while (sink >= 0 && !opt.buffer &&
		       sink_datagram(sink, MSG_DONTWAIT))
			;
		after_packet();
	}
	if (sink >= 0 && opt.lossy)
		mark_datagrams(fd, sink, peer);
	while (opt.buffer && sink_datagram(sink, MSG_DONTWAIT))
		;
	while (sink >= 0 && received < (opt.wait < 0 ? sent : opt.wait))
		sink_datagram(sink, 0);
	close(fd);
	if (sink >= 0)
		close(sink);
}

/* The stream repeats with this period, a prime. */
#define PERIOD 65521

/* Returns false at the end of the stream. */
static bool sink_stream(int sink)
{
	long len = must(read(sink, in, sizeof(in) - PERIOD), "read");

	if (memcmp(in, out + received % PERIOD, len) != 0)
		errx(1, "the stream was damaged");
	received += len;
	return len;
}

/* After this, no retransmission can surprise the test. */
static void await_close(int fd)
{
	struct tcp_info info;
	socklen_t len = sizeof(info);

	while (!getsockopt(fd, SOL_TCP, TCP_INFO, &info, &len) &&
	       info.tcpi_state != TCP_CLOSE)
		usleep(2000);
}

static void reset_by_sink(int fd, int sink)
{
	struct pollfd unread = { sink, POLLIN };

	must(poll(&unread, 1, -1), "poll");
	close(sink);
	await_close(fd);
	close(fd);
}

static void run_tcp(const char *from, const char *to, struct addrinfo *peer)
{
	int fd = open_socket(from, peer->ai_family, SOCK_STREAM, opt.sport);
	int door = open_socket(to, peer->ai_family, SOCK_STREAM, opt.listen);
	struct pollfd fds[] = { { fd, POLLOUT }, { -1, POLLIN } };

	for (size_t i = 0; i < sizeof(out); i++)
		out[i] = i % PERIOD * 2654435761U >> 16;
	must(listen(door, 1), "listen");
	must(connect(fd, peer->ai_addr, peer->ai_addrlen), "connect");
	fds[1].fd = must(accept(door, NULL, NULL), "accept");
	set_option(fd, SOL_TCP, TCP_NODELAY, opt.single);

	for (;;) {
		if (poll(fds, 2, -1) < 0)
			continue;
		if (fds[1].revents && !sink_stream(fds[1].fd))
			break;
		if (!fds[0].revents)
			continue;
		sent += must(send(fd, out + sent % PERIOD, opt.chunk,
				  MSG_DONTWAIT | (opt.single ? MSG_EOR : 0)),
			     "send");
		after_packet();
		if (opt.reset && sent >= opt.count * opt.chunk) {
			reset_by_sink(fd, fds[1].fd);
			close(door);
			return;
		}
		if (ending || sent >= opt.count * opt.chunk) {
			shutdown(fd, SHUT_WR);
			fds[0].fd = -1;
		}
	}
	shutdown(fds[1].fd, SHUT_WR);
	await_close(fd);
	await_close(fds[1].fd);
	if (received != sent)
		errx(1, "sent %ld bytes, but %ld arrived", sent, received);
	close(fd);
	close(fds[1].fd);
	close(door);
}

static size_t put_hex(const char *text)
{
	size_t len = 0;
	int used;

	while (len < 1 << 16 &&
	       sscanf(text, " %2hhx%n", out + len, &used) > 0) {
		text += used;
		len++;
	}
	return len;
}

static uint16_t checksum(const uint8_t *data, size_t len)
{
	uint32_t sum = 0;

	for (size_t i = 0; i < len; i += 2)
		sum += data[i] << 8 | data[i + 1];
	sum = (sum >> 16) + (sum & 0xffff);
	return htons(~(sum + (sum >> 16)));
}

static void send_echo(int fd, const struct addrinfo *peer, size_t size)
{
	bool four = peer->ai_family == AF_INET;
	struct icmphdr head = {
		.type = four ? ICMP_ECHO : ICMP6_ECHO_REQUEST,
		.un.echo.id = htons(opt.sport),
		.un.echo.sequence = htons(number_of(sent)),
	};

	memcpy(out, &head, sizeof(head));
	fill(out + sizeof(head), number_of(sent));
	out[sizeof(head) + size] = 0;
	if (four)
		head.checksum = checksum(out, sizeof(head) + size);
	memcpy(out, &head, sizeof(head));
	send_to(fd, sizeof(head) + size, peer);
}

/* Returns the size of the next reply's payload. */
static long await_echo(int fd, bool four)
{
	size_t at = four ? sizeof(struct iphdr) : 0;
	struct icmphdr head;
	long len;

	do {
		len = must(recv(fd, in, sizeof(in), 0), "recv");
		memcpy(&head, in + at, sizeof(head));
	} while (head.type != (four ? ICMP_ECHOREPLY : ICMP6_ECHO_REPLY) ||
		 head.un.echo.id != htons(opt.sport));
	return len - (long)(at + sizeof(head));
}

static void mark_echoes(int fd, const struct addrinfo *peer)
{
	send_echo(fd, peer, 0);
	while (await_echo(fd, peer->ai_family == AF_INET))
		received++;
}

/* The first goes alone, since conntrack drops from a burst that opens a flow. */
static void run_ping(const char *from, struct addrinfo *peer)
{
	int fd = open_socket(from, peer->ai_family, SOCK_RAW, 0);

	if (opt.lossy)
		mark_echoes(fd, peer);
	for (; sent < opt.count && !ending; sent++) {
		send_echo(fd, peer, opt.size);
		if (!opt.lossy && await_echo(fd, peer->ai_family == AF_INET))
			received++;
		after_packet();
	}
	if (opt.lossy)
		mark_echoes(fd, peer);
	close(fd);
}

/* Put UDP from the client's address to the server's at out + @at. */
static size_t put_datagram(size_t at, uint32_t number)
{
	struct {
		struct iphdr ip;
		struct udphdr udp;
	} head = {
		.ip.version = 4,
		.ip.ihl = 5,
		.ip.tos = opt.tos,
		.ip.tot_len = htons(sizeof(head) + opt.size),
		.ip.id = htons(number),
		.ip.ttl = opt.ttl,
		.ip.protocol = IPPROTO_UDP,
		.ip.saddr = inet_addr("192.0.2.2"),
		.ip.daddr = inet_addr("198.51.100.2"),
		.udp.source = htons(opt.sport),
		.udp.dest = htons(opt.dport),
		.udp.len = htons(sizeof(head.udp) + opt.size),
	};

	head.ip.check = checksum((uint8_t *)&head.ip, sizeof(head.ip));
	memcpy(out + at, &head, sizeof(head));
	fill(out + at + sizeof(head), number);
	return at + sizeof(head) + opt.size;
}

static size_t put_number(size_t at, uint32_t number)
{
	uint32_t word = htonl(number);

	memcpy(out + at, &word, sizeof(word));
	return at + sizeof(word);
}

/* ENOBUFS is a drop by the qdisc or the peer, which tests ask for. */
static void send_frame(int fd, size_t len)
{
	for (long copy = 0; copy < opt.copies; copy++, sent++)
		if (send(fd, out, len, 0) < 0 && errno != ENOBUFS)
			err(1, "send");
	after_packet();
}

static void run_frames(const char *from, const char *device)
{
	struct sockaddr_ll link = { .sll_family = AF_PACKET };
	size_t at = put_hex(opt.raw ?: opt.head);
	int fd;

	enter(from);
	link.sll_ifindex = if_nametoindex(device);
	if (!link.sll_ifindex)
		err(1, "%s", device);
	fd = must(socket(AF_PACKET, SOCK_RAW, 0), "socket");
	must(bind(fd, (struct sockaddr *)&link, sizeof(link)), "bind");
	set_option(fd, SOL_PACKET, PACKET_QDISC_BYPASS, opt.bypass);

	for (long i = 0; i < opt.count && !ending; i++) {
		uint32_t number = number_of(i * opt.stride % opt.count);
		size_t len = (opt.raw ? put_number : put_datagram)(at, number);

		if (opt.omit && number % opt.omit == 0)
			continue;
		for (size_t n = opt.cut ? ETH_HLEN : len; n <= len; n++)
			send_frame(fd, n);
	}
	/* Left open: closing waits for RCU, and would hold up the next job. */
}

static const char *value_of(const char *arg, const char *name)
{
	size_t len = strlen(name);

	return !strncmp(arg, name, len) && arg[len] == '=' ? arg + len + 1 :
							     NULL;
}

static bool parse_text(const char *arg, const char *name, const char **text)
{
	*text = value_of(arg, name) ?: *text;
	return value_of(arg, name);
}

/* "all" is -1. */
static bool parse_number(const char *arg, const char *name, long *number)
{
	const char *value = value_of(arg, name);
	char *end;

	if (!value)
		return false;
	*number = strcmp(value, "all") ? strtol(value, &end, 0) : -1;
	return *number == -1 || (*value && !*end);
}

static void parse_options(char **args)
{
#define PARSE(name, value) parse_number(*args, #name, &opt.name) ||
	for (; *args; args++)
		if (!(NUMBERS(PARSE) parse_text(*args, "ready", &opt.ready) ||
		      parse_text(*args, "vrf", &opt.vrf) ||
		      parse_text(*args, "head", &opt.head) ||
		      parse_text(*args, "raw", &opt.raw)))
			errx(2, "bad option %s", *args);
	if (opt.size < 4 || opt.segs < 1 || opt.size * opt.segs > 1 << 16 ||
	    opt.chunk < 1 || opt.chunk > sizeof(out) - PERIOD)
		errx(2, "size, segs or chunk is out of range");
	opt.listen = opt.listen ?: opt.dport;
}

static void end_early(int signal)
{
	ending = 1;
}

static void move_to(long cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	must(sched_setaffinity(0, sizeof(set), &set), "sched_setaffinity");
}

static void run_job(int count, char **args)
{
	bool frames = count >= 3 && !strcmp(args[0], "frames");
	bool ping = count >= 3 && !strcmp(args[0], "ping");
	bool udp = count >= 4 && !strcmp(args[0], "udp");
	bool tcp = count >= 4 && !strcmp(args[0], "tcp");

	if (!frames && !ping && !udp && !tcp)
		errx(2, "see the top of traffic.c for usage");
	parse_options(args + (frames || ping ? 3 : 4));
	alarm(opt.seconds);
	if (opt.cpu >= 0)
		move_to(opt.cpu);

	sent = 0;
	received = 0;
	if (frames) {
		run_frames(args[1], args[2]);
	} else if (ping) {
		struct addrinfo *peer = resolve(args[2], AF_UNSPEC, 0);

		run_ping(args[1], peer);
		freeaddrinfo(peer);
	} else {
		struct addrinfo *peer = resolve(args[3], AF_UNSPEC, opt.dport);

		(udp ? run_udp : run_tcp)(args[1], args[2], peer);
		freeaddrinfo(peer);
	}
	printf("sent %ld received %ld\n", sent, received);
	fflush(stdout);
}

int main(int argc, char **argv)
{
	const struct options defaults = opt;
	int first = 1;

	signal(SIGTERM, end_early);
	for (int i = 1; i <= argc; i++) {
		if (i < argc && strcmp(argv[i], "+") != 0)
			continue;
		argv[i] = NULL;
		opt = defaults;
		run_job(i - first, argv + first);
		first = i + 1;
	}
	return 0;
}
