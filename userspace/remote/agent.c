// SPDX-License-Identifier: GPL-2.0
#include <linux/prefetch.h>
#include <linux/filter.h>

#include "agent.h"
#include "core/match/sampler.h"
#include "core/packet/filter.h"
#include "drops.h"
#include "epoch.h"
#include "util/sort.h"

/* Of packets. Those that come beyond it are blindness. */
#define MEMORY (144U << 20)

/* A client pings several times a second. */
#define SILENCE (60 * NSEC_PER_SEC)

/* The longest that a seal waits for the tap, before it calls that blind. */
#define TAP_PATIENCE (5 * NSEC_PER_SEC)

#define BACKLOG (1U << 20) /* unsent bytes at which requests have to wait */
#define PACKETS_PER_MESSAGE (256U << 10) /* bytes */

struct seal {
	u64 id;
	u64 cut[2];
	u32 level;
	bool counted;
	u64 asked;
};

struct agent {
	struct channel channel;
	site_open_fn open;
	void *ctx;
	struct site site;
	struct pd_config config;
	struct pd_rules rules;
	struct sock_filter filter[BPF_MAXINSNS];
	struct flows flows;
	struct drops drops;
	bool done;
	u64 now;
	u64 quiet; /* for how long the client has been */

	struct digests inbox;
	size_t held; /* packets, in it and in the epochs */
	u64 blind_from, blind_to; /* since the last new epoch */
	bool was_blind; /* at the last read */
	u64 last_cut;

	/* Epochs from @released up to @sealed exist, and up to @asked are due. */
	struct epoch epochs[MAX_EPOCHS], previous;
	struct seal seals[MAX_EPOCHS];
	u64 released, sealed, asked;
};

struct agent *agent_create(site_open_fn open, void *ctx)
{
	struct agent *agent = xcalloc(1, sizeof(*agent));

	channel_init(&agent->channel, AGENT_GREETING);
	agent->open = open;
	agent->ctx = ctx;
	agent->flows.key = &agent->rules.key;
	agent->drops.from = U64_MAX;
	agent->drops.until = U64_MAX;
	return agent;
}

void agent_destroy(struct agent *agent)
{
	if (agent->site.tap)
		agent->site.tap->close(agent->site.tap);
	drops_uninit(&agent->drops);
	for (u32 i = 0; i < MAX_EPOCHS; i++)
		epoch_uninit(&agent->epochs[i], &agent->flows);
	epoch_uninit(&agent->previous, &agent->flows);
	digests_clear(&agent->inbox);
	free(agent->flows.at);
	channel_uninit(&agent->channel);
	free(agent);
}

struct channel *agent_channel(struct agent *agent)
{
	return &agent->channel;
}

static void go_blind(struct agent *agent, u64 from, u64 to)
{
	agent->blind_from = agent->blind_to ? min(agent->blind_from, from) :
					      from;
	agent->blind_to = max(agent->blind_to, to);
}

static void take_record(void *ctx, struct pd_record *rec)
{
	struct agent *agent = ctx;
	u32 flow = NO_FLOW;
	struct digest *d;

	/* Until the agents are introduced, another may still be logging in. */
	if (unlikely(!agent->flows.host))
		return;
	if (likely(agent->held * agent->inbox.stride < MEMORY))
		flow = flows_hold(&agent->flows, rec);
	if (unlikely(flow == NO_FLOW)) {
		agent->site.tap->count[0][PD_CNT_UNVERIFIED]++;
		go_blind(agent, rec->time, rec->time);
		return;
	}
	d = digests_add(&agent->inbox);
	digest_from_record(d, rec);
	d->flow = flow;
	if (unlikely(agent->config.snaplen))
		memcpy(digest_snap(d), pd_record_snap(rec),
		       agent->inbox.stride - sizeof(*d));
	agent->held++;
}

static void read_tap(struct agent *agent)
{
	struct tap *tap = agent->site.tap;
	u64 before = tap->watermark;

	tap->read(tap, take_record, agent);
	/* The read itself took a while, which the next watermark will show. */
	if (tap->blind || agent->was_blind)
		go_blind(agent, before, agent->now);
	agent->was_blind = tap->blind;
}

static int pick_order(const void *left, const void *right)
{
	const struct pick *a = left, *b = right;

	return COMPARE(a->time, b->time);
}

static void send_picks(struct agent *agent, u64 id, enum list list,
		       struct picks *picks)
{
	struct channel *channel = &agent->channel;

	SORT(picks->at, picks->count, pick_order);
	for (size_t i = 0; i < picks->count; channel_end(channel)) {
		struct buffer *out = channel_begin(channel, MSG_PACKETS);
		struct digest_coder coder = { list };

		if (list >= LIST_FETCHED)
			coder.snaplen = agent->config.snaplen;
		put_number(out, id);
		put_number(out, list);
		do {
			struct digest *d = picks->at[i++].digest;
			struct flow *flow = &agent->flows.at[d->flow];

			if (i + DIGEST_AHEAD < picks->count)
				prefetch(picks->at[i + DIGEST_AHEAD].digest);
			d->flags |= flows_sharing(&agent->flows, flow);
			put_digest(out, &coder, d, &flow->slot);
		} while (i < picks->count &&
			 out->len - channel->begun < PACKETS_PER_MESSAGE);
	}
	free(picks->at);
}

static void answer_seal(struct agent *agent, struct epoch *epoch, u32 level)
{
	struct picks sample = {}, probes = {};
	struct tap *tap = agent->site.tap;
	struct bulk others = {};
	struct buffer *out;
	u64 sum;

	if (tap->survey)
		tap->survey(tap);
	sum = epoch_seal(epoch, &agent->flows, agent->config.sample << level,
			 &others, &sample, &probes);
	send_picks(agent, epoch->id, LIST_SAMPLE, &sample);
	send_picks(agent, epoch->id, LIST_PROBES, &probes);
	out = channel_begin(&agent->channel, MSG_SEAL);
	put_number(out, epoch->id);
	put_number(out, epoch->compared);
	put_fixed(out, sum, SUM_BYTES);
	put_number(out, epoch->heading[0]);
	put_number(out, epoch->heading[1]);
	put_bulk(out, &others);
	put_number(out, epoch->packets.count - epoch->compared - epoch->others);
	put_number(out, epoch->blind_from);
	put_number(out, epoch->blind_to);
	put_number(out, tap->caveats);
	for (u32 i = 0; i < PD_NUM_COUNTERS; i++) {
		if (!tap->count[0][i])
			continue;
		put_number(out, i);
		put_number(out, tap->count[0][i]);
		tap->count[0][i] = 0;
	}
	channel_end(&agent->channel);
}

/* Returns false if the tap has yet to get that far. */
static bool seal_next(struct agent *agent)
{
	const struct seal *seal = &agent->seals[agent->sealed % MAX_EPOCHS];
	struct epoch *epoch = &agent->epochs[agent->sealed % MAX_EPOCHS];
	u64 watermark = agent->site.tap->watermark;
	u64 cut = max(seal->cut[0], seal->cut[1]);

	if (watermark < cut && agent->now - seal->asked < TAP_PATIENCE)
		return false;
	if (watermark < cut)
		go_blind(agent, watermark, cut);
	*epoch = (struct epoch){ agent->sealed++, seal->counted,
				 agent->blind_from, agent->blind_to };
	agent->blind_from = 0;
	agent->blind_to = 0;
	if (seal->counted)
		agent->drops.from = min(agent->drops.from, agent->last_cut);
	else if (agent->drops.from != U64_MAX)
		agent->drops.until = min(agent->drops.until, agent->last_cut);
	agent->last_cut = min(seal->cut[0], seal->cut[1]);
	epoch_cut(epoch, &agent->inbox, &agent->flows, seal->cut);
	answer_seal(agent, epoch, seal->level);
	return true;
}

static void on_seal(struct agent *agent, struct reader *in)
{
	struct seal seal = { get_number(in, agent->asked),
			     .asked = agent->now };

	/* A cut in the future is the client's mistake about our clock. */
	seal.cut[0] = min(get_number(in, MAX_TIME), agent->now);
	seal.cut[1] = min(get_number(in, MAX_TIME), agent->now);
	seal.level = get_number(in, PD_SHED_LEVELS - 1);
	seal.counted = get_number(in, 1);
	in->bad |= seal.id - agent->released >= MAX_EPOCHS ||
		   (seal.id >= agent->sealed && seal.id != agent->asked);
	if (in->bad)
		return;
	if (seal.id == agent->asked)
		agent->seals[agent->asked++ % MAX_EPOCHS] = seal;
	else
		answer_seal(agent, &agent->epochs[seal.id % MAX_EPOCHS],
			    seal.level);
}

static struct epoch *get_epoch(struct agent *agent, struct reader *in)
{
	u64 id = get_number(in, MAX_COUNT);

	in->bad |= id < agent->released || id >= agent->sealed;
	return in->bad ? NULL : &agent->epochs[id % MAX_EPOCHS];
}

static void on_split(struct agent *agent, struct reader *in)
{
	struct epoch *epoch = get_epoch(agent, in);
	u32 bits = get_number(in, MAX_SPLIT_BITS);
	struct buffer *out;

	if (!epoch)
		return;
	out = channel_begin(&agent->channel, MSG_SPLIT);
	put_number(out, epoch->id);
	epoch_split(epoch, in, bits, out);
	channel_end(&agent->channel);
}

static void on_fetch(struct agent *agent, struct reader *in)
{
	struct epoch *epoch = get_epoch(agent, in);
	struct prefixes carried;
	struct bulk settled = {};
	struct picks picks = {};
	struct buffer *out;
	bool whole;

	if (!epoch)
		return;
	epoch_split(epoch, in, 0, NULL);
	get_prefixes(in, &carried);
	epoch_fetch(epoch, &agent->flows, &carried, &settled, &picks);
	prefixes_free(&carried);
	whole = picks.count * agent->inbox.stride <= MAX_FETCHED_BYTES;
	if (!whole)
		picks.count = 0;
	send_picks(agent, epoch->id, LIST_FETCHED, &picks);
	out = channel_begin(&agent->channel, MSG_FETCH);
	put_number(out, epoch->id);
	put_number(out, whole);
	put_bulk(out, &settled);
	channel_end(&agent->channel);
}

static void on_lookup(struct agent *agent, struct reader *in)
{
	struct epoch *epoch = get_epoch(agent, in);
	struct picks picks = {};
	struct prefixes wanted;
	struct buffer *out;
	bool whole;

	if (!epoch)
		return;
	get_prefixes(in, &wanted);
	epoch_look_up(&agent->previous, &wanted, &picks);
	epoch_look_up(epoch, &wanted, &picks);
	prefixes_free(&wanted);
	whole = picks.count < MAX_FOUND &&
		picks.count * agent->inbox.stride <= MAX_FETCHED_BYTES;
	picks.count = min_t(size_t, picks.count,
			    MAX_FETCHED_BYTES / agent->inbox.stride);
	send_picks(agent, epoch->id, LIST_FOUND, &picks);
	out = channel_begin(&agent->channel, MSG_LOOKUP);
	put_number(out, epoch->id);
	put_number(out, whole);
	channel_end(&agent->channel);
}

static void on_release(struct agent *agent, struct reader *in)
{
	struct epoch *epoch = get_epoch(agent, in);

	in->bad |= !epoch || epoch->id != agent->released;
	if (in->bad || !epoch)
		return;
	agent->held -= agent->previous.packets.count + epoch->packets.count;
	epoch_uninit(&agent->previous, &agent->flows);
	epoch_release(epoch, &agent->flows);
	swap(agent->previous, *epoch);
	agent->held += agent->previous.packets.count;
	agent->released++;
}

static void on_ping(struct agent *agent, struct reader *in)
{
	put_number(channel_begin(&agent->channel, MSG_PING), agent->now);
	channel_end(&agent->channel);
}

static void on_count(struct agent *agent, struct reader *in)
{
	struct buffer *out = channel_begin(&agent->channel, MSG_COUNT);

	for (u32 i = 0; i < PD_LOSS_FLOWS && has_more(in); i++) {
		struct pd_flow flow = get_flow(in);
		struct pd_count count = flows_count(&agent->flows, &flow);

		put_number(out, count.low);
		put_number(out, count.high - count.low);
	}
	channel_end(&agent->channel);
}

static void send_drops(struct agent *agent)
{
	if (!agent->drops.changed)
		return;
	agent->drops.changed = false;
	put_drops(channel_begin(&agent->channel, MSG_DROPS),
		  &agent->drops.list);
	channel_end(&agent->channel);
}

static void on_finish(struct agent *agent, struct reader *in)
{
	agent->drops.until = min(agent->drops.until, agent->last_cut);
	drops_finish(&agent->drops);
	send_drops(agent);
	flows_put_heaviest(channel_begin(&agent->channel, MSG_FINISH),
			   &agent->flows, get_number(in, PD_LOSS_FLOWS));
	channel_end(&agent->channel);
	agent->done = true;
}

static bool concerns(void *flows, const struct pd_flow *flow)
{
	return flows_concern(flows, flow);
}

static void on_host(struct agent *agent, struct reader *in)
{
	struct flows *flows = &agent->flows;

	in->bad |= flows->host;
	flows->source = get_number(in, PD_MAX_SOURCES - 1);
	flows->host = get_number(in, U8_MAX) | BIT(flows->source);
	flows->generation++;
	agent->drops.wanted = concerns;
	agent->drops.ctx = flows;

	/* The first source of a host tells of its drops. */
	if (!in->bad && agent->site.live && __ffs(flows->host) == flows->source)
		drops_start(&agent->drops, agent->site.live,
			    &agent->site.request);
}

static void on_address(struct agent *agent, struct reader *in)
{
	u8 sources = get_number(in, U8_MAX), family = get_family(in), bytes[16];

	get_address(in, family, bytes);
	address_add(&agent->flows.addresses, family, bytes, sources);
	agent->flows.generation++;
}

static void on_exclude(struct agent *agent, struct reader *in)
{
	struct flows *flows = &agent->flows;

	in->bad |= flows->num_excluded == MAX_EXCLUDED;
	if (!in->bad)
		flows->excluded[flows->num_excluded++] = get_flow(in);
	flows->generation++;
}

static int get_rules(struct agent *agent, struct reader *in)
{
	struct pd_rules *rules = &agent->rules;
	u64 *words = (u64 *)&rules->key;
	const char *problem;
	char buf[200];
	u32 len;

	pd_config_defaults(&agent->config);
#define GET(member) agent->config.member = get_number(in, U32_MAX);
	AGENT_OPTIONS(GET)
#undef GET
	pd_config_rules(&agent->config, rules);
	for (size_t i = 0; i < sizeof(rules->key) / sizeof(*words); i++)
		words[i] = get_fixed(in, sizeof(*words));
	len = get_number(in, BPF_MAXINSNS);
	for (u32 i = 0; i < len; i++) {
		u64 word = get_fixed(in, sizeof(word));

		agent->filter[i] = (struct sock_filter){ word, word >> 16,
							 word >> 24,
							 word >> 32 };
	}
	rules->filter = len ? agent->filter : NULL;
	agent->site.request = (struct tap_request){ .config = &agent->config,
						    .rules = rules,
						    .filter_len = len };
	problem = pd_config_check(&agent->config, buf, sizeof(buf));
	if (!problem && len)
		problem = pd_filter_check(agent->filter, len);
	return problem && was_sound(in) ? fail("%s", problem) : 0;
}

static int on_hello(struct agent *agent, struct reader *in)
{
	struct site *site = &agent->site;
	struct buffer *out;

	get_text(in, site->label, sizeof(site->label));
	site->backend = get_number(in, BACKEND_SOCKET);
	if (get_rules(agent, in))
		return -1;
	if (!was_sound(in))
		return 0;
	if (agent->open(site, agent->ctx))
		return -1;
	agent->inbox = digests_make(agent->config.snaplen);

	out = channel_begin(&agent->channel, MSG_HELLO);
	put_fixed(out, digest_check(&agent->rules), sizeof(u64));
	put_fixed(out, site->host, sizeof(site->host));
	put_number(out, site->source.directions);
	put_number(out, site->tap->backend);
	put_text(out, site->fallback);
	put_flow(out, &site->connection);
	for_each_address(address, &site->addresses) {
		put_number(out, address->family);
		put_address(out, address->family, address->bytes);
	}
	channel_end(&agent->channel);
	return 0;
}

typedef void (*handler_fn)(struct agent *agent, struct reader *in);

static int dispatch(struct agent *agent, u32 type, struct reader *in)
{
	static const handler_fn handlers[] = {
		[MSG_PING] = on_ping,	    [MSG_SEAL] = on_seal,
		[MSG_SPLIT] = on_split,	    [MSG_FETCH] = on_fetch,
		[MSG_LOOKUP] = on_lookup,   [MSG_COUNT] = on_count,
		[MSG_FINISH] = on_finish,   [MSG_HOST] = on_host,
		[MSG_ADDRESS] = on_address, [MSG_EXCLUDE] = on_exclude,
		[MSG_RELEASE] = on_release,
	};

	if (type >= ARRAY_SIZE(handlers) ||
	    (type == MSG_HELLO) != !agent->site.tap)
		in->bad = true;
	else if (type != MSG_HELLO)
		handlers[type](agent, in);
	else if (on_hello(agent, in))
		return -1;
	if (was_sound(in))
		return 0;
	return fail(
		"the client sent a malformed message, of type %u; install the same version on both hosts",
		type);
}

static int serve(struct agent *agent)
{
	struct channel *channel = &agent->channel;
	struct reader in;
	u32 type;

	while (!agent->done && channel->out.len < BACKLOG) {
		switch (channel_next(channel, CLIENT_GREETING, &type, &in)) {
		case CHANNEL_IDLE:
			return 0;
		case CHANNEL_MESSAGE:
			agent->quiet = 0;
			if (dispatch(agent, type, &in))
				return -1;
			break;
		case CHANNEL_VERSION:
			return fail(
				"the client speaks another protocol, '%s'; install the same version on both hosts",
				channel->said);
		default:
			return fail(
				"this is not pktdiff's protocol; the agent is for 'pktdiff watch' to start, for an ssh:// source");
		}
	}
	return 0;
}

static int step(struct agent *agent)
{
	if (serve(agent))
		return -1;
	if (agent->quiet > SILENCE)
		return fail("the client has gone silent; run it again");
	if (!agent->site.tap || agent->done)
		return 0;
	read_tap(agent);
	while (agent->sealed != agent->asked && seal_next(agent))
		send_drops(agent);
	drops_poll(&agent->drops);
	return 0;
}

enum agent_state agent_step(struct agent *agent, u64 now)
{
	/* If this host was paused, that is not the client's silence. */
	agent->quiet += min_t(u64, now - agent->now, NSEC_PER_SEC);
	agent->now = now;
	if (!step(agent))
		return agent->done ? AGENT_DONE : AGENT_RUNNING;
	put_bytes(channel_begin(&agent->channel, MSG_ERROR), fail_message(),
		  strlen(fail_message()));
	channel_end(&agent->channel);
	return AGENT_FAILED;
}
