/* SPDX-License-Identifier: GPL-2.0 */
/* The back end that reads a monitor's records from the module. */
#ifndef _PD_REMOTE_EXPORT_H
#define _PD_REMOTE_EXPORT_H

#include "live/control.h"
#include "tap.h"

/*
 * Is the module there, and ours to use? It is loaded if need be. Returns 0, or
 * -1 after fail().
 */
int export_probe(struct live *live);

/* Clear any failure, and keep its cause without its remedy. */
void export_excuse(char *why, size_t size);

/* For one source. NULL after fail(). */
struct tap *export_open(struct live *live, const struct tap_request *request);

#endif
