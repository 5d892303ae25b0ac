/* SPDX-License-Identifier: GPL-2.0 */
/* Tells a file's format from its first bytes, and reads classic pcap. */
#ifndef _PD_SAVEFILE_H
#define _PD_SAVEFILE_H

#include "input.h"
#include "parser.h"

/* Make @parser ready for the start of a file in any format. */
void savefile_begin(struct parser *parser, const struct selector *selectors,
		    u32 count);

/* The bytes that follow are those of the next file of a series. */
void savefile_continue(struct parser *parser);

/* fail() with @parser's error. The file can be read again if it is @regular. */
int savefile_fail(const struct parser *parser, const struct input *input,
		  const char *path, bool regular);

#endif
