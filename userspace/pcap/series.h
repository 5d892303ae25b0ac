/* SPDX-License-Identifier: GPL-2.0 */
/* The files of a rotated capture, which a pattern names. */
#ifndef _PD_SERIES_H
#define _PD_SERIES_H

#include <sys/stat.h>

#include "parser.h"

struct piece {
	char *path;
	u64 first; /* the time of its first packet, or U64_MAX */
	u64 device, inode;
};

struct series {
	struct piece *pieces; /* by time; then those that have no packets */
	u32 count; /* to be read: at least one */
	u32 found;
	u64 size;
};

bool series_exists(const char *pattern);

/* Returns 0, or -1 after fail(). Uninit @series either way. */
int series_find(struct series *series, const char *pattern);
void series_uninit(struct series *series);
bool series_includes(const struct series *series, const struct stat *st);

/*
 * @parser goes on to @next from a file that had so many @frames, or 0 if it was
 * cut short. Adds any gap. Returns false, with the error set, if they overlap.
 */
bool series_join(const struct piece *next, struct parser *parser, u64 frames);

#endif
