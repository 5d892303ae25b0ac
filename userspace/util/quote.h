/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PD_QUOTE_H
#define _PD_QUOTE_H

/* A copy, to be freed, that a shell reads as one word with nothing expanded. */
char *shell_quote(const char *text);

#endif
