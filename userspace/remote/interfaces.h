/* SPDX-License-Identifier: GPL-2.0 */
/* A source's network namespace, its interfaces and their addresses. */
#ifndef _PD_INTERFACES_H
#define _PD_INTERFACES_H

#include "address.h"
#include "live/source.h"

/* Sets *@fd to a descriptor, or to -1 for our own. Returns 0, or -1 after fail(). */
int interfaces_open(const struct source *source, int *fd);

/* Is it a pattern, rather than the name of an interface in this namespace? */
bool interfaces_is_glob(const char *member);

/* Does one of the source's members fit @name? */
bool interfaces_fit(const struct source *source, const char *name);

/*
 * Add the addresses of @source's interfaces, or with NULL of all in @netns, as
 * belonging to source 0.
 */
void interfaces_addresses(int netns, const struct source *source,
			  struct addresses *table);

#endif
