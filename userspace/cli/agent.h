/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PD_CLI_AGENT_H
#define _PD_CLI_AGENT_H

#include "cli/options.h"

int run_agent(const struct options *options, struct live *live);

#endif
