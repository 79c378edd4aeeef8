/* Reads a stream that has an end through to that end, and reports its progress. */
#pragma once

#include "core/stream/stream.h"

struct walk {
    const char *task; /* for the listener's progress */
    /* Returns false to stop, with the fault set or not. */
    bool (*change)(void *context, const struct change *change, struct fault *fault);
    void (*commit)(void *context, const struct transaction *transaction); /* optional */
    void *context;
    const struct listener *listener;
};

/* True if it reached the end. */
bool walk_stream(struct stream *stream, const struct walk *walk, struct fault *fault);
