/* Forwards in Prometheus's text format. */
#pragma once

#include "core/base/buffer.h"
#include "core/forward/forward.h"

struct subject {
    struct forward *forward;
    char *canal_destination; /* NULL unless it stands in for one of Canal's */
    struct forward_status status;
};

/* A metric with one value for each forward that has it. */
struct family {
    const char *name;
    const char *type;
    const char *help;
    const char *labels; /* further ones, each after a comma; may be NULL */
    /* NAN where it has no meaning. */
    double (*value)(const struct subject *subject, unsigned which);
    unsigned which;
};

void series_add_own(struct buffer *out, const struct subject *subjects, size_t count);
void series_add_canal(struct buffer *out, const struct subject *subjects, size_t count);
/* A line for each forward. Returns whether all are well. */
bool series_add_health(struct buffer *out, const struct subject *subjects, size_t count);

/* Rows of one metric with different labels must be neighbours, and only the first has `help`. */
void series_add_family(struct buffer *out, const struct family *family, bool by_destination,
                       const struct subject *subjects, size_t count);
/* How far behind the source that stage is. A log with no readers has only the first. */
int64_t series_delay_us(const struct subject *subject, enum reader_stage stage);
