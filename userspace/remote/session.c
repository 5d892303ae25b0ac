// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "notes.h"
#include "round.h"
#include "session.h"
#include "verdicts.h"

#define EPOCH NSEC_PER_SEC
#define SHORT_EPOCH (NSEC_PER_SEC / 4)

/* The first finds the lags, and the second ends at cuts that allow for them. */
#define LEAD_IN_EPOCHS 2

#define PING_PERIOD (NSEC_PER_SEC / 4)
#define FIRST_PINGS 3

/* Without --max-delay: an ARP retry, and some. Longer delays in the sample raise it. */
#define LEAST_PATIENCE (3 * NSEC_PER_SEC / 2)

/* An agent is gone after this long with no byte, or twice that with no answer. */
#define STALL (15 * (u64)NSEC_PER_SEC)
#define LONGEST_ANSWER (8 * STALL)

/* While the session runs, so many flows' packets are asked for. */
#define SHOWN_FLOWS 32

struct session {
	struct client client;
	struct session_request request;
	enum phase phase;
	bool introduced, ended;

	/* Rounds from @oldest up to @next are open. */
	struct round rounds[MAX_EPOCHS];
	u64 oldest, next;
	u64 cut, next_cut; /* the end of the last epoch, and of this one */
	u64 settled; /* the end of the last that is over */
	u64 asked; /* when the agents were told to finish */

	struct flow_count counts[PD_LOSS_FLOWS];
};

#define for_each_peer(peer, session)                                     \
	for (struct peer *peer = (session)->client.peers;                \
	     peer < (session)->client.peers + (session)->client.sources; \
	     peer++)

struct session *session_create(const struct session_request *request)
{
	struct session *session = xcalloc(1, sizeof(*session));
	struct comparison_request wanted = request->comparison;
	struct client *client = &session->client;

	session->request = *request;
	client->sources = wanted.sources;
	client->patient = wanted.config.max_wait;
	if (client->patient)
		wanted.config.max_delay = LEAST_PATIENCE;
	wanted.config.max_wait = 0;
	comparison_init(&client->comparison, &wanted, false);
	sample_init(&client->sample, &client->comparison);
	for (u32 s = 0; s < client->sources; s++)
		peer_init(&client->peers[s], &client->comparison,
			  request->hosts[s], request->sources[s],
			  request->backend);
	return session;
}

void session_destroy(struct session *session)
{
	struct client *client = &session->client;

	for (u32 i = 0; i < MAX_EPOCHS; i++)
		round_uninit(&session->rounds[i]);
	for_each_peer(peer, session)
		peer_uninit(peer);
	leftovers_uninit(&client->leftovers);
	sample_uninit(&client->sample);
	comparison_uninit(&client->comparison);
	free(session);
}

struct channel *session_channel(struct session *session, u32 source)
{
	return &session->client.peers[source].channel;
}

void session_break(struct session *session, u32 source, const char *why)
{
	struct peer *peer = &session->client.peers[source];

	if (!peer->gone && !peer->finished)
		peer->gone = xstrdup(why);
}

bool session_is_broken(const struct session *session, u32 source)
{
	return session->client.peers[source].gone;
}

static __printf(2, 3) void give_up(struct peer *peer, const char *fmt, ...)
{
	if (!peer->gone)
		peer->gone = FORMAT_ARGS(fmt);
}

/* How far from our time the cuts of an epoch can lie. */
static u64 reach(struct session *session)
{
	u64 most = 0;

	for_each_peer(peer, session)
		most = max_t(u64, most,
			     max(llabs(peer->lag[0]), llabs(peer->lag[1])));
	return most;
}

static u64 round_trip(struct session *session)
{
	u64 most = 0;

	for_each_peer(peer, session)
		most = max(most, peer->clock.round_trip);
	return most;
}

/* A packet that is sent before this counts on every source. */
static u64 margin(struct session *session)
{
	return reach(session) + round_trip(session) / 2;
}

void session_stop(struct session *session)
{
	struct comparison *c = &session->client.comparison;

	if (session->phase != PHASE_COUNTING)
		return;
	session->phase = PHASE_ENDING;
	c->until = max(session->client.now + margin(session), session->cut + 1);
	session->next_cut = min(session->next_cut, c->until);
}

static void take_pong(struct session *session, struct peer *peer,
		      struct reader *in)
{
	struct client *client = &session->client;
	u64 theirs = get_number(in, MAX_TIME), last = peer->clock.when;
	u64 from = session->oldest == session->next ?
			   session->cut :
			   session->rounds[session->oldest % MAX_EPOCHS].from;

	in->bad |= !peer->pinged;
	if (in->bad)
		return;
	if (!peer->where) {
		peer->clock.offset = -(s64)session->request.epoch;
		peer->clock.low = peer->clock.high = peer->clock.offset;
		peer->clock.when = client->now;
	} else if (peer_clock_update(&peer->clock, peer->pinged, theirs,
				     client->now) &&
		   session->next) {
		/* The packets of any open epoch may have been timed by either. */
		comparison_blind(&client->comparison, min(from, last),
				 client->now + EPOCH);
		peer->steps++;
	}
	peer->pinged = 0;
	peer->pongs++;
}

static void take_counts(struct session *session, struct peer *peer,
			struct reader *in)
{
	for (size_t i = 0; i < peer->num_counting; i++) {
		struct flow_count *count = &session->counts[peer->counting[i]];

		count->seen.low = get_number(in, MAX_TIME);
		count->seen.estimate = count->seen.low;
		count->seen.high = count->seen.low + get_number(in, MAX_TIME);
		count->known = !in->bad;
	}
	in->bad |= !peer->num_counting;
	peer->num_counting = 0;
}

static void take_round(struct session *session, struct peer *peer, u32 type,
		       struct reader *in)
{
	u64 id = get_number(in, MAX_COUNT);

	in->bad |= id < session->oldest || id >= session->next;
	round_take(&session->client, &session->rounds[id % MAX_EPOCHS],
		   peer - session->client.peers, type, in);
}

static void take(struct session *session, struct peer *peer, u32 type,
		 struct reader *in)
{
	const struct pd_rules *rules = &session->client.comparison.rules;

	if (type == MSG_ERROR) {
		give_up(peer, "%.*s", (int)min_t(size_t, in->end - in->at, 400),
			in->at);
	} else if ((type == MSG_HELLO) == peer->ready) {
		in->bad = true;
	} else if (type == MSG_HELLO) {
		if (!peer_take_hello(peer, rules, in))
			give_up(peer,
				"that pktdiff tells packets apart by other rules; install the same version on both hosts");
	} else if (type == MSG_PING) {
		take_pong(session, peer, in);
	} else if (type == MSG_COUNT) {
		take_counts(session, peer, in);
	} else if (type == MSG_DROPS) {
		get_drops(in, &peer->drops);
	} else if (type == MSG_FINISH) {
		in->bad |= !session->ended;
		peer_take_finish(peer, in);
	} else {
		take_round(session, peer, type, in);
	}
	if (!was_sound(in))
		give_up(peer,
			"the agent sent a malformed message, of type %u; install the same version on both hosts",
			type);
}

static void listen_to(struct session *session, struct peer *peer)
{
	struct channel *channel = &peer->channel;
	struct reader in;
	u32 type;

	while (!peer->gone && !peer->finished) {
		switch (channel_next(channel, AGENT_GREETING, &type, &in)) {
		case CHANNEL_IDLE:
			return;
		case CHANNEL_MESSAGE:
			take(session, peer, type, &in);
			break;
		case CHANNEL_STRANGER:
			give_up(peer,
				"'%s' came before the agent's greeting; keep the login's scripts from writing to standard output",
				channel->said);
			break;
		case CHANNEL_VERSION:
			give_up(peer,
				"the agent speaks protocol version %s, and this pktdiff version %d; install the same version on both hosts",
				channel->said + strlen(AGENT_GREETING),
				PROTOCOL_VERSION);
			break;
		case CHANNEL_OVERLONG:
			give_up(peer,
				"the agent sent a message of over %u MiB; install the same version on both hosts",
				MAX_MESSAGE >> 20);
		}
	}
}

static bool is_stalled(struct session *session, struct peer *peer)
{
	const struct round *round =
		&session->rounds[session->oldest % MAX_EPOCHS];
	u64 now = session->client.now;

	/* An agent that is finishing waits for packets that are still queued. */
	if (session->ended)
		return now - session->asked > 2 * STALL;
	if (!session->next && !peer->pinged)
		return false;
	return (peer->pinged && now - max(peer->heard, peer->pinged) > STALL) ||
	       (round->waiting & BIT(peer - session->client.peers) &&
		(now - round->progress > 2 * STALL ||
		 now - round->since > LONGEST_ANSWER));
}

static void attend(struct session *session, struct peer *peer)
{
	u64 now = session->client.now;
	size_t waiting = peer->channel.in.len - peer->channel.taken;

	if (waiting != peer->unread)
		peer->heard = now;
	listen_to(session, peer);
	peer->unread = peer->channel.in.len - peer->channel.taken;
	if (!peer->ready || peer->gone || peer->finished)
		return;
	if (is_stalled(session, peer))
		give_up(peer, "the connection stalled; try again");
	if (!session->ended && !peer->pinged &&
	    (peer->pongs < FIRST_PINGS ||
	     now - peer->clock.when >= PING_PERIOD)) {
		channel_begin(&peer->channel, MSG_PING);
		channel_end(&peer->channel);
		peer->pinged = now;
	}
}

/* Until a sample tells, packets are taken to travel as the pings do. */
static void guess_lags(struct session *session)
{
	const struct peer *first = session->client.peers;

	for_each_peer(peer, session) {
		u64 there = peer->clock.round_trip,
		    here = first->clock.round_trip;

		peer->lag[0] = min_t(s64,
				     (max(there, here) - min(there, here)) / 2,
				     MAX_LAG);
		peer->lag[1] = -peer->lag[0];
	}
}

static void start(struct session *session)
{
	struct client *client = &session->client;
	struct comparison *c = &client->comparison;

	for_each_peer(peer, session)
		if (!peer->ready || peer->pongs < FIRST_PINGS)
			return;
	/* The answers to the next pings come once the agents have taken that in. */
	if (!session->introduced) {
		session->introduced = true;
		route_init(&client->route, client->peers, client->sources);
		for_each_peer(peer, session)
			peer->pongs = 0;
		return;
	}
	guess_lags(session);
	if (c->config.max_delay && !client->patient) {
		c->config.max_delay += round_trip(session);
		pd_set_widen(c->set);
	}
	session->cut = client->now;
	session->next_cut = client->now + SHORT_EPOCH + margin(session);
}

/* The last two steps of a round wait for the round before, so they must fit. */
static u64 next_cut(struct session *session)
{
	const struct comparison *c = &session->client.comparison;
	u64 cut = session->cut, least = 3 * round_trip(session);

	if (cut < c->from || cut >= c->until)
		return cut + max_t(u64, SHORT_EPOCH, least);
	/* On a whole second, since the timeline gets an epoch's totals. */
	return min(cut - cut % EPOCH + (least / EPOCH + 1) * EPOCH, c->until);
}

static void open_round(struct session *session)
{
	struct round *round = &session->rounds[session->next % MAX_EPOCHS];
	struct client *client = &session->client;
	struct comparison *c = &client->comparison;
	u64 latest = client->now - reach(session);

	if (latest < session->next_cut ||
	    session->next - session->oldest == MAX_EPOCHS)
		return;
	round->id = session->next++;
	round->from = session->cut;
	round->counted = round->from >= c->from && round->from < c->until;
	round->to = session->next_cut;
	if (round->counted)
		round->to = clamp_t(u64, latest - latest % EPOCH, round->to,
				    c->until);
	round_begin(client, round);

	session->cut = round->to;
	if (session->next == LEAD_IN_EPOCHS)
		c->from = round->to;
	session->next_cut = next_cut(session);
}

static void ask_counts(struct session *session, struct peer *peer, size_t most)
{
	const struct pd_loss_log *log =
		pd_set_loss_log(session->client.comparison.set);
	struct channel *channel = &peer->channel;

	if (peer->num_counting)
		return;
	for (u32 i = 0; i < log->num_flows && peer->num_counting < most; i++) {
		const struct pd_loss_flow *flow = &log->flows[i];
		struct flow_count *count = &session->counts[i];

		if (flow->source != peer - session->client.peers ||
		    (flow->unmatched == flow->elsewhere && !session->ended))
			continue;
		if (!peer->num_counting)
			channel_begin(channel, MSG_COUNT);
		if (count->source != flow->source ||
		    !pd_flow_equal(&count->flow, &flow->flow))
			*count =
				(struct flow_count){ flow->flow, flow->source };
		*APPEND(peer->counting, peer->num_counting) = i;
		put_flow(&channel->out, &flow->flow);
	}
	if (peer->num_counting)
		channel_end(channel);
}

static void advance_rounds(struct session *session)
{
	u64 oldest = session->oldest;

	for (u64 id = oldest; id < session->next; id++) {
		struct round *round = &session->rounds[id % MAX_EPOCHS];

		if (!round_advance(&session->client, round,
				   id == session->oldest))
			continue;
		session->settled = round->to;
		round_uninit(round);
		session->oldest++;
	}
	for_each_peer(peer, session)
		if (oldest != session->oldest)
			ask_counts(session, peer, SHOWN_FLOWS);
}

static void end(struct session *session)
{
	struct client *client = &session->client;

	for_each_peer(peer, session)
		if (peer->num_counting && !peer->gone)
			return;
	session->ended = true;
	session->asked = client->now;
	verdicts_count_others(client);
	comparison_end(&client->comparison);
	sample_settle(&client->sample, U64_MAX);
	for_each_peer(peer, session) {
		ask_counts(session, peer, PD_LOSS_FLOWS);
		put_number(channel_begin(&peer->channel, MSG_FINISH),
			   session->request.grouped ? PD_LOSS_FLOWS : 0);
		channel_end(&peer->channel);
	}
}

static void run(struct session *session, bool broken)
{
	struct client *client = &session->client;
	struct comparison *c = &client->comparison;
	bool wanted;

	if (broken || c->failed)
		session_stop(session);
	advance_rounds(session);
	wanted = session->settled < c->until ||
		 (!broken && comparison_is_open(c));
	if (wanted)
		open_round(session);
	else if (session->oldest == session->next)
		end(session);

	/* By then the lead-in has shown what NAT does to the addresses. */
	if (session->phase == PHASE_STARTING &&
	    session->oldest >= LEAD_IN_EPOCHS &&
	    client->now > c->from + margin(session))
		session->phase = PHASE_COUNTING;
}

int session_step(struct session *session, u64 now)
{
	bool broken = false, over = true;

	session->client.now = now;
	for_each_peer(peer, session) {
		attend(session, peer);
		if (peer->gone && session->phase == PHASE_STARTING)
			return fail("%s%s%s", peer->where ?: "",
				    peer->where ? ": " : "", peer->gone);
		broken |= !!peer->gone;
		over &= peer->gone || peer->finished;
	}
	if (!session->next_cut)
		start(session);
	else if (!session->ended)
		run(session, broken);
	else if (over)
		session->phase = PHASE_OVER;
	return session->phase;
}

struct report *session_report(struct session *session, bool list)
{
	struct client *client = &session->client;
	struct report *report =
		comparison_report(&client->comparison, client->now, list);

	notes_describe(report, client, session->counts);
	return report;
}
