/* A path or a topic in which {db}, {table} and perhaps {date} stand for those of a change. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/fault.h"

struct template_style {
    bool has_date;
    /* Adds a name, which is untrusted and may be empty, in a form that is safe in that place. */
    void (*add_name)(struct buffer *out, const char *name);
};

struct template_values {
    const char *db;
    const char *name;
    int64_t time_us;
};

/* Fails with FAULT_USAGE for any other brace. */
bool template_check(const char *text, const struct template_style *style, struct fault *fault);
void template_expand(struct buffer *out, const char *text, const struct template_style *style,
                     const struct template_values *values);
/* If more than `most_bytes` follow `start`, cuts them to that, ending with a hash of them all. */
void template_shorten(struct buffer *text, size_t start, size_t most_bytes);
