// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "cli/evidence.h"
#include "live/loss.h"
#include "pcap/writer.h"
#include "report/causes.h"

int evidence_check(const struct report *report)
{
	if (!report->config.snaplen)
		return fail(
			"monitor %s keeps no packet bytes for --write; start it with --snaplen 128",
			report->name);
	return 0;
}

int evidence_open(struct evidence *evidence, const struct options *options,
		  const struct report *report, u64 seq)
{
	*evidence = (struct evidence){
		.cursor = { seq, evidence_add, evidence, .bytes = true },
		.snaplen = options->config.snaplen ?: U32_MAX,
	};
	if (!options->write)
		return 0;
	if (evidence_check(report))
		return -1;
	evidence->writer = writer_open(options->write);
	if (!evidence->writer)
		return -1;
	for (u32 i = 0; i < report->sources; i++)
		writer_name(evidence->writer, report->source[i].name,
			    LINKTYPE_ETHERNET);
	return writer_flush(evidence->writer);
}

int evidence_add(void *ctx, const struct report_packet *packet)
{
	const struct pd_snap *snap = packet->snap;
	struct evidence *evidence = ctx;
	char *comment;
	int err;

	if (!evidence->writer)
		return 0;
	if (!snap) {
		evidence->cursor.missed++;
		return 0;
	}
	comment = format_comment(packet);
	err = writer_add(
		evidence->writer,
		&(struct writer_packet){
			.source = packet->source,
			.linktype = snap->link == PD_LINK_ETHER ?
					    LINKTYPE_ETHERNET :
					    LINKTYPE_RAW,
			.time = packet->time,
			.data = snap->bytes,
			.kept = min_t(u32, snap->kept, evidence->snaplen),
			.len = snap->frame_len,
			.comment = comment,
		});
	free(comment);
	return err;
}

int evidence_collect(struct evidence *evidence, struct live *live,
		     const char *name)
{
	if (evidence->writer && live_log(live, name, &evidence->cursor))
		return -1;
	return writer_flush(evidence->writer);
}

int evidence_close(struct evidence *evidence)
{
	struct writer *writer = evidence->writer;

	evidence->writer = NULL;
	return writer_close(writer);
}
