/* rowtap's own notes, as JSON documents in the table rowtap.records. */
#pragma once

#include "core/base/arena.h"
#include "sinks/clickhouse/endpoint.h"

enum record_kind {
    RECORD_CLAIM,     /* of a table: which one rowtap writes to, and whether it made that */
    RECORD_MARK,      /* of a source in a table: who wrote its rows, and how far */
    RECORD_SWEEP,     /* of a source in a table: a copy in place is under way */
    RECORD_REPAIR,    /* of a table: the version that a repair used */
    RECORD_HEARTBEAT, /* of a forward */
    RECORD_KIND_COUNT,
};

struct records {
    struct endpoint *endpoint;
    bool table_exists;
    uint64_t newest; /* the highest _version seen: the clock of that record's writer */
    struct buffer unsent;
    struct arena arena;
};

/* All borrowed for the call, in which it may make no query. */
typedef void record_visitor(void *context, enum record_kind kind, const char *subject,
                            const char *source, json_t *document);

/* Visits the records of that kind, or of any for RECORD_KIND_COUNT; and that subject, or any for
 * NULL. */
bool records_read(struct records *records, enum record_kind kind, const char *subject,
                  record_visitor *visit, void *context, struct fault *fault);
/* Sets `*document` to a new reference, if the subject has a record of that kind. */
bool records_get(struct records *records, enum record_kind kind, const char *subject,
                 json_t **document, struct fault *fault);
/* Takes the reference. NULL removes the record. Nothing is sent until records_send. */
void records_put(struct records *records, enum record_kind kind, const char *subject,
                 const char *source, json_t *document);
bool records_send(struct records *records, struct fault *fault);
void records_release(struct records *records);

/* Adds the end of a CREATE TABLE: a mirror's engine, with that sorting key. */
void add_engine(struct buffer *out, const struct endpoint *endpoint, const char *order);
