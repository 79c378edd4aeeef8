/* One definition of one table. It does not change once shared, and any thread may hold it.
 * A table from a row event also knows how each column is encoded. */
#pragma once

#include <stdatomic.h>

#include "core/base/arena.h"
#include "core/binlog/charset.h"
#include "core/binlog/engine.h"

enum { TABLE_MAX_COLUMNS = 4096 + 128 }; /* the servers' limit, and their hidden columns */

enum column_type {
    COLUMN_TINYINT,
    COLUMN_SMALLINT,
    COLUMN_MEDIUMINT,
    COLUMN_INT,
    COLUMN_BIGINT,
    COLUMN_DECIMAL,
    COLUMN_FLOAT,
    COLUMN_DOUBLE,
    COLUMN_BIT,
    COLUMN_YEAR,
    COLUMN_DATE,
    COLUMN_TIME,
    COLUMN_DATETIME,
    COLUMN_TIMESTAMP,
    COLUMN_CHAR,    /* BINARY when the character set is binary */
    COLUMN_VARCHAR, /* VARBINARY likewise */
    COLUMN_TEXT,    /* BLOB likewise. MariaDB's JSON is a TEXT */
    COLUMN_ENUM,
    COLUMN_SET,
    COLUMN_JSON,
    COLUMN_GEOMETRY,
    COLUMN_VECTOR,
    COLUMN_UUID,
    COLUMN_INET4,
    COLUMN_INET6,
};

/* MariaDB's older time types do not log their scale: only a definition can supply it. */
enum { COLUMN_SCALE_UNKNOWN = UINT8_MAX };

enum column_sign { SIGN_UNKNOWN, SIGN_SIGNED, SIGN_UNSIGNED };

struct column {
    const char *name;     /* UTF-8; "@3" when not certain */
    const char *declared; /* as SHOW CREATE TABLE spells it: "decimal(8,2) unsigned"; or NULL */
    enum column_type type;
    enum column_sign sign;
    const struct charset *charset; /* NULL when unknown, or not a string */
    uint32_t length;               /* strings: most bytes; BIT: bits; DECIMAL: digits */
    uint8_t scale;                 /* DECIMAL and times: digits after the point */
    const struct bytes *labels;    /* ENUM and SET, in UTF-8; NULL when unknown */
    size_t label_count;
    bool nullable;
    bool positional;   /* the name is "@N" */
    bool generated;    /* SQL may not assign it */
    bool auto_updated; /* ON UPDATE CURRENT_TIMESTAMP */
    bool hidden;       /* in row images but not for SELECT, or dropped by a rule: always absent */
    bool masked;       /* a rule replaces its values by hashes */
    uint8_t wire_type; /* from the table map */
    uint16_t wire_meta;
};

enum foreign_action { FOREIGN_NO_ACTION, FOREIGN_CASCADE, FOREIGN_SET_NULL };

struct foreign_key {
    const char *parent_db;
    const char *parent_name;
    const char *const *columns;
    const char *const *parent_columns;
    size_t column_count;
    enum foreign_action on_delete;
    enum foreign_action on_update;
};

/* A deep copy. */
struct foreign_key foreign_key_copy(struct arena *arena, const struct foreign_key *key);

struct table_name {
    const char *db;
    const char *name;
};

/* A deep copy. */
const struct table_name *table_names_copy(struct arena *arena, const struct table_name *names,
                                          size_t count);

enum table_names {
    NAMES_PROVEN,
    NAMES_UNCONFIRMED, /* today's, while a scan for DDL runs: see table_settled */
    NAMES_POSITIONAL,  /* a column is "@N", or its sign, character set or labels, or the key, is in
                          doubt */
};

struct table {
    const char *db;
    const char *name;
    struct column *columns;
    size_t column_count;
    /* Indexes into `columns`, in key order: the primary key, or else the first unique key whose
     * columns are all NOT NULL. None when there is no such key, or it is unknown. */
    size_t *key;
    size_t key_count;
    struct foreign_key *foreign_keys;
    size_t foreign_key_count;
    const struct engine *engine;      /* NULL when unknown */
    const struct table_name *members; /* of a MERGE table */
    size_t member_count;
    bool mariadb; /* it came from MariaDB's log */
    enum table_names names;
    const char *doubt; /* what is in doubt, why, and how to supply it */
    /* MariaDB's system versioning: a row is current while this column has its highest value. */
    bool versioned;
    size_t row_end_column;
    const struct image_plan *plan; /* made by image_prepare */

    _Atomic(struct table *) settled; /* held; set once by the scan, never to the table itself */
    atomic_bool retired;             /* no new change will name it: caches may let go */
    atomic_size_t holders;
    struct arena arena; /* owns all that the table points to */
};

/* With zeroed columns, and held once. */
struct table *table_new(const char *db, const char *name, size_t column_count);
/* A deep copy to alter before sharing. It has no plan. */
struct table *table_copy(const struct table *table);
/* Both take NULL. The last release frees it. */
struct table *table_hold(struct table *table);
void table_release(struct table *table);
/* The column's index, ignoring case as SQL does; or -1. */
int table_find_column(const struct table *table, const char *name);

/* What an unconfirmed table turned out to be, once that is known; otherwise the table itself.
 * Both decode the same bytes. */
static inline struct table *table_settled(struct table *table)
{
    struct table *settled = table->settled;
    return settled ? settled : table;
}

static inline bool table_is_key(const struct table *table, size_t column)
{
    for (size_t i = 0; i < table->key_count; i++)
        if (table->key[i] == column)
            return true;
    return false;
}
