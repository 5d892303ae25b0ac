/* SPDX-License-Identifier: GPL-2.0 */
/* A traced function's arguments, by the cheapest way that the kernel has. */
#ifndef _PD_COMPAT_FTRACE_H
#define _PD_COMPAT_FTRACE_H

#include <linux/ftrace.h>
#include <linux/ptrace.h>

#if defined(CONFIG_DYNAMIC_FTRACE_WITH_ARGS) && \
	defined(PD_HAVE_ftrace_regs_get_argument)
#define PD_FTRACE_FLAGS 0
#define pd_ftrace_argument(regs, n) ((void *)ftrace_regs_get_argument(regs, n))
#elif defined(CONFIG_DYNAMIC_FTRACE_WITH_ARGS) && defined(CONFIG_X86_64)
#define PD_FTRACE_FLAGS 0
#define pd_ftrace_argument(fregs, n) \
	((void *)regs_get_kernel_argument(&(fregs)->regs, n))
#elif defined(CONFIG_DYNAMIC_FTRACE_WITH_REGS) && \
	defined(CONFIG_HAVE_FUNCTION_ARG_ACCESS_API)
#define PD_FTRACE_FLAGS FTRACE_OPS_FL_SAVE_REGS
#define pd_ftrace_argument(regs, n) \
	((void *)regs_get_kernel_argument(ftrace_get_regs(regs), n))
#endif

#endif
