/* SPDX-License-Identifier: GPL-2.0 */
/* Sources of one network namespace, on a host without the module. */
#ifndef _PD_LOCAL_H
#define _PD_LOCAL_H

#include "live/source.h"
#include "observer.h"

/* NULL after fail(). */
struct observer *local_open(const struct observer_request *request,
			    const struct source *sources);

#endif
