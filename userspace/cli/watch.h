/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PD_CLI_WATCH_H
#define _PD_CLI_WATCH_H

#include "cli/options.h"

int run_watch(const struct options *options, struct live *live);

/* show, which with --follow is a watch of a monitor that is there already. */
int run_follow(const struct options *options, struct live *live);

#endif
