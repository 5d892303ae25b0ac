/* SPDX-License-Identifier: GPL-2.0 */
/* A thread that turns one file into a bounded queue of chunks. */
#ifndef _PD_READER_H
#define _PD_READER_H

#include <linux/kernel.h>

#include "input.h"
#include "series.h"

/* An open file, and the sources that take packets from it. */
struct file {
	struct capture capture;
	char *path; /* for messages */
	int fd;
	u64 start;
	u64 device, inode;
	struct series series; /* empty for a lone file */

	struct selector selectors[PD_MAX_SOURCES];
	u32 num_selectors;
	bool pair; /* its interfaces were taken for two sources unasked */

	/* The thread's own, until it has ended. */
	u32 piece; /* of the series, to which @fd and @path then belong */
	struct input input;
	struct parser parser;
	struct reader *reader;
};

static inline struct file *to_file(struct capture *capture)
{
	return container_of(capture, struct file, capture);
}

/* As in struct capture_ops. A reader is started by rewinding it. */
struct chunk *reader_take(struct capture *capture);
void reader_recycle(struct capture *capture, struct chunk *chunk);
struct chunk *reader_peek(struct capture *capture, const struct chunk *chunk);
void reader_rewind(struct capture *capture);
void reader_stop(struct capture *capture);
void reader_destroy(struct capture *capture);

#endif
