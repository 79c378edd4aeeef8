/* Which of a source's columns goes to which of a table's, and rows in that order: the key, the
 * columns that choose the partition, the others, _sign and _version. */
#pragma once

#include "sinks/clickhouse/relation.h"

struct slot {
    const struct field *field;
    struct type type; /* the field's, with its zone */
    enum role role;
    size_t column; /* of the source, for ROLE_COLUMN */
};

struct binding {
    struct relation *relation;
    uint64_t edition;    /* it is void once the relation has another */
    struct table *table; /* held; may be NULL */
    const char *source;
    struct slot *slots;
    size_t key_count;
    /* The slots that a deleted row keeps. In another partition, its mark would never be merged with
     * the row, and a query that skips that partition would show the row. */
    size_t mark_count;
    size_t count;
    size_t missing;      /* columns of the source that the relation lacks */
    bool parts_keys;     /* it has _stored */
    bool may_share_keys; /* two of MySQL's keys could read the same */
    char *names;         /* of the slots, with commas */
    struct buffer scratch;
};

/* One row of the mirror. */
struct entry {
    const struct value *values;
    const uint8_t *digest; /* for a table with no key */
    uint64_t copy;
    bool live;
    bool pending; /* it has its values, but the _sign of a deleted row */
    uint64_t version;
};

/* Why a row does not fit: a value, or with no slot, that its key needs _stored. */
struct misfit {
    const struct slot *slot;
};

/* The relation has the table's key. Fails if a column has a type that rowtap cannot write. */
bool binding_make(struct binding *binding, struct relation *relation, struct table *table,
                  const char *source, struct fault *fault);
void binding_release(struct binding *binding);
/* Adds the slots from `first` up to `end`. On failure `out` has part of them. */
bool binding_encode(struct binding *binding, const struct entry *entry, size_t first, size_t end,
                    struct buffer *out, struct misfit *misfit);
