#include "core/stream/walk.h"

enum { REPORT_BYTES = 4 << 20 };

bool walk_stream(struct stream *stream, const struct walk *walk, struct fault *fault)
{
    const struct stream_status *status = stream_status(stream);
    uint64_t total = stream_bytes_left(stream) + 1;
    uint64_t reported = 0;
    enum stream_result result = STREAM_IDLE;
    while (result != STREAM_END && result != STREAM_FAILED) {
        const struct change *change = nullptr;
        result = stream_next(stream, &change, fault);
        if (result == STREAM_CHANGE && !walk->change(walk->context, change, fault))
            result = STREAM_FAILED;
        if (result != STREAM_COMMIT)
            continue;
        if (walk->commit)
            walk->commit(walk->context, stream_transaction(stream));
        if (status->bytes_read - reported >= REPORT_BYTES && status->bytes_read < total) {
            reported = status->bytes_read;
            listener_progress(walk->listener, walk->task, reported, total);
        }
    }
    if (reported > 0)
        listener_progress(walk->listener, walk->task, total, total);
    return result == STREAM_END;
}
