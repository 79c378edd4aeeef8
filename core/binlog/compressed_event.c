#include "core/binlog/compressed_event.h"

#include <libdeflate.h>
#include <stdlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "core/base/cursor.h"
#include "core/base/vital.h"
#include "core/binlog/query.h"
#include "core/binlog/rows_event.h"

enum {
    BEST_ZLIB_RATIO = 1032,
    STEP_BYTES = 128 * 1024,
    KEPT_BYTES = 4 * STEP_BYTES,
    PAYLOAD_END_OF_FIELDS = 0,
    PAYLOAD_METHOD = 2,
    PAYLOAD_PLAIN_SIZE = 3,
    METHOD_ZSTD = 0,
    PAYLOAD_LIMIT_GB = 64, /* it spills to disk, and zstd can make 32,000 bytes of one */
};

/* Gives the event its plain type, and finds the end of its body that is compressed. */
static bool find_compressed_part(struct event *event, struct bytes *part, struct fault *fault)
{
    if (event->type == EVENT_COMPRESSED_QUERY) {
        event->type = EVENT_QUERY;
        struct query query;
        bool ok = query_parse(event, &(struct log_format){}, &query, fault);
        *part = query.sql;
        return ok;
    }
    if (event->type <= EVENT_COMPRESSED_DELETE_ROWS_V1)
        event->type -= EVENT_COMPRESSED_WRITE_ROWS_V1 - EVENT_WRITE_ROWS_V1;
    else
        event->type -= EVENT_COMPRESSED_WRITE_ROWS - EVENT_WRITE_ROWS;
    struct rows_event rows = {};
    bool ok = rows_event_parse(event, &rows, fault);
    *part = rows.rows;
    return ok;
}

bool expander_inflate(struct expander *expander, struct event *event, struct fault *fault)
{
    struct bytes part;
    if (!find_compressed_part(event, &part, fault))
        return false;
    struct cursor in = cursor_over(part);
    size_t width = cursor_byte(&in) & 7U;
    size_t size = width ? cursor_uint_big(&in, width) : 0;
    if (!event_check_size(EVENT_HEADER_SIZE + size, fault))
        return false;
    if (width == 0 || in.overrun || size > in.left * BEST_ZLIB_RATIO)
        return event_damaged(fault, "compressed");
    if (!expander->zlib)
        expander->zlib = vital_block(libdeflate_alloc_decompressor());
    struct buffer *plain = &expander->plain;
    buffer_reset(plain, KEPT_BYTES);
    buffer_add(plain, event->body.data, event->body.size - part.size);
    if (libdeflate_zlib_decompress(expander->zlib, in.next, in.left, buffer_reserve(plain, size),
                                   size, nullptr) != LIBDEFLATE_SUCCESS)
        return event_damaged(fault, "compressed");
    plain->size += size;
    event->body = buffer_bytes(plain);
    return true;
}

struct payload {
    ZSTD_inBuffer input;
    uint64_t plain_left; /* by its own header */
};

static bool parse_payload(const struct event *event, struct payload *payload, struct fault *fault)
{
    struct cursor in = cursor_over(event->body);
    uint64_t method = METHOD_ZSTD;
    for (uint64_t field; (field = cursor_packed(&in)) != PAYLOAD_END_OF_FIELDS;) {
        struct cursor value = cursor_over(cursor_bytes(&in, cursor_packed(&in)));
        if (field == PAYLOAD_METHOD)
            method = cursor_packed(&value);
        else if (field == PAYLOAD_PLAIN_SIZE)
            payload->plain_left = cursor_packed(&value);
    }
    payload->input = (ZSTD_inBuffer){ .src = in.next, .size = in.left };
    if (in.overrun || payload->plain_left == 0)
        return event_damaged(fault, "compressed transaction");
    if (payload->plain_left > (uint64_t)PAYLOAD_LIMIT_GB << 30)
        return fault_set(fault, FAULT_CORRUPT, "go on from a later position",
                         "a compressed transaction claims %ju bytes, over the limit of %d GB",
                         (uintmax_t)payload->plain_left, PAYLOAD_LIMIT_GB);
    return method == METHOD_ZSTD ||
           fault_set(fault, FAULT_CORRUPT, "use a newer rowtap",
                     "a transaction is compressed by unknown method %ju", (uintmax_t)method);
}

/* Memory grows with what really comes out, whatever size was claimed. */
static bool expand_until(struct expander *expander, struct payload *payload, size_t size,
                         struct fault *fault)
{
    struct buffer *plain = &expander->plain;
    if (size - plain->size > payload->plain_left)
        return event_damaged(fault, "compressed transaction");
    while (plain->size < size) {
        size_t step = size - plain->size < STEP_BYTES ? size - plain->size : STEP_BYTES;
        ZSTD_outBuffer output = { .dst = buffer_reserve(plain, step), .size = step };
        size_t consumed = payload->input.pos;
        size_t result = ZSTD_decompressStream(expander->zstd, &output, &payload->input);
        if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
            vital_lack_memory();
        bool stuck = output.pos == 0 && payload->input.pos == consumed;
        if (ZSTD_isError(result) || stuck)
            return event_damaged(fault, "compressed transaction");
        plain->size += output.pos;
        payload->plain_left -= output.pos;
    }
    return true;
}

bool expander_unpack(struct expander *expander, const struct event *payload,
                     bool (*visit)(void *context, const struct event *event, struct fault *fault),
                     void *context, struct fault *fault)
{
    struct payload source = {};
    if (!parse_payload(payload, &source, fault))
        return false;
    if (!expander->zstd)
        expander->zstd = vital_block(ZSTD_createDCtx());
    ZSTD_DCtx_reset(expander->zstd, ZSTD_reset_session_only);
    while (source.plain_left) {
        struct log_format no_checksums = {};
        struct event event = { .offset = payload->offset };
        uint32_t size = 0;
        buffer_reset(&expander->plain, KEPT_BYTES);
        if (!expand_until(expander, &source, EVENT_HEADER_SIZE, fault) ||
            !event_claimed_size(expander->plain.data, &size, fault) ||
            !expand_until(expander, &source, size, fault) ||
            !event_parse(buffer_bytes(&expander->plain), &no_checksums, &event, fault) ||
            !visit(context, &event, fault))
            return false;
    }
    return true;
}

void expander_release(struct expander *expander)
{
    libdeflate_free_decompressor(expander->zlib);
    ZSTD_freeDCtx(expander->zstd);
    buffer_release(&expander->plain);
    *expander = (struct expander){};
}
