// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "error.h"
#include "quote.h"

#define PLAIN \
	"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+,-./:@_"

char *shell_quote(const char *text)
{
	char *quoted, *end;

	if (*text && !text[strspn(text, PLAIN)])
		return xstrdup(text);
	quoted = xcalloc(strlen(text) + 1, 4);
	end = stpcpy(quoted, "'");
	for (; *text; text++) {
		if (*text == '\'')
			end = stpcpy(end, "'\\'");
		*end++ = *text;
	}
	*end = '\'';
	return quoted;
}
