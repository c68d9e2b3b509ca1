/* libzstd, loaded on first use so that verbs without a recording start faster. */
#pragma once

#include <zstd.h>
#include <zstd_errors.h>

/* clang-format off */
#define COMPRESSION_FUNCTIONS(X) \
	X(createCCtx) X(freeCCtx) X(CCtx_setParameter) X(compress) X(compress2) X(compressBound) \
	X(createDCtx) X(freeDCtx) X(decompress) X(decompressStream) X(isError) X(getErrorCode) \
	X(findFrameCompressedSize)
/* clang-format on */

struct compression {
#define X(name) __typeof__(ZSTD_##name) *name; /* NOLINT(bugprone-macro-parentheses) */
	COMPRESSION_FUNCTIONS(X)
#undef X
};

/* Ends the program with a message if the library is missing. */
struct compression compression_load(void);
