// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "core/packet/plain.h"
#include "network.h"
#include "remote/digest.h"

#define TICK (10 * MS)
#define BOOT (1000 * (u64)NSEC_PER_SEC)
#define WALL (1700000000 * (u64)NSEC_PER_SEC)
#define MILLION 1000000
#define MOST_TICKS 64 /* in one way of a connection */

enum chance {
	FLOW,
	WAY,
	SIZE,
	THIRD,
	LOSS,
	HOP,
	DUPLICATE,
	STRAGGLE,
	JITTER
};

struct fate {
	u64 number, time;
	u32 flow;
	bool back, third_party, duplicate;
	u32 reach; /* how many hosts it gets to, its sender included */
};

struct host {
	struct tap tap;
	const struct network *net;
	const struct pd_rules *rules;
	u32 index;
	u64 now; /* by its own clock */
	u64 next;
	u64 opened;
	u16 ids[2][2][NETWORK_FLOWS];
	struct agent *agent;
	bool ended;
	struct pd_record *rec; /* with room for its bytes, which stay empty */
	struct buffer flight[2][MOST_TICKS];
};

static u32 hosts_of(const struct network *net)
{
	return net->hosts ?: 2;
}

static u64 draw(const struct network *net, u64 number, enum chance what)
{
	return mix64(mix64(net->seed + 1) + number * 16 + what);
}

static bool befalls(const struct network *net, u64 number, enum chance what,
		    u32 share)
{
	return share && draw(net, number, what) % MILLION < share;
}

static u64 packet_count(const struct network *net)
{
	if (net->scripts)
		return 0;
	return net->early ? U64_MAX : net->duration / MS * net->rate / 1000;
}

static struct fate fate_of(const struct network *net, u64 i)
{
	struct fate fate = {
		.number = i,
		.time = (net->early ? 0 : NETWORK_START) +
			i * (NSEC_PER_SEC / net->rate),
		.flow = draw(net, i, FLOW) % net->flows,
		.back = net->one_way || draw(net, i, WAY) & 1,
		.third_party = befalls(net, i, THIRD, net->third_parties),
		.reach = hosts_of(net),
	};

	if (befalls(net, i, LOSS, net->loss) || (net->blocked && !fate.flow))
		fate.reach = 1 + draw(net, i, HOP) % (hosts_of(net) - 1);
	else
		fate.duplicate = befalls(net, i, DUPLICATE, net->duplicates);
	return fate;
}

/* @time is since the session's start. */
static u64 clock_of(const struct network *net, u32 host, u64 time)
{
	u64 step_at = NETWORK_START + net->step_at;
	s64 step = net->step_at && time > step_at ?
			   max(net->step, -(s64)(time - step_at)) :
			   0;

	if (!host)
		return BOOT + time;
	return BOOT + time + net->offset + (s64)time / MILLION * net->drift +
	       step;
}

static void put_be(u8 *at, u32 value, u32 bytes)
{
	while (bytes--) {
		at[bytes] = value;
		value >>= 8;
	}
}

/* Both ends' addresses and ports, as @host sees them. */
static void put_ends(const struct host *host, const struct fate *fate,
		     struct sighting *seen)
{
	const struct network *net = host->net;
	u32 last = hosts_of(net) - 1;
	u32 address[2] = { NETWORK_ADDRESS(0), NETWORK_ADDRESS(last) };
	u32 port[2] = { 20000 + fate->flow, 443 };

	if (net->nats && host->index) {
		address[0] = 0xcb007101;
		port[0] += 7000;
	}
	if (net->nats > 1 && !host->index)
		address[1] = 0xc6336401;
	if (fate->third_party && host->index && net->neighbour)
		port[0] += 9000;
	else if (fate->third_party)
		address[!host->index] = 0xc0000209 + host->index;
	seen->src = address[fate->back];
	seen->dst = address[!fate->back];
	seen->sport = port[fate->back];
	seen->dport = port[!fate->back];
}

/* Returns false under rules that a tampered session has asked for. */
static bool parse(const struct host *host, const struct sighting *seen, u32 len,
		  struct pd_record *rec)
{
	static u8 bytes[ETH_HLEN + 1500] = {
		[12] = 8, [14] = 0x45, [20] = 0x40
	};
	struct pd_frame frame = { bytes, ETH_HLEN + len, ETH_HLEN + len,
				  ETH_HLEN + len };
	u8 *ip = bytes + ETH_HLEN;
	struct pd_plain plain;

	put_be(ip + 2, len, 2);
	put_be(ip + 4, seen->id, 2);
	ip[8] = 64 - seen->hops;
	ip[9] = seen->tcp ? IPPROTO_TCP : IPPROTO_UDP;
	put_be(ip + 12, seen->src, 4);
	put_be(ip + 16, seen->dst, 4);
	put_be(ip + 20, seen->sport, 2);
	put_be(ip + 22, seen->dport, 2);
	put_be(ip + 24, seen->tcp ? seen->mark : 0, 4);
	put_be(ip + 28, 1, 4);
	ip[32] = 0x50;
	put_be(ip + 40, host->net->same_bytes ? 0 : seen->mark, 4);
	frame.transit.out = seen->out;
	if (!pd_plain_find(&plain, &frame, host->rules))
		return false;
	pd_plain_identify(&plain, rec);
	pd_plain_complete(&plain, rec);
	return true;
}

static bool make_record(const struct host *host, const struct fate *fate,
			u16 id, u32 hops, struct pd_record *rec)
{
	static const u16 sizes[] = { 128, 576, 1500 };
	const struct network *net = host->net;
	struct sighting seen = {
		.out = !hops,
		.tcp = !net->no_tcp && fate->flow % 2,
		.hops = hops,
		.id = net->no_ids ? 0 : id,
		/* What the two ends have with third parties is not the same packets. */
		.mark = fate->number +
			(fate->third_party ? host->index << 28 : 0),
	};

	put_ends(host, fate, &seen);
	return parse(host, &seen,
		     sizes[draw(net, fate->number, SIZE) % ARRAY_SIZE(sizes)],
		     rec);
}

/* A copy is given when the packet is sent, with the time at which it will come. */
static void emit(struct host *host, const struct fate *fate, tap_record_fn fn,
		 void *ctx)
{
	const struct network *net = host->net;
	u32 last = hosts_of(net) - 1;
	u32 hops = fate->back ? last - host->index : host->index;
	u16 *counter = &host->ids[fate->third_party][fate->back][fate->flow];
	u16 id = ++*counter + 61 * fate->flow;
	u64 time = fate->time, since = fate->time - NETWORK_START;
	struct pd_record *rec = host->rec;

	if (fate->third_party ? host->index % last : hops >= fate->reach)
		return;
	if (net->blind_at && host->index && since - net->blind_at < 300 * MS) {
		host->tap.blind = true;
		return;
	}
	if (hops) {
		time += net->delay * hops / last +
			draw(net, fate->number, JITTER) % (net->jitter + 1);
		if (befalls(net, fate->number, STRAGGLE, net->stragglers))
			time += draw(net, fate->number, HOP) % (400 * MS);
	}
	if (!make_record(host, fate, id, hops, rec))
		return;
	rec->time = clock_of(net, host->index, time);
	fn(ctx, rec);
	rec->time += 3 * MS;
	if (fate->duplicate && hops == last && !fate->third_party)
		fn(ctx, rec);
}

static void read_script(struct host *host, tap_record_fn fn, void *ctx)
{
	const struct script *script = &host->net->scripts[host->index];

	for (; host->next < script->count; host->next++) {
		const struct sighting *seen = &script->at[host->next];
		u64 time = clock_of(host->net, host->index, seen->time);

		if (time > host->now)
			break;
		if (time < host->opened || !parse(host, seen, 128, host->rec))
			continue;
		host->rec->time = time;
		fn(ctx, host->rec);
	}
}

static void host_read(struct tap *tap, tap_record_fn fn, void *ctx)
{
	struct host *host = container_of(tap, struct host, tap);
	const struct network *net = host->net;

	tap->blind = false;
	if (net->scripts)
		read_script(host, fn, ctx);
	for (; host->next < packet_count(net); host->next++) {
		struct fate fate = fate_of(net, host->next);

		if (clock_of(net, host->index, fate.time) > host->now)
			break;
		emit(host, &fate, fn, ctx);
	}
	tap->watermark = host->now;
}

static void host_close(struct tap *tap)
{
	free(container_of(tap, struct host, tap)->rec);
}

static int host_open(struct site *site, void *ctx)
{
	struct host *host = ctx;
	u8 address[16] = {};

	host->tap = (struct tap){ host_read, host_close, BACKEND_SOCKET };
	host->rec =
		xcalloc(1, sizeof(*host->rec) +
				   pd_snap_size(site->request.config->snaplen));
	host->rules = site->request.rules;
	host->opened = host->now;
	site->tap = &host->tap;
	site->host = host->index;
	site->source.directions = PD_DIR_IN | PD_DIR_OUT;
	put_be(address, NETWORK_ADDRESS(host->index), 4);
	address_add(&site->addresses, PD_FAMILY_IPV4, address, 1);
	return 0;
}

static void carry(struct host *host, bool back, struct channel *from,
		  struct channel *to, u64 tick)
{
	const struct network *net = host->net;
	u64 ticks = host->index ? net->round_trip / 2 / TICK : 0;
	struct buffer *sent = &host->flight[back][(tick + ticks) % MOST_TICKS];
	struct buffer *due = &host->flight[back][tick % MOST_TICKS];

	if (net->tamper && host->index == hosts_of(net) - 1 && from->out.len)
		net->tamper(&from->out, back);
	put_bytes(sent, from->out.data, from->out.len);
	from->sent += from->out.len;
	from->out.len = 0;
	put_bytes(&to->in, due->data, due->len);
	to->received += due->len;
	free(due->data);
	*due = (struct buffer){};
}

static void step_host(struct host *host, struct session *session, u64 time)
{
	const struct network *net = host->net;
	struct channel *client = session_channel(session, host->index);
	struct channel *agent = agent_channel(host->agent);

	if (host->index && net->cut_at && time >= NETWORK_START + net->cut_at)
		session_break(session, host->index, "cut");
	if (host->index && time < net->login)
		return;
	if (host->index && net->stall_at &&
	    time >= NETWORK_START + net->stall_at)
		return;
	carry(host, false, client, agent, time / TICK);
	host->now = clock_of(net, host->index, time);
	if (net->step_apart)
		net->step_apart(host->agent, host->index, &host->now);
	else if (!host->ended)
		host->ended = agent_step(host->agent, host->now) !=
			      AGENT_RUNNING;
	carry(host, true, agent, client, time / TICK);
}

struct run {
	struct truth *truth;
	u64 now;
};

static int on_loss(void *ctx, const struct report_packet *packet)
{
	struct run *run = ctx;

	run->truth->latency = max(run->truth->latency, run->now - packet->time);
	return 0;
}

static void consult_oracle(const struct network *net, struct truth *truth)
{
	for (u64 i = 0; !net->early && i < packet_count(net); i++) {
		struct fate fate = fate_of(net, i);

		truth->third_parties += fate.third_party ? 2 : 0;
		if (fate.third_party)
			continue;
		truth->packets++;
		truth->lost[fate.back] += fate.reach < hosts_of(net);
		truth->duplicates += fate.duplicate;
	}
}

static struct session *open_session(const struct network *net, struct run *run)
{
	static const char *const names[PD_MAX_SOURCES] = { "a", "b", "c", "d",
							   "e", "f", "g", "h" };
	struct session_request request = {
		.comparison = { names, hosts_of(net), .on_loss = on_loss,
				.ctx = run },
		.grouped = true,
		.epoch = WALL,
	};
	struct pd_config *config = &request.comparison.config;

	pd_config_automatic(config);
	config->table = net->table ?: config->table;
	config->window = net->table ?: config->window;
	config->snaplen = net->snaplen;
	config->shed = !net->no_shed;
	pd_hash_key_from_seed(&request.comparison.key, net->seed);
	for (u32 i = 0; i < hosts_of(net); i++) {
		request.hosts[i] = i ? names[i] : NULL;
		request.sources[i] = "eth0";
	}
	return session_create(&request);
}

struct report *network_run(const struct network *net, struct truth *truth)
{
	struct host *hosts = xcalloc(hosts_of(net), sizeof(*hosts));
	struct run run = { truth };
	struct session *session = open_session(net, &run);
	struct report *report = NULL;
	int phase = PHASE_STARTING;

	*truth = (struct truth){};
	for (u32 i = 0; i < hosts_of(net); i++) {
		hosts[i].net = net;
		hosts[i].index = i;
		hosts[i].agent = agent_create(host_open, &hosts[i]);
	}
	for (u64 time = 0; phase >= 0 && phase != PHASE_OVER; time += TICK) {
		for (u32 i = 0; i < hosts_of(net); i++)
			step_host(&hosts[i], session, time);
		run.now = WALL + BOOT + time;
		phase = session_step(session, run.now);
		/* As hosts.c would, if later. */
		if (phase == PHASE_STARTING && time > NETWORK_START)
			phase = fail("it did not start");
		if (time >= NETWORK_START + net->duration + 500 * MS)
			session_stop(session);
	}
	if (phase == PHASE_OVER)
		report = session_report(session, net->snaplen);
	consult_oracle(net, truth);
	session_destroy(session);
	for (u32 i = 0; i < hosts_of(net); i++) {
		agent_destroy(hosts[i].agent);
		for (u32 at = 0; at < 2 * MOST_TICKS; at++)
			free(hosts[i].flight[at % 2][at / 2].data);
	}
	free(hosts);
	return report;
}
