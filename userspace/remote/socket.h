/* SPDX-License-Identifier: GPL-2.0 */
/* The back end for a host without the module. */
#ifndef _PD_SOCKET_H
#define _PD_SOCKET_H

#include "tap.h"

/* NULL after fail(). */
struct tap *socket_open(const struct tap_request *request);

#endif
