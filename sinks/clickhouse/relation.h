/* One table in ClickHouse, as the server last described it, and the rows that wait to go there. */
#pragma once

#include "sinks/clickhouse/records.h"
#include "sinks/clickhouse/sieve.h"
#include "sinks/clickhouse/types.h"

enum role {
    ROLE_COLUMN,
    ROLE_SOURCE, /* of a merged table: "db.table" */
    ROLE_STORED, /* tells apart keys that read the same */
    ROLE_ROW,    /* where MySQL has no key: a digest of the row */
    ROLE_COPY,   /* and a number for each copy of it */
    ROLE_SIGN,
    ROLE_VERSION,
    ROLE_COUNT,
};

struct field {
    const char *name;
    const char *quoted;
    struct type type;
    enum role role;
    bool in_key;
    bool in_partition;
    bool computed; /* MATERIALIZED or ALIAS */
    bool expires;  /* it has a TTL of its own */
};

/* A table's columns and key: as they are, or as they should be. Zeroed, it is empty. */
struct outline {
    struct field *fields;
    size_t count;
    const char *order; /* the sorting key, in SQL */
    struct arena arena;
};

struct relation {
    const char *db;
    const char *name;
    const char *quoted; /* `db`.`name` */
    char *label;        /* db.name */
    struct arena names;

    bool exists;
    bool is_atomic;       /* its database can exchange tables */
    const char *identity; /* changes when the table is made anew, as far as the server tells */
    const char *engine;
    bool has_constraints;
    bool is_keyless; /* it mirrors a table with no key */
    struct outline outline;
    uint64_t description; /* a hash of the columns */
    uint64_t edition;     /* rises with each description */

    struct buffer held; /* an INSERT, or nothing */
    size_t head_size;
    struct sieve sieve;
};

void relation_name(struct relation *relation, const char *db, const char *name);
void relation_release(struct relation *relation);
bool relation_describe(struct endpoint *endpoint, struct relation *relation, struct fault *fault);
/* Fails with FAULT_RETRY if its columns are no longer as described. */
bool relation_check_unchanged(struct endpoint *endpoint, struct relation *relation,
                              struct fault *fault);
/* Fails with FAULT_CONFIG unless it has a mirror's engine, _sign and _version. */
bool relation_check_engine(const struct relation *relation, struct fault *fault);

/* The field borrows its type's texts, which must be in the outline's arena. */
struct field *outline_add(struct outline *outline, const char *name, struct type type);
/* One of rowtap's own columns, with its usual type. */
struct field *outline_add_role(struct outline *outline, enum role role, unsigned release);
/* What rowtap makes for a shaped table. */
void outline_design(struct outline *outline, const struct table *table, bool merged,
                    unsigned release);
/* NULL if there is none. Unless the exact name is there, case and a key's escape are ignored. */
const struct field *outline_find(const struct outline *outline, const char *name);
const struct field *outline_find_exactly(const struct outline *outline, const char *name);
const struct field *outline_find_role(const struct outline *outline, enum role role);
/* Whether a column's name is `name`, a dot and more. ClickHouse takes that for a part of `name`,
 * and an ALTER that is meant for the one may empty or change the other. */
bool outline_has_parts_of(const struct outline *outline, const char *name);
/* Whether it is ordered by the columns of `wanted`'s key, in any order, and by nothing else. */
bool outline_has_key(const struct outline *outline, const struct outline *wanted);
void outline_release(struct outline *outline);
