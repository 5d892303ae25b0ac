// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <linux/kernel.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "reader.h"
#include "savefile.h"
#include "util/error.h"
#include "util/ticks.h"

/*
 * Bytes of queue. A file's stays in cache. A pipe's is also all that can be
 * looked ahead, and what saves a live capture while another pipe is silent.
 */
#define FILE_QUEUE (3U << 20)
#define PIPE_QUEUE (16U << 20)
#define MAX_SPARES 16

/* After Ctrl-C, the programs that write to pipes flush what they hold. */
#define GRACE_MS 1000
#define GRACE_SILENCE_MS 300

struct reader {
	struct file *file;
	struct captures *set;
	size_t limit;
	pthread_t thread;
	bool joined;

	/* The thread's own, until it has ended. */
	struct chunk *chunk; /* being filled */
	size_t parsed; /* of its bytes */
	u64 behind; /* bytes in the earlier files of a series */
	u64 frames; /* and their packets */
	u64 heard_ms, published_ms, stopped_ms;

	/* Guards the rest. */
	pthread_mutex_t lock;
	pthread_cond_t filled, drained;
	struct chunk *head, **tail;
	size_t queued; /* bytes */
	struct chunk *spares;
	u32 num_spares;
	bool starving; /* the consumer waits for a chunk */
	bool full; /* the thread waits for room */
	bool cancelled, ended;
};

static struct chunk *fresh_chunk(struct reader *reader)
{
	struct chunk *chunk;

	pthread_mutex_lock(&reader->lock);
	chunk = reader->spares;
	if (chunk) {
		reader->spares = chunk->next;
		reader->num_spares--;
	}
	pthread_mutex_unlock(&reader->lock);
	if (!chunk)
		return chunk_create();
	*chunk = (struct chunk){
		.data = chunk->data,
		.size = chunk->size,
		.items = chunk->items,
		.capacity = chunk->capacity,
	};
	return chunk;
}

static void enqueue(struct reader *reader, struct chunk *chunk)
{
	u64 *stalled = &reader->file->parser.summary.stalled_ms;

	pthread_mutex_lock(&reader->lock);
	*reader->tail = chunk;
	reader->tail = &chunk->next;
	reader->queued += chunk->charge;
	reader->full = reader->queued >= reader->limit;
	pthread_cond_signal(&reader->filled);
	reader->published_ms = ticks_ms();
	while (reader->full && !reader->cancelled)
		pthread_cond_wait(&reader->drained, &reader->lock);
	pthread_mutex_unlock(&reader->lock);

	if (!reader->file->capture.recorded)
		*stalled = max(*stalled, ticks_ms() - reader->published_ms);
}

/* Hand on the chunk, and start another with the bytes not yet parsed. */
static void publish(struct reader *reader)
{
	const struct pd_rules *rules =
		__atomic_load_n(&reader->set->rules, __ATOMIC_ACQUIRE);
	struct chunk *chunk = reader->chunk, *next = fresh_chunk(reader);
	const struct parser *parser = &reader->file->parser;

	next->used = chunk->used - reader->parsed;
	chunk_reserve(next, max(next->used, parser->need));
	memcpy(next->data, chunk->data + reader->parsed, next->used);
	reader->chunk = next;
	reader->parsed = 0;

	chunk->state = parser->state;
	chunk->state.position = reader->behind + reader->file->input.position;
	chunk->charge = chunk->size + chunk->capacity * sizeof(struct item);
	if (rules)
		chunk_digest(chunk, rules);
	enqueue(reader, chunk);
}

static bool parse(struct reader *reader)
{
	struct parser *parser = &reader->file->parser;
	struct chunk *chunk = reader->chunk;

	while (chunk->used - reader->parsed >= max_t(size_t, parser->need, 1)) {
		size_t taken =
			parser->parse(parser, chunk->data + reader->parsed,
				      chunk->used - reader->parsed, chunk);

		reader->parsed += taken;
		parser->offset += taken;
		if (parser->error)
			return false;
	}
	return true;
}

static bool should_publish(struct reader *reader)
{
	const struct chunk *chunk = reader->chunk;

	if (reader->parsed + reader->file->parser.need > chunk->size ||
	    chunk->used == chunk->size)
		return true;
	/* A slow pipe must not hold up the others until its chunk is full. */
	return !reader->file->capture.recorded && reader->parsed &&
	       READ_ONCE(reader->starving) &&
	       ticks_ms() - reader->published_ms >= INPUT_PATIENCE_MS;
}

static bool is_interrupted(const struct captures *set)
{
	return set->stop && READ_ONCE(*set->stop);
}

static bool should_stop(struct reader *reader)
{
	u64 now;

	if (READ_ONCE(reader->cancelled) || READ_ONCE(reader->set->abort))
		return true;
	if (!is_interrupted(reader->set))
		return false;
	if (reader->file->capture.recorded)
		return true;
	now = ticks_ms();
	reader->stopped_ms = reader->stopped_ms ?: now;
	return now - reader->stopped_ms >= GRACE_MS ||
	       now - max(reader->heard_ms, reader->stopped_ms) >=
		       GRACE_SILENCE_MS;
}

static enum capture_end classify_end(struct reader *reader, ssize_t result)
{
	struct parser *parser = &reader->file->parser;
	size_t left = reader->chunk->used - reader->parsed;

	if (result == INPUT_FAILED)
		parser->error = xstrdup(reader->file->input.error);
	else if (parser->sections)
		return left || result == INPUT_CUT ? CAPTURE_CUT :
						     CAPTURE_WHOLE;
	else if (is_interrupted(reader->set))
		return CAPTURE_STOPPED;
	else if (left || result == INPUT_CUT)
		parser->error = xasprintf(
			"it ends at byte %zu, too soon to be a pcap or pcapng capture; copy or capture it again",
			left);
	else
		parser->error = xstrdup(
			"it is empty, without even a capture's header; check that the command that wrote it ran");
	return CAPTURE_FAILED;
}

/* Returns false with the parser's error set. */
static bool open_piece(struct file *file, u32 index)
{
	const char *path = file->series.pieces[index].path;

	close(file->fd);
	free(file->path);
	file->piece = index;
	file->path = xstrdup(path);
	file->fd = open(path, O_RDONLY | O_CLOEXEC);
	if (file->fd < 0)
		file->parser.error = xasprintf(
			"cannot open it again: %m; copy the series to where nothing rotates it");
	input_uninit(&file->input);
	input_init(&file->input, file->fd, true, 0);
	return file->fd >= 0;
}

static bool next_piece(struct reader *reader, bool cut)
{
	struct file *file = reader->file;
	u64 frames = file->parser.frames - reader->frames;

	reader->parsed = reader->chunk->used;
	reader->behind += file->input.position;
	reader->frames += frames;
	savefile_continue(&file->parser);
	return open_piece(file, file->piece + 1) &&
	       series_join(&file->series.pieces[file->piece], &file->parser,
			   cut ? 0 : frames);
}

static enum capture_end read_all(struct reader *reader)
{
	struct file *file = reader->file;

	if (file->piece && !open_piece(file, 0))
		return CAPTURE_FAILED;
	file->parser.state.has_statistics = file->series.count > 1;
	while (!should_stop(reader)) {
		struct chunk *chunk = reader->chunk;
		ssize_t got = input_read(&file->input,
					 chunk->data + chunk->used,
					 chunk->size - chunk->used);

		if (got > 0) {
			chunk->used += got;
			reader->heard_ms = ticks_ms();
			if (!parse(reader))
				return CAPTURE_FAILED;
		} else if (got != INPUT_SILENT) {
			enum capture_end end = classify_end(reader, got);

			if (end > CAPTURE_CUT ||
			    file->piece + 1 >= file->series.count)
				return end;
			if (!next_piece(reader, end == CAPTURE_CUT))
				return CAPTURE_FAILED;
		}
		if (should_publish(reader))
			publish(reader);
	}
	return CAPTURE_STOPPED;
}

static void *reader_main(void *arg)
{
	struct reader *reader = arg;
	enum capture_end *end = &reader->file->parser.summary.end;

	reader->chunk = chunk_create();
	reader->published_ms = ticks_ms();
	*end = read_all(reader);
	if (*end != CAPTURE_FAILED)
		publish(reader);
	else
		WRITE_ONCE(reader->set->abort, true);
	chunk_destroy(reader->chunk);

	pthread_mutex_lock(&reader->lock);
	reader->ended = true;
	pthread_cond_signal(&reader->filled);
	pthread_mutex_unlock(&reader->lock);
	return NULL;
}

static void join(struct reader *reader)
{
	if (!reader->joined)
		pthread_join(reader->thread, NULL);
	reader->joined = true;
}

static void destroy_chunks(struct chunk *chunk)
{
	while (chunk) {
		struct chunk *next = chunk->next;

		chunk_destroy(chunk);
		chunk = next;
	}
}

void reader_stop(struct capture *capture)
{
	struct reader *reader = to_file(capture)->reader;

	pthread_mutex_lock(&reader->lock);
	WRITE_ONCE(reader->cancelled, true);
	pthread_cond_signal(&reader->drained);
	pthread_mutex_unlock(&reader->lock);
	join(reader);
}

void reader_destroy(struct capture *capture)
{
	struct reader *reader = to_file(capture)->reader;

	if (!reader)
		return;
	reader_stop(capture);
	destroy_chunks(reader->head);
	destroy_chunks(reader->spares);
	parser_uninit(&reader->file->parser);
	input_uninit(&reader->file->input);
	pthread_cond_destroy(&reader->drained);
	pthread_cond_destroy(&reader->filled);
	pthread_mutex_destroy(&reader->lock);
	free(reader);
}

void reader_rewind(struct capture *capture)
{
	struct reader *reader = xcalloc(1, sizeof(*reader));
	struct file *file = to_file(capture);

	reader_destroy(capture);
	file->reader = reader;
	input_init(&file->input, file->fd, capture->recorded, file->start);
	savefile_begin(&file->parser, file->selectors, file->num_selectors);
	reader->file = file;
	reader->set = capture->set;
	reader->limit = capture->recorded ? FILE_QUEUE : PIPE_QUEUE;
	reader->tail = &reader->head;
	pthread_mutex_init(&reader->lock, NULL);
	pthread_cond_init(&reader->filled, NULL);
	pthread_cond_init(&reader->drained, NULL);
	if (pthread_create(&reader->thread, NULL, reader_main, reader))
		xcheck(NULL);
}

/* The caller holds the lock. */
static struct chunk *await(struct reader *reader, struct chunk *const *next)
{
	while (!*next && !reader->ended && !reader->full) {
		WRITE_ONCE(reader->starving, true);
		pthread_cond_wait(&reader->filled, &reader->lock);
	}
	WRITE_ONCE(reader->starving, false);
	return *next;
}

struct chunk *reader_take(struct capture *capture)
{
	struct reader *reader = to_file(capture)->reader;
	struct chunk *chunk;

	pthread_mutex_lock(&reader->lock);
	chunk = await(reader, &reader->head);
	if (chunk) {
		reader->head = chunk->next;
		if (!reader->head)
			reader->tail = &reader->head;
		reader->queued -= chunk->charge;
		chunk->next = NULL;
	}
	/* Waking the thread for every chunk would cost more than the chunk. */
	if (reader->full && reader->queued + FILE_QUEUE / 2 <= reader->limit) {
		reader->full = false;
		pthread_cond_signal(&reader->drained);
	}
	pthread_mutex_unlock(&reader->lock);
	if (!chunk)
		join(reader);
	return chunk;
}

struct chunk *reader_peek(struct capture *capture, const struct chunk *chunk)
{
	struct reader *reader = to_file(capture)->reader;
	struct chunk *next;

	pthread_mutex_lock(&reader->lock);
	next = await(reader, chunk ? &chunk->next : &reader->head);
	pthread_mutex_unlock(&reader->lock);
	return next;
}

void reader_recycle(struct capture *capture, struct chunk *chunk)
{
	struct reader *reader = to_file(capture)->reader;
	bool keep;

	pthread_mutex_lock(&reader->lock);
	keep = reader->num_spares < MAX_SPARES && chunk->size == CHUNK_SIZE;
	if (keep) {
		chunk->next = reader->spares;
		reader->spares = chunk;
		reader->num_spares++;
	}
	pthread_mutex_unlock(&reader->lock);
	if (!keep)
		chunk_destroy(chunk);
}
