// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "report/markup.h"
#include "util/error.h"

static const char style[] =
	":root{color-scheme:light dark;--ink:#1b1f24;--dim:#59636e;--line:#d1d9e0;\n"
	" --paper:#fff;--bad:#c1252d;--good:#1a7f37;--doubt:#946200;--plot:#0b62c4}\n"
	"@media screen and (prefers-color-scheme:dark){:root{--ink:#e6edf3;--dim:#9aa4af;\n"
	" --line:#3d444d;--paper:#0d1117;--bad:#ff7b72;--good:#4ac26b;--doubt:#e3b341;\n"
	" --plot:#6cb6ff}}\n"
	"body{font:16px/1.45 system-ui,sans-serif;color:var(--ink);background:var(--paper);\n"
	" max-width:62rem;margin:0 auto;padding:1rem;overflow-wrap:anywhere}\n"
	"h1{font-size:1.7rem;line-height:1.2;margin:.5rem 0}\n"
	"h2{font-size:1.15rem;margin:2rem 0 .5rem;break-after:avoid}\n"
	"p{margin:.4rem 0}code{font-size:.88em}\n"
	".bad{color:var(--bad)}.good{color:var(--good)}.doubt{color:var(--doubt)}\n"
	".dim,th,dt,figcaption{color:var(--dim)}.plot{color:var(--plot)}\n"
	"table{border-collapse:collapse;width:100%;font-size:.92rem}\n"
	"th,td{text-align:left;vertical-align:top;padding:.3rem .5rem;\n"
	" border-bottom:1px solid var(--line)}\n"
	"th{position:sticky;top:0;background:var(--paper);font-weight:600}\n"
	"th,.n,.wide{overflow-wrap:normal}.n{text-align:right;white-space:nowrap;\n"
	" font-variant-numeric:tabular-nums}\n"
	"th button{all:unset;cursor:pointer;text-decoration:underline dotted}\n"
	"th button:focus-visible{outline:2px solid}\n"
	"[aria-sort=descending]:after{content:' \\2193'}\n"
	"[aria-sort=ascending]:after{content:' \\2191'}\n"
	".scroll{max-height:32rem;overflow:auto}.paper{display:none}\n"
	"figure{margin:0;break-inside:avoid}figcaption{font-size:.85rem}\n"
	"svg{display:block;width:100%;height:7rem;border:solid var(--line);\n"
	" border-width:1px 0;fill:currentColor}\n"
	"svg .unknown{fill:var(--line);opacity:.6}\n"
	"svg path{fill:none;stroke:currentColor;stroke-width:2;\n"
	" vector-effect:non-scaling-stroke}\n"
	".ends{display:flex;justify-content:space-between}.ends :last-child{text-align:right}\n"
	".path{display:flex;align-items:center;gap:.6rem;break-inside:avoid}\n"
	".path>*{flex:1;text-align:center}\n"
	".point{border:1px solid var(--dim);border-radius:.4rem;padding:.5rem}\n"
	".hop p{border-bottom:2px solid}.hop .bad{border-bottom:4px dashed;font-weight:600}\n"
	"dl{display:grid;grid-template-columns:max-content 1fr;gap:.2rem 1rem}dd{margin:0}\n"
	".path.long{flex-direction:column;align-items:stretch}\n"
	"@media(max-width:40rem){.wide{display:none}h1{font-size:1.35rem}\n"
	" .path{flex-direction:column;align-items:stretch}th,td{padding:.3rem .25rem}}\n"
	"@media print{.scroll{max-height:none;overflow:visible}th{position:static}\n"
	" tr{break-inside:avoid}tbody tr:nth-child(n+51){display:none}.paper{display:block}}\n";

/* Without it, a table stays in the order in which it was written. */
static const char script[] =
	"for (const th of document.querySelectorAll('.sortable th')) {\n"
	" const button = document.createElement('button');\n"
	" const key = row => row.cells[th.cellIndex].dataset.key ?? row.cells[th.cellIndex].textContent;\n"
	" const order = new Intl.Collator('en', {numeric: true}).compare;\n"
	" button.append(...th.childNodes);\n"
	" th.append(button);\n"
	" button.onclick = () => {\n"
	"  const body = th.closest('table').tBodies[0];\n"
	"  const sign = th.getAttribute('aria-sort') == 'descending' ? 1 : -1;\n"
	"  const rows = [...body.rows].map(row => [key(row), row]);\n"
	"  rows.sort((a, b) => sign * order(a[0], b[0]));\n"
	"  body.replaceChildren(...rows.map(row => row[1]));\n"
	"  for (const other of th.parentNode.cells) other.removeAttribute('aria-sort');\n"
	"  th.setAttribute('aria-sort', sign < 0 ? 'descending' : 'ascending');\n"
	" };\n"
	"}\n";

static void put_text(FILE *out, const char *text)
{
	char *valid = escape_utf8(text);

	for (const u8 *at = (const u8 *)valid; *at; at++) {
		if (strchr("&<>\"'", *at))
			fprintf(out, "&#%d;", *at);
		else if (*at < ' ' || *at == 0x7f)
			fprintf(out, "\\x%02x", *at);
		else
			fputc(*at, out);
	}
	free(valid);
}

void markup(FILE *out, const char *tags, ...)
{
	va_list args;

	va_start(args, tags);
	for (; *tags; tags++) {
		if (*tags != '%') {
			fputc(*tags, out);
			continue;
		}
		tags++;
		assert(*tags == 's');
		put_text(out, va_arg(args, const char *));
	}
	va_end(args);
}

void markup_begin(FILE *out, const char *title)
{
	markup(out,
	       "<!DOCTYPE html>\n<html lang=en>\n<meta charset=utf-8>\n"
	       "<meta name=viewport content='width=device-width,initial-scale=1'>\n"
	       "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; "
	       "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
	       "<title>%s</title>\n",
	       title);
	fprintf(out, "<style>\n%s</style>\n<body>\n", style);
}

void markup_end(FILE *out)
{
	fprintf(out, "<script>\n%s</script>\n</body>\n</html>\n", script);
}

struct word format_thousands(u64 count)
{
	struct word digits = format_word("%llu", count), word = {};
	size_t len = strlen(digits.s), at = 0;

	for (size_t i = 0; i < len; i++) {
		if (i && (len - i) % 3 == 0)
			word.s[at++] = ',';
		word.s[at++] = digits.s[i];
	}
	return word;
}
