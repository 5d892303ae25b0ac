// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <stdlib.h>

#include "disjoint.h"
#include "report/format.h"
#include "report/page.h"
#include "report/report.h"
#include "util/quote.h"

#define SERIAL "0123456789-_:.T" /* of a file's number or date */
#define WIREGUARD_PORT 51820
#define IPSEC_PORT 4500

static u64 count_shared(const struct pd_tally *tally, u32 a, u32 b)
{
	return max(tally->count[a][PD_CNT_MATCHED],
		   pd_tally_pair(tally, a, b)->count +
			   pd_tally_pair(tally, b, a)->count);
}

/* Does one end when the other begins, by their own clocks? */
static bool follow(const struct run *run, u32 a, u32 b)
{
	const struct cursor *cursors = run->merge.cursors;
	const struct capture_state *x =
		&cursors[run->captures->of[a]->index].state;
	const struct capture_state *y =
		&cursors[run->captures->of[b]->index].state;

	if (x->first > y->first)
		swap(x, y);
	return y->first <= y->last && x->last <= y->first &&
	       y->first - x->last <= NSEC_PER_SEC + max(x->last - x->first,
							y->last - y->first);
}

/* Narrow *@head and *@tail to what @name and @other begin and end with. */
static bool are_numbered(const char *name, const char *other, size_t *head,
			 size_t *tail)
{
	size_t len = strlen(name), other_len = strlen(other), from = 0, to = 0;

	while (name[from] && name[from] == other[from])
		from++;
	while (from && isdigit((u8)name[from - 1]))
		from--;
	while (to < min(len, other_len) - from &&
	       name[len - to - 1] == other[other_len - to - 1])
		to++;
	while (to && isdigit((u8)name[len - to]))
		to--;
	if (strspn(name + from, SERIAL) < len - to - from ||
	    strspn(other + from, SERIAL) < other_len - to - from)
		return false;
	*head = min(*head, from);
	*tail = min(*tail, to);
	return true;
}

/* The sources from @first on that are one series, and a pattern for them. */
static u8 find_series(const struct run *run, u32 first, char **pattern)
{
	const struct captures *captures = run->captures;
	const char *name = captures->name[first];
	size_t head = strlen(name), tail = head;
	u8 alike = BIT(first), series = 0;

	for (u32 s = first + 1; s < captures->sources; s++) {
		if (captures->of[s]->origin == captures->of[first]->origin ||
		    8 * count_shared(run->tally, first, s) >
			    run->tally->count[s][PD_CNT_SEEN] ||
		    !are_numbered(name, captures->name[s], &head, &tail))
			break;
		alike |= BIT(s);
	}
	/* The shell puts 10 before 2. */
	pd_for_each_source(a, alike)
		pd_for_each_source(b, alike & ~BIT(a))
			series |= follow(run, a, b) << a;
	*pattern = series ? xasprintf("%.*s*%s", (int)head, name,
				      name + strlen(name) - tail) :
			    xstrdup(name);
	return series ? alike : 0;
}

/* The operands with each series as a pattern, and in *@series the first. */
static char *suggest_operands(const struct run *run, u8 *series)
{
	char *operands = NULL;

	*series = 0;
	for (u32 source = 0; source < run->captures->sources;) {
		char *pattern, *quoted;
		u8 found = find_series(run, source, &pattern);

		quoted = shell_quote(pattern);
		list_add(&operands, " ", "%s", quoted);
		*series = *series ?: found;
		source = found ? fls(found) : source + 1;
		free(quoted);
		free(pattern);
	}
	return operands;
}

int disjoint_check(const struct run *run)
{
	u8 series;
	char *operands = suggest_operands(run, &series);
	int ret = 0;

	if (series && run->captures->sources > 2)
		ret = fail(
			"%s follow one another in time, like the files of a rotated series; quote the pattern to make them one source: %s",
			format_labels(series).s, operands);
	free(operands);
	return ret;
}

static bool is_encrypted(const struct pd_flow *flow)
{
	u16 ports[] = { be16_to_cpu(flow->sport), be16_to_cpu(flow->dport) };

	if (flow->family == PD_FAMILY_ETHER)
		return ports[1] == ETH_P_MACSEC;
	for (u32 i = 0; i < 2 && flow->proto == IPPROTO_UDP; i++)
		if (ports[i] == WIREGUARD_PORT || ports[i] == IPSEC_PORT)
			return true;
	return flow->proto == IPPROTO_ESP;
}

static bool is_mostly_encrypted(const struct run *run,
				const struct pd_loss_log *losses, u32 source)
{
	const u64 *count = run->tally->count[source];
	u64 packets = run->captures->of[source]->summary->unreadable[source];

	for (u32 i = 0; i < losses->num_flows; i++)
		if (losses->flows[i].source == source &&
		    is_encrypted(&losses->flows[i].flow))
			packets += losses->flows[i].unmatched;
	return 2 * packets > count[PD_CNT_SEEN] - count[PD_CNT_CONTROL];
}

static char *guess_reason(const struct run *run,
			  const struct pd_loss_log *losses, u32 a, u32 b)
{
	char *operands, *reason = NULL;
	u8 series;

	pd_for_each_source(s, BIT(a) | BIT(b)) {
		const u64 *count = run->tally->count[s];

		if (is_mostly_encrypted(run, losses, s))
			return xasprintf(
				"most of %c's are encrypted. Capture on the same side of the encryption",
				report_label(s));
		if (count[PD_CNT_SEEN] == count[PD_CNT_IGNORED])
			return xasprintf(
				"%c has none to compare. Either all were lost, or it was captured on another link",
				report_label(s));
		if (2 * count[PD_CNT_OPAQUE] > count[PD_CNT_SEEN])
			return xasprintf(
				"too little of %c's was kept. Capture with a longer snap length",
				report_label(s));
	}
	operands = suggest_operands(run, &series);
	if (series)
		reason = xasprintf(
			"they follow one another in time, like the files of a rotated series. Quote the pattern to make them one source: %s",
			operands);
	free(operands);
	if (reason)
		return reason;
	if (!coverage_overlap(&run->coverage, a, b, run->config.max_delay))
		return xasprintf(
			"they do not overlap in time. If their clocks differ, give --offset %c=D or --max-delay none",
			report_label(b));
	if (conversations_shared(&run->conversations, BIT(a) | BIT(b)))
		return xstrdup(
			"they have the same flows, so a proxy may lie between them. Else try --ignore ipid,seq or --max-delay none");
	return xstrdup(
		"they have no flow in common. They may be of unrelated links, or have a proxy or an unknown tunnel between them");
}

static bool is_alone(const struct pd_tally *tally, u32 source)
{
	for (u32 other = 0; other < tally->sources; other++)
		if (other != source && count_shared(tally, source, other))
			return false;
	return true;
}

void disjoint_explain(const struct run *run, const struct pd_loss_log *losses,
		      struct report *report)
{
	const struct pd_tally *tally = run->tally;
	u32 source = tally->sources - 1, other;
	char *reason;

	while (source && !is_alone(tally, source))
		source--;
	if (tally->sources < 2 || !is_alone(tally, source))
		return;
	other = !source;
	report->disjoint = tally->sources == 2 &&
			   pd_tally_missing(report->tally);
	reason = guess_reason(run, losses, min(source, other),
			      max(source, other));
	report_hint(report, "%c and %c share no packets: %s.",
		    report_label(min(source, other)),
		    report_label(max(source, other)), reason);
	free(reason);
}
