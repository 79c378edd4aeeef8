/* Turns compressed events back into plain ones. */
#pragma once

#include "core/base/buffer.h"
#include "core/binlog/event.h"

/* Zeroed, it is ready. For one thread. */
struct expander {
    struct libdeflate_decompressor *zlib;
    struct ZSTD_DCtx_s *zstd;
    struct buffer plain;
};

static inline bool event_is_mariadb_compressed(const struct event *event)
{
    return event->type >= EVENT_COMPRESSED_QUERY && event->type <= EVENT_COMPRESSED_DELETE_ROWS;
}

/* Gives a MariaDB event its plain type and body, which lasts until the expander's next use. */
bool expander_inflate(struct expander *expander, struct event *event, struct fault *fault);
/* Visits the events in a MySQL payload, holding only one at a time. Each has its offset. */
bool expander_unpack(struct expander *expander, const struct event *payload,
                     bool (*visit)(void *context, const struct event *event, struct fault *fault),
                     void *context, struct fault *fault);
void expander_release(struct expander *expander);
