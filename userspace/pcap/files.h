/* SPDX-License-Identifier: GPL-2.0 */
/* FILE operands, PATH[:INTERFACE], a pattern for PATH, or -, to captures. */
#ifndef _PD_FILES_H
#define _PD_FILES_H

#include "capture/capture.h"

/*
 * Fill the empty @set from 1 to PD_MAX_SOURCES operands. If @pair, a lone one is
 * two sources: its two interfaces. Returns 0, or -1 after fail(); close @set
 * either way.
 */
int files_open(struct captures *set, const char *const *operands, u32 count,
	       bool pair);

bool files_include(const struct captures *set, const char *path);

#endif
