// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "error.h"
#include "replace.h"

/* Takes @out. Returns 0 or an errno. */
static int write_all(FILE *out, print_fn print, const void *what, bool sync)
{
	int err = 0;

	if (!out)
		return errno;
	print(out, what);
	if (fflush(out) || ferror(out) || (sync && fsync(fileno(out))))
		err = errno;
	return fclose(out) && !err ? errno : err;
}

/* The temporary name does not end in .prom, so no collector reads it. */
static int replace(const char *path, print_fn print, const void *what)
{
	char *temporary = xasprintf("%s.XXXXXX", path);
	int fd = mkstemp(temporary), err;
	mode_t mask = umask(0);

	umask(mask);
	if (fd < 0) {
		err = errno;
	} else {
		fchmod(fd, 0666 & ~mask);
		err = write_all(xcheck(fdopen(fd, "w")), print, what, true);
		if (!err && rename(temporary, path))
			err = errno;
		if (err)
			unlink(temporary);
	}
	free(temporary);
	return err;
}

int replace_file(const char *option, const char *path, print_fn print,
		 const void *what)
{
	char *real = realpath(path, NULL);
	struct stat info;
	int err;

	if (!stat(path, &info) && !S_ISREG(info.st_mode))
		err = write_all(fopen(path, "we"), print, what, false);
	else
		err = replace(real ?: path, print, what);
	free(real);
	if (err)
		return fail(
			"cannot write %s: %s; give %s a file in a writable directory with room",
			path, strerror(err), option);
	return 0;
}
