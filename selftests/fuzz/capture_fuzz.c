// SPDX-License-Identifier: GPL-2.0
/*
 * The input is a byte of options, then two capture files with a separator
 * between them, or one file that is both sources. The comparison must end in
 * an error message, or in a report whose figures agree.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "compare/diff.h"
#include "pcap/files.h"
#include "report/report.h"

#define SEPARATOR "|NEXT|"

enum fuzz_option {
	FUZZ_NAT = BIT(0),
	FUZZ_DECAP = BIT(1),
	FUZZ_WHOLE = BIT(2),
	FUZZ_UNTIMED = BIT(3),
	FUZZ_IGNORE = BIT(4),
	FUZZ_WRITE = BIT(5),
	FUZZ_DEDUP = BIT(6),
	FUZZ_LONE = BIT(7),
};

static int make_file(const u8 *data, size_t size, char **path)
{
	int fd = memfd_create("capture", 0);

	if (fd < 0 || write(fd, data, size) != size)
		abort();
	*path = xasprintf("/proc/self/fd/%d", fd);
	return fd;
}

static void configure(struct pd_config *config, u8 options)
{
	pd_config_defaults(config);
	config->verify = 1;
	config->window = 256; /* small sketches, for speed */
	config->error = 16;
	config->match = options & FUZZ_NAT ? PD_MATCH_NAT : PD_MATCH_PACKET;
	config->decap = !!(options & FUZZ_DECAP);
	config->ignore_ipid = !!(options & FUZZ_IGNORE);
	config->ignore_seq = config->ignore_ipid;
	config->dedup = options & FUZZ_DEDUP ? NSEC_PER_MSEC : 0;
	if (options & FUZZ_UNTIMED)
		config->max_delay = PD_DELAY_NONE;
}

static void check(const struct report *report)
{
	for (u32 source = 0; source < report->sources; source++) {
		const u64 *count = report->tally->count[source];
		u64 listed = 0, verdicts = 0;

		for (size_t i = 0; i < report->num_packets; i++)
			listed += report->packets[i].source == source;
		for (u32 i = PD_FIRST_VERDICT; i <= PD_LAST_VERDICT; i++)
			verdicts += count[i];
		assert(verdicts == count[PD_CNT_SEEN]);
		assert(!count[PD_CNT_PENDING]);
		assert(listed == count[PD_CNT_UNMATCHED]);
		assert(listed ==
		       pd_tally_pair(report->tally, source, !source)->missing);
	}
}

static void compare(char *const *paths, u8 options)
{
	struct captures captures = {};
	struct report *report = NULL;
	struct pd_config config;
	struct diff_request request = {
		.captures = &captures,
		.config = &config,
		.whole = options & FUZZ_WHOLE,
		.recognise = options & FUZZ_NAT ? FOUND_STAMP : U32_MAX,
		.list = true,
		.write = options & FUZZ_WRITE ? "/dev/null" : NULL,
	};

	configure(&config, options);
	if (files_open(&captures, (const char *const *)paths,
		       options & FUZZ_LONE ? 1 : 2, true) ||
	    diff_run(&request, &report, NULL))
		assert(fail_message());
	else
		check(report);
	captures_close(&captures);
	report_destroy(report);
	fail_clear();
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	const u8 *first = data + 1, *end = data + size, *split, *second;
	char *paths[2];
	int fds[2];

	if (!size)
		return 0;
	split = memmem(first, end - first, SEPARATOR, strlen(SEPARATOR));
	second = split ? split + strlen(SEPARATOR) : first;
	fds[0] = make_file(first, (split ?: end) - first, &paths[0]);
	fds[1] = make_file(second, end - second, &paths[1]);
	compare(paths, data[0]);
	for (u32 i = 0; i < 2; i++) {
		close(fds[i]);
		free(paths[i]);
	}
	return 0;
}
