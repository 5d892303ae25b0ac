/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PD_REPLACE_H
#define _PD_REPLACE_H

#include <stdio.h>

typedef void (*print_fn)(FILE *out, const void *what);

/*
 * Replace the file @path, which @option named, all at once or not at all. A
 * symbolic link is followed, and a device or a pipe written to.
 */
int replace_file(const char *option, const char *path, print_fn print,
		 const void *what);

#endif
