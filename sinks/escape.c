#include "sinks/escape.h"

#include <ctype.h>
#include <inttypes.h>
#include <xxhash.h>

static bool looks_escaped(const char *at)
{
    return at[0] == '%' &&
           (at[1] == '~' || (isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2])));
}

void escape_add_byte(struct buffer *out, const char *at, bool special)
{
    if (special || looks_escaped(at))
        buffer_format(out, "%%%02X", (unsigned char)*at);
    else
        buffer_add_char(out, *at);
}

void escape_shorten(struct buffer *out, size_t start, size_t limit)
{
    if (out->size - start <= limit)
        return;
    uint64_t hash = XXH3_64bits(out->data + start, out->size - start);
    out->size = start + limit - ESCAPE_HASH_BYTES;
    while ((out->data[out->size] & 0xC0) == 0x80)
        out->size--;
    buffer_format(out, "%%~%016" PRIx64, hash);
}

void escape_qualified(struct buffer *out, const char *db, const char *table)
{
    for (const char *at = db; *at; at++)
        escape_add_byte(out, at, *at == '.');
    buffer_add_char(out, '.');
    buffer_add_text(out, table);
}
