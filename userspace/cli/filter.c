// SPDX-License-Identifier: GPL-2.0
/* Filters are compiled for Ethernet, which is how packet/ shows any link. */
#include <pcap/pcap.h>
#include <string.h>

#include "cli/options.h"
#include "report/error.h"

static int adopt(struct options *options, const struct bpf_program *program)
{
	const char *problem;

	/* A struct bpf_insn is a struct sock_filter by another name. */
	options->filter_len = program->bf_len;
	options->filter = xcalloc(program->bf_len, sizeof(struct bpf_insn));
	memcpy(options->filter, program->bf_insns,
	       program->bf_len * sizeof(struct bpf_insn));
	problem = pd_filter_check(options->filter, options->filter_len);
	if (problem)
		return fail("bad --filter '%.200s': %s; write a simpler one",
			    options->filter_text, problem);
	return 0;
}

int filter_compile(struct options *options)
{
	pcap_t *pcap = xcheck(pcap_open_dead(DLT_EN10MB, U16_MAX));
	struct bpf_program program;
	int err;

	if (pcap_compile(pcap, &program, options->filter_text, 1,
			 PCAP_NETMASK_UNKNOWN)) {
		err = fail("bad --filter '%.200s': %s; see man pcap-filter",
			   options->filter_text, pcap_geterr(pcap));
	} else {
		err = adopt(options, &program);
		pcap_freecode(&program);
	}
	pcap_close(pcap);
	return err;
}
