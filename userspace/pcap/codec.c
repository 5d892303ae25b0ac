// SPDX-License-Identifier: GPL-2.0
/*
 * Each format's own library, as libarchive lets corrupt gzip data through, and
 * withholds the last block before a cut.
 */
#define ZLIB_CONST
#include <bzlib.h>
#include <linux/kernel.h>
#include <lz4frame.h>
#include <lzma.h>
#include <stdlib.h>
#include <zlib.h>
#include <zstd.h>

#include "codec.h"
#include "core/packet/frame.h"
#include "util/error.h"

/* Enough for xz -9. zstd has a like limit of its own. */
#define XZ_MEMORY_LIMIT (128U << 20)
#define GZIP_WINDOW_BITS (16 + MAX_WBITS)

static void *gzip_create(void)
{
	z_stream *z = xcalloc(1, sizeof(*z));

	if (inflateInit2(z, GZIP_WINDOW_BITS) != Z_OK)
		xcheck(NULL);
	return z;
}

static const char *gzip_step(void *state, struct codec_io *io)
{
	z_stream *z = state;
	int ret;

	z->next_in = io->in;
	z->avail_in = io->in_size;
	z->next_out = io->out;
	z->avail_out = io->out_size;
	ret = inflate(z, Z_NO_FLUSH);
	io->consumed = io->in_size - z->avail_in;
	io->produced = io->out_size - z->avail_out;
	io->complete = ret == Z_STREAM_END;
	if (io->complete)
		ret = inflateReset(z);
	if (ret == Z_OK || ret == Z_BUF_ERROR)
		return NULL;
	return z->msg ?: zError(ret);
}

static void gzip_destroy(void *state)
{
	inflateEnd(state);
	free(state);
}

static void *zstd_create(void)
{
	return xcheck(ZSTD_createDStream());
}

static const char *zstd_step(void *state, struct codec_io *io)
{
	ZSTD_outBuffer out = { io->out, io->out_size, 0 };
	ZSTD_inBuffer in = { io->in, io->in_size, 0 };
	size_t ret = ZSTD_decompressStream(state, &out, &in);

	io->consumed = in.pos;
	io->produced = out.pos;
	io->complete = !ret;
	return ZSTD_isError(ret) ? ZSTD_getErrorName(ret) : NULL;
}

static void zstd_destroy(void *state)
{
	ZSTD_freeDStream(state);
}

static void xz_reset(lzma_stream *xz)
{
	if (lzma_stream_decoder(xz, XZ_MEMORY_LIMIT, 0) != LZMA_OK)
		xcheck(NULL);
}

static void *xz_create(void)
{
	lzma_stream *xz = xcalloc(1, sizeof(*xz));

	xz_reset(xz);
	return xz;
}

static const char *xz_step(void *state, struct codec_io *io)
{
	lzma_stream *xz = state;
	lzma_ret ret;

	xz->next_in = io->in;
	xz->avail_in = io->in_size;
	xz->next_out = io->out;
	xz->avail_out = io->out_size;
	ret = lzma_code(xz, LZMA_RUN);
	io->consumed = io->in_size - xz->avail_in;
	io->produced = io->out_size - xz->avail_out;
	io->complete = ret == LZMA_STREAM_END;
	if (io->complete)
		xz_reset(xz);
	else if (ret == LZMA_MEMLIMIT_ERROR)
		return "it asks for more than 128 MiB of memory";
	else if (ret != LZMA_OK && ret != LZMA_BUF_ERROR)
		return "invalid data";
	return NULL;
}

static void xz_destroy(void *state)
{
	lzma_end(state);
	free(state);
}

static void *lz4_create(void)
{
	LZ4F_dctx *lz4 = NULL;

	LZ4F_createDecompressionContext(&lz4, LZ4F_VERSION);
	return xcheck(lz4);
}

static const char *lz4_step(void *state, struct codec_io *io)
{
	size_t ret;

	io->consumed = io->in_size;
	io->produced = io->out_size;
	ret = LZ4F_decompress(state, io->out, &io->produced, io->in,
			      &io->consumed, NULL);
	io->complete = !ret;
	return LZ4F_isError(ret) ? LZ4F_getErrorName(ret) : NULL;
}

static void lz4_destroy(void *state)
{
	LZ4F_freeDecompressionContext(state);
}

static void *bzip2_reset(bz_stream *bz)
{
	BZ2_bzDecompressEnd(bz);
	return xcheck(BZ2_bzDecompressInit(bz, 0, 0) == BZ_OK ? bz : NULL);
}

static void *bzip2_create(void)
{
	return bzip2_reset(xcalloc(1, sizeof(bz_stream)));
}

static const char *bzip2_step(void *state, struct codec_io *io)
{
	bz_stream *bz = state;
	int ret;

	bz->next_in = (char *)io->in;
	bz->avail_in = io->in_size;
	bz->next_out = (char *)io->out;
	bz->avail_out = io->out_size;
	ret = BZ2_bzDecompress(bz);
	io->consumed = io->in_size - bz->avail_in;
	io->produced = io->out_size - bz->avail_out;
	io->complete = ret == BZ_STREAM_END;
	if (io->complete)
		bzip2_reset(bz);
	return ret == BZ_OK || io->complete ? NULL : "invalid data";
}

static void bzip2_destroy(void *state)
{
	BZ2_bzDecompressEnd(state);
	free(state);
}

static const struct codec codecs[] = {
	{ "gzip", 0x1f8b0000, 0xffff0000, gzip_create, gzip_step,
	  gzip_destroy },
	{ "zstd", 0x28b52ffd, U32_MAX, zstd_create, zstd_step, zstd_destroy },
	/* pzstd begins with a skippable frame. */
	{ "zstd", 0x502a4d18, 0xf0ffffff, zstd_create, zstd_step,
	  zstd_destroy },
	{ "xz", 0xfd377a58, U32_MAX, xz_create, xz_step, xz_destroy },
	{ "lz4", 0x04224d18, U32_MAX, lz4_create, lz4_step, lz4_destroy },
	{ "bzip2", 0x425a6830, 0xfffffff0, bzip2_create, bzip2_step,
	  bzip2_destroy },
};

const struct codec *codec_find(const u8 *magic)
{
	for (size_t i = 0; i < ARRAY_SIZE(codecs); i++)
		if ((pd_be32(magic) & codecs[i].mask) == codecs[i].magic)
			return &codecs[i];
	return NULL;
}
