// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <glob.h>
#include <linux/kernel.h>
#include <stdlib.h>
#include <unistd.h>

#include "savefile.h"
#include "series.h"
#include "util/error.h"
#include "util/sort.h"

#define FIRST_READ 4096

/* Rotation loses nothing. A pause this many times the mean one is no rotation. */
#define GAP_PAUSES 8

bool series_exists(const char *pattern)
{
	glob_t names;

	if (glob(pattern, GLOB_NOSORT, NULL, &names))
		return false;
	globfree(&names);
	return true;
}

/* Parse for no source, until there has been a packet. */
static void read_start(struct input *input, struct parser *parser)
{
	struct chunk *chunk = chunk_create();

	while (parser->state.first == U64_MAX && !parser->error) {
		size_t want = max_t(size_t, parser->need, FIRST_READ), taken;
		ssize_t got;

		if (chunk->used && chunk->used >= parser->need) {
			taken = parser->parse(parser, chunk->data, chunk->used,
					      chunk);
			parser->offset += taken;
			chunk->used -= taken;
			memmove(chunk->data, chunk->data + taken, chunk->used);
			continue;
		}
		chunk_reserve(chunk, want);
		got = input_read(input, chunk->data + chunk->used,
				 want - chunk->used);
		if (got == INPUT_FAILED)
			parser->error = xstrdup(input->error);
		if (got <= 0)
			break;
		chunk->used += got;
	}
	chunk_destroy(chunk);
}

static int find_first(struct piece *piece)
{
	int fd = open(piece->path, O_RDONLY | O_CLOEXEC), ret = 0;
	const struct selector none = {};
	struct parser parser;
	struct input *input;

	if (fd < 0)
		return fail("cannot open %s: %m; check its permissions",
			    piece->path);
	input = xcalloc(1, sizeof(*input));
	input_init(input, fd, true, 0);
	savefile_begin(&parser, &none, 0);
	read_start(input, &parser);
	piece->first = parser.state.first;
	if (parser.error)
		ret = savefile_fail(&parser, input, piece->path, true);
	parser_uninit(&parser);
	input_uninit(input);
	free(input);
	close(fd);
	return ret;
}

static int add_piece(struct series *series, const char *path)
{
	struct piece *piece;
	struct stat st;

	if (stat(path, &st) || !S_ISREG(st.st_mode))
		return fail(
			"%s is not a regular file, so it is no part of a series; narrow the pattern",
			path);
	piece = APPEND(series->pieces, series->found);
	*piece = (struct piece){ xstrdup(path), 0, st.st_dev, st.st_ino };
	series->size += st.st_size;
	if (find_first(piece))
		return -1;
	series->count += piece->first != U64_MAX;
	return 0;
}

static int compare_pieces(const void *left, const void *right)
{
	const struct piece *a = left, *b = right;

	return COMPARE(a->first, b->first) ?: strverscmp(a->path, b->path);
}

int series_find(struct series *series, const char *pattern)
{
	glob_t names;
	int ret = 0;

	*series = (struct series){};
	if (glob(pattern, 0, NULL, &names))
		return fail("no file matches %s; check the pattern", pattern);
	for (size_t i = 0; !ret && i < names.gl_pathc; i++)
		ret = add_piece(series, names.gl_pathv[i]);
	globfree(&names);
	if (ret || !series->pieces)
		return -1;
	qsort(series->pieces, series->found, sizeof(*series->pieces),
	      compare_pieces);
	series->count = series->count ?: 1;
	return 0;
}

void series_uninit(struct series *series)
{
	for (u32 i = 0; i < series->found; i++)
		free(series->pieces[i].path);
	free(series->pieces);
}

bool series_includes(const struct series *series, const struct stat *st)
{
	for (u32 i = 0; i < series->found; i++)
		if (series->pieces[i].device == st->st_dev &&
		    series->pieces[i].inode == st->st_ino)
			return true;
	return false;
}

bool series_join(const struct piece *next, struct parser *parser, u64 frames)
{
	const struct piece *previous = next - 1;
	struct gap gap = { parser->state.last, next->first, GAP_ANY };
	u64 span = gap.from - min(gap.from, previous->first);

	/* Interfaces or CPUs may leave a few packets out of order. */
	if (gap.to + min_t(u64, span / 2, NSEC_PER_SEC) < gap.from &&
	    !parser->state.untimed) {
		parser->error = xasprintf(
			"it begins before %s ends, so they are no rotated series; narrow the pattern, or join them with mergecap",
			previous->path);
		return false;
	}
	for (u32 i = 0; i < parser->num_selectors; i++)
		gap.sources |= BIT(parser->selectors[i].source);
	if (gap.to > gap.from &&
	    (!frames || (gap.to - gap.from) / GAP_PAUSES > span / frames))
		gaps_add(&parser->summary.gaps, &gap);
	return true;
}
