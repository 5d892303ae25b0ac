// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "files.h"
#include "reader.h"
#include "report/format.h"
#include "savefile.h"
#include "util/error.h"

static bool is_stdin(const char *path)
{
	return !strcmp(path, "-");
}

static int examine(const char *path, struct stat *st)
{
	return is_stdin(path) ? fstat(STDIN_FILENO, st) : stat(path, st);
}

static bool is_file(const char *path)
{
	struct stat st;

	return !examine(path, &st);
}

/* Return the longest path that @exists, and point @interface past it; or NULL. */
static char *split_operand(const char *operand, const char **interface,
			   bool (*exists)(const char *path))
{
	char *path = xstrdup(operand), *colon;

	*interface = NULL;
	while (!exists(path)) {
		colon = strrchr(path, ':');
		if (!colon) {
			free(path);
			return NULL;
		}
		*colon = '\0';
		*interface = operand + (colon - path) + 1;
	}
	return path;
}

static int check_selectors(const struct file *file)
{
	for (u32 i = 0; i < file->num_selectors; i++) {
		const struct selector *selector = &file->selectors[i];
		char *list;

		if (!selector->text ||
		    file->parser.found & BIT(selector->source))
			continue;
		list = parser_list(&file->parser);
		fail_record("%s has no interface \"%s\"; choose from %s",
			    file->path, selector->text, list);
		free(list);
		return -1;
	}
	return 0;
}

static int name_pair(const struct file *file)
{
	const struct interfaces *choices = parser_choices(&file->parser);
	char **names = file->capture.set->name;
	u32 count = choices->count;

	if (count != 2) {
		char *list = parser_list(&file->parser);

		fail_record(
			"%s has %u interface%s, not two: %s; %s", file->path,
			count, plural(count), list,
			count < 2 ?
				"give a second file to compare it with" :
				"name each one to compare as PATH:INTERFACE");
		free(list);
		return -1;
	}
	for (u32 i = 0; i < 2; i++) {
		const struct interface *iface = &choices->list[i];
		char *path = names[i];

		names[i] = iface->name ?
				   xasprintf("%s:%s", path, iface->name) :
				   xasprintf("%s:%u", path, iface->number);
		free(path);
	}
	return 0;
}

static int file_finish(struct capture *capture)
{
	struct file *file = to_file(capture);
	struct parser *parser = &file->parser;
	const struct interfaces *choices = parser_choices(parser);
	enum capture_end end = parser->summary.end;
	u32 busy = 0;

	if (end == CAPTURE_FAILED)
		return savefile_fail(parser, &file->input, file->path,
				     capture->recorded);
	if (end == CAPTURE_CUT)
		parser->summary.cut = xasprintf(
			"%s is cut short at byte %llu, after frame %llu, and was compared up to there.",
			file->path, parser->offset, parser->frames);
	if (file->pair)
		return name_pair(file);
	for (u32 i = 0; i < choices->count; i++)
		busy += choices->list[i].packets != 0;
	if (busy > 1 && !file->selectors[0].text)
		parser->summary.mixed = parser_list(parser);
	return end == CAPTURE_STOPPED ? 0 : check_selectors(file);
}

static void file_destroy(struct capture *capture)
{
	struct file *file = to_file(capture);

	reader_destroy(capture);
	close(file->fd);
	series_uninit(&file->series);
	free(file->path);
	free(file);
}

static const struct capture_ops file_ops = {
	.take = reader_take,
	.recycle = reader_recycle,
	.peek = reader_peek,
	.rewind = reader_rewind,
	.stop = reader_stop,
	.finish = file_finish,
	.destroy = file_destroy,
};

static struct file *find_file(const struct captures *set, const struct stat *st)
{
	for (u32 i = 0; i < set->count; i++) {
		struct file *file = to_file(set->list[i]);

		if (set->list[i]->ops == &file_ops &&
		    file->device == st->st_dev && file->inode == st->st_ino)
			return file;
	}
	return NULL;
}

/*
 * A pipe can be read only once. A regular file is read once for each source,
 * since its interfaces' packets may lie far out of step.
 */
static int open_file(struct captures *set, const char *path,
		     struct file **opened)
{
	struct file *same, *file;
	struct stat st;
	int fd;

	if (examine(path, &st))
		return fail("cannot open %s: %m; check the path", path);
	same = find_file(set, &st);
	*opened = same;
	if (same && !same->capture.recorded)
		return 0;
	if (S_ISDIR(st.st_mode))
		return fail("%s is a directory; name a capture file in it",
			    path);
	/* Without O_NONBLOCK, a FIFO would wait here for its writer. */
	fd = is_stdin(path) ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) :
			      open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0)
		return fail("cannot open %s: %m; check its permissions", path);

	file = xcalloc(1, sizeof(*file));
	file->capture.ops = &file_ops;
	file->capture.summary = &file->parser.summary;
	file->path = xstrdup(is_stdin(path) ? "standard input" : path);
	file->fd = fd;
	file->device = st.st_dev;
	file->inode = st.st_ino;
	captures_add(set, &file->capture);
	if (same)
		file->capture.origin = same->capture.origin;
	if (S_ISREG(st.st_mode)) {
		file->capture.recorded = true;
		file->capture.size = st.st_size;
		file->start = max_t(off_t, lseek(fd, 0, SEEK_CUR), 0);
		posix_fadvise(fd, 0, 0, POSIX_FADV_SEQUENTIAL);
	}
	*opened = file;
	if (isatty(fd))
		return fail(
			"%s is a terminal; pipe a capture into it, or name a file",
			file->path);
	return 0;
}

static int open_series(struct captures *set, const char *pattern,
		       struct file **opened)
{
	struct series series;
	int ret = series_find(&series, pattern) ?:
			  open_file(set, series.pieces->path, opened);

	if (ret) {
		series_uninit(&series);
		return ret;
	}
	(*opened)->series = series;
	(*opened)->capture.size = series.size;
	return 0;
}

static int open_operand(struct captures *set, const char *operand,
			const char **interface, struct file **opened)
{
	char *path = split_operand(operand, interface, is_file);
	bool literal = path;
	int ret;

	path = path ?: split_operand(operand, interface, series_exists);
	if (literal)
		ret = open_file(set, path, opened);
	else
		ret = path ? open_series(set, path, opened) :
			     open_file(set, operand, opened);
	free(path);
	return ret;
}

static int add_operand(struct captures *set, const char *operand, bool pair)
{
	const char *interface;
	struct file *file;
	int ret = open_operand(set, operand, &interface, &file);

	if (ret)
		return ret;
	if (pair && interface)
		return fail(
			"%s is only one source; give a second to compare it with",
			operand);
	file->pair |= pair && !set->sources;
	file->selectors[file->num_selectors++] = (struct selector){
		.text = interface,
		.by_index = pair,
		.source = captures_add_source(&file->capture, operand),
	};
	return 0;
}

int files_open(struct captures *set, const char *const *operands, u32 count,
	       bool pair)
{
	pair &= count == 1;
	for (u32 i = 0; i < count + pair; i++)
		if (add_operand(set, operands[pair ? 0 : i], pair))
			return -1;
	for (u32 i = 0; i < set->count; i++)
		reader_rewind(set->list[i]);
	return 0;
}

bool files_include(const struct captures *set, const char *path)
{
	struct stat st;

	if (is_stdin(path) || stat(path, &st))
		return false;
	for (u32 i = 0; i < set->count; i++)
		if (set->list[i]->ops == &file_ops &&
		    series_includes(&to_file(set->list[i])->series, &st))
			return true;
	return find_file(set, &st);
}
