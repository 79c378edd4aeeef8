/* Compresses a file piece by piece. Each piece is a whole gzip member or zstd frame, so that one
 * compressor serves any number of files. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/fault.h"

/* Zeroed, it leaves bytes as they are. */
struct compressor {
    struct libdeflate_compressor *gzip;
    struct ZSTD_CCtx_s *zstd;
    struct buffer out;
};

/* "none", "gzip" or "zstd". Fails with FAULT_USAGE. */
bool compressor_start(struct compressor *compressor, const char *name, struct fault *fault);
/* "", ".gz" or ".zst" */
const char *compressor_suffix(const struct compressor *compressor);
/* Borrowed until the next call. */
struct bytes compressor_pack(struct compressor *compressor, struct bytes piece);
void compressor_release(struct compressor *compressor);
