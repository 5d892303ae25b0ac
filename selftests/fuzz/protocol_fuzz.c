// SPDX-License-Identifier: GPL-2.0
/*
 * Neither end of a session may be harmed by the other's bytes. The input tampers
 * with a simulated session, so every state is within one mutation's reach.
 *
 * Its first byte chooses the network. Edits follow, each with five bytes and data:
 * an operation and a direction, how many transmissions to let pass, an offset or a
 * message's type, and the length of the data.
 */
#include <stdlib.h>

#include "report/document.h"
#include "report/finish.h"
#include "report/text.h"
#include "unit/network.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

#define EDIT_BYTES 5

/* In an edit's first byte: pass over pings and empty epochs. */
#define ONLY_LONG 8
#define LONG_BYTES 64

enum operation {
	OVERWRITE,
	ADD_MESSAGE,
	REPLACE_BY_MESSAGE,
	REPLACE,
};

static struct reader edits;
static u32 passed;

static void apply(struct buffer *bytes, enum operation operation, u32 where,
		  const u8 *data, size_t len)
{
	if (operation == OVERWRITE) {
		where %= bytes->len;
		memcpy(bytes->data + where, data, min(len, bytes->len - where));
		return;
	}
	if (operation != ADD_MESSAGE)
		bytes->len = 0;
	if (operation != REPLACE)
		put_fixed(bytes, len << 8 | where % (MSG_ERROR + 2), 4);
	put_bytes(bytes, data, len);
}

static void tamper(struct buffer *bytes, bool back)
{
	while (edits.end - edits.at >= EDIT_BYTES && bytes->len &&
	       (*edits.at & 1) == back) {
		const u8 *edit = edits.at, *data = edit + EDIT_BYTES;
		size_t len = min_t(size_t, edit[4], edits.end - data);

		if ((*edit & ONLY_LONG && bytes->len < LONG_BYTES) ||
		    passed++ < edit[1])
			return;
		passed = 0;
		apply(bytes, *edit / 2 % 4, edit[2] | edit[3] << 8, data, len);
		edits.at = data + len;
	}
}

/* The other host's text must not reach a terminal as anything but text. */
static void show(struct report *report)
{
	char *text = NULL;
	size_t len = 0;
	FILE *out = xcheck(open_memstream(&text, &len));

	report->listed = report->num_packets;
	report->grouped = true;
	report->grouping.by = BY_PORT;
	report_finish(report);
	text_report(out, report);
	json_report(out, report);
	fclose(out);
	for (size_t i = 0; i < len; i++)
		if ((u8)text[i] < ' ' && text[i] != '\n')
			abort();
	free(text);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	u8 kind = size ? *data : 0;
	const struct network net = {
		.hosts = kind & 1 ? 3 : 2,
		.rate = 200,
		.duration = 500 * MS,
		.flows = 4,
		.loss = 50000,
		.delay = 5 * MS,
		.nats = kind & 2 ? 1 : 0,
		.third_parties = kind & 4 ? 200000 : 0,
		.snaplen = kind & 8 ? 64 : 0,
		.table = 1024,
		.tamper = tamper,
	};
	struct report *report;
	struct truth truth;

	edits = (struct reader){ data + !!size, data + size };
	passed = 0;
	fail_clear();
	report = network_run(&net, &truth);
	if (report)
		show(report);
	else if (!fail_message())
		abort();
	report_destroy(report);
	return 0;
}
