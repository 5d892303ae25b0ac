/* SPDX-License-Identifier: GPL-2.0 */
/* A session with an agent for each source, here or on another machine. */
#ifndef _PD_HOSTS_H
#define _PD_HOSTS_H

#include "observer.h"

/* NULL after fail(). */
struct observer *hosts_open(const struct observer_request *request);

#endif
