// SPDX-License-Identifier: GPL-2.0
/*
 * Make a BPF program for ip(8) or tc(8) to attach.
 *
 *	pin_bpf PATH xdp-pass|xdp-drop
 *	pin_bpf PATH peer DEVICE	for tc: redirect to the far end of DEVICE
 */
#include <err.h>
#include <linux/bpf.h>
#include <net/if.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SET(reg, value)                        \
	{ .code = BPF_ALU64 | BPF_MOV | BPF_K, \
	  .dst_reg = (reg),                    \
	  .imm = (value) }

/* The kernel wants the unused part of @attr to be zero. */
static int bpf(int command, union bpf_attr *attr)
{
	int fd = syscall(SYS_bpf, command, attr, sizeof(*attr));

	if (fd < 0)
		err(1, "BPF command %d", command);
	memset(attr, 0, sizeof(*attr));
	return fd;
}

int main(int argc, char **argv)
{
	struct bpf_insn program[] = {
		SET(BPF_REG_1, argc == 4 ? (int)if_nametoindex(argv[3]) : 0),
		SET(BPF_REG_2, 0),
		{ .code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_redirect_peer },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	static union bpf_attr attr;

	if (argc < 3)
		errx(2, "usage: pin_bpf PATH xdp-pass|xdp-drop|peer [DEVICE]");
	attr.prog_type = BPF_PROG_TYPE_SCHED_CLS;
	if (strcmp(argv[2], "peer")) {
		attr.prog_type = BPF_PROG_TYPE_XDP;
		program[2] = (struct bpf_insn)SET(
			BPF_REG_0,
			strcmp(argv[2], "xdp-drop") ? XDP_PASS : XDP_DROP);
	}
	attr.insns = (uintptr_t)program;
	attr.insn_cnt = sizeof(program) / sizeof(*program);
	attr.license = (uintptr_t)"GPL";
	attr.bpf_fd = bpf(BPF_PROG_LOAD, &attr);
	attr.pathname = (uintptr_t)argv[1];
	bpf(BPF_OBJ_PIN, &attr);
	return 0;
}
