/* A row as a document. No I/O. */
#pragma once

#include "core/binlog/table_cache.h"
#include "core/forward/sink_mirror.h"
#include "sinks/mongodb/encode.h"

/* MongoDB's 16 MB, less room for the command and the oplog entry around a document. */
enum { DOCUMENT_LIMIT_BYTES = (16 << 20) - (64 << 10) };

struct field {
    size_t column;
    struct bytes name; /* escaped, with a NUL after it */
    bool wide;
};

/* What depends only on the table. */
struct layout {
    struct field *fields; /* the visible columns */
    size_t field_count;
    struct field *key; /* none for a multiset */
    size_t key_count;
    struct arena arena;
};

/* A value that is too large for its document, which has a reference in its place. */
struct attachment {
    bson_oid_t id;
    const char *field;
    struct bytes content;
};

/* Zeroed, it is ready. */
struct encoder {
    struct table_cache layouts;
    struct buffer exact;
    struct attachment *attachments; /* of the last document: its writer must store them */
    size_t attachment_count;
};

struct document {
    const struct layout *layout;
    const struct value *values;
    struct bytes id;    /* the whole _id element; may be empty */
    const bson_t *base; /* where the fields of absent values come from, or NULL */
    size_t limit_bytes; /* beyond this, the largest values become attachments */
    const char *owner;  /* makes the ids of attachments unique, along with `id` */
};

/* Borrowed as a table_cache entry is. */
const struct layout *encoder_layout(struct encoder *encoder, struct table *table);
void encoder_release(struct encoder *encoder);

/* Adds it to `out`, which `document->id` must not point into. */
void document_encode(struct encoder *encoder, const struct document *document, struct buffer *out);
/* If `field` is a reference to an attachment, gives its id and the kind of its value. */
bool document_read_reference(const bson_iter_t *field, bson_oid_t *id, enum value_kind *kind);

void document_add_key_part(struct buffer *out, struct bytes name, const struct field *field,
                           const struct value *value);

/* These add an element. `source` is the table's qualified name in a merged collection, or NULL. */

void document_add_id(struct buffer *out, const char *name, const char *source,
                     const struct layout *layout, const struct value *values);
/* For one of a multiset's equal rows: the digest and then `tail`, so that they sort together. */
void document_add_copy_id(struct buffer *out, const char *name, const char *source,
                          const uint8_t digest[DIGEST_SIZE], const bson_oid_t *tail);
/* A condition on _id that matches the copies of that row. */
void document_match_copies(struct buffer *out, const char *source,
                           const uint8_t digest[DIGEST_SIZE]);
