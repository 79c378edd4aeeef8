#include "sinks/files/compressor.h"

#include <libdeflate.h>
#include <stdlib.h>
#include <strings.h>
#include <zstd.h>

#include "core/base/vital.h"

enum { FASTEST_LEVEL = 1, KEEP_BYTES = 4 << 20 };

bool compressor_start(struct compressor *compressor, const char *name, struct fault *fault)
{
    if (strcasecmp(name, "none") == 0)
        return true;
    if (strcasecmp(name, "gzip") == 0)
        compressor->gzip = libdeflate_alloc_compressor(FASTEST_LEVEL);
    else if (strcasecmp(name, "zstd") == 0)
        compressor->zstd = ZSTD_createCCtx();
    else
        return fault_set(fault, FAULT_USAGE, "use gzip, zstd or none",
                         "files cannot be compressed with '%s'", name);
    if (!compressor->gzip && !compressor->zstd)
        vital_lack_memory();
    if (compressor->zstd) {
        ZSTD_CCtx_setParameter(compressor->zstd, ZSTD_c_compressionLevel, FASTEST_LEVEL);
        ZSTD_CCtx_setParameter(compressor->zstd, ZSTD_c_checksumFlag, 1);
    }
    return true;
}

const char *compressor_suffix(const struct compressor *compressor)
{
    return compressor->gzip ? ".gz" : compressor->zstd ? ".zst" : "";
}

struct bytes compressor_pack(struct compressor *compressor, struct bytes piece)
{
    if (!compressor->gzip && !compressor->zstd)
        return piece;
    size_t room = compressor->gzip ? libdeflate_gzip_compress_bound(compressor->gzip, piece.size)
                                   : ZSTD_compressBound(piece.size);
    buffer_reset(&compressor->out, KEEP_BYTES);
    uint8_t *to = buffer_reserve(&compressor->out, room);
    size_t size = compressor->gzip
                      ? libdeflate_gzip_compress(compressor->gzip, piece.data, piece.size, to, room)
                      : ZSTD_compress2(compressor->zstd, to, room, piece.data, piece.size);
    /* With that much room, only a lack of memory is left to fail on. */
    if (size == 0 || size > room)
        vital_lack_memory();
    return bytes_of(to, size);
}

void compressor_release(struct compressor *compressor)
{
    libdeflate_free_compressor(compressor->gzip);
    ZSTD_freeCCtx(compressor->zstd);
    buffer_release(&compressor->out);
}
